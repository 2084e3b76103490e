"""Works out intervals under assumptions. That is the cheapest proof, and the one that settles most accesses.

Assuming `x + 3 < 100` narrows the sum, and from there `x` to at most 96. Every term over `x` is then bounded again,
so `4*x` ends at 384.
"""

from __future__ import annotations

from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.operations import (
    TRANSFER,
    TRANSPARENT,
)
from tritonlint.core.prove.terms import OPAQUE, Expr, Term, Var

_ROUNDS = 3


class Ranges:
    def __init__(self, parent: Ranges | None = None) -> None:
        self.narrowed: dict[Term, Interval] = dict(parent.narrowed) if parent else {}
        self.undecided: list[tuple[Term, bool]] = list(parent.undecided) if parent else []
        self.comparisons: list[tuple[Term, bool]] = []  # assumed here, not in the parent
        self.impossible: bool = parent.impossible if parent else False
        self._parent = parent
        self._touched: int = parent._touched if parent else 0  # the variables of the terms that were narrowed
        self._touched_here = 0  # and of those that were narrowed here, not in the parent
        self._computed: dict[Term, Interval] = {}

    def branch(self) -> Ranges:
        """Return ranges for another problem. Unlike a child, they leave none of that problem's terms here."""
        ranges = Ranges(self)
        ranges._parent, ranges._computed = None, dict(self._computed)
        return ranges

    def of(self, expr: Expr) -> Interval:
        if not isinstance(expr, Term):
            return expr, expr
        if not expr.free & self._touched or expr.flags & OPAQUE:
            return expr.range
        if (known := self._computed.get(expr)) is None:
            if self._parent and not expr.free & self._touched_here:
                return self._parent.of(expr)
            if isinstance(expr, Var):
                low, high = self.of(expr.low)[0], self.of(expr.high)[1]
            elif len(args := expr.args) == 2:
                a, b = args
                low, high = TRANSFER[expr.op](self.of(a), self.of(b) if isinstance(b, Term) else (b, b))
            else:
                low, high = TRANSFER[expr.op](*map(self.of, args))
            first, last = self.narrowed.get(expr, expr.range)
            low, high = first if first > low else low, last if last < high else high
            # An empty interval means that the term is never computed here; any interval is then right.
            known = self._computed[expr] = (low, high) if low <= high else (first, last)
        return known

    def assume(self, conditions: tuple[Expr, ...]) -> None:
        for condition in conditions:
            self._assume(condition, True)
        for _ in range(_ROUNDS):
            waiting, self.undecided = self.undecided, []
            for term, truth in waiting:
                self._assume_one_side(term, truth)
            if len(self.undecided) == len(waiting):
                break

    def _assume(self, condition: Expr, truth: bool) -> None:
        if not isinstance(condition, Term):
            self.impossible |= bool(condition) != truth
            return
        op, args = condition.op, condition.args
        if op == "not":
            self._assume(args[0], not truth)
        elif not self._narrow(condition, int(truth), int(truth)):
            return
        elif op == ("and" if truth else "or"):
            self._assume(args[0], truth)
            self._assume(args[1], truth)
        elif op in ("and", "or"):
            self.undecided.append((condition, truth))
        elif op in ("lt", "eq") and all(isinstance(self.of(arg)[0], int) for arg in args):
            self.comparisons.append((condition, truth))
            self._assume_comparison(op, truth, *args)

    def _assume_one_side(self, term: Term, truth: bool) -> None:
        """Assume that one of the two operands has this truth value. It tells something once the other cannot."""
        for side, other in (term.args, term.args[::-1]):
            if self.of(side) == (int(not truth),) * 2:
                self._assume(other, truth)
                return
        self.undecided.append((term, truth))

    def _assume_comparison(self, op: str, truth: bool, a: Expr, b: Expr) -> None:
        if op == "lt":
            small, large, gap = (a, b, 1) if truth else (b, a, 0)
            self._narrow(small, None, self.of(large)[1] - gap)
            self._narrow(large, self.of(small)[0] + gap, None)
            return
        for side, other in ((a, b), (b, a)):
            low, high = self.of(other)
            if truth:
                self._narrow(side, low, high)
            elif low == high:
                first, last = self.of(side)
                self._narrow(side, first + (first == low), last - (last == low))

    def _narrow(self, expr: Expr, low: int | None, high: int | None) -> bool:
        """Assume these ends for a term and its operands, and return whether that narrowed it."""
        first, last = self.of(expr)
        low, high = first if low is None else max(low, first), last if high is None else min(high, last)
        if low > high:
            self.impossible = True
            return False
        if not isinstance(expr, Term) or (low, high) == (first, last) or expr.flags & OPAQUE:
            return False
        self.narrowed[expr] = (low, high)
        self._touched |= expr.free
        self._touched_here |= expr.free
        self._forget_users_of(expr)
        self._computed[expr] = (low, high)
        self._narrow_operands(expr.op, expr.args, low, high)
        return True

    def _forget_users_of(self, narrowed: Term) -> None:
        """A term that uses another has all of its variables, and is deeper or has a variable that it bounds."""
        bits, depth = narrowed.free, narrowed.depth
        self._computed = {
            term: span
            for term, span in self._computed.items()
            if term.free & bits != bits or (term.free == bits and term.depth <= depth)
        }

    def _narrow_operands(self, op: str, args: tuple[Expr, ...], low: int, high: int) -> None:
        if op in TRANSPARENT:
            self._narrow(args[0], low, high)
        elif op in ("add", "sub", "mul", "div", "floordiv"):
            a, b = args
            (a_low, a_high), (b_low, b_high) = self.of(a), self.of(b)
            if op == "add":
                self._narrow(a, low - b_high, high - b_low)
                self._narrow(b, low - a_high, high - a_low)
            elif op == "sub":
                self._narrow(a, low + b_low, high + b_high)
                self._narrow(b, a_low - high, a_high - low)
            elif a_low >= 0 and b_low > 0:
                if op != "mul":
                    self._narrow(a, low * b_low, (high + 1) * b_high - 1)
                    return
                self._narrow(a, -(-low // b_high), high // b_low)
                if a_low > 0:
                    self._narrow(b, None, high // a_low)
