"""Prints sizes with sympy's own functions, so that people can read them and `sympy.sympify` can too."""

from __future__ import annotations

import re
from functools import lru_cache

import sympy

from tritonlint.core.graph.formulas import Sympy
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove.operations import (
    OPERATIONS,
    TESTS,
    Sort,
)

# Any other name may mean something else to `sympify`, as `N` and `gamma` do.
_PLAIN_NAME = re.compile(r"[a-z]\d+|[a-z]\w*_\d+")


class _Unspellable(Exception):
    pass


@lru_cache(maxsize=4096)
def _number(size: Sympy) -> Sympy:
    if size.is_Integer or size.is_Symbol:
        return size
    if size.is_Add or size.is_Mul or size.is_Pow:
        return size.func(*map(_number, size.args))
    if type(size).__name__ in TESTS:
        return sympy.Piecewise((1, _truth(size)), (0, True))
    return _operation(size)


def _truth(size: Sympy) -> Sympy:
    return _operation(size) if type(size).__name__ in TESTS else sympy.Ne(_number(size), 0)


def _operation(size: Sympy) -> Sympy:
    operation = OPERATIONS.get(type(size).__name__)
    if operation is None or operation.sympy is None:  # as for floats, which sympy would reorder and round elsewhere
        raise _Unspellable
    spellers = {Sort.TRUTH: _truth, Sort.FLOAT: _scaled_symbol}
    operands = [
        spellers.get(sort, _number)(operand) for sort, operand in zip(operation.operands, size.args, strict=True)
    ]
    return operation.sympy(sympy, *operands)


def _scaled_symbol(size: Sympy) -> Sympy:
    """Spell `1.7*s0` in doubles. sympy rounds it in the same way if the factor is positive and prints in full."""
    if type(size).__name__ != "fmul" or size.args[2] != 64:
        raise _Unspellable
    factor, other = sorted(size.args[:2], key=lambda operand: not operand.is_Float)
    is_plain = factor.is_Float and factor > 0 and float(str(factor)) == float(factor)
    if not (is_plain and type(other).__name__ == "float" and other.args[0].is_Symbol):
        raise _Unspellable
    return factor * other.args[0]


def as_sympy(size: Size | Sympy, *, is_condition: bool = False) -> Sympy | None:
    """Convert a size to sympy's own functions. Return None if it is not known, or is computed in floats."""
    if size is None:
        return None
    try:
        return _truth(sympy.sympify(size)) if is_condition else _number(sympy.sympify(size))
    except _Unspellable:
        return None


def spelled(size: Size | Sympy) -> str | None:
    if (expression := as_sympy(size)) is None:
        return None
    odd = {symbol for symbol in expression.free_symbols if not _PLAIN_NAME.fullmatch(symbol.name)}
    with sympy.evaluate(not odd):
        return str(expression.xreplace({symbol: sympy.Symbol(f"Symbol({symbol.name!r})") for symbol in odd}))


def spelled_condition(condition: Size) -> str:
    """Print a condition, with a lone number on the right of a comparison."""
    truth = as_sympy(condition, is_condition=True)
    if truth is None:
        return "a condition on floats"
    if isinstance(truth, sympy.Rel):
        truth = truth.reversed if truth.lhs.is_number else truth
        return f"{truth.lhs} {truth.rel_op} {truth.rhs}"
    return str(truth)
