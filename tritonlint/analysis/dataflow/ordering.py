"""Whether one use has finished before another starts, where streams, the host or collectives work side by side."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

from tritonlint.analysis.dataflow import operators
from tritonlint.analysis.dataflow.history import History, Use, excludes, is_implied
from tritonlint.analysis.dataflow.operators import Role, is_collective
from tritonlint.core.graph.events import Allocate, Bind, Branch, Event, ExternCall, Free, HostWait, Launch, Signal, Wait
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor

_ON_HOST = ("cpu", "pinned")
_ASK_THE_DEVICE = ("item", "_local_scalar_dense", "nonzero", "tolist", "cpu")
HOST, COLLECTIVE = "the host", "a collective"


def is_on_host(tensor: Tensor) -> bool | None:
    device = tensor.storage.device
    return None if device is None else device.type in _ON_HOST


def _copies_pinned(event: Event) -> bool:
    """To or from the device, which a stream does in its turn."""
    if not isinstance(event, ExternCall) or operators.named(event)[1] != "copy_":
        return False
    ends = [each for each in event.args[:2] if isinstance(each, Tensor)]
    is_pinned = [each.storage.device is not None and each.storage.device.type == "pinned" for each in ends]
    return any(is_pinned) and not all(map(is_on_host, ends))


def is_queued_copy(event: Event) -> bool:
    """A copy to or from pinned memory that the host does not wait for."""
    return _copies_pinned(event) and not _blocks_the_host(event)


def may_overlap(history: History) -> bool:
    """Nearly every program does one thing after another."""
    queue = history.graph.events[0].scope.queue if history.graph.events else 0
    return any(
        event.scope.queue != queue
        or (isinstance(event, ExternCall) and (is_collective(event) or is_queued_copy(event)))
        for event in history.graph.events
    )


class Ordering:
    def __init__(self, history: History) -> None:
        self._history, self._events = history, history.graph.events
        self._position = {event: at for at, event in enumerate(self._events)}
        self._after: dict[tuple[Event, frozenset[Event]], set[Event]] = {}

    def worker(self, use: Use) -> Hashable:
        event = use.event
        if is_collective(event):
            return COLLECTIVE
        is_queued = isinstance(event, Launch) or _copies_pinned(event) or not is_on_host(use.tensor)
        return event.scope.queue if is_queued else HOST

    def is_finished(self, first: Use, second: Use) -> bool | None:
        """`first` is issued before `second`. None if that depends on a branch or a loop between them."""
        if self.worker(first) == HOST:
            return True
        scopes = first.event.scope, second.event.scope
        unsure = frozenset(each for each in self._conditional if not is_implied(each.scope, *scopes))
        if self._is_finished_without(unsure, first, second):
            return True
        excluded = frozenset(each for each in unsure if any(excludes(each.scope, scope) for scope in scopes))
        return None if excluded != unsure and self._is_finished_without(excluded, first, second) else False

    def _is_finished_without(self, left_out: frozenset[Event], first: Use, second: Use) -> bool:
        def issued(events: Iterable[Event]) -> list[Event]:
            limit = self._position[second.event]
            return [each for each in events if self._position[each] < limit and each not in left_out]

        ends, before = [first.event], issued(self._host_waits)
        if is_collective(first.event):
            whole_device = (each for each in before if isinstance(each, HostWait) and each.token is None)
            if any(self._position[each] > self._position[first.event] for each in whole_device):
                return True
            ends = issued(self.waits_for(first.event))
        starts = before if self.worker(second) == HOST else [second.event, *before]
        return any(self._leads_to(end, start, left_out) for end in ends for start in starts)

    def waits_for(self, collective: Event) -> list[Event]:
        """The calls of `wait_tensor` on one of its results, or on a view that may be one."""
        assert isinstance(collective, ExternCall)
        own = {tensor.storage for tensor in self._history.results_of(collective)}
        own |= {other for storage in own for other in self._history.aliases.of(storage) if not other.allocated}
        later = (each for each in self._waits if self._position[each] > self._position[collective])
        return [each for each in later if any(tensor.storage in own for tensor in operators.tensors_in(each.args))]

    def heir_of(self, last: Use) -> Use | None:
        """Given a storage's last use: the first write to the next buffer of its size, once it is freed."""
        storage = last.tensor.storage
        made, freed = self._allocations.get(storage), self._frees.get(storage)
        if made is None or freed is None or self._position[freed] < self._position[last.event] or storage in self._kept:
            return None
        for other, event in self._allocations.items():
            is_alike = (other.extent, other.unit, other.device) == (storage.extent, storage.unit, storage.device)
            if is_alike and event.scope.queue == made.scope.queue and self._position[event] > self._position[freed]:
                return next((use for use in self._history.uses.get(other, ()) if use.role is Role.FILL), None)
        return None

    @cached_property
    def _allocations(self) -> dict[Storage, Allocate]:
        return {event.tensor.storage: event for event in self._history.graph.all(Allocate)}

    @cached_property
    def _frees(self) -> dict[Storage, Free]:
        return {event.tensor.storage: event for event in self._history.graph.all(Free)}

    @cached_property
    def _kept(self) -> set[Storage]:
        """The allocator holds these back until the other stream is done."""
        calls = (each for each in self._history.graph.all(ExternCall) if operators.named(each)[1] == "record_stream")
        return {tensor.storage for call in calls for tensor in operators.tensors_in(call.args)}

    @cached_property
    def _waits(self) -> list[ExternCall]:
        return [each for each in self._history.graph.all(ExternCall) if operators.is_wait(each)]

    @cached_property
    def _host_waits(self) -> list[Event]:
        return [each for each in self._events if isinstance(each, HostWait) or _blocks_the_host(each)]

    @cached_property
    def _conditional(self) -> list[Event]:
        waits = (*self._waits, *self._host_waits, *self._history.graph.all(Signal), *self._history.graph.all(Wait))
        return [each for each in waits if each.scope.branches or each.scope.loops]

    def _leads_to(self, first: Event, second: Event, left_out: frozenset[Event]) -> bool:
        if first.scope.queue == second.scope.queue and not isinstance(second, HostWait):
            return self._position[first] <= self._position[second]
        if (first, left_out) not in self._after:
            import networkx

            graph = Graph([each for each in self._events if each not in left_out]) if left_out else self._history.graph
            self._after[first, left_out] = networkx.descendants(graph.order, first)
        return second in self._after[first, left_out]


def _blocks_the_host(event: Event) -> bool:
    """It needs a value from the device, so the host waits for its stream."""
    if isinstance(event, Bind | Branch):
        value = event.source if isinstance(event, Bind) else event.test
        return isinstance(value, Tensor) and is_on_host(value) is False
    if not isinstance(event, ExternCall):
        return False
    name, places = operators.named(event)[1], [is_on_host(each) for each in operators.tensors_in(event.args)]
    if name == "copy_":
        return True in places and not all(places) and True not in (*event.args[2:3], event.keywords.get("non_blocking"))
    return name in _ASK_THE_DEVICE and not any(places)
