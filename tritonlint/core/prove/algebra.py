"""Turns terms into polynomials over atoms, with what is known of each atom, under one set of assumptions.

An atom stands for whatever is not a sum or a product. For `x // 8` there is an atom `q` with the facts `x - 8*q >= 0`
and `7 - (x - 8*q) >= 0`, and `x % 8` is one that equals `x - 8*q`. So `8*(x // 8) + x % 8 < n` reduces to `x < n`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from tritonlint.core.prove import polynomials as poly
from tritonlint.core.prove.inequalities import LEVEL, Atom, Inequalities
from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.operations import (
    TRANSFER,
    TRANSPARENT,
)
from tritonlint.core.prove.polynomials import Poly
from tritonlint.core.prove.ranges import Ranges
from tritonlint.core.prove.terms import DIVISIONS, OPAQUE, Expr, Kind, Space, Term, Var, limits_of

_QUICK_STEPS = 40
_DIGITS = 4


def _key(value: Poly) -> Hashable:
    return frozenset(value.items())


def _floored_remainder(numerator: Poly, denominator: Poly) -> Hashable:
    """Name an atom. Atoms of one name share their facts, and these do not hold of a truncated remainder."""
    return "floored remainder", _key(numerator), _key(denominator)


def _level(*values: Poly) -> int:
    """Return 0 if they depend only on sizes, 1 if also on block sizes, and 2 if they vary within a launch."""
    return max((monomial[0] // LEVEL for value in values for monomial in value if monomial), default=0)


def _equal(a: Poly, b: Poly) -> tuple[Poly, Poly]:
    return poly.plus(a, b, -1), poly.plus(b, a, -1)


class Algebra:
    def __init__(self, space: Space, ranges: Ranges, parent: Algebra | None) -> None:
        self._space = space
        self._ranges = ranges
        self._polys: dict[Term, Poly] = dict(parent._polys) if parent else {}
        self._named: dict[Hashable, Poly] = dict(parent._named) if parent else {}
        self._digits: dict[int, Poly] = {}  # an atom as divisor * quotient + remainder
        self.facts: Inequalities = Inequalities(self._floor, space.spend, parent.facts if parent else None)

    def assume(self, condition: Term, truth: bool) -> None:
        """Takes comparisons of integers; Ranges has already broken up everything else."""
        if condition.op not in ("lt", "eq") or not all(map(self._is_integer, condition.args)):
            return
        difference = poly.plus(self.of(condition.args[1]), self.of(condition.args[0]), -1)
        if condition.op == "lt":
            self.facts.assume(poly.shifted(difference, -1) if truth else poly.scaled(difference, -1))
            return
        for side in (difference, poly.scaled(difference, -1)):
            if truth:
                self.facts.assume(side)
            elif self._at_least(side, 0):
                self.facts.assume(poly.shifted(side, -1))

    def proves(self, claim: Expr, truth: bool = True, steps: int | None = None) -> bool:
        if self._ranges.of(claim) == (int(truth),) * 2:
            return True
        if not isinstance(claim, Term):
            return False
        self._space.spend()
        op, args = claim.op, claim.args
        if op == "not":
            return self.proves(args[0], not truth, steps)
        if op in ("and", "or"):
            return (all if (op == "and") == truth else any)(self.proves(arg, truth, steps) for arg in args)
        if op not in ("lt", "eq") or not all(map(self._is_integer, args)):
            return False
        difference = poly.plus(self.of(args[1]), self.of(args[0]), -1)
        opposite = poly.scaled(difference, -1)
        if op == "lt":
            goals = [poly.shifted(difference, -1) if truth else opposite]
        else:
            goals = [difference, opposite] if truth else [poly.shifted(difference, -1), poly.shifted(opposite, -1)]
        budget = () if steps is None else (steps,)
        return (all if truth else any)(self._nonnegative(goal, budget) for goal in goals)

    def _nonnegative(self, goal: Poly, budget: tuple[int, ...]) -> bool:
        """A mask on a digit of an index bounds the index only once that is spelled in digits."""
        for _ in range(_DIGITS):
            if self.facts.nonnegative(goal, *budget):
                return True
            whole = next((atom for monomial in goal for atom in monomial if atom in self._digits), None)
            if whole is None or budget:
                return False
            goal = poly.replaced(goal, whole, self._digits[whole])
        return False

    def _is_integer(self, expr: Expr) -> bool:
        if isinstance(expr, Term):
            return not expr.flags & OPAQUE and isinstance(expr.range[0], int) and isinstance(expr.range[1], int)
        return isinstance(expr, int)

    def _at_least(self, value: Poly, bound: int) -> bool:
        return self.facts.nonnegative(poly.shifted(value, -bound), _QUICK_STEPS)

    def of(self, expr: Expr) -> Poly:
        if not isinstance(expr, Term):
            return poly.constant(int(expr))
        if (known := self._polys.get(expr)) is None:
            self._space.spend()
            low, high = self._ranges.of(expr)
            known = self._polys[expr] = self._pinned(expr, low) if low == high else self._convert(expr, (low, high))
        return known

    def _pinned(self, term: Term, value: int) -> Poly:
        """Return a term's only value. Under the guard `a*b + a == 60`, that also says something of `a*b` and `a`."""
        constant = poly.constant(value)
        if term.op in ("add", "sub", "mul") and term in self._ranges.narrowed:
            for fact in _equal(self._convert(term, (value, value)), constant):
                self.facts.assume(fact)
        return constant

    def term_of(self, atom: int) -> Term | None:
        """Return a term that equals this atom, if one has been converted."""
        return next((term for term, value in self._polys.items() if value == {(atom,): 1}), None)

    def _convert(self, term: Term, span: Interval) -> Poly:
        op, args = term.op, term.args
        if isinstance(term, Var):
            return self._variable(term, span)
        if op in TRANSPARENT or (op == "modular" and self._fits(args[0], *limits_of(term))):
            return self.of(args[0])
        if op in ("add", "sub"):
            return poly.plus(self.of(args[0]), self.of(args[1]), 1 if op == "add" else -1)
        if op == "mul":
            return poly.times(self.of(args[0]), self.of(args[1]))
        if op in DIVISIONS:
            return self._division(term, span)
        if op in ("min", "max"):
            return self._extreme(op, self.of(args[0]), self.of(args[1]), span)
        if op == "abs":
            return self._extreme("max", self.of(args[0]), poly.scaled(self.of(args[0]), -1), span)
        if op == "where":
            return self._choice(term, span)
        if op == "tile":
            return self._tile(term, span)
        return self._atom(term, self._level_of(term), lambda itself: Atom(span))

    def _fits(self, value: Expr, low: int, high: int) -> bool:
        return self._at_least(self.of(value), low) and self._at_least(poly.scaled(self.of(value), -1), -high)

    def _level_of(self, term: Term) -> int:
        beyond_sizes = term.free & ~self._space.bits[Kind.SIZE]
        return 0 if not beyond_sizes else 1 if not beyond_sizes & ~self._space.bits[Kind.BLOCK] else 2

    def _atom(self, name: Hashable, level: int, describe: Callable[[Poly], Atom]) -> Poly:
        if (known := self._named.get(name)) is None:
            number = level * LEVEL + len(self._named)
            known = self._named[name] = {(number,): 1}
            self.facts.atoms[number] = describe(known)
        return known

    def _variable(self, var: Var, span: Interval) -> Poly:
        ends = [(self.of(end), sign) for end, sign in ((var.low, 1), (var.high, -1)) if isinstance(end, Term)]

        def describe(itself: Poly) -> Atom:
            bounds = tuple(poly.scaled(poly.plus(itself, end, -1), sign) for end, sign in ends)
            return Atom(span, bounds, example=var.example)

        return self._atom(var, self._level_of(var), describe)

    def _tile(self, term: Term, span: Interval) -> Poly:
        origin, lane, block, count = term.args
        largest = poly.constant(1 << (self._ranges.of(block)[1].bit_length() - 1))
        padded = poly.times(largest, self._floor(poly.plus(self.of(count), poly.shifted(largest, -1)), largest))
        parts = poly.plus(self.of(origin), self.of(lane))
        return self._atom(
            term,
            2,
            lambda itself: Atom(span, (poly.plus(poly.shifted(padded, -1), itself, -1),), _equal(itself, parts)),
        )

    def _division(self, term: Term, span: Interval) -> Poly:
        numerator, denominator = map(self.of, term.args)
        (top_low, _), (bottom_low, _) = map(self._ranges.of, term.args)
        natural = top_low >= 0 or self._at_least(numerator, 0)
        if not (bottom_low > 0 or self._at_least(denominator, 1)) or not (natural or term.op.startswith("floor")):
            name = (term.op, _key(numerator), _key(denominator))
            return self._atom(name, _level(numerator, denominator), lambda itself: Atom(span))
        if natural:
            span = (max(span[0], 0), max(span[1], 0))
        if term.op.endswith("div"):
            return self._floor(numerator, denominator, span)
        hull = TRANSFER["floordiv"](*map(self._ranges.of, term.args))
        quotient = self._floor(numerator, denominator, (max(hull[0], 0), max(hull[1], 0)) if natural else hull)
        exact = poly.plus(numerator, poly.times(denominator, quotient), -1)
        if not any(quotient) or not any(exact):
            return exact

        def describe(itself: Poly) -> Atom:
            bounds = [poly.plus(poly.shifted(denominator, -1), itself, -1)]
            wide = [poly.plus(numerator, itself, -1)] if natural else []
            return Atom((max(span[0], 0), max(span[1], 0)), tuple(bounds), (*_equal(itself, exact), *wide))

        remainder = self._atom(_floored_remainder(numerator, denominator), _level(numerator, denominator), describe)
        self._note_digits(numerator, poly.plus(poly.times(denominator, quotient), remainder))
        return remainder

    def _note_digits(self, whole: Poly, digits: Poly) -> None:
        if list(whole.values()) != [1] or len(monomial := max(whole)) != 1 or monomial[0] < 2 * LEVEL:
            return
        self._digits.setdefault(monomial[0], digits)
        if (parts := self.facts.atoms[monomial[0]].quotient_of) and len(parts[0]) == 1:
            # `(x // a) % b` makes `x % a` a digit too, whether or not the kernel computes it.
            numerator, denominator = parts
            top = poly.shifted(denominator, -1)
            span = (0, max(self.facts.range_of(top)[1], 0))
            name = _floored_remainder(numerator, denominator)
            low = self._atom(name, 2, lambda itself: Atom(span, (poly.plus(top, itself, -1),)))
            self._note_digits(numerator, poly.plus(poly.times(denominator, whole), low))

    def _floor(self, numerator: Poly, denominator: Poly, span: Interval | None = None) -> Poly:
        """Return the quotient, rounded down, by a positive denominator."""
        name = ("floor", _key(numerator), _key(denominator))
        if name in self._named:
            return self._named[name]
        if not any(numerator) and not any(denominator):
            return poly.constant(numerator.get((), 0) // denominator[()])
        whole, rest = poly.divided(numerator, denominator)
        if not rest:
            return whole
        if _level(rest, denominator) < 2:
            if not any(denominator) and (carry := rest.get((), 0) // denominator[()]):
                whole, rest = poly.shifted(whole, carry), poly.shifted(rest, -carry * denominator[()])
            for step, bounded in ((0, rest), (-1, poly.plus(rest, denominator))):
                if self._at_least(bounded, 0) and self._at_least(poly.plus(denominator, bounded, -1), 1):
                    return poly.shifted(whole, step)
            if whole:
                return poly.plus(whole, self._floor(rest, denominator))
        if span is None:
            low, high = self.facts.range_of(denominator)
            span = TRANSFER["floordiv"](self.facts.range_of(numerator), (max(low, 1), max(high, 1)))

        def describe(itself: Poly) -> Atom:
            remainder = poly.plus(numerator, poly.times(denominator, itself), -1)
            exact = (remainder, poly.plus(poly.shifted(denominator, -1), remainder, -1))
            return Atom(span, (), exact, quotient_of=(numerator, denominator))

        return self._atom(name, _level(numerator, denominator), describe)

    def _extreme(self, op: str, a: Poly, b: Poly, span: Interval) -> Poly:
        sign = 1 if op == "max" else -1
        for winner, loser in ((a, b), (b, a)):
            if self._at_least(poly.scaled(poly.plus(winner, loser, -1), sign), 0):
                return winner
        return self._atom(
            (op, frozenset((_key(a), _key(b)))),
            _level(a, b),
            lambda itself: Atom(span, tuple(poly.scaled(poly.plus(itself, s, -1), sign) for s in (a, b)), cases=(a, b)),
        )

    def _choice(self, term: Term, span: Interval) -> Poly:
        test = term.args[0]
        for truth, branch in ((True, term.args[1]), (False, term.args[2])):
            if self.proves(test, truth, _QUICK_STEPS):
                return self.of(branch)
        cases = (self.of(term.args[1]), self.of(term.args[2]))
        return self._atom(term, self._level_of(term), lambda itself: Atom(span, cases=cases))
