"""A loop's counter, and the values that it carries: in closed form where they step evenly, and widened otherwise."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..graph.dtypes import I32, I64, U32, DType
from ..prove import build
from ..prove.terms import HAZARD, Expr, Kind, Term, Var, flags, free, interval, opaque
from . import casts, shapes
from .record import Origin
from .state import State
from .values import UNKNOWN, Pointer, Tile, Unsupported, Window


@dataclass(frozen=True)
class Rounds:
    number: Expr  # of this round, from 0
    count: Expr
    counter: Any
    running: Expr
    next_counter: tuple[Expr, ...] = ()


def unknown_rounds(state: State) -> Rounds:
    count = state.unknown_integer("a loop bound that is not modelled", 0, I64.high)
    number = state.space.variable("iteration", Kind.STEP, 0, build.sub(count, 1))
    return Rounds(number, count, UNKNOWN, build.lt(number, count))


def rounds_of(state: State, bounds: list[Any]) -> Rounds:
    if not 1 <= len(bounds) <= 3:
        raise Unsupported
    tensors = [casts.to_tensor(each) for each in (*([0] if len(bounds) == 1 else []), *bounds, 1)[:3]]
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
    count = build.ceildiv(distance, stride)
    number: Expr = 0
    if flags(count) & HAZARD:
        # Exact bounds say nothing of the machine's, so only the loop's own test bounds the rounds.
        number = state.space.variable("iteration", Kind.STEP, 0, 2**dtype.bits)
    elif interval(count)[1] > 1:
        number = state.space.variable("iteration", Kind.STEP, 0, build.sub(count, 1))
        number.covers = (distance, stride) if isinstance(stride, Var) and stride.choices else None
    counter = build.add(start, build.mul(number, step))
    running = build.lt(counter, stop) if stride is step else build.lt(stop, counter)
    following = casts.observed(state, Tile(dtype, (), build.add(counter, step)))
    if isinstance(following, Term):
        state.record.origins.setdefault(
            following.args[0] if following.op == "wrap" else following,
            Origin(state.site, dtype, build.add(counter, step)),
        )
    return Rounds(number, build.maximum(count, 0), Tile(dtype, (), counter), running, (following,))


def parts_of(value: Any) -> tuple[Expr, ...]:
    """The terms in a value that a loop may change."""
    if isinstance(value, Tile):
        return (value.term,)
    if isinstance(value, Pointer):
        return (value.offset,)
    return value.offsets or () if isinstance(value, Window) else ()


def with_parts(value: Any, parts: list[Expr]) -> Any:
    if not parts:
        return UNKNOWN
    if isinstance(value, Tile):
        return Tile(value.dtype, value.shape, parts[0])
    return replace(value, offset=parts[0]) if isinstance(value, Pointer) else replace(value, offsets=tuple(parts))


def keeps_its_base(before: Any, after: Any) -> bool:
    """Whether `after` differs from `before` in its parts alone."""
    blank: list[Expr] = [0] * len(parts_of(before))
    if isinstance(before, Tile):
        return isinstance(after, Tile)
    return (
        type(before) is type(after)
        and len(parts_of(after)) == len(blank)
        and with_parts(before, blank) == with_parts(after, blank)
    )


def placeholder(state: State, value: Any) -> Term:
    """A part's value in some round."""
    if isinstance(value, Tile) and not value.dtype.is_integer:
        return opaque("carried")
    dtype = value.dtype if isinstance(value, Tile) else I64
    return state.unknown_integer(
        "a value that the loop changes", dtype.low, dtype.high, getattr(value, "shape", None) or ()
    )


def increment(update: Expr, before: Term) -> Expr | None:
    """`step`, if `update` is `before + step`."""
    if update is before:
        return 0
    if not isinstance(update, Term) or not isinstance(before, Var) or update.op not in ("add", "sub"):
        return None
    left, right = update.args
    if update.op == "add" and free(right) & before.bit:
        left, right = right, left
    inner = None if free(right) & before.bit else increment(left, before)
    return None if inner is None else build.build(update.op, inner, right)


def check_carried(state: State, name: str, before: Any, after: Any) -> None:
    if not isinstance(before, Tile | Pointer) or type(before) is not type(after) or None in (before.shape, after.shape):
        return
    setting = shapes.differing_setting(state, shapes.shape_of(before), shapes.shape_of(after))
    if setting is not None:
        complaint = f"the loop changes the shape of `{name}` from {{}} to {{}}"
        shapes.refuse_shapes(state, complaint, [shapes.shape_of(before), shapes.shape_of(after)], setting)
    if before.dtype is not after.dtype and "?" not in (before.dtype.kind, after.dtype.kind):
        state.refuse(f"the loop changes the type of `{name}` from {before.dtype} to {after.dtype}")
