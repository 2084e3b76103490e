"""Finds the results that no specification fixes, so that two right compilations may disagree on them.

A strict run makes these poison. A NaN that an input holds, or that `sqrt(-1)` gives, is well defined. One that comes of
`inf - inf` is not, since another order of a sum or another formula of a variance gives an infinity there.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.values.evaluate.numbers import Array

_GROWING: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply}


def in_floats(result: Array, operands: Sequence[Array]) -> Array:
    """Marks a NaN that comes of an infinity, and an infinity that comes of an overflow."""
    has_nan, has_infinity, has_zero = (
        reduce(np.logical_or, map(test, operands)) for test in (np.isnan, np.isinf, np.logical_not)
    )
    return np.asarray(~has_nan & np.where(has_infinity, np.isnan(result), np.isinf(result) & ~has_zero))


def in_integers(op: str, a: Array, b: Array, dtype: DType, forbids_overflow: bool) -> Array | None:
    """Marks a shift by more than the width, and a signed result that does not fit a type of 32 bits or more."""
    if op in ("<<", ">>"):
        return np.asarray((b < 0) | (b >= dtype.bits))
    if dtype.kind != "int" or dtype.bits < 32:
        return None
    if op in ("//", "%", "floordiv", "floormod"):
        return np.asarray((a == dtype.low) & (b == -1))
    if op not in _GROWING or not forbids_overflow:
        return None
    # What wraps is off by a multiple of 2 to the width, which is far more than a float64 loses.
    unbounded = _GROWING[op](a.astype(np.float64), b.astype(np.float64))
    return np.asarray(np.abs(unbounded - _GROWING[op](a, b)) > 2.0 ** (dtype.bits - 1))


def in_cast(floats: Array, dtype: DType) -> Array:
    """Marks the floats that an integer type cannot hold."""
    whole = np.trunc(floats)
    return np.asarray(~((whole >= dtype.low) & (whole < float(dtype.high + 1))))


def in_ties(ordered: Array, axis: int) -> Array:
    """Marks the sorted values that equal a neighbour, and so may have changed places with it."""
    values = np.moveaxis(ordered, axis, -1)
    is_as_next = (values[..., 1:] == values[..., :-1]) | (np.isnan(values[..., 1:]) & np.isnan(values[..., :-1]))
    ties = np.zeros(values.shape, bool)
    ties[..., 1:] |= is_as_next
    ties[..., :-1] |= is_as_next
    return np.moveaxis(ties, -1, axis)
