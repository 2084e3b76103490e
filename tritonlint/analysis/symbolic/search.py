"""Asks `prove` for a fault in a kernel, and decides whether a counterexample may be believed.

The prover is free to pick any value for loaded data, and most such picks mean nothing. Take `table[ids[x]]`. That
`ids[x] = -7` is out of bounds is no fault of the kernel, so the access is unknown. But if the kernel asserts
`0 <= ids[x] < 100` and the table has 90 rows, the value 95 is one that the kernel admits, and that is a warning. So a
counterexample must stand without every value that was only guessed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tritonlint.analysis.symbolic.record import Flow, Loaded
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.core.graph.facts import Buffer, Contents
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.decide import NOT_DECIDED, OUT_OF_BUDGET, Query
from tritonlint.core.prove.evaluate import Evaluator, Point, element_of, needs
from tritonlint.core.prove.terms import Expr, Kind, Var, free
from tritonlint.results import Severity
from tritonlint.verdicts import PROVED, Outcome

Replay = Callable[[Point], bool]
_LARGEST_SENSIBLE_DATA = 2**40


@dataclass(frozen=True)
class Counterexample:
    """A point at which a kernel goes wrong."""

    point: Point
    severity: Severity
    assumption: str = ""  # what the point takes for granted, if that is what makes it a warning

    def assuming(self, assumption: str) -> Counterexample:
        """Return the same point as a warning, which holds only under this assumption."""
        return Counterexample(self.point, "warning", assumption)


KernelOutcome = Outcome[Counterexample]


def conditions_of(run: KernelRun, flow: Flow, mask: Expr, *values: Expr) -> tuple[Expr, ...]:
    """Return what holds in a live lane: its branches, its mask, and the earlier asserts that speak of `values`."""
    asserts: list[Expr] = []
    if flow.asserts:
        data = run.space.bits[Kind.DATA] | run.space.bits[Kind.UNKNOWN]
        mentioned = _variables_in((mask, *values))
        # An assert on an index alone rejects sizes that the program cannot take; at the example it excuses nothing.
        indices = run.space.bits[Kind.LANE] if run.scenario.symbols and not run.scenario.asked else 0
        for asserted in flow.asserts:
            subject = data if free(asserted) & data else indices
            if free(asserted) & mentioned & subject:
                asserts.append(asserted)
    return build.conjuncts((*flow.path, mask, *asserts))


def usual_block_sizes(run: KernelRun) -> dict[Var, int]:
    """Return the size that the heuristic most likely picks, for each block that has a choice."""
    return {var: var.choices[0] for var in run.space.variables if var.choices}


def search(
    run: KernelRun,
    query: Query,
    asserts: tuple[Expr, ...] = (),
    *,
    trust_block_masks: bool = False,
    zeros_are_valid: Replay | None = None,
    believe: Sequence[Var] = (),
    fixed: Mapping[Var, int] | None = None,
    refine: bool = True,
) -> KernelOutcome:
    """Prove that no lane meets the query's goal, or find one that does.

    A counterexample may use the loaded values that `asserts` bound, and any value of the variables in `believe`. With
    `trust_block_masks`, it may use any value in a buffer's known range. `zeros_are_valid` may vouch for one in which
    all other data is zero. `fixed` and `refine` go to `Decider.decide`.
    """
    if not run.facts.launched and run.space.mentions(query.goal, Kind.UNKNOWN):
        return Outcome.unknown("the kernel has no launch")
    if run.decider.prover.proves(build.negate(query.goal), query.conditions):
        return PROVED
    mentioned = _variables_in((*query.conditions, query.goal, *query.observed))
    data = _Data(run, mentioned, asserts, believe, trust_block_masks)
    answer = run.decider.decide(data.limited(query, data.valid), fixed, refine)
    if answer.is_proved:
        return PROVED
    needs_sizes = run.scenario.asked or bool(mentioned & run.space.bits[Kind.SIZE])
    if (needs_sizes and not run.scenario.exact) or run.record.imprecise:
        return Outcome.unknown(_why_unknown(run, data.variables, answer))
    severity: Severity = "warning" if needs_sizes else "error"

    # A fault that shows with zeros in memory rests on no assumption, so such a witness is preferred.
    if data.loaded and (answer.counterexample or zeros_are_valid) and not data.is_any_recorded:
        allowed = list(data.loaded) if zeros_are_valid else data.valid
        vouches = None if allowed == data.valid else zeros_are_valid
        zeros = {**(fixed or {}), **dict.fromkeys(data.loaded, 0)}
        if point := run.decider.decide(data.limited(query, allowed, vouches), zeros).counterexample:
            return Outcome.violated(Counterexample(_without_guesses(point, allowed), severity))
    if answer.counterexample is None:
        return Outcome.unknown(_why_unknown(run, data.variables, answer))
    assumption = data.assumption()
    point = _without_guesses(answer.counterexample, data.valid)
    return Outcome.violated(Counterexample(point, "warning" if assumption else severity, assumption))


class _Data:
    """The loaded and unmodelled values in one query. A counterexample may choose only those that are `valid`."""

    def __init__(
        self, run: KernelRun, mentioned: int, asserts: tuple[Expr, ...], believe: Sequence[Var], trust_ranges: bool
    ) -> None:
        self._run = run
        self.variables = [var for var in run.space.among(mentioned) if var.kind in (Kind.DATA, Kind.UNKNOWN)]
        self.loaded = {var: var.source for var in self.variables if isinstance(var.source, Loaded)}
        in_known_range = [var for var, source in self.loaded.items() if source.assumed_valid and not var.table]
        # Where every value was recorded, a run on numbers tells which lane reads which, and nothing need be assumed.
        in_known_range = [var for var in in_known_range if not self._contents_of(self.loaded[var]).packed]
        # A recorded range's two ends do occur, though it is not known in which lanes.
        self._only_at_ends = (
            not trust_ranges and len(self.loaded) == 1 and bool(in_known_range) and self.is_any_recorded
        )
        self._assumed = in_known_range if trust_ranges or self._only_at_ends else []
        asserted = _variables_in(asserts)
        self.valid = [
            var for var in self.loaded if var.bit & asserted or var.table or var in self._assumed or var in believe
        ]

    @property
    def is_any_recorded(self) -> bool:
        return any(map(self._is_recorded, self.loaded.values()))

    def _is_recorded(self, source: Loaded) -> bool:
        return self._contents_of(source).seen

    def _contents_of(self, source: Loaded) -> Contents:
        given = dict(self._run.facts.arguments).get(source.param)
        return (given.contents if isinstance(given, Buffer) else None) or Contents(None, None)

    def limited(self, query: Query, allowed: list[Var], further_test: Replay | None = None) -> Query:
        """Return the query with a replay that accepts only a point which needs no data but `allowed`."""

        def replay(point: Point) -> bool:
            known = _without_guesses(point, allowed)
            if self._only_at_ends and known[self._assumed[0]] not in self._assumed[0].range:
                return False
            return _is_real(known, query) and query.replay(known) and (further_test is None or further_test(known))

        guessed = {var for var in self.variables if var not in allowed}
        is_replayable = not any(needs(term, guessed) for term in (*query.conditions, query.goal))
        return Query(query.conditions, query.goal, replay, query.observed, is_replayable)

    def assumption(self) -> str:
        """Say what a counterexample with the valid values takes for granted, if anything."""
        if self._assumed:
            source = self.loaded[self._assumed[0]]
            if self._is_recorded(source):
                return f"assuming that it reads a value in the range that {source.param} held"
            return "this takes flex attention's block mask to be valid"
        if any(not var.table for var in self.valid):
            return "the kernel's own assert allows this data"
        return ""


def _variables_in(terms: Iterable[Expr]) -> int:
    bits = 0
    for term in terms:
        bits |= free(term)
    return bits


def _without_guesses(point: Point, allowed: list[Var]) -> Point:
    return {var: value for var, value in point.items() if var.kind not in (Kind.DATA, Kind.UNKNOWN) or var in allowed}


def _is_real(point: Point, query: Query) -> bool:
    """Whether the point could occur: its data is plausible, memory has one value in each place, and its loops run."""
    value = Evaluator(point)
    memory: dict[tuple[str, int], int] = {}
    for var, given in point.items():
        if var.table:
            if element_of(var.table, point) != given:
                return False
        elif isinstance(source := var.source, Loaded):
            largest_plausible = min(_LARGEST_SENSIBLE_DATA, max(var.range[1] // 2, 255))
            if abs(given) > largest_plausible and not source.assumed_valid:
                return False
            if memory.setdefault((source.param, value(source.offset)), given) != given:
                return False
        elif var.kind is Kind.STEP or (var.kind is Kind.PROGRAM and given):
            try:
                value(var.high)
            except Undefined:  # how often its loop runs was only guessed
                return False
    return value.holds((*query.conditions, query.goal))


def _why_unknown(run: KernelRun, data: list[Var], answer: Outcome[Point]) -> str:
    if unmodelled := next((var for var in data if var.kind is Kind.UNKNOWN), None):
        return f"it depends on {unmodelled.name}"
    if data:
        return f"it depends on data ({data[0].name})"
    if answer is OUT_OF_BUDGET:
        return answer.reason
    if unsized := [symbol.name for symbol in run.scenario.symbols if symbol.example is None]:
        return f"it depends on {', '.join(unsized)}, which has no example size"
    return NOT_DECIDED.reason
