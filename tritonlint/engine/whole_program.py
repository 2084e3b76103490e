"""Runs the rules about the flow of data over a whole graph, at its example sizes."""

from __future__ import annotations

from collections.abc import Container

import msgspec

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.graph.events import Event, Launch
from tritonlint.places import Site
from tritonlint.rules.base.claims import Claim, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import HISTORY_CHECKS
from tritonlint.skips import Skips
from tritonlint.verdicts import Verdict

_NOT_RUN = "it would be wrong at the example sizes, where it does not run"


class ClaimKey(msgspec.Struct, frozen=True):
    """What tells one claim about a graph from another."""

    rule: str
    event: Event
    site: Site
    subject: object


class GraphJudgement(msgspec.Struct):
    claims: dict[ClaimKey, Claim] = {}
    issues: list[Issue] = []

    def violations_among(self, keys: Container[ClaimKey]) -> GraphJudgement:
        """Keep only those of these claims that are violated, with their issues."""
        broken = {key: claim for key, claim in self.claims.items() if key in keys and claim.verdict is Verdict.VIOLATED}
        places = {(key.rule, key.event, key.site) for key in broken}
        return GraphJudgement(
            broken, [issue for issue in self.issues if (issue.rule, issue.event, issue.site) in places]
        )

    def issues_without_a_claim(self) -> list[Issue]:
        claimed = set(map(id, self.violations_among(self.claims).issues)) if self.issues else set()
        return [issue for issue in self.issues if id(issue) not in claimed]


def launch_of(issue: Issue) -> Launch | None:
    return issue.event if isinstance(issue.event, Launch) else None


def judge_history(history: History, skips: Skips) -> GraphJudgement:
    """Run the checks. A fault in a branch that the example sizes do not take is only unknown."""
    judgement = GraphJudgement()
    for check in HISTORY_CHECKS:
        with skips.guard("the flow of data", 1):
            for result in check(history):
                if isinstance(result, Issue):
                    assert result.event is not None, "a check of the history must say where its issue happens"
                    if _runs(result.event, history.numbers):
                        judgement.issues.append(result)
                    continue
                key, claim = ClaimKey(result.rule, result.event, result.site, result.subject), result.claim
                if claim.verdict is Verdict.VIOLATED and not _runs(result.event, history.numbers):
                    claim = claim._replace(verdict=Verdict.UNKNOWN, reason=_NOT_RUN)
                judgement.claims[key] = weaker(judgement.claims.get(key), claim)
    return judgement


def _runs(event: Event, numbers: Numbers) -> bool:
    return all(numbers(condition) != 0 for condition in event.scope.conditions)
