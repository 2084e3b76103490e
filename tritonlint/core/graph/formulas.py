"""Formulas in the dynamic sizes, in a form in which equal sums and equal products are equal values.

    s1*2 + s0 + s1      Add(s0, Mul(3, s1))
    2*(s0 + 1)          Add(2, Mul(2, s0))
    (s0 + 1)*s1         Mul(s1, Add(1, s0))

That is sympy's form, and `sympy.sympify` takes a formula. Importing sympy takes longer than linting a small cache, so
it is left to the code that divides, solves or prints formulas.
"""

from __future__ import annotations

import math
from collections import Counter
from functools import lru_cache, reduce
from typing import Any

import msgspec

Sympy = Any  # sympy has no types
_RANKS = {"Float": 1, "Symbol": 2, "Mul": 3, "Add": 4}  # an integer comes before these, and any other operation after


class Formula(msgspec.Struct, frozen=True, cache_hash=True):
    """A symbol, a float, a sum, a product, or one of `prove`'s operations on such formulas and integers."""

    operation: str  # "Symbol", "Float", "Add", "Mul", or a name in `prove.operations`
    operands: tuple[Operand, ...] = ()
    text: str = ""  # a symbol's name, or a float's digits

    def __str__(self) -> str:
        return self.text or str(self._sympy_())

    def _sympy_(self) -> Sympy:
        return _to_sympy(self)


Operand = int | Formula


def operand_of(value: float | Formula) -> Operand:
    """Wraps a float, which would otherwise equal the integer of the same value."""
    if isinstance(value, float):
        return Formula("Float", (), repr(value))
    return int(value) if isinstance(value, int) else value


@lru_cache(maxsize=4096)
def plus(a: Operand, b: Operand) -> Operand:
    factors = Counter[Operand]()
    for summand in (*_parts("Add", a), *_parts("Add", b)):
        factor, rest = _without_factor(summand)
        factors[rest] += factor
    return _joined("Add", [times(factor, rest) for rest, factor in factors.items() if factor], 0)


@lru_cache(maxsize=4096)
def times(a: Operand, b: Operand) -> Operand:
    """Multiplies. Only an integer is distributed over a sum, so the result is no larger than its operands."""
    (first, left), (second, right) = _without_factor(a), _without_factor(b)
    factor, others = first * second, [part for part in (*_parts("Mul", left), *_parts("Mul", right)) if part != 1]
    if factor == 0:
        return 0
    if len(others) == 1 and len(summands := _parts("Add", others[0])) > 1:
        return _joined("Add", [times(factor, summand) for summand in summands], 0)
    return _joined("Mul", others if factor == 1 else [factor, *others], 1)


def without_common_factor(size: Operand) -> tuple[int, Operand]:
    """Splits `8*s0 + 4` into 4 and `2*s0 + 1`. The factor is positive."""
    summands = [_without_factor(summand) for summand in _parts("Add", size)]
    common = math.gcd(*(factor for factor, _ in summands)) or 1
    return common, _joined("Add", [times(factor // common, rest) for factor, rest in summands], 0)


def _parts(operation: str, value: Operand) -> tuple[Operand, ...]:
    return value.operands if not isinstance(value, int) and value.operation == operation else (value,)


def _without_factor(value: Operand) -> tuple[int, Operand]:
    first, *others = _parts("Mul", value)
    return (first, _joined("Mul", others, 1)) if isinstance(first, int) else (1, value)


def _joined(operation: str, parts: list[Operand], if_none: int) -> Operand:
    if len(parts) > 1:
        return Formula(operation, tuple(sorted(parts, key=_order)))
    return parts[0] if parts else if_none


@lru_cache(maxsize=4096)
def _order(value: Operand) -> tuple[object, ...]:
    if isinstance(value, int):
        return 0, value
    rank = _RANKS.get(value.operation, len(_RANKS) + 1)
    return rank, value.operation, value.text, len(value.operands), *map(_order, value.operands)


@lru_cache(maxsize=4096)
def _to_sympy(value: Operand) -> Sympy:
    import sympy

    if isinstance(value, int):
        return sympy.Integer(value)
    if value.text:
        return sympy.Symbol(value.text) if value.operation == "Symbol" else sympy.Float(float(value.text))
    # sympy's own floor and Mod take milliseconds, so the other operations stay unevaluated functions.
    function = {"Add": sympy.Add, "Mul": sympy.Mul}.get(value.operation) or sympy.Function(value.operation)
    return function(*map(_to_sympy, value.operands))


@lru_cache(maxsize=4096, typed=True)
def from_sympy(expression: Sympy) -> Operand:
    """Undoes `sympy.sympify`, also for the sums, products and whole powers that sympy has made since."""
    if expression.is_Number:
        return int(expression) if expression.is_Integer else operand_of(float(expression))
    if expression.is_Symbol:
        return Formula("Symbol", (), expression.name)
    operands = tuple(map(from_sympy, expression.args))
    if expression.is_Pow:
        return reduce(times, operands[:1] * int(expression.exp))
    if expression.is_Add or expression.is_Mul:
        # The integer goes last, or it would be distributed over one factor of a longer product.
        return reduce(plus if expression.is_Add else times, reversed(operands))
    return Formula(type(expression).__name__, operands)
