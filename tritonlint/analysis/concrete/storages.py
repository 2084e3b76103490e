"""The storages of a launch, with the integers in those whose values were recorded or that the launch has written."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tritonlint.analysis.concrete.lanes import Array
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Buffer, Contents, LaunchFacts

_MOST_CELLS = 2**21  # of a storage without recorded values, in which what the launch stores is followed


@dataclass(eq=False)
class Storage:
    """One storage, as it is when the launch starts."""

    number: int
    extent: int | None  # in bytes
    parameter: str | None  # one that is a view of it
    start: int = 0  # where that parameter points, in bytes
    dtype: DType | None = None  # of its contents
    contents: Contents | None = None
    address: int | None = None

    @property
    def name(self) -> str:
        return self.parameter or "a tensor that a table points to"

    @cached_property
    def values(self) -> Array | None:
        """Returns the recorded elements, as int64."""
        dtype, contents = self.dtype, self.contents
        if dtype is None or contents is None or self.extent is None:
            return None
        element = np.dtype(f"<{'i' if dtype.kind == 'int' else 'u'}{dtype.size}")
        if contents.packed:
            raw = zlib.decompress(contents.packed)
            values = np.frombuffer(raw, element, len(raw) // dtype.size)
        else:
            values = np.array(contents.values, element)
        return values.astype(np.int64) if len(values) and len(values) * dtype.size == self.extent else None


class Cells:
    """What one storage holds during one run, as integers of one width."""

    def __init__(self, storage: Storage, width: int) -> None:
        recorded = storage.values if storage.dtype and storage.dtype.size == width else None
        count = (storage.extent or 0) // width
        self.width = width
        self.values = np.zeros(count, np.int64) if recorded is None else recorded
        self.is_known = np.full(count, recorded is not None)
        if recorded is not None and storage.contents and storage.contents.unwritten is not None:
            self.is_known = recorded != storage.contents.unwritten
        self._is_shared = recorded is not None

    @staticmethod
    def of(storage: Storage, dtype: DType) -> Cells | None:
        """Returns None if the storage is too large to follow."""
        count = (storage.extent or 0) // dtype.size
        is_followed = dtype.is_integer and count > 0 and (count <= _MOST_CELLS or storage.values is not None)
        return Cells(storage, dtype.size) if is_followed else None

    def write(self, cells: Array, values: Array, is_known: Array) -> None:
        """A cell that two lanes give different values is not known, since either may win."""
        if self._is_shared:
            self.values, self._is_shared = self.values.copy(), False
        self.values[cells], self.is_known[cells] = values, True
        self.is_known[cells[~is_known | (self.values[cells] != values)]] = False


def storages_of(facts: LaunchFacts) -> tuple[list[Storage], dict[str, Storage]]:
    """Returns the storages in the order of their numbers, and the one behind each pointer parameter."""
    numbered: dict[int, Storage] = {}
    by_parameter: dict[str, Storage] = {}
    buffers = {name: given for name, given in facts.arguments if isinstance(given, Buffer)}
    for name, buffer in buffers.items():
        if not isinstance(buffer.offset, int):
            continue
        extent = buffer.extent if isinstance(buffer.extent, int) else None
        storage = numbered.setdefault(buffer.storage, Storage(len(numbered), extent, name, buffer.offset))
        if buffer.contents and (buffer.contents.seen or buffer.contents.packed) and not storage.contents:
            storage.dtype, storage.contents = buffer.dtype, buffer.contents
        by_parameter[name] = storage
    storages = list(numbered.values())
    for target in next((buffer.contents.targets for buffer in buffers.values() if buffer.contents), ()):
        if target.parameter in by_parameter:
            by_parameter[target.parameter].address = target.address
        else:
            storages.append(
                Storage(len(storages), target.extent, None, 0, target.dtype, target.contents, target.address)
            )
    return storages, by_parameter
