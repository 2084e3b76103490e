"""Computes a term's value at one point, in exact arithmetic or in the machine's. Witnesses are replayed with it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from tritonlint.core.prove.arithmetic import TermNumber, Undefined
from tritonlint.core.prove.operations import (
    OPERATIONS,
    TRANSPARENT,
    apply,
    apply_on_machine,
)
from tritonlint.core.prove.terms import Expr, Table, Term, Var, subterms

Point = dict[Var, int]
_TOTAL = {op: OPERATIONS[op].value for op in ("add", "sub", "mul", "min", "max", "lt", "eq")}  # these cannot fail


class Evaluator:
    """Call it with a term to get the value, or Undefined.

    It computes exactly, or with `machine` as a GPU does. `lean` then picks one of the floats that hardware may give.
    """

    def __init__(self, point: Mapping[Var, int], machine: bool = False, lean: int = 0) -> None:
        self.values: dict[Term, TermNumber] = dict(point.items())
        self.machine = machine
        self.lean = lean

    def __call__(self, expr: Expr) -> TermNumber:
        if not isinstance(expr, Term):
            return expr
        if (value := self.values.get(expr)) is None:
            value = self.values[expr] = self._compute(expr)
        return value

    def holds(self, conditions: Iterable[Expr]) -> bool:
        try:
            return all(map(self, conditions))
        except Undefined:
            return False

    def _compute(self, term: Term) -> TermNumber:
        op, args = term.op, term.args
        if total := _TOTAL.get(op):
            return total(self(args[0]), self(args[1]))
        if op == "where":
            return self(args[1] if self(args[0]) else args[2])
        if op == "and":
            return self(args[0]) and self(args[1])
        if op in ("var", "opaque"):
            raise Undefined(op)
        if self.machine:
            return apply_on_machine(op, self.lean, *map(self, args))
        if op in TRANSPARENT:
            return self(args[0])
        return apply(op, *map(self, args))


class Extended(Evaluator):
    """Evaluates at a point with one more variable. What does not depend on that is computed only once."""

    def __init__(self, base: Evaluator, var: Var, value: int) -> None:
        self.values, self.machine, self.lean = {var: value}, False, 0
        self._base, self._bit = base, var.bit

    def __call__(self, expr: Expr) -> TermNumber:
        if not isinstance(expr, Term):
            return expr
        if (value := self.values.get(expr)) is None:
            is_new = expr.free & self._bit and expr.op != "var"
            value = self.values[expr] = self._compute(expr) if is_new else self._base(expr)
        return value


def needs(expr: Expr, variables: Collection[Var]) -> bool:
    """Whether every evaluation of `expr` reads one of the variables."""
    needy, bits = set[Expr](variables), sum(var.bit for var in variables)
    for term in subterms(expr, lambda term: term.free & bits):
        read = [arg in needy for arg in (term.args[:1] if term.op == "and" or term.op in TRANSPARENT else term.args)]
        if (read[0] or all(read[1:])) if term.op == "where" else any(read):
            needy.add(term)
    return expr in needy


def element_of(table: Table, point: Mapping[Var, int]) -> int | None:
    """Return the element that the table's position picks at this point, if there is one."""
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
