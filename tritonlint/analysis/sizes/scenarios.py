"""Picks the sizes at which a launch is judged.

Take a launch over `s0` elements, compiled with `s0 = 64` under the guard `s0 < 2**31`. It is judged twice: at the
example, where `s0` is the number 64 and a fault is an error, and in a wider scenario, where `s0` is a variable under
that guard and a fault is a warning. With `--size s0=100..200`, the wider scenario is that span instead.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tritonlint.analysis.sizes.conditions import (
    Spans,
    admits_nothing,
    definitions,
    examples_of,
    presumed_guards,
    scenario_over,
    storages_fit_in_memory,
)
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.sizes.questions import Asked, Question
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Guards, LaunchFacts, Scenario
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.sizes import Size

NO_GUARDS = "no guards were found for this wrapper, so only its example sizes were judged"
_UNFIT_GUARDS = "the guards of one of its cache entries do not fit this wrapper"
_ONLY_ASKED = "only the example and the sizes given with --size were judged"
_RULED_OUT = "the sizes given with --size were not judged"


@dataclass
class Scenarios:
    """All in which one launch is judged."""

    example: tuple[LaunchFacts, Scenario]
    wider: list[tuple[LaunchFacts, Scenario]] = field(default_factory=list)
    # Why a proof in all of these still holds only at the example sizes; empty if it holds for all.
    limited_because: str = ""


class Planner:
    """Makes the scenarios for the launches of one graph. `printed_graph` has the user's names for its inputs."""

    def __init__(self, graph: Graph, asked: Asked, ignore_guards: bool = False, printed_graph: str = "") -> None:
        self._graph = graph
        self.symbols = graph.symbols
        self.names = SizeNames(graph, printed_graph)
        self.examples = examples_of(graph)
        self.ignores_guards = ignore_guards
        self._at_example = sizes.Terms(self.examples)
        self._fit_in_memory = storages_fit_in_memory(graph)

        entries = [presumed_guards(graph, self.names, least_dimension=1)] if ignore_guards else graph.guards
        self.guards = list(dict.fromkeys(filter(None, entries)))
        self._entries = [self._within_memory(guards) for guards in self.guards]
        self._why_unguarded = ""
        if not entries:
            self._why_unguarded = NO_GUARDS
        elif not all(entries):
            self._why_unguarded = _UNFIT_GUARDS

        self.question = Question(graph, self.names, asked)
        self._admitting_question = self._entries_that_admit(self.question) if self.question.spans else []

    def plan(self, launch: Launch, facts: LaunchFacts) -> Scenarios:
        names = names_of(facts) if self.symbols else frozenset()
        example = self._example(launch, facts, names)
        if launch.at_example_only:
            return Scenarios(example, [], "an input's size is known only from the benchmark's example")
        with_example = names & self.examples.keys()
        if not with_example:
            return Scenarios(example)
        if self.question.spans:
            wider = [
                (facts, self.over(self.question.spans, guards, names, launch.scope.conditions)._replace(asked=True))
                for guards in self._admitting_question
            ]
            return Scenarios(example, wider, _ONLY_ASKED if wider else _RULED_OUT)
        if self._why_unguarded or not all(with_example <= guards.covered for guards in self._entries):
            return Scenarios(example, [], self._why_unguarded or "the guards do not cover all of its sizes")
        # Without guards every count passes 32 bits in the end, which must not hide a fault that comes long before.
        stages = [_scalars_fit(launch, facts), ()] if self.ignores_guards else [()]
        scenarios = (
            self._scenario(names, (*guards.conditions, *launch.scope.conditions, *stage), exact=guards.exact)
            for stage in dict.fromkeys(stages)
            for guards in self._entries
        )
        return Scenarios(example, [(facts, scenario) for scenario in scenarios])

    def _example(self, launch: Launch, facts: LaunchFacts, names: frozenset[str]) -> tuple[LaunchFacts, Scenario]:
        if not names:
            return facts, Scenario()
        if not names <= self.examples.keys():  # the sizes that come from data stay free
            return facts, self._scenario(names, launch.scope.conditions, held=self.examples)
        is_reached = all(
            self._at_example(condition)
            for condition in launch.scope.conditions
            if sizes.names_in(condition) <= self.examples.keys()
        )
        return facts.with_sizes(self._number), Scenario(conditions=() if is_reached else (0,))

    def _number(self, size: Size) -> Size:
        value = self._at_example(size)
        return value if isinstance(value, int | float) else None

    def entries(self, least_dimension: int = 2) -> list[Guards]:
        """List each set of conditions under which the wrapper may run. Torch recompiles for a dimension of 0 or 1."""
        return self._entries or [self._within_memory(presumed_guards(self._graph, self.names, least_dimension))]

    def _within_memory(self, guards: Guards) -> Guards:
        return guards._replace(conditions=guards.conditions + self._fit_in_memory)

    def everywhere(self, launch: Launch, facts: LaunchFacts) -> Scenario:
        """Make the scenario in which every size is free, within what all the entries agree on."""
        entries = self.entries()
        shared = [
            condition
            for condition in entries[0].conditions
            if all(condition in guards.conditions for guards in entries[1:])
        ]
        exact = all(guards.exact for guards in entries)
        return self._scenario(names_of(facts), (*shared, *launch.scope.conditions), exact=exact)

    def over(
        self, spans: Spans, guards: Guards, names: frozenset[str] = frozenset(), checks: tuple[Size, ...] = ()
    ) -> Scenario:
        """Make the scenario in which the sizes in `spans` vary. Those tied to them follow, and the others stay put."""
        conditions = (*guards.conditions, *checks)
        following = dict(definitions(conditions, kept=spans))
        held = {name: value for name, value in self.examples.items() if name not in spans and name not in following}
        return scenario_over(self.symbols, names | spans.keys(), conditions, held=held, spans=spans, exact=True)

    def _scenario(
        self,
        names: frozenset[str],
        conditions: Sequence[Size],
        held: Mapping[str, int] | None = None,
        exact: bool = True,
    ) -> Scenario:
        return scenario_over(self.symbols, names, conditions, held=held or {}, spans={}, exact=exact)

    def _entries_that_admit(self, question: Question) -> list[Guards]:
        """Return the entries that admit some of the sizes asked for, and note in the question what none admits."""
        scenarios = {guards: self.over(question.spans, guards) for guards in self.entries(least_dimension=0)}
        admitting = {guards: scenario for guards, scenario in scenarios.items() if not admits_nothing(scenario)}
        question.note_what_is_ruled_out(list((admitting or scenarios).values()), is_any_admitted=bool(admitting))
        return list(admitting)


def names_of(facts: LaunchFacts) -> frozenset[str]:
    """Return the symbols that a launch depends on."""
    return frozenset().union(*map(sizes.names_in, facts.sizes()))


def _scalars_fit(launch: Launch, facts: LaunchFacts) -> tuple[Size, ...]:
    """Return the conditions under which each `i32` argument fits its type."""
    narrow = (value for name, value in facts.arguments if launch.kernel.meta.signature.get(name) == "i32")
    return tuple(sizes.compute("lt", value, 2**31) for value in narrow if sizes.is_symbolic(value))
