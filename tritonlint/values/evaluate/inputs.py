"""Makes seeded inputs. An element's value is a function of its position, so a tensor of any size costs nothing.

Inputs are numbered, and a set of them is an integer with one bit each (`bit_of`). Every computed value carries such a
set, its *sources*. So when an index check fails, `InputRanges` knows which integer inputs to draw differently.
"""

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
    """The kinds of sample. Each value is the description that a report gives."""

    NORMAL = "floats around zero"
    POSITIVE = "positive floats, largest at the edges"
    TIED = "a few values with many ties, smallest at the edges"
    SMALL = "small floats, and negative integers"


@dataclass
class InputRanges:
    """What the integer inputs may hold. This is learnt from the asserts and accesses that they fail."""

    bounds: dict[int, int] = field(default_factory=dict)  # an exclusive upper bound, by the input's bit
    natural: int = 0  # those that must not be negative
    centred: int = 0  # those that hold their middle value at every edge, as offsets into a padded window must
    wrapping: int = 0  # those that go to an operator which counts a negative index from the end
    integers: int = 0  # all the integer inputs
    # What a kernel singles out with `==`, such as an index to ignore. None, once it has proved invalid.
    sentinels: dict[int, int | None] = field(default_factory=dict)

    def bits(self, sources: int) -> list[int]:
        """Lists the bit of each integer input among `sources`."""
        return [1 << at for at in range(sources.bit_length()) if sources & self.integers & (1 << at)]

    def learn(self, ours: dict[int, int], theirs: dict[int, int]) -> None:
        """Takes bounds from the two graphs' index checks, each given as a size by the sources of its index."""
        for sources, bound in sorted(ours.items(), key=lambda pair: pair[1]):
            if bound > 0:
                for bit in self.bits(sources):
                    self.bounds.setdefault(bit, bound)
        # A graph that checks no index need not wrap a negative one either.
        checked = [reduce(or_, checks, 0) for checks in (ours, theirs)]
        self.natural |= (checked[0] | checked[1]) & ~(checked[0] & checked[1] & self.wrapping)

    def learn_sentinels(self, singled_out: dict[int, int]) -> None:
        for sources, value in singled_out.items():
            if len(bits := self.bits(sources)) == 1:
                self.sentinels.setdefault(bits[0], value)

    def centre(self, sources: int) -> bool:
        """Centres these inputs, and returns whether any was not centred yet."""
        new = sources & self.integers & ~self.centred
        self.centred |= new
        return bool(new)

    def narrow(self, sources: int, asserted: dict[int, int], flavour: Flavour) -> bool:
        """Makes the inputs that failed a check tamer by one step. Returns whether there was a step left to take."""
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
            stated = min((size for held, size in asserted.items() if held & bit and size > 0), default=bound)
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
        """Returns the contents of the input with this number. `is_wide` integers, such as seeds, take any value."""
        if view.dtype.kind in ("int", "uint") and not is_wide:
            self.ranges.integers |= bit_of(number)
        key = number, view[1:]  # the layout without the storage, which each graph has for itself
        if key not in self._cache:
            formula = Cells(lambda cells: self._values(number, view, cells, is_wide))
            self._cache[key] = formula
            if view.reach <= self._room and not view.storage.stretched:
                self._room -= view.reach
                self._cache[key] = _tabulated_if_much_read(view, formula)
        return self._cache[key]

    def _values(self, number: int, view: Strided, cells: Array, is_wide: bool) -> Contents:
        """A value goes by its element and not by its cell, so an input is the same under any strides."""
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
            step = next(step for step in range(bound * 5 // 8 % 2**20 + 1, 2**21) if math.gcd(step, bound) == 1)
            return np.asarray(bound - 1 - element % bound * step % bound)
        signed = self.flavour is Flavour.SMALL and view.dtype.low < 0 and not self.drawn_from.natural & bit_of(number)
        low = -bound if signed else 0
        count = min(bound, 3) if self.flavour is Flavour.TIED else bound - low
        drawn = np.asarray((bits % np.uint64(count)).astype(np.int64) + low)
        sentinel = self.drawn_from.sentinels.get(bit_of(number)) if self.flavour is Flavour.TIED else None
        return drawn if sentinel is None else np.where(bits >> np.uint64(62) == 0, sentinel, drawn)

    def _floats(self, bits: Array, at_edge: Array) -> Array:
        uniform = ((bits >> np.uint64(12)).view(np.int64) + 0.5) * 2.0**-52
        if self.flavour is Flavour.POSITIVE:
            return np.asarray(0.05 + 0.9 * uniform + at_edge)
        if self.flavour is Flavour.TIED:
            return np.asarray(np.floor(uniform * 7) / 2 - 1.5 - 4 * at_edge)
        # The logistic distribution is bell-shaped, and needs just one draw.
        return np.asarray(np.log(uniform / (1 - uniform)) * (0.55 if self.flavour is Flavour.NORMAL else 0.03))


def bit_of(number: int) -> int:
    return 2 << number


def _tabulated_if_much_read(view: Strided, formula: Cells) -> Cells:
    """Works out a few cells one by one, and the whole input once many have been asked for."""
    table, asked = None, 0

    def read(cells: Array) -> Contents:
        nonlocal table, asked
        asked += cells.size
        if table is None and asked * 64 > view.reach:
            table = DenseCells(view.dtype, view.reach, formula)
        return (table or formula).read(cells)

    return Cells(read)
