"""A sum, maximum or minimum of positions passes through int32, which cannot hold it, on its way to a wider type."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Accumulated, Sink
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, search
from tritonlint.core.graph.dtypes import I32
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined, wrapped
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term, Var, fits, flags, free, interval
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.int32_overflow.narrowed_position import Narrowing
from tritonlint.rules.int32_overflow.wraps import NAME

_HELP = (
    "Keep the result in int64. In the model, make the `arange` outside the compiled function and pass it in. "
    "Torch 2.14 has mended this."
)
_MOST_ELEMENTS = 1 << 21
_COMBINES = {"sum": "add", "max": "max", "min": "min"}


class _Series(NamedTuple):
    """`element` for every value of `over` at which `counted` holds."""

    kind: str
    element: Expr
    counted: Expr
    over: list[Var]


@checks_kernel(Stage.LAUNCH)
def check(trial: Trial) -> Iterator[Issue]:
    run = trial.run
    for site, sink in dict.fromkeys(run.record.widened_reductions):
        series = _series_of(run, sink)
        for outcome in _places(run, sink, series) if series and _may_overflow(series) else ():
            assert series is not None
            try:
                result, is_exact = _result(series, outcome.point)
            except Undefined:
                break
            if not I32.low <= result <= I32.high:
                witness, narrowed = Witness(run, outcome.point), wrapped(result, I32.low, I32.high)
                size = f"{result} and is narrowed to {narrowed}" if is_exact else f"beyond {result}, and is narrowed"
                yield Issue(
                    NAME,
                    outcome.severity,
                    site,
                    f"{result} does not fit {I32}",
                    witness.sentence(f"the {series.kind} is {size}", outcome),
                    _HELP,
                    Narrowing(witness.scene(site)),
                    witness=witness.as_json(value=result, wraps_to=narrowed),
                    doubt=_asked_for_int32 if sink.dtype is not I32 else _reduced_in_int32,
                    consequence="wrong-numbers",
                )
                return


def _asked_for_int32(origin: Provenance, _: Storage | None) -> str:
    asked = origin.casts_to_int32 or "int32" in origin.index_types
    return "if the program itself casts this to int32, it wraps in eager mode too" if asked else ""


def _reduced_in_int32(origin: Provenance, storage: Storage | None) -> str:
    return _asked_for_int32(origin, storage) if origin.index_types else "the program may have asked for 32 bits"


def _series_of(run: KernelRun, sink: Sink) -> _Series | None:
    """None unless it follows from positions alone."""
    space, element = run.space, sink.value
    over, counted = list(space.among(sink.lanes)), build.fold(build.both, sink.flow.path, 1)
    if sink.reduction not in _COMBINES:
        return None
    carried = _bare(element)
    if isinstance(carried, Var) and isinstance(loop := carried.source, Accumulated):
        element, counted = loop.update, build.fold(build.both, loop.flow.path, 1)
        # Lanes that are padding keep what they had.
        while isinstance(element := _bare(element), Term) and element.op == "where" and loop.before in element.args[1:]:
            test, then, otherwise = element.args
            counted = build.both(counted, test if otherwise is loop.before else build.negate(test))
            element = then if otherwise is loop.before else otherwise
        if not isinstance(element, Term) or element.op != _COMBINES[sink.reduction] or loop.before not in element.args:
            return None
        if sink.reduction == "sum" and loop.initial != 0:
            return None
        element = element.args[element.args[0] is loop.before]
        over = [loop.round, *over] if isinstance(loop.round, Var) else over
    if any(flags(each) & OPAQUE or space.mentions(each, Kind.DATA, Kind.UNKNOWN) for each in (element, counted)):
        return None
    return _Series(sink.reduction, element, counted, over)


def _bare(term: Expr) -> Expr:
    """Without an accumulator's wrap: its exact value is what counts here."""
    return term.args[0] if isinstance(term, Term) and term.op in ("modular", "wrap") else term


def _may_overflow(series: _Series) -> bool:
    count = math.prod(var.range[1] + 1 for var in series.over) if series.kind == "sum" else 1
    return not fits(build.mul(series.element, count), I32.low, I32.high)


def _places(run: KernelRun, sink: Sink, series: _Series) -> Iterator[Counterexample]:
    """The last two rows and the first, where a sum that grows or shrinks with the row is at its extremes."""
    axes = [axis for axis in sink.flow.active_axes() if not axis.lanes & sink.lanes]
    conditions = build.conjuncts((series.counted, *(axis.live for axis in axes)))
    rows = [(axis.index, build.sub(axis.count, 1)) for axis in axes]
    programs = run.space.among(free(series.element) & run.space.bits[Kind.PROGRAM])
    rows += [(var, var.high) for var in programs if not any(free(axis.index) & var.bit for axis in axes)]
    ends = (build.fold(build.both, (build.eq(row, build.sub(last, back)) for row, last in rows), 1) for back in (0, 1))
    for goal in dict.fromkeys((*ends, 1)):
        outcome = search(run, Query(conditions, goal, observed=(series.element, *series.over)), refine=False)
        if outcome.counterexample:
            yield outcome.counterexample


def _result(series: _Series, point: Point) -> tuple[int, bool]:
    """And whether it is exact. Of a long series only the end is read, which bounds it if no element is negative."""
    import numpy as np

    from tritonlint.core.prove.enumeration import Integers, values_at

    counts = [Evaluator(point)(var.high) + 1 for var in series.over]
    read = [min(counts[0], max(_MOST_ELEMENTS // math.prod(counts[1:]), 1)), *counts[1:]] if counts else []
    is_exact = read == counts
    if not is_exact and (series.kind == "min" or (series.kind == "sum" and interval(series.element)[0] < 0)):
        raise Undefined("too long a series")
    grids = np.ix_(*(np.arange(count - size, count) for count, size in zip(counts, read, strict=True)))
    points: dict[Var, Integers | int] = {**point, **dict(zip(series.over, grids, strict=True))}
    counted = np.broadcast_to(values_at(series.counted, points) != 0, read)
    elements = np.broadcast_to(values_at(series.element, points), read)[counted]
    if series.kind != "sum":
        return int(getattr(elements, series.kind)()), is_exact
    # Halves, so that no partial sum passes 64 bits.
    return (int((elements >> 32).sum()) << 32) + int((elements & 0xFFFFFFFF).sum()), is_exact
