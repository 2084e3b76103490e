"""Asks `prove` for a fault, and decides whether a counterexample may be believed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tritonlint.analysis.symbolic.record import Flow, Loaded
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.core.graph.facts import Buffer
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


KernelOutcome = Outcome[Counterexample]


def conditions_of(run: KernelRun, flow: Flow, mask: Expr, *values: Expr) -> tuple[Expr, ...]:
    """What holds in a live lane, with the asserts that speak of the data in `values`."""
    asserts: list[Expr] = []
    if flow.asserts:
        data = run.space.bits[Kind.DATA] | run.space.bits[Kind.UNKNOWN]
        bits = free(mask)
        for value in values:
            bits |= free(value)
        # An assert on an index alone rejects sizes that the program cannot take; at the example it excuses nothing.
        on_indices = run.space.bits[Kind.LANE] if run.scenario.symbols and not run.scenario.asked else 0
        asserts = [each for each in flow.asserts if free(each) & bits & (data if free(each) & data else on_indices)]
    return build.conjuncts((*flow.path, mask, *asserts))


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
    """`zeros_are_valid` may vouch for a witness in which data that no assert bounds is all zero.

    `trust_block_masks` takes any value in a buffer's known range to occur, and `believe` any value of those variables.
    """
    if not run.facts.launched and run.space.mentions(query.goal, Kind.UNKNOWN):
        return Outcome.unknown("the kernel has no launch")
    if run.decider.prover.proves(build.negate(query.goal), query.conditions):
        return PROVED
    bits = checked = 0
    for expr in (*query.conditions, query.goal, *query.observed):
        bits |= free(expr)
    for expr in asserts:
        checked |= free(expr)
    free_values = [var for var in run.space.among(bits) if var.kind in (Kind.DATA, Kind.UNKNOWN)]
    loaded = {var: var.source for var in free_values if isinstance(var.source, Loaded)}
    assumed = [var for var, source in loaded.items() if source.assumed_valid and not var.table]
    # A recorded range's two ends occur, though not where they do.
    at_an_end = not trust_block_masks and len(loaded) == 1 and bool(assumed) and _is_recorded(run, loaded[assumed[0]])
    assumed = assumed if trust_block_masks or at_an_end else []
    valid = [var for var in loaded if var.bit & checked or var.table or var in assumed or var in believe]

    def believed(allowed: list[Var], extra: Replay | None = None) -> Query:
        def replay(point: Point) -> bool:
            known = _restricted(point, allowed)
            if at_an_end and known[assumed[0]] not in assumed[0].range:
                return False
            return _is_real(known, query) and query.replay(known) and (extra is None or extra(known))

        guessed = {var for var in free_values if var not in allowed}
        is_replayable = not any(needs(each, guessed) for each in (*query.conditions, query.goal))
        return Query(query.conditions, query.goal, replay, query.observed, is_replayable)

    answer = run.decider.decide(believed(valid), fixed, refine)
    if answer.is_proved:
        return PROVED
    needs_sizes = run.scenario.asked or bool(bits & run.space.bits[Kind.SIZE])
    if (needs_sizes and not run.scenario.exact) or run.record.imprecise:
        return Outcome.unknown(_reason(run, free_values, answer))
    sized: Severity = "warning" if needs_sizes else "error"
    if (
        loaded
        and (answer.counterexample or zeros_are_valid)
        and not any(_is_recorded(run, each) for each in loaded.values())
    ):
        allowed = list(loaded) if zeros_are_valid else valid
        vouch = None if allowed == valid else zeros_are_valid
        zeros = run.decider.decide(believed(allowed, vouch), {**(fixed or {}), **dict.fromkeys(loaded, 0)})
        if zeros.counterexample:
            return Outcome.violated(Counterexample(_restricted(zeros.counterexample, allowed), sized))
    if answer.counterexample is None:
        return Outcome.unknown(_reason(run, free_values, answer))
    point = _restricted(answer.counterexample, valid)
    if assumed:
        source = loaded[assumed[0]]
        recorded = f"this takes the lane to read a value in the range that {source.param} held"
        assumption = recorded if _is_recorded(run, source) else "this takes flex attention's block mask to be valid"
        return Outcome.violated(Counterexample(point, "warning", assumption))
    if any(not var.table for var in valid):
        return Outcome.violated(Counterexample(point, "warning", "the kernel's own assert admits this data"))
    return Outcome.violated(Counterexample(point, sized))


def _is_recorded(run: KernelRun, source: Loaded) -> bool:
    given = dict(run.facts.arguments).get(source.param)
    return isinstance(given, Buffer) and given.contents is not None and given.contents.seen


def _restricted(point: Point, allowed: list[Var]) -> Point:
    return {var: value for var, value in point.items() if var.kind not in (Kind.DATA, Kind.UNKNOWN) or var in allowed}


def _is_real(point: Point, query: Query) -> bool:
    """The witness must stand without the values that were only guessed, and memory has one value in each place."""
    value = Evaluator(point)
    memory: dict[tuple[str, int], int] = {}
    for var, given in point.items():
        if var.table:
            if element_of(var.table, point) != given:
                return False
        elif isinstance(source := var.source, Loaded):
            if abs(given) > min(_LARGEST_SENSIBLE_DATA, max(var.range[1] // 2, 255)) and not source.assumed_valid:
                return False
            if memory.setdefault((source.param, value(source.offset)), given) != given:
                return False
        elif var.kind is Kind.STEP or (var.kind is Kind.PROGRAM and given):
            try:
                value(var.high)
            except Undefined:
                return False
    return value.holds((*query.conditions, query.goal))


def _reason(run: KernelRun, free_values: list[Var], answer: Outcome[Point]) -> str:
    if unknown := next((var for var in free_values if var.kind is Kind.UNKNOWN), None):
        return f"it depends on {unknown.name}"
    if free_values:
        return f"it depends on data ({free_values[0].name})"
    if answer is OUT_OF_BUDGET:
        return answer.reason
    if unsized := [symbol.name for symbol in run.scenario.symbols if symbol.example is None]:
        return f"it depends on {', '.join(unsized)}, which has no example size"
    return NOT_DECIDED.reason
