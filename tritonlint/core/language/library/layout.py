"""Functions that make blocks, or move values between lanes without changing them."""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.core.graph.dtypes import I32
from tritonlint.core.language import casts, operators, shapes
from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table, as_dtype, other_options
from tritonlint.core.language.refusals import Refused
from tritonlint.core.language.values import Block, Pointer, Tensor, Unsupported, Value, is_constexpr_number, like
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Term

TL = Table("tl")


def _grid_axis(axis: Value) -> int:
    if not isinstance(axis, int) or not 0 <= axis <= 2:
        raise Unsupported
    return axis


@TL.entry()
def program_id(context: Context, axis: Value) -> Block:
    return Block(I32, (), context.launch.program_id(_grid_axis(axis)))


@TL.entry()
def num_programs(context: Context, axis: Value) -> Block:
    return Block(I32, (), context.launch.num_programs(_grid_axis(axis)))


@TL.entry()
def arange(context: Context, start: Value, end: Value) -> Block:
    if isinstance(start, Block) or isinstance(end, Block):
        context.refuse("tl.arange takes constexpr bounds")
    if not isinstance(start, (int, Term)) or not isinstance(end, (int, Term)):
        raise Unsupported
    shape = shapes.as_shape(context, (build.sub(end, start),))
    positions = Block(I32, shape, context.layout.positions(shape, 0))
    return positions if start == 0 else operators.combined(context, "+", casts.constant(context, start, I32), positions)


@TL.entry()
def full(context: Context, shape: Value, value: Value, dtype: Value) -> Block:
    element = as_dtype(dtype)
    casts.require_supported(context, element)
    is_fraction = isinstance(value, float) and value != 0 and element.kind in ("int", "uint")
    is_negative = isinstance(value, int) and value < 0 and element.kind == "uint"
    is_fp8 = element.is_fp8 and isinstance(value, int | float) and value != 0
    if (is_fp8 or is_fraction or is_negative) and context.all_refuse(
        lambda release: release.refuses_fp8_constants if is_fp8 else release.checks_operand_types
    ):
        context.refuse(f"tl.full cannot make a {element} of {value}")
    if is_constexpr_number(value):
        scalar = casts.constant(context, value, element)
    else:
        scalar = casts.cast(context, value, element)
        if any(extent != 1 for extent in scalar.shape):
            raise Unsupported
        scalar = shapes.reshape(context, scalar, ()) if scalar.shape else scalar
    return shapes.expanded(context, scalar, shapes.as_shape(context, shape))


@TL.entry()
def zeros(context: Context, shape: Value, dtype: Value) -> Block:
    return full(context, shape, 0, dtype)


@TL.entry()
def zeros_like(context: Context, input: Value) -> Block:
    block = casts.to_block(context, input)
    return full(context, block.shape, 0, block.dtype)


@TL.entry()
def broadcast_to(context: Context, input: Value, *extents: Value, shape: Value = None) -> Tensor:
    tensor, wanted = casts.to_tensor(context, input), shapes.as_shape(context, shape or extents)
    return shapes.broadcast_to(context, tensor, wanted, "a block of shape {} cannot be broadcast to {}", True)


@TL.entry()
def broadcast(context: Context, input: Value, other: Value) -> tuple[Tensor, ...]:
    return tuple(shapes.broadcast(context, casts.to_tensor(context, input), casts.to_tensor(context, other)))


def _allow_reordering(context: Context, operand: Value, can_reorder: Value) -> None:
    """A kernel that lets Triton reorder lanes says that their order does not matter, so it is kept."""
    if can_reorder:
        context.policy.hint("can_reorder", operand)


@TL.entry()
def reshape(
    context: Context, input: Value, *extents: Value, shape: Value = None, can_reorder: Value = False, **options: Value
) -> Tensor:
    other_options(context, options)
    _allow_reordering(context, input, can_reorder)
    return shapes.reshape(context, casts.to_tensor(context, input), shapes.as_shape(context, shape or extents))


@TL.entry()
def view(context: Context, input: Value, *extents: Value, shape: Value = None) -> Tensor:
    return reshape(context, input, *extents, shape=shape, can_reorder=True)


@TL.entry()
def ravel(context: Context, x: Value, can_reorder: Value = False) -> Tensor:
    tensor = casts.to_tensor(context, x)
    _allow_reordering(context, x, can_reorder)
    return shapes.reshape(context, tensor, (shapes.count_of(shapes.shape_of(tensor)),))


@TL.entry()
def expand_dims(context: Context, input: Value, axis: Value) -> Tensor:
    return shapes.expand_dims(context, casts.to_tensor(context, input), *shapes.unpacked(axis))


@TL.entry()
def unsqueeze(context: Context, x: Value, dim: Value) -> Tensor:
    return expand_dims(context, x, dim)


@TL.entry()
def squeeze(context: Context, x: Value, dim: Value) -> Tensor:
    shape = shapes.shape_of(x)
    axis = shapes.axis_of(dim, len(shape))
    return shapes.reshape(context, casts.to_tensor(context, x), shape[:axis] + shape[axis + 1 :])


@TL.entry("tensor.item")
def item(context: Context, x: Value) -> Tensor:
    return shapes.reshape(context, casts.to_tensor(context, x), ())


@TL.entry("permute", "trans")
def permute(context: Context, input: Value, *order: Value, dims: Value = None) -> Tensor:
    rank = len(shapes.shape_of(input))
    axes = [shapes.axis_of(axis, rank) for axis in shapes.unpacked(dims or order)]
    return shapes.permute(context, casts.to_tensor(context, input), axes)


@TL.entry()
def join(context: Context, a: Value, b: Value) -> Tensor:
    halves: Sequence[Tensor]
    halves = (a, b) if isinstance(a, Pointer) and isinstance(b, Pointer) else casts.unified(context, a, b, weak=False)
    halves = shapes.broadcast(context, *halves)
    first, second = halves
    return like(first, (*shapes.shape_of(first), 2), context.layout.join(first, second))


@TL.entry()
def split(context: Context, a: Value) -> tuple[Tensor, ...]:
    shape, tensor = shapes.shape_of(a), casts.to_tensor(context, a)
    if shape and isinstance(shape[-1], int) and shape[-1] != 2:
        context.refuse(f"tl.split takes a block whose last extent is 2, not {shape[-1]}", Refused.SHAPE)
    if not shape or context.tuning.extent_key(shape[-1]) != 2:
        raise Unsupported
    return tuple(like(tensor, shape[:-1], handle) for handle in context.layout.split(tensor))


@TL.entry()
def interleave(context: Context, a: Value, b: Value) -> Tensor:
    pairs = join(context, a, b)
    *shape, _ = shapes.shape_of(pairs)
    return shapes.reshape(context, pairs, (*shape[:-1], build.mul(shape[-1], 2))) if shape else pairs


@TL.entry()
def cat(context: Context, input: Value, other: Value, can_reorder: Value = False, dim: Value = 0) -> Tensor:
    shape = list(shapes.shape_of(input))
    if tuple(shape) != shapes.shape_of(other):
        raise Unsupported
    _allow_reordering(context, input, can_reorder)
    # The axis that `join` adds is moved in front of `dim`, and the two are merged.
    axis, order = shapes.axis_of(dim, len(shape)), list(range(len(shape)))
    order.insert(axis, len(shape))
    shape[axis] = build.mul(shape[axis], 2)
    return shapes.reshape(context, shapes.permute(context, join(context, input, other), order), tuple(shape))


@TL.entry()
def flip(context: Context, x: Value, dim: Value = None) -> Tensor:
    shape, tensor = shapes.shape_of(x), casts.to_tensor(context, x)
    return like(tensor, shape, context.layout.flip(tensor, shapes.axis_of(-1 if dim is None else dim, len(shape))))


@TL.entry()
def gather(context: Context, src: Value, index: Value, axis: Value) -> Tensor:
    source, picks = casts.to_tensor(context, src), casts.to_block(context, index)
    shape = shapes.shape_of(source)
    at = shapes.axis_of(axis, len(shape))
    if len(picks.shape) != len(shape) or not picks.dtype.is_integer:
        raise Unsupported
    others = [own[:at] + own[at + 1 :] for own in (shape, picks.shape)]
    if shapes.differing_setting(context, *others) is not None:
        raise Unsupported
    return like(source, picks.shape, context.layout.gather(source, picks, at))
