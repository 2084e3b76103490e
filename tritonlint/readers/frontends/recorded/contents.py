"""Reads the integers that a record holds of its storages, and the storages that they point into."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence

from tritonlint import limits
from tritonlint.core.graph.dtypes import BY_SIGNATURE, BY_TORCH_NAME, BY_TRITON_NAME
from tritonlint.core.graph.facts import Contents, Target
from tritonlint.readers.frontends.recorded.schema import ContentsRecord, DescriptorRecord, StorageRecord, TensorRecord
from tritonlint.skips import Unreadable

# Triton names fp8 types as a signature does when it prints them.
DTYPES = {**BY_SIGNATURE, **BY_TRITON_NAME, **BY_TORCH_NAME}


def contents_of(held: ContentsRecord, size: int) -> Contents:
    """Returns the contents of a storage of so many bytes. Raises Unreadable if they do not fit it."""
    dtype = DTYPES.get(held.dtype)
    if dtype is None or not dtype.is_integer:
        raise Unreadable("a storage's values are no integers")
    low, high = (0, 255) if dtype.kind == "bool" else (dtype.low, dtype.high)
    if not low <= held.low <= held.high <= high or not all(held.low <= value <= held.high for value in held.values):
        raise Unreadable("a storage's values do not fit their range")
    if held.packed and not _unpacks_to(held.packed, size):
        raise Unreadable("a storage's packed values do not fit its size")
    # A bool that was never written may hold any byte.
    if held.high > dtype.high:
        return Contents(dtype.low, dtype.high)
    if held.unwritten is not None:
        return Contents(dtype.low, dtype.high, packed=held.packed, unwritten=held.unwritten)
    return Contents(held.low, held.high, True, held.values, held.packed)


def _unpacks_to(packed: bytes, size: int) -> bool:
    unpacker = zlib.decompressobj()
    try:
        return len(unpacker.decompress(packed, limits.RECORDED_PACKED_BYTES + 1)) == size and unpacker.eof
    except zlib.error:
        return False


def targets_of(storages: Sequence[StorageRecord], passed: Mapping[str, object]) -> tuple[Target, ...]:
    """Returns the storages that have an address, each with a parameter that is a view of it."""
    views = {name: value.base if isinstance(value, DescriptorRecord) else value for name, value in passed.items()}
    parameters = {view.storage: name for name, view in views.items() if isinstance(view, TensorRecord)}
    targets = []
    for number, storage in enumerate(storages):
        if storage.address is None:
            continue
        target = Target(storage.address, storage.bytes, parameters.get(number))
        if held := storage.contents:
            target = target._replace(contents=contents_of(held, storage.bytes), dtype=DTYPES[held.dtype])
        targets.append(target)
    return tuple(targets)
