"""Looks for faults in the flow of data at other sizes than the example.

Footprints need numbers, so the sizes are sampled. That can find a fault, and proves nothing. Say a buffer has `s0`
elements and its writer covers `s1`, and both are 64 in the example. At `s0 = 66, s1 = 65` the last one is unwritten.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.sizes.questions import Asked
from tritonlint.analysis.sizes.scenarios import Planner, Scenarios
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Guards
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.whole_program import ClaimKey, GraphJudgement, judge_history
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding
from tritonlint.rules.base.claims import Claim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.skips import Skips
from tritonlint.verdicts import Verdict

Sizes = Mapping[str, int]


class AtOtherSizes(Evidence, tag="other-sizes"):
    def plan(self) -> Plan:
        raise Unstageable("the wrapper has inputs only of its example sizes")


def is_from_sampled_sizes(finding: Finding) -> bool:
    return (finding.evidence or {}).get("kind") == AtOtherSizes.__struct_config__.tag


def with_examples(graph: Graph, values: Sizes) -> Graph:
    """Return the graph as if it had been compiled with these sizes."""
    symbols = {
        name: symbol._replace(example=values.get(name, symbol.example)) for name, symbol in graph.symbols.items()
    }
    return replace(graph, symbols=symbols)


@dataclass
class OtherSizes:
    program: Program
    graph: Graph
    planner: Planner
    analyser: Analyser
    asked: Asked

    def amend(self, judgement: GraphJudgement, skips: Skips) -> None:
        """Try the claims that hold only at the example elsewhere. Add those that break there as warnings."""
        doubtful = {key for key, claim in judgement.claims.items() if claim.verdict is Verdict.PROVED_AT_EXAMPLE}
        if not doubtful or judgement.issues or any(launch.at_example_only for launch in self.graph.all(Launch)):
            return
        storages = {storage for key in doubtful if (storage := _storage_of(key, judgement.claims[key]))}
        for values in self._samples():
            there = judge_history(self._history_at(values, storages), skips)
            broken = {
                key: claim
                for key, claim in there.claims.items()
                if key in doubtful and claim.verdict is Verdict.VIOLATED
            }
            if broken:
                judgement.claims |= broken
                places = {(key.rule, key.event, key.site) for key in broken}
                for issue in there.issues:
                    if (issue.rule, issue.event, issue.site) in places:
                        judgement.issues.append(self._as_warning(issue, values))
                return

    def _as_warning(self, issue: Issue, values: Sizes) -> Issue:
        changed = ", ".join(f"{name} = {size}" for name, size in values.items() if size != self.planner.examples[name])
        why = "these sizes were asked for with --size" if self.asked else "its guards admit these sizes"
        return replace(
            issue,
            severity="warning",
            message=f"{issue.message}; breaks at {changed}; {why}",
            evidence=AtOtherSizes(Scene()),
            witness={**(issue.witness or {}), "sizes": dict(values)},
        )

    def _samples(self) -> Iterator[Sizes]:
        """Yield both ends of the sizes that were asked for, or else the first candidate that the guards admit."""
        examples, resolve = self.planner.examples, self.planner.names.resolve
        asked = {name: ends for spelling, *ends in self.asked if (name := resolve(spelling)) and name in examples}
        if asked:
            candidates = [examples | {name: ends[end] for name, ends in asked.items()} for end in (0, 1)]
        elif self.graph.guards and all(self.graph.guards):
            # Sizes that are equal in the example come apart. Where guards tie them, all of them double.
            apart = {name: size + number for number, (name, size) in enumerate(examples.items(), 1)}
            all_doubled = {name: 2 * size for name, size in examples.items()}
            candidates = [apart, all_doubled, *(examples | {name: 2 * size} for name, size in examples.items())]
        else:
            return
        seen = [examples]
        for values in candidates:
            if values not in seen and self._are_admitted(values):
                yield values
                if not asked:
                    return
            seen.append(values)

    def _are_admitted(self, values: Sizes) -> bool:
        symbols, number = self.graph.symbols, sizes.Terms(values)

        def hold(guards: Guards) -> bool:
            if not guards.exact or not values.keys() <= guards.covered:
                return False
            return all(sizes.names_in(guard) <= values.keys() and number(guard) == 1 for guard in guards.conditions)

        are_in_range = all(symbols[name].low <= size <= symbols[name].high for name, size in values.items())
        return are_in_range and any(map(hold, self.planner.entries()))

    def _history_at(self, values: Sizes, storages: set[Storage]) -> History:
        """Build the history at these sizes, with only the launches that are given one of the storages."""
        graph = with_examples(self.graph, values)
        planner = Planner(graph, ())
        executions = {}
        for launch in graph.all(Launch):
            given = (argument.value for argument in launch.arguments.values())
            if any(isinstance(tensor, Tensor) and tensor.storage in storages for tensor in given):
                definition = self.program.definitions[launch.kernel]
                only_there = (Scenarios(planner.plan(launch, facts).example) for facts in launch.variants)
                executions[launch] = [self.analyser.judge_scenarios(definition, one)[1] for one in only_there]
        return History(graph, executions)


def _storage_of(key: ClaimKey, claim: Claim) -> Storage | None:
    subject = key.subject
    if isinstance(key.event, Launch) and claim.pointer and claim.pointer in key.event.arguments:
        subject = key.event.arguments[claim.pointer].value
    return subject.storage if isinstance(subject, Tensor) else None
