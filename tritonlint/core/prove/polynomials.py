"""Sparse integer polynomials. A monomial lists its atoms' numbers from high to low, so tuples compare in lex order."""

from __future__ import annotations

import math
from collections.abc import Mapping

from tritonlint import limits

Monomial = tuple[int, ...]
Poly = dict[Monomial, int]


def constant(value: int) -> Poly:
    return {(): value} if value else {}


def product_of(a: Monomial, b: Monomial) -> Monomial:
    return tuple(sorted(a + b, reverse=True)) if a and b else a or b


def plus(a: Poly, b: Poly, scale: int = 1, factor: Monomial = ()) -> Poly:
    """Return `a + scale * factor * b`."""
    total = a.copy()
    for monomial, coefficient in b.items():
        if factor:
            monomial = product_of(monomial, factor)
        if value := total.get(monomial, 0) + scale * coefficient:
            total[monomial] = value
        else:
            total.pop(monomial, None)
    return total


def value_at(a: Poly, values: Mapping[int, int]) -> int:
    total = 0
    for monomial, coefficient in a.items():
        for atom in monomial:
            coefficient *= values[atom]
        total += coefficient
    return total


def shifted(a: Poly, amount: int) -> Poly:
    total = a.copy()
    if value := total.pop((), 0) + amount:
        total[()] = value
    return total


def scaled(a: Poly, scale: int) -> Poly:
    return a if scale == 1 else {monomial: scale * value for monomial, value in a.items() if scale}


def times(a: Poly, b: Poly) -> Poly:
    if len(a) * len(b) > limits.POLYNOMIAL_TERMS or (a and b and max(map(len, a)) + max(map(len, b)) > 24):
        raise limits.LimitExceeded("a polynomial is too large")
    total: Poly = {}
    for monomial, coefficient in a.items():
        total = plus(total, b, coefficient, monomial)
    return total


def cofactor(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    """Return `monomial / divisor`, or None if it does not divide."""
    if monomial == divisor:
        return ()
    rest = list(monomial)
    for atom in divisor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def divided(a: Poly, b: Poly) -> tuple[Poly, Poly]:
    """Return a quotient and a remainder, both with integer coefficients."""
    lead = max(b)
    quotient: Poly = {}
    remainder: Poly = {}
    for _ in range(limits.POLYNOMIAL_TERMS):
        if not a:
            break
        top = max(a)
        factor = cofactor(top, lead)
        if factor is None or a[top] % b[lead]:
            remainder[top] = a[top]
            a = {monomial: value for monomial, value in a.items() if monomial != top}
        else:
            quotient[factor] = a[top] // b[lead]
            a = plus(a, b, -quotient[factor], factor)
    return quotient, plus(remainder, a)


def tightened(a: Poly) -> Poly:
    """Put `a >= 0` in lowest terms. Over the integers, the constant may be rounded down."""
    common = math.gcd(*[value for monomial, value in a.items() if monomial])
    if common <= 1:
        return a
    return {monomial: value // common for monomial, value in a.items() if value // common}


def replaced(a: Poly, atom: int, value: Poly) -> Poly:
    total: Poly = {}
    for monomial, coefficient in a.items():
        part = {tuple(other for other in monomial if other != atom): coefficient}
        for _ in range(monomial.count(atom)):
            part = times(part, value)
        total = plus(total, part)
    return total
