"""Finds the lanes of a launch that race: one writes a cell that another reads, or writes another value to.

A batch runs all loads of a statement before the stores of the next, so `x[1:] = x[:-1]` in place would come out right.
Therefore such a launch runs twice. The first time its writes are logged, each with who made it. The second time, a lane
gets poison if the log has a write to its cell by somebody else, and no barrier lies between the two.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array

Plane = tuple[Storage, DType]


class Accessors(NamedTuple):
    """Who makes an access. The arrays broadcast with its cells."""

    program: Array
    lane: Array  # its position in the block
    # How many lanes the block has, since only blocks of one width are laid over the threads alike. It is 0 for a write
    # whose address is broadcast, as one thread makes that for all its lanes.
    width: Array
    phase: Array  # how often the lanes of a program have waited for each other
    grid_phase: Array  # how often all programs have
    is_atomic: Array


class _Writes(NamedTuple):
    """All writes to one plane, in the order of their cells."""

    cells: Array
    values: Array
    changes: Array  # whether the cell may then hold something else than at the launch
    by: Accessors


class WriteLog:
    """The writes of one launch to the storages that are `watched`."""

    def __init__(self, watched: set[Storage]) -> None:
        self.watched = watched
        self.is_open = True
        self.loaded: dict[Plane, list[Array]] = {}  # the cells that were read while it was open
        self._parts: dict[Plane, list[list[Array]]] = {}
        self._writes: dict[Plane, _Writes] = {}

    def add(self, plane: Plane, cells: Array, values: Array, by: Accessors) -> None:
        self._parts.setdefault(plane, []).append([cells, values, *by])

    def close(self, at_launch: Heap) -> None:
        for plane, parts in self._parts.items():
            columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
            order = np.argsort(columns[0], kind="stable")
            cells, values, *rest = (column[order] for column in columns)
            by = Accessors(*rest)
            old, poison = at_launch.read(*plane, cells)
            changes = numbers.unequal(old, values) | by.is_atomic | (False if poison is None else poison)
            self._writes[plane] = _Writes(cells, values, changes, by)
        self.is_open, self._parts = False, {}

    def racing(self, plane: Plane, cells: Array, by: Accessors, values: Array | None) -> Array | None:
        """Marks the lanes of a load, or of a write of `values`, that race with a cell's first or last write."""
        writes = self._writes.get(plane)
        if writes is None or not len(writes.cells):
            return None
        first, end = (np.searchsorted(writes.cells, cells, side) for side in ("left", "right"))
        races = np.zeros((), bool)
        for slots in (np.minimum(first, len(writes.cells) - 1), end - 1):
            other = Accessors(*(column[slots] for column in writes.by))
            is_other_lane = (
                (other.width > 0) & (other.width == by.width) & (other.phase == by.phase) & (other.lane != by.lane)
            )
            is_unordered = (other.grid_phase == by.grid_phase) & ((other.program != by.program) | is_other_lane)
            if values is None:
                matters = writes.changes[slots]
            else:
                matters = np.where(by.is_atomic, False, other.is_atomic | numbers.unequal(writes.values[slots], values))
                matters |= by.is_atomic & ~other.is_atomic
            races = races | ((end > first) & is_unordered & matters)
        return numbers.if_any(races)
