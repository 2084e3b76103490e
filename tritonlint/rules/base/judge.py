"""Runs the rules over one interpreted launch, and gives each access its verdict."""

from __future__ import annotations

from dataclasses import dataclass, field

from tritonlint.analysis.dataflow.effects import Effects, Touch
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.places import Site
from tritonlint.rules.base.claims import Claim, claim_on_access, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import KERNEL_CHECKS, Stage, Trial
from tritonlint.verdicts import Outcome


@dataclass
class Judgement:
    issues: list[Issue] = field(default_factory=list)
    accesses: dict[Site, Claim] = field(default_factory=dict)  # of the accesses
    unread: list[tuple[Site, str]] = field(default_factory=list)
    claims: dict[tuple[str, Site], Claim] = field(default_factory=dict)  # by rule
    effects: Effects = field(default_factory=Effects)

    def joined(self, other: Judgement) -> Judgement:
        """Of two ways in which one launch may run."""
        if not (self.issues or self.accesses or self.unread):
            return other
        accesses = self.accesses | {
            site: weaker(self.accesses.get(site), each) for site, each in other.accesses.items()
        }
        claims = self.claims | {key: weaker(self.claims.get(key), each) for key, each in other.claims.items()}
        return Judgement([*self.issues, *other.issues], accesses, [*self.unread, *other.unread], claims)


def judge(run: KernelRun) -> Judgement:
    trial, unjudged = Trial(run), "no rule judged it"
    for stage in Stage:
        if trial.issues.get(Stage.COMPILATION) and stage > Stage.DECLARATIONS:
            unjudged = "the kernel does not compile"
            break
        trial.issues[stage] = [issue for check in KERNEL_CHECKS[stage] for issue in check(trial)]
    accesses: dict[Site, Claim] = {}
    for access in run.record.accesses:
        claim = claim_on_access(access, trial.outcomes.get(access, Outcome.unknown(unjudged)))
        accesses[access.site] = weaker(accesses.get(access.site), claim)
    issues = [issue for issues in trial.issues.values() for issue in issues]
    return Judgement(issues, accesses, run.unread, trial.claims, _effects(trial))


def _effects(trial: Trial) -> Effects:
    run, effects, filling = trial.run, Effects(), []
    effects.is_pruned = run.is_pruned
    effects.is_complete = not (run.unread or run.record.refusals)
    for position, access in enumerate(run.record.accesses):
        parameter = access.pointer.param if access.pointer else None
        effects.touches.append(Touch(access.site, access.kind, access.operation, parameter, bool(access.flow.counters)))
        if parameter is None:
            effects.is_complete &= access.kind == "load"
        elif access.kind == "store" and (reach := trial.reach(access)).is_followed:
            filling += [position] * reach.fills_storage
            if reach.plain_footprint:
                effects.footprints[position] = reach.plain_footprint
    effects.filling = frozenset(filling)
    return effects
