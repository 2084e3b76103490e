"""Ways to hold a storage's elements of one type: all of them, some of them, or a formula for them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.values.evaluate.numbers import Array, holder, if_any

Contents = tuple[Array, Array | None]  # values, and which of them are poison if any is
Reader = Callable[[Array], Contents]
_CHUNK = 2**16


class Cells:
    """Elements that a formula gives, and that cannot be written."""

    held = 0  # how many elements take up memory

    def __init__(self, read: Reader) -> None:
        self._read = read

    def read(self, cells: Array) -> Contents:
        return self._read(cells)

    def may_be_written(self, cell: Array) -> bool:
        """Tells whether anything writes the one cell in this array, without computing its value."""
        return self.read(cell)[1] is None

    def whole(self) -> Array | None:
        """Returns the array that holds all the elements, if there is one and none of them is poison."""
        return None


def unwritten(dtype: DType) -> Cells:
    return Cells(lambda cells: (np.zeros(cells.shape, holder(dtype)), np.ones(cells.shape, bool)))


class DenseCells(Cells):
    """All of a storage's elements, in one array. They start as a copy of `start`, or else as poison."""

    def __init__(self, dtype: DType, count: int, start: Cells | None) -> None:
        self.held, self.values = count, np.zeros(count, holder(dtype))
        self.poison: Array | None = np.ones(count, bool)
        if start:
            for first in range(0, count, _CHUNK):
                cells = np.arange(first, min(first + _CHUNK, count))
                self.write(cells, *start.read(cells))
        self.settle()

    def read(self, cells: Array) -> Contents:
        return self.values.take(cells), None if self.poison is None else if_any(self.poison.take(cells))

    def write(self, cells: Array, values: Array, poison: Array | None) -> None:
        self.values[cells] = values
        if self.poison is None and poison is not None:
            self.poison = np.zeros(self.held, bool)
        if self.poison is not None:
            self.poison[cells] = False if poison is None else poison

    def whole(self) -> Array | None:
        return self.values if self.poison is None else None

    def settle(self) -> None:
        """Drops the poison if all is written, so that reads need not look for it."""
        self.poison = if_any(self.poison)


class SparseCells(Cells):
    """What one step writes, over what was there before.

    A step that is deferred gives `produce`, which is asked for cells before they are looked up, and `covers`, which
    tells whether it may write one.
    """

    def __init__(
        self,
        dtype: DType,
        below: Cells,
        produce: Callable[[Array], None] | None = None,
        covers: Callable[[Array], bool] | None = None,
    ) -> None:
        self.below, self.produce, self._covers = below, produce, covers
        # Each write is kept as (cells, values, poison), and they are merged when something is read.
        self._parts = [(np.zeros(0, np.int64), np.zeros(0, holder(dtype)), np.zeros(0, bool))]

    def write(self, cells: Array, values: Array, poison: Array | None) -> None:
        self._parts.append((cells, values, np.zeros(len(cells), bool) if poison is None else poison))
        self.held += len(cells)

    def may_be_written(self, cell: Array) -> bool:
        is_covered = self._covers(cell) if self._covers else np.isin(cell, self.known()).any()
        return bool(is_covered) or self.below.may_be_written(cell)

    def known(self) -> Array:
        return np.concatenate([part[0] for part in self._parts])

    def read(self, cells: Array) -> Contents:
        if self.produce:
            self.produce(cells)
        if len(self._parts) > 1:
            # In reverse, so that a cell's first occurrence is its latest write.
            known, values, poison = (np.concatenate(column)[::-1] for column in zip(*self._parts, strict=True))
            known, latest = np.unique(known, return_index=True)
            self._parts = [(known, values[latest].astype(self._parts[0][1].dtype), poison[latest])]
        known, values, poison = self._parts[0]
        if not len(known):
            return self.below.read(cells)
        slots = np.minimum(np.searchsorted(known, cells), len(known) - 1)
        values, poison, missing = values[slots], poison[slots], known[slots] != cells
        if missing.any():
            values[missing], older = self.below.read(cells[missing])
            poison[missing] = False if older is None else older
        return values, if_any(poison)
