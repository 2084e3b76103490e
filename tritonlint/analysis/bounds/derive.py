"""Derives the lowest and highest value of a term over its live lanes, programs, rounds and block sizes.

The bounds are those of exact arithmetic, as if nothing wrapped. They always hold. They are reached where the index is
affine in digits of its axes that the masks bound one by one, which covers slices, transposes, flips, pads and cats.

Take a transpose, `x // 8 + s0*(x % 8)` under the mask `x < 8*s0`. Dividing splits `x` into the digits `8*q + r`, with
`q` in 0..s0 - 1 and `r` in 0..7. The index is then `q + s0*r`, which runs from 0 to `8*s0 - 1`.
"""

from __future__ import annotations

from contextlib import suppress
from functools import reduce

import sympy

from tritonlint import limits
from tritonlint.analysis.bounds.forms import DigitSum, End, Forms
from tritonlint.analysis.bounds.size_algebra import ONE, ZERO, SizeAlgebra, TooComplex, times
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.core.graph.formulas import Sympy
from tritonlint.core.prove import build
from tritonlint.core.prove.operations import (
    TRANSPARENT,
)
from tritonlint.core.prove.terms import DIVISIONS, OPAQUE, Expr, Kind, Term, Var, flags, interval, subterms

_CASE_DEPTH = 3
_MOST_TERMS = 5000
# Past this, a term's interval tells only of its type or of the largest admitted sizes.
_LARGEST_TELLING_INTERVAL = 2**16


class Deriver:
    """Derives ends within one run of a kernel."""

    def __init__(self, run: KernelRun) -> None:
        self.run = run
        self._cases: dict[tuple[Expr, ...], _UnderConditions] = {}
        self._terms_left = 0

    def ends(self, term: Expr, conditions: tuple[Expr, ...]) -> tuple[End, End]:
        """Return the lowest and the highest value of a term in the lanes where the conditions hold."""
        self._terms_left = _MOST_TERMS
        with suppress(TooComplex, limits.LimitExceeded):
            return self.case(conditions, 0).ends(term)
        return None, None

    def size(self, term: Expr) -> End:
        """Return a term as a formula, if it depends on the sizes alone."""
        with suppress(TooComplex):
            return SizeAlgebra(self.run, self.run.running).size(term)
        return None

    def case(self, conditions: tuple[Expr, ...], depth: int) -> _UnderConditions:
        if conditions not in self._cases:
            self._cases[conditions] = _UnderConditions(self, conditions, depth)
        return self._cases[conditions]

    def spend(self) -> None:
        self._terms_left -= 1
        if self._terms_left < 0:
            raise TooComplex


class _UnderConditions:
    """Turns terms into digit sums, for the lanes where some conditions hold."""

    def __init__(self, deriver: Deriver, conditions: tuple[Expr, ...], depth: int) -> None:
        self._deriver = deriver
        self._conditions = conditions
        self._depth = depth  # how many selects were split to get here
        self._space = deriver.run.space
        self._ranges = deriver.run.decider.prover.context(conditions).ranges
        self._algebra = SizeAlgebra(deriver.run, conditions)
        self._forms = Forms(self._algebra)
        self._known: dict[Term, DigitSum] = {}
        # An axis must have its mask before it is split into digits, and masks of axes are the shallowest terms.
        for condition in sorted((given for given in conditions if isinstance(given, Term)), key=self._depth_of):
            self._assume(condition, True)

    def _depth_of(self, term: Expr) -> tuple[int, int]:
        varying = list(subterms(term, lambda part: self._space.mentions(part, *set(Kind) - {Kind.SIZE})))
        return sum(part.op in DIVISIONS for part in varying), len(varying)

    def _assume(self, condition: Expr, truth: bool) -> None:
        if not isinstance(condition, Term):
            return
        op, args = condition.op, condition.args
        if op == "not":
            self._assume(args[0], not truth)
        elif op == ("and" if truth else "or"):
            for operand in args:
                self._assume(operand, truth)
        elif op in ("and", "or"):  # one side is so, as in an assert that only masked-off lanes may fail
            for side, other in (args, args[::-1]):
                if self._ranges.of(side) == (int(not truth),) * 2:
                    self._assume(other, truth)
        elif op in ("lt", "eq") and all(map(_is_integer, args)):
            gap = self._form(args[0]).plus(self._form(args[1]), -ONE)
            if op == "lt":
                self._forms.assume_at_most_zero(gap.plus(DigitSum(ONE)) if truth else gap.scaled(-ONE))
            elif truth:
                self._forms.assume_at_most_zero(gap)
                self._forms.assume_at_most_zero(gap.scaled(-ONE))

    def ends(self, term: Expr) -> tuple[End, End]:
        low, high = self._forms.ends(self._form(term))
        first, last = self._interval(term)
        # The prover's intervals follow floats and disjunctions, which forms do not.
        if first is not None and (low is None or (low.is_Integer and low < first)):
            low = first
        if last is not None and (high is None or (high.is_Integer and high > last)):
            high = last
        return low, high

    def _interval(self, term: Expr) -> tuple[End, End]:
        """Return the prover's interval, without an end that only repeats the range of a type."""
        is_open = self._space.mentions(term, Kind.SIZE, Kind.DATA, Kind.UNKNOWN)
        low, high = (
            sympy.Integer(end)
            if isinstance(end, int) and not (is_open and abs(end) > _LARGEST_TELLING_INTERVAL)
            else None
            for end in self._ranges.of(term)
        )
        return low, high

    def _form(self, term: Expr) -> DigitSum:
        if (size := self._algebra.size(term)) is not None:
            return DigitSum(size)
        if not isinstance(term, Term) or not _is_integer(term):
            return DigitSum.between(None, None)
        if term not in self._known:
            self._deriver.spend()
            self._known[term] = self._converted(term) or DigitSum.between(*self._interval(term))
        return self._known[term]

    def _converted(self, term: Term) -> DigitSum | None:
        op, args = term.op, term.args
        if isinstance(term, Var):
            return self._variable(term)
        if op in TRANSPARENT or (op == "modular" and self._algebra.proves(build.between(args[1], args[0], args[2]))):
            return self._form(args[0])
        if op in ("add", "sub"):
            return self._form(args[0]).plus(self._form(args[1]), ONE if op == "add" else -ONE)
        if op in DIVISIONS:
            return self._division(op, *args)
        if op in ("min", "max"):
            return self._extreme(term)
        method = {"mul": self._product, "tile": self._tile, "where": self._choice, "abs": self._magnitude}.get(op)
        return method(term) if method else None

    def _variable(self, var: Var) -> DigitSum | None:
        if var.kind in (Kind.DATA, Kind.UNKNOWN, Kind.BLOCK) and isinstance(var.high, int):
            return None
        return DigitSum.between(self.ends(var.low)[0], self.ends(var.high)[1])

    def _tile(self, term: Term) -> DigitSum | None:
        _, _, block, counted = term.args
        count, blocks = self._algebra.size(counted), getattr(block, "choices", None) or interval(block)
        if count is None:
            return self._form(term.args[0]).plus(self._form(term.args[1]))
        if self._algebra.proves(build.lt(term, counted)):
            return DigitSum.between(ZERO, count - 1)
        # A block size that divides another pads no further than that one.
        largest = [sympy.Integer(a) for a in set(blocks) if not any(b > a and b % a == 0 for b in blocks)]
        padded = (times(size, self._algebra.floor(count + size - 1, size)) for size in largest)
        return DigitSum.between(ZERO, reduce(self._algebra.most, padded) - 1)

    def _product(self, term: Term) -> DigitSum | None:
        a, b = (self._form(factor).in_digits() for factor in term.args)
        counter, block = term.args
        if isinstance(counter, Var) and counter.covers and counter.covers[1] is block:  # where a block starts
            return DigitSum.between(ZERO, self.ends(build.sub(counter.covers[0], 1))[1])
        if not (a.coefficients and b.coefficients):
            return a.scaled(b.constant) if a.coefficients else b.scaled(a.constant)
        (a_low, a_high), (b_low, b_high) = map(self.ends, term.args)
        if any(end is None for end in (a_low, a_high, b_low, b_high)):
            return None
        if self._algebra.le(ZERO, a_low) and self._algebra.le(ZERO, b_low):
            return DigitSum.between(times(a_low, b_low), times(a_high, b_high))
        corners = [times(x, y) for x in (a_low, a_high) for y in (b_low, b_high)]
        return DigitSum.between(reduce(self._algebra.least, corners), reduce(self._algebra.most, corners))

    def _division(self, op: str, dividend: Expr, divisor: Expr) -> DigitSum | None:
        algebra, form, by = self._algebra, self._form(dividend), self._form(divisor).in_digits()
        low, high = self.ends(dividend)
        is_natural = (low is not None and algebra.le(ZERO, low)) or algebra.proves(build.le(0, dividend))
        if not by.coefficients and (is_natural or op.startswith("floor")) and algebra.is_divisor(by.constant):
            quotient, remainder = self._forms.divided(form, by.constant)
            return remainder if op.endswith("mod") else quotient
        least, most = self.ends(divisor)
        if least is None or most is None or not algebra.le(ONE, least):
            return None
        if op.endswith("mod"):
            return DigitSum.between(ZERO if is_natural or op == "floormod" else 1 - most, most - 1)
        if not is_natural or low is None or high is None:
            return None
        return DigitSum.between(algebra.floor(algebra.most(low, ZERO), most), algebra.floor(high, least))

    def _choice(self, term: Term) -> DigitSum | None:
        test, *sides = term.args
        tests = (test, build.negate(test))
        for holds, side in zip(tests, sides, strict=True):
            if self._algebra.proves(holds):
                return self._form(side)
        ends = [
            self._deriver.case(build.conjuncts((*self._conditions, holds)), self._depth + 1).ends(side)
            if self._depth < _CASE_DEPTH and isinstance(side, Term)
            else self.ends(side)
            for holds, side in zip(tests, sides, strict=True)
        ]
        (a_low, a_high), (b_low, b_high) = ends
        low = None if a_low is None or b_low is None else self._algebra.least(a_low, b_low)
        return DigitSum.between(low, None if a_high is None or b_high is None else self._algebra.most(a_high, b_high))

    def _extreme(self, term: Term) -> DigitSum:
        pick = self._algebra.least if term.op == "min" else self._algebra.most

        def of(ends: tuple[End, End], one_is_enough: bool) -> Sympy | None:
            known = [end for end in ends if end is not None]
            return reduce(pick, known) if len(known) == 2 or (known and one_is_enough) else None

        lows, highs = zip(*map(self.ends, term.args), strict=True)
        return DigitSum.between(of(lows, one_is_enough=term.op == "max"), of(highs, one_is_enough=term.op == "min"))

    def _magnitude(self, term: Term) -> DigitSum:
        (low, high), algebra = self.ends(term.args[0]), self._algebra
        if low is None or high is None:
            return DigitSum.between(ZERO, None)
        if algebra.le(ZERO, low) or algebra.le(high, ZERO):
            return self._form(term.args[0]).scaled(ONE if algebra.le(ZERO, low) else -ONE)
        return DigitSum.between(algebra.most(algebra.most(low, -high), ZERO), algebra.most(-low, high))


def _is_integer(term: Expr) -> bool:
    return not flags(term) & OPAQUE and isinstance(interval(term)[0], int)
