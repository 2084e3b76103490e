"""Interval arithmetic on the prover's terms, for many boxes of its variables at once.

A box gives each variable a range. Row k of every array here belongs to box k.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from tritonlint.core.prove.terms import Expr, Term, Var
from tritonlint.values.evaluate.numbers import Array

Span = tuple[Array, Array]  # the least and the greatest value, in float64 so that nothing wraps
Boxes = dict[Var, Span]
_EXACT_BELOW = 2.0**52
_LARGEST = 1e300


class Spans:
    """Gives each term's span in each box. An operation with no rule here has its term's whole range."""

    def __init__(self, boxes: Boxes) -> None:
        self.done: dict[Term, Span] = {}
        self.done.update(boxes.items())

    def of(self, term: Expr) -> Span:
        if not isinstance(term, Term):
            return np.array(float(term)), np.array(float(term))
        if term not in self.done:
            # A term that may wrap can lie outside its exact range.
            least, most = (
                (-np.inf, np.inf) if term.flags else (float(max(-_LARGEST, min(end, _LARGEST))) for end in term.range)
            )
            low, high = self._narrowed(term) or (least, most)
            is_exact = (np.abs(low) < _EXACT_BELOW) & (np.abs(high) < _EXACT_BELOW)
            self.done[term] = np.where(is_exact, low, least), np.where(is_exact, high, most)
        return self.done[term]

    def _narrowed(self, term: Term) -> Span | None:
        op, args = term.op, term.args
        if not all(isinstance(arg, int | Term) for arg in args):
            return None
        if op in _RULES:
            return _RULES[op](*map(self.of, args))
        if op in ("div", "floordiv", "mod", "floormod") and isinstance(divisor := args[1], int) and divisor > 0:
            return _divided(op, self.of(args[0]), divisor)
        if op in ("wrap", "modular"):
            saturates = op == "wrap" and bool(args[3])
            return _wrapped(self.of(args[0]), self.of(args[1])[0], self.of(args[2])[1], saturates)
        return None


def _sum(a: Span, b: Span, *_: Span) -> Span:
    return a[0] + b[0], a[1] + b[1]


def _product(a: Span, b: Span) -> Span:
    corners = [x * y for x in a for y in b]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _monotone(op: np.ufunc, a: Span, b: Span) -> Span:
    return op(a[0], b[0]), op(a[1], b[1])


def _equal(a: Span, b: Span) -> Span:
    surely, possibly = (a[0] == b[1]) & (a[1] == b[0]), (a[0] <= b[1]) & (b[0] <= a[1])
    return 1.0 * surely, 1.0 * possibly


def _selected(test: Span, a: Span, b: Span) -> Span:
    surely, possibly = test[0] > 0, test[1] > 0
    low, high = np.where(possibly, np.minimum(a[0], b[0]), b[0]), np.where(possibly, np.maximum(a[1], b[1]), b[1])
    return np.where(surely, a[0], low), np.where(surely, a[1], high)


def _divided(op: str, a: Span, divisor: int) -> Span:
    """A remainder is exact where the whole span has one quotient."""
    first, last = (end // divisor if op.startswith("floor") else np.sign(end) * (abs(end) // divisor) for end in a)
    if op.endswith("div"):
        return first, last
    least = np.where((a[0] < 0) & (op == "mod"), 1 - divisor, 0)
    is_one = first == last
    return np.where(is_one, a[0] - first * divisor, least), np.where(is_one, a[1] - last * divisor, divisor - 1)


def _wrapped(a: Span, least: Array, most: Array, saturates: bool) -> Span:
    """A wrap is exact where it moves the whole span by one amount."""
    width = most - least + 1
    first, last = (a[0] - least) // width, (a[1] - least) // width
    moves_as_one = (first == last) & ((first == 0) | (not saturates))
    fits = (a[0] >= least) & (a[1] <= most)  # which is tested apart, since a 64-bit width is not exact in a float
    low, high = np.where(moves_as_one, a[0] - first * width, least), np.where(moves_as_one, a[1] - first * width, most)
    return np.where(fits, a[0], low), np.where(fits, a[1], high)


_RULES: dict[str, Callable[..., Span]] = {
    "add": _sum,
    "tile": _sum,
    "sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "mul": _product,
    **dict.fromkeys(("min", "and"), partial(_monotone, np.minimum)),
    **dict.fromkeys(("max", "or"), partial(_monotone, np.maximum)),
    "lt": lambda a, b: (1.0 * (a[1] < b[0]), 1.0 * (a[0] < b[1])),
    "eq": _equal,
    "not": lambda a: (1 - a[1], 1 - a[0]),
    "where": _selected,
    "within": lambda a, low, high: a,
}
