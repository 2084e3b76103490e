"""The arithmetic of a GPU on single numbers, where Python's differs: division, wrapping and rounding."""

from __future__ import annotations

import math
import struct
from typing import Any

Number = int | float
# An integer term's value or bound is an int, and a float term's a float, which the type checker cannot follow.
TermNumber = Any
APPROXIMATE_DIVISION_ERROR = 2.0**-22  # two units in the last place of a float32


class Undefined(Exception):
    """The value is not determined: a division by zero, or something that is not modelled."""


def truncated_div(a: int, b: int) -> int:
    """Divide, rounding toward zero."""
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def wrapped(value: int, low: int, high: int) -> int:
    """Wrap a value into the range from `low` to `high`, as two's complement does."""
    return (value - low) % (high - low + 1) + low


def rounded(value: Number, bits: int) -> float:
    """Return the nearest float of that width."""
    try:
        if bits == 64:
            return float(value)
        if isinstance(value, int) and (spare := abs(value).bit_length() - 53) > 0:
            # Keep a sticky bit, so that going through a double does not round twice.
            value = (value >> spare | bool(value & ((1 << spare) - 1))) << spare
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def fused(a: float, b: float, c: float, bits: int) -> float:
    """Compute a*b + c with a single rounding."""
    from fractions import Fraction

    return rounded(float(Fraction(a) * Fraction(b) + Fraction(c)), bits)
