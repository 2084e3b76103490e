"""Runs a graph's events on one sample of inputs.

A *dense* run computes every launch in full. A *sparse* run, for graphs too large for that, defers each launch until an
element that it writes is asked for.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tritonlint import limits
from tritonlint.core.graph import events, sizes
from tritonlint.core.graph.events import Event, ExternCall, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.values.evaluate import views
from tritonlint.values.evaluate.deferring import DeferredLaunch
from tritonlint.values.evaluate.element_stores import Cells
from tritonlint.values.evaluate.externs import ExternCalls
from tritonlint.values.evaluate.failures import Crash, OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Sample
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.made_up import MadeUpCalls
from tritonlint.values.evaluate.memory import TOO_MUCH_HELD, Heap, Holding
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.rehearsing import rehearse
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.tensors import Bindings, retyped, tensors_of
from tritonlint.values.evaluate.unknowns import Oracle
from tritonlint.values.evaluate.valid_values import bit_of
from tritonlint.values.evaluate.writers import Writers

_MOVE_NO_DATA = (
    events.Input, events.Item, events.Reuse, events.Free, events.Signal, events.Wait,
    events.HostWait,
)  # fmt: skip


Returned = Strided | int | float | str | None  # text describes a tensor of which nothing else is known


class LaunchStep(NamedTuple):
    """A launch that has run, kept so that a difference can be traced back through it."""

    event: Launch
    dispatch: Dispatch
    heap: Heap  # its storages before it ran
    writers: Writers | None  # if it was deferred


class ExternStep(NamedTuple):
    """An extern call that has run, kept for the same purpose."""

    event: ExternCall
    reads: list[Strided]
    writes: list[Strided]
    heap: Heap  # its storages after it ran


def obstacle(graph: Graph) -> Unevaluated | None:
    """Finds what keeps a graph from being evaluated, whatever the inputs."""
    for event in graph.events:
        if reason := _why_not_evaluated(event):
            failure = Unevaluated(reason)
            failure.site = event.site
            return failure
    return None if graph.all(events.Return) else Unevaluated("the wrapper returns nothing that could be read")


def _why_not_evaluated(event: Event) -> str:
    if isinstance(event, events.Opaque):
        return f"this is not read: {event.what}"
    if isinstance(event, events.Spoil):
        return "a statement that is not modelled may change a tensor"
    if event.scope.loops:
        return "a loop of the wrapper is not evaluated"
    if isinstance(event, Launch) and not event.variants:
        return "a launch's arguments do not fit its kernel"
    return ""


class GraphRun:
    """One run of one graph. Afterwards `returned` has its outputs, and `heap` their contents."""

    def __init__(
        self,
        program: Program,
        graph: Graph,
        symbols: Mapping[str, int],
        sample: Sample,
        oracle: Oracle,
        options: RunOptions,
        is_sparse: bool,
        leads: bool,
    ) -> None:
        self.program, self.graph, self.options, self._sample = program, graph, options, sample
        self.bindings, self.heap = Bindings(graph, symbols), Heap(is_sparse, options.scale)
        self.made_up = MadeUpCalls(graph, self.heap, sample, oracle, leads)
        self._externs = ExternCalls(graph, self.bindings, self.heap, self.made_up, options)
        self.inputs: list[Strided] = []
        self.returned: list[Returned] = []
        self.returned_as: Sequence[object] = ()  # the graph's own values for those
        self.reached: set[Event] = set()
        self.steps: list[LaunchStep | ExternStep] | None = None  # a list, to have them kept
        self.last_event: Event | None = None
        self._kept: set[Cells] = set()
        self._taken: dict[Site, bool] = {}  # the side that each branch took

    def run(self, inputs: list[Tensor]) -> None:
        """Runs the graph. `inputs` are its input tensors, in the order in which the sample numbers them."""
        for number, tensor in enumerate(inputs):
            self.inputs.append(view := self.bindings.view(tensor))
            extent = limits.LARGEST_STORAGE_BYTES if tensor.storage.stretched else view.reach * view.dtype.size
            self.heap.place(
                view.storage, Holding(extent, {view.dtype: self._sample.cells(number, view)}, bit_of(number))
            )
        # Any other storage is dropped after its last use, to save memory. One that is viewed has other names too.
        kept = {tensor.storage for tensor in inputs}
        kept |= {tensor.storage for call in self.graph.all(ExternCall) for tensor in views.may_be_viewed(call)}
        kept |= {
            view.base.storage for view in self.graph.all(events.View) if view.base.storage is not view.view.storage
        }
        kept |= {tensor.storage for merge in self.graph.all(events.Merge) for tensor in merge.sources}
        last_use = {tensor.storage: event for event in self.graph.events for tensor in tensors_of(event)}
        alternatives: list[Event] = []
        for event, following in zip(self.graph.events, [*self.graph.events[1:], None], strict=True):
            if any(self._taken.get(site) != side for site, side in event.scope.branches):
                continue
            self.reached.add(event)
            if isinstance(event, Launch):
                alternatives.append(event)
            if isinstance(following, Launch) and following.is_alternative:
                continue
            self._attempt(alternatives[self.options.style % len(alternatives)] if alternatives else event)
            for done in [event] if isinstance(event, ExternCall) else alternatives:
                for tensor in tensors_of(done):
                    is_result = isinstance(done, ExternCall) and tensor is done.result
                    if last_use[tensor.storage] is done and tensor.storage not in kept and not is_result:
                        self.heap.drop(tensor.storage)
            alternatives = []

    def _attempt(self, event: Event) -> None:
        self.last_event = event
        try:
            if not all(map(self.bindings.number, event.scope.conditions)):
                raise Crash("a check of a size fails", event.site, self._sample.ranges.integers)
            self._step(event)
        except Unevaluated as failure:
            failure.site = failure.site or event.site
            raise

    def _step(self, event: Event) -> None:
        bindings = self.bindings
        if isinstance(event, Launch):
            self._launch(event)
        elif isinstance(event, ExternCall):
            reads, writes = self._externs.run(event)
            if self.steps is not None:
                self._keep(ExternStep(event, reads, writes, self.heap.fork(view.storage for view in (*reads, *writes))))
        elif isinstance(event, events.Allocate):
            view = bindings.view(event.tensor)
            self.heap.place(view.storage, Holding(view.reach * view.dtype.size, {}))
        elif isinstance(event, events.AssertLayout):
            self._check_layout(event)
        elif isinstance(event, events.View):
            base, result = event.base, event.view
            if result.storage is not base.storage and result.dtype and base.storage in bindings.placed:
                bindings.placed[result.storage] = retyped(bindings.view(base), result.dtype)
        elif isinstance(event, events.Bind):
            if event.source.storage in self.heap.holdings:
                bindings.symbols[event.symbol] = self._scalar(event.source)
        elif isinstance(event, events.Branch):
            self._taken[event.site] = self._holds(event)
        elif isinstance(event, events.Merge):
            self._merge(event)
        elif isinstance(event, events.Return):
            self.returned, self.returned_as = list(map(self._output, event.values)), event.values
        elif isinstance(event, events.UnboundName):
            raise Crash(f"`{event.name}` is not defined", event.site)
        elif not isinstance(event, _MOVE_NO_DATA):
            raise Unevaluated(f"an event of the kind {type(event).__name__} is not evaluated")

    def _check_layout(self, check: events.AssertLayout) -> None:
        """An assert on an input or on an operator's result says what its layout is, and one on a buffer may fail."""
        known, knows = check.known, self.bindings.knows
        if not known.storage.allocated or known.shape is None or known.strides is None:
            return
        if all(map(knows, (known.shape, known.strides, check.shape, check.strides))):
            shape, strides = self.bindings.integers(known.shape), self.bindings.integers(known.strides)
            steps = zip(shape, strides, self.bindings.integers(check.strides), strict=False)
            has_other_strides = all(shape) and any(length > 1 and a != b for length, a, b in steps)
            if shape != self.bindings.integers(check.shape) or has_other_strides:
                raise Crash("a check of sizes and strides fails", check.site)

    def _merge(self, merge: events.Merge) -> None:
        """Lets the result of a branch stand for the tensor of the side that was taken."""
        if merge.site in self._taken and len(merge.sources) == 2:
            source = merge.sources[0 if self._taken[merge.site] else 1]
            if self.bindings.placed.get(source.storage, source).storage in self.heap.holdings:
                self.bindings.placed[merge.result.storage] = self.bindings.view(source)

    def _keep(self, step: LaunchStep | ExternStep) -> None:
        self.steps = [*(self.steps or ()), step]
        self._kept.update(cells for holding in step.heap.holdings.values() for cells in holding.planes.values())
        if sum(cells.held for cells in self._kept) > self.heap.most_held:
            raise OverBudget(TOO_MUCH_HELD)

    def _output(self, value: object) -> Returned:
        if isinstance(value, Tensor) and value in self.made_up.shapeless and value.storage not in self.bindings.placed:
            return f"result {self.made_up.shapeless[value]} of an operator that is not modelled"
        if isinstance(value, Tensor):
            view = self.bindings.view(value)
            self.heap.extent(view.storage, view.dtype)  # which fails if nothing modelled has made it
            return view
        if value is not None and not sizes.is_size(value):
            raise Unevaluated("an output is neither a tensor nor a number")
        return None if value is None else self.bindings.number(value)

    def _holds(self, branch: events.Branch) -> bool:
        if branch.equals:
            return self._scalar(branch.equals[0]) == branch.equals[1]
        return bool(self._scalar(branch.test) if isinstance(branch.test, Tensor) else self.bindings.number(branch.test))

    def _scalar(self, tensor: Tensor) -> int | float:
        """Reads a tensor of one element, as the host does for a size or a branch."""
        view = self.bindings.view(tensor)
        self.options.uses.sizes |= self.heap.sources(view.storage)
        if view.size == 1:
            values, poison = self.heap.tensor(view)
            if poison is None:
                return float(values.item()) if values.dtype.kind == "f" else int(values.item())
        raise Unevaluated("the host reads a value that nothing determines")

    def _launch(self, launch: Launch) -> None:
        bindings, options = self.bindings, self.options
        given = {
            name: bindings.view(value, as_pointer=True) if isinstance(value, Tensor) else bindings.number(value)
            for name, (value, _, _) in launch.arguments.items()
            if value is not None
        }
        variant = launch.variants[max(options.style, 0) % len(launch.variants)]
        facts = variant.with_sizes(lambda size: None if size is None else bindings.number(size))
        dispatch = Dispatch(self.program.definitions[launch.kernel], facts, given, options.style)
        writers = Writers(dispatch) if self.heap.is_sparse else None
        if options.finds_races and not writers:
            rehearse(dispatch, self.heap, options)
        if self.steps is not None:
            self._keep(LaunchStep(launch, dispatch, self.heap.fork(dispatch.storages), writers))
        if writers:
            DeferredLaunch(dispatch, writers, self.heap, options)
        else:
            deque(dispatch.run(self.heap, options), 0)
