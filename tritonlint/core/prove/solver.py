"""The last resort: z3, under a deterministic limit on its work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import z3

from tritonlint import limits
from tritonlint.core.prove.evaluate import Point
from tritonlint.core.prove.ranges import Ranges
from tritonlint.core.prove.terms import OPAQUE, Expr, Table, Term, Var, fits, limits_of

Z3 = Any  # an expression of z3, which has no types
_LONGEST_TABLE = 128


class GaveUp(Exception):
    """The solver's budget is spent."""


def solve(variables: list[Var], conditions: Sequence[Expr], fixed: Mapping[Var, int], ranges: Ranges) -> Point | None:
    """A point that may meet the conditions (floats and bit operations are only bounded), or None if none does."""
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
        op, args = term.op, term.args
        if op in ("and", "or", "not"):
            return {"and": z3.And, "or": z3.Or, "not": z3.Not}[op](*map(self.truth, args))
        if op not in ("lt", "eq") and not term.flags & OPAQUE:
            return self.number(term) != 0
        if term.flags & OPAQUE or any(isinstance(self._ranges.of(arg)[0], float) for arg in args):
            return self._fresh(0, 1) == 1
        a, b = map(self.number, args)
        return a < b if op == "lt" else a == b

    def number(self, expr: Expr) -> Z3:
        if not isinstance(expr, Term):
            return z3.IntVal(expr, self.context)
        if expr not in self._numbers:
            low, high = self._ranges.of(expr)
            decided = low == high and not isinstance(expr, Var)
            self._numbers[expr] = self.number(low) if decided else self._encode_number(expr, low, high)
        return self._numbers[expr]

    def elements(self, var: Var, table: Table) -> list[Z3]:
        """That the value is the table's, if few elements can be meant. One outside its range is never really read."""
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
        op, args = term.op, term.args
        if op in ("lt", "eq", "and", "or", "not"):
            return z3.If(self.truth(term), self.number(1), self.number(0))
        if op in ("wrap", "within"):
            return self.number(args[0])
        if op == "where":
            return z3.If(self.truth(args[0]), self.number(args[1]), self.number(args[2]))
        if op == "modular":
            first, last = limits_of(term)
            return (self.number(args[0]) - first) % (last - first + 1) + first
        if op == "abs":
            return z3.If(self.number(args[0]) < 0, -self.number(args[0]), self.number(args[0]))
        if op not in ("add", "tile", "sub", "min", "max", "mul", "div", "mod", "floordiv", "floormod"):
            return self._fresh(low, high)
        a, b = self.number(args[0]), self.number(args[1])
        if op in ("add", "tile", "sub"):
            return a - b if op == "sub" else a + b
        if op in ("min", "max"):
            return z3.If(a < b, a, b) if op == "min" else z3.If(a < b, b, a)
        return self._product(term, a, b, low, high)

    def _product(self, term: Term, a: Z3, b: Z3, low: int, high: int) -> Z3:
        """Stays linear: a factor or divisor with few values is split into cases, and any other is left free."""
        left, right = term.args
        if term.op == "mul" and len(self._values(left) or range(99)) < len(self._values(right) or range(99)):
            a, b, right = b, a, left
        values = self._values(right)
        if not values:
            return self._fresh(low, high)
        natural = self._ranges.of(left)[0] >= 0
        cases = [
            self._fresh(low, high) if v == 0 and term.op != "mul" else _by_constant(term.op, a, v, natural)
            for v in values
        ]
        result = cases[0]
        for value, case in zip(values[1:], cases[1:], strict=True):
            result = z3.If(b == value, case, result)
        return result

    def _values(self, expr: Expr) -> Sequence[int]:
        low, high = self._ranges.of(expr)
        if isinstance(expr, Var) and expr.choices:
            return [size for size in expr.choices if low <= size <= high]
        return range(low, high + 1) if high - low < 64 else ()


def _by_constant(op: str, a: Z3, b: int, natural: bool) -> Z3:
    if op == "mul":
        return a * b
    if op.startswith("floor"):
        quotient = a / b if b > 0 else (-a) / -b
    else:
        magnitude = a / abs(b) if natural else z3.If(a >= 0, a / abs(b), -((-a) / abs(b)))
        quotient = magnitude if b > 0 else -magnitude
    return quotient if op.endswith("div") else a - b * quotient
