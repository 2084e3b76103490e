"""Comparisons of floats that a hand-written kernel has loaded, as the masks of a compaction are.

The floats themselves are not modelled, so such a comparison is a new variable. Two things are known of it all the same:

    v = tl.load(x + i, mask=i < n, other=0.0)
    tl.store(out + tl.cumsum((v > 0).to(tl.int32), 0) - 1, v, mask=v > 0)

Both `v > 0` are one variable, and it is false wherever `i < n` is.
"""

from __future__ import annotations

import math
from collections.abc import Hashable

from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.constexprs import COMPARISONS
from tritonlint.core.language.values import Block
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Term, flags

_LANE_BY_LANE = frozenset({"where", "cast", "abs", "fadd", "fsub", "fmul", "fdiv"})
_IN_EVERY_FLOAT_TYPE = (-1, 0, 1)
_DEEPEST = 6


class FloatTests:
    def __init__(self, state: State) -> None:
        self._state = state
        self._made: dict[Hashable, Expr] = {}

    def compare(self, op: str, a: Block, b: Block) -> Expr | None:
        """Returns the comparison, or None if nothing more is known of it than of any other."""
        marks = flags(a.handle) | flags(b.handle)
        if self._state.is_generated or marks != OPAQUE or not (_is_loaded(a.handle) and _is_loaded(b.handle)):
            return None
        key = (op, a.dtype, a.shape, _identity(a.handle), _identity(b.handle))
        if key not in self._made:
            test = self._state.result(BOOL, a.shape, COMPARISONS[op](a.handle, b.handle))
            if (padding := _padding(a.handle)) and (bound := _number(b.handle)) is not None:
                live, other = padding
                is_true = COMPARISONS[op](other, bound)
                test = build.either(build.negate(live), test) if is_true else build.both(live, test)
            self._made[key] = test
        return self._made[key]


def _operation(term: Expr) -> str:
    return term.operation if isinstance(term, Term) and term.op == "opaque" else ""


def _is_loaded(term: Expr, depth: int = _DEEPEST) -> bool:
    """Tells whether a float is made lane by lane from loads. Any other may keep its term when its lanes are moved."""
    if not isinstance(term, Term) or _operation(term) in ("", "load", "undefined"):
        return True
    return depth > 0 and term.operation in _LANE_BY_LANE and all(_is_loaded(part, depth - 1) for part in term.args)


def _identity(term: Expr) -> Hashable:
    """Returns what is equal for two spellings of one float. Each spelling of an opaque float has a term of its own."""
    if isinstance(term, Term) and _operation(term) == "abs":
        return "abs", _identity(term.args[0])
    if isinstance(term, Term) and _operation(term) == "cast" and not isinstance(term.args[0], Term):
        return "cast", term.args[0]
    return term


def _number(term: Expr) -> float | None:
    """Returns the value of a constant. That of a narrow type is not rounded yet, so it counts only if it is exact."""
    if not isinstance(term, Term):
        return None if math.isnan(term) else float(term)
    number = _number(term.args[0]) if _operation(term) == "cast" else None
    return number if number in _IN_EVERY_FLOAT_TYPE else None


def _padding(term: Expr) -> tuple[Expr, float] | None:
    """Returns a mask, and the constant that a float is wherever that mask is false."""
    operation = _operation(term)
    if not isinstance(term, Term) or operation not in ("where", "cast", "abs"):
        return None
    if operation == "where":
        other = _number(term.args[2])
        return None if other is None else (term.args[0], other)
    if (padding := _padding(term.args[0])) is None:
        return None
    live, other = padding
    if operation == "abs":
        return live, abs(other)
    return padding if other in _IN_EVERY_FLOAT_TYPE else None
