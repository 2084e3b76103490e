"""How often a loop goes round, and its counter in an arbitrary round."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tritonlint.analysis.symbolic import casts
from tritonlint.analysis.symbolic.carried import increment
from tritonlint.analysis.symbolic.record import Origin
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import UNKNOWN, Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import I32, I64, U32, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Term, Var, flags, free, interval, limits_of, unwrapped


@dataclass(frozen=True)
class Rounds:
    number: Expr  # of this round, from 0
    count: Expr
    counter: Value
    running: Expr
    next_counter: tuple[Expr, ...] = ()


class Stepping(NamedTuple):
    """A carried integer that each round adds the same amount to."""

    holder: Term
    initial: Tile
    step: Expr


def unknown_rounds(state: State) -> Rounds:
    count = state.unknown_integer("a loop bound that is not modelled", 0, I64.high)
    number = state.space.variable("iteration", Kind.STEP, 0, build.sub(count, 1))
    return Rounds(number, count, UNKNOWN, build.lt(number, count))


def rounds_of(state: State, bounds: Sequence[Value]) -> Rounds:
    if not 1 <= len(bounds) <= 3:
        raise Unsupported
    tensors = [casts.to_tensor(each) for each in (*([0] if len(bounds) == 1 else []), *bounds, 1)[:3]]
    if any(each.dtype.kind == "float" for each in tensors) and state.dialect.checks_operand_types:
        state.refuse("a loop's bounds must be integers")
    if any(each.shape or not each.dtype.is_integer for each in tensors):
        raise Unsupported
    # The loop's test is signed whatever its bounds are, and Triton 2.0 always counts in 32 bits.
    dtype: DType = I64 if state.dialect.newest > (2, 0) and any(each.dtype.bits == 64 for each in tensors) else I32
    start, stop, step = (casts.observed(state, casts.cast(state, each, dtype)) for each in tensors)
    if tensors[1].dtype is U32 and stop in state.record.origins:
        state.record.origins[stop] = state.record.origins[stop]._replace(consequence=", so the loop never runs")
    if interval(step)[0] > 0:
        distance, stride = build.sub(stop, start), step
    elif isinstance(step, int) and step < 0:
        distance, stride = build.sub(start, stop), -step
    else:
        raise Unsupported
    number, count = _numbered(state, distance, stride, dtype)
    counter = build.add(start, build.mul(number, step))
    running = build.lt(counter, stop) if stride is step else build.lt(stop, counter)
    return Rounds(number, count, Tile(dtype, (), counter), running, (_following(state, dtype, counter, step),))


def _numbered(state: State, distance: Expr, stride: Expr, dtype: DType) -> tuple[Expr, Expr]:
    count = build.ceildiv(distance, stride)
    number: Expr = 0
    if flags(count) & HAZARD:
        # Exact bounds say nothing of the machine's, so only the loop's own test bounds the rounds.
        number = state.space.variable("iteration", Kind.STEP, 0, 2**dtype.bits)
    elif interval(count)[1] > 1:
        number = state.space.variable("iteration", Kind.STEP, 0, build.sub(count, 1))
        number.covers = (distance, stride) if isinstance(stride, Var) and stride.choices else None
    return number, build.maximum(count, 0)


def _following(state: State, dtype: DType, counter: Expr, step: Expr) -> Expr:
    exact = build.add(counter, step)
    following = casts.observed(state, Tile(dtype, (), exact))
    if isinstance(following, Term):
        state.record.origins.setdefault(exact, Origin(state.site, dtype, exact))
    return following


def rounds_while(state: State, test: Expr, stepping: Sequence[Stepping], changing: int) -> Rounds | None:
    """If the test compares a value that steps evenly with one that does not change, the loop counts."""
    comparison = test.args[0] if isinstance(test, Term) and test.op == "not" else test
    if not isinstance(comparison, Term) or comparison.op != "lt":
        return None
    inclusive = comparison is not test
    small, large = comparison.args[::-1] if inclusive else comparison.args
    for moving, limit, sign in ((small, large, 1), (large, small, -1)):
        wraps = limits_of(moving) if isinstance(moving, Term) and moving.op == "wrap" else None
        for holder, initial, step in stepping:
            dtype, stride = initial.dtype, build.mul(step, sign)
            lead = increment(unwrapped(moving), holder)
            if lead is None or (free(lead) | free(limit)) & changing or interval(stride)[0] <= 0:
                continue
            if wraps and wraps != (dtype.low, dtype.high):
                continue
            first = casts.observed(state, initial)
            start = build.add(first, lead)
            start = casts.observed(state, Tile(dtype, (), start)) if wraps else start
            distance = build.sub(limit, start) if sign > 0 else build.sub(start, limit)
            distance = build.add(distance, int(inclusive))
            number, count = _numbered(state, distance, stride, dtype)
            # The test alone would let a round run that comes after the loop's end, once its counter has wrapped.
            running = build.lt(build.mul(number, stride), distance) if flags(count) else 1
            watched = dict.fromkeys((first, start) if wraps else (first,))
            following = (_following(state, dtype, build.add(each, build.mul(number, step)), step) for each in watched)
            return Rounds(number, count, None, running, tuple(following))
    return None
