"""What the rules share when they ask `analysis.concrete` about a recorded launch."""

from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING

from tritonlint.analysis.concrete.results import Lane, Program, Read
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.places import Site
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, LoadedValue, Unstaged, WitnessLane

if TYPE_CHECKING:
    from tritonlint.analysis.concrete.launch import ConcreteLaunch

_MOST_STAGED_VALUES = 512
_MOST_QUOTED_VALUES = 3


def concrete_launch(run: KernelRun, hints: Set[Site]) -> ConcreteLaunch | None:
    """Return the launch, ready to run on numbers, or None if it is no recorded one or has code that no run reaches."""
    counts = [count for count in run.grid or () if isinstance(count, int)]
    has_missed_access = any(access.kind == "call" and not access.operation for access in run.record.accesses)
    if not run.meta.is_recorded or len(counts) != 3 or run.unread or has_missed_access:
        return None
    from tritonlint.analysis.concrete.launch import ConcreteLaunch  # which imports numpy

    writes = (access.pointer for access in run.record.accesses if access.kind != "load")
    written = {pointer.param for pointer in writes if pointer and pointer.param}
    x, y, z = (max(count, 0) for count in counts)
    return ConcreteLaunch(run.definition, run.given or run.facts, (x, y, z), written, hints)


def pointer_name(lane: Lane) -> str:
    """Spell the element that a lane reaches, as in "cache[-64]"."""
    if lane.pointer is None:
        return f"element {lane.offset} of a tensor whose address it read"
    return f"{lane.pointer}[{lane.offset}]"


class ProgramWitness(Witness):
    """A witness that was found by running a program, and so has no point. It quotes what that program read."""

    def __init__(self, run: KernelRun, launch: ConcreteLaunch, program: Program, at: Lane | None = None) -> None:
        super().__init__(run)
        self._program, self._at = program, at
        reads = launch.reads_of(program, at and at.site)
        self._reads = [read for read in reads if read.pointer]
        self._reads_through_a_table = len(reads) > len(self._reads)

    @property
    def program(self) -> list[int]:
        return list(self._program)

    @property
    def lane(self) -> list[int]:
        return list(self._at.lane) if self._at else []

    @property
    def data(self) -> list[LoadedValue]:
        """The last few values that the program read: scalars, and those in the lane's own place."""
        quoted: dict[object, LoadedValue] = {}
        for read in self._reads:
            if (index := self._index_in(read)) is not None:
                quoted[read.pointer, read.offsets[index]] = self._loaded(read, index)
        return list(quoted.values())[-_MOST_QUOTED_VALUES:]

    def _index_in(self, read: Read) -> int | None:
        if len(read.lanes) == 1:
            return 0
        places = zip(self._at.lane, self._at.shape, strict=True) if self._at else ()
        own = next((place for place, extent in places if extent == read.size), None)
        return read.lanes.index(own) if own in read.lanes else None

    def _loaded(self, read: Read, index: int) -> LoadedValue:
        return LoadedValue(self._source.span(read.site), read.pointer or "", read.offsets[index], read.values[index])

    def staged_lane(self, site: Site) -> WitnessLane:
        """Describe the program for `--verify`, with all that it read."""
        data = {
            (read.site, offset): self._loaded(read, index)
            for read in self._reads[:_MOST_STAGED_VALUES]
            for index, offset in enumerate(read.offsets[:_MOST_STAGED_VALUES])
        }
        pointer, offset = (self._at.pointer, self._at.offset) if self._at else (None, None)
        return WitnessLane(self._source.span(site), self.program, pointer, offset, list(data.values()))

    def unless_unstaged(self, evidence: Evidence, launch: ConcreteLaunch) -> Evidence:
        """Return the evidence, or the reason why a script that runs this program alone could not show it."""
        if launch.depends_on_order:
            return Unstaged(self.scene(), "it depends on what atomics return, and a script runs a program alone")
        if self._reads_through_a_table:
            return Unstaged(self.scene(), "its program reads integers through a table of addresses")
        if sum(len(read.offsets) for read in self._reads) > _MOST_STAGED_VALUES:
            return Unstaged(self.scene(), f"its program reads more than {_MOST_STAGED_VALUES} recorded values")
        return evidence
