# mypy: allow-untyped-decorators
"""What stands in for program ids and memory accesses in a rewritten kernel."""

import triton
import triton.language as tl


@triton.jit
def pointer_at(address: tl.constexpr, dtype: tl.constexpr) -> tl.tensor:
    """Return a pointer to a made-up address. No access reaches it, so no tensor is needed."""
    return tl.full([], address, tl.int64).to(tl.pointer_type(dtype))


@triton.jit
def at_run_time(probe_log: tl.tensor, constant: tl.tensor) -> tl.tensor:
    """Add a loaded 0 to a constant, so that the GPU does the kernel's arithmetic and the compiler cannot fold it."""
    return constant + tl.load(probe_log + 4)


@triton.jit
def pinned_program_id(probe_log: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    """Return the id of the witness's program, although only one program is launched."""
    return tl.load(probe_log + axis).to(tl.int32)


@triton.jit
def as_tensor(value: tl.tensor) -> tl.tensor:
    tensor = value  # an assignment gives a literal its type
    return tensor


@triton.jit
def as_element(value: tl.tensor, pointer: tl.tensor) -> tl.tensor:
    """Cast a value to the type that `pointer` points to, as a store would."""
    tensor = as_tensor(value)
    if pointer.dtype.element_ty.is_fp8():  # Triton has no cast from an integer to these
        tensor = tensor.to(tl.float32)
    return tensor.to(pointer.dtype.element_ty)


@triton.jit
def stub_load(
    probe_log: tl.tensor, pointer: tl.tensor, mask: tl.tensor = None, other: tl.tensor = None, data: tl.tensor = None
) -> tl.tensor:
    """Return what a load would, without reading memory.

    Live lanes get the witness's `data`, or else a filler. For floats that lies between 1 and 2. For integers it is the
    log's fill, or between 1 and 61 if the fill is negative.
    """
    pattern = pointer.to(tl.int64) % 61  # so that neighbouring addresses read different values
    if data is not None:
        value = data + pattern * 0
    elif pointer.dtype.element_ty.is_floating():
        value = 1 + pattern / 64
    else:
        fill = tl.load(probe_log + 3)
        value = tl.where(fill < 0, 1 + pattern, fill)
    if mask is not None:
        value = tl.where(mask, value, 0 if other is None else other)
    return as_element(value, pointer)


@triton.jit
def stub_store(pointer: tl.tensor, value: tl.tensor, mask: tl.tensor = None) -> None:
    pass


@triton.jit
def stub_look_back(slot: tl.tensor, block_value: tl.tensor) -> tl.tensor:
    return block_value
