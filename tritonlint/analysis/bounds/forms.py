"""Holds an index as a sum of bounded unknowns, whose coefficients and ends are formulas in the sizes.

The sum `3 + s0*r`, with `r` in 0..7, is `DigitSum(3, {r: s0})`. Its highest value takes each unknown at its best end.
Dividing an unknown by `d` splits it, once and for all, into the digits `d*q + r`, so that later terms share them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce

import sympy

from tritonlint.analysis.bounds.size_algebra import ONE, ZERO, SizeAlgebra, exact_quotient, times
from tritonlint.core.graph.formulas import Sympy

End = Sympy | None  # None where nothing bounds it
_QUOTIENT = sympy.Function("floordiv")


@dataclass(eq=False)
class BoundedTerm:
    """An unknown integer between two ends."""

    low: End
    high: End
    digits: DigitSum | None = None  # what it was split into, once something divided it


@dataclass(frozen=True)
class DigitSum:
    """A constant, plus a multiple of each of some unknowns."""

    constant: Sympy = ZERO
    coefficients: dict[BoundedTerm, Sympy] = field(default_factory=dict)

    @classmethod
    def between(cls, low: End, high: End) -> DigitSum:
        """Make the sum that is one new unknown, or a constant if the two ends are equal."""
        return cls(low) if low is not None and low == high else cls(ZERO, {BoundedTerm(low, high): ONE})

    def plus(self, other: DigitSum, factor: Sympy = ONE) -> DigitSum:
        total = dict(self.coefficients)
        for atom, coefficient in other.coefficients.items():
            total[atom] = total.get(atom, ZERO) + times(coefficient, factor)
        constant = self.constant + times(other.constant, factor)
        return DigitSum(constant, {atom: coefficient for atom, coefficient in total.items() if coefficient != 0})

    def scaled(self, factor: Sympy) -> DigitSum:
        return DigitSum().plus(self, factor)

    def in_digits(self) -> DigitSum:
        """Replace each unknown that has been split by its digits."""
        unsplit = {atom: coefficient for atom, coefficient in self.coefficients.items() if not atom.digits}
        result = DigitSum(self.constant, unsplit)
        for atom, coefficient in self.coefficients.items():
            if atom.digits:
                result = result.plus(atom.digits.in_digits(), coefficient)
        return result

    def multiples_of(self, d: Sympy) -> tuple[DigitSum, DigitSum]:
        """Return Q and R such that this is d*Q + R, with all in Q that visibly can be."""
        quotients = {atom: exact_quotient(coefficient, d) for atom, coefficient in self.coefficients.items()}
        shares = {atom: share for atom, share in quotients.items() if share is not None}
        quotient = DigitSum(exact_quotient(self.constant, d) or ZERO, shares)
        return quotient, self.plus(quotient, -d)


class Forms:
    """Bounds and divides digit sums, under the inequalities that it has been told."""

    def __init__(self, algebra: SizeAlgebra) -> None:
        self._algebra = algebra
        self._sums: list[DigitSum] = []  # each is at most 0, and has several atoms
        self._aliases: dict[object, BoundedTerm] = {}

    def assume_at_most_zero(self, form: DigitSum) -> None:
        form, algebra = form.in_digits(), self._algebra
        if len(form.coefficients) > 1:
            self._sums.append(form)
        if len(form.coefficients) != 1:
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
        """Find the largest part of `form` that is a multiple of an assumed sum. Return it with its highest value."""
        matches = [match for assumed in self._sums if (match := self._multiple_in(form, assumed.in_digits()))]
        if not matches:
            return None
        largest = max((part for part, _ in matches), key=lambda part: len(part.coefficients))
        assumed_high = reduce(self._algebra.least, (high for part, high in matches if part == largest))
        direct_high = self._atom_by_atom(largest)
        if direct_high is None:
            return largest, assumed_high
        # A grid that is spread over two axes covers the mask's count, in a way that the prover cannot follow.
        is_grid = any(not quotient.args[1].is_Integer for quotient in direct_high.atoms(_QUOTIENT))
        if is_grid and not self._algebra.le(direct_high, assumed_high):
            return largest, assumed_high
        return largest, self._algebra.least(assumed_high, direct_high)

    def _multiple_in(self, form: DigitSum, assumed: DigitSum) -> tuple[DigitSum, Sympy] | None:
        """If `form` holds a positive multiple of the unknowns of `assumed <= 0`, return that and its bound."""
        if not assumed.coefficients or not assumed.coefficients.keys() <= form.coefficients.keys():
            return None
        first, coefficient = next(iter(assumed.coefficients.items()))
        factor = exact_quotient(form.coefficients[first], coefficient)
        if factor is None or not self._algebra.le(ZERO, factor):
            return None
        part = DigitSum(ZERO, assumed.coefficients).scaled(factor)
        if part.coefficients and part.coefficients.items() <= form.coefficients.items():
            return part, times(-assumed.constant, factor)
        return None

    def _atom_by_atom(self, form: DigitSum) -> End:
        total, algebra = form.constant, self._algebra
        for atom, coefficient in form.coefficients.items():
            if algebra.le(ZERO, coefficient):
                ends = [atom.high]
            elif algebra.le(coefficient, ZERO):
                ends = [atom.low]
            else:
                ends = [atom.low, atom.high]
            if any(end is None for end in ends):
                return None
            total += algebra.most(times(coefficient, ends[0]), times(coefficient, ends[-1]))
        return total

    def divided(self, form: DigitSum, d: Sympy) -> tuple[DigitSum, DigitSum]:
        """Return the quotient by a positive d, rounded down, and the remainder. Both use the unknowns of `form`."""
        algebra = self._algebra
        quotient, rest = form.in_digits().multiples_of(d)
        low, high = self.ends(rest)
        first, last = (None if end is None else algebra.floor(end, d) for end in (low, high))
        if first is not None and first == last:
            return quotient.plus(DigitSum(first)), rest.plus(DigitSum(first), -d)
        # Where the sum is already in digits of some smaller base, only the upper digits need dividing.
        for place in {coefficient for coefficient in rest.coefficients.values() if coefficient != 1}:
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
        """Return one unknown that stands for a sum, and the same one for an equal sum."""
        if form.constant == 0 and list(form.coefficients.values()) == [1]:
            return next(iter(form.coefficients))
        return self._aliases.setdefault((form.constant, frozenset(form.coefficients.items())), BoundedTerm(low, high))

    def _split(self, atom: BoundedTerm, d: Sympy) -> tuple[DigitSum, DigitSum]:
        """Split an unknown into a quotient and a remainder, and keep what its ends said of the two together."""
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
