"""Keeps a vector clock for each worker: how far it knows every other worker to have got.

    position 4:  kernel0.run(buf0)   on stream 1
    position 5:  event.record()      on stream 1     the event's clock is {stream 1: 4}
    position 6:  event.wait()        on stream 0     the clock of stream 0 becomes {stream 1: 4}

So whatever stream 0 is given from here on starts after position 4 has finished. One pass over a graph answers every
such question, whatever its length.

Where paths join, after a branch or a loop, *cautious* clocks keep what holds on all paths, and the others what holds
on any. If the two disagree, the answer depends on the path.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint.analysis.dataflow.workers import HOST, Worker
from tritonlint.core.graph.events import Scope
from tritonlint.places import Site

Clock = Mapping[Worker, int]  # for each worker, the position up to which all of its work has finished
NOTHING = -1


def latest(clocks: Iterable[Clock]) -> Clock:
    merged: dict[Worker, int] = {}
    for clock in clocks:
        merged.update(
            {worker: position for worker, position in clock.items() if position > merged.get(worker, NOTHING)}
        )
    return merged


def progress(clocks: Mapping[Worker, Clock], waiter: Worker, worker: Worker) -> int:
    """Returns how far `worker` has got when `waiter` goes on. What the host has waited for is over for everyone."""
    return max(clocks.get(waiter, {}).get(worker, NOTHING), clocks.get(HOST, {}).get(worker, NOTHING))


class _Path(NamedTuple):
    """The state at the end of one path through a branch or a loop."""

    of_workers: Mapping[Worker, Clock]
    issued: Clock
    recorded: Mapping[Hashable, Clock]  # only the CUDA events that were recorded on this path


@dataclass
class _Block:
    """A branch or a loop that the pass is in."""

    site: Site
    side: bool | None  # None for a loop
    start: _Path
    ends: list[_Path] = field(default_factory=list)


class Clocks:
    def __init__(self, *, is_cautious: bool) -> None:
        self._is_cautious = is_cautious
        self.of_workers: Mapping[Worker, Clock] = {}  # replaced and never changed, so that it can be kept
        self.issued: dict[Worker, int] = {}  # the position of each worker's latest work
        self._recorded = ChainMap[Hashable, Clock]()  # by the CUDA event's token, with one map for each open block
        self._blocks: list[_Block] = []
        self._scope = Scope()

    def now(self, worker: Worker) -> Clock:
        """Returns what has finished once the worker has done all that it was given."""
        return {**self.of_workers.get(worker, {}), worker: self.issued.get(worker, NOTHING)}

    def record(self, token: Hashable, clock: Clock) -> None:
        self._recorded[token] = clock

    def recorded(self, token: Hashable) -> Clock:
        """A wait for a CUDA event that was never recorded waits for nothing."""
        return self._recorded.get(token, {})

    def wait(self, waiter: Worker, clock: Clock) -> None:
        self.of_workers = {**self.of_workers, waiter: latest([self.of_workers.get(waiter, {}), clock])}

    def enter(self, scope: Scope) -> None:
        """Goes to the branches and loops of the next event."""
        previous, self._scope = self._scope, scope
        if (scope.branches, scope.loops) == (previous.branches, previous.loops):
            return
        sides: dict[Site, bool | None] = {**dict.fromkeys(scope.loops), **dict(scope.branches)}
        while any(block.site not in sides or sides[block.site] != block.side for block in self._blocks):
            block = self._blocks[-1]
            block.ends.append(self._path())
            if block.side is not None:
                self.may_break()
            self._recorded = self._recorded.parents
            if block.side and sides.get(block.site) is False:
                block.side = False
                self.of_workers, self.issued = block.start.of_workers, dict(block.start.issued)
                self._recorded = self._recorded.new_child()
            else:
                self._leave(self._blocks.pop())
        entered = {block.site for block in self._blocks}
        for site, side in sides.items():
            if site not in entered:
                self._blocks.append(_Block(site, side, _Path(self.of_workers, dict(self.issued), {})))
                self._recorded = self._recorded.new_child()

    def may_break(self) -> None:
        """Notes that the innermost loop may end here. A graph has no event for a `break`, but one for its `if`."""
        for depth, block in enumerate(reversed(self._blocks), 1):
            if block.side is None:
                block.ends.append(self._path(depth))
                return

    def _path(self, depth: int = 1) -> _Path:
        """Describes the path through the innermost `depth` blocks."""
        return _Path(self.of_workers, dict(self.issued), dict(ChainMap(*self._recorded.maps[:depth])))

    def _leave(self, block: _Block) -> None:
        has_both_sides = block.side is not None and len(block.ends) == 2
        paths = block.ends if has_both_sides else [block.start, *block.ends]
        self.issued = dict(latest(path.issued for path in paths))
        self.of_workers = {
            waiter: self._joined(paths, [_with_hosts(path, path.of_workers.get(waiter, {})) for path in paths])
            for waiter in {waiter: None for path in paths for waiter in path.of_workers}
        }
        for token in {token: None for path in paths for token in path.recorded}:
            before = self.recorded(token)
            self.record(token, self._joined(paths, [path.recorded.get(token, before) for path in paths]))

    def _joined(self, paths: Sequence[_Path], clocks: Sequence[Clock]) -> Clock:
        if not self._is_cautious:
            return latest(clocks)
        joined = dict(self.issued)
        for path, clock in zip(paths, clocks, strict=True):
            for worker, last in path.issued.items():
                # A path that has waited for all of its own work is done, since that of the others did not run.
                if clock.get(worker, NOTHING) < last:
                    joined[worker] = min(joined[worker], clock.get(worker, NOTHING))
        return joined


def _with_hosts(path: _Path, clock: Clock) -> Clock:
    return latest([clock, path.of_workers.get(HOST, {})])
