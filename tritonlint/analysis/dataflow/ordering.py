"""Decides whether one use has finished before another starts, where several workers run side by side.

A *worker* does its own uses in order. Each stream is one, and so is the host; each collective runs by itself.

    with stream1:
        kernel0.run(buf0)    # stream 1 writes buf0
        event.record()       # a Signal
    event.wait()             # a Wait: stream 0 goes on only after that Signal
    kernel1.run(buf0)        # stream 0 reads buf0

The write has finished before the read because `Graph.order` has a path from one to the other, through the Signal and
the Wait. If the Wait stood under an `if`, the path is sought without it and then with it, and the answer is None:
that depends on the branch.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

from tritonlint.analysis.dataflow.history import History, Use, excludes, is_implied
from tritonlint.core.aten.calls import first_operand, is_collective, row_of
from tritonlint.core.aten.row import Role, Sync
from tritonlint.core.graph.events import Allocate, Bind, Branch, Event, ExternCall, Free, HostWait, Launch, Signal, Wait
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor, tensors_in

_ON_HOST = ("cpu", "pinned")
HOST, COLLECTIVE = "the host", "a collective"


def is_on_host(tensor: Tensor) -> bool | None:
    """Returns None if the tensor's device is not known."""
    device = tensor.storage.device
    return None if device is None else device.type in _ON_HOST


def _ends_of_copy(event: Event) -> list[Tensor]:
    """Returns the target and the source of a `copy_`, and nothing for any other event."""
    if not isinstance(event, ExternCall) or row_of(event).sync is not Sync.COPY:
        return []
    return list(tensors_in([event.arguments["self"], event.arguments["src"]]))


def _copies_pinned(event: Event) -> bool:
    """Whether it copies between pinned memory and the device, which a stream does in its turn."""
    ends = _ends_of_copy(event)
    is_pinned = any(end.storage.device is not None and end.storage.device.type == "pinned" for end in ends)
    return is_pinned and not all(map(is_on_host, ends))


def is_queued_copy(event: Event) -> bool:
    """Whether it is a copy to or from pinned memory that the host does not wait for."""
    return _copies_pinned(event) and not _blocks_the_host(event)


def _blocks_the_host(event: Event) -> bool:
    """Whether the host needs a value from the device here, and so waits for the current stream."""
    if isinstance(event, Bind | Branch):
        value = event.source if isinstance(event, Bind) else event.test
        return isinstance(value, Tensor) and is_on_host(value) is False
    if not isinstance(event, ExternCall):
        return False
    if ends := _ends_of_copy(event):
        on_host = [is_on_host(end) for end in ends]
        return True in on_host and not all(on_host) and event.arguments["non_blocking"] is not True
    operands = tensors_in(list(event.arguments.values()))
    return row_of(event).sync is Sync.BLOCKS_HOST and not any(map(is_on_host, operands))


def may_overlap(history: History) -> bool:
    """Whether the program has more than one worker. Nearly every program does one thing after another."""
    queue = history.graph.events[0].scope.queue if history.graph.events else 0
    return any(
        event.scope.queue != queue
        or (isinstance(event, ExternCall) and (is_collective(event) or is_queued_copy(event)))
        for event in history.graph.events
    )


class Ordering:
    def __init__(self, history: History) -> None:
        self._history, self._events = history, history.graph.events
        self._position = {event: position for position, event in enumerate(self._events)}
        # What surely comes after an event, by that event and the waits that are left out.
        self._after: dict[tuple[Event, frozenset[Event]], set[Event]] = {}

    def worker(self, use: Use) -> Hashable:
        """Returns HOST, COLLECTIVE, or the stream that makes this use."""
        event = use.event
        if is_collective(event):
            return COLLECTIVE
        is_queued = isinstance(event, Launch) or _copies_pinned(event) or not is_on_host(use.tensor)
        return event.scope.queue if is_queued else HOST

    def is_finished(self, first: Use, second: Use) -> bool | None:
        """Whether `first`, which is issued earlier, ends before `second` starts. None if a branch or loop decides."""
        if self.worker(first) == HOST:
            return True
        scopes = first.event.scope, second.event.scope
        unsure = frozenset(wait for wait in self._conditional_waits if not is_implied(wait.scope, *scopes))
        if self._is_finished_without(unsure, first, second):
            return True
        excluded = frozenset(wait for wait in unsure if any(excludes(wait.scope, scope) for scope in scopes))
        return None if excluded != unsure and self._is_finished_without(excluded, first, second) else False

    def _is_finished_without(self, left_out: frozenset[Event], first: Use, second: Use) -> bool:
        def issued(events: Iterable[Event]) -> list[Event]:
            limit = self._position[second.event]
            return [event for event in events if self._position[event] < limit and event not in left_out]

        ends, host_waits = [first.event], issued(self._host_waits)
        if is_collective(first.event):
            for_whole_device = (wait for wait in host_waits if isinstance(wait, HostWait) and wait.token is None)
            if any(self._position[wait] > self._position[first.event] for wait in for_whole_device):
                return True
            ends = issued(self.waits_for(first.event))
        # What the host has waited for is over for every worker.
        starts = host_waits if self.worker(second) == HOST else [second.event, *host_waits]
        return any(self._leads_to(end, start, left_out) for end in ends for start in starts)

    def waits_for(self, collective: Event) -> list[Event]:
        """Lists the later calls of `wait_tensor` on one of its results, or on a view that may be one."""
        assert isinstance(collective, ExternCall)
        aliases = self._history.aliases
        results = {tensor.storage for tensor in self._history.results_of(collective)}
        for storage in list(results):
            linked = (other for other in aliases.of(storage) if not other.allocated)
            results.update(other for other in linked if aliases.is_vague(other) or aliases.is_vague(storage))
        later = (wait for wait in self._collective_waits if self._position[wait] > self._position[collective])
        return [wait for wait in later if any(tensor.storage in results for tensor in tensors_in(first_operand(wait)))]

    def heir_of(self, last: Use) -> Use | None:
        """Given a storage's last use, finds the first write to the buffer that is likely to get its freed block."""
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

    def _calls(self, sync: Sync) -> list[ExternCall]:
        return [call for call in self._history.graph.all(ExternCall) if row_of(call).sync is sync]

    @cached_property
    def _kept(self) -> set[Storage]:
        """The storages that `record_stream` keeps from the allocator until the other stream is done."""
        return {tensor.storage for call in self._calls(Sync.KEEPS_MEMORY) for tensor in tensors_in(first_operand(call))}

    @cached_property
    def _collective_waits(self) -> list[ExternCall]:
        return self._calls(Sync.AWAITS_COLLECTIVE)

    @cached_property
    def _host_waits(self) -> list[Event]:
        return [event for event in self._events if isinstance(event, HostWait) or _blocks_the_host(event)]

    @cached_property
    def _conditional_waits(self) -> list[Event]:
        """The waits and signals that stand in a branch or a loop, and so may not run."""
        graph = self._history.graph
        waits = (*self._collective_waits, *self._host_waits, *graph.all(Signal), *graph.all(Wait))
        return [wait for wait in waits if wait.scope.branches or wait.scope.loops]

    def _leads_to(self, first: Event, second: Event, left_out: frozenset[Event]) -> bool:
        if first.scope.queue == second.scope.queue and not isinstance(second, HostWait):
            return self._position[first] <= self._position[second]
        if (first, left_out) not in self._after:
            import networkx

            graph = self._history.graph
            if left_out:
                graph = Graph([event for event in self._events if event not in left_out])
            self._after[first, left_out] = networkx.descendants(graph.order, first)
        return second in self._after[first, left_out]
