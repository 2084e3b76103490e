"""Runs the rules over one interpreted launch, and gives each access its verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from ..kernel.run import KernelRun
from ..places import Site
from .issue import Issue
from .registry import KERNEL_CHECKS, Stage, Trial
from .search import Proved, Undecided


class Standing(IntEnum):
    """The worst first."""

    VIOLATED = auto()
    UNKNOWN = auto()
    PROVED_AT_EXAMPLE = auto()
    PROVED = auto()


class Verdict(NamedTuple):
    standing: Standing
    reason: str
    kind: str
    pointer: str | None


def worse(a: Verdict | None, b: Verdict) -> Verdict:
    return a if a and a.standing <= b.standing else b


@dataclass
class Judgement:
    issues: list[Issue] = field(default_factory=list)
    verdicts: dict[Site, Verdict] = field(default_factory=dict)
    unread: list[tuple[Site, str]] = field(default_factory=list)


def judge(run: KernelRun, with_lane_rules: bool) -> Judgement:
    trial, unjudged = Trial(run, with_lane_rules), "no rule judged it"
    for stage in Stage:
        if trial.issues.get(Stage.COMPILATION) and stage > Stage.DECLARATIONS:
            unjudged = "the kernel does not compile"
            break
        trial.issues[stage] = [issue for check in KERNEL_CHECKS[stage] for issue in check(trial)]
    judgement = Judgement([issue for issues in trial.issues.values() for issue in issues], unread=run.unread)
    for access in run.record.accesses:
        outcome = trial.outcomes.get(access, Undecided(unjudged))
        if isinstance(outcome, Undecided):
            standing, reason = Standing.UNKNOWN, outcome.reason
        else:
            standing, reason = Standing.PROVED if isinstance(outcome, Proved) else Standing.VIOLATED, ""
        verdict = Verdict(standing, reason, access.kind, access.pointer.param if access.pointer else None)
        judgement.verdicts[access.site] = worse(judgement.verdicts.get(access.site), verdict)
    return judgement
