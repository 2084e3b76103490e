"""Finds where the live lanes of one access go: by its digits if it has that form, and otherwise cell by cell."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

from tritonlint import limits
from tritonlint.analysis.dataflow.amounts import Measure
from tritonlint.analysis.dataflow.boxes import Region, first_shared, strided, union
from tritonlint.analysis.dataflow.cells import Cell, Cut, Linear, NeedsBlock, NotLinear
from tritonlint.analysis.dataflow.digits import Form, form_of
from tritonlint.analysis.dataflow.footprints import ANYWHERE, Footprint, Image
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import conditions_of
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Var, free


class Budget:
    """Counts the cells that the accesses of one launch may still look at."""

    def __init__(self) -> None:
        self.cells_left = limits.CELLS_PER_LAUNCH


class Reach:
    """One access, in the lanes where `conditions` hold.

    Addresses are in bytes from the start of the storage, or of the argument if its offset is not known.
    """

    def __init__(self, run: KernelRun, access: MemoryAccess, conditions: tuple[Expr, ...], budget: Budget) -> None:
        assert access.pointer is not None
        self.run, self.access, self.pointer, self.conditions = run, access, access.pointer, conditions
        self.buffer = run.buffers.get(self.pointer.param or "")
        self.width = self.pointer.dtype.size
        start = build.add((self.buffer and self.buffer.offset) or 0, self.pointer.shift)
        self.address = build.add(start, build.mul(self.pointer.offset, self.width))
        self._budget = budget
        self._floor = 0  # how much of the budget the running question must leave for others

    def under(self, conditions: tuple[Expr, ...]) -> Reach:
        """Returns the same access under other conditions."""
        return Reach(self.run, self.access, build.conjuncts(conditions), self._budget)

    @property
    def overhang(self) -> Reach:
        """The lanes that a tensor descriptor writes past the end of a row."""
        return self.under(conditions_of(self.run, self.access.flow, self.access.overhang, self.pointer.offset))

    @cached_property
    def form(self) -> Form | None:
        try:
            return form_of(self.address, self.width, self.conditions, self.run.decider.prover)
        except limits.LimitExceeded:
            return None

    @property
    def is_followed(self) -> bool:
        """Whether its address means what it says, within the storage."""
        is_placed = self.buffer is not None and self.buffer.offset is not None and self.pointer.dtype.kind != "?"
        return is_placed and not (self.run.record.imprecise or self.access.unknown_because)

    @property
    def workers(self) -> int:
        """The variables that differ between lanes that run at once."""
        return self.access.lanes | sum(program.bit for program in self.run.programs if isinstance(program, Var))

    @property
    def has_one_to_one_form(self) -> bool:
        return self.form is not None and not self.workers & ~self.form.told_apart

    @property
    def fills_storage(self) -> bool:
        """Whether its form shows that it touches every byte of its storage."""
        form, buffer = self.form, self.buffer
        if not (form and form.is_exact and form.constant == 0 and buffer and buffer.offset is not None):
            return False
        try:
            length = form.solid_length
            if length is None or buffer.extent is None:
                return False
            return length == Measure(self.run.decider.prover)(buffer.extent)
        except limits.LimitExceeded:
            return False

    @cached_property
    def plain_footprint(self) -> Footprint | None:
        """Its footprint, if its form gives that without a look at any cell."""
        form = self.form
        if not form or not form.is_exact or not isinstance(form.constant, int):
            return None
        pairs = ((digit.radix, stride) for digit, stride in form.strides.items())
        steps = [(count, stride) for count, stride in pairs if isinstance(count, int) and isinstance(stride, int)]
        image = Image({}, strided(form.constant, self.width, steps), True, self.has_one_to_one_form)
        return Footprint((image,)) if len(steps) == len(form.strides) else None

    @cached_property
    def footprint(self) -> Footprint:
        if self.run.record.imprecise or self.access.unknown_because or self.pointer.dtype.kind == "?":
            return ANYWHERE
        if self.plain_footprint:
            return self.plain_footprint
        if self.run.space.mentions(self.address, Kind.SIZE):
            return ANYWHERE
        self._floor = max(0, self._budget.cells_left - limits.CELLS_PER_ACCESS)
        try:
            return Footprint(tuple(self._images({})))
        except (limits.LimitExceeded, NotLinear):
            return ANYWHERE

    def _images(self, setting: dict[Var, int]) -> Iterator[Image]:
        """Yields an image for each value of the block sizes that turn out to matter."""
        try:
            yield self._image(setting)
        except NeedsBlock as need:
            for size in need.block.choices:
                yield from self._images({**setting, need.block: size})

    def _image(self, setting: dict[Var, int]) -> Image:
        is_exact = is_one_to_one = True
        regions: list[Region] = []
        for cell, address in self._cells(setting, self.address):
            cell.require_whole_tiles()
            steps = [(count, address.factors.get(at, 0)) for at, count in enumerate(cell.counts) if count > 1]
            regions.append(strided(address.constant, self.width, steps))
            is_exact &= cell.is_exact and cell.is_tight
            is_one_to_one = is_one_to_one and cell.is_exact and self._is_one_to_one(cell, steps, regions)
        return Image({var.name: size for var, size in setting.items()}, union(regions), is_exact, is_one_to_one)

    def has_a_lane(self) -> bool | None:
        """Whether its conditions ever hold at the usual block sizes. None if that is not known."""
        self._floor = max(0, self._budget.cells_left - limits.CELLS_PER_ACCESS)
        setting: dict[Var, int] = {}
        while True:
            try:
                found: bool | None = False
                for cell, _ in self._cells(setting, 0):
                    if cell.is_exact and cell.is_tight:
                        return True
                    found = None
                return found
            except NeedsBlock as need:
                setting[need.block] = need.block.choices[0]
            except limits.LimitExceeded:
                return None

    def _cells(self, setting: dict[Var, int], term: Expr) -> Iterator[tuple[Cell, Linear]]:
        """Yields the cells in which the conditions hold, each with the term's value there."""
        space = self.run.space
        unrelated = (space.bits[Kind.DATA] | space.bits[Kind.UNKNOWN] | space.bits[Kind.SIZE]) & ~free(term)
        followed = [condition for condition in self.conditions if not free(condition) & unrelated]
        pending = [Cell(setting, followed, self.run.decider.prover.context(self.conditions).ranges)]
        pending[0].is_tight = len(followed) == len(self.conditions)
        while pending:
            self._budget.cells_left -= 1
            if self._budget.cells_left < self._floor:
                raise limits.LimitExceeded("too many cells")
            cell = pending.pop()
            try:
                # The bounds of a variable that the term brings in are conditions too.
                if cell.meets_conditions() and (value := cell.value(term)) and cell.meets_conditions():
                    yield cell, value
            except Cut as cut:
                # The largest part comes first, as the likeliest to hold a live lane.
                pending += sorted(cut.parts, key=lambda part: math.prod(part.counts))

    def _is_one_to_one(self, cell: Cell, steps: list[tuple[int, int]], regions: list[Region]) -> bool:
        """Whether each lane of the cell has bytes of its own, which no earlier cell has."""
        reach = self.width
        for count, stride in sorted(steps, key=lambda step: abs(step[1])):
            if abs(stride) < reach:
                return False
            reach += abs(stride) * (count - 1)
        if self.access.kind == "load" or not all(map(cell.accounts_for, self.run.space.among(self.workers))):
            return False
        regions[:-1] = [union(regions[:-1])]
        self._budget.cells_left -= len(regions[0])  # or many cells that do not join would cost their square
        return first_shared(regions[-1], regions[0]) is None
