"""Functions that combine the lanes of a block: reductions, scans, sorts and matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tritonlint.core.graph.dtypes import ANY, BF16, BOOL, FP16, FP32, FP64, I32, U32, DType
from tritonlint.core.language import calls, casts, shapes
from tritonlint.core.language.builder import Sorting
from tritonlint.core.language.context import Context
from tritonlint.core.language.dialect import Version
from tritonlint.core.language.library.table import Table, as_dtype, as_flag, other_options
from tritonlint.core.language.values import Block, Shape, Unsupported, Value, like

TL = Table("tl")


def reduced_axes(context: Context, block: Block, axis: Value, keep_dims: Value) -> tuple[Sequence[int], Shape]:
    """Returns the axes that a reduction removes, and the shape of its result."""
    rank = len(block.shape)
    if isinstance(axis, int) and not -rank <= axis < rank:
        shapes.refuse_shapes(context, f"a block of shape {{}} has no axis {axis} to reduce", [block.shape], None)
    axes = range(rank) if axis is None else [shapes.axis_of(axis, rank)]
    if as_flag(keep_dims):
        return axes, tuple(1 if at in axes else extent for at, extent in enumerate(block.shape))
    return axes, tuple(extent for at, extent in enumerate(block.shape) if at not in axes)


def reduce_by(
    op: str, context: Context, input: Value, axis: Value = None, keep_dims: Value = False, dtype: DType | None = None
) -> Block:
    """Applies one of the builder's reductions. The result has the operand's type unless another is given."""
    block = casts.to_block(context, input)
    if block.dtype.is_integer:
        op = op.removesuffix("_nan")
    elif op in ("or", "xor") and block.dtype is not ANY:
        raise Unsupported
    axes, shape = reduced_axes(context, block, axis, keep_dims)
    dtype = dtype or block.dtype
    return Block(dtype, shape, context.reductions.reduce(op, block, axes, dtype, shape))


def note_ordering(context: Context, operand: Value, reduction_ordering: Value) -> None:
    """Takes the order in which a reduction is asked to combine its lanes, which changes only its rounding."""
    if reduction_ordering is not None:
        context.policy.hint("reduction_ordering", operand, reduction_ordering)


def _summed_as(dtype: DType) -> DType:
    """Returns the type in which Triton adds up values, which has at least 32 bits for integers."""
    if not dtype.is_integer or dtype.bits >= 32:
        return dtype
    return I32 if dtype.kind == "int" else U32


@TL.entry("sum")
def total(
    context: Context,
    input: Value,
    axis: Value = None,
    keep_dims: Value = False,
    dtype: Value = None,
    reduction_ordering: Value = None,
) -> Block:
    block = casts.to_block(context, input)
    note_ordering(context, block, reduction_ordering)
    if dtype is not None:
        return reduce_by("sum", context, casts.cast(context, block, as_dtype(dtype)), axis, keep_dims)
    result = block.dtype
    if block.dtype.bits < 32:
        result = context.agreed(lambda release: _summed_as(block.dtype) if release >= (3, 3) else ANY)
    return reduce_by("sum", context, block, axis, keep_dims, result)


def _extreme(
    op: str,
    context: Context,
    input: Value,
    axis: Value = None,
    return_indices: Value = False,
    return_indices_tie_break_left: Value = True,
    keep_dims: Value = False,
) -> Value:
    block, with_indices = casts.to_block(context, input), as_flag(return_indices)

    def narrow_result_in(release: Version) -> DType:
        if release < (3, 3):
            return ANY
        if with_indices:
            return FP32 if block.dtype is BF16 and release < (3, 9) else block.dtype
        return I32 if block.dtype.is_integer else FP32

    dtype = block.dtype if block.dtype.bits >= 32 or block.dtype is ANY else context.agreed(narrow_result_in)
    result = reduce_by(op, context, block, axis, keep_dims, dtype)
    if not with_indices:
        return result
    if return_indices_tie_break_left is not True:
        context.policy.hint("tie_break_left", block, return_indices_tie_break_left)
    return result, reduce_by(f"arg{op}", context, block, axis, keep_dims, I32)


def _position(
    op: str, context: Context, input: Value, axis: Value, tie_break_left: Value = True, keep_dims: Value = False
) -> Value:
    both = _extreme(op, context, input, axis, True, tie_break_left, keep_dims)
    assert isinstance(both, tuple)
    return both[1]


def _bitwise(op: str, context: Context, input: Value, axis: Value = None, keep_dims: Value = False) -> Block:
    return reduce_by(op, context, input, axis, keep_dims)


for _op in ("min", "max"):
    TL.add(_op, partial(_extreme, _op))
    TL.add(f"arg{_op}", partial(_position, _op))
TL.add("xor_sum", partial(_bitwise, "xor"))
TL.add("reduce_or", partial(_bitwise, "or"))


def _operands(context: Context, input: Value) -> Sequence[Block]:
    items = input if isinstance(input, tuple) else (input,)
    if not items:
        raise Unsupported
    return shapes.broadcast(context, *(casts.to_block(context, item) for item in items))


def combine_with(context: Context, function: Value, left: Sequence[Block], right: Sequence[Block]) -> Sequence[Block]:
    """Calls a kernel's own combining function, on whole blocks where Triton gives it one lane at a time."""
    returned = calls.call(context, function, *left, *right)
    results = returned if isinstance(returned, tuple) else (returned,)
    if len(results) != len(left):
        raise Unsupported
    complaint = "a combining function gives a block of shape {} for operands of shape {}"
    return [
        shapes.broadcast_to(context, casts.cast(context, result, operand.dtype), operand.shape, complaint, False)
        for result, operand in zip(results, left, strict=True)
    ]


@TL.entry()
def reduce(
    context: Context,
    input: Value,
    axis: Value,
    combine_fn: Value = None,
    keep_dims: Value = False,
    reduction_ordering: Value = None,
    **options: Value,
) -> Value:
    other_options(context, options)
    blocks = _operands(context, input)
    note_ordering(context, blocks[0], reduction_ordering)
    axes, shape = reduced_axes(context, blocks[0], axis, keep_dims)
    handles = context.reductions.reduce_with(partial(combine_with, context, combine_fn), blocks, axes, shape)
    results = tuple(like(block, shape, handle) for block, handle in zip(blocks, handles, strict=True))
    return results if isinstance(input, tuple) else results[0]


@TL.entry()
def associative_scan(context: Context, input: Value, axis: Value, combine_fn: Value, reverse: Value = False) -> Value:
    blocks, combine = _operands(context, input), partial(combine_with, context, combine_fn)
    shape = blocks[0].shape
    handles = context.reductions.scan_with(combine, blocks, shapes.axis_of(axis, len(shape)), as_flag(reverse))
    results = tuple(like(block, shape, handle) for block, handle in zip(blocks, handles, strict=True))
    return results if isinstance(input, tuple) else results[0]


def _cumulative(
    op: str, context: Context, input: Value, axis: Value = 0, reverse: Value = False, dtype: Value = None
) -> Block:
    """`tl.cumsum` widens as `tl.sum` does from some release after 3.3, and `tl.cumprod` from 3.9."""
    block = casts.to_block(context, input)

    def result_in(release: Version) -> DType:
        if block.dtype is BF16:
            return FP32 if release < (3, 9) else BF16
        if release >= ((3, 6) if op == "sum" else (3, 9)):
            return _summed_as(block.dtype)
        is_unsure = op == "sum" and release > (3, 3) and _summed_as(block.dtype) is not block.dtype
        return ANY if is_unsure else block.dtype

    if dtype is None:
        result = context.agreed(result_in)
    else:
        result = as_dtype(dtype)
        block = casts.cast(context, block, result)
    at = shapes.axis_of(axis, len(block.shape))
    return Block(result, block.shape, context.reductions.scan(op, block, at, as_flag(reverse), result))


TL.add("cumsum", partial(_cumulative, "sum"))
TL.add("cumprod", partial(_cumulative, "prod"))


def require_last_axis(block: Block, dim: Value) -> None:
    """Triton sorts along no other."""
    if shapes.axis_of(-1 if dim is None else dim, len(block.shape)) != len(block.shape) - 1:
        raise Unsupported


@TL.entry()
def sort(context: Context, x: Value, dim: Value = None, descending: Value = False) -> Block:
    block = casts.to_block(context, x)
    require_last_axis(block, dim)
    return like(block, block.shape, context.reductions.sort(block, Sorting(as_flag(descending)))[0])


@TL.entry()
def histogram(context: Context, input: Value, num_bins: Value, mask: Value = None) -> Block:
    block, shape = casts.to_block(context, input), shapes.as_shape(context, num_bins)
    if len(shape) != 1 or len(block.shape) != 1 or block.dtype.kind == "float":
        raise Unsupported
    live = None
    if mask is not None:
        complaint = "a mask of shape {} does not fit a block of shape {}"
        live = shapes.broadcast_to(context, casts.cast(context, mask, BOOL), block.shape, complaint, False)
    return Block(I32, shape, context.reductions.histogram(block, live, shape[0]))


@TL.entry()
def dot(
    context: Context,
    input: Value,
    other: Value,
    acc: Value = None,
    input_precision: Value = None,
    allow_tf32: Value = None,
    max_num_imprecise_acc: Value = None,
    out_dtype: Value = None,
    **options: Value,
) -> Block:
    other_options(context, {name: value for name, value in options.items() if value or not name.startswith("trans_")})
    if isinstance(acc, bool):  # before Triton 2.2, this was the place of `allow_tf32`
        acc, allow_tf32 = None, acc
    a, b = casts.to_block(context, input), casts.to_block(context, other)
    context.policy.hint("precision", a, b, input_precision, allow_tf32, max_num_imprecise_acc)
    shape = _product_shape(context, a, b)
    if not isinstance(acc, Block):
        if acc is not None:
            context.policy.give_up("this accumulator")
        dtype = _product_type(a.dtype, out_dtype) if acc is None else ANY
        return Block(dtype, shape, context.reductions.dot(a, b, None, dtype, shape))
    if (setting := shapes.differing_setting(context, acc.shape, shape)) is not None:
        complaint = "an accumulator of shape {} does not fit a product of shape {}"
        shapes.refuse_shapes(context, complaint, [acc.shape, shape], setting)
    return Block(acc.dtype, shape, context.reductions.dot(a, b, acc, acc.dtype, shape))


def _product_shape(context: Context, left: Block, right: Block) -> Shape:
    """Refuses operands that Triton does not multiply."""
    a, b = left.shape, right.shape
    if len(a) != len(b) or len(a) < 2:
        shapes.refuse_shapes(context, "tl.dot cannot multiply blocks of shape {} and {}", [a, b], None)
    if (setting := shapes.differing_setting(context, (*a[:-2], a[-1]), b[:-1])) is not None:
        shapes.refuse_shapes(context, "tl.dot cannot multiply blocks of shape {} and {}", [a, b], setting)
    types = {left.dtype, right.dtype}
    if len(types) > 1 and ANY not in types and not all(dtype.is_fp8 for dtype in types):
        context.refuse(f"tl.dot needs operands of one type, not {left.dtype} and {right.dtype}")
    if ANY not in types and context.meta.device_type == "cuda":
        bits, inner = left.dtype.bits, a[-1]
        if isinstance(inner, int) and context.all_refuse(lambda release: inner < release.shortest_dot(bits)):
            least = context.dialect.shortest_dot(bits)
            complaint = f"tl.dot of {left.dtype} needs an inner extent of {least} or more, not {{}} by {{}}"
            shapes.refuse_shapes(context, complaint, [a, b], None)
    return (*a[:-1], b[-1])


def _product_type(operands: DType, asked: Value) -> DType:
    if operands.is_integer:
        return I32
    if operands in (ANY, FP64):
        return operands
    if asked is None or not (operands is FP16 or operands.is_fp8):
        return FP32
    return asked if isinstance(asked, DType) else ANY


@TL.entry()
def dot_scaled(
    context: Context,
    lhs: Value,
    lhs_scale: Value,
    lhs_format: Value,
    rhs: Value,
    rhs_scale: Value,
    rhs_format: Value,
    acc: Value = None,
    *more: Value,
    **options: Value,
) -> Block:
    if isinstance(acc, Block):
        shape = acc.shape
    elif any(name.endswith("k_pack") for name in options):
        raise Unsupported
    else:
        shape = (*shapes.shape_of(lhs)[:-1], *shapes.shape_of(rhs)[-1:])
    return Block(FP32, shape, context.arithmetic.opaque(FP32, shape, "tl.dot_scaled"))
