"""Finds a witness in which a wrap changes the stored value.

A clamp, a remainder or a second wrap can cancel a wrap. In `min(x * 70000, 5)`, a product that wraps to a large
positive number still gives 5. So the lanes near the witness are tried until the result differs too.
"""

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
_MAY_CANCEL = "later arithmetic may cancel the wrap, as it does for this element"


def uncancelled(
    value: Expr, results: set[Expr], hazard: Term, found: Counterexample, given: Conditions
) -> tuple[Term, Counterexample]:
    """Return a wrap and a lane where it changes `value`, or else the given ones as a warning.

    `results` are the integers that leave 32 bits, by a cast to a wider type or to a float.
    """
    reached = [term for term in subterms(value) if term in results and hazard in subterms(term)]
    inner = {part for term in reached for part in subterms(term) if part is not term}
    outermost = [term for term in reached if term not in inner]
    wraps = {wrap: within for term in outermost for wrap, within in hazards_in(term, given) if wrap.op == "wrap"}
    if hazard not in wraps:
        return hazard, found

    def shows(point: Point) -> bool:
        return any(differs_on_machine(point, term) for term in outermost)

    with suppress(Undefined):
        if shows(found.point):
            return hazard, found
        for point in islice(_neighbours(found.point), _MOST_LANES):
            if admitted(point) and shows(point):
                for wrap, within in wraps.items():
                    if Evaluator(point).holds((*within, failure(wrap))) and holds_on_machine(point, within):
                        return wrap, replace(found, point=point)
        return hazard, found.assuming(found.assumption or _MAY_CANCEL)
    return hazard, found


def _neighbours(point: Point) -> Iterator[Point]:
    """Yield the lanes around a witness, which is shrunk to where only its first operation wraps."""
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
