"""missing-mask: a padding lane reaches a store, an atomic or a reduction at an address that is in bounds.

A row of 100 elements is summed in a block of 128 lanes. If the 28 padding lanes hold anything but 0, the sum is wrong
although no address is. The usual cure is `tl.where(r0_mask, value, 0)`, with the reduction's **neutral** value.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Accumulated, Axis, Flow, MemoryAccess, Sink
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, conditions_of, search, usual_block_sizes
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Point
from tritonlint.core.prove.terms import Expr, Term, free
from tritonlint.limits import LimitExceeded
from tritonlint.places import Site
from tritonlint.rules.base.addresses import within_buffer
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.lane_values import LaneValues, Vague
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.missing_mask.probe import Padding
from tritonlint.verdicts import PROVED, Outcome

_IN_THE_MODEL = (
    "In the model, sizes that are multiples of 4096 avoid it, and so does `torch.compiler.disable` on the op."
)
_IF_MIX_ORDER = "In the model, set `torch._inductor.config.triton.mix_order_reduction = False`."


class _Exposure(NamedTuple):
    """A place where the padding lanes of one axis may have an effect."""

    sink: str  # store, atomic, reduction or accumulator
    site: Site
    axis: Axis
    flow: Flow
    mask: Expr
    value: Expr
    neutral: float | None  # None if any value does harm
    access: MemoryAccess | None = None


def _neutral(operation: str, dtype: DType | None) -> float | None:
    """Return the value that changes nothing in this reduction or atomic, or None if there is none."""
    if operation in ("max", "min"):
        lowest, highest = (dtype.low, dtype.high) if dtype and dtype.is_integer else (-math.inf, math.inf)
        return highest if operation == "min" else lowest
    return {"sum": 0, "add": 0, "or": 0, "xor": 0, "prod": 1}.get(operation)


def _exposures_of_access(access: MemoryAccess) -> Iterator[_Exposure]:
    if access.pointer is None or access.value is None:
        return
    for axis in access.flow.active_axes():
        varies = (free(access.pointer.offset) | free(access.value)) & axis.lanes
        # Padding lanes that repeat a live lane's store, or its maximum, change nothing.
        if axis.lanes & access.lanes and (varies or access.operation in ("add", "xor")):
            neutral = _neutral(access.operation, access.pointer.dtype)
            yield _Exposure(access.kind, access.site, axis, access.flow, access.mask, access.value, neutral, access)


def _accumulation(value: Expr) -> Accumulated | None:
    """Return the loop that accumulates a value, if there is one."""
    while isinstance(value, Term) and value.op == "opaque" and value.operation in ("cast", "float"):
        value = value.args[0]
    source = value.source if isinstance(value, Term) else None
    return source if isinstance(source, Accumulated) else None


def _exposures_of_reduction(sink: Sink) -> Iterator[_Exposure]:
    if not sink.reduction:
        return
    accumulation = _accumulation(sink.value)
    flow = accumulation.flow if accumulation else sink.flow
    for axis in flow.active_axes():
        if axis.lanes & sink.lanes:
            kind, site = ("accumulator", accumulation.site) if accumulation else ("reduction", sink.site)
            yield _Exposure(kind, site, axis, flow, 1, sink.value, _neutral(sink.reduction, sink.dtype))


@checks_kernel(Stage.PADDING)
def check(context: KernelContext) -> list[Issue]:
    run = context.run
    exposures = [exposure for access in run.record.accesses for exposure in _exposures_of_access(access)]
    exposures += [exposure for sink in run.record.sinks for exposure in _exposures_of_reduction(sink)]
    issues: dict[str, Issue] = {}  # one for each axis
    for exposure in exposures:
        try:
            outcome = _decide(context, exposure)
        except LimitExceeded as error:
            outcome = Outcome.unknown(str(error))
        context.claim("missing-mask", exposure.access or exposure.site, outcome)
        if outcome.counterexample:
            issue = _issue(run, exposure, outcome.counterexample)
            issues.setdefault(exposure.axis.prefix, issue).add_repeat(exposure.site, "padding elements reach this too")
    return list(issues.values())


def _is_selected_away(exposure: _Exposure) -> bool:
    """Whether the value is the usual `tl.where(mask, value, neutral)`, or `acc = tl.where(mask, update, acc)`."""
    accumulation = _accumulation(exposure.value)
    term = accumulation.update if accumulation else exposure.value
    if not isinstance(term, Term) or term.operation != "where":
        return False
    test, _, otherwise = term.args
    harmless = otherwise is accumulation.before if accumulation else otherwise == exposure.neutral
    return harmless and exposure.axis.live in build.conjuncts([test])


def _decide(context: KernelContext, exposure: _Exposure) -> KernelOutcome:
    run, axis = context.run, exposure.axis
    if axis.live == 1:
        return PROVED
    conditions = conditions_of(run, exposure.flow, exposure.mask)
    if axis.live in conditions or _is_selected_away(exposure):
        return PROVED
    in_bounds = within_buffer(context, exposure.access) if exposure.access else 1
    axes = exposure.flow.active_axes()
    # What a reduction gives for a row that is itself padding is dropped later.
    in_real_row = [] if exposure.access else [other.live for other in axes if other is not axis]
    conditions = build.conjuncts((*conditions, in_bounds, *in_real_row))

    def harms(point: Point) -> bool:
        value = LaneValues(point)(exposure.value)
        tainted = exposure.neutral is None or (value is not Vague.UNSURE and value != exposure.neutral)
        return tainted and holds_on_machine(point, conditions)

    # A mix-order reduction has one block size, and no padding at all if that is 1.
    usual = usual_block_sizes(run) if "RSPLIT_SIZE" in run.blocks else {}
    observed = tuple(other.index for other in axes)
    outcome = search(run, Query(conditions, build.negate(axis.live), harms, observed), fixed=usual, refine=False)
    if outcome.is_violated:
        return outcome
    if in_bounds != 1:
        return Outcome.unknown("it leaves its buffer")
    proves_all = not usual or run.decider.prover.proves(axis.live, conditions)
    return outcome if proves_all else Outcome.unknown("only its usual block size was tried")


def _issue(run: KernelRun, exposure: _Exposure, found: Counterexample) -> Issue:
    axis, witness = exposure.axis, Witness(run, found.point)
    index, count = witness.number(axis.index), witness.number(axis.count)
    fault = f"{axis.prefix}index is {index}, past the {count} real elements, and reaches the {exposure.sink}"
    neutral: float | str | None = exposure.neutral
    if exposure.neutral is not None:
        value = LaneValues(found.point)(exposure.value)
        fault += " with data from memory" if isinstance(value, Vague) else f" with the value {value:g}"
        if math.isinf(exposure.neutral):  # which JSON lacks
            neutral = str(exposure.neutral)
    scene = witness.scene(exposure.site, witness.instance(exposure.site, exposure.access))
    in_the_model = _IF_MIX_ORDER if "RSPLIT_SIZE" in run.meta.params else _IN_THE_MODEL
    return Issue(
        rule="missing-mask",
        severity=found.severity,
        consequence="wrong-numbers",
        site=exposure.site,
        label=f"{axis.prefix}mask is missing here",
        message=witness.sentence(fault, found),
        help=f"Add `{axis.prefix}mask` to the mask, or select the neutral value with `tl.where`. {in_the_model}",
        evidence=Padding(scene, axis.prefix, exposure.sink, neutral),
        witness=witness.as_json(index=index, count=count),
    )
