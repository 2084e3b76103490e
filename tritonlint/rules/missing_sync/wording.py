"""Words the findings of missing-sync, and says how `--verify` stages them."""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.dataflow.allocator import Freed
from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.analysis.dataflow.ordering import Ordering
from tritonlint.analysis.dataflow.workers import HOST, Collectives, is_queued_copy
from tritonlint.core.graph.events import Return, Reuse
from tritonlint.core.graph.memory import tensors_in
from tritonlint.rules.base.buffer_names import name_of, sizes_of
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan, Unstageable

RULE = "missing-sync"
TOO_MANY = "another stream has too many unfinished uses to compare it with"
_METHOD = "The wrapper runs on its example inputs, with the first of the two steps delayed on its stream."
_TIMING = "Which comes first depends on timing, so the result is often right in a test and wrong under load."
_WAIT_FOR_COLLECTIVE = "Call `wait_tensor` on the collective's result first."
_WAIT_ON_HOST = (
    "Record an event after the copy and synchronize on it first, or make the copy with `non_blocking=False`."
)
_WAIT_ON_STREAM = "Record an event on the first stream and wait for it on the second, or use a buffer of its own."
_KEEP_BLOCK = (
    "The caching allocator takes a block back at once, whatever is still queued. Wait for the other stream first, or "
    "call `record_stream` on the freed buffer with the stream that uses it."
)


class Overlap(Evidence, tag="overlap"):
    earlier: int  # the line of the step that is not waited for
    origin: int  # the line at which the buffer begins; 0 for one that the wrapper is given
    on_host: bool
    is_collective: bool
    is_left_to_caller: bool = False  # the second step is the caller's own read of an input
    needs_wrapper = True

    def plan(self) -> Plan:
        if self.is_collective:
            raise Unstageable("a collective needs the other ranks of its group")
        if self.is_left_to_caller:
            raise Unstageable("the input is read by the caller, whose code is not known")
        plan = run_wrapper(self.scene, "check_overlap", earlier=self.earlier, origin=self.origin, on_host=self.on_host)
        return plan._replace(method=_METHOD)


def _is_left_to_caller(use: Use) -> bool:
    """Whether it stands for the caller's read of an input, which the wrapper changes and does not return."""
    return isinstance(use.event, Return) and not use.is_indirect and use.tensor not in tensors_in(use.event.values)


def _label(history: History, use: Use) -> str:
    if _is_left_to_caller(use):
        return f"returns with its input {history.inputs[use.tensor.storage].name} unfinished"
    if use.is_returned:
        return f"returns {name_of(use)}"
    if not use.writes:
        return f"reads {name_of(use)}"
    return f"{'uses' if use.reads else 'writes'} {name_of(use)}"


def overlap_issue(history: History, ordering: Ordering, earlier: Use, use: Use) -> Issue:
    origin = use.lifetime.origin
    is_collective, on_host = isinstance(ordering.worker_of(earlier), Collectives), ordering.worker_of(use) is HOST
    label = _label(history, use)
    unfinished = "a copy that was only queued" if is_queued_copy(earlier.event) else earlier.actor
    doing = "writing" if earlier.writes else "reading"
    here = " on the host" if on_host else ""
    there = "" if is_collective or on_host else " on another stream"
    message = f"{use.actor} {label}{here} while {unfinished} may still be {doing} it{there}; nothing waits in between"
    fix = _WAIT_ON_HOST if on_host else _WAIT_ON_STREAM
    lines = earlier.event.site.statement.line, origin.site.statement.line if origin else 0
    issue = Issue(
        rule=RULE,
        severity="warning" if use.is_returned else "error",
        consequence="wrong-numbers",
        site=use.site,
        label=label,
        message=f"{message}, so the caller has to" if use.is_returned else message,
        help=f"{_TIMING} {_WAIT_FOR_COLLECTIVE if is_collective else fix}",
        evidence=Overlap(Scene(), *lines, on_host, is_collective, _is_left_to_caller(use)),
        witness={"sizes": sizes_of(history, use), "unfinished": earlier.actor, "is_writing": earlier.writes},
        event=use.event,
        cause=(earlier.event, earlier.tensor.storage),
    )
    issue.add_related(earlier.event.site, f"this may still be {doing} it")
    if origin:
        issue.add_related(origin.site, "the storage is reused here" if isinstance(origin, Reuse) else "allocated here")
    if waits := ordering.waits_for(earlier.event):
        issue.add_related(waits[0].site, "it is waited for only here")
    return issue


def freed_issue(history: History, ordering: Ordering, freed: Freed, write: Use) -> Issue:
    issue = overlap_issue(history, ordering, freed.use, write)
    assumption = "assuming that the allocator gives it the block of the buffer that was just freed"
    if freed.latest:
        issue.add_related(freed.latest.site, "the block is freed here")
    return replace(issue, severity="warning", message=f"{issue.message}; {assumption}", help=f"{_TIMING} {_KEEP_BLOCK}")
