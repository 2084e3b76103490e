# mypy: allow-untyped-decorators
"""Block pointers and tensor descriptors, as tuples from which each lane's address can be computed."""

import triton
import triton.language as tl

from tritonlint.rules.repro.runtime.stubs import as_tensor


@triton.jit
def as_int64s(numbers: tl.tuple) -> tl.tuple:
    wide: tl.tuple = ()
    for axis in tl.static_range(len(numbers)):
        wide += (as_tensor(numbers[axis]).to(tl.int64),)
    return wide


@triton.jit
def block_at(base: tl.tensor, shape: tl.tuple, strides: tl.tuple, offsets: tl.tuple, zeros: tl.tensor) -> tl.tuple:
    """Return a block pointer as the tuple (base, shape, strides, offsets, zeros of the block's shape)."""
    return base, as_int64s(shape), as_int64s(strides), as_int64s(offsets), zeros


@triton.jit
def block_moved(block: tl.tuple, steps: tl.tuple) -> tl.tuple:
    """Return the block with `steps` added to its offsets, as `tl.advance` would."""
    offsets: tl.tuple = ()
    for axis in tl.static_range(len(steps)):
        offsets += (block[3][axis] + steps[axis],)
    return block[0], block[1], block[2], offsets, block[4]


@triton.jit
def block_index(block: tl.tuple, axis: tl.constexpr) -> tl.tensor:
    """Return each lane's index in the tensor along one axis."""
    index = tl.arange(0, block[4].shape[axis])
    for _ in tl.static_range(axis + 1, len(block[3])):
        index = tl.expand_dims(index, -1)
    return block[4] + block[3][axis] + index


@triton.jit
def pointers_of(block: tl.tuple) -> tl.tensor:
    """Return each lane's address. Plain pointers pass through."""
    if isinstance(block, tl.tensor):
        pointers = block
    else:
        pointers = block[0] + block[4]
        for axis in tl.static_range(len(block[3])):
            pointers += block_index(block, axis) * block[2][axis]
    return pointers


@triton.jit
def mask_of(block: tl.tuple, checked_axes: tl.constexpr) -> tl.tensor:
    """Return the lanes that are inside the tensor on the checked axes, for which `checked_axes` has a bit each."""
    mask = block[4] == 0
    for axis in tl.static_range(len(block[3])):
        if (checked_axes >> axis) & 1:
            mask &= (block_index(block, axis) >= 0) & (block_index(block, axis) < block[1][axis])
    return mask
