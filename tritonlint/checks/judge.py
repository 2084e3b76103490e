"""Runs the rules over one interpreted launch, and gives each access its verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .. import limits
from ..kernel.record import Access
from ..kernel.run import KernelRun
from ..syntax.outline import Site, Statement
from . import (
    data_race,
    grid_limit,
    misaligned_access,
    missing_mask,
    narrowed_position,
    refusals,
    signature_type,
    undeclared_mutation,
)
from .int32_overflow import Overflows
from .issue import Issue
from .out_of_bounds import Bounds
from .search import Outcome, conditions_of

_WORST_FIRST = ("violated", "unknown", "proved_at_example", "proved")


class Verdict(NamedTuple):
    name: str
    reason: str
    kind: str
    pointer: str | None


def worse(a: Verdict | None, b: Verdict) -> Verdict:
    return a if a and _WORST_FIRST.index(a.name) <= _WORST_FIRST.index(b.name) else b


@dataclass
class Judgement:
    issues: list[Issue] = field(default_factory=list)
    verdicts: dict[Site, Verdict] = field(default_factory=dict)
    unread: list[tuple[Statement, str]] = field(default_factory=list)


def judge(run: KernelRun, with_lane_rules: bool = True) -> Judgement:
    """The rules about pairs of lanes and padding need numbers, so the pass over all sizes goes without them."""
    judgement = Judgement(refusals.check(run), unread=run.unread)
    overflows, bounds = Overflows(run), Bounds(run)
    mistyped = signature_type.mistyped_pointers(run)
    for access in run.record.accesses:
        outcome = (
            Outcome(reason="the kernel does not compile")
            if judgement.issues
            else _outcome(run, access, overflows, bounds, mistyped)
        )
        name = "proved" if outcome.safe else "unknown" if outcome.point is None else "violated"
        verdict = Verdict(name, outcome.reason, access.kind, access.pointer.param if access.pointer else None)
        judgement.verdicts[access.site] = worse(judgement.verdicts.get(access.site), verdict)
    compiles = not judgement.issues
    judgement.issues += signature_type.check(run, mistyped)
    if not compiles:
        return judgement
    try:
        for access in run.record.accesses:
            overflows.check_value(access.value or 0, access.flow, access.mask, access.site, access)
        for sink in run.record.sinks:
            overflows.check_value(sink.value, sink.flow, 1, sink.site, None)
    except limits.LimitExceeded as error:
        judgement.unread.append((run.main, f"the values that it stores: {error}"))
    # An index that is already wrong explains its stray lanes and their collisions.
    wrong = [*overflows.issues, *bounds.issues]
    if with_lane_rules and not wrong and not mistyped:
        wrong = missing_mask.check(run) or data_race.check(run)
    judgement.issues += wrong
    for rule in (narrowed_position, grid_limit, misaligned_access, undeclared_mutation):
        judgement.issues += rule.check(run)
    return judgement


def _outcome(run: KernelRun, access: Access, overflows: Overflows, bounds: Bounds, mistyped: list[str]) -> Outcome:
    if access.unknown_because or access.pointer is None:
        return Outcome(reason=access.unknown_because)
    conditions = conditions_of(run, access.flow, access.mask, access.pointer.offset)
    try:
        wraps = overflows.check_access(access, conditions)
        if wraps.point is not None and wraps.severity == "error":
            return wraps
        inside = bounds.check_access(
            access, conditions, report=access.pointer.param not in mistyped and wraps.point is None
        )
    except limits.LimitExceeded as error:
        return Outcome(reason=str(error))
    return wraps if inside.safe or wraps.point is not None else inside
