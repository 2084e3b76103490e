"""Runs the kernel checks over one symbolic run, and gives each access its verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeVar

from tritonlint.analysis.dataflow.effects import Effects, Touch
from tritonlint.analysis.dataflow.slabs import slab_of
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.places import Site
from tritonlint.rules.base.claims import Claim, claim_on_access, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import KERNEL_CHECKS
from tritonlint.verdicts import Outcome, Verdict

_Key = TypeVar("_Key")


@dataclass
class Judgement:
    """All that the checks made of one kernel at one launch. It holds no terms, so it can be kept and shared."""

    issues: list[Issue] = field(default_factory=list)
    accesses: dict[Site, Claim] = field(default_factory=dict)  # whether each is safe
    unread: list[tuple[Site, str]] = field(default_factory=list)  # statements that were skipped, and why
    claims: dict[tuple[str, Site], Claim] = field(default_factory=dict)  # the rules' own, by rule and place
    effects: Effects = field(default_factory=Effects)

    def joined(self, other: Judgement) -> Judgement:
        """Combine the judgements of two ways in which one launch may run, such as two configs of a tuner."""
        if not (self.issues or self.accesses or self.unread):
            return other
        return Judgement(
            [*self.issues, *other.issues],
            _weakest(self.accesses, other.accesses),
            [*self.unread, *other.unread],
            _weakest(self.claims, other.claims),
        )


def _weakest(first: dict[_Key, Claim], second: dict[_Key, Claim]) -> dict[_Key, Claim]:
    return first | {key: weaker(first.get(key), claim) for key, claim in second.items()}


def judge(run: KernelRun) -> Judgement:
    context = KernelContext(run)
    unjudged = Outcome.unknown("no rule checked it")
    for stage in Stage:
        if context.issues.get(Stage.COMPILATION) and stage > Stage.DECLARATIONS:
            unjudged = Outcome.unknown("the kernel does not compile")
            break
        context.issues[stage] = [issue for check in KERNEL_CHECKS[stage] for issue in check(context)]
    # A helper or an unrolled loop makes several accesses of one site, and the site counts once.
    accesses: dict[Site, Claim] = {}
    for access in run.record.accesses:
        claim = claim_on_access(access, context.outcomes.get(access, unjudged))
        accesses[access.site] = weaker(accesses.get(access.site), claim)
    issues = [issue for of_stage in context.issues.values() for issue in of_stage]
    claims = context.claims
    if reason := run.doubts.release:
        accesses, claims = _in_doubt(accesses, reason), _in_doubt(claims, reason)
    return Judgement(issues, accesses, run.unread, claims, _effects(context))


def _in_doubt(claims: dict[_Key, Claim], reason: str) -> dict[_Key, Claim]:
    """Nothing is proved of a kernel that may not compile."""
    return {key: weaker(claim, claim._replace(verdict=Verdict.UNKNOWN, reason=reason)) for key, claim in claims.items()}


def _effects(context: KernelContext) -> Effects:
    """Sum up what the launch does to memory, for the checks of the whole graph."""
    run, effects = context.run, Effects()
    effects.is_pruned = run.is_pruned
    effects.is_complete = not (run.unread or run.record.refusals)
    filling = set()
    for position, access in enumerate(run.record.accesses):
        parameter = access.pointer.param if access.pointer else None
        effects.touches.append(Touch(access.site, access.kind, access.operation, parameter, bool(access.flow.counters)))
        if access.overhang != 0:
            effects.overhanging |= {position}
        if parameter is None:
            if access.kind != "load":  # it may write anywhere
                effects.is_complete = False
        elif access.kind == "store" and (reach := context.reach(access)).is_followed:
            if reach.fills_storage:
                filling.add(position)
            elif reach.buffer and reach.buffer.extent is not None and (slab := slab_of(reach)):
                effects.slabs |= {(parameter, slab)}
            if reach.plain_footprint:
                effects.footprints[position] = reach.plain_footprint
    effects.filling = frozenset(filling)
    return effects
