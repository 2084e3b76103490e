"""Finds the races among the touches of a schedule.

The touches are gone through in the order in which they were made. Each address remembers its last load, store and
atomic, and a new access races with one of those if it is another program's and the clocks do not order it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.concrete.lanes import Array, Lanes
from tritonlint.analysis.concrete.results import Lane, Race
from tritonlint.analysis.concrete.state import State
from tritonlint.analysis.concrete.touches import Touch

_KINDS = ("store", "load", "atomic")


class _Lanes(NamedTuple):
    """The lanes of a touch that are surely live."""

    touch: Touch
    positions: Array  # within the block, counted in one row
    offsets: Array
    values: Array | None

    def lane(self, at: int) -> Lane:
        position = tuple(map(int, np.unravel_index(int(self.positions[at]), self.touch.shape)))
        return self.touch.lane((0, 0, 0), position, np.broadcast_to(self.offsets[at], self.touch.shape))


def _sure_lanes(state: State, touch: Touch) -> _Lanes:
    is_sure = touch.flat(state, touch.live) & ~touch.flat_doubts(state, touch.live, touch.offset)
    positions = np.flatnonzero(is_sure)
    values = None if touch.value is None else touch.flat(state, Lanes(touch.value.parts))[positions].astype(np.int64)
    return _Lanes(touch, positions, touch.flat(state, touch.offset)[positions], values)


def races_in(state: State, touches: Sequence[Touch]) -> Iterator[Race]:
    """Yields races among the touches of one storage. It may miss some, so finding none proves nothing."""
    made = [_sure_lanes(state, touch) for touch in touches]
    addresses = np.unique(np.concatenate([lanes.offsets for lanes in made]))
    # For each kind of access and each address: the number of the last touch, and which of its lanes.
    last = {kind: np.full((2, len(addresses)), -1) for kind in _KINDS}
    for number, lanes in enumerate(made):
        state.budget.spend(100 * len(lanes.offsets) + 20_000)
        places = np.searchsorted(addresses, lanes.offsets)
        for kind in _KINDS:
            numbers, positions = last[kind][:, places]
            for earlier in np.unique(numbers[numbers >= 0]).tolist():
                own = np.flatnonzero(numbers == earlier)
                if race := _race_between(made[earlier], positions[own], lanes, own):
                    yield race
        last[lanes.touch.kind][:, places] = np.full(len(places), number), np.arange(len(places))
        if lanes.values is not None:
            winners, loaders = last["store"][1, places], last["load"][0, places]
            own_loads = [at for at in np.unique(loaders).tolist() if at >= 0 and _is_same_program(made[at], lanes)]
            # Two lanes that each update what they loaded lose one update, even if they store the same.
            is_update = np.isin(loaders, own_loads) & (winners != np.arange(len(places)))
            if len(clashing := np.flatnonzero((lanes.values[winners] != lanes.values) | is_update)):
                yield Race(lanes.lane(clashing[0]), lanes.lane(winners[clashing[0]]))


def _is_same_program(a: _Lanes, b: _Lanes) -> bool:
    return a.touch.moment.program == b.touch.moment.program


def _race_between(first: _Lanes, first_lanes: Array, second: _Lanes, second_lanes: Array) -> Race | None:
    """Returns the race of two touches, given the lanes in which they have the same addresses."""
    earlier, later = first.touch, second.touch
    program, time = earlier.moment.program, earlier.moment.time
    if _is_same_program(first, second) or earlier.kind == later.kind == "load":
        return None
    if (_is_strong(earlier) and _is_strong(later)) or later.moment.strict.get(program, 0) >= time:
        return None
    at = 0
    if first.values is not None and second.values is not None:
        differing = np.flatnonzero(first.values[first_lanes] != second.values[second_lanes])
        if not len(differing):
            return None
        at = differing[0]
    a, b = first.lane(first_lanes[at]), second.lane(second_lanes[at])
    # A flag that is stored or loaded without an atomic is itself the signal.
    is_signal = any(touch.kind == "atomic" or touch.ordering.is_volatile for touch in (earlier, later))
    write, other = (b, a) if a.kind == "load" or (a.kind, b.kind) == ("atomic", "store") else (a, b)
    return Race(write, other, is_weakly_ordered=is_signal or later.moment.weak.get(program, 0) >= time)


def _is_strong(touch: Touch) -> bool:
    """Tells whether an access is whole in the eyes of every other program."""
    return touch.ordering.is_volatile or (touch.kind == "atomic" and touch.ordering.reaches_other_programs)
