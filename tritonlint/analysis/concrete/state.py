"""What the parts of this builder share: the programs, the path, the budget, and the arithmetic of parts and masks."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.concrete.lanes import (
    FIRST_PLAIN_CAUSE,
    TRUE,
    Array,
    Extents,
    Lanes,
    collapsed,
    fits_within,
    if_any,
    uniform,
)
from tritonlint.analysis.concrete.results import Findings, Program
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.language.context import Cursor
from tritonlint.places import Site

LARGEST_ARRAY = 2**22
_CALL_COST = 5000  # a call of numpy costs about as much as this many elements
_MIXER = np.int64(0x5851F42D4C957F2D)

FLOAT = "it depends on a float"
WRAPS = "an integer wraps on the way to it"


class Stopped(Exception):
    """The run cannot go on. The message says why."""


class TooWide(Exception):
    """An array of this shape would take too much memory, so fewer programs must run in step."""

    def __init__(self, shape: Extents) -> None:
        self.shape = shape


class Budget:
    """Counts work in array elements, not in seconds, so that results do not depend on the machine."""

    def __init__(self, units: int) -> None:
        self.left = units

    def spend(self, units: int) -> None:
        self.left -= units + _CALL_COST
        if self.left < 0:
            raise Stopped("the launch is too large to run on its recorded values")


class Path(NamedTuple):
    """The conditions of the branches and loops around a statement, and the programs that meet them all."""

    conditions: tuple[Lanes, ...] = ()
    live: Lanes = TRUE


class State:
    def __init__(self, cursor: Cursor, grid: Program, budget: Budget, *, is_schedule: bool) -> None:
        self.cursor, self.grid, self.budget = cursor, grid, budget
        # One program runs at a time. Atomics then return real values, and a lane that is not known holds a hash of
        # how it was computed, so that two such lanes can be told apart.
        self.is_schedule = is_schedule
        self.box: tuple[range, ...] = ()  # on x, y and z
        self.path = Path()
        self.barriers = 0  # how many the programs of the box have passed
        self.findings = Findings()
        self.false_hints: list[Site] = []  # by their bits
        self.gapped_hints = 0  # the bits of those that call a block contiguous whose lanes are all far apart
        # In the order of their causes, from 1. Each has the latest exact value that wrapped in each lane, or else 0.
        self.wraps: dict[tuple[Site, DType, Extents], Array] = {}
        self._causes: dict[str, Array] = {}

    @property
    def site(self) -> Site:
        return self.cursor.site

    def cause(self, reason: str) -> Array:
        if reason not in self._causes:
            self._causes[reason] = uniform(FIRST_PLAIN_CAUSE + len(self._causes), np.uint16)
        return self._causes[reason]

    def cause_of_wrap(self, dtype: DType, exact: Array, wraps: Array) -> Array:
        """Returns the cause for lanes that wrap here. They keep their exact values, which a finding quotes."""
        key = self.site, dtype, exact.shape
        if key not in self.wraps and len(self.wraps) + 1 >= FIRST_PLAIN_CAUSE:
            return self.cause(WRAPS)
        self.wraps[key] = self.compute(np.where, wraps, exact, self.wraps.get(key, uniform(0)))
        return uniform(list(self.wraps).index(key) + 1, np.uint16)

    def is_wrap(self, causes: Array) -> Array:
        return (causes > 0) & (causes < FIRST_PLAIN_CAUSE)

    def inexact(self, causes: Array | None) -> Array | None:
        """Returns the causes for a result that no longer holds the exact value of what has wrapped."""
        if causes is None or not self.wraps:
            return causes
        return np.where(self.is_wrap(causes), self.cause(WRAPS), causes)

    def reason(self, cause: int) -> str:
        return WRAPS if cause < FIRST_PLAIN_CAUSE else list(self._causes)[cause - FIRST_PLAIN_CAUSE]

    def afford(self, shape: Extents) -> None:
        size = math.prod(shape)
        if size > LARGEST_ARRAY:
            raise TooWide(shape)
        self.budget.spend(size)

    def compute(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """Applies a function that broadcasts its operands, and counts its cost."""
        self.afford(np.broadcast(*arrays).shape)
        return function(*arrays)

    def whole(self, lanes: Lanes) -> Array:
        """Returns one array for all the parts."""
        if len(lanes.parts) == 1:
            return lanes.parts[0]
        function = np.logical_and if lanes.is_mask else np.add
        return reduce(lambda a, b: self.compute(function, a, b), sorted(map(collapsed, lanes.parts), key=np.size))

    def merged(self, parts: Sequence[Array], more: Iterable[Array]) -> tuple[Array, ...]:
        """Joins two lists of parts. Two parts become one wherever that takes no more room than the larger."""
        kept = list(parts)
        function = np.logical_and if kept[0].dtype.kind == "b" else np.add
        for part in more:
            alike = [at for at, old in enumerate(kept) if fits_within(part, old) or fits_within(old, part)]
            if alike:
                at = min(alike, key=lambda at: kept[at].size)
                self.budget.spend(max(part.size, kept[at].size))
                kept[at] = function(kept[at], part)
            else:
                kept.append(part)
        return tuple(kept)

    def either(self, *causes: Array | None) -> Array | None:
        given = [cause for cause in causes if cause is not None]
        return reduce(lambda a, b: a if a is b else self.compute(np.maximum, a, b), given) if given else None

    def result(self, data: Array, *operands: Lanes) -> Lanes:
        """Returns a block in which each lane comes from the same lane of each operand."""
        unknown = self.inexact(self.either(*[operand.unknown for operand in operands]))
        if unknown is not None and data.dtype.kind == "b":
            data = self.compute(np.logical_or, data, unknown)
        return Lanes((data,), unknown, hints_of(*operands))

    def not_known(self, dtype: DType, reason: str, name: str = "", *operands: Lanes) -> Lanes:
        """Returns a block of which no lane is known: the result of the operation `name` on the operands."""
        if dtype.kind == "bool":
            return Lanes(TRUE.parts, self.cause(reason))
        data = uniform(zlib.crc32(name.encode()))
        for operand in operands if self.is_schedule else ():
            data = self.compute(mixed, data, self.whole(operand))
        return Lanes((data,), self.cause(reason))

    def lost(self, *operands: Lanes) -> Lanes | None:
        """Returns an operand of which nothing is known, so that no work is spent on the data of a quantised kernel."""
        return (
            None
            if self.is_schedule
            else next((Lanes((uniform(0),), lanes.unknown) for lanes in operands if lanes.is_lost), None)
        )

    def both(self, a: Lanes, b: Lanes) -> Lanes:
        if a.is_always(True) or b.is_always(False):
            return b
        if b.is_always(True) or a.is_always(False):
            return a
        return Lanes(self.merged(a.parts, b.parts), self.either(a.unknown, b.unknown), a.hints | b.hints)

    def negated(self, mask: Lanes) -> Lanes:
        may_hold = self.whole(mask)
        if mask.unknown is None:
            return Lanes((self.compute(np.logical_not, may_hold),), None, mask.hints)
        unknown = self.compute(np.multiply, mask.unknown, may_hold)
        return Lanes((~may_hold | (unknown > 0),), if_any(unknown), mask.hints)

    def one_of(self, a: Lanes, b: Lanes) -> Lanes:
        if a.is_always(True) or b.is_always(True):
            return TRUE
        return self.negated(self.both(self.negated(a), self.negated(b)))

    def selected(self, test: Lanes, a: Lanes, b: Lanes) -> Lanes:
        """Returns `a` where the test holds and `b` elsewhere. The parts that both have stay as they are."""
        picks, hints = self.whole(test), hints_of(test, a, b)
        if test.unknown is None and (picks.all() or not picks.any()):
            chosen = a if picks.flat[0] else b
            return Lanes(chosen.parts, chosen.unknown, hints)
        shared = [part for part in a.parts if any(part is other for other in b.parts)]
        x, y = (self.whole(_without(side, shared)) for side in (a, b))
        data, unknown = self.compute(np.where, picks, x, y), None
        if a.unknown is not None or b.unknown is not None:
            sides = (np.zeros((), np.uint16) if side.unknown is None else side.unknown for side in (a, b))
            unknown = self.compute(np.where, picks, *sides)
        if test.unknown is not None:
            is_same = (x == y) if a.unknown is None and b.unknown is None else np.zeros((), bool)
            doubt = self.compute(lambda cause, may, same: cause * (may & ~same), test.unknown, picks, is_same)
            unknown = self.either(unknown, doubt)
            data = data | (doubt > 0) if a.is_mask else data
        return Lanes((*shared, data), None if unknown is None else if_any(unknown), hints)


def _without(lanes: Lanes, shared: Sequence[Array]) -> Lanes:
    own = tuple(part for part in lanes.parts if not any(part is other for other in shared))
    return Lanes(own or (TRUE.parts if lanes.is_mask else (uniform(0),)))


def hints_of(*operands: Lanes) -> int:
    bits = 0
    for operand in operands:
        bits |= operand.hints
    return bits


def mixed(a: Array, b: Array) -> Array:
    """Hashes two arrays lane by lane."""
    product = (a * _MIXER + b + 1) * _MIXER
    return np.asarray(product ^ (product >> 29))
