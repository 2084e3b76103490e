"""How each element type is held in numpy: every float as a float64, every integer at its own width."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritonlint.core.graph.dtypes import BF16, BOOL, FP16, FP32, FP64, DType
from tritonlint.values.evaluate.failures import Unevaluated

Array = NDArray[Any]
Extents = tuple[int, ...]

# Significant bits, and the exponent of the smallest normal number.
_FORMATS = {
    "fp64": (53, -1022), "fp32": (24, -126), "fp16": (11, -14), "bf16": (8, -126), "fp8e4nv": (4, -6),
    "fp8e5": (3, -14), "fp8e4b8": (4, -7), "fp8e5b16": (3, -15), "fp8e4b15": (4, -14),
}  # fmt: skip
_LARGEST_FP8 = {"fp8e4nv": 448.0, "fp8e5": 57344.0, "fp8e4b8": 240.0, "fp8e5b16": 57344.0, "fp8e4b15": 1.75}
_FP8_FRACTION_BITS = {"fp8e4nv": 3, "fp8e5": 2}


@cache
def holder(dtype: DType) -> np.dtype[Any]:
    if dtype.kind == "?":
        raise Unevaluated(f"values of type {dtype} are not evaluated")
    return np.dtype("bool" if dtype is BOOL else dtype.long_name if dtype.is_integer else "float64")


def precision(dtype: DType) -> int:
    return _FORMATS[dtype.name][0]


def rounded(values: Array, dtype: DType) -> Array:
    """Returns the nearest values of a float type. An 8-bit type is taken to have no largest one."""
    if dtype is FP64:
        return values
    if dtype in (FP32, FP16):
        return values.astype(dtype.long_name).astype(np.float64)
    bits, smallest = _FORMATS[dtype.name]
    step = np.maximum(np.frexp(values)[1], smallest + 1) - bits
    nearest = np.ldexp(np.rint(np.ldexp(values, -step)), step)
    # A bfloat16 overflows where a float32 does.
    return np.asarray(nearest.astype(np.float32).astype(np.float64) if dtype is BF16 else nearest)


def inexact(values: Array, seed: int) -> Array:
    """Puts an error on each result that no float32 holds. It is above what float64 loses, and means nothing.

    Most of it goes by the nearest float32, which earlier errors do not change. So `-seed` moves the end of a long
    computation the other way too, and one of the two crosses a threshold that it lies on. The rest goes by all bits, so
    that values which are nearly equal can change places.
    """
    nearest = rounded(values, FP32)
    error = 2.0**-42 * _draws(nearest, seed) + 2.0**-48 * _draws(values, seed)
    return np.where(values != nearest, values * (1 + error), values)


def with_zeros_signed(values: Array, seed: int) -> Array:
    """Gives every zero the sign of the seed. Which sign `max(0.0, -0.0)` has is up to the implementation."""
    return np.where(values == 0, math.copysign(0.0, seed), values)


def saturated(values: Array, dtype: DType) -> Array:
    """Limits values to the range of an 8-bit float, as a GPU does when it converts to one."""
    largest = _LARGEST_FP8.get(dtype.name)
    return values if largest is None else np.clip(values, -largest, largest)


def converted(values: Array, dtype: DType) -> Array:
    """Casts to a type, except that floats are not rounded."""
    if values.dtype.kind == "f" and dtype.kind in ("int", "uint"):
        wide = np.uint64 if dtype.low == 0 and dtype.bits == 64 else np.int64
        # A GPU saturates at 32 bits or more, and then drops the high bits.
        high = float(np.nextafter(float(dtype.high), 0) if dtype.bits == 64 else max(dtype.high, 2**31 - 1))
        values = np.nan_to_num(np.clip(values, dtype.low if dtype.bits >= 32 else -(2**31), high)).astype(wide)
    return values.astype(holder(dtype), copy=False)


def to_bits(values: Array, dtype: DType) -> Array:
    unsigned = f"uint{dtype.size * 8}"
    if dtype.is_integer:
        return values.astype(unsigned)
    if dtype is BF16:
        return (rounded(values, BF16).astype(np.float32).view(np.uint32) >> 16).astype(unsigned)
    if dtype.name in _FP8_FRACTION_BITS:
        table = _fp8_values(dtype)[:128]
        magnitudes = np.minimum(np.searchsorted(table, abs(rounded(values, dtype))), 127)
        return np.asarray(magnitudes + 128 * np.signbit(values), unsigned)
    return values.astype(_native(dtype)).view(unsigned)


def from_bits(bits: Array, dtype: DType) -> Array:
    if dtype.is_integer:
        return bits.astype(holder(dtype))
    if dtype is BF16:
        return (bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    if dtype.name in _FP8_FRACTION_BITS:
        return np.asarray(_fp8_values(dtype)[bits])
    return bits.astype(f"uint{dtype.bits}").view(_native(dtype)).astype(np.float64)


@cache
def _fp8_values(dtype: DType) -> Array:
    """Returns the 256 values of an 8-bit float, in the order of their bits."""
    width, codes = _FP8_FRACTION_BITS[dtype.name], np.arange(128)
    exponent, fraction = codes >> width, codes % 2**width / 2**width
    values = np.ldexp(fraction + (exponent > 0), np.maximum(exponent, 1) - 1 + _FORMATS[dtype.name][1])
    values[127] = np.nan
    if dtype.name == "fp8e5":  # only this one has infinities
        values[124:127] = np.inf, np.nan, np.nan
    return np.concatenate([values, -values])


def _native(dtype: DType) -> str:
    if dtype not in (FP16, FP32, FP64):
        raise Unevaluated(f"the bits of a {dtype} are not modelled")
    return dtype.long_name


def either(*masks: Array | None) -> Array | None:
    """Returns the union of some masks, each of which is None if it is empty."""
    union = None
    for mask in masks:
        if mask is not None and mask is not union:
            union = mask if union is None else union | mask
    return union


def if_any(mask: Array | None) -> Array | None:
    return mask if mask is not None and mask.any() else None


def unequal(a: Array, b: Array) -> Array:
    """Compares element by element, with one NaN equal to another."""
    return np.asarray((a != b) & ((a == a) | (b == b)))


def any_along(mask: Array, axes: int | tuple[int, ...]) -> Array:
    return np.asarray(mask.any(axes, keepdims=True))


def sorting_order(values: Array, axis: int, descending: bool) -> Array:
    """Returns the indices of a stable sort, in which NaN is the largest value."""
    if not descending:
        return np.argsort(values, axis, kind="stable")
    return np.asarray(values.shape[axis] - 1 - np.flip(np.argsort(np.flip(values, axis), axis, kind="stable"), axis))


def distinct(*parts: Array) -> Array:
    """Returns the distinct values in order. `np.unique` hashes since numpy 2.3, which takes ten times as long."""
    values = np.sort(np.concatenate([np.zeros(0, np.int64), *(part.reshape(-1) for part in parts)]))
    return np.asarray(values[np.r_[True, values[1:] != values[:-1]]] if len(values) else values)


def scrambled(keys: Array, seed: int) -> Array:
    """Returns 64 well-mixed bits for each integer key, so that any element of an input can be made alone."""
    state = keys.astype(np.uint64)
    state += np.uint64(seed * 0xD1342543DE82EF95 % 2**64)
    for multiplier, shift in ((0x9E3779B97F4A7C15, 32), (0xBF58476D1CE4E5B9, 29), (0x94D049BB133111EB, 32)):
        state *= np.uint64(multiplier)
        state ^= state >> np.uint64(shift)
    return state


def shaken(values: Array, where: Array | bool, error: float, seed: int) -> Array:
    """Moves each value by one or two times a relative error. Equal values stay equal, and `-seed` moves them back."""
    return np.where(where, values * (1 + error * _draws(values, seed)), values)


def _draws(values: Array, seed: int) -> Array:
    """Returns a number between 1 and 2 in size for each value, and its opposite for `-seed`."""
    keys = np.ascontiguousarray(values).view(np.uint64).reshape(values.shape)
    draw = scrambled(keys, abs(seed)).view(np.int64) * math.copysign(2.0**-63, seed)
    return np.asarray(draw + np.sign(draw))
