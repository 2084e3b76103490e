"""How often a loop goes round, and its counter in an arbitrary round.

For `for i in range(2, n, 3)`, the rounds are numbered 0 to ceil((n - 2) / 3) - 1, and the counter is 2 + 3 * number.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tritonlint.analysis.symbolic.carried import increment
from tritonlint.analysis.symbolic.casts import observed
from tritonlint.analysis.symbolic.record import Origin
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import I64, DType
from tritonlint.core.language.builder import Bounds
from tritonlint.core.language.values import UNKNOWN, Block, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Term, Var, flags, free, interval, limits_of, unwrapped


@dataclass(frozen=True)
class Rounds:
    number: Expr  # of this round, from 0
    count: Expr
    counter: Value
    running: Expr  # the condition under which this round runs
    next_counter: tuple[Expr, ...] = ()  # the values that the loop's test sees next, which must not wrap


class Stepping(NamedTuple):
    """A carried integer that each round adds the same amount to."""

    placeholder: Term
    dtype: DType
    initial: Expr
    step: Expr


def unknown_rounds(state: State) -> Rounds:
    count = state.unknown_integer("a loop bound that is not modelled", 0, I64.high)
    number = state.space.variable("iteration", Kind.STEP, 0, build.sub(count, 1))
    return Rounds(number, count, UNKNOWN, build.lt(number, count))


def rounds_of_range(state: State, bounds: Bounds) -> Rounds:
    dtype, origins = bounds.start.dtype, state.record.origins
    start, stop, step = (observed(state, bound.handle, dtype) for bound in (bounds.start, bounds.stop, bounds.step))
    if bounds.was_unsigned and stop in origins:
        origins[stop] = origins[stop]._replace(consequence=", so the loop never runs")
    counts_up = interval(step)[0] > 0
    if not counts_up and not (isinstance(step, int) and step < 0):
        return unknown_rounds(state)
    distance, stride = (build.sub(stop, start), step) if counts_up else (build.sub(start, stop), build.sub(0, step))
    number, count = _numbered(state, distance, stride, dtype)
    counter = build.add(start, build.mul(number, step))
    running = build.lt(counter, stop) if counts_up else build.lt(stop, counter)
    return Rounds(number, count, Block(dtype, (), counter), running, (_following(state, dtype, counter, step),))


def _numbered(state: State, distance: Expr, stride: Expr, dtype: DType) -> tuple[Expr, Expr]:
    """Returns the number of an arbitrary round, and how many there are."""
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
    following = observed(state, exact, dtype)
    if isinstance(following, Term):
        state.record.origins.setdefault(exact, Origin(state.site, dtype, exact))
    return following


def rounds_of_while(state: State, test: Expr, stepping: Sequence[Stepping], changing: int) -> Rounds | None:
    """Counts a loop whose test compares a value that steps evenly with one that does not change.

    `changing` has the bits of the variables that differ from round to round.
    """
    comparison = test.args[0] if isinstance(test, Term) and test.op == "not" else test
    if not isinstance(comparison, Term) or comparison.op != "lt":
        return None
    is_inclusive = comparison is not test  # `a <= b` is spelled `not b < a`
    small, large = comparison.args[::-1] if is_inclusive else comparison.args
    for moving, limit, sign in ((small, large, 1), (large, small, -1)):
        wraps = limits_of(moving) if isinstance(moving, Term) and moving.op == "wrap" else None
        for placeholder, dtype, initial, step in stepping:
            stride, lead = build.mul(step, sign), increment(unwrapped(moving), placeholder)
            if lead is None or (free(lead) | free(limit)) & changing or interval(stride)[0] <= 0:
                continue
            if wraps and wraps != (dtype.low, dtype.high):
                continue
            first = observed(state, initial, dtype)
            start = observed(state, build.add(first, lead), dtype) if wraps else build.add(first, lead)
            distance = build.sub(limit, start) if sign > 0 else build.sub(start, limit)
            distance = build.add(distance, int(is_inclusive))
            number, count = _numbered(state, distance, stride, dtype)
            # The test alone would let a round run that comes after the loop's end, once its counter has wrapped.
            running = build.lt(build.mul(number, stride), distance) if flags(count) else 1
            watched = dict.fromkeys((first, start) if wraps else (first,))
            following = [_following(state, dtype, build.add(value, build.mul(number, step)), step) for value in watched]
            return Rounds(number, count, None, running, tuple(following))
    return None
