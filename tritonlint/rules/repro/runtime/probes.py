# mypy: allow-untyped-decorators
"""The probes of a rewritten kernel. Channel 0 is for the access, and 1 for the operation or a second access."""

import triton
import triton.language as tl

from tritonlint.rules.repro.runtime.recording import record
from tritonlint.rules.repro.runtime.stubs import as_element, as_tensor


@triton.jit
def watched(
    probe_log: tl.tensor,
    channel: tl.constexpr,
    first: tl.constexpr,
    last: tl.constexpr,
    pointer: tl.tensor,
    mask: tl.tensor,
    value: tl.tensor,
) -> tl.tensor:
    """Record the live lanes whose address is in first..last."""
    live = (pointer.to(tl.int64) >= first) & (pointer.to(tl.int64) <= last)
    if mask is not None:
        live = live & mask
    record(probe_log, channel, live, pointer, as_element(value, pointer))
    return pointer


@triton.jit
def watched_value(probe_log: tl.tensor, value: tl.tensor, live: tl.tensor) -> tl.tensor:
    record(probe_log, 0, as_tensor(live), as_tensor(0), value)
    return value


@triton.jit
def widened(value: tl.tensor) -> tl.tensor:
    tensor = as_tensor(value)
    if tensor.dtype.is_int32() | tensor.dtype.is_uint32():
        tensor = tensor.to(tl.int64)
    return tensor


@triton.jit
def shadowed(probe_log: tl.tensor, IN_64_BITS: tl.constexpr, machine: tl.tensor, exact: tl.tensor) -> tl.tensor:
    """Record the lanes in which an operation differs from its 64-bit shadow, and go on with one of the two."""
    narrow, wide = as_tensor(machine).to(tl.int64), exact.to(tl.int64)
    record(probe_log, 1, narrow != wide, wide, narrow)
    return exact if IN_64_BITS else as_tensor(machine)


@triton.jit
def safe_divisor(probe_log: tl.tensor, divisor: tl.tensor) -> tl.tensor:
    """Record the lanes whose divisor is 0, and give them 1 instead."""
    tensor = as_tensor(divisor)
    record(probe_log, 1, tensor == 0, tensor, tensor)
    return tl.where(tensor == 0, 1, tensor).to(tensor.dtype)


@triton.jit
def watched_multiple(probe_log: tl.tensor, value: tl.tensor, divisor: tl.constexpr) -> tl.tensor:
    """Record the remainder of an integer or an address that is hinted as a multiple, if it has one."""
    tensor = as_tensor(value)
    remainder = tensor.to(tl.int64) % divisor
    record(probe_log, 0, remainder != 0, remainder, remainder)
    return tensor


@triton.jit
def watched_assumption(probe_log: tl.tensor, condition: tl.tensor) -> None:
    holds = as_tensor(condition).to(tl.int32)
    record(probe_log, 0, holds == 0, holds, holds)


@triton.jit
def differs(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    """Return the lanes in which two values differ, where two NaNs count as equal."""
    return (left != right) & ((left == left) | (right == right))


@triton.jit
def watched_descriptor(probe_log: tl.tensor, block: tl.tuple) -> tl.tuple:
    """Record by how much the base, and each stride but the last, misses a multiple of 16 bytes."""
    miss = block[0].to(tl.int64) % 16
    record(probe_log, 0, miss != 0, miss, miss)
    for axis in tl.static_range(len(block[2]) - 1):
        miss = ((block[0] + block[2][axis]).to(tl.int64) - block[0].to(tl.int64)) % 16
        record(probe_log, 1, miss != 0, miss, miss)
    return block
