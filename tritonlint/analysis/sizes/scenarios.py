"""Picks the sizes at which a launch is judged.

Take a launch over `s0` elements, compiled with `s0 = 64` under the guard `s0 < 2**31`. It is judged twice: at the
example, where `s0` is the number 64 and a fault is an error, and in a wider scenario, where `s0` is a variable under
that guard and a fault is a warning. With `--size s0=100..200`, the wider scenario is that span instead.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import msgspec

from tritonlint.analysis.sizes.conditions import (
    Spans,
    admits_nothing,
    at_most,
    examples_of,
    presumed_guards,
    scenario_over,
    storages_fit_in_memory,
    with_conditions,
)
from tritonlint.analysis.sizes.flex_attention import block_mask_relations
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.sizes.questions import Asked, Question
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch, Return
from tritonlint.core.graph.facts import Guards, LaunchFacts, Scenario
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.sizes import Size

NO_GUARDS = "no guards were found for this wrapper, so only its example sizes were checked"
FROM_EXAMPLE = "an input's size is known only from the benchmark's example"
_UNFIT_GUARDS = "the guards of one of its cache entries do not fit this wrapper"
_ONLY_ASKED = "only the example and the sizes given with --size were checked"
_RULED_OUT = "the sizes given with --size were not checked"


class Scenarios(msgspec.Struct):
    """All in which one launch is judged."""

    example: tuple[LaunchFacts, Scenario]
    wider: list[tuple[LaunchFacts, Scenario]] = []
    # Why a proof in all of these still holds only at the example sizes; empty if it holds for all.
    limited_because: str = ""
    in_haste: bool = False  # only a proof of the whole launch is of use, so little is tried after one claim fails


class Planner:
    """Makes the scenarios for the launches of one graph."""

    def __init__(self, graph: Graph, asked: Asked, ignore_guards: bool = False, names: SizeNames | None = None) -> None:
        self.graph = graph
        self.symbols = graph.symbols
        self.names = names or SizeNames(graph)
        self.examples = examples_of(graph)
        self.ignores_guards = ignore_guards
        self._plans: dict[Hashable, Scenarios] = {}
        self._followers: dict[Hashable, dict[str, Size]] = {}
        self._running: dict[int, list[Guards]] = {}
        self._at_example = sizes.Terms(self.examples)
        self.fit_in_memory = storages_fit_in_memory(graph) if self.symbols else ()
        self._assumed = self.fit_in_memory + (block_mask_relations(graph, self.examples) if self.examples else ())

        entries = [presumed_guards(graph, self.names, least_dimension=1)] if ignore_guards else graph.guards
        self.guards = list(dict.fromkeys(filter(None, entries)))
        self._entries = [with_conditions(guards, self._assumed) for guards in self.guards]
        self._why_unguarded = ""
        if not entries:
            self._why_unguarded = NO_GUARDS
        elif not all(entries):
            self._why_unguarded = _UNFIT_GUARDS

        self.question = Question(graph, self.names, asked)
        self._admitting_question = self._entries_that_admit(self.question) if self.question.spans else []

    @property
    def has_limits(self) -> bool:
        """Whether it is known what stops the sizes: the guards that were read or, if they are ignored, nothing."""
        return bool(self.guards)

    @cached_property
    def declared_maxima(self) -> dict[str, int]:
        """The `max` of each `Dim` of an exported model that has one."""
        highest = {}
        entries = filter(None, self.graph.guards) if self.graph.exported else ()
        for condition in (condition for guards in entries for condition in guards.conditions):
            operation, operands = sizes.taken_apart(condition)
            if operation == "lt" and (name := sizes.name_of(operands[0])):
                limit = self._at_example(operands[1])
                if isinstance(limit, int):
                    highest[name] = limit - 1
        return highest

    def graph_at(self, values: Mapping[str, int]) -> Graph:
        """Return the graph as if it had been compiled with these sizes."""
        symbols = {
            name: symbol._replace(example=values.get(name, symbol.example)) for name, symbol in self.symbols.items()
        }
        return replace(self.graph, symbols=symbols)

    def starting_from(self, values: Mapping[str, int]) -> Planner:
        """Return a planner that holds the sizes at these values wherever it would hold them at their examples."""
        return Planner(self.graph_at(values), (), self.ignores_guards, self.names)

    def moved_to(self, values: Mapping[str, int]) -> dict[str, int] | None:
        """Return all the sizes when some have these values, or None if no entry admits that."""
        number = sizes.Terms(values)
        for guards in self.entries(least_dimension=0 if self.question.spans else 2):
            followed = {name: number(formula) for name, formula in self.followers(tuple(values), guards).items()}
            moved = {**self.examples, **values, **{name: size for name, size in followed.items() if type(size) is int}}
            there = sizes.Terms(moved)
            if all(there(guard) == 1 for guard in guards.conditions if sizes.names_in(guard) <= moved.keys()):
                return moved
        return None

    def plan(self, launch: Launch, facts: LaunchFacts) -> Scenarios:
        if not self.symbols:
            return Scenarios((facts, Scenario()))
        key = launch.kernel, facts, launch.scope.conditions, launch.at_example_only  # each layer repeats its launches
        if key not in self._plans:
            self._plans[key] = self._plan(launch, facts)
        return self._plans[key]

    def _plan(self, launch: Launch, facts: LaunchFacts) -> Scenarios:
        names, checks = names_of(facts), launch.scope.conditions
        example = self.at(self.examples, launch, facts)
        if launch.at_example_only:
            return Scenarios(example, [], FROM_EXAMPLE)
        with_example = names & self.examples.keys()
        if not with_example:
            return Scenarios(example)
        if self.question.spans:
            wider = [
                (facts, self.over(self.question.spans, guards, names, checks)) for guards in self._admitting_question
            ]
            return Scenarios(example, wider, _ONLY_ASKED if wider else _RULED_OUT)
        if self._why_unguarded or not all(with_example <= guards.covered for guards in self._entries):
            return Scenarios(example, [], self._why_unguarded or "the guards do not cover all of its sizes")
        # Without guards every count passes 32 bits in the end, which must not hide a fault that comes long before.
        stages = [scalars_fit(launch, facts), ()] if self.ignores_guards else [()]
        scenarios = (
            self.under(guards, names, (*checks, *stage)) for stage in dict.fromkeys(stages) for guards in self._entries
        )
        return Scenarios(example, [(facts, scenario) for scenario in scenarios])

    def at(self, values: Mapping[str, int], launch: Launch, facts: LaunchFacts) -> tuple[LaunchFacts, Scenario]:
        """Return a launch at these sizes. Those that come from data stay free."""
        names, checks = names_of(facts), launch.scope.conditions
        if not names:
            return facts, Scenario()
        if not names <= values.keys():
            return facts, scenario_over(self.symbols, names, checks, held=values, spans={}, exact=True)
        evaluate = self._at_example if values is self.examples else sizes.Terms(values)

        def number(size: Size) -> Size:
            value = evaluate(size)
            return value if isinstance(value, int | float) else None

        is_reached = all(evaluate(check) for check in checks if sizes.names_in(check) <= values.keys())
        return facts.with_sizes(number), Scenario(conditions=() if is_reached else (0,))

    def entries(self, least_dimension: int = 2) -> list[Guards]:
        """List each set of conditions under which the wrapper runs to its end.

        Where no guards are known, each dimension is taken to be at least 2, since torch compiles again for 0 and 1.
        """
        if least_dimension not in self._running:
            entries = self.guards or [presumed_guards(self.graph, self.names, least_dimension)]
            further = (*self._assumed, *self.own_checks)
            self._running[least_dimension] = [with_conditions(guards, further) for guards in entries]
        return self._running[least_dimension]

    @cached_property
    def own_checks(self) -> tuple[Size, ...]:
        """The conditions on the sizes without which the wrapper itself raises an error."""
        ends = [event.scope for event in self.graph.all(Return)]
        checks = ends[-1].conditions if ends and not any(scope.branches for scope in ends) else ()
        known = (check for check in checks if sizes.names_in(check) and sizes.names_in(check) <= self.examples.keys())
        return tuple(check for check in known if self._at_example(check) == 1)

    def all_sizes(self) -> list[Scenario]:
        """Make a scenario over every size for each entry, or over the sizes that were asked for, if any were."""
        names = frozenset(self.examples)
        if self.question.spans:
            return [self.over(self.question.spans, guards, names) for guards in self._admitting_question]
        if self._why_unguarded or not all(names <= guards.covered for guards in self._entries):
            return []
        return [self.under(guards, names) for guards in self._entries]

    def everywhere(self, launch: Launch, facts: LaunchFacts) -> Scenario:
        """Make the scenario in which every size is free, within what all the entries agree on."""
        first, *others = self.entries()
        shared = tuple(
            condition for condition in first.conditions if all(condition in guards.conditions for guards in others)
        )
        agreed = first._replace(conditions=shared, exact=all(guards.exact for guards in self.entries()))
        return self.under(agreed, names_of(facts), launch.scope.conditions)

    def under(self, guards: Guards, names: frozenset[str], checks: Sequence[Size] = ()) -> Scenario:
        """Make the scenario in which these sizes are free, within the guards and the further `checks`."""
        conditions = tuple(dict.fromkeys((*guards.conditions, *checks)))
        return scenario_over(self.symbols, names, conditions, held={}, spans={}, exact=guards.exact)

    def over(
        self, spans: Spans, guards: Guards, names: frozenset[str] = frozenset(), checks: Sequence[Size] = ()
    ) -> Scenario:
        """Make the scenario in which the sizes in `spans` vary. Those tied to them follow, and the others stay put."""
        held = {name: value for name, value in self.examples.items() if name not in spans}
        held_or_following = {**held, **self.followers(tuple(spans), guards)}
        conditions = tuple(dict.fromkeys((*guards.conditions, *checks)))
        scenario = scenario_over(
            self.symbols, names | spans.keys(), conditions, held=held_or_following, spans=spans, exact=True
        )
        return scenario._replace(asked=True)

    def followers(self, leaders: tuple[str, ...], guards: Guards) -> dict[str, Size]:
        """Return a formula in the leaders for each size that the guards tie to them."""
        if (leaders, guards) not in self._followers:
            ties = [
                condition
                for condition in guards.conditions
                if sizes.taken_apart(condition)[0] == "eq"
                and len(sizes.names_in(condition)) > 1
                and sizes.names_in(condition) <= self.examples.keys()
            ]
            self._followers[leaders, guards] = _followers(ties, self.examples, leaders) if ties else {}
        return self._followers[leaders, guards]

    def _entries_that_admit(self, question: Question) -> list[Guards]:
        """Return the entries that admit some of the sizes asked for, and note in the question what none admits."""
        scenarios = {guards: self.over(question.spans, guards) for guards in self.entries(least_dimension=0)}
        admitting = {guards: scenario for guards, scenario in scenarios.items() if not admits_nothing(scenario)}
        question.note_what_is_ruled_out(list((admitting or scenarios).values()), is_any_admitted=bool(admitting))
        return list(admitting)


def _followers(ties: list[Size], examples: Mapping[str, int], leaders: tuple[str, ...]) -> dict[str, Size]:
    from tritonlint.analysis.sizes.ties import followers  # which imports sympy

    return followers(ties, examples, [name for name in leaders if name in examples])


def names_of(facts: LaunchFacts) -> frozenset[str]:
    """Return the symbols that a launch depends on."""
    return frozenset().union(*map(sizes.names_in, facts.sizes()))


def scalars_fit(launch: Launch, facts: LaunchFacts) -> tuple[Size, ...]:
    """Return the conditions under which each `i32` argument fits its type."""
    narrow = (value for name, value in facts.arguments if launch.kernel.meta.signature.get(name) == "i32")
    return tuple(at_most(value, 2**31 - 1) for value in narrow if sizes.is_symbolic(value))
