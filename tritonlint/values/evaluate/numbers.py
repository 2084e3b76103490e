"""How each element type is held in numpy: every float as a float64, every integer at its own width."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritonlint.core.graph.dtypes import BF16, BOOL, FP16, FP32, FP64, DType
from tritonlint.values.evaluate.failures import Unevaluated

Array = NDArray[Any]

# Significant bits, and the exponent of the smallest normal number.
_FORMATS = {
    "fp64": (53, -1022), "fp32": (24, -126), "fp16": (11, -14), "bf16": (8, -126), "fp8e4nv": (4, -6),
    "fp8e5": (3, -14), "fp8e4b8": (4, -7), "fp8e5b16": (3, -15), "fp8e4b15": (4, -14),
}  # fmt: skip
_FP8_FRACTION_BITS = {"fp8e4nv": 3, "fp8e5": 2}


@cache
def holder(dtype: DType) -> np.dtype[Any]:
    if dtype.kind == "?":
        raise Unevaluated(f"values of type {dtype} are not evaluated")
    return np.dtype("bool" if dtype is BOOL else dtype.long_name if dtype.is_integer else "float64")


def precision(dtype: DType) -> int:
    return _FORMATS[dtype.name][0]


def rounded(values: Array, dtype: DType) -> Array:
    """To the nearest values of a float type."""
    if dtype is FP64:
        return values
    if dtype in (FP32, FP16):
        return values.astype(dtype.long_name).astype(np.float64)
    bits, smallest = _FORMATS[dtype.name]
    step = np.maximum(np.frexp(values)[1], smallest + 1) - bits
    return np.asarray(np.ldexp(np.rint(np.ldexp(values, -step)), step))


def converted(values: Array, dtype: DType) -> Array:
    """A cast, but for the rounding of floats."""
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
    """By their bits."""
    width, codes = _FP8_FRACTION_BITS[dtype.name], np.arange(128)
    exponent, fraction = codes >> width, codes % 2**width / 2**width
    values = np.ldexp(fraction + (exponent > 0), np.maximum(exponent, 1) - 1 + _FORMATS[dtype.name][1])
    values[124 if width == 2 else 127 :] = [np.inf, np.nan, np.nan, np.nan] if width == 2 else np.nan
    return np.concatenate([values, -values])


def _native(dtype: DType) -> str:
    if dtype not in (FP16, FP32, FP64):
        raise Unevaluated(f"the bits of a {dtype} are not modelled")
    return dtype.long_name


def distinct(*parts: Array) -> Array:
    """Sorted. `np.unique` hashes since numpy 2.3, which takes ten times as long."""
    values = np.sort(np.concatenate([np.zeros(0, np.int64), *(each.reshape(-1) for each in parts)]))
    return np.asarray(values[np.r_[True, values[1:] != values[:-1]]] if len(values) else values)


def scrambled(keys: Array, seed: int) -> Array:
    """64 well-mixed bits for each integer key, so that any element of any input can be made on its own."""
    state = keys.astype(np.uint64)
    state += np.uint64(seed * 0xD1342543DE82EF95 % 2**64)
    for multiplier, shift in ((0x9E3779B97F4A7C15, 32), (0xBF58476D1CE4E5B9, 29), (0x94D049BB133111EB, 32)):
        state *= np.uint64(multiplier)
        state ^= state >> np.uint64(shift)
    return state


def shaken(values: Array, where: Array, error: float, seed: int) -> Array:
    """Each value moved by one or two times a relative error. Equal values stay equal."""
    draw = scrambled(np.ascontiguousarray(values).view(np.uint64), seed).view(np.int64) * 2.0**-63
    return np.where(where, values * (1 + error * (draw + np.sign(draw))), values)
