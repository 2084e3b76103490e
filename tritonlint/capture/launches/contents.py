"""Reads the integers that a storage holds, since a kernel may use them as indices, lengths, masks or addresses."""

from __future__ import annotations

import base64
import ctypes
import sys
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from tritonlint.capture.launches.sources import Json
from tritonlint.capture.no_gpu import memory, unknown

LARGEST_READ_BYTES = 8 << 20
LARGEST_READ_OF_BYTES = 1 << 16  # larger tensors of bytes are quantised weights, and no masks
MOST_LISTED_VALUES = 4096
LARGEST_PACKED_BYTES = 1 << 20

# The format that `memoryview` has for each type that is read.
_FORMATS = {
    "bool": "B", "uint8": "B", "int8": "b", "int16": "h", "int32": "i", "uint32": "I", "int64": "q", "uint64": "Q",
}  # fmt: skip


class Integers(NamedTuple):
    """All that one storage holds."""

    dtype: str
    raw: bytes
    unwritten: int | None = None  # on the mock GPU, what stands in each element that nothing has written

    @property
    def values(self) -> memoryview:
        view: Any = memoryview(self.raw)
        numbers: memoryview = view.cast(_FORMATS[self.dtype])
        return numbers

    def described(self, room: int) -> Json:
        """Return the range of the values, and all of them if they fit in so many bytes of the record."""
        values = self.values
        entry: Json = {"dtype": self.dtype, "low": min(values), "high": max(values)}
        if self.unwritten is not None:
            entry["unwritten"] = self.unwritten
        if len(values) <= MOST_LISTED_VALUES and self.unwritten is None:
            entry["values"] = values.tolist()
        elif len(packed := zlib.compress(self.raw, 1)) <= min(room, LARGEST_PACKED_BYTES):
            entry["packed"] = base64.b64encode(packed).decode()
        return entry


def type_name(tensor: Any) -> str:
    """Return a dtype's name without its module, as torch or Triton spells it."""
    return str(tensor.dtype).rpartition(".")[2]


def may_hold_indices(tensor: Any) -> bool:
    """Return whether a tensor has the type and the size of one whose values are read."""
    if type_name(tensor) not in _FORMATS:
        return False
    largest = LARGEST_READ_BYTES if tensor.element_size() > 1 else LARGEST_READ_OF_BYTES
    size = tensor.untyped_storage().nbytes()
    return bool(0 < size <= largest and size % tensor.element_size() == 0)


def index_tensors(values: Any) -> Iterator[Any]:
    """Yield the tensors among some arguments that may hold indices."""
    for value in values:
        if isinstance(value, tuple):
            yield from index_tensors(value)
        elif hasattr(value, "untyped_storage") and may_hold_indices(value):
            yield value


def read(tensor: Any, *, is_mocked: bool) -> Integers | None:
    """Return the contents of a tensor's storage, or None if its true values cannot be read without harm."""
    torch, storage = sys.modules["torch"], tensor.untyped_storage()
    is_on_gpu = storage.device.type == "cuda"
    if not may_hold_indices(tensor) or not (is_on_gpu or storage.device.type == "cpu"):
        return None
    # Reading synchronises, which would break the capture of a CUDA graph and trip torch's check for syncs.
    if is_on_gpu and (torch.cuda.is_current_stream_capturing() or torch.cuda.get_sync_debug_mode()):
        return None
    # A mode that counts or replays operators must not see these.
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        # The mock's memory is the host's.
        on_host = storage.cpu() if is_on_gpu and not is_mocked else storage
        raw = ctypes.string_at(on_host.data_ptr(), storage.nbytes())
    return _as_on_a_real_gpu(tensor, raw) if is_mocked and is_on_gpu else Integers(type_name(tensor), raw)


def _as_on_a_real_gpu(tensor: Any, raw: bytes) -> Integers | None:
    """Return what is known of a tensor on the mock GPU. Where it holds junk, a real one could hold anything."""
    block, size = memory.block_of(tensor), tensor.element_size()
    if block is None or block.state != memory.KNOWN or unknown.why_unknown(tensor):
        return None
    held = Integers(type_name(tensor), raw)
    if held.dtype == "bool" and max(raw) > 1:
        return None
    junk = memory.JUNK * max(size, 4)
    if junk not in raw:
        return held
    # A server allocates its tables once, and fills only the part that a batch needs.
    is_partly_written = size == len(junk) and raw.count(memory.JUNK) < len(raw)
    return held._replace(unwritten=int.from_bytes(junk, "little")) if is_partly_written else None
