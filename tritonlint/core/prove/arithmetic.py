"""What each operation does to concrete numbers. Witnesses are replayed, and intervals tested, with these."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

Number = int | float
# An integer term's value or bound is an int, and a float term's a float, which the type checker cannot follow.
TermNumber = Any


class Undefined(Exception):
    """The value is not determined: a division by zero, or something that is not modelled."""


def truncated_div(a: int, b: int) -> int:
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def wrapped(value: int, low: int, high: int) -> int:
    return (value - low) % (high - low + 1) + low


def rounded(value: Number, bits: int) -> float:
    """The nearest float of that width."""
    try:
        if bits == 64:
            return float(value)
        if isinstance(value, int) and (spare := abs(value).bit_length() - 53) > 0:
            # Keep a sticky bit, so that going through a double does not round twice.
            value = (value >> spare | bool(value & ((1 << spare) - 1))) << spare
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.inf if value > 0 else -math.inf


OPERATIONS: dict[str, Callable[..., Number]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": truncated_div,
    "mod": lambda a, b: a - b * truncated_div(a, b),
    "floordiv": operator.floordiv,
    "floormod": operator.mod,
    "min": min,
    "max": max,
    "abs": abs,
    "lt": lambda a, b: int(a < b),
    "eq": lambda a, b: int(a == b),
    "not": lambda a: 1 - a,
    "and": min,
    "or": max,
    "where": lambda test, a, b: a if test else b,
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
    "modular": wrapped,
    "wrap": lambda value, low, high, saturates: value,
    "within": lambda value, low, high: value,
    "tile": lambda origin, lane, block, count: origin + lane,
    "fadd": lambda a, b, bits: rounded(a + b, bits),
    "fsub": lambda a, b, bits: rounded(a - b, bits),
    "fmul": lambda a, b, bits: rounded(a * b, bits),
    "fdiv": lambda a, b, bits: rounded(a / b, bits),
    # The compiler may or may not round the product; the evaluator tries both.
    "fmuladd": lambda a, b, c, bits: rounded(rounded(a * b, bits) + c, bits),
    # Single-precision division on a GPU is only accurate to two units in the last place.
    "fdiv_approximate": lambda a, b, bits: rounded(a / b, bits),
    "sqrt": lambda a, bits: rounded(math.sqrt(a), bits),
    "float": rounded,
    "trunc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
}
APPROXIMATE_DIVISION_ERROR = 2.0**-22


def fused(a: float, b: float, c: float, bits: int) -> float:
    from fractions import Fraction

    return rounded(float(Fraction(a) * Fraction(b) + Fraction(c)), bits)


def apply(op: str, *operands: Number) -> Number:
    try:
        return OPERATIONS[op](*operands)
    except (ArithmeticError, ValueError, KeyError, TypeError):
        raise Undefined(op) from None
