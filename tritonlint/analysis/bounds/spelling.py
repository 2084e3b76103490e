"""Sizes in sympy's own functions, for people and for `sympy.sympify`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy

from tritonlint.core.graph.sizes import Size

Sympy = Any  # sympy has no types
# Any other name may mean something else to `sympify`, as `N` and `gamma` do.
_PLAIN_NAME = re.compile(r"[a-z]\d+|[a-z]\w*_\d+")


class _Unspellable(Exception):
    pass


def _quotient(a: Sympy, b: Sympy) -> Sympy:
    return sympy.floor(sympy.together(a / b), evaluate=False)


def _truncated(a: Sympy, b: Sympy) -> Sympy:
    return sympy.sign(a * b) * _quotient(abs(a), abs(b))


_NUMBERS: dict[str, Callable[..., Sympy]] = {
    "Add": sympy.Add,
    "Mul": sympy.Mul,
    "Pow": sympy.Pow,
    "floordiv": _quotient,
    "floormod": lambda a, b: sympy.Mod(a, b, evaluate=False),
    "div": _truncated,
    "mod": lambda a, b: a - b * _truncated(a, b),
    "min": lambda a, b: sympy.Min(a, b, evaluate=False),
    "max": lambda a, b: sympy.Max(a, b, evaluate=False),
    "abs": sympy.Abs,
}
_ROUNDINGS = {"floor": sympy.floor, "ceil": sympy.ceiling, "trunc": lambda x: sympy.sign(x) * sympy.floor(abs(x))}
_COMPARISONS = {"lt": operator.lt, "eq": sympy.Eq}
_CONNECTIVES = {"not": sympy.Not, "and": sympy.And, "or": sympy.Or}


@lru_cache(maxsize=4096)
def _number(size: Sympy) -> Sympy:
    name = type(size).__name__
    if size.is_Integer or size.is_Symbol:
        return size
    if name == "where":
        return sympy.Piecewise((_number(size.args[1]), _truth(size.args[0])), (_number(size.args[2]), True))
    if name in _COMPARISONS or name in _CONNECTIVES:
        return sympy.Piecewise((1, _truth(size)), (0, True))
    if name in _ROUNDINGS and (product := _scaled_symbol(size.args[0])) is not None:
        return _ROUNDINGS[name](product)
    if name not in _NUMBERS:  # sympy would reorder floats, and round elsewhere
        raise _Unspellable
    return _NUMBERS[name](*map(_number, size.args))


def _scaled_symbol(size: Sympy) -> Sympy | None:
    """`1.7*s0` in doubles, which sympy rounds in the same way if the factor is positive and prints in full."""
    if type(size).__name__ != "fmul" or size.args[2] != 64:
        return None
    factor, other = sorted(size.args[:2], key=lambda each: not each.is_Float)
    is_plain = factor.is_Float and factor > 0 and float(str(factor)) == float(factor)
    return factor * other.args[0] if is_plain and type(other).__name__ == "float" and other.args[0].is_Symbol else None


def _truth(size: Sympy) -> Sympy:
    name = type(size).__name__
    if name in _COMPARISONS:
        return _COMPARISONS[name](*map(_number, size.args))
    return _CONNECTIVES[name](*map(_truth, size.args)) if name in _CONNECTIVES else sympy.Ne(_number(size), 0)


def as_sympy(size: Size, *, is_condition: bool = False) -> Sympy | None:
    """None if it is not known, or is computed in floats."""
    try:
        return None if size is None else (_truth if is_condition else _number)(sympy.sympify(size))
    except _Unspellable:
        return None


def spelled(size: Size) -> str | None:
    if (expression := as_sympy(size)) is None:
        return None
    odd = {each for each in expression.free_symbols if not _PLAIN_NAME.fullmatch(each.name)}
    with sympy.evaluate(not odd):
        return str(expression.xreplace({each: sympy.Symbol(f"Symbol({each.name!r})") for each in odd}))


def spelled_condition(condition: Size) -> str:
    """With a lone number on the right."""
    truth = as_sympy(condition, is_condition=True)
    if truth is None:
        return "a condition on floats"
    if isinstance(truth, sympy.Rel):
        truth = truth.reversed if truth.lhs.is_number else truth
        return f"{truth.lhs} {truth.rel_op} {truth.rhs}"
    return str(truth)
