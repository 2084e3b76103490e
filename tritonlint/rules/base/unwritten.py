"""What the two rules about unwritten bytes share: whether a gap is a fault, and how it is told."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tritonlint.analysis.dataflow.coverage import SCATTERED, Coverage, Gap, coverage_of, holder_of
from tritonlint.analysis.dataflow.history import BufferLifetime, History, Use
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.search import Counterexample, search
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import Launch, Merge, Reuse, UnboundName
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.terms import Kind, free
from tritonlint.results import Severity
from tritonlint.rules.base.buffer_names import element_of, name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan
from tritonlint.verdicts import Outcome, Verdict

_ASKED_FOR = "nothing writes its buffer first, which may be a `torch.empty` that the model asked for"
_METHOD = "The wrapper runs twice on its example inputs, with the buffer filled first with zeros and then with ones."
_HELP = (
    "The result depends on what the memory held before, so it can be NaN in one run and right in the next. Look for a "
    "launch, a store or a zero fill that is missing or comes too late, and compare the writer's grid, mask and strides "
    "with the buffer's layout."
)


class Poison(Evidence, tag="poison"):
    origin: int  # the line at which the buffer begins
    first: int  # bytes of its storage
    end: int
    in_part: bool = False  # a scatter may write some of these
    needs_wrapper = True

    def plan(self) -> Plan:
        where = {"origin": self.origin, "first": self.first, "end": self.end, "in_part": self.in_part}
        return run_wrapper(self.scene, "check_unwritten", **where)._replace(method=_METHOD)


class _Fault(NamedTuple):
    gap: Gap
    severity: Severity
    remarks: list[str]
    witness: Witness | None = None


def judge_uses(rule: str, history: History, uses: Iterable[Use]) -> Iterator[GraphClaim | Issue]:
    """Each load and each returned tensor is a claim. Any other read is one unless proved at all sizes."""
    for use in uses:
        result = _assess(history, use)
        if fault := result.counterexample:
            yield claim_on_use(rule, use, Verdict.VIOLATED)
            # An atomic on a wholly unwritten buffer has the finding; what follows only carries its result.
            earlier = (each for each in fault.gap.lifetime.uses if each.step < use.step)
            if not (fault.gap.is_total and any(each.role is Role.ACCUMULATE for each in earlier)):
                yield replace(_issue(rule, history, use, fault), event=use.event)
        elif result.is_unknown:
            yield claim_on_use(rule, use, Verdict.UNKNOWN, result.reason)
        elif (use.role is Role.READ and use.execution) or use.is_returned or not result.is_proved:
            yield claim_on_use(rule, use, result.verdict)


def _assess(history: History, use: Use) -> Outcome[_Fault]:
    coverage = coverage_of(history, use)
    if coverage.counterexample is None:
        return Outcome(coverage.verdict, coverage.reason)
    reach, is_only_handed_on = use.execution and use.execution.reach(use.position), use.role is Role.PASS_ON
    if reach and reach.run.meta.tiled and reach.access.kind == "load":
        selection = selection_of(reach.run.record, reach.access)
        is_only_handed_on = selection.is_only_merged
        if selection.is_complete or selection.condition != 0:
            reach = reach.under((*reach.conditions, selection.condition))
            coverage = _narrowed(coverage_of(history, use, reach.footprint), selection.is_complete)
    if coverage.counterexample is None:
        return Outcome(coverage.verdict, coverage.reason)
    outcome = _blame(history, use, coverage.counterexample, is_only_handed_on)
    if (fault := outcome.counterexample) is None:
        return outcome
    if use.execution:
        return _with_lane(fault, reach) if reach else Outcome.unknown("its pointer is not modelled")
    if history.footprint(use).usual.is_exact or (fault.gap.is_total and use.tensor.shape is not None):
        return outcome
    return Outcome.unknown("which parts of its buffer it reads is not known")


def _narrowed(coverage: Coverage, is_complete: bool) -> Coverage:
    if coverage.holds_at_example and not is_complete:
        return Outcome.unknown("it loads unwritten bytes, which seem to be dropped")
    return coverage


def _blame(history: History, use: Use, gap: Gap, is_only_handed_on: bool) -> Outcome[_Fault]:
    """A buffer that nothing produces looks just like a `torch.empty` of the model's, unless something tells."""
    writers, lifetime = gap.writers, gap.lifetime
    if any(not _is_generated(each) for each in (*writers, *gap.scatters, use)):
        return (
            Outcome.unknown(SCATTERED.reason)
            if gap.scatters
            else Outcome.violated(_Fault(gap, "warning", ["a hand-written kernel may mean to leave it so"]))
        )
    later = [each for each in lifetime.uses if each.step > use.step and each.role is Role.FILL and _produces(each)]
    passed = [each for each in lifetime.passed_unused if each.kernel.meta.is_generated and each is not use.event]
    is_told = any(map(_produces, writers)) or bool(later or passed) or _is_left_as_it_was(lifetime, use)
    if gap.scatters:
        is_fault = is_told or bool(history.idle) or (not is_only_handed_on and _are_too_few(gap))
        return (
            Outcome.violated(_Fault(gap, "warning", ["only a scatter's indices may reach it"]))
            if is_fault
            else Outcome.unknown(SCATTERED.reason)
        )
    if is_told:
        return Outcome.violated(_Fault(gap, "error", []))
    if any(launch.kernel.meta.expects_filled_empty for launch in history.executions):
        return Outcome.violated(
            _Fault(gap, "warning", ["with deterministic algorithms on, eager mode fills even a `torch.empty`"])
        )
    if history.idle:
        return Outcome.violated(_Fault(gap, "warning", [f"{history.idle[0].name} is defined and never launched"]))
    if is_only_handed_on and (wasted := _wasted(history)):
        return Outcome.violated(
            _Fault(gap, "warning", [f"nothing uses what {wasted.actor} computes, as if a step were missing"])
        )
    if is_only_handed_on:
        return Outcome.unknown(_ASKED_FOR)
    return Outcome.violated(_Fault(gap, "warning", ["the model may have asked for a `torch.empty`"]))


def _wasted(history: History) -> Use | None:
    """A write by a step none of whose results is used. Inductor drops such steps."""
    if history.gaps or history.unbound or history.graph.all(UnboundName):  # some use is not known
        return None

    def is_unused(write: Use) -> bool:
        lifetime = write.lifetime
        later = (each for each in history.uses[lifetime.storage] if each.step > write.step)
        is_used = lifetime.passed_unused or any(lifetime in (each.lifetime, holder_of(each)) for each in later)
        return write.role is Role.FILL and lifetime.storage.allocated and not is_used and not write.event.scope.loops

    writes = (each for each in history.in_order if each.writes and _is_generated(each))
    return next(
        (use for use in writes if all(is_unused(each) for each in history.uses_of(use.event) if each.writes)), None
    )


def _is_left_as_it_was(lifetime: BufferLifetime, read: Use) -> bool:
    """A kernel was to work in place on what the buffer before left, and stores nothing."""
    first = lifetime.uses[0] if lifetime.uses else read
    is_in_place = first.step < read.step and first.reads and holder_of(first) is not lifetime
    return is_in_place and _is_generated(first) and not any(each.writes for each in lifetime.uses)


def _are_too_few(gap: Gap) -> bool:
    """Whether the scatters have fewer lanes than the gap has elements."""
    left = gap.run[1] - gap.run[0]
    for scatter in gap.scatters:
        reach = scatter.execution and scatter.execution.reach(scatter.position)
        counts = [axis.count for axis in reach.access.flow.active_axes()] if reach else []
        known = [each for each in counts if isinstance(each, int)]
        if not reach or not known or len(known) < len(counts) or scatter.event.scope.loops:
            return False
        left -= reach.width * math.prod(known)
    return left > 0


def _is_generated(use: Use) -> bool:
    return not isinstance(use.event, Launch) or use.event.kernel.meta.is_generated


def _produces(write: Use) -> bool:
    """As opposed to changing a buffer that is already there."""
    event, touch = write.event, write.touch
    if isinstance(event, Launch) and touch and touch.parameter in (event.kernel.meta.restored or ()):
        return (write.lifetime.earlier is not None and write.lifetime.uses[0].role is Role.READ) or _is_own_output(
            write
        )
    return write.role is Role.FILL


def _is_own_output(write: Use) -> bool:
    """A fused kernel that both makes a buffer and works on it in place is given it under a second name."""
    earlier = write.lifetime.earlier
    return earlier is not None and not earlier.uses and write.role is Role.FILL


def _with_lane(fault: _Fault, reach: Reach) -> Outcome[_Fault]:
    """Replays a lane, independently of the footprint. Where nothing is written, any live lane will do."""
    run, (first, end) = reach.run, fault.gap.run
    unknown = run.space.bits[Kind.DATA] | run.space.bits[Kind.UNKNOWN]
    conditions, goal = reach.conditions, build.between(first - reach.width + 1, reach.address, end - 1)
    if not fault.gap.is_total and any(free(each) & unknown for each in (goal, *conditions)):
        return Outcome.unknown("a part of its buffer is unwritten, and data decides whether it is read")
    if fault.gap.is_total:
        conditions = tuple(each for each in conditions if not free(each) & unknown)
        goal = 1 if free(reach.address) & unknown else goal if reach.footprint.usual.is_exact else 1
    usual = {var: var.choices[0] for var in run.space.variables if var.choices}
    observed = tuple(axis.index for axis in reach.access.flow.active_axes())
    query = Query(conditions, goal, lambda point: holds_on_machine(point, (*conditions, goal)), observed)
    outcome = search(run, query, reach.access.flow.asserts, fixed=usual)
    if outcome.counterexample is None:
        return Outcome.unknown("a part of its buffer is unwritten, and no lane was found that reads it")
    return Outcome.violated(fault._replace(witness=Witness(run, outcome.counterexample.point)))


def _issue(rule: str, history: History, use: Use, fault: _Fault) -> Issue:
    gap, witness, origin = fault.gap, fault.witness, fault.gap.lifetime.origin
    assert origin is not None
    touch, (first, end) = use.touch, gap.run
    access = witness.run.record.accesses[use.position] if witness else None
    width = access.pointer.dtype.size if access and access.pointer else None
    offset = witness.number(access.pointer.offset) if witness and access and access.pointer else None
    element = element_of(use, first, width)
    since = "handed on for reuse" if isinstance(origin, Reuse) else "allocated"
    if touch:
        label = f"{'updates' if touch.kind == 'atomic' else 'reads'} {touch.parameter}"
        label += "" if offset is None else f"[{offset}]"
    else:
        verb = "returns" if use.is_returned else "passes on" if isinstance(use.event, Merge) else "reads"
        label = f"{verb} {'all' if gap.is_total else f'element {element}'} of {name_of(use)}"
    text = f"{'' if touch else use.actor + ' '}{label}, which nothing has written since its buffer was {since}"
    blocks = ", ".join(f"{name}={size}" for name, size in gap.blocks.items())
    remarks = [*([f"this takes its writer to run with {blocks}"] if blocks else []), *fault.remarks]
    if witness:
        text = witness.sentence(text, Counterexample({}, "error"))
    values: dict[str, object] = {"unwritten_bytes": [first, end], "writer_blocks": gap.blocks}
    values |= {"pointer": touch.parameter, "offset": offset} if touch else {"element": element}
    issue = Issue(
        rule,
        fault.severity,
        use.site,
        label,
        "; ".join([text, *remarks]),
        _HELP,
        Poison(Scene(), origin.site.statement.line, first, end, bool(gap.scatters)),
        witness={**(witness.as_json() if witness else {}), "sizes": sizes_of(history, use), **values},
        cause=gap.lifetime,
        consequence="wrong-numbers",
    )
    issue.also(origin.site, f"{since} here")
    for writer in gap.writers:
        issue.also(writer.site, "this writes only a part of it")
    for scatter in gap.scatters:
        issue.also(scatter.site, "this writes only where its indices point")
    for launch in gap.lifetime.passed_unused:
        issue.also(launch.site, "this kernel is given it, and never touches it")
    for late in (each for each in gap.lifetime.uses if each.step > use.step and each.role is Role.FILL):
        issue.also(late.event.site, "this writes it too late")
    return issue
