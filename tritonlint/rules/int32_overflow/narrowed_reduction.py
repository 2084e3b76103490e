"""Finds a sum, maximum or minimum of positions that passes through int32, which cannot hold it, to a wider type.

For `torch.arange(70000).sum()` each element fits, and the total of 2,449,965,000 does not. The elements follow from
positions alone, so the reduction of one row is simply computed.
"""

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
from tritonlint.places import Site
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.int32_overflow.narrowed_position import Narrowing
from tritonlint.rules.int32_overflow.wrap_issue import NAME

_HELP = (
    "Keep the result in int64. In the model, make the `arange` outside the compiled function and pass it in. "
    "Torch 2.14 fixes this."
)
_MOST_ELEMENTS = 1 << 21
_COMBINES = {"sum": "add", "max": "max", "min": "min"}


class _Series(NamedTuple):
    """The elements of one reduction: `element`, for every value of the variables `over` at which `counted` holds."""

    kind: str
    element: Expr
    counted: Expr
    over: list[Var]


@checks_kernel(Stage.LAUNCH)
def check(context: KernelContext) -> Iterator[Issue]:
    for site, sink in dict.fromkeys(context.run.record.widened_reductions):
        series = _series_of(context.run, sink)
        if series and _may_overflow(series) and (issue := _overflow(context.run, site, sink, series)):
            yield issue
            return


def _overflow(run: KernelRun, site: Site, sink: Sink, series: _Series) -> Issue | None:
    for found in _telling_rows(run, sink, series):
        try:
            result, is_exact = _result(series, found.point)
        except Undefined:
            return None
        if I32.low <= result <= I32.high:
            continue
        witness, narrowed = Witness(run, found.point), wrapped(result, I32.low, I32.high)
        size = f"{result} and is narrowed to {narrowed}" if is_exact else f"beyond {result}, and is narrowed"
        return Issue(
            rule=NAME,
            severity=found.severity,
            consequence="wrong-numbers",
            site=site,
            label=f"{result} does not fit {I32}",
            message=witness.sentence(f"the {series.kind} is {size}", found),
            help=_HELP,
            evidence=Narrowing(witness.scene(site)),
            witness=witness.as_json(value=result, wraps_to=narrowed),
            caveat=_reduced_in_int32 if sink.dtype is I32 else _asked_for_int32,
        )
    return None


def _asked_for_int32(origin: Provenance, _: Storage | None) -> str:
    asked = origin.casts_to_int32 or "int32" in origin.index_types
    return "if the program itself casts this to int32, it wraps in eager mode too" if asked else ""


def _reduced_in_int32(origin: Provenance, storage: Storage | None) -> str:
    return _asked_for_int32(origin, storage) if origin.index_types else "the program may have asked for 32 bits"


def _series_of(run: KernelRun, sink: Sink) -> _Series | None:
    """Return what a reduction combines, if that follows from positions alone."""
    if sink.reduction not in _COMBINES:
        return None
    lanes = list(run.space.among(sink.lanes))
    series: _Series | None = _Series(sink.reduction, sink.value, build.fold(build.both, sink.flow.path, 1), lanes)
    carried = _bare(sink.value)
    if isinstance(carried, Var) and isinstance(carried.source, Accumulated):
        series = _series_of_loop(sink.reduction, carried.source, lanes)
    if series is None:
        return None
    terms = (series.element, series.counted)
    has_data = any(flags(term) & OPAQUE or run.space.mentions(term, Kind.DATA, Kind.UNKNOWN) for term in terms)
    return None if has_data else series


def _series_of_loop(kind: str, loop: Accumulated, lanes: list[Var]) -> _Series | None:
    """Recognise `acc = where(mask, acc + element, acc)`, in which the padding lanes keep what they had."""
    update, counted = _bare(loop.update), build.fold(build.both, loop.flow.path, 1)
    while isinstance(update, Term) and update.op == "where" and loop.before in update.args[1:]:
        test, then, otherwise = update.args
        if otherwise is loop.before:
            update, counted = _bare(then), build.both(counted, test)
        else:
            update, counted = _bare(otherwise), build.both(counted, build.negate(test))
    if not isinstance(update, Term) or update.op != _COMBINES[kind] or loop.before not in update.args:
        return None
    if kind == "sum" and loop.initial != 0:
        return None
    left, right = update.args
    over = [loop.round, *lanes] if isinstance(loop.round, Var) else lanes
    return _Series(kind, right if left is loop.before else left, counted, over)


def _bare(term: Expr) -> Expr:
    """Drop an accumulator's wrap, since its exact value is what counts here."""
    return term.args[0] if isinstance(term, Term) and term.op in ("modular", "wrap") else term


def _may_overflow(series: _Series) -> bool:
    count = math.prod(var.range[1] + 1 for var in series.over) if series.kind == "sum" else 1
    return not fits(build.mul(series.element, count), I32.low, I32.high)


def _telling_rows(run: KernelRun, sink: Sink, series: _Series) -> Iterator[Counterexample]:
    """Yield a lane in each of the last two rows and the first, where a sum that follows the row is at its extremes."""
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
    """Return the reduction's result in one row, and whether that is exact. Raises Undefined.

    Of a long series only the end is read, which gives a lower bound of a maximum, or of a sum with no negative element.
    """
    import numpy as np

    from tritonlint.core.prove.enumeration import Integers, values_at

    counts = [Evaluator(point)(var.high) + 1 for var in series.over]
    read = list(counts)
    if counts:
        read[0] = min(counts[0], max(_MOST_ELEMENTS // math.prod(counts[1:]), 1))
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
