"""The contents of a graph's storages. What nothing has written is poison.

A storage has a plane of cells for each type that it was written as. A byte is defined in at most one plane:
after a workspace is cleared as uint8 and one word of it is written as float32, those four bytes are poison in the
uint8 plane. A read that finds poison in its own plane puts the value together from the bytes of the others.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Cells, Contents, DenseCells, SparseCells, unwritten
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided

TOO_MUCH_HELD = "its buffers hold too many elements at once"


@dataclass(frozen=True)
class Holding:
    """What one storage holds. `sources` has a bit for each input that any of it may depend on."""

    size: int  # in bytes
    planes: dict[DType, Cells]
    sources: int = 0


class Heap:
    """All storages of one run. A sparse heap keeps only the cells that are written, for graphs too large to hold."""

    def __init__(self, is_sparse: bool, scale: int = 1) -> None:
        self.is_sparse, self._scale = is_sparse, scale
        self.most_held = limits.HELD_CELLS * scale
        self.holdings: dict[Storage, Holding] = {}
        self.changed: set[Storage] = set()
        self._own: set[Cells] = set()  # those that no fork shares
        self._held = 0  # the elements of those, in a heap that is not sparse

    def fork(self, storages: Iterable[Storage]) -> Heap:
        """Returns a heap with these storages as they are now, whatever either heap writes later."""
        fork = self.scratch_copy(storages)
        self._own.difference_update(cells for held in fork.holdings.values() for cells in held.planes.values())
        return fork

    def scratch_copy(self, storages: Iterable[Storage]) -> Heap:
        """Returns a fork that is thrown away before this heap is written again."""
        copy = Heap(self.is_sparse, self._scale)
        copy.holdings = {storage: self._holding(storage) for storage in storages}
        return copy

    def replace(self, view: Strided, cells: Cells, sources: int) -> None:
        """Gives a storage that this view spans a formula for its contents."""
        self.place(view.storage, Holding(view.reach * view.dtype.size, {view.dtype: cells}, sources))
        self.changed.add(view.storage)

    def place(self, storage: Storage, holding: Holding) -> None:
        self.drop(storage)
        self.holdings[storage] = holding

    def drop(self, storage: Storage) -> None:
        for cells in self.holdings.pop(storage, Holding(0, {})).planes.values():
            if cells in self._own and not self.is_sparse:
                self._held -= cells.held
            self._own.discard(cells)

    def _holding(self, storage: Storage) -> Holding:
        if storage not in self.holdings:
            raise Unevaluated("a tensor comes from something that is not modelled")
        return self.holdings[storage]

    def extent(self, storage: Storage, dtype: DType) -> int:
        return self._holding(storage).size // dtype.size

    def sources(self, storage: Storage) -> int:
        return self._holding(storage).sources

    def taint(self, storage: Storage, sources: int) -> None:
        """Notes that a storage's contents depend on more inputs."""
        holding = self._holding(storage)
        if sources & ~holding.sources:
            self.holdings[storage] = replace(holding, sources=holding.sources | sources)

    def spoil(self, storage: Storage) -> None:
        """Makes all of a storage poison, after a store to an address that nothing determines."""
        if self.is_sparse:
            raise Unevaluated("a store's address comes from memory that nothing has written")
        self.changed.add(storage)
        self.place(storage, replace(self._holding(storage), planes={}))

    def read(self, storage: Storage, dtype: DType, cells: Array) -> Contents:
        planes = self._holding(storage).planes
        values, poison = (planes.get(dtype) or unwritten(dtype)).read(cells)
        if poison is not None and planes.keys() - {dtype}:
            values[poison], poison[poison.copy()] = self._reinterpreted(storage, dtype, cells[poison])
        return values, poison

    def _reinterpreted(self, storage: Storage, dtype: DType, cells: Array) -> tuple[Array, Array]:
        """Puts cells together from the bytes of the other planes, lowest byte first."""
        places = cells[:, None] * dtype.size + np.arange(dtype.size)
        octets, missing = np.zeros(places.shape, np.uint64), np.ones(places.shape, bool)
        for other, plane in self._holding(storage).planes.items():
            if other is not dtype and (extent := self.extent(storage, other)):
                values, poison = plane.read(np.minimum(places // other.size, extent - 1))
                found = (places < extent * other.size) & (True if poison is None else ~poison)
                if found.any():
                    shifts = (places % other.size * 8).astype(np.uint64)
                    bits = numbers.to_bits(values, other).astype(np.uint64) >> shifts
                    octets, missing = np.where(found, bits & np.uint64(255), octets), missing & ~found
        words = (octets << np.arange(0, dtype.size * 8, 8, dtype=np.uint64)).sum(1, dtype=np.uint64)
        return np.zeros(len(cells)) if missing.all() else numbers.from_bits(words, dtype), np.asarray(missing.any(1))

    def writable(self, storage: Storage, dtype: DType) -> DenseCells | SparseCells:
        """Returns a plane to write to. One that a fork shares is copied first."""
        holding = self._holding(storage)
        plane = holding.planes.get(dtype)
        if plane not in self._own or not isinstance(plane, DenseCells | SparseCells):
            if self.is_sparse:
                plane = SparseCells(dtype, plane or unwritten(dtype))
            else:
                if plane is None or not plane.held:
                    self._held += self.extent(storage, dtype)
                if max(self._held, self.extent(storage, dtype)) > self.most_held:
                    raise OverBudget(TOO_MUCH_HELD)
                plane = DenseCells(dtype, self.extent(storage, dtype), plane)
            self._own.add(plane)
            self.holdings[storage] = replace(holding, planes={**holding.planes, dtype: plane})
        self.changed.add(storage)
        return plane

    def on_demand(
        self, storage: Storage, dtype: DType, produce: Callable[[Array], None], covers: Callable[[Array], bool]
    ) -> SparseCells:
        """Returns a new layer over a storage's cells, which `produce` fills when they are read."""
        holding = self._holding(storage)
        layer = SparseCells(dtype, holding.planes.get(dtype) or unwritten(dtype), produce, covers)
        if holding.planes.keys() - {dtype}:
            raise Unevaluated("a large buffer is written as two types")
        self.holdings[storage] = replace(holding, planes={dtype: layer})
        self._own.add(layer)
        self.changed.add(storage)
        return layer

    def write(self, storage: Storage, dtype: DType, cells: Array, values: Array, poison: Array | None) -> None:
        plane = self.writable(storage, dtype)
        for other in self._holding(storage).planes.keys() - {dtype}:
            if self.is_sparse:
                raise Unevaluated("a large buffer is written as two types")
            self._displace(storage, other, dtype, cells)
        plane.write(cells, values, poison)

    def _displace(self, storage: Storage, other: DType, dtype: DType, cells: Array) -> None:
        """Takes the cells of `other` that these overlap out of use, keeping the rest of their bytes."""

        def overlapping(cells: Array, old: DType, new: DType) -> Array:
            found = (cells[:, None] * old.size // new.size + np.arange(max(old.size // new.size, 1))).reshape(-1)
            return np.asarray(found[found < self.extent(storage, new)])

        covered = overlapping(cells, dtype, other)
        if other.size > dtype.size:
            rest = overlapping(covered, other, dtype)
            self.writable(storage, dtype).write(rest, *self.read(storage, dtype, rest))
        self.writable(storage, other).write(covered, np.zeros(len(covered)), np.ones(len(covered), bool))

    def settle(self, storages: Iterable[Storage]) -> None:
        for storage in storages:
            for cells in self._holding(storage).planes.values():
                if isinstance(cells, DenseCells):
                    cells.settle()

    def elements(self, view: Strided, elements: Array) -> Contents:
        """Reads a view's elements by their numbers. Those past the end of the storage are poison."""
        cells, extent = view.cells(elements), self.extent(view.storage, view.dtype)
        if view.offset >= 0 and view.reach <= extent:
            return self.read(view.storage, view.dtype, cells)
        inside = (cells >= 0) & (cells < extent)
        values, poison = np.zeros(cells.shape, numbers.holder(view.dtype)), np.ones(cells.shape, bool)
        values[inside], lost = self.read(view.storage, view.dtype, cells[inside])
        poison[inside] = False if lost is None else lost
        return values, poison

    def may_be_written(self, view: Strided, element: int) -> bool:
        planes, cell = self._holding(view.storage).planes, view.cells(np.array([element]))
        if planes.keys() != {view.dtype} or not 0 <= cell[0] < self.extent(view.storage, view.dtype):
            return bool(planes)
        return planes[view.dtype].may_be_written(cell)

    def tensor(self, view: Strided) -> Contents:
        """Returns all of a view's elements. They must not be written to, since an input's are not copied."""
        planes = self._holding(view.storage).planes
        plane = planes.get(view.dtype) if len(planes) == 1 and view.size and view.offset >= 0 else None
        held = plane.whole() if plane else None
        if held is not None and view.reach <= min(len(held), self.extent(view.storage, view.dtype)):
            values = view.over(held)
            return values.copy() if plane in self._own else values, None
        whole = DenseCells(view.dtype, view.size, Cells(lambda elements: self.elements(view, elements)))
        return whole.values.reshape(view.shape), None if whole.poison is None else whole.poison.reshape(view.shape)

    def assign(self, view: Strided, values: Array, poison: Array | None) -> None:
        if view.offset < 0 or view.reach > self.extent(view.storage, view.dtype):
            raise Unevaluated("an operator writes past the end of a buffer")
        for elements in view.chunks():
            span = slice(elements[0], elements[-1] + 1)
            part = numbers.converted(np.broadcast_to(values, view.shape).flat[span], view.dtype)
            lost = None if poison is None else np.broadcast_to(poison, view.shape).flat[span]
            self.write(view.storage, view.dtype, view.cells(elements), part, lost)
        self.settle([view.storage])
