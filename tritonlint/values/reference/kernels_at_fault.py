"""Finds the first step of a wrapper that goes wrong: one that writes wrong values, and reads only right ones.

A wrapper does not say which node a buffer holds. So a buffer is right if some node of its shape has its values, and
wrong if none has. One with no such node, as in a split reduction, tells nothing, and the search goes on behind it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.fx import FxNode
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.backward_slice import Trail
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.machine import ExternStep, GraphRun, LaunchStep
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.reference.recording import Recording, agree

_AVERAGES = ("aten.mean", "aten.var", "aten.var_mean")


class WrongStep(NamedTuple):
    position: int  # among the run's steps
    node: FxNode  # whose value it should have written
    element: int  # of that node, which it gets wrong
    view: Strided | None = None  # to which it writes that node, unless that is the output
    right: frozenset[str] = frozenset()  # the nodes that earlier steps have computed rightly


class _Checked(NamedTuple):
    right: set[str]
    wrong: WrongStep | None


class StepSearch:
    def __init__(self, run: GraphRun, trail: Trail, recording: Recording, last: FxNode) -> None:
        self._run, self._trail, self._recording, self._last = run, trail, recording, last
        self._producers = defaultdict[int, set[int]](set)
        for link in (trail.end, *trail.links):
            self._producers[link.order[0]] |= {operand.order[0] for operand in link.operands} - {link.order[0]}
        steps = run.steps or []
        self._storages = {at: _storages_of(steps[at]) for at in self._producers if at < len(steps)}
        self._candidates = {node.name for node in recording.behind(last)}
        self._checked: dict[int, _Checked] = {}

    def first_wrong(self, element: int) -> WrongStep | None:
        """`element` is the one of the last node that the trail starts from. Returns None if no step writes it."""
        writers = self._producers[self._trail.end.order[0]]
        if not writers:
            return None
        found = WrongStep(max(writers), self._last, element)
        while True:
            right, wrong = self._inputs_of(found.position, writers - {found.position})
            if not wrong:
                return found._replace(right=frozenset(right))
            found, writers = wrong, set()

    def _inputs_of(self, position: int, also: set[int]) -> tuple[set[str], WrongStep | None]:
        right: set[str] = set()
        pending, seen = sorted(self._producers[position] | also), set[int]()
        while pending:
            if (earlier := pending.pop()) in seen:
                continue
            seen.add(earlier)
            if earlier not in self._checked:
                self._checked[earlier] = self._check(earlier)
            checked = self._checked[earlier]
            if checked.wrong:
                return right, checked.wrong
            right |= checked.right
            if not checked.right:
                pending += self._producers[earlier]
        return right, None

    def _check(self, position: int) -> _Checked:
        right: set[str] = set()
        for view, (values, poison) in self._written_by(position):
            is_defined = np.ones(values.size, bool) if poison is None else ~poison.reshape(-1)
            shape, written = np.squeeze(values).shape, values.reshape(-1)
            alike = {
                name: self._agreeing(written, name, array.reshape(-1)) | ~is_defined
                for name in self._recording.values
                if (array := self._recording.array(name)) is not None and np.squeeze(array).shape == shape
            }
            matching = {name for name, agrees in alike.items() if agrees.all()}
            right |= matching
            if not matching and (names := [name for name in alike if name in self._candidates]):
                nearest = max(reversed(names), key=lambda name: alike[name].sum())
                if values.size > 1 or self._recording.nodes[nearest].operator not in _AVERAGES:
                    return _Checked(
                        right, WrongStep(position, self._recording.nodes[nearest], int(np.argmin(alike[nearest])), view)
                    )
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
        assert self._run.steps
        step = self._run.steps[position]
        taken = {storage for at, storages in self._storages.items() if at > position for storage in storages}
        if isinstance(step, ExternStep):
            heap, views = step.heap, step.writes
        else:
            heap = step.heap.fork(step.dispatch.storages)
            deque(step.dispatch.run(heap, self._run.options), 0)
            given = [view for view in step.dispatch.given.values() if isinstance(view, Strided)]
            views = [view for view in given if view.storage in heap.changed]
        return [(view, heap.tensor(view)) for view in views if view.storage in taken]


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
