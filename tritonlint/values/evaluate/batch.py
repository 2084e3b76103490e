"""What every operation of a running kernel may need: its programs, its memory, and how floats are treated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, NoReturn

import numpy as np

from tritonlint.analysis.symbolic.definition import Definition
from tritonlint.core.graph.dtypes import FP32, DType
from tritonlint.places import Site
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.blocks import Block, Dependence, Extents, Making, Pointers, Rule, either
from tritonlint.values.evaluate.failures import Budget, Unevaluated
from tritonlint.values.evaluate.inputs import InputRanges
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array

# A numpy call costs about as much as this many elements.
_CALL_COST = 4000
# Well above what float64 loses, and far below what a program can mean.
_DATA_ERROR = 2.0**-42


@dataclass
class RunOptions:
    """Of one run of a graph."""

    work: Budget
    style: int = 0  # picks block sizes, configurations and the order of programs
    noise: int = 0  # if not 0, it seeds an error in every rounded float, to see how far rounding can move a result
    draws_singly: bool = False  # `rand4x` gives the numbers of `tl.rand`, which on a GPU it does not
    # If given, an integer input that sends an access out of bounds is taken to be invalid, and stops the run.
    ranges: InputRanges | None = None
    bounds: dict[int, int] = field(default_factory=dict)  # by sources, the least size that an assert held them to
    singled_out: dict[int, int] = field(default_factory=dict)  # by sources, a constant that they were compared with
    stand_ins: dict[str, Site] = field(default_factory=dict)  # the elementwise functions that were made up
    shared_literals: set[float] = field(default_factory=set)  # both sides have them, so neither has rounded them
    stray_store: Site | None = None

    def blames(self, sources: int) -> bool:
        return bool(self.ranges and sources & self.ranges.integers)


class Written(NamedTuple):
    order: int
    site: Site
    address: Pointers
    live: Array
    value: Block
    accumulates: bool


@dataclass
class Tape:
    room: Budget
    stores: list[Written] = field(default_factory=list)
    orders: count[int] = field(default_factory=count)


class Batch:
    def __init__(
        self, definition: Definition, heap: Heap, circumstances: RunOptions, grid: Extents, programs: Array
    ) -> None:
        self.dialect, self.synonyms = definition.dialect, definition.conventions.synonyms
        self.appends_axes = self.dialect.newest == (2, 0) and definition.conventions.appends_axes
        self.heap, self.circumstances, self.grid = heap, circumstances, grid
        self.programs = programs  # numbered with x the fastest
        self.active: Array | None = None  # the programs that reach this statement, unless all do
        self.site = Site(definition.text.main)
        self.widest = 1  # the most lanes that a block has had
        self.tape: Tape | None = None
        self.scattered: dict[object, Array] = {}  # the cells that each store of the launch has hit so far
        self.call: Rule = self.refuse

    def refuse(self, message: str, *_: object) -> NoReturn:
        raise Unevaluated(message)

    def block(
        self,
        dtype: DType,
        shape: Extents,
        data: Array,
        poison: Array | None,
        operands: Sequence[tuple[Block, Dependence | None]],
    ) -> Block:
        sources = 0
        for operand, _ in operands:
            sources |= operand.sources
        self.circumstances.work.spend(data.size + _CALL_COST)
        self.widest = max(self.widest, data.size // len(data))
        block = Block(dtype, shape, data, poison, sources)
        if self.tape:
            self.tape.room.spend(_CALL_COST // 8 + (data.nbytes if data.base is None else 0))
            block.making = Making(next(self.tape.orders), self.site, operands)
        return block

    def lanewise(self, dtype: DType, shape: Extents, data: Array, *operands: Block) -> Block:
        poison = either(*[each.poison for each in operands])
        return self.block(dtype, shape, data, poison, [(each, None) for each in operands])

    def computed(self, dtype: DType, shape: Extents, data: Array, *operands: Block) -> Block:
        return self.settled(self.lanewise(dtype, shape, numbers.converted(data, dtype), *operands))

    def settled(self, block: Block) -> Block:
        """Floats made of positions may become indices, so they round as on the GPU. Data stays a real number."""
        if block.dtype.kind != "float":
            return block
        exact, noise = block.data, self.circumstances.noise
        if not block.is_data:
            block.data = numbers.rounded(exact, block.dtype)
            if noise:
                error = 2.0 ** -min(numbers.precision(block.dtype), 42)
                block.data = numbers.shaken(block.data, block.data != exact, error, noise)
        elif noise:
            block.data = numbers.shaken(exact, exact != numbers.rounded(exact, FP32), _DATA_ERROR, noise)
        return block

    def live(self, rank: int) -> Array:
        return (np.ones(1, bool) if self.active is None else self.active).reshape(-1, *[1] * rank)


def bound(rule: Rule, *leading: object) -> Rule:
    """A rule with its first operands given."""
    return lambda batch, *args, **keywords: rule(batch, *leading, *args, **keywords)
