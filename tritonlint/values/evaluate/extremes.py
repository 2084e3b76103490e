"""Draws the values of the extreme flavours: large ones, those at a threshold, NaN, infinities and full-width integers.

One NaN spoils all that is summed with it, and a fault may need a whole row of zeros or of minus infinity. So such
values come by rows, and half of the rows and half of the columns have no NaN or infinity at all.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import FP16, DType
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.valid_values import Flavour

_LARGE = 3e4  # float16 holds this, and its exponential overflows even a float64
_HUGE = 2.0**40  # an int32 does not hold this
_LARGEST_FP16 = 65504.0
_FEW = 64  # a tensor with no more elements has no room for clean rows and columns


class Draws(NamedTuple):
    """Random bits for some elements of one input."""

    own: Array
    row: Array  # equal along the last axis
    column: Array  # equal along all other axes
    shape: tuple[int, ...]


def _pick(bits: Array, shift: int, count: int) -> Array:
    """Makes a number below `count` of 12 of the bits."""
    return np.asarray((bits >> np.uint64(shift) & np.uint64(4095)).astype(np.int64) % count)


def floats(flavour: Flavour, usual: Array, draws: Draws, dtype: DType, thresholds: Sequence[float]) -> Array:
    """Returns `usual`, which are floats around zero, with some or all of them replaced."""
    if flavour is Flavour.SPECIAL:
        special = _special(usual, draws)
        return np.where(np.isinf(special) & dtype.is_fp8, np.nan, special)
    drawn = _large(usual, draws) if flavour is Flavour.LARGE else _at_thresholds(usual, draws, dtype, thresholds)
    return np.clip(drawn, -_LARGEST_FP16, _LARGEST_FP16) if dtype is FP16 else numbers.saturated(drawn, dtype)


def _large(usual: Array, draws: Draws) -> Array:
    largest = np.where(_pick(draws.own, 0, 32) == 0, _HUGE, _LARGE)
    share = _pick(numbers.scrambled(draws.own, 1), 0, 4096) / 4096
    return np.asarray(np.copysign(largest**share, usual) + usual)


def _at_thresholds(usual: Array, draws: Draws, dtype: DType, thresholds: Sequence[float]) -> Array:
    step = 2.0 ** (1 - min(numbers.precision(dtype), 20))
    factors = (1, 1, 1, 1 + step, 1 - step, 1.01, 2, -1)
    near = [threshold * factor for threshold in thresholds if threshold for factor in factors]
    table = np.array([0.0, -0.0] * (1 + len(near) // 8) + [0.0, -0.0, 1.0, -1.0] + near)
    bits = np.where(_is_in_whole_row(draws), draws.row, numbers.scrambled(draws.own, 1))
    is_replaced = _is_in_whole_row(draws) | (_pick(draws.own, 0, 4) > 0)
    return np.where(is_replaced, table[_pick(bits, 24, len(table))], usual)


def _is_in_whole_row(draws: Draws) -> Array:
    """Picks the rows that hold one value throughout."""
    has_rows = math.prod(draws.shape[:-1]) > 2
    return np.asarray(has_rows & (_pick(draws.row, 12, 6) == 0))


def _special(usual: Array, draws: Draws) -> Array:
    has_rows = math.prod(draws.shape[:-1]) > 2
    is_replaced = _pick(draws.own, 0, 2) == 0
    if math.prod(draws.shape) > _FEW:
        is_replaced &= (_pick(draws.column, 0, 2) == 0) & (not has_rows or _pick(draws.row, 0, 2) == 0)
    kinds = np.array([np.nan, np.inf, -np.inf])
    drawn = np.where(is_replaced, kinds[_pick(draws.row if has_rows else draws.own, 24, 3)], usual)
    is_masked_out = _is_in_whole_row(draws) & (_pick(draws.row, 0, 2) == 0)
    return np.where(is_masked_out, -np.inf, drawn)


def integers(flavour: Flavour, usual: Array, draws: Draws, dtype: DType, thresholds: Sequence[float]) -> Array:
    """Returns `usual`, which are small natural numbers, with some or all of them replaced."""
    holder, bits = numbers.holder(dtype), numbers.scrambled(draws.own, 1)
    if flavour is Flavour.LARGE:
        # Most integers of a type are nearly as wide as it is, and any product of those overflows.
        return np.asarray(bits.astype(holder) >> _pick(draws.own, 0, dtype.bits).astype(holder))
    if flavour is Flavour.SPECIAL:
        wanted = [dtype.low, dtype.low, dtype.low + 1, dtype.high - 1, dtype.high, -2, -1, 0, 1, 2]
    else:
        wanted = [0, -1, *(int(threshold) + step for threshold in thresholds for step in (0, 0, 1, -1))]
    table = np.array([value for value in wanted if dtype.low <= value <= dtype.high], holder)
    return np.where(_pick(draws.own, 0, 4) > 0, table[_pick(bits, 0, len(table))], usual.astype(holder))
