"""Runs the rules about a whole program: at its example sizes, and at a few others where that leaves a doubt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.analysis.sizes.scenarios import Planner, Scenarios
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Event, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.engine.analysis import Analyser
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding
from tritonlint.rules.base.claims import Claim, GraphClaim, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import HISTORY_CHECKS
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.skips import Skips
from tritonlint.verdicts import Verdict

Key = tuple[str, Event, Site, object]
_NOT_RUN = "it would be wrong at the example sizes, where it does not run"


class AtOtherSizes(Evidence, tag="other-sizes"):
    def plan(self) -> Plan:
        raise Unstageable("the wrapper has inputs only of its example sizes")


def is_from_sampled_sizes(finding: Finding) -> bool:
    return (finding.evidence or {}).get("kind") == AtOtherSizes.__struct_config__.tag


@dataclass
class Rulings:
    verdicts: dict[Key, Claim] = field(default_factory=dict)
    issues: list[Issue] = field(default_factory=list)


def rulings_on(history: History, skips: Skips) -> Rulings:
    rulings = Rulings()
    for check in HISTORY_CHECKS:
        with skips.guard("the flow of data", 1):
            for result in check(history):
                if isinstance(result, GraphClaim):
                    key, verdict = (result.rule, result.event, result.site, result.subject), result.claim
                    if verdict.verdict is Verdict.VIOLATED and not _runs(result.event, history.numbers):
                        verdict = verdict._replace(verdict=Verdict.UNKNOWN, reason=_NOT_RUN)
                    rulings.verdicts[key] = weaker(rulings.verdicts.get(key), verdict)
                elif result.event and _runs(result.event, history.numbers):
                    rulings.issues.append(result)
    return rulings


def _runs(event: Event, numbers: Numbers) -> bool:
    return all(numbers(condition) != 0 for condition in event.scope.conditions)


@dataclass
class OtherSizes:
    """Footprints need numbers, so sizes are sampled: this can find a fault, and proves nothing."""

    program: Program
    graph: Graph
    planner: Planner
    analyser: Analyser
    asked: Sequence[tuple[str, int, int]]

    def amend(self, rulings: Rulings, skips: Skips) -> None:
        doubtful = {key for key, each in rulings.verdicts.items() if each.verdict is Verdict.PROVED_AT_EXAMPLE}
        if not doubtful or rulings.issues or any(each.at_example_only for each in self.graph.all(Launch)):
            return
        storages = {storage for key in doubtful for storage in _storages_of(key, rulings.verdicts[key])}
        for point in self._points():
            there = rulings_on(self._history_at(point, storages), skips)
            broken = {
                key for key in doubtful if there.verdicts.get(key, rulings.verdicts[key]).verdict is Verdict.VIOLATED
            }
            rulings.verdicts |= {key: there.verdicts[key] for key in broken}
            places = {key[:3] for key in broken}
            for issue in there.issues:
                if (issue.rule, issue.event, issue.site) in places:
                    rulings.issues.append(self._as_warning(issue, point))
            if broken:
                return

    def _as_warning(self, issue: Issue, point: Mapping[str, int]) -> Issue:
        changed = ", ".join(f"{name} = {size}" for name, size in point.items() if size != self.planner.examples[name])
        why = "these sizes were asked for with --size" if self.asked else "its guards admit these sizes"
        return replace(
            issue,
            severity="warning",
            message=f"{issue.message}; breaks at {changed}; {why}",
            evidence=AtOtherSizes(Scene()),
            witness={**(issue.witness or {}), "sizes": dict(point)},
        )

    def _points(self) -> Iterator[dict[str, int]]:
        examples, resolve = self.planner.examples, self.planner.names.resolve
        asked = {name: ends for spelling, *ends in self.asked if (name := resolve(spelling)) in examples}
        if asked:
            points = [examples | {str(name): ends[end] for name, ends in asked.items()} for end in (0, 1)]
        elif self.graph.guards and all(self.graph.guards):
            # Sizes that are equal in the example come apart; where guards tie them, all of them double.
            apart = {name: size + at + 1 for at, (name, size) in enumerate(examples.items())}
            alone = [examples | {name: 2 * size} for name, size in examples.items()]
            points = [apart, {name: 2 * size for name, size in examples.items()}, *alone]
        else:
            return
        admitted = (
            each for at, each in enumerate(points) if each not in (examples, *points[:at]) and self._admits(each)
        )
        yield from islice(admitted, 2 if asked else 1)

    def _admits(self, point: Mapping[str, int]) -> bool:
        value = sizes.Terms(point)
        return all(
            each.low <= point[name] <= each.high for name, each in self.graph.symbols.items() if name in point
        ) and any(
            entry.exact
            and point.keys() <= entry.covered
            and all(sizes.names_in(each) <= point.keys() and value(each) == 1 for each in entry.conditions)
            for entry in self.planner.entries()
        )

    def _history_at(self, point: Mapping[str, int], storages: set[Storage]) -> History:
        symbols = {name: each._replace(example=point.get(name)) for name, each in self.graph.symbols.items()}
        graph = replace(self.graph, symbols=symbols)
        planner, executions = Planner(graph, ()), {}
        for launch in graph.all(Launch):
            if any(
                isinstance(each.value, Tensor) and each.value.storage in storages for each in launch.arguments.values()
            ):
                plans = (Scenarios(planner.plan(launch, facts).example) for facts in launch.variants)
                definition = self.program.definitions[launch.kernel]
                executions[launch] = [self.analyser.judge_plan(definition, plan)[1] for plan in plans]
        return History(graph, executions)


def _storages_of(key: Key, verdict: Claim) -> list[Storage]:
    _, event, _, subject = key
    if isinstance(event, Launch) and verdict.pointer and verdict.pointer in event.arguments:
        subject = event.arguments[verdict.pointer].value
    return [subject.storage] if isinstance(subject, Tensor) else []
