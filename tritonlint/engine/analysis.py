"""Judges a kernel at a launch, once for all identical kernels and launches that a process meets.

A transformer launches the same kernel with the same sizes in every layer, and other models have it under another name.
The judgement is kept by the kernel's text and the launch's facts, and moved to the lines of whichever copy asks.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TypeVar

import msgspec
from cachetools import LRUCache

from tritonlint.analysis.dataflow.effects import Execution, Touch
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.sizes.scenarios import Scenarios
from tritonlint.analysis.symbolic.run import KernelRun, run_kernel
from tritonlint.core.graph.facts import LaunchFacts, Scenario
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.text import KernelText
from tritonlint.core.prove.terms import Kind
from tritonlint.limits import LimitExceeded
from tritonlint.places import Anchor, Site
from tritonlint.rules import register_all
from tritonlint.rules.base.claims import Claim, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.judge import Judgement, judge
from tritonlint.rules.base.kernel_context import KernelContext
from tritonlint.verdicts import Verdict

_Key = TypeVar("_Key")
_KEPT_JUDGEMENTS = 2000
_KEPT_RUNS = 8


class _Question(msgspec.Struct, frozen=True, cache_hash=True):
    """All that a judgement depends on. It keeps its hash, which the cache asks for several times."""

    kernel: Hashable
    facts: LaunchFacts
    scenario: Scenario
    in_haste: bool


class Analyser:
    def __init__(self) -> None:
        register_all()
        self._judgements = LRUCache[_Question, tuple[KernelText, Judgement]](_KEPT_JUDGEMENTS)
        self._reruns = LRUCache[Hashable, KernelContext](_KEPT_RUNS)
        self._past_a_limit: dict[str, str] = {}  # by the kernel's digest, the limit's message
        self._asserting: set[str] = set()  # the digests of the kernels that assert on an index

    def judge_scenarios(self, kernel: Definition, scenarios: Scenarios) -> tuple[Judgement, Execution]:
        """Judge a launch in all of its scenarios. Also return what it does to memory, for the rules about the graph."""
        example = self.judge(kernel, *scenarios.example)
        total = Judgement(list(example.issues), dict(example.accesses), example.unread, dict(example.claims))
        limited_because, always_filled = scenarios.limited_because, example.effects.filled
        slabs = [] if scenarios.wider else [example.effects.slabs]
        may_overhang = example.effects.overhanging_sites
        for facts, scenario in scenarios.wider:
            wider = self.judge(kernel, facts, scenario, scenarios.in_haste)
            total.issues += wider.issues  # one that the example has too becomes a part of that finding
            _add_wider(total.accesses, wider.accesses, scenario)
            _add_wider(total.claims, wider.claims, scenario)
            always_filled &= wider.effects.filled
            slabs.append(wider.effects.slabs)
            may_overhang |= wider.effects.overhanging_sites
        if limited_because:
            total.accesses = _only_at_example(total.accesses, limited_because)
            total.claims = _only_at_example(total.claims, limited_because)
            always_filled, slabs = frozenset(), [frozenset()]

        def reach(position: int) -> Reach | None:
            context = self._rerun(kernel, *scenarios.example)
            access = context.run.record.accesses[position]
            return context.reach(access) if access.pointer else None

        is_static = not scenarios.wider and not limited_because
        always_covered = frozenset.intersection(*slabs)
        return total, Execution(example.effects, reach, always_filled, is_static, always_covered, may_overhang)

    def judge(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario, in_haste: bool = False) -> Judgement:
        """Judge a launch in one scenario. Raises LimitExceeded.

        A caller that needs the whole launch proved may be `in_haste`: little is tried once one claim stays undecided.
        """
        known = self._judgements.get(key := _Question(kernel.identity, facts, scenario, in_haste=False))
        if known is None and in_haste:
            known = self._judgements.get(key := _Question(kernel.identity, facts, scenario, in_haste=True))
        if known is None:
            known = self._judgements[key] = kernel.text, self._judge_afresh(kernel, facts, scenario, in_haste)
        original, judgement = known
        return judgement if original is kernel.text else _moved(judgement, original, kernel.text)

    def asserts_on_an_index(self, kernel: Definition) -> bool:
        """Whether a kernel that was judged for all sizes may stop some with an assert, which its proofs rely on."""
        return kernel.text.digest in self._asserting

    def _judge_afresh(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario, in_haste: bool) -> Judgement:
        """A kernel that is past a limit is not run into it again at each launch."""
        digest = kernel.text.digest
        if digest not in self._past_a_limit:
            try:
                run = run_kernel(kernel, facts, scenario)
                run.decider.gives_up_early = in_haste
                if scenario.symbols and _asserts_on_an_index(run):
                    self._asserting.add(digest)
                return judge(run)
            except LimitExceeded as error:
                self._past_a_limit[digest] = str(error)
        raise LimitExceeded(self._past_a_limit[digest])

    def _rerun(self, kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> KernelContext:
        """Run a kernel again for its terms. They are too large to keep with each judgement, and seldom needed."""
        key = id(kernel.text), facts, scenario
        if key not in self._reruns:
            self._reruns[key] = KernelContext(run_kernel(kernel, facts, scenario))
        return self._reruns[key]


def _asserts_on_an_index(run: KernelRun) -> bool:
    asserts = {asserted for access in run.record.accesses for asserted in access.flow.asserts}
    mentions = run.space.mentions
    return any(mentions(test, Kind.LANE) and not mentions(test, Kind.DATA, Kind.UNKNOWN) for test in asserts)


def _add_wider(total: dict[_Key, Claim], wider: dict[_Key, Claim], scenario: Scenario) -> None:
    """What is proved at the example and unknown beyond it is proved at the example, unless the user asked for more."""
    for key, claim in wider.items():
        if claim.verdict is Verdict.UNKNOWN and not scenario.asked:
            claim = claim.only_at_example(f"for other sizes, {claim.reason}")
        total[key] = weaker(total.get(key), claim)


def _only_at_example(claims: dict[_Key, Claim], reason: str) -> dict[_Key, Claim]:
    return {key: weaker(claim, claim.only_at_example(reason)) for key, claim in claims.items()}


def _moved(judgement: Judgement, original: KernelText, copy: KernelText) -> Judgement:
    """Return the same judgement, at the same places in another copy of the kernel."""
    in_copy: dict[Anchor, Anchor] = dict(zip(original.statements(), copy.statements(), strict=True))

    def move(site: Site) -> Site:
        return Site(in_copy[site.statement], site.mark)

    def move_all(places: list[tuple[Site, str]]) -> list[tuple[Site, str]]:
        return [(move(site), label) for site, label in places]

    def move_issue(issue: Issue) -> Issue:
        return replace(issue, site=move(issue.site) if issue.site else None, related=move_all(issue.related))

    touches = [Touch(move(touch.site), *touch[1:]) for touch in judgement.effects.touches]
    return Judgement(
        issues=list(map(move_issue, judgement.issues)),
        accesses={move(site): claim for site, claim in judgement.accesses.items()},
        unread=move_all(judgement.unread),
        claims={(rule, move(site)): claim for (rule, site), claim in judgement.claims.items()},
        effects=replace(judgement.effects, touches=touches),
    )
