"""What the parts of the evaluator's builder share: the programs, the memory, and how floats are rounded."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.language.context import Cursor
from tritonlint.core.language.values import Shape
from tritonlint.places import Site
from tritonlint.values.evaluate import numbers, undefined
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.kernel.lanes import Addresses, Dependence, Lanes, Making, extents
from tritonlint.values.evaluate.kernel.races import Accessors, WriteLog
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array, Extents, either, if_any
from tritonlint.values.evaluate.options import RunOptions

# A numpy call costs about as much as this many elements.
_CALL_COST = 4000

Operands = Sequence[tuple[Lanes, Dependence | None]]


class Written(NamedTuple):
    """A tape's note of a store or an atomic."""

    order: int
    site: Site
    address: Addresses
    live: Array
    value: Lanes
    accumulates: bool


@dataclass
class Tape:
    room: Budget  # in bytes
    stores: list[Written] = field(default_factory=list)
    orders: count[int] = field(default_factory=count)


@dataclass(eq=False)
class Batch:
    heap: Heap
    options: RunOptions
    grid: Extents
    programs: Array  # their numbers, with x the fastest
    cursor: Cursor
    scattered: dict[object, Array]  # the cells that each store of the launch has hit so far, where data picks them
    tape: Tape | None = None
    log: WriteLog | None = None
    phase: int = 0  # how often the lanes of a program have waited for each other
    grid_phase: int = 0  # how often all programs have
    active: Array | None = None  # None if all programs are
    widest: int = 1  # the most lanes that a block has had

    @property
    def site(self) -> Site:
        return self.cursor.site

    def live(self, rank: int) -> Array:
        """Returns which programs are active, in a form that broadcasts with blocks of this rank."""
        return (np.ones(1, bool) if self.active is None else self.active).reshape(-1, *[1] * rank)

    def accessors(self, shape: Shape, is_atomic: bool) -> Accessors:
        width, units = math.prod(extents(shape)), [1] * len(shape)
        lanes = np.arange(width).reshape(1, *extents(shape))
        rest = (np.full((1, *units), value) for value in (width, self.phase, self.grid_phase, is_atomic))
        return Accessors(self.programs.reshape(-1, *units), lanes, *rest)

    def made(self, shape: Shape, data: Array, poison: Array | None, operands: Operands = ()) -> Lanes:
        """Returns a new value, and counts its cost."""
        self.options.work.spend(data.size + _CALL_COST)
        self.widest = max(self.widest, data.size // len(data))
        return self.viewed(shape, data, poison, operands)

    def viewed(self, shape: Shape, data: Array, poison: Array | None, operands: Operands) -> Lanes:
        """Returns a new value that has cost next to nothing."""
        sources = 0
        for operand, _ in operands:
            sources |= operand.sources
        lanes = Lanes(extents(shape), data, poison, sources)
        if self.tape:
            self.tape.room.spend(_CALL_COST // 8 + (data.nbytes if data.base is None else 0))
            lanes.making = Making(next(self.tape.orders), self.site, operands)
        return lanes

    def lanewise(self, shape: Shape, data: Array, *operands: Lanes) -> Lanes:
        """Returns a value in which each lane comes from the same lane of each operand."""
        poison = either(*[operand.poison for operand in operands])
        return self.made(shape, data, poison, [(operand, None) for operand in operands])

    def rounded(self, lanes: Lanes, dtype: DType, *operands: Lanes, is_cast: bool = False) -> Lanes:
        """Rounds a new float. One that is made of positions may become an index, so it always rounds as on a GPU.

        `operands` are given where it is made of them lane by lane.
        """
        if dtype.kind != "float":
            return lanes
        exact, options = lanes.data, self.options
        if not lanes.is_data:
            lanes.data = numbers.rounded(numbers.saturated(exact, dtype), dtype)
            if options.noise:
                error = 2.0 ** -min(numbers.precision(dtype), 42)
                lanes.data = numbers.shaken(lanes.data, lanes.data != exact, error, options.noise)
        elif options.rounds_data(dtype, is_cast):
            lanes.data = numbers.rounded(numbers.saturated(exact, dtype), dtype)
        elif options.noise:
            lanes.data = numbers.inexact(exact, options.noise)
        if options.is_strict and operands:
            self.mark_undefined(lanes, undefined.in_floats(lanes.data, [operand.data for operand in operands]))
        return lanes

    def mark_undefined(self, lanes: Lanes, marked: Array | None) -> None:
        """Makes poison of some lanes of a value, unless it is the same for all inputs."""
        if lanes.is_data and (marked := if_any(marked)) is not None:
            lanes.poison, self.options.has_met_undefined = either(lanes.poison, marked), True
