"""data-race: one lane stores to an address that another lane or program loads, or stores another value to.

In an in-place shift, `store(p + x + 1, load(p + x))`, lane 4 stores the element that lane 5 loads. Each store is paired
with every access to the same storage. Most pairs are `apart` by their footprints alone, and for the rest the prover
looks for `two_lanes` that meet at one address. For a recorded launch, what that leaves unknown is run `on_numbers`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.record import GRID_BARRIER, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Kind, free
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.addresses import doubt_about_indices
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.lane_values import determinants
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.data_race.apart import are_apart, constant_of, is_placed, neighbours_of
from tritonlint.rules.data_race.on_numbers import races_on_numbers
from tritonlint.rules.data_race.two_lanes import TwoLanes
from tritonlint.rules.data_race.wording import HELP, HELP_FOR_AUTHORS, RULE, VERBS, TwoPrograms
from tritonlint.verdicts import PROVED, Outcome

_MOST_PAIRS = 20_000
_TOO_MANY: KernelOutcome = Outcome.unknown("its kernel has too many pairs of accesses")


@checks_kernel(Stage.PAIRS)
def check(context: KernelContext) -> list[Issue]:
    """Count a claim for each write. A kernel's races make one issue, at the most severe."""
    run, pairs = context.run, _PairChecker(context)
    by_storage: dict[int | str | None, list[MemoryAccess]] = defaultdict(list)
    for access in run.record.accesses:
        name = access.pointer.param if access.pointer else None
        by_storage[run.buffers[name].storage if name in run.buffers else name].append(access)
    doubt = doubt_about_indices(context)
    if not doubt and None in by_storage:
        doubt = "an access of its kernel is not modelled"
    issues: list[Issue] = []
    for accesses in by_storage.values():
        writes = list(filter(_is_write, accesses))
        neighbours = neighbours_of(context, accesses) if writes else {}
        for write in writes:
            context.claim(RULE, write, Outcome.unknown(doubt) if doubt else PROVED)
            issues += filter(None, [pairs.check_write(write, neighbours[write])])
    if not doubt_about_indices(context):
        issues += races_on_numbers(context)
    worst: Issue | None = None
    for issue in issues:
        if worst is None or outranks(issue.severity, worst.severity):
            worst = issue
        elif issue.site:
            worst.add_repeat(issue.site, "this races too")
    return [worst] if worst else []


def _is_write(access: MemoryAccess) -> bool:
    return access.kind in ("store", "atomic")


def _partners(write: MemoryAccess, neighbours: list[MemoryAccess]) -> Iterator[MemoryAccess]:
    """Yield the accesses that a write may race with, itself included. Two writes are compared at the earlier one."""
    position = neighbours.index(write)
    earlier_reads = [access for access in neighbours[:position] if not _is_write(access)]
    for other in earlier_reads + neighbours[position:]:
        is_across_a_grid_barrier = write.barriers // GRID_BARRIER != other.barriers // GRID_BARRIER
        are_atomic = write.kind == other.kind == "atomic" and "cta" not in (write.scope, other.scope)
        if not is_across_a_grid_barrier and not are_atomic:
            yield other


class _PairChecker:
    def __init__(self, context: KernelContext) -> None:
        self._context = context
        self._run = context.run
        self._pairs_left = _MOST_PAIRS

    @cached_property
    def _lanes(self) -> TwoLanes:
        return TwoLanes(self._context)

    def check_write(self, write: MemoryAccess, neighbours: list[MemoryAccess]) -> Issue | None:
        """Count the outcome of each of this write's pairs, and return its most severe race."""
        if self._pairs_left < 0:
            self._context.claim(RULE, write, _TOO_MANY)
            return None
        worst: Issue | None = None
        for other in _partners(write, neighbours):
            self._pairs_left -= 1
            try:
                outcome = _TOO_MANY if self._pairs_left < 0 else self._decide(write, other)
                if (found := outcome.counterexample) and (worst is None or outranks(found.severity, worst.severity)):
                    worst = self._issue(found, self._context.reach(write), self._context.reach(other))
            except LimitExceeded as error:
                outcome = Outcome.unknown(str(error))
            self._context.claim(RULE, write, outcome)
            if _is_write(other):
                self._context.claim(RULE, other, outcome)
        return worst

    def _decide(self, first: MemoryAccess, second: MemoryAccess) -> KernelOutcome:
        run = self._run
        if not (is_placed(run, first) and is_placed(run, second)):
            return Outcome.unknown("where it or another access to its buffer goes is not known")
        write, other = self._context.reach(first), self._context.reach(second)
        if are_apart(write, other):
            return PROVED
        is_load = second.kind == "load"
        if first.kind == second.kind == "atomic":
            return Outcome.unknown("an atomic whose scope is 'cta' may meet one of another program")
        if not is_load and any(run.space.mentions(reach.address, Kind.DATA, Kind.UNKNOWN) for reach in (write, other)):
            return Outcome.unknown("indices that are read from memory may repeat")  # that is the user's choice
        query = self._lanes.meeting(write, other)
        may_be_meant = not is_load and not run.meta.tiled  # a hand-written kernel may store twice on purpose
        if may_be_meant:
            if run.decider.prover.proves(build.negate(query.goal), query.conditions):
                return PROVED
            if not (
                _value_differs_by_program(run, first) if first is second else _are_unequal_constants(first, second)
            ):
                return Outcome.unknown("two elements may be stored to one address")
        has_lock = run.record.waits or any(access.operation in ("cas", "xchg") for access in run.record.accesses)
        if has_lock and not run.meta.tiled:
            return Outcome.unknown("a lock of the kernel's own may order its programs")
        outcome = self._lanes.search(query, write, other)
        if outcome.is_proved and is_load and self._may_overwrite_a_broadcast(write, other):
            return Outcome.unknown("it overwrites an element that is loaded for other elements of its block too")
        if outcome.counterexample is None:
            return outcome
        if may_be_meant:
            return Outcome.violated(outcome.counterexample.assuming("harmless only if any of their values will do"))
        return self._where_the_load_is_used(write, other, outcome) if is_load else outcome

    def _may_overwrite_a_broadcast(self, write: Reach, load: Reach) -> bool:
        """Each warp loads a broadcast element for itself, so one may do that after another has stored to it."""
        lanes = free(write.address) & ~free(load.address) & self._run.space.bits[Kind.LANE]
        if not lanes or write.access.barriers != load.access.barriers:
            return False
        query = self._lanes.meeting(write, load.under((*load.conditions, *write.conditions)), lanes)
        return not self._run.decider.decide(query).is_proved

    def _where_the_load_is_used(self, write: Reach, load: Reach, race: KernelOutcome) -> KernelOutcome:
        """Decide a race again, for only those lanes that use what they load.

        Every program of a cooperative reduction loads a running mean, and only the one that stores it uses it.
        """
        selection = selection_of(self._run.record, load.access)
        if selection.condition in (0, 1) or selection.condition in load.conditions:
            return race
        used = load.under((*load.conditions, selection.condition))
        outcome = self._lanes.search(self._lanes.meeting(write, used), write, used)
        if outcome.is_proved and not selection.is_complete:
            return Outcome.unknown("what it stores is loaded for another element, and seems to be dropped")
        return outcome

    def _issue(self, found: Counterexample, write: Reach, other: Reach) -> Issue:
        first, second = (Witness(self._run, point) for point in self._lanes.split(found.point))
        name, offset = write.pointer.param, first.number(write.pointer.offset)
        other_name, other_offset = other.pointer.param, second.number(other.pointer.offset)
        verb, site = VERBS[other.access.kind], write.access.site
        label = f"writes {name}[{offset}]"
        fault = f"{label}, while {second.place()} {verb} the same address as {other_name}[{other_offset}]"
        lanes = first.instance(site, write.access), second.instance(other.access.site, other.access)
        other_witness = second.as_json(pointer=other_name, offset=other_offset)
        issue = Issue(
            rule=RULE,
            severity=found.severity,
            consequence="wrong-numbers",
            site=site,
            label=label,
            message=first.sentence(fault, found),
            help=HELP_FOR_AUTHORS if self._run.meta.is_recorded else HELP,
            evidence=TwoPrograms(first.scene(site, *lanes)),
            parameter=name,
            witness=first.as_json(pointer=name, offset=offset, other=other_witness),
        )
        issue.add_related(other.access.site, f"another element {verb} it here")
        return issue


def _are_unequal_constants(first: MemoryAccess, second: MemoryAccess) -> bool:
    a, b = constant_of(first.value), constant_of(second.value)
    return first.kind == second.kind == "store" and None not in (a, b) and a != b


def _value_differs_by_program(run: KernelRun, store: MemoryAccess) -> bool:
    return any(run.space.mentions(index, Kind.PROGRAM) for index in determinants(store.value or 0))
