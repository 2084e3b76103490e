"""Computes a term's exact values at many points at once, with numpy."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.operations import OPERATIONS
from tritonlint.core.prove.terms import Expr, Term, Var, subterms

Integers = NDArray[np.int64]
_LARGEST = 2**62  # leaves room for one more addition in int64


def values_at(expr: Expr, points: Mapping[Var, Integers | int]) -> Integers:
    """The variables' arrays broadcast against each other. Raises Undefined for floats, data and very large numbers."""
    known: dict[Expr, Integers] = {var: np.asarray(given, np.int64) for var, given in points.items()}

    def array_of(operand: Expr) -> Integers:
        if isinstance(operand, Term):
            return known[operand]
        if not _fits(operand):
            raise Undefined("a constant")
        return np.asarray(operand, np.int64)

    for term in subterms(expr, lambda term: term not in known):
        operation = OPERATIONS.get(term.op)
        if operation is None or not all(map(_fits, term.range)):
            raise Undefined(term.op)
        if operation.is_transparent:
            known[term] = array_of(term.args[0])
            continue
        operands = [array_of(operand) for operand in term.args]
        if operation.numpy is None or (operation.divides and not operands[1].all()):
            raise Undefined(term.op)
        known[term] = np.asarray(operation.numpy(np, *operands), np.int64)
    return array_of(expr)


def _fits(number: float) -> bool:
    return isinstance(number, int) and abs(number) < _LARGEST
