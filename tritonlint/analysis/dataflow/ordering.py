"""Decides whether one use has finished before another starts, where several workers (`workers.py`) run side by side.

    with stream1:
        kernel0.run(buf0)    # stream 1 writes buf0
        event.record()       # a Signal
    event.wait()             # a Wait: stream 0 goes on only after that Signal
    kernel1.run(buf0)        # stream 0 reads buf0

The write has finished before the read, as the clock of stream 0 (`clocks.py`) tells. If the Wait stood under an `if`,
or named a stream that may or may not be stream 0, the answer would be None.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from tritonlint import limits
from tritonlint.analysis.dataflow.clocks import Clock, Clocks, latest, progress
from tritonlint.analysis.dataflow.history import History, Use, excludes, is_implied
from tritonlint.analysis.dataflow.workers import HOST, CallersStream, Collectives, Worker, Workers
from tritonlint.core.aten.calls import first_operand, is_collective, row_of
from tritonlint.core.aten.row import Sync
from tritonlint.core.graph.events import Branch, Event, ExternCall, HostWait, Launch, Signal, Wait
from tritonlint.core.graph.memory import Storage, tensors_in

_Item = TypeVar("_Item")


class Moment(NamedTuple):
    """The turn that one worker takes at one event."""

    worker: Worker
    event: Event


class Ordering:
    """Raises LimitExceeded for a program with too many streams."""

    def __init__(self, history: History) -> None:
        self._history, self.workers = history, Workers(history.graph)
        events = history.graph.events
        if len({event.scope.queue for event in events}) > limits.STREAMS:
            raise limits.LimitExceeded(f"the wrapper has more than {limits.STREAMS} streams")
        self.position = {event: position for position, event in enumerate(events)}
        self._waits: dict[Event, list[Moment]] = defaultdict(list)  # for each collective, its calls of `wait_tensor`
        self._awaited: dict[Event, list[Event]] = defaultdict(list)  # and the other way round
        self._first_waits: dict[tuple[range, Worker], int] = {}  # by loop, and by the worker that is awaited
        self._match_collectives_with_waits()
        self._surely, self._perhaps = self._timeline(is_cautious=True), self._timeline(is_cautious=False)

    def worker_of(self, use: Use) -> Worker:
        return self.workers.of(use.event, use.tensor)

    def start_of(self, use: Use) -> Moment:
        return Moment(self.workers.starter_of(use.event, use.tensor), use.event)

    def end_of(self, use: Use) -> Moment:
        """Returns a moment after which the use has finished on every path."""
        waits = self._waits.get(use.event, ())
        sure = (wait for wait in waits if is_implied(wait.event.scope, use.event.scope))
        return next(sure, Moment(self.worker_of(use), use.event))

    def start_of_loop(self, event: Event) -> int:
        """Returns the position at which the outermost loop around an event starts."""
        return self._loops[event][0]

    def end_of_loop(self, event: Event) -> Event:
        """Returns the last event of the outermost loop around an event."""
        return self._history.graph.events[self._loops[event][-1]]

    def after(self, event: Event) -> Event:
        events = self._history.graph.events
        return events[min(self.position[event] + 1, len(events) - 1)]

    @cached_property
    def _loops(self) -> dict[Event, range]:
        loops: dict[Event, range] = {}
        for _, group in groupby(self._history.graph.events, lambda event: event.scope.loops[:1]):
            events = list(group)
            loops.update(dict.fromkeys(events, range(self.position[events[0]], self.position[events[-1]] + 1)))
        return loops

    def waits_for(self, collective: Event) -> list[Event]:
        return [wait.event for wait in self._waits.get(collective, ())]

    def sure_progress(self, worker: Worker, at: Moment) -> int:
        """Returns the position up to which a worker has finished by that moment, on every path."""
        return self._progress(self._surely, worker, at)

    def is_finished(self, use: Use, at: Moment) -> bool | None:
        """Whether a use has finished by that moment. None if a branch, a loop or an unnamed stream decides."""
        scopes = use.event.scope, at.event.scope
        own, waits = Moment(self.worker_of(use), use.event), self._waits.get(use.event, ())
        sure = [own, *(wait for wait in waits if is_implied(wait.event.scope, *scopes))]
        if any(self.position[end.event] <= self._progress(self._surely, end.worker, at) for end in sure):
            return True
        possible = [own, *(wait for wait in waits if not any(excludes(wait.event.scope, scope) for scope in scopes))]
        if any(self.position[end.event] <= self._progress(self._perhaps, end.worker, at) for end in possible):
            return None
        return None if self._may_be_awaited_on_leaving_loop(use, at) else False

    def _may_be_awaited_on_leaving_loop(self, use: Use, at: Moment) -> bool:
        """A loop is left at a test or a `break` of its next round, so a wait above the use may come after it too."""
        if set(use.event.scope.loops) <= set(at.event.scope.loops):
            return False
        key = self._loops[use.event], self.worker_of(use)
        if key not in self._first_waits:
            self._first_waits[key] = self._first_wait(*key)
        return self._first_waits[key] < self.position[use.event]

    def _first_wait(self, loop: range, worker: Worker) -> int:
        """Returns the position of a loop's first event that may wait for a worker, or that of the loop's end."""
        for position in loop:
            event = self._history.graph.events[position]
            is_wait = isinstance(event, Wait | HostWait) or row_of(event).sync is Sync.AWAITS_COLLECTIVE
            if is_wait or worker in self.workers.awaited_by_host(event):
                return position
        return loop.stop

    def _progress(self, timeline: list[Mapping[Worker, Clock]], worker: Worker, at: Moment) -> int:
        position = self.position[at.event]
        return position if worker in (at.worker, HOST) else progress(timeline[position], at.worker, worker)

    def _match_collectives_with_waits(self) -> None:
        """torch keeps a collective under the storages that it writes, and the first `wait_tensor` takes it out."""
        history = self._history
        pending: dict[Storage, list[Event]] = defaultdict(list)
        for call in history.graph.all(ExternCall):
            if is_collective(call):
                for storage in {
                    storage for result in history.results_of(call) for storage in history.storages_of(result)
                }:
                    pending[storage].append(call)
            elif row_of(call).sync is Sync.AWAITS_COLLECTIVE:
                for tensor in tensors_in(first_operand(call)):
                    wait = Moment(self.workers.starter_of(call, tensor), call)
                    for storage in history.storages_of(tensor):
                        for collective in pending[storage]:
                            self._waits[collective].append(wait)
                            self._awaited[call].append(collective)
                        pending[storage] = [
                            collective
                            for collective in pending[storage]
                            if not is_implied(call.scope, collective.scope)
                        ][-limits.UNFINISHED_USES :]

    def _timeline(self, *, is_cautious: bool) -> list[Mapping[Worker, Clock]]:
        """Lists the workers' clocks as they are when each event starts."""
        clocks, timeline = Clocks(is_cautious=is_cautious), []
        for position, event in enumerate(self._history.graph.events):
            clocks.enter(event.scope)
            timeline.append(clocks.of_workers)
            if isinstance(event, Signal | Wait):
                stream, candidates = self.workers.named_by(event)
                if is_cautious:
                    candidates = [] if stream is None else [stream]
                _signal_or_wait(clocks, event, candidates)
            elif isinstance(event, HostWait) and event.token is not None:
                clocks.wait(HOST, clocks.recorded(event.token))
            elif isinstance(event, HostWait):
                clocks.wait(HOST, latest(map(clocks.now, self._on_device(event, is_cautious=is_cautious))))
            else:
                self._add_work(clocks, position, event)
            if isinstance(event, Branch):
                clocks.may_break()
        return timeline

    def _add_work(self, clocks: Clocks, position: int, event: Event) -> None:
        awaited = self.workers.awaited_by_host(event)
        if row_of(event).sync is Sync.SIZES_RESULT:
            clocks.wait(HOST, latest(map(clocks.now, awaited)))
            awaited = []
        streams = self.workers.streams_of(event) if isinstance(event, Launch | ExternCall) else []
        clocks.issued.update(dict.fromkeys(streams, position))
        for use in self._history.uses_of(event):
            clocks.issued[self.worker_of(use)] = position
        if len(streams) > 1:  # torch makes the streams of two devices wait for each other around a copy
            both = latest(map(clocks.now, streams))
            for stream in streams:
                clocks.wait(stream, both)
        if is_collective(event):  # it starts after all that its stream was given
            clocks.record(event, latest(map(clocks.now, streams)))
        for collective in self._awaited.get(event, ()):
            for stream in streams:
                clocks.wait(stream, clocks.recorded(collective))
        if awaited:
            clocks.wait(HOST, latest(map(clocks.now, awaited)))

    def _on_device(self, wait: HostWait, *, is_cautious: bool) -> list[Worker]:
        """Lists the workers that a wait for a whole device surely ends, or else those that it may end."""
        device, guard, devices = wait.device, wait.scope.guard, self.workers.devices
        if device and device.type == "cpu":
            return []
        if device and device.index is None and len(devices) == 1 and not (guard and guard.device.index is not None):
            awaited = devices  # the one device that a program works on is taken to be the current one
        elif device and None not in devices and (device.index is not None or guard):
            awaited = [guard.device.index if guard and device.index is None else device.index]
        else:
            awaited = [] if is_cautious else devices
        streams = [stream for stream, indices in self.workers.busy.items() if indices.issubset(awaited)]
        return [*streams, *map(CallersStream, awaited), *map(Collectives, awaited)]


def _signal_or_wait(clocks: Clocks, event: Signal | Wait, streams: list[Worker]) -> None:
    if isinstance(event, Signal):
        clocks.record(event.token, latest(map(clocks.now, streams)))
    else:
        for stream in streams:
            clocks.wait(stream, clocks.recorded(event.token))


class Backlog(Generic[_Item]):
    """Holds items by the moment at which each ends, so that those which may be unfinished are found at once."""

    def __init__(self, ordering: Ordering) -> None:
        self._ordering = ordering
        self._by_worker: dict[Worker, list[tuple[int, _Item]]] = defaultdict(list)

    def add(self, end: Moment, item: _Item) -> None:
        insort(self._by_worker[end.worker], (self._ordering.position[end.event], item), key=lambda pair: pair[0])

    def unfinished(self, at: Moment, since: int | None = None) -> Iterator[_Item | None]:
        """Yields each worker's items that may not have ended, the latest first, and None where it leaves some out.

        With `since`, it also yields the items of other workers that end at that position or later.
        """
        for worker, items in self._by_worker.items():
            finished = self._ordering.sure_progress(worker, at)
            if since is not None:
                finished = min(finished, since - 1)
            first = bisect_right(items, finished, key=lambda pair: pair[0])
            kept = max(first, len(items) - limits.UNFINISHED_USES)
            yield from (item for _, item in reversed(items[kept:]))
            if kept > first:
                yield None
