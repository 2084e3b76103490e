"""data-race: one lane stores to an address that another lane or program loads, or stores another value to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from ..judging.addresses import has_sound_indices
from ..judging.digits import Form, form_of, is_one_to_one
from ..judging.issue import Issue
from ..judging.lane_values import determinants
from ..judging.registry import Stage, Trial, checks_kernel
from ..judging.search import Violated, conditions_of, search
from ..judging.witness import Witness
from ..kernel.record import GRID_BARRIER, Loaded, MemoryAccess
from ..kernel.run import KernelRun
from ..prove import build
from ..prove.decide import Query, holds_on_machine
from ..prove.evaluate import Evaluator, Point
from ..prove.terms import Expr, Kind, Term, Var, free
from ..staging.evidence import Evidence
from ..staging.methods import HELD, watch
from ..staging.plan import Plan, Unstageable, call_of
from ..staging.rewrite import Rewrite

_MOST_PAIRS = 4000
_HELP = (
    "Programs and lanes run in no fixed order, so the result changes from run to run. Write to a new buffer; in the "
    "model, `.clone()` the source before an overlapping in-place copy or scatter."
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
        return Plan(rewrite.finish(), call, HELD.replace("program.", "two programs."))


class _Touch:
    """An access, with what is needed to compare it with others."""

    def __init__(self, run: KernelRun, access: MemoryAccess) -> None:
        pointer = access.pointer
        assert pointer is not None
        self.access, self.pointer = access, pointer
        self.size = pointer.dtype.size
        buffer = run.buffers.get(pointer.param or "")
        self.start = build.add((buffer and buffer.offset) or 0, pointer.shift)
        self.address = build.add(self.start, build.mul(pointer.offset, self.size))
        self.conditions = conditions_of(run, access.flow, access.mask, pointer.offset)
        ranges = run.decider.prover.context(self.conditions).ranges
        self.span = ranges.of(self.address)
        axes = [axis for axis in access.flow.active_axes() if not axis.lanes or axis.lanes & access.lanes]
        # Each branch of a combo kernel has its own, so equal offsets there are in different programs.
        self.tiles = [axis.index for axis in axes if not axis.prefix.startswith("r")]
        self.form: Form | None = form_of(pointer.offset, axes, ranges)
        self.one_to_one = bool(access.flow.axes and self.form and is_one_to_one(self.form, axes, ranges))


def _pairs(run: KernelRun) -> Iterator[tuple[_Touch, _Touch]]:
    """Each write with each access that the cheap tests do not clear."""
    by_storage: dict[int | str | None, list[MemoryAccess]] = defaultdict(list)
    for access in run.record.accesses:
        if (
            access.pointer
            and access.kind != "call"
            and access.operation not in ("exchange", "barrier")
            and access.pointer.dtype.kind != "?"
        ):
            buffer = run.buffers.get(access.pointer.param or "")
            if buffer is None or buffer.offset is not None:
                by_storage[buffer.storage if buffer else access.pointer.param].append(access)
    for accesses in by_storage.values():
        touches = [_Touch(run, each) for each in accesses] if any(each.kind != "load" for each in accesses) else []
        for at, write in enumerate(touches):
            for other in touches if write.access.kind != "load" else ():
                both_store = write.access.kind == other.access.kind == "store"
                if (other.access.kind == "load" or (both_store and other in touches[at:])) and _may_meet(
                    run, write, other
                ):
                    yield write, other


def _may_meet(run: KernelRun, write: _Touch, other: _Touch) -> bool:
    if write.access.barriers // GRID_BARRIER != other.access.barriers // GRID_BARRIER:
        return False
    if write.span[1] + write.size <= other.span[0] or other.span[1] + other.size <= write.span[0]:
        return False
    same_offsets = (write.form, write.start, write.size) == (other.form, other.start, other.size)
    if write.one_to_one and same_offsets and write.tiles == other.tiles:
        return False
    if other.access.kind == "load":
        return True
    # Duplicates in a scatter's index are the user's choice, and so is what a hand-written kernel stores twice.
    scatters = run.space.mentions(write.address, Kind.DATA, Kind.UNKNOWN) or run.space.mentions(
        other.address, Kind.DATA, Kind.UNKNOWN
    )
    return run.meta.tiled and not scatters and (write is not other or bool(free(write.access.value or 0)))


@checks_kernel(Stage.PAIRS)
def check(trial: Trial) -> list[Issue]:
    run = trial.run
    if not has_sound_indices(trial):
        return []
    if not run.meta.tiled and any(each.operation in ("cas", "xchg") for each in run.record.accesses):
        return []  # a lock of the kernel's own may order its programs
    for count, (write, other) in enumerate(_pairs(run)):
        if count == _MOST_PAIRS:
            break
        if issue := _examine(run, write, other):
            return [issue]
    return []


class _Twin:
    """A second lane of the launch: a copy of each variable that differs between lanes."""

    def __init__(self, run: KernelRun) -> None:
        self._space = run.space
        self._shared = run.space.bits[Kind.SIZE] | run.space.bits[Kind.BLOCK]
        self.copies: dict[Term, Expr] = {}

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


def _examine(run: KernelRun, write: _Touch, other: _Touch) -> Issue | None:
    twin, stores = _Twin(run), other.access.kind == "store"
    apart = [program for program in run.programs if isinstance(program, Var)]
    if write.access.barriers == other.access.barriers:
        bits = write.access.lanes & other.access.lanes if stores else free(write.address) & free(other.address)
        apart += run.space.among(bits & run.space.bits[Kind.LANE])
    distinct = build.fold(build.either, (build.negate(build.eq(var, twin(var))) for var in apart), 0)
    conditions = build.conjuncts((*write.conditions, *map(twin, other.conditions)))
    meet = build.both(build.eq(write.address, twin(other.address)), distinct)
    sources = [list(determinants(touch.access.value or 0)) for touch in (write, other)]
    zeros = {var: 0 for var in run.space.variables if var.kind in (Kind.LANE, Kind.STEP)}

    def replay(point: Point) -> bool:
        if stores:
            first, second = (
                [*map(Evaluator({**zeros, **each}), terms)]
                for each, terms in zip(twin.split(point), sources, strict=True)
            )
            if first == second and write.access.value is other.access.value:
                return False
        return holds_on_machine(point, (*conditions, meet))

    usual = {var: var.choices[0] for var in run.space.variables if var.choices}
    asserts = (
        *write.access.flow.asserts,
        *(
            twin(each)
            for each in other.access.flow.asserts
            if each in other.conditions or free(each) & free(other.address)
        ),
    )
    outcome = search(run, Query(conditions, meet, replay), asserts, fixed=usual)
    if not isinstance(outcome, Violated):
        return None
    first, second = (Witness(run, each) for each in twin.split(outcome.point))
    if outcome.severity == "error" and run.space.mentions(meet, Kind.DATA) and write.address is other.address:
        outcome = replace(outcome, severity="warning", assumption="this needs an index that is repeated")
    name, offset = write.pointer.param, first.number(write.pointer.offset)
    other_name, other_offset = other.pointer.param, second.number(other.pointer.offset)
    verb = "stores another value to" if stores else "loads"
    lanes = first.instance(write.access.site, write.access), second.instance(other.access.site, other.access)
    issue = Issue(
        "data-race",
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
    )
    issue.also(other.access.site, f"another lane {verb} it here")
    return issue
