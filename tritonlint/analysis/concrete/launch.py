"""Runs one recorded launch on numbers: its programs in step for proofs, and schedules for what that leaves open."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from tritonlint import limits
from tritonlint.analysis.concrete.builder import run_box
from tritonlint.analysis.concrete.control import Blocked
from tritonlint.analysis.concrete.lanes import GRID_AXES, Extents
from tritonlint.analysis.concrete.meetings import Meeting, meetings_in
from tritonlint.analysis.concrete.memory import ConcreteMemory, Presumptions
from tritonlint.analysis.concrete.races import races_in
from tritonlint.analysis.concrete.results import Findings, Overrun, Program, Race, Read, Wrap
from tritonlint.analysis.concrete.state import LARGEST_ARRAY, Budget, State, Stopped, TooWide
from tritonlint.analysis.concrete.storages import storages_of
from tritonlint.analysis.concrete.touches import Touch
from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.core.language.context import Cursor
from tritonlint.core.language.definition import Definition
from tritonlint.places import Site

_MOST_PAIRS = 12  # of programs that meet, to be run as schedules
_MAY_MEET = "two elements have one address, and may store the same value or be ordered by a signal"


class _Run(NamedTuple):
    state: State
    memory: ConcreteMemory

    def touches_by_storage(self) -> dict[int, list[Touch]]:
        touches = defaultdict(list)
        for touch in self.memory.touches:
            touches[touch.storage.number].append(touch)
        return touches


class ConcreteLaunch:
    """Each part of the work is done when it is first asked for, and has a budget of its own."""

    def __init__(
        self, definition: Definition, facts: LaunchFacts, grid: Program, written: Iterable[str], hints: Set[Site]
    ) -> None:
        """`written` are parameters that the kernel is known to write, and `hints` the sites of those to check."""
        self._definition, self._facts, self._grid, self._hints = definition, facts, grid, hints
        self._storages, self._by_parameter = storages_of(facts)
        self._written = {self._by_parameter[name].number for name in written if name in self._by_parameter}
        self._meetings: dict[int, list[Meeting] | str] = {}  # by storage; or why they are not known
        self._for_meetings, self._for_schedules = Budget(limits.MEETINGS_WORK), Budget(limits.SCHEDULES_WORK)

    @property
    def findings(self) -> Findings:
        """Returns what holds in whatever order the programs run."""
        return self._in_step.state.findings

    @property
    def depends_on_order(self) -> bool:
        return self._in_step.memory.depends_on_order

    @cached_property
    def _in_step(self) -> _Run:
        """Runs every program, and again if the run shows that it has taken too much for granted."""
        budget, box, unreliable = Budget(limits.CONCRETE_WORK), self._grid, set[int]()
        faults: dict[Site, Overrun | Wrap] = {}  # every run is an order in which the programs may run
        while True:
            run = self._new_run(budget, unreliable, is_schedule=False)
            run.state.findings.faults = faults
            try:
                for ranges in _boxes(self._grid, box):
                    self._run_box(run, ranges)
            except TooWide as error:
                if (narrower := _narrowed(box, error.shape)) != box:
                    box = narrower
                    continue
                run.state.findings.stopped = "a block is too large to run on its recorded values"
            except Stopped as error:
                run.state.findings.stopped = str(error)
            self._meetings.clear()
            if run.state.findings.stopped:
                return run
            if not run.memory.written <= self._written:
                self._written |= run.memory.written
            elif racy := {number for number in run.memory.trusted & run.memory.written if self._is_racy(run, number)}:
                unreliable |= racy
            else:
                return run

    def _new_run(self, budget: Budget, unreliable: Set[int], *, is_schedule: bool) -> _Run:
        state = State(Cursor(self._definition.text.main), self._grid, budget, is_schedule=is_schedule)
        return _Run(state, ConcreteMemory(state, self._storages, Presumptions(self._written, unreliable)))

    def _run_box(self, run: _Run, box: tuple[range, ...]) -> None:
        run.state.box = box
        run_box(self._definition, self._facts, self._by_parameter, run.state, run.memory, self._hints)

    def _is_racy(self, run: _Run, storage: int) -> bool:
        """Tells whether what a load finds in a storage may depend on the order of the programs or of the lanes."""
        return storage in run.memory.rewritten or bool(self._meetings_in(run, storage))

    def _meetings_in(self, run: _Run, storage: int) -> list[Meeting] | str:
        if storage not in self._meetings:
            run.state.budget = self._for_meetings
            try:
                touches = run.touches_by_storage()[storage]
                found: list[Meeting] | str = list(meetings_in(run.state, touches)) if touches else []
            except (Stopped, TooWide):
                found = "the launch makes too many accesses to compare them"
            self._meetings[storage] = found or run.memory.unfollowed.get(storage, found)
        return self._meetings[storage]

    def doubt_about_races(self, write: Site) -> str:
        """Says why a store or an atomic may race, or returns "" if no other lane touches an address that it writes."""
        run = self._in_step
        if reason := run.state.findings.stopped or run.state.findings.doubts.get(write):
            return reason
        for storage in self._storages_written_at(write):
            meetings = self._meetings_in(run, storage)
            if isinstance(meetings, str):
                return meetings
            if any(write in (meeting.write, meeting.other) for meeting in meetings):
                return _MAY_MEET
            if storage in run.memory.unfollowed:
                return run.memory.unfollowed[storage]
        return ""

    def _storages_written_at(self, site: Site) -> list[int]:
        return sorted(self._in_step.memory.written_at.get(site, ()))

    def races(self, writes: Iterable[Site]) -> list[Race]:
        """Returns the races of these stores and atomics that some schedule shows."""
        run, sites = self._in_step, set(writes)
        storages = sorted({storage for site in sites for storage in self._storages_written_at(site)})
        meetings = [found for storage in storages if not isinstance(found := self._meetings_in(run, storage), str)]
        pairs = dict.fromkeys(meeting.programs for found in meetings for meeting in found)
        schedules = [self._scheduled(dict.fromkeys(pair)) for pair in itertools.islice(pairs, _MOST_PAIRS)]
        races = self._races_of(schedules, sites)
        return races or self._races_of(self._whole_schedules, sites)

    def _races_of(self, schedules: Iterable[_Run], sites: Set[Site]) -> list[Race]:
        races: dict[tuple[Site, Site], Race] = {}
        for run in schedules:
            run.state.budget = self._for_meetings
            with suppress(Stopped, TooWide):
                for touches in run.touches_by_storage().values():
                    for race in races_in(run.state, touches):
                        if {race.write.site, race.other.site} & sites:
                            races.setdefault((race.write.site, race.other.site), race)
        return list(races.values())

    def in_some_order(self) -> list[Findings]:
        """Returns what runs find in which atomics return real values. Their faults are real, but they prove nothing."""
        return [run.state.findings for run in self._whole_schedules]

    @cached_property
    def _whole_schedules(self) -> list[_Run]:
        """Runs the programs from the first and from the last, if their order can change what they do."""
        if not self.depends_on_order:
            return []
        forwards = (range(count) for count in reversed(self._grid))
        backwards = (range(count)[::-1] for count in reversed(self._grid))
        return [self._scheduled(_programs(*axes), Budget(limits.SCHEDULES_WORK)) for axes in (forwards, backwards)]

    def _scheduled(self, programs: Iterable[Program], budget: Budget | None = None) -> _Run:
        """Runs some programs one after another. One that waits for another is left waiting, as a GPU may leave it."""
        run = self._new_run(budget or self._for_schedules, set(), is_schedule=True)
        with suppress(Stopped, TooWide):
            for program in programs:
                run.memory.clocks.start(program)
                with suppress(Blocked):
                    self._run_box(run, tuple(range(at, at + 1) for at in program))
        return run

    def reads_of(self, program: Program, until: Site | None) -> list[Read]:
        """Returns the recorded integers that one program reads if it runs first, up to an overrun at a site."""
        memory = self._scheduled([program], Budget(limits.SCHEDULES_WORK)).memory
        return memory.reads[: memory.reads_before.get(until) if until else None]


def _programs(z_axis: range, y_axis: range, x_axis: range) -> Iterator[Program]:
    return ((x, y, z) for z in z_axis for y in y_axis for x in x_axis)


def _boxes(grid: Program, box: Program) -> Iterator[tuple[range, ...]]:
    """Yields boxes that cover the grid. The last comes second, since overruns are mostly at an end."""
    counts = [-(-count // max(size, 1)) for count, size in zip(grid, box, strict=True)]
    total = math.prod(counts)
    for number in itertools.chain(range(min(total, 1)), range(total - 1, 0, -1)):
        places = (number % counts[0], number // counts[0] % counts[1], number // (counts[0] * counts[1]))
        yield tuple(
            range(at * size, min((at + 1) * size, count)) for at, size, count in zip(places, box, grid, strict=True)
        )


def _narrowed(box: Program, shape: Extents) -> Program:
    """Returns a box in which an array of this shape is small enough, with some room for a wider one."""
    x, y, z = box
    sizes, held, excess = [x, y, z], list(shape[: -GRID_AXES - 1 : -1]), 2 * math.prod(shape) / LARGEST_ARRAY
    while excess > 1 and max(held) > 1:
        axis = held.index(max(held))
        halved = -(-held[axis] // 2)
        excess *= halved / held[axis]
        sizes[axis] = held[axis] = halved
    x, y, z = sizes
    return x, y, z
