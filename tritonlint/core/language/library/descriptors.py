"""The functions of block pointers and tensor descriptors."""

from __future__ import annotations

from collections.abc import Sequence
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

    context.refuse_where(lambda extent: extent * element_bytes < strided.CHUNK_BYTES, last, complaint, Refused.SHAPE)


def _as_descriptor(value: Value) -> TensorDescriptor:
    if not isinstance(value, TensorDescriptor):
        raise Unsupported
    return value


def _row_offsets(context: Context, rows: Value, column: Value) -> tuple[Block, ...]:
    """Returns the offsets of a gather or a scatter, which has one row of the descriptor's block at each of `rows`."""
    picked = casts.to_block(context, rows)
    if len(picked.shape) != 1 or not picked.dtype.is_integer:
        raise Unsupported
    return casts.cast(context, shapes.expand_dims(context, picked, 1), INDEX), *strided.indices(context, column)


def _lanes(
    context: Context, descriptor: TensorDescriptor, offsets: Sequence[Block], is_write: bool
) -> tuple[Pointer, Block | None]:
    lanes = strided.lanes_of(context, descriptor, offsets, range(len(offsets)))
    context.memory.place_block(descriptor, offsets, is_write)
    return lanes


def _read(context: Context, descriptor: TensorDescriptor, offsets: Sequence[Block]) -> Value:
    return memory.load(context, *_lanes(context, descriptor, offsets, is_write=False), descriptor.padding)


def _write(op: str, context: Context, descriptor: TensorDescriptor, offsets: Sequence[Block], value: Value) -> None:
    pointer, mask = _lanes(context, descriptor, offsets, is_write=True)
    if op == "store":
        memory.store(context, pointer, value, mask)
    else:
        memory.atomic(op, context, pointer, [value], mask)
    if past_the_end := strided.overhang_of(context, descriptor, offsets):
        memory.overhang(op, context, pointer, value, past_the_end)


@TL.entry("tensor_descriptor.load", "load_tensor_descriptor")
def _load(context: Context, desc: Value, offsets: Value, **options: Value) -> Value:
    other_options(context, options)
    return _read(context, _as_descriptor(desc), strided.indices(context, offsets))


@TL.entry("tensor_descriptor.store", "store_tensor_descriptor")
def _store(context: Context, desc: Value, offsets: Value, value: Value, **options: Value) -> None:
    other_options(context, options)
    _write("store", context, _as_descriptor(desc), strided.indices(context, offsets), value)


@TL.entry("tensor_descriptor.gather")
def _gather(context: Context, desc: Value, rows: Value, column: Value) -> Value:
    return _read(context, _as_descriptor(desc), _row_offsets(context, rows, column))


@TL.entry("tensor_descriptor.scatter")
def _scatter(context: Context, desc: Value, value: Value, rows: Value, column: Value) -> None:
    _write("store", context, _as_descriptor(desc), _row_offsets(context, rows, column), value)


def _atomic(op: str, context: Context, desc: Value, offsets: Value, value: Value) -> None:
    _write(op, context, _as_descriptor(desc), strided.indices(context, offsets), value)


for _op in memory.READ_MODIFY_WRITE:
    TL.add(f"tensor_descriptor.atomic_{_op}", partial(_atomic, _op))
