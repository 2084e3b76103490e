"""Interval arithmetic. Each function takes the intervals of an operation's operands, and bounds its result.

For example, `mul((-2, 3), (4, 5))` is (-10, 15). Both ends are included, and a truth is (0, 0), (0, 1) or (1, 1).
"""

from __future__ import annotations

import math
from collections.abc import Callable

from tritonlint.core.prove.arithmetic import Number, TermNumber, truncated_div, wrapped

Interval = tuple[TermNumber, TermNumber]
UNBOUNDED: Interval = (-math.inf, math.inf)


def hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def at_corners(function: Callable[..., Number], *operands: Interval) -> Interval:
    """Bound a function that is monotone in each operand, by trying every combination of ends."""
    points: list[tuple[Number, ...]] = [()]
    for low, high in operands:
        points = [(*point, end) for point in points for end in {low, high}]
    results = [function(*point) for point in points]
    return min(results), max(results)


def add(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def sub(a: Interval, b: Interval) -> Interval:
    return a[0] - b[1], a[1] - b[0]


def mul(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] >= 0:
        return a[0] * b[0], a[1] * b[1]
    corners = (a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1])
    return min(corners), max(corners)


def quotient(divide: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    """Make the function for an integer division that rounds as `divide` does."""

    def transfer(a: Interval, b: Interval) -> Interval:
        if a[0] >= 0 and b[0] > 0:
            return a[0] // b[1], a[1] // b[0]
        # A zero divisor is a hazard that is proved apart, so only the others count.
        divisors = [divisor for divisor in (b[0], -1, 1, b[1]) if divisor and b[0] <= divisor <= b[1]] or [1]
        corners = [divide(dividend, divisor) for dividend in a for divisor in divisors]
        return min(corners), max(corners)

    return transfer


def mod(a: Interval, b: Interval) -> Interval:
    """Bound the remainder that has the sign of the dividend."""
    if b[0] == b[1] != 0 and (times := truncated_div(a[0], b[0])) == truncated_div(a[1], b[0]):
        return a[0] - times * b[0], a[1] - times * b[0]
    if a[0] >= 0 and a[1] < b[0]:
        return a
    largest = max(abs(b[0]), abs(b[1]), 1) - 1
    return max(min(a[0], 0), -largest), min(max(a[1], 0), largest)


def floormod(a: Interval, b: Interval) -> Interval:
    """Bound the remainder that has the sign of the divisor."""
    if a[0] >= 0 and b[0] > 0:
        return mod(a, b)
    return min(b[0] + 1, 0), max(b[1] - 1, 0)


def bitwise(a: Interval, b: Interval) -> Interval:
    """Bound any bitwise operation: its result needs no more bits than its operands."""
    span = 1 << max(abs(end).bit_length() for end in (*a, *b))
    return (0 if a[0] >= 0 and b[0] >= 0 else -span), span - 1


def bitand(a: Interval, b: Interval) -> Interval:
    limits = [side[1] for side in (a, b) if side[0] >= 0]
    return (0, min(limits)) if limits else bitwise(a, b)


def minimum(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), min(a[1], b[1])


def maximum(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), max(a[1], b[1])


def magnitude(a: Interval) -> Interval:
    zero = type(a[0])(0)  # the type of an interval's ends tells whether its term is a float
    return max(a[0], -a[1], zero), max(a[1], -a[0])


def where(test: Interval, a: Interval, b: Interval) -> Interval:
    if test[0] == test[1]:
        return a if test[0] else b
    return hull(a, b)


def less(a: Interval, b: Interval) -> Interval:
    return int(a[1] < b[0]), int(a[0] < b[1])


def equal(a: Interval, b: Interval) -> Interval:
    if a[1] < b[0] or b[1] < a[0]:
        return 0, 0
    return (1, 1) if a[0] == a[1] == b[0] == b[1] else (0, 1)


def negation(a: Interval) -> Interval:
    return 1 - a[1], 1 - a[0]


def within(value: Interval, low: Interval, high: Interval) -> Interval:
    return max(value[0], low[0]), min(value[1], high[1])


def modular(value: Interval, low: Interval, high: Interval) -> Interval:
    """Move the interval into the range as a whole. If it does not fit in one piece, it is the whole range."""
    start = wrapped(value[0], low[0], high[0])
    end = start + value[1] - value[0]
    return (start, end) if end <= high[0] else (low[0], high[0])


def tile(origin: Interval, lane: Interval, block: Interval, count: Interval) -> Interval:
    """Bound an index by its count, rounded up to the largest block. Blocks are powers of two, so that one pads most."""
    largest = 1 << (block[1].bit_length() - 1)
    return origin[0] + lane[0], min(origin[1] + lane[1], -(-count[1] // largest) * largest - 1)


def float_quotient(divide: Callable[..., float], relative_error: float) -> Callable[..., Interval]:
    """Make the function for a division of floats whose result may be off by this much."""

    def transfer(a: Interval, b: Interval, bits: Interval) -> Interval:
        if b[0] <= 0 <= b[1]:
            return UNBOUNDED
        low, high = at_corners(divide, a, b, bits)
        if relative_error:
            return low - abs(low) * relative_error, high + abs(high) * relative_error
        return low, high

    return transfer
