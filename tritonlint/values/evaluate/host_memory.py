"""A heap over memory of this process, which a launch reads and writes in place. The mock GPU's tensors lie there."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array


class HostHeap(Heap):
    """Each storage is plain bytes, so a store rounds to its type, and nothing is poison.

    Where a GPU leaves open which of two lanes wins a cell, one of them does.
    """

    def __init__(self) -> None:
        super().__init__(is_sparse=False)
        self.addresses: dict[Storage, int] = {}
        self.guessed: set[Storage] = set()  # their zeros stand for unknown values, and read as ones, which can divide
        self._bytes: dict[Storage, Array] = {}
        self._storages: dict[int, Storage] = {}

    def storage_at(self, start: int, size: int) -> Storage:
        """Returns the storage for so many bytes from an address, which the caller must keep alive."""
        if start not in self._storages:
            self._storages[start] = Storage()
        storage = self._storages[start]
        if storage not in self._bytes or len(self._bytes[storage]) < size:
            self._bytes[storage] = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(start))
            self.addresses[storage] = start
        return storage

    def _words(self, storage: Storage, dtype: DType) -> Array:
        return self._bytes[storage][: self.extent(storage, dtype) * dtype.size].view(f"uint{dtype.size * 8}")

    def extent(self, storage: Storage, dtype: DType) -> int:
        return len(self._bytes[storage]) // dtype.size

    def read(self, storage: Storage, dtype: DType, cells: Array) -> Contents:
        values = numbers.from_bits(self._words(storage, dtype).take(cells), dtype)
        return (np.where(values == 0, values.dtype.type(1), values) if storage in self.guessed else values), None

    def write(self, storage: Storage, dtype: DType, cells: Array, values: Array, poison: Array | None) -> None:
        self._words(storage, dtype)[cells] = numbers.to_bits(values, dtype)
        self.changed.add(storage)

    def spoil(self, storage: Storage) -> None:
        raise Unevaluated("nothing determines a store's address")

    def sources(self, storage: Storage) -> int:
        """No storage is an input of a graph, so every float is rounded as on a GPU."""
        return 0

    def taint(self, storage: Storage, sources: int) -> None:
        pass

    def settle(self, storages: Iterable[Storage]) -> None:
        pass
