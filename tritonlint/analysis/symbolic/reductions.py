"""Operations across lanes: reductions, scans, sorts and matrix products."""

from __future__ import annotations

import math

from tritonlint.analysis.symbolic import casts, shapes
from tritonlint.analysis.symbolic.record import Sink
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Shape, Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import ANY, BF16, FP32, FP64, I32, U32, DType
from tritonlint.core.language.dialect import Version
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Var, fits, flags, free, interval, opaque


def reduced(state: State, value: Value, axis: Value, keep_dims: Value, kind: str, dtype: DType | None = None) -> Tile:
    if not isinstance(value, Tile) or not (axis is None or isinstance(axis, int)) or not isinstance(keep_dims, int):
        raise Unsupported
    rank, dtype = len(value.shape), dtype or value.dtype
    if axis is not None and not -rank <= axis < rank:
        shapes.refuse_shapes(state, f"a block of shape {{}} has no axis {axis} to reduce", [value.shape], None)
    gone = range(rank) if axis is None else [axis % rank]
    lanes = sum(lane.bit for at, lane in enumerate(state.lanes(value.shape)) if at in gone and isinstance(lane, Var))
    sink = Sink(state.site, value.term, state.flow, kind, value.dtype, lanes)
    state.record.sinks.append(sink)
    state.barriers += 1  # the lanes exchange values
    shape: Shape = tuple(
        1 if at in gone else extent for at, extent in enumerate(value.shape) if keep_dims or at not in gone
    )
    if not dtype.is_integer:
        result = opaque("reduced", source=sink)
        result.free = free(value.term) & ~lanes
        return Tile(dtype, shape, result)
    number = _integer(state, kind, value, dtype, shape, math.prod(interval(value.shape[at])[1] for at in gone))
    number.source = sink
    return Tile(dtype, shape, number)


def _integer(state: State, kind: str, operand: Tile, dtype: DType, shape: Shape, count: int) -> Var:
    """What combining up to `count` of the operand's lanes gives."""
    low, high = dtype.low, dtype.high
    if operand.dtype.is_integer and kind in ("sum", "max", "min", "sorted"):
        is_exact = not flags(operand.term) and fits(operand.term, operand.dtype.low, operand.dtype.high)
        least, most = interval(operand.term) if is_exact else (operand.dtype.low, operand.dtype.high)
        if kind == "sum":
            least, most = min(least, least * count), max(most, most * count)
        if low <= least and most <= high:
            low, high = least, most
    return state.unknown_integer("a computed value", low, high, shape, Kind.DATA)


def _summed_as(dtype: DType) -> DType:
    return dtype if not dtype.is_integer or dtype.bits >= 32 else I32 if dtype.kind == "int" else U32


def _asked_for(dtype: Value) -> DType | None:
    if dtype is not None and not isinstance(dtype, DType):
        raise Unsupported
    return dtype


def total(state: State, input: Value, axis: Value = None, keep_dims: Value = False, dtype: Value = None) -> Tile:
    value = casts.to_tensor(input)
    if asked := _asked_for(dtype):
        return reduced(state, casts.cast(state, value, asked), axis, keep_dims, "sum")
    narrow_before_3_3 = value.dtype.bits < 32 and state.dialect.oldest < (3, 3)
    return reduced(state, value, axis, keep_dims, "sum", ANY if narrow_before_3_3 else _summed_as(value.dtype))


def extreme(
    kind: str,
    state: State,
    input: Value,
    axis: Value = None,
    return_indices: Value = False,
    return_indices_tie_break_left: Value = True,
    keep_dims: Value = False,
) -> Value:
    value = casts.to_tensor(input)
    if not isinstance(return_indices, int):
        raise Unsupported

    def result_in(release: Version) -> DType:
        if release < (3, 3):
            return ANY
        if return_indices:
            return FP32 if value.dtype is BF16 and release < (3, 9) else value.dtype
        return I32 if value.dtype.is_integer else FP32

    is_kept = value.dtype.bits >= 32 or value.dtype is ANY
    result = reduced(state, value, axis, keep_dims, kind, value.dtype if is_kept else state.dialect.agreed(result_in))
    if not return_indices:
        return result
    count = build.fold(build.mul, value.shape, 1) if not isinstance(axis, int) else value.shape[axis]
    where = state.unknown_integer("a computed value", 0, build.sub(count, 1), result.shape, Kind.DATA)
    return result, Tile(I32, result.shape, where)


def position(
    kind: str, state: State, input: Value, axis: Value, tie_break_left: Value = True, keep_dims: Value = False
) -> Value:
    both = extreme(kind, state, input, axis, True, tie_break_left, keep_dims)
    assert isinstance(both, tuple)
    return both[1]


def plain(
    kind: str, state: State, input: Value, axis: Value = None, keep_dims: Value = False, *, dim: Value = None
) -> Tile:
    return reduced(state, input, axis if dim is None else dim, keep_dims, kind)


def several(kinds: tuple[str, ...], state: State, *args: Value, **options: Value) -> tuple[Tile, ...]:
    """Helpers that reduce several blocks along one axis. An empty kind has no neutral value of its own."""
    if len(args) < len(kinds):
        raise Unsupported
    axis = options.get("dim", args[len(kinds)] if len(args) > len(kinds) else None)
    shape, aligned = shapes.broadcast(state, *map(casts.to_tensor, args[: len(kinds)]))
    return tuple(
        reduced(state, shapes.with_shape(v, shape), axis, False, k) for v, k in zip(aligned, kinds, strict=True)
    )


def generic(
    state: State, input: Value, axis: Value, combine_fn: Value = None, keep_dims: Value = False, **_: Value
) -> Value:
    if isinstance(input, tuple):
        return tuple(reduced(state, each, axis, keep_dims, "") for each in input)
    return reduced(state, input, axis, keep_dims, "")


def scan(state: State, input: Value, *_: Value, **__: Value) -> Value:
    if isinstance(input, tuple):
        return tuple(scan(state, each) for each in input)
    value = casts.to_tensor(input)
    return _across_lanes(state, "", value, value.dtype, value.shape)


def _across_lanes(state: State, kind: str, value: Tile, dtype: DType, shape: Shape, count: Expr = 1) -> Tile:
    state.barriers += 1
    if not dtype.is_integer:
        return state.data(dtype, shape, "unknown", value.term)
    if flags(value.term) & HAZARD:
        state.record.sinks.append(Sink(state.site, value.term, state.flow))
    return Tile(dtype, shape, _integer(state, kind, value, dtype, shape, interval(count)[1]))


def running(
    kind: str, state: State, input: Value, axis: Value = 0, reverse: Value = False, dtype: Value = None
) -> Tile:
    """`tl.cumsum` widens as `tl.sum` does from some release after 3.3, and `tl.cumprod` from 3.9."""
    value = casts.to_tensor(input)

    def result_in(release: Version) -> DType:
        if value.dtype is BF16:
            return FP32 if release < (3, 9) else BF16
        if release >= ((3, 6) if kind == "sum" else (3, 9)):
            return _summed_as(value.dtype)
        is_unsure = kind == "sum" and release > (3, 3) and _summed_as(value.dtype) is not value.dtype
        return ANY if is_unsure else value.dtype

    if asked := _asked_for(dtype):
        value = casts.cast(state, value, asked)
    count = value.shape[shapes.axis_of(axis, len(value.shape))]
    return _across_lanes(state, kind, value, asked or state.dialect.agreed(result_in), value.shape, count)


def sort(state: State, x: Value, dim: Value = None, descending: Value = False) -> Tile:
    value = casts.to_tensor(x)
    return _across_lanes(state, "sorted", value, value.dtype, value.shape)


def topk(state: State, x: Value, k: Value, dim: Value = None, descending: Value = True) -> Tile:
    value = casts.to_tensor(x)
    dtype = ANY if k == 1 and value.dtype.bits < 32 else value.dtype  # it is `tl.max` then, in some releases
    return _across_lanes(state, "sorted", value, dtype, shapes.as_shape(state, (*value.shape[:-1], k)))


def softmax(state: State, x: Value, *_: Value, **__: Value) -> Tile:
    value = casts.to_tensor(x)
    return _across_lanes(state, "", value, value.dtype if value.dtype.bits >= 32 else ANY, value.shape)


def histogram(state: State, input: Value, num_bins: Value, mask: Value = None) -> Tile:
    value = casts.to_tensor(input)
    ones = Tile(I32, value.shape, state.unknown_integer("a computed value", 0, 1))
    state.record.sinks.append(Sink(state.site, value.term, state.flow))
    return _across_lanes(
        state, "sum", ones, I32, shapes.as_shape(state, num_bins), build.fold(build.mul, ones.shape, 1)
    )


def combined(state: State, values: tuple[Value, ...], like: tuple[int, ...]) -> tuple[Tile, ...]:
    """Helpers that combine blocks lane by lane, with results typed like some of their operands."""
    if len(values) <= max(like):
        raise Unsupported
    shape, tensors = shapes.broadcast(state, *map(casts.to_tensor, values))
    return tuple(state.data(tensors[at].dtype, shape, "combined", *(each.term for each in tensors)) for at in like)


def dot(
    state: State, input: Value, other: Value, acc: Value = None, *_: Value, out_dtype: Value = None, **__: Value
) -> Tile:
    left, right = casts.to_tensor(input), casts.to_tensor(other)
    a, b = left.shape, right.shape
    if len(a) != len(b) or len(a) < 2:
        shapes.refuse_shapes(state, "tl.dot cannot multiply blocks of shape {} and {}", [a, b], None)
    if (setting := shapes.differing_setting(state, (*a[:-2], a[-1]), b[:-1])) is not None:
        shapes.refuse_shapes(state, "tl.dot cannot multiply blocks of shape {} and {}", [a, b], setting)
    types = {left.dtype, right.dtype}
    if len(types) > 1 and ANY not in types and not all(dtype.is_fp8 for dtype in types):
        state.refuse(f"tl.dot needs operands of one type, not {left.dtype} and {right.dtype}")
    if ANY not in types and state.meta.device_type == "cuda":
        least = state.dialect.shortest_dot(left.dtype.bits)
        if isinstance(a[-1], int) and a[-1] < least:
            complaint = f"tl.dot of {left.dtype} needs an inner extent of {least} or more, not {{}} by {{}}"
            shapes.refuse_shapes(state, complaint, [a, b], None)
    shape = (*a[:-1], b[-1])
    if not isinstance(acc, Tile):
        return state.data(_product_type(left.dtype, out_dtype) if acc is None else ANY, shape, "unknown")
    if (setting := shapes.differing_setting(state, acc.shape, shape)) is not None:
        complaint = "an accumulator of shape {} does not fit a product of shape {}"
        shapes.refuse_shapes(state, complaint, [acc.shape, shape], setting)
    return state.data(acc.dtype, shape, "unknown")


def _product_type(operands: DType, asked: Value) -> DType:
    if operands.is_integer:
        return I32
    if operands in (ANY, FP64):
        return operands
    if asked is None or not (operands.name == "fp16" or operands.is_fp8):
        return FP32
    return asked if isinstance(asked, DType) else ANY


def dot_scaled(
    state: State,
    lhs: Value,
    lhs_scale: Value,
    lhs_format: Value,
    rhs: Value,
    rhs_scale: Value,
    rhs_format: Value,
    acc: Value = None,
    *_: Value,
    **options: Value,
) -> Tile:
    if isinstance(acc, Tile):
        return state.data(FP32, acc.shape, "unknown")
    if any(name.endswith("k_pack") for name in options):
        raise Unsupported
    return state.data(FP32, (*shapes.shape_of(lhs)[:-1], *shapes.shape_of(rhs)[-1:]), "unknown")
