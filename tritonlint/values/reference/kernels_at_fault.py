"""Finds the first step of a wrapper that goes wrong: one that writes wrong values, and reads only right ones.

A wrapper does not say which node a buffer holds. So a buffer is right if some node of its shape has its values, and
wrong if none has. One with no such node, as in a split reduction, tells nothing, and the search goes on behind it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.events import ExternCall, Launch
from tritonlint.core.graph.fx import FxNode
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.backward_slice import Trail
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import OverBudget
from tritonlint.values.evaluate.machine import ExternStep, GraphRun, LaunchStep
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.reference.operators import allowed
from tritonlint.values.reference.recording import Recording, agree

_AVERAGES = ("aten.mean", "aten.var", "aten.var_mean")


class WrongStep(NamedTuple):
    position: int  # among the run's steps
    node: FxNode  # whose value it should have written
    element: int  # of that node, which it gets wrong
    view: Strided  # to which it writes that node
    right: frozenset[str] = frozenset()  # the nodes that earlier steps have computed rightly


class _Checked(NamedTuple):
    right: set[str]
    wrong: WrongStep | None


class StepSearch:
    """Starts from one wrong element of an output. `view` is that output in the run, and `last` its node."""

    def __init__(self, run: GraphRun, view: Strided, element: int, recording: Recording, last: FxNode) -> None:
        self._run, self._steps, self._recording = run, run.steps or [], recording
        self._end = WrongStep(len(self._steps), last, element, view)
        self._producers = defaultdict[int, set[int]](set)  # for each step, those whose results it reads
        try:
            trail = Trail(run, view, element)
        except OverBudget:
            self._follow_buffers()
        else:
            for link in (trail.end, *trail.links):
                self._producers[link.order[0]] |= {operand.order[0] for operand in link.operands} - {link.order[0]}
        self._candidates = {node.name for node in recording.behind(last)}

    def _follow_buffers(self) -> None:
        """Where an element depends on too much to follow, a step is taken to read all of its arguments."""
        writers = defaultdict[Storage, dict[int, int]](dict)  # the last one at each offset
        for position, step in enumerate(self._steps):
            self._producers[position] = {at for storage in _storages_of(step) for at in writers[storage].values()}
            for view in self._after(step)[1]:
                writers[view.storage][view.offset] = position
        self._producers[self._end.position] = set(writers[self._end.view.storage].values())

    def last_writer(self) -> WrongStep | None:
        """Returns None if no step writes the element."""
        writers = self._producers[self._end.position]
        return self._end._replace(position=max(writers)) if writers else None

    def first_wrong(self) -> WrongStep | None:
        found, writers = self.last_writer(), self._producers[self._end.position]
        while found:
            right, wrong = self._inputs_of(found.position, writers - {found.position})
            if not wrong:
                return found._replace(right=frozenset(right))
            found, writers = wrong, set()
        return None

    def _inputs_of(self, position: int, also: set[int]) -> tuple[set[str], WrongStep | None]:
        right: set[str] = set()
        pending, seen = sorted(self._producers[position] | also), set[int]()
        while pending:
            if (earlier := pending.pop()) in seen:
                continue
            seen.add(earlier)
            checked = self._check(earlier)
            if checked.wrong:
                return right, checked.wrong
            right |= checked.right
            if not checked.right:
                pending += self._producers[earlier]
        return right, None

    def _check(self, position: int) -> _Checked:
        right: set[str] = set()
        for view, (values, poison) in self._written_by(position):
            is_poison = np.zeros(values.size, bool) if poison is None else poison.reshape(-1)
            # A step may fill a part of a buffer. But what had a value before it is poison only through its fault.
            before = self._steps[position].heap.tensor(view)[1]
            is_left = is_poison & (False if before is None or is_poison.all() else before.reshape(-1))
            shape, written = np.squeeze(values).shape, values.reshape(-1)
            alike = {
                name: self._agreeing(written, name, array.reshape(-1)) & ~is_poison | is_left
                for name in self._recording.values
                if (array := self._recording.array(name)) is not None and np.squeeze(array).shape == shape
            }
            matching = {name for name, agrees in alike.items() if agrees.all()}
            right |= matching
            if matching or not (names := [name for name in alike if name in self._candidates]):
                continue
            own = nodes_of(self._steps[position].event, self._run.graph)
            operators = {node.operator for node in own}
            likelihoods = {
                name: (
                    any(node.name == name for node in own),
                    self._recording.maker(self._recording.nodes[name]).operator in operators,
                    self._recording.maker(self._recording.nodes[name]).operator not in allowed.VIEWS,
                    alike[name].sum() // (values.size // 8 + 1),  # a few agree by chance, and then the last node wins
                )
                for name in reversed(names)
            }
            nearest = self._recording.nodes[max(likelihoods, key=likelihoods.__getitem__)]
            # One number may be the sum behind a mean, whatever it is.
            if values.size > 1 or nearest.operator not in _AVERAGES:
                return _Checked(right, WrongStep(position, nearest, int(np.argmin(alike[nearest.name])), view))
        return _Checked(right, None)

    def _agreeing(self, written: Array, name: str, expected: Array) -> Array:
        recording = self._recording
        # A write through a view changes the buffer of the view's base.
        if name in recording.at_the_end and agree(written, recording.at_the_end[name].array.reshape(-1)).all():
            return np.ones(written.size, bool)
        is_average = recording.maker(recording.nodes[name]).operator in _AVERAGES
        return _agree_but_for_a_factor(written, expected) if is_average else agree(written, expected)

    def _written_by(self, position: int) -> list[tuple[Strided, Contents]]:
        """Returns what a step leaves in those of its results that a later step on the trail takes."""
        later = (step for at, step in enumerate(self._steps) if at > position and at in self._producers)
        taken = {storage for step in later for storage in _storages_of(step)}
        heap, views = self._after(self._steps[position])
        return [(view, heap.tensor(view)) for view in views if view.storage in taken]

    def _after(self, step: LaunchStep | ExternStep) -> tuple[Heap, list[Strided]]:
        """Returns a step's storages after it has run, and the views that it has written."""
        if isinstance(step, ExternStep):
            return step.heap, step.writes
        heap = step.heap.fork(step.dispatch.storages)
        deque(step.dispatch.run(heap, self._run.options), 0)
        given = [view for view in step.dispatch.given.values() if isinstance(view, Strided)]
        return heap, [view for view in given if view.storage in heap.changed]


def nodes_of(event: Launch | ExternCall, graph: Graph) -> list[FxNode]:
    """Lists the nodes that the wrapper's comments give for a kernel. They have no names if it is launched again."""
    if isinstance(event, ExternCall):
        return [FxNode("", "call", f"torch.ops.{event.row_name}")]
    fragments = (fragment for fragment in graph.model.fragments if fragment.name == event.kernel.name)
    calls = [node for fragment in fragments for node in fragment.nodes if node.kind == "call"]
    is_first = event is next(launch for launch in graph.all(Launch) if launch.kernel is event.kernel)
    return calls if is_first else [replace(node, name="") for node in calls]


def _storages_of(step: LaunchStep | ExternStep) -> list[Storage]:
    return [view.storage for view in step.reads] if isinstance(step, ExternStep) else step.dispatch.storages


def _agree_but_for_a_factor(written: Array, expected: Array) -> Array:
    """A kernel may store a sum, and leave it to the next one to divide by the count."""
    agrees = agree(written, expected)
    if written.size > 1 and not agrees.all():
        at = int(np.argmax(np.abs(np.nan_to_num(expected.astype(np.float64)))))
        count = np.rint(np.float64(written[at]) / np.float64(expected[at]))
        if count > 1 and agree(written / count, expected).all():
            return np.ones_like(agrees)
    return agrees
