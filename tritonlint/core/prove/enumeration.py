"""A term's exact values at many points at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.terms import Expr, Term, Var, subterms

Integers = NDArray[np.int64]
_LARGEST = 2**62
_AS_IN_NUMPY: dict[str, Callable[..., object]] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "floordiv": np.floor_divide, "floormod": np.mod,
    "mod": np.fmod, "min": np.minimum, "max": np.maximum, "abs": np.abs, "lt": np.less, "eq": np.equal,
    "not": np.logical_not, "and": np.minimum, "or": np.maximum, "where": np.where,
    "bitand": np.bitwise_and, "bitor": np.bitwise_or, "bitxor": np.bitwise_xor,
}  # fmt: skip


def values_at(expr: Expr, points: Mapping[Var, Integers | int]) -> Integers:
    """The arrays broadcast against each other. Raises Undefined for floats, data and numbers past 62 bits."""
    known: dict[Expr, Integers] = {var: np.asarray(given, np.int64) for var, given in points.items()}

    def of(operand: Expr) -> Integers:
        if not isinstance(operand, Term) and not (isinstance(operand, int) and abs(operand) < _LARGEST):
            raise Undefined("a constant")
        return known[operand] if isinstance(operand, Term) else np.asarray(operand, np.int64)

    for term in subterms(expr, lambda term: term not in known):
        if not all(isinstance(end, int) and abs(end) < _LARGEST for end in term.range):
            raise Undefined(term.op)
        operands = term.args[:1] if term.op in ("wrap", "within") else term.args
        known[term] = _applied(term.op, [of(each) for each in operands])
    return of(expr)


def _applied(op: str, operands: list[Integers]) -> Integers:
    if op in ("wrap", "within"):
        return operands[0]
    if op == "tile":
        return operands[0] + operands[1]
    if op == "modular":
        value, low, high = operands
        return np.asarray((value - low) % (high - low + 1) + low)
    if (op.endswith(("div", "mod")) and not operands[1].all()) or op not in (*_AS_IN_NUMPY, "div"):
        raise Undefined(op)
    if op == "div":
        return np.asarray((operands[0] - np.fmod(*operands)) // operands[1])
    return np.asarray(_AS_IN_NUMPY[op](*operands), np.int64)
