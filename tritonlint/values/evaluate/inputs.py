"""Makes seeded inputs. An element's value is a function of its position, so a tensor of any size costs nothing."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.values.evaluate import extremes, numbers
from tritonlint.values.evaluate.element_stores import Cells, Contents, DenseCells
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided, row_major
from tritonlint.values.evaluate.valid_values import USUAL_INTEGER_BOUND, Flavour, InputRanges, bit_of

_NUDGE = 2.0**-8  # a rounding in bfloat16


class Sample:
    """One value for every input. Both graphs of a pair draw from it.

    `given` has the storages of the inputs that are not drawn, by their numbers. `scale` is as in `RunOptions`.
    """

    def __init__(
        self,
        seed: int,
        flavour: Flavour,
        ranges: InputRanges,
        nudge: int = 0,
        given: Mapping[int, Array] | None = None,
        scale: int = 1,
    ) -> None:
        self.seed, self.flavour, self.ranges, self._nudge = seed, flavour, ranges, nudge
        self.given, self._scale = given or {}, scale
        self.drawn_from = ranges.copy()
        self._cache: dict[Hashable, Cells] = {}
        self._room = limits.CACHED_INPUT_CELLS * scale

    def nudged(self, seed: int) -> Sample:
        """Returns the same inputs, with each float moved by about one rounding in half precision."""
        return Sample(self.seed, self.flavour, self.drawn_from.copy(), seed, self.given, self._scale)

    def cells(self, number: int, view: Strided, is_wide: bool = False) -> Cells:
        """Returns the contents of the input with this number. `is_wide` integers, such as seeds, take any value."""
        if view.dtype.kind in ("int", "uint") and not is_wide and number not in self.given:
            self.ranges.integers |= bit_of(number)
        key = number, view[1:]  # the layout without the storage, which each graph has for itself
        if key not in self._cache:
            formula = Cells(lambda cells: self._values(number, view, cells, is_wide))
            self._cache[key] = formula
            if view.reach <= self._room and not view.storage.stretched:
                self._room -= view.reach
                self._cache[key] = _TabulatedIfMuchRead(view, formula)
        return self._cache[key]

    def _values(self, number: int, view: Strided, cells: Array, is_wide: bool) -> Contents:
        """A value goes by its element and not by its cell, so an input is the same under any strides."""
        if number in self.given:
            given = self.given[number].take(cells, mode="clip")
            return self._nudged(given) if view.dtype.kind == "float" else given, None
        element, at_edge = cells, np.zeros(cells.shape, bool)
        if not view.is_contiguous or self.flavour in (Flavour.POSITIVE, Flavour.TIED):
            coordinates, holds = view.coordinates(cells)
            steps = zip(coordinates, row_major(view.shape), strict=True)
            element = cells if view.is_contiguous else np.where(holds, sum(at * step for at, step in steps), ~cells)
            for at, length in zip(coordinates, view.shape, strict=True):
                at_edge |= length > 4 and at == length - 1
        seed = self.seed * 1_000_003 + number + 1
        bits = numbers.scrambled(element, seed)
        if view.dtype is BOOL:
            return self._flags(number, view, bits), None
        is_extreme = self.flavour.is_extreme and not is_wide and view.size > 0
        thresholds = self.drawn_from.thresholds
        if view.dtype.is_integer:
            drawn = bits >> np.uint64(2) if is_wide else self._integers(number, view, element, bits)
            if is_extreme and self.drawn_from.may_be_extreme(bit_of(number)):
                draws = _draws(view, element, bits, seed)
                drawn = extremes.integers(self.flavour, drawn, draws, view.dtype, thresholds)
            if self.drawn_from.centred & bit_of(number):
                for at, length in zip(view.coordinates(cells)[0], view.shape, strict=True):
                    on_rim = length > 2 and (at == 0) | (at == length - 1)
                    drawn = np.where(on_rim, self.drawn_from.bounds.get(bit_of(number), 0) // 2, drawn)
            return drawn.astype(numbers.holder(view.dtype)), None
        drawn = self._floats(bits, at_edge)
        if self.flavour in (Flavour.NORMAL, Flavour.POSITIVE):
            drawn = self._as_in_a_model(number, drawn)
        if is_extreme:
            drawn = extremes.floats(self.flavour, drawn, _draws(view, element, bits, seed), view.dtype, thresholds)
        return self._nudged(numbers.rounded(drawn, view.dtype)), None

    def _as_in_a_model(self, number: int, drawn: Array) -> Array:
        """Scales a weight so that a layer's results are about as large as its inputs, and makes a variance positive."""
        fan_in = max((*self.drawn_from.fan_ins[number : number + 1], 1))
        if fan_in > 1:
            return drawn * (2 / fan_in if self.flavour is Flavour.POSITIVE else (2 / fan_in) ** 0.5)
        return np.abs(drawn) + 0.25 if self.drawn_from.positive & bit_of(number) else drawn

    def _nudged(self, floats: Array) -> Array:
        return numbers.shaken(floats, True, _NUDGE, self._nudge) if self._nudge else floats

    def _flags(self, number: int, view: Strided, bits: Array) -> Array:
        if view.size == 1:  # a predicate takes both values in turn
            return np.full(bits.shape, (self.seed >> number % 2) % 2 == 0)
        return np.asarray(bits % np.uint64(16) < {Flavour.POSITIVE: 15, Flavour.TIED: 1}.get(self.flavour, 8))

    def _integers(self, number: int, view: Strided, element: Array, bits: Array) -> Array:
        bound = min(self.drawn_from.bounds.get(bit_of(number), USUAL_INTEGER_BOUND), view.dtype.high + 1, 2**40)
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
        return np.asarray(np.log(uniform / (1 - uniform)) * (0.03 if self.flavour is Flavour.SMALL else 0.55))


def _draws(view: Strided, element: Array, bits: Array, seed: int) -> extremes.Draws:
    row, column = np.divmod(element, view.shape[-1] if view.shape else 1)
    return extremes.Draws(bits, numbers.scrambled(row, seed + 2**32), numbers.scrambled(column, -seed), view.shape)


class _TabulatedIfMuchRead(Cells):
    """Works out a few cells one by one, and the whole input once many have been asked for."""

    def __init__(self, view: Strided, formula: Cells) -> None:
        self._view, self._formula = view, formula
        self._table: DenseCells | None = None
        self._asked = 0

    def read(self, cells: Array) -> Contents:
        self._asked += cells.size
        if self._asked * 64 > self._view.reach:
            self.whole()
        return (self._table or self._formula).read(cells)

    def whole(self) -> Array | None:
        self._table = self._table or DenseCells(self._view.dtype, self._view.reach, self._formula)
        return self._table.whole()
