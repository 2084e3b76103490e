"""A term's value at one point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .arithmetic import APPROXIMATE_DIVISION_ERROR, Undefined, apply, fused, wrapped
from .terms import Expr, Table, Term, Var

Point = dict[Var, int]


class Evaluator:
    """Exact arithmetic, or with `machine` the machine's. `lean` picks one of the floats that hardware may give."""

    def __init__(self, point: Mapping[Var, int], machine: bool = False, lean: int = 0) -> None:
        self.values: dict[Term, Any] = dict(point)  # type: ignore[arg-type]
        self.machine = machine
        self.lean = lean

    def __call__(self, expr: Expr) -> Any:
        if not isinstance(expr, Term):
            return expr
        if (value := self.values.get(expr)) is None:
            value = self.values[expr] = self._compute(expr.op, expr.args)
        return value

    def holds(self, conditions: Iterable[Expr]) -> bool:
        try:
            return all(map(self, conditions))
        except Undefined:
            return False

    def _compute(self, op: str, args: tuple[Any, ...]) -> Any:
        if op == "where":
            return self(args[1] if self(args[0]) else args[2])
        if op == "and":
            return self(args[0]) and self(args[1])
        if op in ("var", "opaque"):
            raise Undefined(op)
        operands = [self(arg) for arg in args]
        if op == "wrap" and self.machine:
            value, low, high, saturates = operands
            return min(max(value, low), high) if saturates else wrapped(value, low, high)
        if op == "fmuladd" and self.lean:
            return fused(*operands)
        if op == "fdiv_approximate":
            return apply(op, *operands) * (1 + self.lean * APPROXIMATE_DIVISION_ERROR)
        return apply(op, *operands)


def element_of(table: Table, point: Mapping[Var, int]) -> int | None:
    try:
        position = Evaluator(point)(table.position)
    except Undefined:
        return None
    return table.values[position] if 0 <= position < len(table.values) else None


def admitted(point: Point) -> bool:
    """Whether every variable lies within its bounds."""
    value = Evaluator(point)
    try:
        return all(
            given in var.choices if var.choices else value(var.low) <= given <= value(var.high)
            for var, given in point.items()
        )
    except Undefined:
        return False
