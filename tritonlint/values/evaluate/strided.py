"""A tensor whose sizes are numbers.

An *element* is numbered in row-major order within the view, and a *cell* is a place in the storage. In a view of shape
(2, 3) and strides (1, 2), element 1 is at coordinates (0, 1) and lies in cell 2.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.numbers import Array, Extents

_CHUNK = 2**18


class Strided(NamedTuple):
    storage: Storage
    dtype: DType
    shape: Extents
    strides: Extents
    offset: int = 0
    is_complex: bool = False  # then it holds floats, and its last axis has each real and imaginary part

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def reach(self) -> int:
        """How many cells its storage must have."""
        if not self.size:
            return 0
        return self.offset + 1 + sum((length - 1) * step for length, step in zip(self.shape, self.strides, strict=True))

    @property
    def is_contiguous(self) -> bool:
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, row_major(self.shape), strict=True))

    def cells(self, elements: Array) -> Array:
        """Returns the cells in which these elements lie."""
        if self.is_contiguous:
            return elements + self.offset
        cells = np.full(elements.shape, self.offset)
        for length, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            outer = elements // length
            cells += (elements - outer * length) * stride
            elements = outer
        return cells

    def coordinates(self, cells: Array) -> tuple[list[Array], Array]:
        """Returns the coordinates of an element that lies in each cell, and whether there is one."""
        rest, found = cells - self.offset, [np.zeros((), np.int64)] * len(self.shape)
        holds = rest >= 0
        for axis in sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis]):
            if self.shape[axis] > 1 and self.strides[axis]:
                found[axis] = np.minimum(rest // self.strides[axis], self.shape[axis] - 1)
                rest = rest - found[axis] * self.strides[axis]
        return found, holds & (rest == 0)

    def elements(self, cells: Array) -> Array:
        """Returns the elements that lie in these cells, leaving out the cells that hold none."""
        coordinates, holds = self.coordinates(cells)
        return np.asarray(
            sum((at * step for at, step in zip(coordinates, row_major(self.shape), strict=True)), 0 * cells)[holds]
        )

    def over(self, cells: Array) -> Array:
        """Returns this view of an array that holds its storage, which must reach far enough."""
        steps = [stride * cells.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(cells[self.offset :], self.shape, steps)

    def chunks(self) -> Iterator[Array]:
        """Yields all of its elements, a bounded number at a time."""
        return (np.arange(first, min(first + _CHUNK, self.size)) for first in range(0, self.size, _CHUNK))


def row_major(shape: Extents) -> Extents:
    return tuple(math.prod(shape[at + 1 :]) for at in range(len(shape)))
