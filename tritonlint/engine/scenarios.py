"""The sizes at which a launch is judged: its example, all that its guards admit, and those that the user asks about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .. import limits
from ..graph import sizes
from ..graph.events import Launch
from ..graph.facts import Guards, LaunchFacts, Scenario, Symbol
from ..graph.graph import Graph
from ..graph.sizes import Size
from ..kernel.run import bind_symbols
from ..prove.prover import Prover
from ..prove.terms import OPAQUE, Space, flags

_UNBOUNDED = 2**62
NO_GUARDS = "no guards were found for this wrapper, so only its example sizes were judged"


@dataclass
class Agenda:
    example: tuple[LaunchFacts, Scenario]
    wider: list[tuple[LaunchFacts, Scenario]] = field(default_factory=list)
    # Why a proof in all of these still holds only at the example sizes; empty if it holds for all.
    limited_because: str = ""


class Planner:
    """For one wrapper."""

    def __init__(self, graph: Graph, asked: Sequence[tuple[str, int, int]]) -> None:
        self._symbols = graph.symbols
        read = graph.guards
        extents = dict.fromkeys(each.extent for each in graph.storages() if sizes.is_symbolic(each.extent))
        fit_in_memory = tuple(
            filter(sizes.is_symbolic, (sizes.compute("lt", each, limits.LARGEST_STORAGE_BYTES + 1) for each in extents))
        )
        self._guards = [
            each._replace(conditions=each.conditions + fit_in_memory) for each in dict.fromkeys(filter(None, read))
        ]
        self._unguarded = (
            NO_GUARDS
            if not read
            else ""
            if all(read)
            else "the guards of one of its cache entries do not fit this wrapper"
        )
        self._examples = {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}
        self._at_example = sizes.Terms(self._examples)
        self._asked = {name: (first, last) for name, first, last in asked if name in graph.symbols}
        self._admitting = [each for each in self._guards if self._admits_asked(each)]
        self.notes: list[str] = []
        if self._asked and self._guards and not self._admitting:
            question = ", ".join(f"{name}={a}" + (f"..{b}" if a != b else "") for name, (a, b) in self._asked.items())
            self.notes.append(f"the guards rule out {question}: torch would compile this graph again for it")
            self._asked = {}

    def plan(self, launch: Launch, facts: LaunchFacts) -> Agenda:
        names = frozenset().union(*map(sizes.names_in, facts.sizes())) if self._symbols else frozenset()
        backed = names & self._examples.keys()
        if names == backed:
            concrete = facts.with_sizes(self._number) if names else facts
            decided = [
                each for each in launch.scope.conditions if names and sizes.names_in(each) <= self._examples.keys()
            ]
            example = concrete, Scenario(conditions=() if all(self._at_example(each) for each in decided) else (0,))
        else:
            example = facts, self._scenario(names, launch.scope.conditions, self._examples)
        if launch.at_example_only:
            return Agenda(example, [], "an input's size is known only from the benchmark's example")
        if not backed:
            return Agenda(example)
        if self._asked:
            entries: Sequence[Guards | None] = [*self._admitting] or [None]
            questions = [self._asked_scenario(names, launch.scope.conditions, each) for each in entries]
            return Agenda(
                example,
                [(facts, each) for each in questions],
                "only the example and the sizes given with --size were judged",
            )
        if self._unguarded or not all(backed <= each.covered for each in self._guards):
            return Agenda(example, [], self._unguarded or "the guards do not cover all of its sizes")
        return Agenda(
            example,
            [
                (facts, self._scenario(names, (*each.conditions, *launch.scope.conditions), {}, each.exact))
                for each in self._guards
            ],
        )

    def _number(self, size: Size) -> Size:
        value = self._at_example(size)
        return value if isinstance(value, int | float) else None

    def _asked_scenario(self, names: frozenset[str], checks: tuple[Size, ...], guards: Guards | None) -> Scenario:
        conditions = (*(guards.conditions if guards else ()), *checks)
        derived = dict(_definitions(conditions, self._asked))
        held = {
            name: value for name, value in self._examples.items() if name not in self._asked and name not in derived
        }
        return self._scenario(names | self._asked.keys(), conditions, held, True, self._asked)._replace(asked=True)

    def _admits_asked(self, guards: Guards) -> bool:
        scenario = self._asked_scenario(frozenset(), (), guards)
        return not self._asked or not _prover(scenario).context().proves(0)

    def _scenario(
        self,
        names: frozenset[str],
        conditions: Sequence[Size],
        held: Mapping[str, int],
        exact: bool = True,
        spans: Mapping[str, tuple[int, int]] | None = None,
    ) -> Scenario:
        """Over `names` and the symbols that conditions tie to them."""
        spans = spans or {}
        while (
            more := {name for each in conditions if sizes.names_in(each) & names for name in sizes.names_in(each)}
            - names
        ):
            names |= more
        relevant = tuple(each for each in conditions if sizes.names_in(each) & names)
        derived = {name: held[name] for name in sorted(names) if name in held} | dict(
            _definitions(relevant, {**held, **spans})
        )
        symbols = tuple(
            symbol._replace(low=spans[name][0], high=spans[name][1]) if name in spans else symbol
            for name, symbol in self._symbols.items()
            if name in names and name not in derived
        )
        scenario = Scenario(symbols, relevant, tuple(derived.items()), exact)
        return scenario if _is_bounded(scenario) else scenario._replace(exact=False)


def _definitions(conditions: Sequence[Size], kept: Mapping[str, object]) -> Iterator[tuple[str, Size]]:
    """Guards of the form `symbol == size`, for symbols that nothing so far rests on."""
    used = set(kept)
    for condition in conditions:
        operation, sides = sizes.taken_apart(condition)
        for symbol, size in (sides, sides[::-1]) if operation == "eq" else ():
            if (name := sizes.name_of(symbol)) and name not in used and name not in sizes.names_in(size):
                used |= sizes.names_in(condition)
                yield name, size
                break


def _prover(scenario: Scenario) -> Prover:
    space = Space()
    _, terms = bind_symbols(space, scenario, {})
    return Prover(space, (term for each in scenario.conditions if not flags(term := terms(each)) & OPAQUE))


def _is_bounded(scenario: Scenario) -> bool:
    """Where the wrapper does not bound a size from data, its true bounds are not known, and no value is a witness."""
    unbacked: list[Symbol] = [symbol for symbol in scenario.symbols if symbol.example is None]
    if not unbacked:
        return True
    prover = _prover(scenario)
    spans = {var.name: prover.context().ranges.of(var) for var in prover.space.variables}
    return all(spans[each.name][0] > -_UNBOUNDED and spans[each.name][1] < _UNBOUNDED for each in unbacked)
