"""Seeded inputs. An element's value is a function of its position, so a tensor of any size costs nothing to have."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce
from operator import or_

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Cells, Contents, DenseCells
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided, row_major

_USUAL_INTEGER_BOUND = 1000


class Flavour(Enum):
    NORMAL = "floats around zero"
    POSITIVE = "positive floats, largest at the edges"
    TIED = "a few values with many ties, smallest at the edges"
    SMALL = "small floats, and negative integers"


@dataclass
class InputRanges:
    """What integer inputs may hold, by each one's bit. It is learnt from the asserts and accesses that they fail."""

    bounds: dict[int, int] = field(default_factory=dict)
    natural: int = 0  # those that must not be negative
    centred: int = 0  # those that hold their middle value at every edge, as offsets into a padded window must
    wrapping: int = 0  # those that go to an operator which counts a negative index from the end
    integers: int = 0
    # What a kernel singles out with `==`, such as an index to ignore. None, once it has proved invalid.
    sentinels: dict[int, int | None] = field(default_factory=dict)

    def bits(self, sources: int) -> list[int]:
        return [1 << at for at in range(sources.bit_length()) if sources & self.integers & (1 << at)]

    def learn(self, ours: dict[int, int], theirs: dict[int, int]) -> None:
        """From the sizes that each graph's asserts held its inputs to."""
        for sources, bound in sorted(ours.items(), key=lambda pair: pair[1]):
            for bit in self.bits(sources) if bound > 0 else ():
                self.bounds.setdefault(bit, bound)
        # A graph that checks no index need not wrap a negative one either.
        checked = [reduce(or_, each, 0) for each in (ours, theirs)]
        self.natural |= (checked[0] | checked[1]) & ~(checked[0] & checked[1] & self.wrapping)

    def learn_sentinels(self, singled_out: dict[int, int]) -> None:
        for sources, value in singled_out.items():
            if len(bits := self.bits(sources)) == 1:
                self.sentinels.setdefault(bits[0], value)

    def centre(self, sources: int) -> bool:
        """Returns whether any was not centred yet."""
        new = sources & self.integers & ~self.centred
        self.centred |= new
        return bool(new)

    def narrow(self, sources: int, asserted: dict[int, int], flavour: Flavour) -> bool:
        """Returns whether there was anything left to try."""
        before = dict(self.bounds), self.centred
        planted = [bit for bit in self.bits(sources) if self.sentinels.get(bit) is not None]
        if flavour is Flavour.TIED and planted:
            self.sentinels |= dict.fromkeys(planted)
            return True
        if flavour is Flavour.SMALL and sources & self.integers & ~self.natural:
            self.natural |= sources
            return True
        for bit in self.bits(sources):
            bound = self.bounds.get(bit, _USUAL_INTEGER_BOUND)
            stated = min((each for held, each in asserted.items() if held & bit and each > 0), default=bound)
            if stated == bound and not self.centred & bit and any(held & bit for held in asserted):
                self.centred |= bit
                continue
            self.bounds[bit] = stated if stated < bound else max(bound // 2, min(bound, 2))
        return before != (self.bounds, self.centred)


class Sample:
    """One value for every input. Both graphs of a pair draw from it."""

    def __init__(self, seed: int, flavour: Flavour, ranges: InputRanges) -> None:
        self.seed, self.flavour, self.ranges = seed, flavour, ranges
        self.drawn_from = replace(ranges, bounds=dict(ranges.bounds), sentinels=dict(ranges.sentinels))
        self._cache: dict[Hashable, Cells] = {}
        self._room = limits.CACHED_INPUT_CELLS

    def cells(self, number: int, view: Strided, is_wide: bool = False) -> Cells:
        """Of the tensor with that number. `is_wide` is for seeds, which take any value."""
        if view.dtype.kind in ("int", "uint") and not is_wide:
            self.ranges.integers |= bit_of(number)
        key = number, view[1:]
        if key not in self._cache:
            formula = Cells(lambda cells: self._values(number, view, cells, is_wide))
            kept = view.reach <= self._room and not view.storage.stretched
            self._room -= view.reach * kept
            self._cache[key] = _on_first_use(view, formula) if kept else formula
        return self._cache[key]

    def _values(self, number: int, view: Strided, cells: Array, is_wide: bool) -> Contents:
        element, at_edge = cells, np.zeros(cells.shape, bool)
        if not view.is_contiguous or self.flavour in (Flavour.POSITIVE, Flavour.TIED):
            coordinates, holds = view.coordinates(cells)
            steps = zip(coordinates, row_major(view.shape), strict=True)
            element = cells if view.is_contiguous else np.where(holds, sum(at * step for at, step in steps), ~cells)
            for at, length in zip(coordinates, view.shape, strict=True):
                at_edge |= length > 4 and at == length - 1
        bits = numbers.scrambled(element, self.seed * 1_000_003 + number + 1)
        if view.dtype is BOOL:
            return self._flags(number, view, bits), None
        if view.dtype.is_integer:
            drawn = bits >> np.uint64(2) if is_wide else self._integers(number, view, element, bits)
            if self.drawn_from.centred & bit_of(number):
                for at, length in zip(view.coordinates(cells)[0], view.shape, strict=True):
                    on_rim = length > 2 and (at == 0) | (at == length - 1)
                    drawn = np.where(on_rim, self.drawn_from.bounds.get(bit_of(number), 0) // 2, drawn)
            return drawn.astype(numbers.holder(view.dtype)), None
        return numbers.rounded(self._floats(bits, at_edge), view.dtype), None

    def _flags(self, number: int, view: Strided, bits: Array) -> Array:
        if view.size == 1:  # a predicate takes both values in turn
            return np.full(bits.shape, (self.seed >> number % 2) % 2 == 0)
        return np.asarray(bits % np.uint64(16) < {Flavour.POSITIVE: 15, Flavour.TIED: 1}.get(self.flavour, 8))

    def _integers(self, number: int, view: Strided, element: Array, bits: Array) -> Array:
        bound = min(self.drawn_from.bounds.get(bit_of(number), _USUAL_INTEGER_BOUND), view.dtype.high + 1, 2**40)
        if self.flavour is Flavour.POSITIVE:
            # No value twice while there are others left, so that a scatter has one result.
            step = next(each for each in range(bound * 5 // 8 % 2**20 + 1, 2**21) if math.gcd(each, bound) == 1)
            return np.asarray(bound - 1 - element % bound * step % bound)
        signed = self.flavour is Flavour.SMALL and view.dtype.low < 0 and not self.drawn_from.natural & bit_of(number)
        span = min(bound, 3) if self.flavour is Flavour.TIED else bound * (1 + signed)
        drawn = np.asarray((bits % np.uint64(span)).astype(np.int64) - bound * signed)
        sentinel = self.drawn_from.sentinels.get(bit_of(number)) if self.flavour is Flavour.TIED else None
        return drawn if sentinel is None else np.where(bits >> np.uint64(62) == 0, sentinel, drawn)

    def _floats(self, bits: Array, at_edge: Array) -> Array:
        uniform = ((bits >> np.uint64(12)).view(np.int64) + 0.5) * 2.0**-52
        if self.flavour is Flavour.POSITIVE:
            return np.asarray(0.05 + 0.9 * uniform + at_edge)
        if self.flavour is Flavour.TIED:
            return np.asarray(np.floor(uniform * 7) / 2 - 1.5 - 4 * at_edge)
        return np.asarray(np.log(uniform / (1 - uniform)) * (0.55 if self.flavour is Flavour.NORMAL else 0.03))


def bit_of(number: int) -> int:
    return 2 << number


def _on_first_use(view: Strided, formula: Cells) -> Cells:
    """A few cells are worked out one by one, and many are worth a table."""
    table, asked = None, 0

    def read(cells: Array) -> Contents:
        nonlocal table, asked
        asked += cells.size
        if table is None and asked * 64 > view.reach:
            table = DenseCells(view.dtype, view.reach, formula)
        return (table or formula).read(cells)

    return Cells(read)
