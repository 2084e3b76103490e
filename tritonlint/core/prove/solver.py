"""Asks z3, as the last resort, under a deterministic limit on its work.

The problem is kept linear. What cannot be encoded so, such as a product of two lanes, becomes a free variable within
its interval. So "no point" is a proof, while a point that z3 finds still has to be replayed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import z3

from tritonlint import limits
from tritonlint.core.prove.evaluate import Point
from tritonlint.core.prove.operations import (
    OPERATIONS,
    TESTS,
    Operation,
    Sort,
)
from tritonlint.core.prove.ranges import Ranges
from tritonlint.core.prove.terms import OPAQUE, Expr, Table, Term, Var, fits

Z3 = Any  # an expression of z3, which has no types
_LONGEST_TABLE = 128


class GaveUp(Exception):
    """The solver's budget is spent."""


def solve(variables: list[Var], conditions: Sequence[Expr], fixed: Mapping[Var, int], ranges: Ranges) -> Point | None:
    """Return a point that may meet the conditions, or None if none does. Raises GaveUp."""
    encoder = _Encoder(fixed, ranges)
    solver = z3.SimpleSolver(ctx=encoder.context)
    solver.set("rlimit", limits.SOLVER_UNITS)
    solver.set("ctrl_c", False)  # or z3 takes the signal for itself, and answers "unknown"
    for var in variables:
        value = encoder.number(var)
        if var.choices:
            solver.add(z3.Or([value == size for size in var.choices]))
        solver.add(encoder.number(var.low) <= value, value <= encoder.number(var.high))
        if var.table:
            solver.add(*encoder.elements(var, var.table))
    solver.add(*[encoder.truth(condition) for condition in conditions])
    solver.add(*encoder.bounds)
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        raise GaveUp
    model = solver.model()
    return {var: model.eval(encoder.number(var), model_completion=True).as_long() for var in variables}


class _Encoder:
    def __init__(self, fixed: Mapping[Var, int], ranges: Ranges) -> None:
        # A context of its own, so that no earlier query changes this one's answer.
        self.context = z3.Context()
        self.bounds: list[Z3] = []
        self._ranges = ranges
        self._numbers: dict[Term, Z3] = {var: z3.IntVal(value, self.context) for var, value in fixed.items()}
        self._truths: dict[Term, Z3] = {}
        self._count = 0

    def truth(self, expr: Expr) -> Z3:
        if not isinstance(expr, Term):
            return z3.BoolVal(bool(expr), self.context)
        if expr not in self._truths:
            self._truths[expr] = self._encode_truth(expr)
        return self._truths[expr]

    def _encode_truth(self, term: Term) -> Z3:
        if term.flags & OPAQUE:
            return self._fresh(0, 1) == 1
        if term.op not in TESTS:
            return self.number(term) != 0
        operation = OPERATIONS[term.op]
        if operation.z3 is None or any(isinstance(self._ranges.of(operand)[0], float) for operand in term.args):
            return self._fresh(0, 1) == 1
        return operation.z3(z3, *self._operands(operation, term))

    def number(self, expr: Expr) -> Z3:
        if not isinstance(expr, Term):
            return z3.IntVal(expr, self.context)
        if expr not in self._numbers:
            low, high = self._ranges.of(expr)
            decided = low == high and not isinstance(expr, Var)
            self._numbers[expr] = self.number(low) if decided else self._encode_number(expr, low, high)
        return self._numbers[expr]

    def elements(self, var: Var, table: Table) -> list[Z3]:
        """State that the variable is the table's element, if few can be meant. One outside its range is never read."""
        first, last = self._ranges.of(table.position)
        reached = range(max(first, 0), min(last + 1, len(table.values)))
        read = [at for at in reached if fits(table.values[at], *var.range)] if len(reached) <= _LONGEST_TABLE else []
        return [z3.Implies(self.number(table.position) == at, self.number(var) == table.values[at]) for at in read]

    def _fresh(self, low: int, high: int) -> Z3:
        self._count += 1
        value = z3.Int(f"v{self._count}", self.context)
        self.bounds += [low <= value, value <= high]
        return value

    def _encode_number(self, term: Term, low: int, high: int) -> Z3:
        if term.op in TESTS:
            return z3.If(self.truth(term), self.number(1), self.number(0))
        operation = OPERATIONS.get(term.op)
        if operation and operation.is_transparent:
            return self.number(term.args[0])
        if operation and operation.z3:
            return operation.z3(z3, *self._operands(operation, term))
        if operation and operation.z3_by_constant:
            return self._by_cases(operation, term, low, high)
        return self._fresh(low, high)

    def _operands(self, operation: Operation, term: Term) -> Iterator[Z3]:
        for sort, operand in zip(operation.operands, term.args, strict=True):
            if sort is Sort.TRUTH:
                yield self.truth(operand)
            elif sort in (Sort.CONSTANT, Sort.NOTE):
                yield operand
            else:
                yield self.number(operand)

    def _by_cases(self, operation: Operation, term: Term, low: int, high: int) -> Z3:
        """Keep the problem linear: split a factor or divisor with few values into cases, and leave any other free."""
        assert operation.z3_by_constant
        left, right = term.args
        a, b = self.number(left), self.number(right)
        if term.op == "mul" and len(self._values(left) or range(99)) < len(self._values(right) or range(99)):
            a, b, left, right = b, a, right, left
        values = self._values(right)
        if not values:
            return self._fresh(low, high)
        is_natural = self._ranges.of(left)[0] >= 0
        cases = [
            self._fresh(low, high)
            if value == 0 and operation.divides
            else operation.z3_by_constant(z3, a, value, is_natural)
            for value in values
        ]
        result = cases[0]
        for value, case in zip(values[1:], cases[1:], strict=True):
            result = z3.If(b == value, case, result)
        return result

    def _values(self, expr: Expr) -> Sequence[int]:
        """List the values that a term may have, or none if they are too many to split into cases."""
        low, high = self._ranges.of(expr)
        if isinstance(expr, Var) and expr.choices:
            return [size for size in expr.choices if low <= size <= high]
        return range(low, high + 1) if high - low < 64 else ()
