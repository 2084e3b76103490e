"""Judges a kernel at a launch, once for all identical kernels and launches that a process meets."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TypeVar

from cachetools import LRUCache

from tritonlint.analysis.dataflow.effects import Execution, Touch
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.sizes.scenarios import Scenarios
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.facts import LaunchFacts, Scenario
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.text import KernelText
from tritonlint.limits import LimitExceeded
from tritonlint.places import Anchor, Site
from tritonlint.rules import register_all
from tritonlint.rules.base.claims import Claim, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.judge import Judgement, judge
from tritonlint.rules.base.kernel_context import KernelContext
from tritonlint.verdicts import Verdict

_Key = TypeVar("_Key")


class Analyser:
    def __init__(self) -> None:
        register_all()
        self._judgements = LRUCache[Hashable, tuple[KernelText, Judgement]](2000)
        self._reruns = LRUCache[Hashable, KernelContext](8)
        self._too_large: dict[str, str] = {}

    def judge_plan(self, kernel: Definition, plan: Scenarios) -> tuple[Judgement, Execution]:
        example = self.judge(kernel, *plan.example)
        total = Judgement(list(example.issues), dict(example.accesses), example.unread, dict(example.claims))
        limit, always_filled = plan.limited_because, example.effects.filled
        faulty = any(issue.severity == "error" for issue in example.issues)
        for facts, scenario in () if faulty else plan.wider:
            wider = self.judge(kernel, facts, scenario)
            total.issues += [issue for issue in wider.issues if all(issue.rule != known.rule for known in total.issues)]
            _widen(total.accesses, wider.accesses, scenario)
            _widen(total.claims, wider.claims, scenario)
            always_filled &= wider.effects.filled
        if faulty and plan.wider:
            limit = "the launch is already wrong at its example sizes"
        if limit:
            total.accesses, total.claims = _limited(total.accesses, limit), _limited(total.claims, limit)

        def reach(position: int) -> Reach | None:
            context = self._rerun(kernel, *plan.example)
            access = context.run.record.accesses[position]
            return context.reach(access) if access.pointer else None

        is_static = not plan.wider and not limit
        return total, Execution(example.effects, reach, frozenset() if limit else always_filled, is_static)

    def judge(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> Judgement:
        key = kernel.identity, facts, scenario
        if (known := self._judgements.get(key)) is None:
            known = self._judgements[key] = kernel.text, self._fresh(kernel, facts, scenario)
        original, judgement = known
        return judgement if original is kernel.text else _moved(judgement, original, kernel.text)

    def _rerun(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> KernelContext:
        """Terms are too large to keep with each judgement, and few launches are looked at again."""
        key = id(kernel.text), facts, scenario
        if key not in self._reruns:
            self._reruns[key] = KernelContext(run_kernel(kernel, facts, scenario))
        return self._reruns[key]

    def _fresh(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> Judgement:
        """A kernel that is past a limit is not run into it again at each launch."""
        digest = kernel.text.digest
        if digest not in self._too_large:
            try:
                return judge(run_kernel(kernel, facts, scenario))
            except LimitExceeded as error:
                self._too_large[digest] = str(error)
        raise LimitExceeded(self._too_large[digest])


def _widen(total: dict[_Key, Claim], wider: dict[_Key, Claim], scenario: Scenario) -> None:
    for key, verdict in wider.items():
        if verdict.verdict is Verdict.UNKNOWN and not scenario.asked:
            verdict = verdict._replace(verdict=Verdict.PROVED_AT_EXAMPLE, reason=f"for other sizes, {verdict.reason}")
        total[key] = weaker(total.get(key), verdict)


def _limited(verdicts: dict[_Key, Claim], reason: str) -> dict[_Key, Claim]:
    return {
        key: weaker(verdict, verdict._replace(verdict=Verdict.PROVED_AT_EXAMPLE, reason=reason))
        for key, verdict in verdicts.items()
    }


def _moved(judgement: Judgement, original: KernelText, copy: KernelText) -> Judgement:
    """The same judgement, at the same places in another copy of the kernel."""
    twin: dict[Anchor, Anchor] = dict(zip(original.statements(), copy.statements(), strict=True))

    def move(site: Site) -> Site:
        return Site(twin[site.statement], site.mark)

    def move_all(places: list[tuple[Site, str]]) -> list[tuple[Site, str]]:
        return [(move(site), label) for site, label in places]

    def move_issue(issue: Issue) -> Issue:
        return replace(issue, site=issue.site and move(issue.site), related=move_all(issue.related))

    verdicts = {move(site): verdict for site, verdict in judgement.accesses.items()}
    claims = {(rule, move(site)): verdict for (rule, site), verdict in judgement.claims.items()}
    effects = replace(
        judgement.effects, touches=[Touch(move(each[0]), *each[1:]) for each in judgement.effects.touches]
    )
    return Judgement(list(map(move_issue, judgement.issues)), verdicts, move_all(judgement.unread), claims, effects)
