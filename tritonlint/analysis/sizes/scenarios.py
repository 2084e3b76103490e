"""The sizes at which a launch is judged: its example, all that its guards admit, and those that the user asks about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tritonlint import limits
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.symbolic.run import bind_symbols
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Allocate, Input, Launch
from tritonlint.core.graph.facts import Guards, LaunchFacts, Scenario, Symbol
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Decider, Query
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import OPAQUE, Space, flags

_UNBOUNDED = 2**62
NO_GUARDS = "no guards were found for this wrapper, so only its example sizes were judged"
_ONLY_ASKED = "only the example and the sizes given with --size were judged"
_RULED_OUT = "the sizes given with --size were not judged"
_TRY_IGNORING = "If you drop guards, add --ignore-guards"
_Exclusion = tuple[Size, dict[str, int]]  # a condition that fails, if one was found, and the sizes at which it does


@dataclass
class Scenarios:
    example: tuple[LaunchFacts, Scenario]
    wider: list[tuple[LaunchFacts, Scenario]] = field(default_factory=list)
    # Why a proof in all of these still holds only at the example sizes; empty if it holds for all.
    limited_because: str = ""


class Planner:
    """For one wrapper."""

    def __init__(
        self, graph: Graph, asked: Sequence[tuple[str, int, int]], ignore_guards: bool = False, printed_graph: str = ""
    ) -> None:
        self.symbols, self.names = graph.symbols, SizeNames(graph, printed_graph)
        self.examples = {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}
        self._at_example = sizes.Terms(self.examples)
        read = [_without_guards(graph, self.names, 1)] if ignore_guards else graph.guards
        extents = dict.fromkeys(each.extent for each in graph.storages() if sizes.is_symbolic(each.extent))
        self._fit_in_memory = tuple(
            filter(sizes.is_symbolic, (sizes.compute("lt", each, limits.LARGEST_STORAGE_BYTES + 1) for each in extents))
        )
        self.guards = list(dict.fromkeys(filter(None, read)))
        self._guards = [each._replace(conditions=each.conditions + self._fit_in_memory) for each in self.guards]
        self._unguarded = (
            NO_GUARDS
            if not read
            else ""
            if all(read)
            else "the guards of one of its cache entries do not fit this wrapper"
        )
        self._graph, self.ignores_guards = graph, ignore_guards
        self.unanswered: list[str] = []
        self._asked: dict[str, tuple[int, int]] = {}
        self._spelled: dict[str, str] = {}
        for spelling, first, last in asked:
            if (name := self.names.resolve(spelling)) and self._asked.setdefault(name, (first, last)) != (first, last):
                self.unanswered.append(
                    f"{spelling} is the same size as {self._spelled[name]}, so its value was not used"
                )
            elif name:
                self._spelled[name] = spelling
        self._resolved = [spelling for spelling, _, _ in asked if self.names.resolve(spelling)]
        self._was_asked = bool(asked)
        self._admitting = self._answerable() if self._asked else []

    @property
    def spellings(self) -> list[str]:
        """The names that `--size` may use here, if it was given."""
        if not self._was_asked:
            return []
        return [*self.symbols, *(each.spelling for each in self.names.meanings.values()), *self._resolved]

    def plan(self, launch: Launch, facts: LaunchFacts) -> Scenarios:
        names = names_of(facts) if self.symbols else frozenset()
        backed = names & self.examples.keys()
        if names == backed:
            concrete = facts.with_sizes(self._number) if names else facts
            decided = [
                each for each in launch.scope.conditions if names and sizes.names_in(each) <= self.examples.keys()
            ]
            example = concrete, Scenario(conditions=() if all(self._at_example(each) for each in decided) else (0,))
        else:
            example = facts, self._scenario(names, launch.scope.conditions, self.examples)
        if launch.at_example_only:
            return Scenarios(example, [], "an input's size is known only from the benchmark's example")
        if not backed:
            return Scenarios(example)
        if self._asked:
            questions = (self.over(self._asked, each, names, launch.scope.conditions) for each in self._admitting)
            wider = [(facts, each._replace(asked=True)) for each in questions]
            return Scenarios(example, wider, _ONLY_ASKED if wider else _RULED_OUT)
        if self._unguarded or not all(backed <= each.covered for each in self._guards):
            return Scenarios(example, [], self._unguarded or "the guards do not cover all of its sizes")
        # Without guards every count passes 32 bits in the end, which must not hide a fault that comes long before.
        stages = [_scalars_fit(launch, facts), ()] if self.ignores_guards else [()]
        scenarios = (
            self._scenario(names, (*each.conditions, *launch.scope.conditions, *stage), {}, each.exact)
            for stage in dict.fromkeys(stages)
            for each in self._guards
        )
        return Scenarios(example, [(facts, each) for each in scenarios])

    def _number(self, size: Size) -> Size:
        value = self._at_example(size)
        return value if isinstance(value, int | float) else None

    def entries(self, least_dimension: int = 2) -> list[Guards]:
        """Each set of conditions under which the wrapper may run. Torch compiles again for a dimension of 0 or 1."""
        if self._guards:
            return self._guards
        presumed = _without_guards(self._graph, self.names, least_dimension)
        return [presumed._replace(conditions=presumed.conditions + self._fit_in_memory)]

    def everywhere(self, launch: Launch, facts: LaunchFacts) -> Scenario:
        """Every size is free, within what all the entries agree on."""
        first, *others = entries = self.entries()
        shared = [each for each in first.conditions if all(each in other.conditions for other in others)]
        exact = all(each.exact for each in entries)
        return self._scenario(names_of(facts), (*shared, *launch.scope.conditions), {}, exact)

    def over(
        self,
        spans: Mapping[str, tuple[int, int]],
        guards: Guards,
        names: frozenset[str] = frozenset(),
        checks: tuple[Size, ...] = (),
    ) -> Scenario:
        """The sizes in `spans` vary; those that are tied to them follow, and the others stay at their examples."""
        conditions = (*guards.conditions, *checks)
        derived = dict(_definitions(conditions, spans))
        held = {name: value for name, value in self.examples.items() if name not in spans and name not in derived}
        return self._scenario(names | spans.keys(), conditions, held, True, spans)

    def _answerable(self) -> list[Guards]:
        """The entries that admit some of the sizes that were asked for. What none admits is noted."""
        entries = [(each, self.over(self._asked, each)) for each in self.entries(0)]
        admitting = [(each, scenario) for each, scenario in entries if not _prover(scenario).context().proves(0)]
        excluded = _excluded([scenario for _, scenario in admitting or entries], self.examples)
        if excluded is not None:
            question = ", ".join(
                f"{self._spelled[name]}={a}" + (f"..{b}" if a != b else "") for name, (a, b) in self._asked.items()
            )
            self.unanswered.append(self._not_judged(question, excluded, bool(admitting)))
        return [each for each, _ in admitting]

    def _not_judged(self, question: str, excluded: _Exclusion, in_part: bool) -> str:
        from tritonlint.analysis.bounds.spelling import spelled_condition

        condition, values = excluded
        if condition is None:
            return f"the guards may rule out a part of {question}, and only what they admit was judged"
        what = f"a part of {question}" if in_part and any(a != b for a, b in self._asked.values()) else question
        at = ", ".join(f"{name}={values[name]}" for name in sorted(sizes.names_in(condition) & values.keys()))
        why = f"{spelled_condition(condition)} fails at {at}"
        if condition in self._fit_in_memory:
            return f"{what} was not judged, since a tensor would not fit in memory: {why}"
        if not any(each and condition in each.conditions for each in self._graph.guards):
            return f"{what} was not judged, since the wrapper cannot run there: {why}"
        return f"the guards rule out {what}, which was not judged: {why}, so torch would compile again. {_TRY_IGNORING}"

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
            for name, symbol in self.symbols.items()
            if name in names and name not in derived
        )
        scenario = Scenario(symbols, relevant, tuple(derived.items()), exact)
        return scenario if _is_bounded(scenario) else scenario._replace(exact=False)


def names_of(facts: LaunchFacts) -> frozenset[str]:
    return frozenset().union(*map(sizes.names_in, facts.sizes()))


def _scalars_fit(launch: Launch, facts: LaunchFacts) -> tuple[Size, ...]:
    narrow = (value for name, value in facts.arguments if launch.kernel.meta.signature.get(name) == "i32")
    return tuple(sizes.compute("lt", each, 2**31) for each in narrow if sizes.is_symbolic(each))


def _without_guards(graph: Graph, names: SizeNames, least_dimension: int) -> Guards:
    """What holds even so: no tensor has a negative size, and sizes that every entry makes equal are equal."""
    examples = {name: each.example for name, each in graph.symbols.items() if each.example is not None}
    tensors = [each.tensor for each in graph.all(Allocate)] + [each.value for each in graph.all(Input)]
    lengths = {size: 0 for each in tensors if isinstance(each, Tensor) for size in each.shape or ()}
    lengths |= {
        sizes.symbol(name): min(least_dimension, example)
        for name, example in examples.items()
        if names.is_dimension(name)
    }
    conditions = [sizes.compute("lt", least - 1, size) for size, least in lengths.items() if sizes.is_symbolic(size)]
    entries = list(filter(None, graph.guards))
    for condition in entries[0].conditions if entries else ():
        operation, sides = sizes.taken_apart(condition)
        is_tie = operation == "eq" and all(map(sizes.names_in, sides)) and any(map(sizes.name_of, sides))
        conditions += [condition] if is_tie and all(condition in each.conditions for each in entries) else []
    at_example = sizes.Terms(examples)
    # A shape in a branch that the example does not take may be negative there.
    held = (each for each in conditions if sizes.names_in(each) <= examples.keys() and at_example(each) == 1)
    return Guards(tuple(held), frozenset(examples), True)


def _excluded(scenarios: list[Scenario], examples: Mapping[str, int]) -> _Exclusion | None:
    """Sizes in the scenarios' spans that meet the conditions of none of them; None if there are no such sizes."""
    space = Space()
    symbols, _ = bind_symbols(space, scenarios[0], {})
    terms = sizes.Terms({**examples, **symbols})
    entries = [
        [each for each in scenario.conditions if sizes.names_in(each) <= examples.keys()] for scenario in scenarios
    ]
    admitted = build.fold(build.either, (build.fold(build.both, map(terms, each), 1) for each in entries), 0)
    prover, goal = Prover(space), build.negate(admitted)
    outcome = Decider(prover, {}).decide(Query((), goal))
    point = outcome.counterexample
    if outcome.is_unknown:  # as where several entries share the span between them
        from tritonlint.core.prove import solver

        try:
            point = solver.solve(space.variables, [goal], {}, prover.context().ranges)
        except solver.GaveUp:
            return None, {}
    if point is None:
        return None
    if not (value := Evaluator(point)).holds([goal]):
        return None, {}
    broken = next(each for each in entries[0] if not value.holds([terms(each)]))
    return broken, {name: value(terms(sizes.symbol(name))) for name in sizes.names_in(broken)}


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
