"""missing-sync: a buffer is used while a stream, a collective or a queued copy may still be at work on it.

A **worker** is a stream, the host or a collective. Two uses of one storage by different workers are **rivals** if
either writes. If a side stream fills `buf0` and the main stream then reads it, a wait must order the two.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from tritonlint.analysis.dataflow.boxes import first_shared
from tritonlint.analysis.dataflow.history import History, Use, comes_round, excludes
from tritonlint.analysis.dataflow.ordering import COLLECTIVE, HOST, Ordering, is_on_host, is_queued_copy, may_overlap
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns, Role
from tritonlint.core.graph.events import ExternCall, Merge, Reuse
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.buffer_names import name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.verdicts import PROVED, Outcome, Verdict

_RULE = "missing-sync"
_METHOD = "The wrapper runs on its example inputs, with the first of the two steps held up on its stream."
_FIXES: dict[Hashable, str] = {
    COLLECTIVE: "Call `wait_tensor` on the collective's result first.",
    HOST: "Record an event after the copy and synchronize on it first, or make the copy with `non_blocking=False`.",
}
_BETWEEN_STREAMS = "Record an event on the first stream and wait for it on the second, or use a buffer of its own."


class Overlap(Evidence, tag="overlap"):
    earlier: int  # the line of the step that is not waited for
    origin: int  # the line at which the buffer begins; 0 for one that the wrapper is given
    on_host: bool
    is_collective: bool
    needs_wrapper = True

    def plan(self) -> Plan:
        if self.is_collective:
            raise Unstageable("a collective needs the other ranks of its group")
        plan = run_wrapper(self.scene, "check_overlap", earlier=self.earlier, origin=self.origin, on_host=self.on_host)
        return plan._replace(method=_METHOD)


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    if not may_overlap(history):
        return
    ordering = Ordering(history)
    for uses in history.uses.values():
        # Each worker's last read and last write of each part: what came before those has finished if they have.
        latest: dict[tuple[Hashable, bool, object], Use] = {}
        for use in filter(_touches_bytes, uses):
            worker = ordering.worker(use)
            rivals = [
                earlier
                for (its_worker, _, _), earlier in latest.items()
                if (its_worker != worker or worker == COLLECTIVE) and _may_conflict(earlier, use)
            ]
            if rivals:
                yield from _judge(history, ordering, use, rivals)
            latest[worker, use.writes, _part_of(history, use, worker)] = use
        yield from _after_free(history, ordering, uses[-1], latest.values())


def _touches_bytes(use: Use) -> bool:
    # A model that returns a non-blocking copy has left the wait to its caller.
    is_left_to_caller = use.is_returned and is_on_host(use.tensor)
    return not (is_left_to_caller or isinstance(use.event, Merge) or calls.row_of(use.event).returns is Returns.VIEW)


def _may_conflict(earlier: Use, use: Use) -> bool:
    is_either_a_write = earlier.writes or use.writes
    return earlier.step != use.step and is_either_a_write and not excludes(earlier.event.scope, use.event.scope)


def _part_of(history: History, use: Use, worker: Hashable) -> object:
    """Return what a later use of the same worker must share with this one, to stand for it."""
    if worker == COLLECTIVE:  # two collectives need not finish in order
        return use.event
    return None if history.fills(use) else (use.site, use.tensor)


def _judge(history: History, ordering: Ordering, use: Use, rivals: list[Use]) -> Iterator[GraphClaim | Issue]:
    for earlier in reversed(rivals):
        outcome = _decide(history, ordering, earlier, use)
        yield claim_on_use(_RULE, use, outcome.verdict, outcome.reason)
        if outcome.is_violated:
            yield _issue(history, ordering, earlier, use)
            return


def _decide(history: History, ordering: Ordering, earlier: Use, use: Use) -> Outcome[Use]:
    """Decide that `earlier` has finished when `use` starts, or that the two touch no byte in common."""
    is_finished = ordering.is_finished(earlier, use)
    if is_finished and not comes_round(earlier, use):
        return PROVED
    ours, theirs = history.footprint(use), history.footprint(earlier)
    try:
        may_meet = first_shared(ours.most, theirs.most) is not None
        surely_meet = first_shared(ours.least, theirs.least) is not None
    except LimitExceeded:
        may_meet, surely_meet = True, False
    if not may_meet:
        return Outcome.proved(at_all_sizes=history.is_static(use) and history.is_static(earlier))
    if is_finished:
        return Outcome.unknown(f"it may not have finished when {earlier.actor} runs again")
    if is_finished is None:
        return Outcome.unknown(f"{earlier.actor} is waited for only on some paths")
    unfinished = f"{earlier.actor} may not have finished"
    if history.may_wait_between(earlier.step, use.step):
        return Outcome.unknown(f"{unfinished}, unless something that is not modelled waits for it")
    is_either_whole = any(rival.tensor.shape is None or history.is_whole(rival) for rival in (earlier, use))
    may_only_read = not (_surely_writes(earlier) or _surely_writes(use))
    may_not_touch = use.is_doubtful or earlier.is_doubtful or calls.row_of(use.event).returns is Returns.VIEW_OR_COPY
    if may_only_read or may_not_touch or not (surely_meet or is_either_whole):
        return Outcome.unknown(f"{unfinished}, and it is not known whether they touch the same bytes")
    return Outcome.violated(earlier)


def _surely_writes(use: Use) -> bool:
    """A broadcast writes on every rank but one, and so does whatever is the first to be given a new buffer."""
    is_broadcast = calls.is_call_of(use.event, "_c10d_functional.broadcast_")
    is_first = isinstance(use.event, ExternCall) and use.lifetime.origin is not None and use.lifetime.uses[0] is use
    return use.writes and (use.role is not Role.UNKNOWN or is_broadcast or is_first)


def _after_free(history: History, ordering: Ordering, last: Use, uses: Iterable[Use]) -> Iterator[GraphClaim | Issue]:
    """The caching allocator hands a freed block to the next buffer of its size on the stream that allocated it."""
    for earlier in uses:
        heir = ordering.heir_of(last)
        if not heir or ordering.worker(earlier) in (HOST, COLLECTIVE):
            continue
        is_finished = ordering.is_finished(earlier, heir)
        if is_finished:
            continue
        if is_finished is None or history.may_wait_between(earlier.step - 1, heir.step):
            reason = f"{earlier.actor} may still use the block that it is given"
            yield claim_on_use(_RULE, heir, Verdict.UNKNOWN, reason)
        else:
            issue = _issue(history, ordering, earlier, heir)
            assumption = "this takes the allocator to give it the block of the buffer that was just freed"
            yield claim_on_use(_RULE, heir, Verdict.VIOLATED)
            yield replace(issue, severity="warning", message=f"{issue.message}; {assumption}")
        return


def _verb(use: Use) -> str:
    if use.is_returned:
        return "returns"
    if not use.writes:
        return "reads"
    return "uses" if use.reads else "writes"


def _issue(history: History, ordering: Ordering, earlier: Use, use: Use) -> Issue:
    first_worker, origin = ordering.worker(earlier), use.lifetime.origin
    is_collective, on_host = first_worker == COLLECTIVE, ordering.worker(use) == HOST
    label = f"{_verb(use)} {name_of(use)}"
    unfinished = "a copy that was only queued" if is_queued_copy(earlier.event) else earlier.actor
    doing = "writing" if earlier.writes else "reading"
    here = " on the host" if on_host else ""
    there = "" if is_collective or on_host else " on another stream"
    message = f"{use.actor} {label}{here} while {unfinished} may still be {doing} it{there}; nothing waits in between"
    fix = _FIXES.get(first_worker) or (_FIXES[HOST] if on_host else _BETWEEN_STREAMS)
    origin_line = origin.site.statement.line if origin else 0
    issue = Issue(
        rule=_RULE,
        severity="warning" if use.is_returned else "error",
        consequence="wrong-numbers",
        site=use.site,
        label=label,
        message=f"{message}, so the caller has to" if use.is_returned else message,
        help=f"Which comes first depends on timing, so the result is often right in a test and wrong under load. {fix}",
        evidence=Overlap(Scene(), earlier.event.site.statement.line, origin_line, on_host, is_collective),
        witness={"sizes": sizes_of(history, use), "unfinished": earlier.actor, "is_writing": earlier.writes},
        event=use.event,
        cause=(earlier.event, use.tensor.storage),
    )
    issue.add_related(earlier.event.site, f"this may still be {doing} it")
    if origin:
        issue.add_related(origin.site, "the storage is reused here" if isinstance(origin, Reuse) else "allocated here")
    if is_collective and (waits := ordering.waits_for(earlier.event)):
        issue.add_related(waits[0].site, "it is waited for only here")
    return issue
