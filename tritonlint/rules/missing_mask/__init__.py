"""missing-mask: a padding lane reaches a store, an atomic or a reduction at an address that is in bounds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Accumulated, Axis, Flow, MemoryAccess, Sink
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, conditions_of, search
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Point
from tritonlint.core.prove.terms import Expr, Term, free
from tritonlint.limits import LimitExceeded
from tritonlint.places import Site
from tritonlint.rules.base.addresses import within_buffer
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.lane_values import LaneValues, Vague
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.missing_mask.probe import Padding
from tritonlint.verdicts import PROVED, Outcome


class _Exposure(NamedTuple):
    sink: str
    site: Site
    axis: Axis
    flow: Flow
    mask: Expr
    value: Expr
    neutral: float | None  # None if any value does harm
    access: MemoryAccess | None = None


def _neutral(operation: str, dtype: DType | None) -> float | None:
    if operation in ("max", "min"):
        ends = (dtype.low, dtype.high) if dtype and dtype.is_integer else (-math.inf, math.inf)
        return ends[operation == "min"]
    return {"sum": 0, "add": 0, "or": 0, "xor": 0, "prod": 1}.get(operation)


def _of_access(access: MemoryAccess) -> Iterator[_Exposure]:
    if access.pointer is None or access.value is None:
        return
    for axis in access.flow.active_axes():
        varies = (free(access.pointer.offset) | free(access.value)) & axis.lanes
        # Padding lanes that repeat a live lane's store, or its maximum, change nothing.
        if axis.lanes & access.lanes and (varies or access.operation in ("add", "xor")):
            neutral = _neutral(access.operation, access.pointer.dtype)
            yield _Exposure(access.kind, access.site, axis, access.flow, access.mask, access.value, neutral, access)


def _history(value: Expr) -> Accumulated | None:
    while isinstance(value, Term) and value.op == "opaque" and value.operation in ("cast", "float"):
        value = value.args[0]
    source = value.source if isinstance(value, Term) else None
    return source if isinstance(source, Accumulated) else None


def _of_reduction(sink: Sink) -> Iterator[_Exposure]:
    history = _history(sink.value)
    flow = history.flow if history else sink.flow
    for axis in flow.active_axes() if sink.reduction else ():
        if axis.lanes & sink.lanes:
            kind, site = ("accumulator", history.site) if history else ("reduction", sink.site)
            yield _Exposure(kind, site, axis, flow, 1, sink.value, _neutral(sink.reduction, sink.dtype))


@checks_kernel(Stage.PADDING)
def check(trial: Trial) -> list[Issue]:
    run = trial.run
    exposures = [each for access in run.record.accesses for each in _of_access(access)]
    exposures += [each for sink in run.record.sinks for each in _of_reduction(sink)]
    issues: dict[str, Issue] = {}
    for exposure in exposures:
        try:
            outcome = _decide(trial, exposure)
        except LimitExceeded as error:
            outcome = Outcome.unknown(str(error))
        trial.claim("missing-mask", exposure.access or exposure.site, outcome)
        if outcome.counterexample:
            issue = _issue(run, exposure, outcome.counterexample)
            issues.setdefault(exposure.axis.prefix, issue).also(exposure.site, "padding lanes reach this too")
    return list(issues.values())


def _is_selected_away(exposure: _Exposure) -> bool:
    """The usual `tl.where(mask, value, neutral)`, or `acc = tl.where(mask, update, acc)`."""
    history = _history(exposure.value)
    term = history.update if history else exposure.value
    if not isinstance(term, Term) or term.operation != "where":
        return False
    test, _, otherwise = term.args
    harmless = otherwise is history.before if history else otherwise == exposure.neutral
    return harmless and exposure.axis.live in build.conjuncts([test])


def _decide(trial: Trial, exposure: _Exposure) -> KernelOutcome:
    run, axis = trial.run, exposure.axis
    if axis.live == 1:
        return PROVED
    conditions = conditions_of(run, exposure.flow, exposure.mask)
    if axis.live in conditions or _is_selected_away(exposure):
        return PROVED
    in_bounds = within_buffer(trial, exposure.access) if exposure.access else 1
    conditions = build.conjuncts(
        (
            *conditions,
            in_bounds,
            *(each.live for each in exposure.flow.active_axes() if each is not axis and exposure.access is None),
        )
    )

    def harms(point: Point) -> bool:
        value = LaneValues(point)(exposure.value)
        tainted = exposure.neutral is None or (value is not Vague.UNSURE and value != exposure.neutral)
        return tainted and holds_on_machine(point, conditions)

    # A mix-order reduction has one block size, and no padding at all if that is 1.
    usual = {var: var.choices[0] for var in run.space.variables if var.choices and "RSPLIT_SIZE" in run.blocks}
    observed = tuple(each.index for each in exposure.flow.active_axes())
    outcome = search(run, Query(conditions, build.negate(axis.live), harms, observed), fixed=usual, refine=False)
    if outcome.is_violated:
        return outcome
    if in_bounds != 1:
        return Outcome.unknown("it leaves its buffer")
    proves_all = not usual or run.decider.prover.proves(axis.live, conditions)
    return outcome if proves_all else Outcome.unknown("only its usual block size was tried")


def _issue(run: KernelRun, exposure: _Exposure, outcome: Counterexample) -> Issue:
    axis, witness = exposure.axis, Witness(run, outcome.point)
    index, count = witness.number(axis.index), witness.number(axis.count)
    value = LaneValues(outcome.point)(exposure.value)
    carried = (
        ""
        if exposure.neutral is None
        else " with data from memory"
        if isinstance(value, Vague)
        else f" with the value {value:g}"
    )
    neutral = exposure.neutral if exposure.neutral is None or math.isfinite(exposure.neutral) else str(exposure.neutral)
    scene = witness.scene(exposure.site, witness.instance(exposure.site, exposure.access))
    return Issue(
        "missing-mask",
        outcome.severity,
        exposure.site,
        f"{axis.prefix}mask is missing here",
        witness.sentence(
            f"{axis.prefix}index is {index}, past the {count} real elements, and reaches the {exposure.sink}{carried}",
            outcome,
        ),
        f"Add `{axis.prefix}mask` to the mask, or select the neutral value with `tl.where`. "
        "In the model, sizes that are multiples of 4096 avoid it, and so does `torch.compiler.disable` on the op; for "
        "sums over both axes of one tensor, set `torch._inductor.config.triton.mix_order_reduction = False`.",
        Padding(scene, axis.prefix, exposure.sink, neutral),
        witness=witness.as_json(index=index, count=count),
        consequence="wrong-numbers",
    )
