"""The sizes that the user asks about with `--size`, and what to say of those that the guards rule out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tritonlint.analysis.sizes.conditions import examples_of, storages_fit_in_memory
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.symbolic.sizes import guarded_sizes
from tritonlint.core.graph import sizes
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.verdicts import PROVED, Outcome

Asked = Sequence[tuple[str, int, int]]  # a size as the user spelled it, with its first and last value
_TRY_IGNORING = "If you drop guards, add --ignore-guards"


class _RuledOut(NamedTuple):
    condition: Size
    fails_at: dict[str, int]


class Question:
    """All that was asked of one wrapper. A name that it does not have is left for another wrapper."""

    def __init__(self, graph: Graph, names: SizeNames, asked: Asked) -> None:
        self._graph = graph
        self._spelled: dict[str, str] = {}
        self.spans: dict[str, tuple[int, int]] = {}  # by symbol
        self.unanswered: list[str] = []
        self.spellings: list[str] = []  # the names that may be asked about, if any were
        self.guesses: list[str] = []  # a note on each name that was matched only by its hash
        for symbol in graph.symbols if asked else ():
            _, known, guess = names.meaning(symbol)
            self.spellings += [symbol, names.spelling(symbol), *(place.spelling for place in (*known, guess) if place)]
        for spelling, first, last in asked:
            if (resolved := names.resolve(spelling)) is None:
                continue
            name = resolved.symbol
            if resolved.is_guess:
                self.guesses.append(f"{spelling} was taken to be {name}, since torch's hash of that name fits")
            self.spellings.append(spelling)
            if self.spans.setdefault(name, (first, last)) == (first, last):
                self._spelled[name] = spelling
            else:
                self.unanswered.append(
                    f"{spelling} is the same size as {self._spelled[name]}, so its value was not used"
                )

    @property
    def text(self) -> str:
        """The sizes that this wrapper has, as the user asked for them."""
        return ", ".join(
            f"{self._spelled[name]}={first}" + (f"..{last}" if first != last else "")
            for name, (first, last) in self.spans.items()
        )

    def note_what_is_ruled_out(self, scenarios: list[Scenario], *, is_any_admitted: bool) -> None:
        """Add to `unanswered` unless the scenarios, one for each entry, cover all the sizes that were asked for."""
        covered = _cover_their_spans(scenarios, examples_of(self._graph))
        if covered.is_proved:
            return
        question = self.text
        if covered.counterexample is None:
            self.unanswered.append(
                f"the guards may rule out a part of {question}, and only what they allow was checked"
            )
            return
        is_range = any(first != last for first, last in self.spans.values())
        what = f"a part of {question}" if is_any_admitted and is_range else question
        self.unanswered.append(self._why_not_judged(what, covered.counterexample))

    def _why_not_judged(self, what: str, ruled_out: _RuledOut) -> str:
        from tritonlint.analysis.bounds.spelling import spelled_condition

        condition, values = ruled_out
        at = ", ".join(f"{name}={value}" for name, value in sorted(values.items()))
        why = f"{spelled_condition(condition)} fails at {at}"
        if condition in storages_fit_in_memory(self._graph):
            return f"{what} was not checked, since a tensor would not fit in memory: {why}"
        if not any(guards and condition in guards.conditions for guards in self._graph.guards):
            return f"{what} was not checked, since the wrapper cannot run there: {why}"
        if self._graph.exported:
            return f"the ranges declared for the export rule out {what}, which was not checked: {why}. {_TRY_IGNORING}"
        return (
            f"the guards rule out {what}, which was not checked: {why}, so torch would compile again. {_TRY_IGNORING}"
        )


def _cover_their_spans(scenarios: list[Scenario], examples: Mapping[str, int]) -> Outcome[_RuledOut]:
    """Decide whether all sizes in the scenarios' spans meet the conditions of at least one of them."""
    symbols, _, decider, _ = guarded_sizes(scenarios[0]._replace(conditions=()))
    as_term = sizes.Terms({**examples, **symbols})
    entries = [
        [condition for condition in scenario.conditions if sizes.names_in(condition) <= examples.keys()]
        for scenario in scenarios
    ]
    admitted = build.fold(build.either, (build.fold(build.both, map(as_term, entry), 1) for entry in entries), 0)
    prover, goal = decider.prover, build.negate(admitted)
    outcome = decider.decide(Query((), goal))
    point = outcome.counterexample
    if outcome.is_unknown:  # as where several entries share the span between them
        from tritonlint.core.prove import solver

        try:
            point = solver.solve(prover.space.variables, [goal], {}, prover.context().ranges)
        except solver.GaveUp:
            return Outcome.unknown("the solver gave up")
    if point is None:
        return PROVED
    value = Evaluator(point)
    if not value.holds([goal]):
        return Outcome.unknown("the solver's point does not replay")
    broken = next(condition for condition in entries[0] if not value.holds([as_term(condition)]))
    values = {name: value(as_term(sizes.symbol(name))) for name in sizes.names_in(broken)}
    return Outcome.violated(_RuledOut(broken, values))
