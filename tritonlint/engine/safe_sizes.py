"""Finds how large each dynamic size may grow, with the others at their examples, before some rule finds a fault.

The launches are first judged with all sizes free. An overflow there quotes a bound such as `768*s0 <= 2**31`, which
gives the guess 2,796,202. The span up to the guess is then judged, and the rest after it, until a span without a fault
meets the least size that has one.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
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
_MOST_ROUNDS = 200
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
    """One way in which one launch runs."""

    launch: Launch
    facts: LaunchFacts
    everywhere: Judgement  # with all sizes free


class _Fault(NamedTuple):
    size: int
    issue: Issue
    case: _Case


class _SpanResult(NamedTuple):
    fault: _Fault | None  # the one at the smallest size that was found
    is_proved: bool


def largest_safe(program: Program, analyser: Analyser, ignore_guards: bool = False) -> list[SafeSize]:
    graph = program.graph
    if graph is None or not graph.symbols:
        return []
    planner = Planner(graph, (), ignore_guards)
    cases: dict[Hashable, _Case] = {}
    for launch in graph.all(Launch):
        for facts in launch.variants:
            scenario = planner.everywhere(launch, facts)
            if (key := (launch.kernel, facts, scenario)) not in cases:
                cases[key] = _Case(launch, facts, analyser.judge(program.definitions[launch.kernel], facts, scenario))
    doubtful = [case for case in cases.values() if case.everywhere.issues or not _is_proved(case.everywhere)]
    return [_SizeSearch(program, analyser, planner, doubtful, name).largest() for name in planner.examples]


def _is_proved(judgement: Judgement) -> bool:
    return not judgement.unread and all(claim.verdict is Verdict.PROVED for claim in judgement.accesses.values())


@dataclass
class _SizeSearch:
    program: Program
    analyser: Analyser
    planner: Planner
    cases: list[_Case]  # the others are proved at all sizes
    name: str  # of the size that varies

    def largest(self) -> SafeSize:
        name, planner = self.name, self.planner
        example, symbol = planner.examples[name], planner.symbols[name]
        scenarios = [planner.over({name: (symbol.low, symbol.high)}, guards) for guards in planner.entries()]
        spans = [admitted_span(scenario, name, example) for scenario in scenarios]
        least, most = min(low for low, _ in spans), max(high for _, high in spans)
        start = least if self._judge(example, example).fault else example
        safe, is_proved, fault = self._search(start, most, guess=self._guess(start, most, scenarios[0]))

        result = SafeSize(name, (least, most), largest=None, proved_up_to=None)
        if safe >= start:
            result = result._replace(largest=safe, proved_up_to=safe if is_proved else self._nearly(start, safe))
        if fault:
            result = result._replace(issue=fault.issue, launch=fault.case.launch, bound=self._broken_bound(fault))
        return result

    def _search(self, start: int, most: int, guess: int) -> tuple[int, bool, _Fault | None]:
        """Return the last size with no fault from `start` on, whether all up to it is proved, and the next fault."""
        safe, is_proved = start - 1, True
        fault: _Fault | None = None
        for attempt in range(_MOST_ROUNDS):
            result = self._judge(safe + 1, guess)
            if result.fault:
                fault = result.fault
            else:
                safe, is_proved = guess, is_proved and result.is_proved
            top = fault.size - 1 if fault else most
            if safe >= top:
                break
            guess = top if attempt < _GUIDED_ROUNDS or not fault else (safe + top + 1) // 2
        return safe, is_proved, fault

    def _nearly(self, start: int, safe: int) -> int | None:
        """Return the size one block short of `safe`, if all is proved up to there."""
        nearly = safe - _LARGEST_BLOCK
        return nearly if nearly >= start and self._judge(start, nearly).is_proved else None

    def _guess(self, start: int, most: int, scenario: Scenario) -> int:
        """Return the last size at which the bounds that the issues quote still hold."""
        derived = dict(scenario.derived)
        others = [
            (name, size) for name, size in self.planner.examples.items() if name != self.name and name not in derived
        ]
        held = scenario._replace(derived=(*others, *scenario.derived))
        for case in self.cases:
            for issue in case.everywhere.issues:
                if issue.bound is None:
                    continue
                bound = in_one_size(issue.bound, held)
                if sizes.names_in(bound) == {self.name} and at(bound, {self.name: start}):
                    most = min(most, last_holding(bound, self.name, start, most))
        return most

    def _broken_bound(self, fault: _Fault) -> str:
        """Spell the bound that fails just at this size. One in all the sizes is preferred to one in this alone."""
        in_all_sizes = [issue for issue in fault.case.everywhere.issues if issue.rule == fault.issue.rule]
        for issue in (*in_all_sizes, fault.issue):
            if issue.bound is None:
                continue
            before, there = (
                at(issue.bound, {**self.planner.examples, self.name: size}) for size in (fault.size - 1, fault.size)
            )
            if (before, there) == (1, 0):
                return spelled_condition(issue.bound)
        return ""

    def _judge(self, first: int, last: int) -> _SpanResult:
        faults: list[_Fault] = []
        is_proved = True
        for case in self.cases:
            for guards in self.planner.entries():
                judgement = self._judge_case(case, guards, first, last)
                is_proved = is_proved and _is_proved(judgement) and not case.launch.at_example_only
                for issue in judgement.issues:
                    values = (issue.witness or {}).get("sizes")
                    size = values.get(self.name, first) if isinstance(values, dict) else first
                    faults.append(_Fault(size, issue, case))
        return _SpanResult(min(faults, key=lambda fault: fault.size, default=None), is_proved)

    def _judge_case(self, case: _Case, guards: Guards, first: int, last: int) -> Judgement:
        launch, facts, _ = case
        if launch.at_example_only:  # its buffers' extents hold at no other size
            facts, scenario = self.planner.plan(launch, facts).example
        else:
            scenario = self.planner.over({self.name: (first, last)}, guards, names_of(facts), launch.scope.conditions)
            # A witness is shrunk toward the example, and here the least size is wanted.
            symbols = tuple(
                symbol._replace(example=first) if symbol.name == self.name else symbol for symbol in scenario.symbols
            )
            scenario = scenario._replace(symbols=symbols, exact=scenario.exact and guards.exact)
        return self.analyser.judge(self.program.definitions[launch.kernel], facts, scenario)
