"""Operations across lanes: reductions, scans, sorts and matrix products."""

from __future__ import annotations

from typing import Any

from ..graph.dtypes import ANY, FP32, FP64, I32, U32, DType
from ..prove.terms import Var, opaque
from . import casts, shapes
from .record import Sink
from .state import State
from .values import Shape, Tile, Unsupported


def reduced(state: State, value: Any, axis: Any, keep_dims: Any, kind: str, dtype: DType | None = None) -> Tile:
    if not isinstance(value, Tile):
        raise Unsupported
    rank = len(value.shape)
    if axis is not None and (not isinstance(axis, int) or not -rank <= axis < rank):
        if not isinstance(axis, int):
            raise Unsupported
        shapes.refuse_shapes(state, f"a block of shape {{}} has no axis {axis} to reduce", [value.shape], None)
    gone = range(rank) if axis is None else [axis % rank]
    lanes = sum(lane.bit for at, lane in enumerate(state.lanes(value.shape)) if at in gone and isinstance(lane, Var))
    sink = Sink(state.site, value.term, state.flow, kind, value.dtype, lanes)
    state.record.sinks.append(sink)
    state.barriers += 1  # the lanes exchange values
    shape: Shape = tuple(
        1 if at in gone else extent for at, extent in enumerate(value.shape) if keep_dims or at not in gone
    )
    result = opaque("reduced", sink)
    result.free = getattr(value.term, "free", 0) & ~lanes
    return state.tensor(dtype or value.dtype, shape, result)


def _widened(dtype: DType, floats_too: bool) -> DType:
    if dtype is ANY or dtype.bits >= 32:
        return dtype
    return (
        (FP32 if floats_too else dtype) if dtype.kind == "float" else I32 if dtype.kind == "int" or floats_too else U32
    )


def total(state: State, input: Any, axis: Any = None, keep_dims: Any = False, dtype: Any = None) -> Tile:
    value = casts.to_tensor(input)
    narrow_before_3_3 = value.dtype.bits < 32 and state.dialect.oldest < (3, 3)
    return reduced(
        state, value, axis, keep_dims, "sum", dtype or (ANY if narrow_before_3_3 else _widened(value.dtype, False))
    )


def extreme(
    state: State,
    kind: str,
    input: Any,
    axis: Any = None,
    return_indices: Any = False,
    *_: Any,
    keep_dims: Any = False,
    **__: Any,
) -> Any:
    value = casts.to_tensor(input)
    result = reduced(state, value, axis, keep_dims, kind, value.dtype if value.dtype.bits >= 32 else ANY)
    return (result, state.data(I32, result.shape, "unknown")) if return_indices else result


def position(state: State, kind: str, input: Any, axis: Any, *_: Any, keep_dims: Any = False, **__: Any) -> Tile:
    return reduced(state, input, axis, keep_dims, kind, I32)


def plain(state: State, kind: str, value: Any, dim: Any = None, *_: Any, **options: Any) -> Tile:
    return reduced(state, value, options.get("axis", dim), options.get("keep_dims", False), kind)


def several(state: State, kinds: tuple[str, ...], *args: Any, **options: Any) -> tuple[Tile, ...]:
    """Helpers that reduce several blocks along one axis. An empty kind has no neutral value of its own."""
    values, axis = args[: len(kinds)], options.get("dim", args[len(kinds)] if len(args) > len(kinds) else None)
    shape, aligned = shapes.broadcast(state, *values)
    return tuple(
        reduced(state, shapes.with_shape(v, shape), axis, False, k) for v, k in zip(aligned, kinds, strict=True)
    )


def generic(state: State, input: Any, axis: Any, combine_fn: Any = None, keep_dims: Any = False) -> Any:
    if type(input) is tuple:
        return tuple(reduced(state, each, axis, keep_dims, "") for each in input)
    return reduced(state, input, axis, keep_dims, "")


def scan(state: State, input: Any, *_: Any, **__: Any) -> Any:
    if type(input) is tuple:
        return tuple(scan(state, each) for each in input)
    value = casts.to_tensor(input)
    state.barriers += 1
    return state.data(value.dtype, value.shape, "unknown", value.term)


def combined(state: State, values: tuple[Any, ...], like: tuple[int, ...]) -> tuple[Tile, ...]:
    """Helpers that combine blocks lane by lane, with results typed like some of their operands."""
    shape, tensors = shapes.broadcast(state, *map(casts.to_tensor, values))
    return tuple(state.data(tensors[at].dtype, shape, "combined", *(each.term for each in tensors)) for at in like)


def dot(state: State, input: Any, other: Any, acc: Any = None, *_: Any, out_dtype: Any = FP32, **__: Any) -> Tile:
    a, b = shapes.shape_of(input), shapes.shape_of(other)
    if len(a) != len(b) or len(a) < 2:
        shapes.refuse_shapes(state, "tl.dot cannot multiply blocks of shape {} and {}", [a, b], None)
    if (setting := shapes.differing_setting(state, (*a[:-2], a[-1]), b[:-1])) is not None:
        shapes.refuse_shapes(state, "tl.dot cannot multiply blocks of shape {} and {}", [a, b], setting)
    types = {input.dtype, other.dtype}
    if len(types) > 1 and ANY not in types and not all(dtype.is_fp8 for dtype in types):
        state.refuse(f"tl.dot needs operands of one type, not {input.dtype} and {other.dtype}")
    if ANY not in types and state.meta.device_type == "cuda":
        least = state.dialect.shortest_dot(input.dtype.bits)
        if isinstance(a[-1], int) and a[-1] < least:
            complaint = f"tl.dot of {input.dtype} needs an inner extent of {least} or more, not {{}} by {{}}"
            shapes.refuse_shapes(state, complaint, [a, b], None)
    shape = (*a[:-1], b[-1])
    if isinstance(acc, Tile):
        if (setting := shapes.differing_setting(state, acc.shape, shape)) is not None:
            shapes.refuse_shapes(
                state, "an accumulator of shape {} does not fit a product of shape {}", [acc.shape, shape], setting
            )
        return state.data(acc.dtype, shape, "unknown")
    source = input.dtype
    dtype = (
        I32
        if source.is_integer
        else source
        if source in (ANY, FP64)
        else out_dtype
        if source.name == "fp16" or source.is_fp8
        else FP32
    )
    return state.data(dtype if isinstance(dtype, DType) else ANY, shape, "unknown")
