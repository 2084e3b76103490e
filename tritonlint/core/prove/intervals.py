"""Each operation's transfer function: the operands' intervals to one that holds every result."""

from __future__ import annotations

import math
from collections.abc import Callable

from tritonlint.core.prove.arithmetic import (
    APPROXIMATE_DIVISION_ERROR,
    OPERATIONS,
    Number,
    TermNumber,
    fused,
    truncated_div,
    wrapped,
)

Interval = tuple[TermNumber, TermNumber]
UNBOUNDED: Interval = (-math.inf, math.inf)


def _mul(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] >= 0:
        return a[0] * b[0], a[1] * b[1]
    corners = (a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1])
    return min(corners), max(corners)


def _quotient(divide: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    def transfer(a: Interval, b: Interval) -> Interval:
        if a[0] >= 0 and b[0] > 0:
            return a[0] // b[1], a[1] // b[0]
        # A zero divisor is a hazard that is proved apart, so only the others count.
        divisors = b if b[0] > 0 else [d for d in (b[0], -1, 1, b[1]) if d and b[0] <= d <= b[1]] or [1]
        corners = [divide(n, d) for n in a for d in divisors]
        return min(corners), max(corners)

    return transfer


def _mod(a: Interval, b: Interval) -> Interval:
    if b[0] == b[1] != 0 and (quotient := truncated_div(a[0], b[0])) == truncated_div(a[1], b[0]):
        return a[0] - quotient * b[0], a[1] - quotient * b[0]
    if a[0] >= 0 and a[1] < b[0]:
        return a
    largest = max(abs(b[0]), abs(b[1]), 1) - 1
    return max(min(a[0], 0), -largest), min(max(a[1], 0), largest)


def _floormod(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] > 0:
        return _mod(a, b)
    return min(b[0] + 1, 0), max(b[1] - 1, 0)


def _eq(a: Interval, b: Interval) -> Interval:
    if a[1] < b[0] or b[1] < a[0]:
        return 0, 0
    return (1, 1) if a[0] == a[1] == b[0] == b[1] else (0, 1)


def _where(test: Interval, a: Interval, b: Interval) -> Interval:
    if test[0] == test[1]:
        return a if test[0] else b
    return min(a[0], b[0]), max(a[1], b[1])


def _bitwise(a: Interval, b: Interval) -> Interval:
    span = 1 << max(abs(end).bit_length() for end in (*a, *b))
    return (0 if a[0] >= 0 and b[0] >= 0 else -span), span - 1


def _bitand(a: Interval, b: Interval) -> Interval:
    limits = [side[1] for side in (a, b) if side[0] >= 0]
    return (0, min(limits)) if limits else _bitwise(a, b)


def _modular(value: Interval, low: Interval, high: Interval) -> Interval:
    start = wrapped(value[0], low[0], high[0])
    end = start + value[1] - value[0]
    return (start, end) if end <= high[0] else (low[0], high[0])


def _tile(origin: Interval, lane: Interval, block: Interval, count: Interval) -> Interval:
    """Blocks are powers of two, so the largest one leaves the most padding."""
    largest = 1 << (block[1].bit_length() - 1)
    return origin[0] + lane[0], min(origin[1] + lane[1], -(-count[1] // largest) * largest - 1)


def _corners(function: Callable[..., Number], *operands: Interval) -> Interval:
    points: list[tuple[Number, ...]] = [()]
    for low, high in operands:
        points = [(*point, end) for point in points for end in {low, high}]
    results = [function(*point) for point in points]
    return min(results), max(results)


def _monotone(op: str) -> Callable[..., Interval]:
    return lambda *operands: _corners(OPERATIONS[op], *operands)


def _fdiv(a: Interval, b: Interval, bits: Interval) -> Interval:
    return UNBOUNDED if b[0] <= 0 <= b[1] else _corners(OPERATIONS["fdiv"], a, b, bits)


def _fdiv_approximate(a: Interval, b: Interval, bits: Interval) -> Interval:
    low, high = _fdiv(a, b, bits)
    return low - abs(low) * APPROXIMATE_DIVISION_ERROR, high + abs(high) * APPROXIMATE_DIVISION_ERROR


def _fmuladd(*operands: Interval) -> Interval:
    return _where((0, 1), _corners(OPERATIONS["fmuladd"], *operands), _corners(fused, *operands))


TRANSFER: dict[str, Callable[..., Interval]] = {
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "mul": _mul,
    "div": _quotient(truncated_div),
    "mod": _mod,
    "floordiv": _quotient(lambda n, d: n // d),
    "floormod": _floormod,
    "min": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "max": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "abs": lambda a: (max(a[0], -a[1], type(a[0])(0)), max(a[1], -a[0])),
    "lt": lambda a, b: (int(a[1] < b[0]), int(a[0] < b[1])),
    "eq": _eq,
    "not": lambda a: (1 - a[1], 1 - a[0]),
    "and": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "or": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "where": _where,
    "bitand": _bitand,
    "bitor": _bitwise,
    "bitxor": _bitwise,
    "modular": _modular,
    "wrap": lambda value, low, high, saturates: value,
    "within": lambda value, low, high: (max(value[0], low[0]), min(value[1], high[1])),
    "tile": _tile,
    "fdiv": _fdiv,
    "fdiv_approximate": _fdiv_approximate,
    "fmuladd": _fmuladd,
    **{op: _monotone(op) for op in ("fadd", "fsub", "fmul", "sqrt", "float", "trunc", "floor", "ceil", "round")},
}
