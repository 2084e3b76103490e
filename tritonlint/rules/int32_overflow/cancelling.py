"""A clamp, a remainder or a second wrap can cancel a wrap. A witness should be a lane where none does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from tritonlint.analysis.symbolic.search import Counterexample
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.decide import holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point, admitted
from tritonlint.core.prove.terms import Expr, Kind, Term, subterms
from tritonlint.rules.base.hazards import Conditions, failure, hazards_in
from tritonlint.rules.base.witness import differs_on_machine

_MOST_LANES = 2048
_MAY_CANCEL = "later arithmetic may cancel the wrap, as it does in this lane"


def uncancelled(
    value: Expr, results: set[Expr], hazard: Term, outcome: Counterexample, given: Conditions
) -> tuple[Term, Counterexample]:
    """`results` are the integers that leave 32 bits on their way to `value`."""
    reached = [each for each in subterms(value) if each in results and hazard in subterms(each)]
    inner = {part for each in reached for part in subterms(each) if part is not each}
    outermost = [each for each in reached if each not in inner]
    wraps = {wrap: within for each in outermost for wrap, within in hazards_in(each, given) if wrap.op == "wrap"}
    if hazard not in wraps:
        return hazard, outcome
    with suppress(Undefined):
        if any(differs_on_machine(outcome.point, each) for each in outermost):
            return hazard, outcome
        for point in islice(_neighbours(outcome.point), _MOST_LANES):
            if admitted(point) and any(differs_on_machine(point, each) for each in outermost):
                for wrap, within in wraps.items():
                    if Evaluator(point).holds((*within, failure(wrap))) and holds_on_machine(point, within):
                        return wrap, replace(outcome, point=point)
        return hazard, replace(outcome, severity="warning", assumption=outcome.assumption or _MAY_CANCEL)
    return hazard, outcome


def _neighbours(point: Point) -> Iterator[Point]:
    """A witness is shrunk to about where wrapping starts, and there one operation wraps before the others."""
    if any(var.kind in (Kind.DATA, Kind.UNKNOWN) for var in point):
        return  # another lane reads other data
    lanes = [var for var in point if var.kind is Kind.LANE]
    for block in _nearest_blocks(point):
        if not lanes:
            yield block
        for lane in lanes:
            yield from ({**block, lane: at} for at in range(Evaluator(block)(lane.high), -1, -1))


def _nearest_blocks(point: Point) -> Iterator[Point]:
    yield point
    counters = [var for var in point if var.kind in (Kind.PROGRAM, Kind.STEP)]
    for distance, sign, counter in product(range(1, _MOST_LANES), (-1, 1), counters):
        if 0 <= (at := point[counter] + sign * distance) <= counter.range[1]:
            yield {**point, counter: at}
