"""How large each dynamic size may grow, with the others at their examples, before some rule finds a fault."""

from __future__ import annotations

from typing import NamedTuple

from tritonlint.analysis.bounds.accesses import at
from tritonlint.analysis.bounds.solving import admitted_span, in_one_size, last_holding
from tritonlint.analysis.bounds.spelling import spelled_condition
from tritonlint.analysis.sizes.scenarios import Planner, names_of
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Guards, LaunchFacts, Scenario
from tritonlint.engine.analysis import Analyser
from tritonlint.readers.frontends.program import Program
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.judge import Judgement
from tritonlint.verdicts import Verdict

_GUIDED_ROUNDS = 4  # then the search halves
_LARGEST_BLOCK = 2**16  # a loop's counter may wrap within one block of its type's end, which leaves it undecided


class SafeSize(NamedTuple):
    name: str
    admitted: tuple[int, int]  # by the guards or, with none, by memory
    largest: int | None  # None if even the least has a fault
    proved_up_to: int | None  # beyond it, and up to `largest`, it is only that no fault was found
    issue: Issue | None = None  # at the next size; None if no admitted size shows one
    launch: Launch | None = None
    bound: str = ""  # the inequality that the issue breaks, in all the sizes

    @property
    def proved(self) -> bool:
        return self.largest is not None and self.proved_up_to == self.largest


class _Case(NamedTuple):
    launch: Launch
    facts: LaunchFacts
    everywhere: Judgement


class _BreakingSize(NamedTuple):
    size: int
    issue: Issue
    case: _Case


def largest_safe(program: Program, analyser: Analyser, ignore_guards: bool = False) -> list[SafeSize]:
    graph = program.graph
    if graph is None or not graph.symbols:
        return []
    planner, cases = Planner(graph, (), ignore_guards), dict[object, _Case]()
    for launch in graph.all(Launch):
        for facts in launch.variants:
            scenario = planner.everywhere(launch, facts)
            if (key := (launch.kernel, facts, scenario)) not in cases:
                cases[key] = _Case(launch, facts, analyser.judge(program.definitions[launch.kernel], facts, scenario))
    examples = {name: each.example for name, each in graph.symbols.items() if each.example is not None}
    doubtful = [case for case in cases.values() if case.everywhere.issues or not _is_proved(case.everywhere)]
    search = _SizeSearch(program, analyser, planner, doubtful, examples)
    return [search.largest(name) for name in examples]


def _is_proved(judgement: Judgement) -> bool:
    return not judgement.unread and all(each.verdict is Verdict.PROVED for each in judgement.accesses.values())


class _SizeSearch(NamedTuple):
    program: Program
    analyser: Analyser
    planner: Planner
    cases: list[_Case]  # the others are proved at all sizes
    examples: dict[str, int]

    def largest(self, name: str) -> SafeSize:
        example, symbol = self.examples[name], self.planner.symbols[name]
        whole = [self.planner.over({name: (symbol.low, symbol.high)}, each) for each in self.planner.entries()]
        spans = [admitted_span(scenario, name, example) for scenario in whole]
        least, most = admitted = min(low for low, _ in spans), max(high for _, high in spans)
        start = least if self._judge(name, example, example)[0] else example
        # No fault shows from `start` to `safe`. `fault` is the one at the smallest size so far.
        safe, proved, fault, guess = start - 1, True, None, min(self._solved(name, start, most, whole[0]), most)
        for attempt in range(200):
            found, all_proved = self._judge(name, safe + 1, guess)
            if found:
                fault = found
            else:
                safe, proved = guess, proved and all_proved
            top = fault.size - 1 if fault else most
            if safe >= top:
                break
            guess = top if attempt < _GUIDED_ROUNDS or not fault else (safe + top + 1) // 2
        nearly = safe - _LARGEST_BLOCK
        proved_up_to = safe if proved else nearly if nearly >= start and self._judge(name, start, nearly)[1] else None
        result = SafeSize(name, admitted, *((safe, proved_up_to) if safe >= start else (None, None)))
        return (
            result._replace(issue=fault.issue, launch=fault.case.launch, bound=self._bound(name, fault))
            if fault
            else result
        )

    def _bound(self, name: str, fault: _BreakingSize) -> str:
        """In all the sizes, if the launch shows the same fault with all of them free."""
        alike = (each for each in fault.case.everywhere.issues if each.rule == fault.issue.rule)
        for bound in (each.bound for each in (*alike, fault.issue) if each.bound is not None):
            if [at(bound, {**self.examples, name: size}) for size in (fault.size - 1, fault.size)] == [1, 0]:
                return spelled_condition(bound)
        return ""

    def _solved(self, name: str, start: int, most: int, scenario: Scenario) -> int:
        """The last value at which the bounds that the findings quote still hold."""
        held = scenario._replace(
            derived=(
                *((k, v) for k, v in self.examples.items() if k != name and k not in dict(scenario.derived)),
                *scenario.derived,
            )
        )
        for issue in (issue for case in self.cases for issue in case.everywhere.issues if issue.bound is not None):
            bound = in_one_size(issue.bound, held)
            if sizes.names_in(bound) == {name} and at(bound, {name: start}):
                most = last_holding(bound, name, start, most)
        return most

    def _judge(self, name: str, first: int, last: int) -> tuple[_BreakingSize | None, bool]:
        """The fault at the smallest size in this span that was found, and whether all is proved there."""
        faults, proved = list[_BreakingSize](), True
        for case in self.cases:
            for guards in self.planner.entries():
                judgement = self._judge_case(case, guards, name, first, last)
                proved = proved and _is_proved(judgement) and not case.launch.at_example_only
                for issue in judgement.issues:
                    values = (issue.witness or {}).get("sizes")
                    faults.append(
                        _BreakingSize(values.get(name, first) if isinstance(values, dict) else first, issue, case)
                    )
        return min(faults, key=lambda fault: fault.size, default=None), proved

    def _judge_case(self, case: _Case, guards: Guards, name: str, first: int, last: int) -> Judgement:
        launch, facts, _ = case
        if launch.at_example_only:  # its buffers' extents hold at no other size
            facts, scenario = self.planner.plan(launch, facts).example
        else:
            scenario = self.planner.over({name: (first, last)}, guards, names_of(facts), launch.scope.conditions)
            # A witness is shrunk toward the example, and here the least size is wanted.
            symbols = tuple(each._replace(example=first) if each.name == name else each for each in scenario.symbols)
            scenario = scenario._replace(symbols=symbols, exact=scenario.exact and guards.exact)
        return self.analyser.judge(self.program.definitions[launch.kernel], facts, scenario)
