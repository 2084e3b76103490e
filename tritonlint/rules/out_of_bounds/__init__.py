"""out-of-bounds: a live lane reads or writes outside its buffer.

For `tl.load(in_ptr0 + x0, x0 < 1001)` on a buffer of 1,000 elements, the query is whether `x0 >= 1000` or `x0 < 0` can
hold under that mask. Intervals settle most accesses at once. Here they do not, and the search finds `x0 = 1000`.
"""

from __future__ import annotations

from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Address, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, search
from tritonlint.core.graph.dtypes import ANY
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import Expr, Kind, subterms
from tritonlint.rules.base.addresses import judge_accesses, mistyped_pointers
from tritonlint.rules.base.consequences import of_overrun
from tritonlint.rules.base.hazards import Conditions
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness, differs_on_machine
from tritonlint.rules.out_of_bounds.on_numbers import overruns_on_numbers
from tritonlint.rules.out_of_bounds.wording import FROM_DATA, IF_PADDED, LACKS_MASK, VERBS, WRONG_INDEX, Overrun
from tritonlint.verdicts import PROVED, Outcome


@checks_kernel(Stage.ADDRESSES)
def check(context: KernelContext) -> list[Issue]:
    checker = _BoundsChecker(context)
    judge_accesses(context, checker.check_access)
    issues = [issue for issue, _ in checker.reported]
    return issues + overruns_on_numbers(context, issues)


class _Limits(NamedTuple):
    """The offsets from a pointer that lie in its storage: from `first` up to, but not including, `end`."""

    first: Expr
    end: Expr


class _BoundsChecker:
    def __init__(self, context: KernelContext) -> None:
        self._context = context
        self._run = context.run
        self._mistyped = mistyped_pointers(context.run)
        self._limits: dict[tuple[str | None, int, Expr], _Limits] = {}
        self.reported: list[tuple[Issue, Point]] = []

    def check_access(self, access: MemoryAccess, pointer: Address, conditions: Conditions) -> KernelOutcome:
        limits = self._limits_of(pointer)
        ranges = self._run.decider.prover.context(conditions).ranges
        if limits is None:
            return PROVED if ranges.impossible else Outcome.unknown(f"it is not known how large {pointer.param} is")
        low, high = ranges.of(pointer.offset)
        if ranges.of(limits.first)[1] <= low and high < ranges.of(limits.end)[0]:
            return PROVED
        outside = build.either(build.le(limits.end, pointer.offset), build.lt(pointer.offset, limits.first))
        outcome = _search(self._run, access, pointer.offset, limits, Query(conditions, outside))
        # A wrong type or a wrap has its own finding, and this would only be its effect.
        is_explained = pointer.param in self._mistyped or self._context.is_violated(access)
        if (found := outcome.counterexample) and not is_explained:
            if earlier := self._same_cause(pointer, found, (*conditions, outside)):
                earlier.add_repeat(access.site, "this is out of bounds too")
            else:
                self.reported.append((_issue(self._run, access, conditions, limits, found), found.point))
        return outcome

    def _limits_of(self, pointer: Address) -> _Limits | None:
        buffer = self._run.buffers.get(pointer.param or "")
        if buffer is None or buffer.extent is None or buffer.offset is None or pointer.dtype is ANY:
            return None
        width = pointer.dtype.size
        key = pointer.param, width, pointer.shift
        if key not in self._limits:
            start = build.add(buffer.offset, pointer.shift)
            first = build.sub(0, build.floordiv(start, width))
            self._limits[key] = _Limits(first, build.floordiv(build.sub(buffer.extent, start), width))
        return self._limits[key]

    def _same_cause(self, pointer: Address, found: Counterexample, fault: Conditions) -> Issue | None:
        """Find an issue whose buffer is too small for this access too, or whose lane breaks this one too."""
        zeros = {var: 0 for var in self._run.space.variables if var.kind in (Kind.LANE, Kind.STEP, Kind.DATA)}
        for issue, point in self.reported:
            is_shared = issue.parameter == pointer.param or Evaluator({**zeros, **point}).holds(fault)
            if is_shared and not outranks(found.severity, issue.severity):
                return issue
        return None


def _search(run: KernelRun, access: MemoryAccess, offset: Expr, limits: _Limits, query: Query) -> KernelOutcome:
    def replay(point: Point) -> bool:
        # Inductor leaves out the lower check where it knows more of the data than the kernel shows.
        if run.space.mentions(offset, Kind.DATA) and Evaluator(point)(build.lt(offset, limits.first)):
            return False
        return holds_on_machine(point, (*query.conditions, query.goal)) and not differs_on_machine(point, offset)

    def overruns_whatever_the_data(point: Point) -> bool:
        """Valid indices are not negative, so if zeros overrun and larger ones reach further, all do."""
        ones = {var: 1 if var.kind is Kind.DATA else value for var, value in point.items()}
        return bool(Evaluator(point)(limits.end) <= Evaluator(point)(offset) <= Evaluator(ones)(offset))

    data_decides_liveness = any(run.space.mentions(test, Kind.DATA) for test in (*access.flow.path, access.mask))
    return search(
        run,
        Query(query.conditions, query.goal, replay, observed=(offset,)),
        access.flow.asserts,
        zeros_are_valid=overruns_whatever_the_data if run.meta.tiled and not data_decides_liveness else None,
    )


def _issue(
    run: KernelRun, access: MemoryAccess, conditions: Conditions, limits: _Limits, found: Counterexample
) -> Issue:
    from tritonlint.rules.base.quoted_bounds import quote, spelled_size

    pointer = access.pointer
    assert pointer is not None and pointer.param is not None
    witness = Witness(run, found.point)
    offset, first, end = witness.value(pointer.offset), witness.value(limits.first), witness.value(limits.end)
    action = f"{VERBS[access.kind]} {pointer.param}[{offset}]"
    valid = f"only offsets {first} to {end - 1} lie in its buffer" if first < end else "its buffer is empty"
    if any(term.op == "float" for term in subterms(pointer.offset)):
        valid += " (the index is rounded through floats)"

    reach = quote(witness, pointer.offset, conditions, limits.first, build.sub(limits.end, 1))
    extent = spelled_size(witness, limits.end) if limits.first == 0 else None
    bounds = ""
    if reach.text:
        bounds = f"its bounds are {reach.text} of {extent}" if extent else f"its bounds are {reach.text}"
    lowest = offset if reach.low is None else reach.low
    highest = offset if reach.high is None else reach.high
    # A padding lane would be wrong in a larger buffer too.
    is_real_lane = all(witness.number(axis.live) != 0 for axis in access.flow.active_axes())
    if not is_real_lane:
        cause = LACKS_MASK
    else:
        cause = FROM_DATA if run.space.mentions(pointer.offset, Kind.DATA) else WRONG_INDEX
    return Issue(
        rule="out-of-bounds",
        severity=found.severity,
        consequence=of_overrun(access, max(first - lowest, highest + 1 - end), witness),
        site=access.site,
        label=action,
        message=witness.sentence(f"{action}, but {valid}", found, bound=bounds),
        help=cause,
        advice=IF_PADDED if cause == WRONG_INDEX and run.meta.tiled and access.kind == "load" else None,
        evidence=Overrun(witness.scene(access.site, witness.instance(access.site, access)), pointer.param, first, end),
        parameter=pointer.param,
        witness=witness.as_json(
            pointer=pointer.param, offset=offset, first=first, end=end, low=reach.low, high=reach.high
        ),
        caveat=_storage_may_be_larger if is_real_lane else None,
        blames_buffer=True,
        bound=reach.condition,
    )


def _storage_may_be_larger(origin: Provenance, storage: Storage | None) -> str:
    """An input's storage is only known from its view, and some programs reach past that on purpose."""
    if storage and not storage.allocated and (storage.stretched or origin.reaches_past_views):
        return "this assumes that the caller's storage is no larger than the view"
    return ""
