"""An index as a sum of unknowns, each with a size for its coefficient and for either end of its range."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce

import sympy

from tritonlint.analysis.bounds.size_algebra import ONE, ZERO, SizeAlgebra, exact_quotient, times
from tritonlint.analysis.bounds.spelling import Sympy

End = Sympy | None  # None where nothing bounds it
_QUOTIENT = sympy.Function("floordiv")


@dataclass(eq=False)
class BoundedTerm:
    low: End
    high: End
    digits: DigitSum | None = None  # what it was split into, once something divided it


@dataclass(frozen=True)
class DigitSum:
    constant: Sympy = ZERO
    coefficients: dict[BoundedTerm, Sympy] = field(default_factory=dict)

    @classmethod
    def between(cls, low: End, high: End) -> DigitSum:
        return cls(low) if low is not None and low == high else cls(ZERO, {BoundedTerm(low, high): ONE})

    def plus(self, other: DigitSum, factor: Sympy = ONE) -> DigitSum:
        total = dict(self.coefficients)
        for atom, coefficient in other.coefficients.items():
            total[atom] = total.get(atom, ZERO) + times(coefficient, factor)
        constant = self.constant + times(other.constant, factor)
        return DigitSum(constant, {atom: each for atom, each in total.items() if each != 0})

    def scaled(self, factor: Sympy) -> DigitSum:
        return DigitSum().plus(self, factor)

    def in_digits(self) -> DigitSum:
        result = DigitSum(self.constant, {atom: each for atom, each in self.coefficients.items() if not atom.digits})
        for atom, coefficient in self.coefficients.items():
            if atom.digits:
                result = result.plus(atom.digits.in_digits(), coefficient)
        return result

    def multiples_of(self, d: Sympy) -> tuple[DigitSum, DigitSum]:
        """Q and R such that this is d*Q + R, with all in Q that visibly can be."""
        shares = {atom: q for atom, each in self.coefficients.items() if (q := exact_quotient(each, d)) is not None}
        quotient = DigitSum(exact_quotient(self.constant, d) or ZERO, shares)
        return quotient, self.plus(quotient, -d)


class Forms:
    """Bounds and divides forms, under the inequalities that it has been told."""

    def __init__(self, algebra: SizeAlgebra) -> None:
        self._algebra = algebra
        self._sums: list[DigitSum] = []  # each is at most 0, and has several atoms
        self._aliases: dict[object, BoundedTerm] = {}

    def assume_at_most_zero(self, form: DigitSum) -> None:
        form, algebra = form.in_digits(), self._algebra
        if len(form.coefficients) != 1:
            self._sums += [form] if form.coefficients else []
            return
        ((atom, coefficient),) = form.coefficients.items()
        if algebra.le(ONE, coefficient):
            high = algebra.floor(-form.constant, coefficient)
            atom.high = high if atom.high is None else algebra.least(atom.high, high)
        elif algebra.le(ONE, -coefficient):
            low = -algebra.floor(-form.constant, -coefficient)
            atom.low = low if atom.low is None else algebra.most(atom.low, low)

    def ends(self, form: DigitSum) -> tuple[End, End]:
        negated = self.high(form.scaled(-ONE))
        return None if negated is None else -negated, self.high(form)

    def high(self, form: DigitSum) -> End:
        form, total = form.in_digits(), ZERO
        while found := self._bounded_part(form):
            part, high = found
            form, total = form.plus(part, -ONE), total + high
        rest = self._atom_by_atom(form)
        return None if rest is None else total + rest

    def _bounded_part(self, form: DigitSum) -> tuple[DigitSum, Sympy] | None:
        """A part of `form` that is a multiple of an assumed sum, and its highest value."""
        matches: list[tuple[DigitSum, Sympy]] = []
        for each in (known.in_digits() for known in self._sums):
            if each.coefficients and each.coefficients.keys() <= form.coefficients.keys():
                first, coefficient = next(iter(each.coefficients.items()))
                factor = exact_quotient(form.coefficients[first], coefficient)
                if factor is not None and self._algebra.le(ZERO, factor):
                    part = DigitSum(ZERO, each.coefficients).scaled(factor)
                    if part.coefficients and part.coefficients.items() <= form.coefficients.items():
                        matches.append((part, times(-each.constant, factor)))
        if not matches:
            return None
        part = max((each for each, _ in matches), key=lambda each: len(each.coefficients))
        best = reduce(self._algebra.least, (high for each, high in matches if each == part))
        direct = self._atom_by_atom(part)
        # A grid that is spread over two axes covers the mask's count, in a way that the prover cannot follow.
        is_grid = direct is not None and any(not each.args[1].is_Integer for each in direct.atoms(_QUOTIENT))
        return part, best if direct is None or (
            is_grid and not self._algebra.le(direct, best)
        ) else self._algebra.least(best, direct)

    def _atom_by_atom(self, form: DigitSum) -> End:
        total, algebra = form.constant, self._algebra
        for atom, coefficient in form.coefficients.items():
            rises = algebra.le(ZERO, coefficient)
            ends = [atom.high] if rises else [atom.low] if algebra.le(coefficient, ZERO) else [atom.low, atom.high]
            if any(end is None for end in ends):
                return None
            total += algebra.most(times(coefficient, ends[0]), times(coefficient, ends[-1]))
        return total

    def divided(self, form: DigitSum, d: Sympy) -> tuple[DigitSum, DigitSum]:
        """The quotient, rounded down, and the remainder, for a positive d. Both are in the same atoms as `form`."""
        algebra = self._algebra
        quotient, rest = form.in_digits().multiples_of(d)
        low, high = self.ends(rest)
        first, last = (None if end is None else algebra.floor(end, d) for end in (low, high))
        if first is not None and first == last:
            return quotient.plus(DigitSum(first)), rest.plus(DigitSum(first), -d)
        for place in {each for each in rest.coefficients.values() if each != 1}:
            if (base := exact_quotient(d, place)) is not None and algebra.le(ONE, place):
                upper, lower = rest.multiples_of(place)
                least, most = self.ends(lower)
                if least is not None and most is not None and algebra.le(ZERO, least) and algebra.le(most + 1, place):
                    more, middle = self.divided(upper, base)
                    return quotient.plus(more), lower.plus(middle, place)
        atom = self._as_atom(rest, low, high)
        if atom.digits:
            more, remainder = self.divided(atom.digits, d)
        else:
            more, remainder = self._split(atom, d)
        return quotient.plus(more), remainder

    def _as_atom(self, form: DigitSum, low: End, high: End) -> BoundedTerm:
        if form.constant == 0 and list(form.coefficients.values()) == [1]:
            return next(iter(form.coefficients))
        return self._aliases.setdefault((form.constant, frozenset(form.coefficients.items())), BoundedTerm(low, high))

    def _split(self, atom: BoundedTerm, d: Sympy) -> tuple[DigitSum, DigitSum]:
        algebra, low, high = self._algebra, atom.low, atom.high
        is_whole = (
            low is not None and high is not None and all(exact_quotient(end, d) is not None for end in (low, high + 1))
        )
        is_natural = not is_whole and low is not None and high is not None and algebra.le(ZERO, low)
        quotient = DigitSum.between(*(None if end is None else algebra.floor(end, d) for end in (low, high)))
        remainder = DigitSum.between(ZERO, algebra.least(d - 1, high) if is_natural else d - 1)
        atom.digits = remainder.plus(quotient, d)
        if not is_whole and high is not None:
            self.assume_at_most_zero(atom.digits.plus(DigitSum(high), -ONE))
        if not is_whole and low is not None and low != 0:
            self.assume_at_most_zero(DigitSum(low).plus(atom.digits, -ONE))
        return quotient, remainder
