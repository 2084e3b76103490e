"""What linting has made of one graph. The searches through other sizes start from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tritonlint.analysis.sizes.scenarios import Planner
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.whole_program import GraphJudgement
from tritonlint.readers.frontends.program import Program
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.judge import Judgement
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.skips import Skips


class AtOtherSizes(Evidence, tag="other-sizes"):
    def plan(self) -> Plan:
        raise Unstageable("the wrapper has inputs only of its example sizes")


class Fault(NamedTuple):
    """An issue that was found with a number for every size."""

    sizes: Mapping[str, int]
    issue: Issue
    launch: Launch | None = None

    def as_warning(self, examples: Mapping[str, int], why: str) -> Issue:
        """Word it as a fault at other sizes than the example. `why` says why these sizes count."""
        changed = ", ".join(f"{name} = {size}" for name, size in self.sizes.items() if size != examples[name])
        evidence = self.issue.evidence
        return replace(
            self.issue,
            severity="warning",
            message=f"{self.issue.message}; breaks at {changed or 'the example'}; {why}",
            evidence=AtOtherSizes(Scene()) if evidence.needs_wrapper else evidence,
            witness={**(self.issue.witness or {}), "sizes": dict(self.sizes)},
        )


@dataclass
class CheckedGraph:
    program: Program
    planner: Planner
    analyser: Analyser
    skips: Skips
    judgements: dict[Launch, Judgement] = field(default_factory=dict)  # each over all of its scenarios
    # The facts of the launches of which the rest of the graph told more, where that holds at all sizes.
    refined: dict[Launch, tuple[LaunchFacts, ...]] = field(default_factory=dict)
    flow: GraphJudgement = field(default_factory=GraphJudgement)
    at_any_size: list[Fault] = field(default_factory=list)  # from the rules that look at no size

    def variants_of(self, launch: Launch) -> tuple[LaunchFacts, ...]:
        return self.refined.get(launch, launch.variants)
