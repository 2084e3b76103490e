"""Judges a kernel at a launch, once for all identical kernels and launches that a process meets."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Generic, TypeVar

from ..checks.issue import Issue
from ..checks.judge import Judgement, judge, worse
from ..kernel.run import run_kernel
from ..limits import LimitExceeded
from ..syntax.kernels import KernelText
from ..syntax.outline import Site
from ..wrapper.facts import LaunchFacts, Scenario
from ..wrapper.metadata import KernelMeta, read_metadata
from ..wrapper.values import Kernel
from .scenarios import Plan

Value = TypeVar("Value")


class _Recent(Generic[Value]):
    """Forgets what was used longest ago, so that memory stays level on any number of kernels."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._entries:
            self._entries[key] = compute()
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        self._entries.move_to_end(key)
        return self._entries[key]


class Analyser:
    def __init__(self) -> None:
        self._metadata: _Recent[KernelMeta] = _Recent(2000)
        self._judgements: _Recent[tuple[KernelText, Judgement]] = _Recent(2000)
        self._too_large: dict[str, str] = {}

    def kernel(self, text: KernelText, newest_release: int) -> Kernel:
        key = text.digest, newest_release
        return Kernel(text, self._metadata.get(key, lambda: read_metadata(text, newest_release)))

    def judge_plan(self, kernel: Kernel, plan: Plan) -> Judgement:
        example = self.judge(kernel, *plan.example, True)
        total = Judgement(list(example.issues), dict(example.verdicts), list(example.unread))
        limit = plan.limited_because
        faulty = any(issue.severity == "error" for issue in example.issues)
        for facts, scenario in () if faulty else plan.wider:
            wider = self.judge(kernel, facts, scenario, scenario.asked)
            total.issues += [issue for issue in wider.issues if all(issue.rule != known.rule for known in total.issues)]
            for site, verdict in wider.verdicts.items():
                if verdict.name == "unknown" and not scenario.asked:
                    verdict = verdict._replace(name="proved_at_example", reason=f"for other sizes, {verdict.reason}")
                total.verdicts[site] = worse(total.verdicts.get(site), verdict)
        if faulty and plan.wider:
            limit = "the launch is already wrong at its example sizes"
        for site, verdict in total.verdicts.items() if limit else ():
            total.verdicts[site] = worse(verdict, verdict._replace(name="proved_at_example", reason=limit))
        return total

    def judge(self, kernel: Kernel, facts: LaunchFacts, scenario: Scenario, with_lane_rules: bool) -> Judgement:
        text = kernel.text
        key = (
            text.digest,
            text.scope.complete,
            text.at_the_end and bool(text.unfinished),
            text.usual_imports,
            kernel.meta.dialect,
            facts,
            scenario,
            with_lane_rules,
        )
        original, judgement = self._judgements.get(
            key, lambda: (text, self._fresh(kernel, facts, scenario, with_lane_rules))
        )
        return judgement if original is text else _moved(judgement, original, text)

    def _fresh(self, kernel: Kernel, facts: LaunchFacts, scenario: Scenario, with_lane_rules: bool) -> Judgement:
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
    twin = dict(zip(original.statements(), copy.statements(), strict=True))

    def move(value: Any) -> Any:
        if isinstance(value, Site):
            return Site(twin[value.statement], value.mark)
        if isinstance(value, dict):
            return {key: move(each) for key, each in value.items()}
        return type(value)(map(move, value)) if type(value) in (list, tuple) else value

    def move_issue(issue: Issue) -> Issue:
        return replace(issue, site=move(issue.site), related=move(issue.related), evidence=move(issue.evidence))

    verdicts = {move(site): verdict for site, verdict in judgement.verdicts.items()}
    return Judgement(
        list(map(move_issue, judgement.issues)), verdicts, [(twin[at], why) for at, why in judgement.unread]
    )
