"""Turns a block of a strided tensor into the pointers and the mask that it stands for.

A block pointer or a descriptor with sizes (M, N) and strides (S, 1), read at offsets (m, n), has in lane (i, j)

    pointer = base + (m + i) * S + (n + j)
    mask    = (0 <= m + i) & (m + i < M) & (0 <= n + j) & (n + j < N)     over the axes that are checked

All of it is computed in the type INDEX.

NVIDIA's copy engine (TMA) writes whole chunks of 16 bytes. So where N elements are no multiple of that, a descriptor
also writes the lanes from N up to the chunk's end. They are the write's *overhang*. A load has none.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from tritonlint.core.graph.dtypes import ANY, I32
from tritonlint.core.language import casts, operators, shapes
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import (
    INDEX,
    Block,
    BlockPointer,
    Pointer,
    Shape,
    TensorDescriptor,
    Unsupported,
    Value,
)

CHUNK_BYTES = 16
_PADDINGS = {"zero": 0, "nan": float("nan")}


def padding_of(option: Value) -> float:
    if not isinstance(option, str) or option not in _PADDINGS:
        raise Unsupported
    return _PADDINGS[option]


def indices(context: Context, values: Value) -> tuple[Block, ...]:
    """Returns an argument that is one scalar integer or a tuple of them, as scalars of type INDEX."""
    blocks = [casts.to_block(context, value) for value in (values if isinstance(values, tuple) else (values,))]
    if any(block.shape or not block.dtype.is_integer for block in blocks):
        raise Unsupported
    return tuple(casts.cast(context, block, INDEX) for block in blocks)


def strided_tensor(context: Context, base: Value, shape: Value, strides: Value, block_shape: Value) -> TensorDescriptor:
    block, sizes, steps = shapes.as_shape(context, block_shape), indices(context, shape), indices(context, strides)
    if not isinstance(base, Pointer) or base.shape != () or not 0 < len(block) == len(sizes) == len(steps):
        raise Unsupported
    return TensorDescriptor(base, sizes, steps, block)


def lanes_of_block(context: Context, pointer: BlockPointer, boundary_check: Value) -> tuple[Pointer, Block | None]:
    checked = boundary_check if isinstance(boundary_check, tuple) else (boundary_check,)
    if not all(axis is None or isinstance(axis, int) for axis in checked):
        raise Unsupported
    return lanes_of(context, pointer.tensor, pointer.offsets, checked)


def lanes_of(
    context: Context, tensor: TensorDescriptor, offsets: Sequence[Block], checked: Container[Value]
) -> tuple[Pointer, Block | None]:
    """Returns the pointers and the mask. An offset may be a block with the tensor's rank, which picks several rows."""
    if len(offsets) != len(tensor.block_shape):
        raise Unsupported
    pointer, mask = tensor.base, None
    for axis, (offset, size, stride) in enumerate(zip(offsets, tensor.sizes, tensor.strides, strict=True)):
        index = operators.combined(context, "+", offset, _positions(context, tensor.block_shape, axis))
        pointer = operators.offset_pointer(context, "+", pointer, operators.combined(context, "*", index, stride))
        if axis in checked:
            from_start = operators.on_blocks(context, "<=", casts.constant(context, 0, INDEX), index)
            inside = operators.combined(context, "&", from_start, operators.on_blocks(context, "<", index, size))
            mask = operators.combined(context, "&", mask, inside) if mask else inside
    return pointer, mask


def overhang_of(context: Context, descriptor: TensorDescriptor, offsets: Sequence[Block]) -> Block | None:
    """Returns the mask of the lanes that are written past the end of a row, or None if there are surely none."""
    dtype, length = descriptor.base.dtype, descriptor.sizes[-1]
    if dtype is ANY or not context.meta.may_have_tma:
        return None
    zero, chunk = (casts.constant(context, number, INDEX) for number in (0, CHUNK_BYTES // dtype.size))
    spare = operators.combined(context, "floormod", operators.combined(context, "-", zero, length), chunk)
    if context.control.truth(operators.on_blocks(context, "==", spare, zero)):
        return None
    beyond = replace(descriptor, sizes=(*descriptor.sizes[:-1], spare))
    from_the_end = (*offsets[:-1], operators.combined(context, "-", offsets[-1], length))
    return lanes_of(context, beyond, from_the_end, range(len(offsets)))[1]


def _positions(context: Context, block_shape: Shape, axis: int) -> Block:
    shape = tuple(extent if at == axis else 1 for at, extent in enumerate(block_shape))
    return casts.cast(context, Block(I32, shape, context.layout.positions(shape, axis)), INDEX)
