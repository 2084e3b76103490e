"""The functions of block pointers and tensor descriptors."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tritonlint.core.graph.dtypes import ANY, BOOL
from tritonlint.core.language import casts, operators, shapes, strided
from tritonlint.core.language.context import Context
from tritonlint.core.language.library import memory
from tritonlint.core.language.library.table import Table, other_options
from tritonlint.core.language.refusals import Refused
from tritonlint.core.language.tuning import Setting
from tritonlint.core.language.values import INDEX, Block, BlockPointer, Pointer, TensorDescriptor, Unsupported, Value
from tritonlint.core.prove.evaluate import Evaluator

TL = Table("tl")
_NARROWEST_BLOCK_BYTES = 16


@TL.entry()
def make_block_ptr(
    context: Context, base: Value, shape: Value, strides: Value, offsets: Value, block_shape: Value, order: Value
) -> BlockPointer:
    tensor = strided.strided_tensor(context, base, shape, strides, block_shape)
    return BlockPointer(tensor, strided.indices(context, offsets))


@TL.entry()
def advance(context: Context, base: Value, offsets: Value) -> BlockPointer:
    steps = strided.indices(context, offsets)
    if not isinstance(base, BlockPointer) or len(steps) != len(base.offsets):
        raise Unsupported
    return BlockPointer(base.tensor, tuple(map(partial(operators.combined, context, "+"), base.offsets, steps)))


@TL.entry("make_tensor_descriptor", "_experimental_make_tensor_descriptor")
def make_tensor_descriptor(
    context: Context, base: Value, shape: Value, strides: Value, block_shape: Value, padding_option: Value = "zero"
) -> TensorDescriptor:
    descriptor = strided.strided_tensor(context, base, shape, strides, block_shape)
    if isinstance(strides, tuple) and isinstance(strides[-1], int) and strides[-1] != 1:
        context.refuse(f"a descriptor's last stride must be 1, not {strides[-1]}")
    if descriptor.base.dtype is BOOL:
        context.refuse("Triton has no descriptor of int1, since it counts 0 bytes for each element")
    elif descriptor.base.dtype is not ANY:
        _require_wide_block(context, descriptor)
    context.memory.describe(descriptor)
    return replace(descriptor, padding=strided.padding_of(padding_option))


def _require_wide_block(context: Context, descriptor: TensorDescriptor) -> None:
    last, element_bytes = descriptor.block_shape[-1], descriptor.base.dtype.size

    def complaint(setting: Setting) -> str:
        block, width = shapes.spelled(descriptor.block_shape, setting), Evaluator(setting)(last) * element_bytes
        return f"a descriptor's block {block} has {width} bytes in its last dimension, and Triton needs 16"

    context.refuse_where(lambda extent: extent * element_bytes < _NARROWEST_BLOCK_BYTES, last, complaint, Refused.SHAPE)


def _as_descriptor(value: Value) -> TensorDescriptor:
    if not isinstance(value, TensorDescriptor):
        raise Unsupported
    return value


def _block_at(context: Context, desc: Value, offsets: Value) -> tuple[Pointer, Block | None]:
    descriptor = _as_descriptor(desc)
    return strided.lanes_of(context, descriptor, strided.indices(context, offsets), range(len(descriptor.sizes)))


def _rows_at(context: Context, desc: Value, rows: Value, column: Value) -> tuple[Pointer, Block | None]:
    """Returns the lanes of a gather or a scatter, which has one row of the descriptor's block at each of `rows`."""
    picked = casts.to_block(context, rows)
    if len(picked.shape) != 1 or not picked.dtype.is_integer:
        raise Unsupported
    starts = casts.cast(context, shapes.expand_dims(context, picked, 1), INDEX)
    return strided.lanes_of(context, _as_descriptor(desc), (starts, *strided.indices(context, column)), (0, 1))


@TL.entry("tensor_descriptor.load", "load_tensor_descriptor")
def _load(context: Context, desc: Value, offsets: Value, **options: Value) -> Value:
    other_options(context, options)
    return memory.load(context, *_block_at(context, desc, offsets), _as_descriptor(desc).padding)


@TL.entry("tensor_descriptor.store", "store_tensor_descriptor")
def _store(context: Context, desc: Value, offsets: Value, value: Value, **options: Value) -> None:
    other_options(context, options)
    pointer, mask = _block_at(context, desc, offsets)
    memory.store(context, pointer, value, mask)


@TL.entry("tensor_descriptor.gather")
def _gather(context: Context, desc: Value, rows: Value, column: Value) -> Value:
    return memory.load(context, *_rows_at(context, desc, rows, column), _as_descriptor(desc).padding)


@TL.entry("tensor_descriptor.scatter")
def _scatter(context: Context, desc: Value, value: Value, rows: Value, column: Value) -> None:
    pointer, mask = _rows_at(context, desc, rows, column)
    memory.store(context, pointer, value, mask)


def _atomic(op: str, context: Context, desc: Value, offsets: Value, value: Value) -> None:
    pointer, mask = _block_at(context, desc, offsets)
    memory.atomic(op, context, pointer, [value], mask)


for _op in memory.READ_MODIFY_WRITE:
    TL.add(f"tensor_descriptor.atomic_{_op}", partial(_atomic, _op))
