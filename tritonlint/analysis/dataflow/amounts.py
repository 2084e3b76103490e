"""Counts and strides that may be dynamic. An *amount* is an integer, or a polynomial in the sizes that acts as one."""

from __future__ import annotations

from tritonlint.core.prove import polynomials as poly
from tritonlint.core.prove.polynomials import Poly
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term

_PROOF_STEPS = 40
_TYPICAL_SIZE = 2**20


class Dynamic:
    """A polynomial that is not constant. It can be added to and multiplied by any amount."""

    __slots__ = ("terms",)

    def __init__(self, terms: Poly) -> None:
        self.terms = terms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dynamic) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Amount) -> Amount:
        return _amount(poly.plus(self.terms, _terms(other)))

    def __mul__(self, other: Amount) -> Amount:
        return self if other == 1 else _amount(poly.times(self.terms, _terms(other)))

    __radd__, __rmul__ = __add__, __mul__


Amount = int | Dynamic


def _terms(amount: Amount) -> Poly:
    return amount.terms if isinstance(amount, Dynamic) else poly.constant(amount)


def _amount(terms: Poly) -> Amount:
    return Dynamic(terms) if any(terms) else terms.get((), 0)


def quotient(a: Amount, b: Amount) -> Amount | None:
    """Returns `a / b` if `b` divides `a` at every size, and otherwise None."""
    if isinstance(a, int) and isinstance(b, int):
        return a // b if b > 0 and a % b == 0 else None
    if b == 0:
        return None
    whole, rest = poly.divided(_terms(a), _terms(b))
    return None if rest else _amount(whole)


def magnitude(amount: Amount) -> int:
    """Estimates an amount at large sizes. This puts amounts in a likely order, and proves nothing."""
    if isinstance(amount, int):
        return amount
    return sum(factor * _TYPICAL_SIZE ** len(monomial) for monomial, factor in amount.terms.items())


class Measure:
    """Turns the terms of one launch into amounts, and compares them. Raises LimitExceeded."""

    def __init__(self, prover: Prover) -> None:
        self._prover = prover

    def __call__(self, expr: Expr) -> Amount | None:
        """Returns the amount that a term is, or None unless it depends on sizes alone."""
        if not isinstance(expr, Term):
            return expr if isinstance(expr, int) else None
        if expr.free & ~self._prover.space.bits[Kind.SIZE] or expr.flags & OPAQUE or isinstance(expr.range[0], float):
            return None
        return _amount(self._prover.context().algebra.of(expr))

    def at_most(self, a: Amount, b: Amount) -> bool:
        """Whether `a <= b` can be proved for all sizes."""
        slack = b + -1 * a
        if isinstance(slack, int):
            return slack >= 0
        return self._prover.context().algebra.facts.nonnegative(slack.terms, _PROOF_STEPS)
