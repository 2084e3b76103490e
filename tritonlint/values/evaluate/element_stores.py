"""Ways to hold a storage's elements of one type: all of them, some of them, or a formula for them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.values.evaluate.numbers import Array, holder, if_any

Contents = tuple[Array, Array | None]  # values, and which of them are poison
Reader = Callable[[Array], Contents]


class Cells:
    """Read-only."""

    held = 0

    def __init__(self, read: Reader) -> None:
        self._read = read

    def read(self, cells: Array) -> Contents:
        return self._read(cells)


def unwritten(dtype: DType) -> Cells:
    return Cells(lambda cells: (np.zeros(cells.shape, holder(dtype)), np.ones(cells.shape, bool)))


class DenseCells(Cells):
    def __init__(self, dtype: DType, count: int, start: Cells | None) -> None:
        self.held, self.values = count, np.zeros(count, holder(dtype))
        self.poison: Array | None = np.ones(count, bool)
        for first in range(0, count if start else 0, 2**16):
            cells = np.arange(first, min(first + 2**16, count))
            self.write(cells, *start.read(cells))  # type: ignore[union-attr]
        self.settle()

    def read(self, cells: Array) -> Contents:
        return self.values.take(cells), None if self.poison is None else if_any(self.poison.take(cells))

    def write(self, cells: Array, values: Array, poison: Array | None) -> None:
        self.values[cells] = values
        if self.poison is None and poison is not None:
            self.poison = np.zeros(self.held, bool)
        if self.poison is not None:
            self.poison[cells] = False if poison is None else poison

    def settle(self) -> None:
        """Once all is written, reads need not look for poison."""
        self.poison = if_any(self.poison)


class SparseCells(Cells):
    """What one step writes, over what was there before. `produce` is asked for cells before they are looked up."""

    def __init__(self, dtype: DType, below: Cells, produce: Callable[[Array], None] | None = None) -> None:
        self.below, self.produce = below, produce
        self._parts = [(np.zeros(0, np.int64), np.zeros(0, holder(dtype)), np.zeros(0, bool))]

    def write(self, cells: Array, values: Array, poison: Array | None) -> None:
        self._parts.append((cells, values, np.zeros(len(cells), bool) if poison is None else poison))
        self.held += len(cells)

    def known(self) -> Array:
        return np.concatenate([part[0] for part in self._parts])

    def read(self, cells: Array) -> Contents:
        if self.produce:
            self.produce(cells)
        if len(self._parts) > 1:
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
