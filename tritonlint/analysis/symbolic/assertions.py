"""Asserts: at run time they bound what later lanes do, and at compile time which block sizes are launched."""

from __future__ import annotations

from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Tile, Value
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Term, Var, free


class Pruned(Exception):
    """A static assert fails for this setting, so the tuner drops it."""


def device_assert(state: State, cond: Value, msg: Value = "", mask: Value = None) -> None:
    if not isinstance(cond, Tile) or cond.dtype is not BOOL or not state.meta.checks_asserts:
        return
    if mask is None or (isinstance(mask, Tile) and mask.dtype is BOOL):
        holds = cond.term if mask is None else build.either(cond.term, build.negate(mask.term))
        state.flow = state.flow._replace(asserts=(*state.flow.asserts, holds))


def static_assert(state: State, cond: Value, msg: Value = "") -> None:
    if not isinstance(cond, int | Term) or not state.is_surely_compiled():
        return
    blocks = state.space.bits[Kind.BLOCK]
    holds = build.negate(build.eq(cond, 0))
    if holds == 1 or free(holds) & ~blocks:
        return
    # Triton compiles both sides of a branch at run time, so only those on block sizes can skip an assert.
    reached = build.fold(build.both, (each for each in state.flow.path if free(each) and not free(each) & ~blocks), 1)
    fact = build.either(build.negate(reached), holds)
    if state.has_a_setting([*state.static_asserts, fact]):
        state.static_asserts += [fact, *_orderings(fact)]
        return
    if len(state.meta.without_launch) > 1:
        raise Pruned
    state.refuse(f"this static assert fails{' at every block size' if isinstance(fact, Term) else ''}")


def _orderings(fact: Expr) -> list[Expr]:
    """`A % B == 0` again as `B <= A`, which intervals can use."""
    tests = (each.args for each in build.conjuncts([fact]) if isinstance(each, Term) and each.op == "eq")
    divided = (a.args for a, b in tests if b == 0 and isinstance(a, Term) and a.op == "floormod")
    return [build.le(divisor, whole) for whole, divisor in divided if _is_positive(whole) and _is_positive(divisor)]


def _is_positive(size: Expr) -> bool:
    return size.range[0] > 0 if isinstance(size, Var) else isinstance(size, int) and size > 0
