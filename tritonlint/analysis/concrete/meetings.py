"""Finds the addresses at which two programs, or two lanes of one, meet. Where there is none, there is no race.

Each touch is cut into runs of neighbouring addresses, so a row of 4,096 elements costs as much as one. The ends of all
runs cut the storage into segments, each of which a run covers whole or not at all.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.concrete import reach
from tritonlint.analysis.concrete.lanes import GRID_AXES, TRUE, Array, Lanes, uniform
from tritonlint.analysis.concrete.results import Program
from tritonlint.analysis.concrete.state import LARGEST_ARRAY, State, Stopped
from tritonlint.analysis.concrete.touches import Touch
from tritonlint.places import Site

_SAMPLES = 3  # of the meetings of two sites
_SORTING_COST = 60  # for each element
_TOO_MANY = "the launch makes too many accesses to compare them"


class Meeting(NamedTuple):
    write: Site
    other: Site
    programs: tuple[Program, Program]  # they are equal if two lanes of one program meet


class _Runs(NamedTuple):
    """Runs of bytes, as the columns of a table."""

    start: Array
    end: Array
    program: Array  # its number, with x the fastest
    lane: Array  # equal for two runs of one shape if the same lane makes each byte that they share
    touch: Array


def _runs_of(state: State, touch: Touch, number: int) -> _Runs:
    """Lanes that may be live count as live."""
    shape, width, parts, masks = touch.shape, touch.dtype.size, list(touch.offset.parts), list(touch.live.parts)
    lengths, firsts = uniform(1), uniform(0)
    groups = reach.groups_of(parts, masks)
    if row := next((group for group in groups if group.axes == 1), None):  # it varies along the last axis alone
        total, alive = np.broadcast_arrays(*(_along_last(array, shape[-1]) for array in reach.totals(state, row)))
        state.budget.spend(4 * total.size)
        count, first = alive.sum(0), alive.argmax(0)
        is_one_stretch = ((alive[1:] & ~alive[:-1]).sum(0) + alive[0] <= 1).all()
        if is_one_stretch and not ((np.diff(total, axis=0) != width) & alive[1:] & alive[:-1]).any():
            others = [group for group in groups if group is not row]
            parts = [np.take_along_axis(total, first[None], 0)[0], *(part for group in others for part in group.parts)]
            masks = [count > 0, *(mask for group in others for mask in group.masks)]
            shape, lengths, firsts = (*shape[:-1], 1), count, first
    full = shape + touch.full_shape[-GRID_AXES:]
    if math.prod(full) > LARGEST_ARRAY:
        raise Stopped(_TOO_MANY)
    state.budget.spend(10 * math.prod(full))
    is_live = np.broadcast_to(state.whole(Lanes(tuple(masks) or TRUE.parts)), full)

    def column(array: Array) -> Array:
        return np.asarray(np.broadcast_to(array, full)[is_live])

    x, y, z = (np.arange(axis.start, axis.stop) for axis in touch.box)
    programs = (z[:, None, None] * state.grid[1] + y[:, None]) * state.grid[0] + x
    lanes = np.arange(math.prod(shape)).reshape(*shape, 1, 1, 1) * (touch.shape[-1] // shape[-1] if shape else 1)
    start = column(state.whole(Lanes(tuple(parts))))
    lane = column(lanes + firsts) * width - start
    return _Runs(start, start + column(lengths) * width, column(programs), lane, np.full(len(start), number))


def _along_last(array: Array, extent: int) -> Array:
    """Returns an array with the block's last axis at its full length, and no other axis of the block."""
    return np.broadcast_to(array.reshape(-1, *array.shape[-GRID_AXES:]), (extent, *array.shape[-GRID_AXES:]))


def _by_segment(state: State, touches: Sequence[Touch]) -> tuple[Array, _Runs]:
    """Returns a row for each segment that each run covers: the segment's number, and the run."""
    tables, count = [], 0
    for number, touch in enumerate(touches):
        tables.append(_runs_of(state, touch, number))
        count += len(tables[-1].start)
        if count > LARGEST_ARRAY:
            raise Stopped(_TOO_MANY)
    runs = _Runs(*map(np.concatenate, zip(*tables, strict=True)))
    state.budget.spend(2 * _SORTING_COST * count)
    places = np.unique(np.concatenate([runs.start, runs.end]), return_inverse=True)[1]
    first, covered = places[:count], places[count:] - places[:count]
    if covered.sum() > LARGEST_ARRAY:
        raise Stopped(_TOO_MANY)
    rows = np.repeat(np.arange(count), covered)
    segments = first[rows] + np.arange(len(rows)) - (np.cumsum(covered) - covered)[rows]
    return segments, _Runs(*(column[rows] for column in runs))


def meetings_in(state: State, touches: Sequence[Touch]) -> Iterator[Meeting]:
    """Yields a few meetings for each pair of sites that has any, among the touches of one storage. Raises Stopped."""
    segments, runs = _by_segment(state, touches)
    sites = list(dict.fromkeys(touch.site for touch in touches))
    site = np.array([sites.index(touch.site) for touch in touches])[runs.touch]
    is_write = np.array([touch.kind != "load" for touch in touches])[runs.touch]
    is_atomic = np.array([touch.kind == "atomic" for touch in touches])[runs.touch]
    is_wide = np.array([touch.ordering.reaches_other_programs for touch in touches])[runs.touch]
    # Two lanes of one program are compared if no barrier stands between them, and their blocks have one shape.
    stages: dict[object, int] = {}
    stage = np.array(
        [stages.setdefault((touch.barriers, touch.shape, touch.dtype.size), len(stages)) for touch in touches]
    )
    state.budget.spend(2 * _SORTING_COST * len(segments))
    within = _numbered(_numbered(segments, runs.program), stage[runs.touch])
    for number in np.unique(site[is_write]).tolist():
        state.budget.spend(30 * len(segments))
        writes = np.flatnonzero((site == number) & is_write)
        is_safe = is_atomic if is_atomic[writes].all() else np.zeros_like(is_atomic)
        across = _clashes(segments, runs.program, writes, ~(is_safe & is_wide & is_wide[writes].all()))
        for own, others in (across, _clashes(within, runs.lane, writes, ~is_safe)):
            for other_site in np.unique(site[others]).tolist():
                found = np.flatnonzero(site[others] == other_site)
                for at in dict.fromkeys(found[np.linspace(0, len(found) - 1, _SAMPLES).astype(int)].tolist()):
                    first, second = (_program(state, int(runs.program[rows[at]])) for rows in (own, others))
                    yield Meeting(sites[number], sites[other_site], (first, second))


def _numbered(major: Array, minor: Array) -> Array:
    """Numbers the distinct pairs of two columns."""
    minor = np.unique(minor, return_inverse=True)[1] if minor.max(initial=0) > LARGEST_ARRAY else minor
    return np.asarray(np.unique(major * (int(minor.max(initial=0)) + 1) + minor, return_inverse=True)[1])


def _clashes(group: Array, owner: Array, writes: Array, may_clash: Array) -> tuple[Array, Array]:
    """Returns pairs of rows in one group and with different owners, of which the first is among `writes`.

    Each group keeps one of its writes. A row clashes with that one, or else with another whose owner differs from it.
    """
    one, another = np.full((2, int(group.max(initial=0)) + 1), -1)
    one[group[writes]] = writes
    differing = writes[owner[writes] != owner[one[group[writes]]]]
    another[group[differing]] = differing
    partner = one[group]
    partner = np.where((partner >= 0) & (owner[partner] == owner), another[group], partner)
    rows = np.flatnonzero((partner >= 0) & may_clash)
    return partner[rows], rows


def _program(state: State, number: int) -> Program:
    rest, x = divmod(number, state.grid[0])
    z, y = divmod(rest, state.grid[1])
    return x, y, z
