"""Judges a kernel at a launch, once for all identical kernels and launches that a process meets."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from cachetools import LRUCache

from ..graph.facts import LaunchFacts, Scenario
from ..judging.issue import Issue
from ..judging.judge import Judgement, Standing, judge, worse
from ..kernel.definition import Definition
from ..kernel.run import run_kernel
from ..kernel.text import KernelText
from ..limits import LimitExceeded
from ..places import Anchor, Site
from ..rules import register_all
from .scenarios import Agenda


class Analyser:
    def __init__(self) -> None:
        register_all()
        self._judgements = LRUCache[Hashable, tuple[KernelText, Judgement]](2000)
        self._too_large: dict[str, str] = {}

    def judge_plan(self, kernel: Definition, plan: Agenda) -> Judgement:
        example = self.judge(kernel, *plan.example, True)
        total = Judgement(list(example.issues), dict(example.verdicts), list(example.unread))
        limit = plan.limited_because
        faulty = any(issue.severity == "error" for issue in example.issues)
        for facts, scenario in () if faulty else plan.wider:
            wider = self.judge(kernel, facts, scenario, scenario.asked)
            total.issues += [issue for issue in wider.issues if all(issue.rule != known.rule for known in total.issues)]
            for site, verdict in wider.verdicts.items():
                if verdict.standing is Standing.UNKNOWN and not scenario.asked:
                    verdict = verdict._replace(
                        standing=Standing.PROVED_AT_EXAMPLE, reason=f"for other sizes, {verdict.reason}"
                    )
                total.verdicts[site] = worse(total.verdicts.get(site), verdict)
        if faulty and plan.wider:
            limit = "the launch is already wrong at its example sizes"
        for site, verdict in total.verdicts.items() if limit else ():
            total.verdicts[site] = worse(verdict, verdict._replace(standing=Standing.PROVED_AT_EXAMPLE, reason=limit))
        return total

    def judge(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario, with_lane_rules: bool) -> Judgement:
        key = kernel.identity, facts, scenario, with_lane_rules
        if (known := self._judgements.get(key)) is None:
            known = self._judgements[key] = kernel.text, self._fresh(kernel, facts, scenario, with_lane_rules)
        original, judgement = known
        return judgement if original is kernel.text else _moved(judgement, original, kernel.text)

    def _fresh(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario, with_lane_rules: bool) -> Judgement:
        """A kernel that is past a limit is not run into it again at each launch."""
        digest = kernel.text.digest
        if digest not in self._too_large:
            try:
                return judge(run_kernel(kernel, facts, scenario), with_lane_rules)
            except LimitExceeded as error:
                self._too_large[digest] = str(error)
        raise LimitExceeded(self._too_large[digest])


def _moved(judgement: Judgement, original: KernelText, copy: KernelText) -> Judgement:
    """The same judgement, at the same places in another copy of the kernel."""
    twin: dict[Anchor, Anchor] = dict(zip(original.statements(), copy.statements(), strict=True))

    def move(site: Site) -> Site:
        return Site(twin[site.statement], site.mark)

    def move_all(places: list[tuple[Site, str]]) -> list[tuple[Site, str]]:
        return [(move(site), label) for site, label in places]

    def move_issue(issue: Issue) -> Issue:
        return replace(issue, site=issue.site and move(issue.site), related=move_all(issue.related))

    verdicts = {move(site): verdict for site, verdict in judgement.verdicts.items()}
    return Judgement(list(map(move_issue, judgement.issues)), verdicts, move_all(judgement.unread))
