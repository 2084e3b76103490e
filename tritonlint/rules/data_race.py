"""data-race: one lane stores to an address that another lane or program loads, or stores another value to."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, reduce

from tritonlint.analysis.dataflow.boxes import first_shared
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.record import GRID_BARRIER, Loaded, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, search
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.terms import Expr, Kind, Term, Var, free
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.addresses import doubt_about_indices, within_buffer
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.lane_values import determinants
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import STUBBED, watch
from tritonlint.rules.repro.plan import Plan, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.verdicts import PROVED, Outcome

_RULE = "data-race"
_MOST_PAIRS = 20_000
_TOO_MANY: KernelOutcome = Outcome.unknown("its kernel has too many pairs of accesses")
_FEW_ACCESSES = 8  # so few are compared pair by pair sooner than they are sorted
_VERBS = {"load": "loads", "store": "stores another value to", "atomic": "updates"}
_HELP = (
    "Programs and lanes run in no fixed order, so the result changes from run to run. Write to a new buffer. In the "
    "model, return a new tensor (`torch.cat` for a shift), or do the assignment outside the compiled function; a "
    "`.clone()` inside it is fused away."
)


class Race(Evidence, tag="race"):
    def plan(self) -> Plan:
        rewrite, store, other = Rewrite(self.scene), self.scene.instance(), self.scene.instance(1)
        if store.pointer is None or other.pointer is None:
            raise Unstageable("the finding names no tensor")
        watch(rewrite, store, 0, only_its_offset=True)
        both_store = watch(rewrite, other, 1, only_its_offset=True) == "store"
        place = {"parameter": store.pointer, "base": rewrite.arguments.address(store.pointer)}
        call = call_of("check_race", "entry", programs=[store.program, other.program], **place, both_store=both_store)
        return Plan(rewrite.finish(), call, STUBBED.replace("program.", "two programs."))


@checks_kernel(Stage.PAIRS)
def check(trial: Trial) -> list[Issue]:
    run, pairs = trial.run, _Pairs(trial)
    by_storage: dict[int | str | None, list[MemoryAccess]] = defaultdict(list)
    for access in run.record.accesses:
        name = access.pointer.param if access.pointer else None
        by_storage[run.buffers[name].storage if name in run.buffers else name].append(access)
    doubt = doubt_about_indices(trial) or ("an access of its kernel is not modelled" if None in by_storage else "")
    first: Issue | None = None
    for accesses in by_storage.values():
        writes = [each for each in accesses if each.kind in ("store", "atomic")]
        neighbours = _neighbours(trial, accesses) if writes else {}
        for write in writes:
            trial.claim(_RULE, write, Outcome.unknown(doubt) if doubt else PROVED)
            issue = pairs.judge(write, neighbours[write])
            if issue and first and not outranks(issue.severity, first.severity):
                first.also(write.site, "this races too")
            else:
                first = issue or first
    return [first] if first else []


def _neighbours(trial: Trial, accesses: list[MemoryAccess]) -> dict[MemoryAccess, list[MemoryAccess]]:
    """For each access to one storage, those in the same stretch of overlapping spans, in the kernel's order."""
    if len(accesses) <= _FEW_ACCESSES or not all(_is_placed(trial.run, each) for each in accesses):
        return dict.fromkeys(accesses, accesses)
    spans = {each: _span(trial.reach(each)) for each in accesses}
    neighbours, stretch, end = {}, list[MemoryAccess](), -math.inf
    for access in sorted(accesses, key=spans.__getitem__):
        if spans[access][0] >= end:
            stretch = []
        neighbours[access], end = stretch, max(end, spans[access][1])
    for access in accesses:
        neighbours[access].append(access)
    return neighbours


def _partners(write: MemoryAccess, accesses: list[MemoryAccess]) -> list[MemoryAccess]:
    """Two writes are compared at the earlier one."""
    at = accesses.index(write)
    others = [each for each in accesses[:at] if each.kind in ("load", "call")] + accesses[at:]
    return [each for each in others if not write.kind == each.kind == "atomic"]


class _Pairs:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._run, self._left = trial, trial.run, _MOST_PAIRS

    @cached_property
    def _twin(self) -> _Twin:
        return _Twin(self._run)

    def judge(self, write: MemoryAccess, neighbours: list[MemoryAccess]) -> Issue | None:
        if self._left < 0:
            self._trial.claim(_RULE, write, _TOO_MANY)
            return None
        found = None
        for other in _partners(write, neighbours):
            if write.barriers // GRID_BARRIER != other.barriers // GRID_BARRIER:
                continue
            self._left -= 1
            try:
                outcome, issue = self._pair(write, other)
            except LimitExceeded as error:
                outcome, issue = Outcome.unknown(str(error)), None
            for access in (write, other) if other.kind in ("store", "atomic") else (write,):
                self._trial.claim(_RULE, access, outcome)
            found = issue if issue and (not found or outranks(issue.severity, found.severity)) else found
        return found

    def _pair(self, first: MemoryAccess, second: MemoryAccess) -> tuple[KernelOutcome, Issue | None]:
        run = self._run
        if self._left < 0:
            return _TOO_MANY, None
        if not all(_is_placed(run, each) for each in (first, second)):
            return Outcome.unknown("where it or another access to its buffer goes is not known"), None
        write, other = self._trial.reach(first), self._trial.reach(second)
        if _keep_apart(write, other):
            return PROVED, None
        if second.kind != "load" and any(
            run.space.mentions(e.address, Kind.DATA, Kind.UNKNOWN) for e in (write, other)
        ):
            return Outcome.unknown("indices that are read from memory may repeat"), None  # the user's choice
        query = _meeting(self._trial, self._twin, write, other)
        by_choice = second.kind != "load" and not run.meta.tiled  # so may be what a hand-written kernel stores twice
        if by_choice and run.decider.prover.proves(build.negate(query.goal), query.conditions):
            return PROVED, None
        if by_choice and not (first is second and _differs_by_program(run, first)):
            return Outcome.unknown("two lanes may store to one address"), None
        if not run.meta.tiled and any(each.operation in ("cas", "xchg") for each in run.record.accesses):
            return Outcome.unknown("a lock of the kernel's own may order its programs"), None
        outcome = _search(run, self._twin, query, write, other)
        if second.kind == "load" and outcome.is_violated:
            outcome = self._where_it_counts(write, other, outcome)
        if by_choice and outcome.counterexample:
            outcome = Outcome.violated(
                replace(
                    outcome.counterexample,
                    severity="warning",
                    assumption="harmless only if any of their values will do",
                )
            )
        return outcome, _issue(
            run, self._twin, outcome.counterexample, write, other
        ) if outcome.counterexample else None

    def _where_it_counts(self, write: Reach, load: Reach, found: KernelOutcome) -> KernelOutcome:
        """Every program of a cooperative reduction loads a running mean, and only the one that stores it uses it."""
        selection = selection_of(self._run.record, load.access)
        if selection.condition in (0, 1) or selection.condition in load.conditions:
            return found
        used = load.under((*load.conditions, selection.condition))
        outcome = _search(self._run, self._twin, _meeting(self._trial, self._twin, write, used), write, used)
        if outcome.is_proved and not selection.is_complete:
            return Outcome.unknown("another lane loads what it stores, and seems to drop the value")
        return outcome


def _differs_by_program(run: KernelRun, store: MemoryAccess) -> bool:
    return any(run.space.mentions(each, Kind.PROGRAM) for each in determinants(store.value or 0))


def _is_placed(run: KernelRun, access: MemoryAccess) -> bool:
    pointer = access.pointer
    if pointer is None or access.kind == "call" or access.unknown_because or pointer.dtype.kind == "?":
        return False
    return pointer.param not in run.buffers or run.buffers[pointer.param].offset is not None


def _keep_apart(write: Reach, other: Reach) -> bool:
    """The tests that need no search, the cheapest first."""
    if write.has_one_to_one_form and write.form and other.form and write.form[:3] == other.form[:3]:
        return True
    if write is other and _is_constant(write.access.value):
        return True
    if write is not other and _spans_differ(write, other):
        return True
    if any(write.run.space.mentions(each.address, Kind.DATA, Kind.UNKNOWN) for each in (write, other)):
        return False
    if write.address == other.address and write.width == other.width:
        both = write if write is other else write.under(tuple(c for c in write.conditions if c in other.conditions))
        if all(image.is_one_to_one for image in both.footprint.images):
            return True
    return write is not other and not first_shared(write.footprint.most, other.footprint.most)


def _is_constant(value: Expr | None) -> bool:
    while isinstance(value, Term) and value.operation == "cast" and len(value.args) == 1:
        value = value.args[0]
    return not isinstance(value, Term)


def _span(reach: Reach) -> Interval:
    """Its first byte, and the one after its last."""
    low, high = reach.run.decider.prover.context(reach.conditions).ranges.of(reach.address)
    return low, high + reach.width


def _spans_differ(a: Reach, b: Reach) -> bool:
    (a_start, a_end), (b_start, b_end) = _span(a), _span(b)
    return bool(a_end <= b_start or b_end <= a_start)


class _Twin:
    """A second lane of the launch: a copy of each variable that differs between lanes."""

    def __init__(self, run: KernelRun) -> None:
        self._space = run.space
        self._shared = run.space.bits[Kind.SIZE] | run.space.bits[Kind.BLOCK]
        self.copies: dict[Expr, Expr] = {}

    def __call__(self, expr: Expr) -> Expr:
        return build.substitute(expr, ~self._shared, self._copy, self.copies)

    def _copy(self, var: Var) -> Var:
        depends = reduce(int.__or__, (free(self(each)) for each in self._space.among(var.free & ~var.bit)), 0)
        copy = self._space.variable(var.name, var.kind, self(var.low), self(var.high), depends)
        copy.range, copy.covers = var.range, var.covers and (self(var.covers[0]), var.covers[1])
        copy.source = var.source._replace(offset=self(var.source.offset)) if isinstance(var.source, Loaded) else None
        return copy

    def split(self, point: Point) -> tuple[Point, Point]:
        """The point of each lane, both in the original variables."""
        own = {copy: var for var, copy in self.copies.items() if isinstance(var, Var)}
        first = {var: value for var, value in point.items() if var not in own}
        shared = {var: value for var, value in first.items() if var.bit & self._shared}
        return first, {**shared, **{own[var]: value for var, value in point.items() if var in own}}


def _meeting(trial: Trial, twin: _Twin, write: Reach, other: Reach) -> Query:
    """Two lanes at one address. One that is outside its buffer is a fault of its own."""
    run, first, second = trial.run, write.access, other.access
    stores = first.kind == second.kind == "store"
    apart = [program for program in run.programs if isinstance(program, Var)]
    if first.barriers == second.barriers:
        bits = first.lanes & second.lanes if stores else free(write.address) & free(other.address)
        if first is second and run.meta.tiled:
            bits &= free(write.address) | free(first.value or 0)  # along any other lane, the store is only repeated
        apart += run.space.among(bits & run.space.bits[Kind.LANE])
    distinct = build.fold(build.either, (build.negate(build.eq(var, twin(var))) for var in apart), 0)
    conditions = build.conjuncts((*write.conditions, *map(twin, other.conditions), within_buffer(trial, first)))
    address = twin(other.address)
    touch = build.eq(write.address, address)
    if write.width != other.width:
        ends = build.add(write.address, write.width), build.add(address, other.width)
        touch = build.both(build.lt(address, ends[0]), build.lt(write.address, ends[1]))
    sources = list(determinants(first.value or 0)) if stores and first.value is second.value else None
    meet = build.both(touch, distinct)
    zeros = {var: 0 for var in run.space.variables if var.kind in (Kind.LANE, Kind.STEP)}

    def replay(point: Point) -> bool:
        if sources is not None:
            a, b = ({**zeros, **each} for each in twin.split(point))
            # A load keeps its lanes when its block is reshaped, so such a source tells only about equal lanes.
            same_lanes = run.meta.tiled or all(a[var] == b[var] for var in zeros if var.kind is Kind.LANE)
            others = 0 if same_lanes else run.space.bits[Kind.LANE] & ~first.lanes
            telling = [each for each in sources if not free(each) & others]
            ours, theirs = ([*map(Evaluator(each), telling)] for each in (a, b))
            if ours == theirs:
                return False
        return holds_on_machine(point, (*conditions, meet))

    return Query(conditions, meet, replay)


def _search(run: KernelRun, twin: _Twin, query: Query, write: Reach, other: Reach) -> KernelOutcome:
    theirs = (
        each for each in other.access.flow.asserts if each in other.conditions or free(each) & free(other.address)
    )
    asserts = (*write.access.flow.asserts, *map(twin, theirs))
    usual = {var: var.choices[0] for var in run.space.variables if var.choices}
    outcome = search(run, query, asserts, fixed=usual)
    if usual and outcome.is_proved:
        outcome = search(run, query, asserts)
    needs_data = run.space.mentions(query.goal, Kind.DATA) and write.address is other.address
    if (found := outcome.counterexample) and found.severity == "error" and needs_data:
        return Outcome.violated(replace(found, severity="warning", assumption="this needs an index that is repeated"))
    return outcome


def _issue(run: KernelRun, twin: _Twin, outcome: Counterexample, write: Reach, other: Reach) -> Issue:
    first, second = (Witness(run, each) for each in twin.split(outcome.point))
    name, offset = write.pointer.param, first.number(write.pointer.offset)
    other_name, other_offset = other.pointer.param, second.number(other.pointer.offset)
    verb = _VERBS[other.access.kind]
    lanes = first.instance(write.access.site, write.access), second.instance(other.access.site, other.access)
    issue = Issue(
        _RULE,
        outcome.severity,
        write.access.site,
        f"writes {name}[{offset}]",
        first.sentence(
            f"writes {name}[{offset}], while {second.place()} {verb} the same element as {other_name}[{other_offset}]",
            outcome,
        ),
        _HELP,
        Race(first.scene(write.access.site, *lanes)),
        name,
        first.as_json(pointer=name, offset=offset, other=second.as_json(pointer=other_name, offset=other_offset)),
        consequence="wrong-numbers",
    )
    issue.also(other.access.site, f"another lane {verb} it here")
    return issue
