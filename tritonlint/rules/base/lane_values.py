"""Says what can be said of a data value in one lane, without knowing the data.

A masked load with `other=0` gives a padding lane 0, so `exp` of it is 1, which would spoil a sum. The same lane of an
unmasked load gives `Vague.DATA`. Floats are not rounded here, since it only matters whether a value is neutral.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from tritonlint.analysis.symbolic.record import Accumulated, Loaded, Sink
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term, Var, subterms


class Vague(Enum):
    DATA = "follows what is in memory"
    UNSURE = "not known"


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(("add", "fadd"), operator.add),
    **dict.fromkeys(("sub", "fsub"), operator.sub),
    **dict.fromkeys(("mul", "fmul"), operator.mul),
    **dict.fromkeys(("fdiv", "fdiv_approximate"), operator.truediv),
    "min": min,
    "max": max,
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "abs": abs,
    "exp": math.exp,
    "cos": math.cos,
    "sin": math.sin,
    "tanh": math.tanh,
    "sqrt": math.sqrt,
    "erf": math.erf,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    **dict.fromkeys(("cast", "float", "modular", "wrap"), lambda x: x),
}
_DEEPEST_CARRIED = 8  # reductions and loops within each other
_DEEPEST = 200


class LaneValues:
    """Call it with a term to get its value at the point: a number, or a `Vague`."""

    def __init__(self, point: Point) -> None:
        self._exact = Evaluator(point)
        self._known: dict[Term, Any] = {}

    def __call__(self, expr: Expr, depth: int = 0) -> Any:
        if not isinstance(expr, Term):
            return expr
        if expr not in self._known:
            self._known[expr] = Vague.UNSURE if depth > _DEEPEST else self._compute(expr, depth + 1)
        return self._known[expr]

    def _compute(self, term: Term, depth: int) -> Any:
        if not term.flags & OPAQUE:
            try:
                return self._exact(term)
            except Undefined:
                pass
        op, args, source = term.operation, term.args, term.source
        if isinstance(source, Loaded) or op == "combined":
            return Vague.DATA
        if isinstance(source, Accumulated):
            self._known[source.before] = self(source.initial, depth)
            return self(source.update, depth)
        if op == "undefined":
            return 0  # what the hardware leaves in a masked load, so the kindest guess
        if op == "where":
            test = self(args[0], depth)
            return Vague.UNSURE if isinstance(test, Vague) else self(args[1] if test else args[2], depth)
        if op == "fmuladd":
            return _combined("add", _combined("mul", self(args[0], depth), self(args[1], depth)), self(args[2], depth))
        if op in _BINARY:
            return _combined(op, self(args[0], depth), self(args[1], depth))
        if op not in _UNARY:
            return Vague.UNSURE
        operand = self(args[0], depth)
        try:
            return operand if isinstance(operand, Vague) else _UNARY[op](operand)
        except (ArithmeticError, ValueError):
            return Vague.UNSURE


def _combined(op: str, a: Any, b: Any) -> Any:
    """Apply a binary operation to operands that may be vague."""
    if (op.endswith("mul") and 0 in (a, b)) or ("div" in op and a == 0):
        return 0
    if Vague.UNSURE in (a, b) or (op.endswith("sub") and a is b is Vague.DATA):
        return Vague.UNSURE
    if Vague.DATA in (a, b):
        return Vague.DATA
    try:
        return _BINARY[op](a, b)
    except ArithmeticError:
        return Vague.UNSURE


def determinants(value: Expr, depth: int = 0) -> Iterator[Expr]:
    """Yield the index terms that a value follows from. Two lanes that agree on all of these have the same value."""
    parts: list[object] = [value]
    if isinstance(value, Term) and value.flags & OPAQUE:
        opaque_terms = subterms(value, lambda term: term.flags & OPAQUE)
        parts = [part for term in opaque_terms for part in (*term.args, term.source)]
    for part in parts:
        if isinstance(part, Loaded):
            yield part.offset
        elif isinstance(part, Sink | Accumulated) and depth < _DEEPEST_CARRIED:
            yield from determinants(part.value if isinstance(part, Sink) else part.update, depth + 1)
        elif isinstance(part, Term) and not part.flags & OPAQUE:
            data = [term for term in subterms(part) if isinstance(term, Var) and term.kind is Kind.DATA]
            if data:
                yield from (var.source.offset for var in data if isinstance(var.source, Loaded))
            else:
                yield part
