"""The mock GPU's memory, which is the host's. `memory.c` keeps a state for each allocation, called a block.

  unwritten  nothing has touched it, so it takes up no memory. It is filled with junk before anything computes on it.
  known      it holds what it would on a GPU
  unknown    something that was not computed has written to it. It holds plausible values, mostly zeros, and a cause.

The state is kept beside the allocator, so that it also follows what torch does without an operator: a storage that
grows, a tensor that goes through DLPack, an extension's kernel.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tritonlint.capture.no_gpu import budget

UNWRITTEN, KNOWN = 0, 1
JUNK = b"\x4b"  # in each unwritten byte: 1.3e7 as a float32 or a bfloat16, 14.6 as a float16
# By state. The first of them are those of memory.c, in its order.
_causes: list[str | None] = [
    None,
    None,
    "a storage is too large for the mock GPU's budget",
    "the tensors with known values would take more memory than the mock GPU's budget allows",
    "a CUDA kernel ran that is neither Triton's nor a dense ATen operator's",
    "it comes from another rank",
]
_runtime: Any = None


class Block(ctypes.Structure):
    """One allocation, as memory.c declares it. It is valid only while a tensor keeps the allocation alive."""

    _fields_ = (("start", ctypes.c_size_t), ("size", ctypes.c_size_t), ("state", ctypes.c_int))

    @property
    def cause(self) -> str | None:
        """Return why its values are unknown, or None if they are not."""
        return _causes[int(self.state)]

    def prepare(self, *, is_overwritten: bool = False) -> None:
        """Call this before computing on it. If all of it is about to be overwritten, it becomes known again."""
        if is_overwritten or self.state == UNWRITTEN:
            _runtime.tritonlint_prepare(self, is_overwritten)

    def forget(self, cause: str) -> None:
        """Mark it as unknown, unless it is already."""
        if self.state <= KNOWN:
            if cause not in _causes:
                _causes.append(cause)
            _runtime.tritonlint_forget(self, _causes.index(cause))


class _Thread(threading.local):
    is_dry_run = False


thread = _Thread()


def attach(runtime: ctypes.CDLL) -> None:
    """Use this library, which has been built from runtime.c."""
    global _runtime
    # These calls are short, so they keep the interpreter's lock.
    _runtime = ctypes.PyDLL("", handle=runtime._handle)
    ctypes.c_size_t.in_dll(runtime, "tritonlint_largest_block").value = 8 * budget.most_elements()
    ctypes.c_size_t.in_dll(runtime, "tritonlint_most_held").value = budget.most_bytes()
    _runtime.tritonlint_block.argtypes, _runtime.tritonlint_block.restype = [ctypes.c_size_t], ctypes.POINTER(Block)
    _runtime.tritonlint_prepare.argtypes = _runtime.tritonlint_forget.argtypes = [ctypes.POINTER(Block), ctypes.c_int]


def is_mocked() -> bool:
    return _runtime is not None


def block_at(address: int) -> Block | None:
    """Return the block that holds an address, or None if it is not in the mock GPU's memory."""
    found = _runtime and _runtime.tritonlint_block(address)
    return found.contents if found else None


def block_of(tensor: Any) -> Block | None:
    """Return the block of a plain tensor, or None if it has no memory on the GPU."""
    return block_at(tensor.data_ptr()) if tensor.is_cuda else None


def words_at(start: int, size: int) -> list[int]:
    """Return the 64-bit words in so many bytes from an address."""
    return list((ctypes.c_uint64 * (size // 8)).from_address(start)) if size else []


@contextmanager
def dry_run() -> Iterator[None]:
    """In this block, torch's CUDA code checks its arguments and allocates its results, and no GPU memory changes."""
    was_on = thread.is_dry_run
    thread.is_dry_run = True
    _runtime.tritonlint_set_dry_run(True)
    try:
        yield
    finally:
        thread.is_dry_run = was_on
        _runtime.tritonlint_set_dry_run(was_on)
