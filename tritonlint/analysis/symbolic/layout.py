"""Operations that make blocks, or move values between lanes without changing them."""

from __future__ import annotations

from tritonlint.analysis.symbolic import casts, operators, shapes
from tritonlint.analysis.symbolic.record import Refused
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Block, Pointer, Tile, Unsupported, Value, is_constexpr_number
from tritonlint.core.graph.dtypes import BOOL, I32, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Term, flags


def _block(value: Value) -> Block:
    return value if isinstance(value, Pointer) else casts.to_tensor(value)


def arange(state: State, start: Value, end: Value) -> Tile:
    if isinstance(start, Tile) or isinstance(end, Tile):
        state.refuse("tl.arange takes constexpr bounds")
    if not isinstance(start, (int, Term)) or not isinstance(end, (int, Term)):
        raise Unsupported
    shape = shapes.as_shape(state, (build.sub(end, start),))
    return Tile(I32, shape, build.add(start, state.lane(0, shape[0])))


def full(state: State, shape: Value, value: Value, dtype: Value) -> Tile:
    if not isinstance(dtype, DType):
        raise Unsupported
    casts.require_supported(state, dtype)
    fractional = isinstance(value, float) and value != 0 and dtype.kind in ("int", "uint")
    negative = isinstance(value, int) and value < 0 and dtype.kind == "uint"
    fp8 = dtype.is_fp8 and isinstance(value, int | float) and value != 0 and state.dialect.refuses_fp8_constants
    if fp8 or ((fractional or negative) and state.dialect.checks_operand_types):
        state.refuse(f"tl.full cannot make a {dtype} of {value}")
    scalar = (
        casts.constant(value, dtype) if is_constexpr_number(value) else casts.cast(state, casts.to_tensor(value), dtype)
    )
    return state.tensor(dtype, shapes.as_shape(state, shape), scalar.term)


def zeros_like(state: State, input: Value) -> Tile:
    like = casts.to_tensor(input)
    return full(state, like.shape, 0, like.dtype)


def broadcast_to(state: State, input: Value, *extents: Value, shape: Value = None) -> Block:
    complaint = "a block of shape {} cannot be broadcast to {}"
    return shapes.expand_to(state, _block(input), shapes.as_shape(state, shape or extents), complaint, True)


def broadcast(state: State, input: Value, other: Value) -> tuple[Block, ...]:
    blocks = _block(input), _block(other)
    shape = shapes.common(state, *blocks)
    return tuple(shapes.with_shape(shapes.lined_up(state, each, len(shape)), shape) for each in blocks)


def reshape(state: State, input: Value, *extents: Value, shape: Value = None, **_: Value) -> Block:
    return shapes.reshape(state, _block(input), shapes.as_shape(state, shape or extents))


def count_of(value: Value) -> Expr:
    return build.fold(build.mul, shapes.shape_of(value), 1)


def ravel(state: State, x: Value, can_reorder: Value = False) -> Block:
    return shapes.reshape(state, _block(x), (count_of(_block(x)),))


def expand_dims(state: State, input: Value, axis: Value) -> Block:
    value, axes = _block(input), axis if isinstance(axis, tuple) else (axis,)
    shape = list(shapes.shape_of(value))
    for at in sorted([shapes.axis_of(each, len(shape) + len(axes)) for each in axes]):
        shape.insert(at, 1)
    return shapes.reshape(state, value, tuple(shape))


def squeeze(state: State, x: Value, dim: Value) -> Block:
    shape = shapes.shape_of(x)
    axis = shapes.axis_of(dim, len(shape))
    return shapes.reshape(state, _block(x), shape[:axis] + shape[axis + 1 :])


def item(state: State, x: Value) -> Block:
    return shapes.reshape(state, _block(x), ())


def permute(state: State, input: Value, *order: Value, dims: Value = None) -> Block:
    rank = len(shapes.shape_of(input))
    axes = [shapes.axis_of(axis, rank) for axis in shapes.unpacked(dims or order)]
    return shapes.permute(state, _block(input), axes or (*range(rank - 2), rank - 1, rank - 2))


def join(state: State, a: Value, b: Value) -> Block:
    first, second = (expand_dims(state, each, -1) for each in broadcast(state, a, b))
    return operators.where(state, Tile(BOOL, (2,), build.eq(state.lane(0, 2), 0)), first, second)


def split(state: State, a: Value) -> tuple[Block, ...]:
    shape = shapes.shape_of(a)
    if shape and isinstance(shape[-1], int) and shape[-1] != 2:
        state.refuse(f"tl.split takes a block whose last extent is 2, not {shape[-1]}", Refused.SHAPE)
    if not shape or state.extent_key(shape[-1]) != 2:
        raise Unsupported
    old, kept = state.lanes(shape), state.lanes(shape[:-1])
    halves = (dict(zip(old, (*kept, half), strict=True)) for half in (0, 1))
    return tuple(shapes.moved(state, _block(a), shape[:-1], moves) for moves in halves)


def interleave(state: State, a: Value, b: Value) -> Block:
    pairs = join(state, a, b)
    *outer, _ = shapes.shape_of(pairs)
    return shapes.reshape(state, pairs, (*outer[:-1], build.mul(outer[-1], 2))) if outer else pairs


def cat(state: State, input: Value, other: Value, can_reorder: Value = False, dim: Value = 0) -> Block:
    """In order. A kernel that lets Triton reorder the lanes says that their order does not matter."""
    shape = list(shapes.shape_of(input))
    if tuple(shape) != shapes.shape_of(other):
        raise Unsupported
    axis, order = shapes.axis_of(dim, len(shape)), list(range(len(shape)))
    order.insert(axis, len(shape))
    shape[axis] = build.mul(shape[axis], 2)
    return shapes.reshape(state, shapes.permute(state, join(state, input, other), order), tuple(shape))


def flip(state: State, x: Value, dim: Value = None) -> Block:
    shape = shapes.shape_of(x)
    axis = shapes.axis_of(-1 if dim is None else dim, len(shape))
    lane = state.lanes(shape)[axis]
    return shapes.moved(state, _block(x), shape, {lane: build.sub(build.sub(shape[axis], 1), lane)})


def gather(state: State, src: Value, index: Value, axis: Value) -> Block:
    source, picks = _block(src), casts.to_tensor(index)
    shape = shapes.shape_of(source)
    at = shapes.axis_of(axis, len(shape))
    if len(picks.shape) != len(shape) or not picks.dtype.is_integer:
        raise Unsupported
    lane = casts.observed(state, picks)
    if flags(lane) or not state.prover.proves(build.between(0, lane, build.sub(shape[at], 1)), state.flow.path):
        return state.data(casts.to_tensor(src).dtype, picks.shape, "unknown", lane, casts.to_tensor(src).term)
    return shapes.moved(state, source, picks.shape, {state.lanes(shape)[at]: lane})
