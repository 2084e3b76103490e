"""What uninitialized-read and unwritten-output share: judging a use that may see bytes which nothing wrote.

Say `buf0` has 1,000 elements and its writer's grid covers 512. Coverage finds the **gap**, bytes 2,048 to 4,000, and
`unwritten_blame` decides that it is a fault. If a kernel is the reader, a lane that loads from the gap is replayed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tritonlint.analysis.dataflow.coverage import Gap, coverage_of, keeps_contents
from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.analysis.dataflow.leftovers import Leftovers
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.search import Counterexample, search, usual_block_sizes
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import Merge, Reuse
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.terms import Expr, Kind
from tritonlint.rules.base.buffer_names import element_of, name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.unwritten_blame import Blamer, Fault, Handling, later_fills
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan
from tritonlint.verdicts import PROVED, Outcome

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


def judge_uses(rule: str, history: History, uses: Iterable[Use]) -> Iterator[GraphClaim | Issue]:
    """Each load and each returned tensor is a claim. Any other read is one unless it is proved at all sizes."""
    leftovers, blamer = Leftovers(history), Blamer(history)
    for use in uses:
        outcome = _decide(history, leftovers, blamer, use)
        is_load = use.role is Role.READ and use.execution is not None
        if is_load or use.is_returned or not outcome.is_proved:
            yield claim_on_use(rule, use, outcome.verdict, outcome.reason)
        if (fault := outcome.counterexample) and not _only_carries_a_fault(use, fault.gap):
            yield _issue(rule, history, use, fault)


def _only_carries_a_fault(use: Use, gap: Gap) -> bool:
    """An atomic on a wholly unwritten buffer has the finding, and what follows only reads its result."""
    return gap.is_total and any(other.step < use.step and other.role is Role.ACCUMULATE for other in gap.lifetime.uses)


def _decide(history: History, leftovers: Leftovers, blamer: Blamer, use: Use) -> Outcome[Fault]:
    coverage = coverage_of(history, use)
    if coverage is PROVED:
        return PROVED
    reach = use.execution.reach(use.position) if use.execution and coverage.is_violated else None
    handling = Handling.HANDED_ON if use.role is Role.PASS_ON else Handling.COMPUTED_WITH
    if reach and reach.run.meta.tiled and reach.access.kind == "load":
        # Inductor loads more than it uses, and drops the rest with `tl.where`. Only the lanes that it keeps count.
        selection = selection_of(reach.run.record, reach.access)
        if selection.copied_to is not None:
            handling = Handling.HANDED_ON if selection.is_only_merged else Handling.COPIED
        if selection.is_complete or selection.condition != 0:
            reach = reach.under((*reach.conditions, selection.condition))
            coverage = coverage_of(history, use, reach.footprint)
            if coverage.holds_at_example and not selection.is_complete:
                return Outcome.unknown("it loads unwritten bytes, which seem to be dropped")
    if coverage.counterexample is None:
        return Outcome(coverage.verdict, coverage.reason)
    if leftovers.is_only_looked_at(use):
        return _when_only_looked_at(history, use)
    if reach and handling is not Handling.COMPUTED_WITH and leftovers.reach_no_result(use):
        return Outcome.proved(at_all_sizes=leftovers.were_static)
    outcome = blamer.blame(use, coverage.counterexample, handling)
    if (fault := outcome.counterexample) is None:
        return outcome
    if use.execution:
        return _with_lane(fault, reach) if reach else Outcome.unknown("its pointer is not modelled")
    if history.footprint(use).usual.is_exact or (fault.gap.is_total and use.tensor.shape is not None):
        return outcome
    return Outcome.unknown("which parts of its buffer it reads is not known")


def _when_only_looked_at(history: History, use: Use) -> Outcome[Fault]:
    """A print that was added for debugging may stand between a reuse and the kernel that works on it in place."""
    load = keeps_contents(use)
    kept = coverage_of(history, load, history.footprint(use)) if load else None
    if kept and kept.holds_at_example:
        return Outcome.proved(at_all_sizes=kept.is_proved and history.is_static(use))
    return Outcome.unknown("it reads unwritten bytes, but nothing uses its result")


def _with_lane(fault: Fault, reach: Reach) -> Outcome[Fault]:
    """Find and replay a lane that reads the gap, as a check of the footprint by other means."""
    run, (first, end) = reach.run, fault.gap.run

    def depends_on_data(term: Expr) -> bool:
        return run.space.mentions(term, Kind.DATA, Kind.UNKNOWN)

    conditions, goal = reach.conditions, build.between(first - reach.width + 1, reach.address, end - 1)
    if fault.gap.is_total:  # any live lane will do
        conditions = tuple(condition for condition in conditions if not depends_on_data(condition))
        if depends_on_data(reach.address) or not reach.footprint.usual.is_exact:
            goal = 1
    elif any(map(depends_on_data, (goal, *conditions))):
        return Outcome.unknown("a part of its buffer is unwritten, and data decides whether it is read")
    observed = tuple(axis.index for axis in reach.access.flow.active_axes())
    query = Query(conditions, goal, lambda point: holds_on_machine(point, (*conditions, goal)), observed)
    found = search(run, query, reach.access.flow.asserts, fixed=usual_block_sizes(run)).counterexample
    if found is None:
        return Outcome.unknown("a part of its buffer is unwritten, and no element was found that reads it")
    return Outcome.violated(fault._replace(witness=Witness(run, found.point)))


def _issue(rule: str, history: History, use: Use, fault: Fault) -> Issue:
    gap, witness, origin = fault.gap, fault.witness, fault.gap.lifetime.origin
    assert origin is not None
    first, end = gap.run
    since = "handed on for reuse" if isinstance(origin, Reuse) else "allocated"
    label, where = _what_is_read(use, fault)
    message = f"{label}, which nothing has written since its buffer was {since}"
    if not use.touch:
        message = f"{use.actor} {message}"
    if witness:
        message = witness.sentence(message, Counterexample({}, "error"))
    if gap.blocks:
        blocks = ", ".join(f"{name}={size}" for name, size in gap.blocks.items())
        message += f"; assuming that its writer runs with {blocks}"
    if fault.remark:
        message += f"; {fault.remark}"
    issue = Issue(
        rule=rule,
        severity=fault.severity,
        consequence="wrong-numbers",
        site=use.site,
        label=label,
        message=message,
        help=_HELP,
        evidence=Poison(Scene(), origin.site.statement.line, first, end, in_part=bool(gap.scatters)),
        witness={
            **(witness.as_json() if witness else {}),
            "sizes": sizes_of(history, use),
            "unwritten_bytes": [first, end],
            "writer_blocks": gap.blocks,
            **where,
        },
        event=use.event,
        cause=gap.lifetime,
    )
    issue.add_related(origin.site, f"{since} here")
    for writer in gap.writers:
        issue.add_related(writer.site, "this writes only a part of it")
    for scatter in gap.scatters:
        issue.add_related(scatter.site, "this writes only where its indices point")
    for launch in gap.lifetime.passed_unused:
        issue.add_related(launch.site, "this kernel is given it, and never touches it")
    for late in later_fills(gap.lifetime, use):
        issue.add_related(late.event.site, "this writes it too late")
    return issue


def _what_is_read(use: Use, fault: Fault) -> tuple[str, dict[str, object]]:
    """Return a label such as "reads in_ptr0[512]", and the same as entries of the JSON witness."""
    if touch := use.touch:
        pointer = fault.witness.run.record.accesses[use.position].pointer if fault.witness else None
        offset = fault.witness.number(pointer.offset) if fault.witness and pointer else None
        label = f"{'updates' if touch.kind == 'atomic' else 'reads'} {touch.parameter}"
        return label if offset is None else f"{label}[{offset}]", {"pointer": touch.parameter, "offset": offset}
    verb = "reads"
    if use.is_returned:
        verb = "returns"
    elif isinstance(use.event, Merge):
        verb = "passes on"
    element = element_of(use, fault.gap.run[0])
    part = "all" if fault.gap.is_total else f"element {element}"
    return f"{verb} {part} of {name_of(use)}", {"element": element}
