"""Takes the claims about the flow of data that hold at the example to other sizes.

Most are proved for all sizes at once, because one launch fills the whole buffer. The others compare footprints, which
need numbers. They are tried at the sizes where faults tend to show: next to the example, at the least sizes, and with
each size as large as it may be. That can find a fault, and proves nothing, so they stay proved at the example.

Say a grid is capped at 1,024 programs of 256 lanes, and the output has `96*s0` elements. All is written at the example,
`s0 = 43`, and not at the largest size, 4,096. Halving the distance then finds the first size that breaks, 2,731.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from tritonlint.analysis.dataflow.effects import Execution
from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.sizes.claims import SizeClaims
from tritonlint.analysis.sizes.growth import Growth, independent_growths
from tritonlint.analysis.sizes.scenarios import Scenarios, names_of, scalars_fit
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch, View
from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.engine.checked import CheckedGraph, Fault
from tritonlint.engine.whole_program import ClaimKey, GraphJudgement, judge_history, launch_of
from tritonlint.rules.base.claims import Claim
from tritonlint.verdicts import Verdict

Claims = Mapping[ClaimKey, Claim]
Values = Mapping[str, int]
ASKED = "these sizes were asked for with --size"
_ADMITTED = "its guards allow these sizes"


def open_claims(judgement: GraphJudgement) -> Claims:
    """Pick the claims that were decided at the example sizes alone."""
    at_example = (Verdict.PROVED_AT_EXAMPLE, Verdict.VIOLATED)
    return {key: claim for key, claim in judgement.claims.items() if claim.verdict in at_example}


def unproved_in(
    checked: CheckedGraph, scenarios_of: Callable[[Launch, LaunchFacts], Scenarios], claims: SizeClaims
) -> Claims:
    """Run the rules again, knowing what each launch fills in these scenarios. Return the claims that stay open."""
    executions = _executions(checked, checked.judgements, scenarios_of)
    return open_claims(judge_history(History(checked.planner.graph, executions, always=claims.always), checked.skips))


def _executions(
    checked: CheckedGraph, launches: Collection[Launch], scenarios_of: Callable[[Launch, LaunchFacts], Scenarios]
) -> dict[Launch, list[Execution]]:
    executions: dict[Launch, list[Execution]] = {}
    for launch in launches:
        with checked.skips.guard(launch.kernel.name, launch.site.statement.line):
            definition = checked.program.definitions[launch.kernel]
            planned = (scenarios_of(launch, facts) for facts in checked.variants_of(launch))
            ways = (checked.analyser.judge_scenarios(definition, scenarios)[1] for scenarios in planned)
            executions[launch] = [way for way in ways if not way.effects.is_pruned]
    return executions


class Sampler:
    """Tries some claims at given sizes. Only the launches that are given one of their buffers are run."""

    def __init__(self, checked: CheckedGraph, claims: Claims) -> None:
        self._checked, self._claims = checked, claims
        storages = {storage for key, claim in claims.items() if (storage := _storage_of(key, claim))}
        self.launches = [launch for launch in checked.judgements if not storages.isdisjoint(_storages_given(launch))]
        # The sizes that these launches and buffers depend on.
        self.names = frozenset().union(
            *(names_of(facts) for launch in self.launches for facts in launch.variants),
            *(sizes.names_in(storage.extent) for storage in storages),
        )

    def broken_at(self, values: Values) -> GraphJudgement:
        """Return those of the claims that fail at these sizes, with their issues."""
        checked = self._checked
        planner = checked.planner
        executions = _executions(checked, self.launches, lambda *launch: Scenarios(planner.at(values, *launch)))
        return judge_history(History(planner.graph_at(values), executions), checked.skips).violations_among(
            self._claims
        )

    def fault_at(self, values: Values) -> Fault | None:
        issue = next(iter(self.broken_at(values).issues), None)
        return Fault(values, issue, launch_of(issue)) if issue else None


def first_fault(growth: Growth, good: int, fault: Fault, fault_at: Callable[[Values], Fault | None]) -> Fault:
    """Halve the distance between a value with no fault and one with a fault, until no admitted value lies between."""
    bad = fault.sizes[growth.name]
    step = 1 if bad > good else -1
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        value = growth.nearest(middle, bad - step, step)
        if value is None:
            bad = middle
        elif found := fault_at(growth.sizes_at(value)):
            fault, bad = found, middle
        else:
            good = value
    return fault


def check_other_sizes(checked: CheckedGraph, size_claims: SizeClaims) -> list[str]:
    """Add a warning for each open claim that fails at other sizes. Return what was asked for and only sampled."""
    planner, flow = checked.planner, checked.flow
    doubtful = {key: claim for key, claim in flow.claims.items() if claim.verdict is Verdict.PROVED_AT_EXAMPLE}
    if "aten.as_strided" in checked.program.document.graph:
        # The model picks that view itself, and eager mode rejects the sizes at which it does not fit.
        doubtful = {key: claim for key, claim in doubtful.items() if not isinstance(key.event, View)}
    if not doubtful or not size_claims.scenarios or any(launch.at_example_only for launch in checked.judgements):
        return []
    spans = planner.question.spans
    if spans:  # the first pass counted on nothing that the launches do at the sizes asked for
        still_open = unproved_in(checked, lambda *launch: _unlimited(planner.plan(*launch)), size_claims)
        doubtful = {key: claim for key, claim in doubtful.items() if key in still_open}
    if doubtful and all(guards.exact for guards in planner.entries()):
        search = _Search(checked, doubtful, ASKED if spans else _ADMITTED)
        if spans:
            search.try_the_sizes_asked_for()
        else:
            search.try_each_size()
        for values in size_claims.counterexamples:
            search.try_at(values)
        doubtful = search.doubtful
    if not doubtful or all(first == last for first, last in spans.values()):
        return []
    rules = ", ".join(sorted({key.rule for key in doubtful}))
    return [f"{rules} was tried only at some sizes of {planner.question.text}, and is not proved for the others"]


def _unlimited(scenarios: Scenarios) -> Scenarios:
    return Scenarios(scenarios.example, scenarios.wider) if scenarios.wider else scenarios


class _Search:
    """Looks for sizes at which the doubtful claims fail, and adds them to the graph's judgement."""

    def __init__(self, checked: CheckedGraph, doubtful: Claims, why: str) -> None:
        self._checked, self._planner, self._why = checked, checked.planner, why
        self.doubtful = dict(doubtful)
        self._sampler = Sampler(checked, self.doubtful)
        self._tried: list[Values] = [self._planner.examples]

    def try_each_size(self) -> None:
        planner, sampler = self._planner, self._sampler
        # Past 32 bits a launch has a finding of its own, and what it leaves unwritten would only follow from that.
        limits = [
            fits for launch in sampler.launches for facts in launch.variants for fits in scalars_fit(launch, facts)
        ]
        growths = independent_growths(planner, sampler.names, limits)
        # Sizes that are equal in the example come apart, and each gets another remainder.
        neighbours = [
            growth.nearest(growth.example + 2 * number + 1, growth.most) for number, growth in enumerate(growths)
        ]
        self._try_together(growths, neighbours)
        self._try_together(growths, [growth.least for growth in growths])
        for growth in growths:
            self._try_along(growth, growth.example, growth.most)

    def try_the_sizes_asked_for(self) -> None:
        planner, spans = self._planner, self._planner.question.spans
        asked = {name: span for name, span in spans.items() if name in planner.examples}
        firsts: dict[str, int] = {}
        for name, (first, last) in asked.items():
            firsts[name] = first if first == last else Growth(planner, name).nearest(first, last) or first
        if (start := planner.moved_to(firsts)) is None:
            return
        self.try_at(start)
        for name, (_, last) in asked.items():
            growth = Growth(planner.starting_from(start), name)
            for end in (growth.nearest(start[name] + 1, last), growth.nearest(min(last, growth.most), start[name], -1)):
                if end is not None:
                    self._try_along(growth, start[name], end)
        if len(asked) > 1 and (corner := planner.moved_to({name: last for name, (_, last) in asked.items()})):
            self.try_at(corner)

    def _try_together(self, growths: list[Growth], values: Sequence[int | None]) -> None:
        """Move all the sizes at once, or one by one if the guards do not admit that."""
        moves = [(growth, value) for growth, value in zip(growths, values, strict=True) if value is not None]
        if together := self._planner.moved_to({growth.name: value for growth, value in moves}):
            self.try_at(together)
        else:
            for growth, value in moves:
                self.try_at(growth.sizes_at(value))

    def _try_along(self, growth: Growth, good: int, end: int) -> None:
        """Try one end of a size's range, and report each fault there at the first size that has it."""
        values = growth.sizes_at(end)
        while self.doubtful and values not in self._tried and (fault := self._sampler.fault_at(values)):
            self._report(first_fault(growth, good, fault, self._sampler.fault_at).sizes)
        self._tried.append(values)

    def try_at(self, values: Values) -> None:
        if self.doubtful and values not in self._tried:
            self._tried.append(values)
            self._report(values)

    def _report(self, values: Values) -> None:
        broken, flow = self._sampler.broken_at(values), self._checked.flow
        flow.claims |= broken.claims
        flow.issues += [Fault(values, issue).as_warning(self._planner.examples, self._why) for issue in broken.issues]
        for key in broken.claims:
            del self.doubtful[key]


def _storages_given(launch: Launch) -> Iterator[Storage]:
    return (given.value.storage for given in launch.arguments.values() if isinstance(given.value, Tensor))


def _storage_of(key: ClaimKey, claim: Claim) -> Storage | None:
    subject = key.subject
    if isinstance(key.event, Launch) and claim.pointer and claim.pointer in key.event.arguments:
        subject = key.event.arguments[claim.pointer].value
    return subject.storage if isinstance(subject, Tensor) else None
