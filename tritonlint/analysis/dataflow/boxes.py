"""Sets of addresses as unions of strided boxes, and how to compare two of them in a time that ignores their size.

The first three columns of a 1000 by 8 matrix of bytes are `Box(start=0, run=3, dimensions=((1000, 8),))`. To ask
whether they cover the first four columns, a sweep cuts the addresses at the edges of both boxes. Between two edges
both repeat every 8 bytes, so only the first period is looked at. There each box is peeled to a single row, and
`first_outside` finds the run (3, 4). A million rows would take no longer.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from tritonlint import limits

Dimension = tuple[int, int]  # count and stride
Run = tuple[int, int]  # the first address, and the one after the last


class Box(NamedTuple):
    """`run` addresses in a row from `start`, repeated along each dimension. Strides ascend, and exceed the run."""

    start: int
    run: int
    dimensions: tuple[Dimension, ...] = ()

    @property
    def end(self) -> int:
        return self.start + self.run + sum((count - 1) * stride for count, stride in self.dimensions)

    def rows(self, low: int, high: int) -> Iterator[Box]:
        """Yields the rows along its last dimension that reach into the addresses from `low` up to `high`."""
        count, stride = self.dimensions[-1]
        row = Box(self.start, self.run, self.dimensions[:-1])
        for at in range(max(0, (low - row.end) // stride + 1), min(count, (high - 1 - row.start) // stride + 1)):
            yield row._replace(start=row.start + at * stride)

    def repeats_in(self) -> Run:
        """Returns the addresses in which it cannot be told from a box whose last dimension has no end."""
        count, stride = self.dimensions[-1]
        return max(self.start, self.end - count * stride), min(self.end, self.start + count * stride)


Region = tuple[Box, ...]
EVERYTHING: Region = (Box(-(2**80), 2**81),)


def strided(start: int, run: int, dimensions: Iterable[Dimension]) -> Region:
    """Makes the region that a strided view covers. Strides may have any sign and order, and rows may overlap."""
    ascending = []
    for count, stride in dimensions:
        if count <= 0:
            return ()
        if count > 1 and stride:
            start += min(0, (count - 1) * stride)
            ascending.append((abs(stride), count))
    kept: list[Dimension] = []
    for stride, count in sorted(ascending):
        if stride <= run:  # the rows touch, so they make one longer run
            run += (count - 1) * stride
        elif kept and stride % kept[-1][1] == 0 and stride <= math.prod(kept[-1]):
            # This dimension only continues the last one.
            kept[-1] = (kept[-1][0] + (count - 1) * stride // kept[-1][1], kept[-1][1])
        else:
            kept.append((count, stride))
    return (Box(start, run, tuple(kept)),) if run > 0 else ()


def union(regions: Iterable[Region]) -> Region:
    """Unites regions and joins neighbouring boxes, so that the parts of a `cat` become one box."""
    joined: list[Box] = []
    for box in sorted({box for region in regions for box in region}):
        while joined and (both := _joined(joined[-1], box)):
            joined.pop()
            box = both
        joined.append(box)
    return tuple(joined)


def _joined(a: Box, b: Box) -> Box | None:
    """Returns one box for both, if `b` lies inside `a`, widens its rows, or continues one of its dimensions."""
    distance = b.start - a.start
    if not a.dimensions and b.end <= a.end:
        return a
    if a.dimensions == b.dimensions and distance <= a.run:
        return strided(a.start, max(a.run, distance + b.run), a.dimensions)[0]
    for at, (count, stride) in enumerate(a.dimensions if a.run == b.run else ()):
        others = (*a.dimensions[:at], *a.dimensions[at + 1 :])
        more = next((rows for rows, step in b.dimensions if step == stride), 1)
        if distance == count * stride and others == tuple(pair for pair in b.dimensions if pair[1] != stride):
            return strided(a.start, a.run, (*others, (count + more, stride)))[0]
    return None


def first_outside(region: Region, cover: Region, within: Run | None = None) -> Run | None:
    """Finds the first addresses of `region` that `cover` lacks. Raises LimitExceeded."""
    return None if region == cover else _Sweep(shared=False).first(region, cover, *(within or _hull(region)))


def first_shared(a: Region, b: Region) -> Run | None:
    """Finds the first addresses that both regions have. Raises LimitExceeded."""
    if len(a) == len(b) == 1 and (period := math.gcd(*(stride for _, stride in (*a[0].dimensions, *b[0].dimensions)))):
        distance = (b[0].start - a[0].start) % period
        if a[0].run <= distance <= period - b[0].run:
            return None  # as for the columns of a `stack`
    return _Sweep(shared=True).first(a, b, *_hull(a))


def volume(region: Region) -> int:
    """Counts its addresses. One that two boxes hold counts twice."""
    return sum(box.run * math.prod(count for count, _ in box.dimensions) for box in region)


def intersection_of_nested(regions: list[Region]) -> Region:
    """Returns the region that lies in all the others, or else an empty one: never more than they share."""
    smallest = min(regions, key=volume)
    return () if any(first_outside(smallest, region) for region in regions) else smallest


def _hull(region: Region) -> Run:
    return (min(box.start for box in region), max(box.end for box in region)) if region else (0, 0)


class _Sweep:
    """Looks for addresses of `ours` that `theirs` has too if `shared` is set, and otherwise for those that it lacks."""

    def __init__(self, shared: bool) -> None:
        self._shared, self._steps_left = shared, limits.SWEEP_STEPS

    def first(self, ours: Region, theirs: Region, low: int, high: int) -> Run | None:
        """Goes through the stretches between the boxes' edges, keeping for each side the boxes that reach in."""
        waiting = [sorted([(box.start, box.end, box) for box in side], reverse=True) for side in (ours, theirs)]
        edges = {edge for side in waiting for span in side for edge in span[:2]}
        edges.update(edge for box in (*ours, *theirs) if box.dimensions for edge in box.repeats_in())
        self._steps_left -= (len(ours) + len(theirs)) // 16
        active: list[list[tuple[int, int, Box]]] = [[], []]
        for start, end in pairwise(sorted({low, high, *(edge for edge in edges if low < edge < high)})):
            for ahead, met in zip(waiting, active, strict=True):
                while ahead and ahead[-1][0] < end:
                    met.append(ahead.pop())
                met[:] = [span for span in met if start < span[1]]
            self._steps_left -= 1 + sum(map(len, active)) // 16
            if self._steps_left < 0:
                raise limits.LimitExceeded("its addresses are too irregular to compare")
            here, there = ([box for _, _, box in side] for side in active)
            if here and (found := self._between_edges(_solid(here), _solid(there), start, end)):
                return found
        return None

    def _between_edges(self, ours: Region, theirs: Region, low: int, high: int) -> Run | None:
        # If `theirs` has nothing here, nothing is shared. If it has everything, nothing is outside.
        if (not theirs or not theirs[0].dimensions) and bool(theirs) != self._shared:
            return None
        patterned = [box for box in (*ours, *theirs) if box.dimensions]
        if not patterned:
            return low, high
        strides = [box.dimensions[-1][1] for box in patterned]
        if all(box.repeats_in()[0] <= low and high <= box.repeats_in()[1] for box in patterned):
            high = min(high, low + math.lcm(*strides))  # the rest only repeats this period
        widest = max(strides)
        for start in range(low, high, widest):
            end = min(high, start + widest)
            if found := self.first(_peeled(ours, widest, start, end), _peeled(theirs, widest, start, end), start, end):
                return found
        return None


def _solid(boxes: list[Box]) -> Region:
    """Between two edges a box without gaps covers everything, so the other boxes can be dropped."""
    return next(((box,) for box in boxes if not box.dimensions), tuple(boxes))


def _peeled(region: Region, stride: int, low: int, high: int) -> Region:
    """Replaces each box whose last dimension has this stride by its rows between `low` and `high`."""
    rows: list[Box] = []
    for box in region:
        for row in box.rows(low, high) if box.dimensions and box.dimensions[-1][1] == stride else [box]:
            rows.append(row)
            if len(rows) > limits.SWEEP_STEPS:
                raise limits.LimitExceeded("its addresses are too irregular to compare")
    return tuple(rows)
