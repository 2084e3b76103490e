"""missing-sync: a buffer is used while a stream, a collective or a queued copy may still be at work on it."""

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
from tritonlint.verdicts import Verdict

_RULE = "missing-sync"
_METHOD = "The wrapper runs on its example inputs, with the first of the two steps held up on its stream."
_MENDS: dict[Hashable, str] = {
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
        # The last write and the last read of each worker: what came before those has finished if they have.
        open_uses: dict[tuple[Hashable, bool, object], Use] = {}
        for use in filter(_touches_bytes, uses):
            worker = ordering.worker(use)
            rivals = [
                earlier
                for (other, _, _), earlier in open_uses.items()
                if (other != worker or worker == COLLECTIVE) and earlier.step != use.step
                if (earlier.writes or use.writes) and not excludes(earlier.event.scope, use.event.scope)
            ]
            if rivals:
                yield from _judge(history, ordering, use, rivals)
            part = use.event if worker == COLLECTIVE else None if history.fills(use) else (use.site, use.tensor)
            open_uses[worker, use.writes, part] = use
        yield from _after_free(history, ordering, uses[-1], open_uses.values())


def _touches_bytes(use: Use) -> bool:
    """A model that returns a non-blocking copy has left the wait to its caller."""
    is_left = use.is_returned and is_on_host(use.tensor)
    return not (is_left or isinstance(use.event, Merge) or calls.row_of(use.event).returns is Returns.VIEW)


def _after_free(history: History, ordering: Ordering, last: Use, uses: Iterable[Use]) -> Iterator[GraphClaim | Issue]:
    """The caching allocator hands a freed block to the next buffer of its size on the stream that allocated it."""
    for earlier in uses:
        heir = ordering.heir_of(last)
        if not heir or ordering.worker(earlier) in (HOST, COLLECTIVE):
            continue
        if not (is_finished := ordering.is_finished(earlier, heir)):
            if is_finished is None or history.may_wait_between(earlier.step - 1, heir.step):
                yield claim_on_use(
                    _RULE, heir, Verdict.UNKNOWN, f"{earlier.actor} may still use the block that it is given"
                )
                return
            issue = _issue(history, ordering, earlier, heir)
            issue.severity = "warning"
            issue.message += "; this takes the allocator to give it the block of the buffer that was just freed"
            yield from (claim_on_use(_RULE, heir, Verdict.VIOLATED), replace(issue, event=heir.event))
            return


def _judge(history: History, ordering: Ordering, use: Use, rivals: list[Use]) -> Iterator[GraphClaim | Issue]:
    yield claim_on_use(_RULE, use, Verdict.PROVED)
    for earlier in reversed(rivals):
        is_finished = ordering.is_finished(earlier, use)
        if is_finished and not comes_round(earlier, use):
            continue
        ours, theirs = history.footprint(use), history.footprint(earlier)
        try:
            may_meet, meets = first_shared(ours.most, theirs.most), first_shared(ours.least, theirs.least)
        except LimitExceeded:
            may_meet, meets = (0, 1), None
        if not may_meet:
            is_static = history.is_static(use) and history.is_static(earlier)
            yield claim_on_use(_RULE, use, Verdict.PROVED if is_static else Verdict.PROVED_AT_EXAMPLE)
        elif is_finished:
            yield claim_on_use(_RULE, use, Verdict.UNKNOWN, f"it may not have finished when {earlier.actor} runs again")
        elif is_finished is None:
            yield claim_on_use(_RULE, use, Verdict.UNKNOWN, f"{earlier.actor} is waited for only on some paths")
        elif doubt := _doubt(history, earlier, use, bool(meets)):
            yield claim_on_use(_RULE, use, Verdict.UNKNOWN, doubt)
        else:
            yield claim_on_use(_RULE, use, Verdict.VIOLATED)
            yield replace(_issue(history, ordering, earlier, use), event=use.event)
            return


def _doubt(history: History, earlier: Use, use: Use, meets: bool) -> str:
    if history.may_wait_between(earlier.step, use.step):
        return f"{earlier.actor} may not have finished, unless something that is not modelled waits for it"
    is_whole = any(each.tensor.shape is None or history.is_whole(each) for each in (earlier, use))
    may_only_read = not any(map(_surely_writes, (earlier, use)))
    may_not_touch = use.is_doubtful or earlier.is_doubtful or calls.row_of(use.event).returns is Returns.VIEW_OR_COPY
    if may_only_read or may_not_touch or not (meets or is_whole):
        return f"{earlier.actor} may not have finished, and it is not known whether they touch the same bytes"
    return ""


def _surely_writes(use: Use) -> bool:
    """A broadcast does on every rank but one, and so does whatever is the first to be given a new buffer."""
    is_broadcast = calls.is_call_of(use.event, "_c10d_functional.broadcast_")
    is_first = isinstance(use.event, ExternCall) and use.lifetime.origin is not None and use.lifetime.uses[0] is use
    return use.writes and (use.role is not Role.UNKNOWN or is_broadcast or is_first)


def _issue(history: History, ordering: Ordering, earlier: Use, use: Use) -> Issue:
    first, second, origin = ordering.worker(earlier), ordering.worker(use), use.lifetime.origin
    verb = "returns" if use.is_returned else "reads" if not use.writes else "uses" if use.reads else "writes"
    label = f"{verb} {name_of(use)}"
    what = "a copy that was only queued" if is_queued_copy(earlier.event) else earlier.actor
    where = " on another stream" if first != COLLECTIVE and second != HOST else ""
    doing = "writing" if earlier.writes else "reading"
    issue = Issue(
        _RULE,
        "warning" if use.is_returned else "error",
        use.site,
        label,
        f"{use.actor} {label}{' on the host' * (second == HOST)} while {what} may still be {doing} it{where}; "
        "nothing waits in between" + ", so the caller has to" * use.is_returned,
        "Which comes first depends on timing, so the result is often right in a test and wrong under load. "
        + (_MENDS.get(first) or _MENDS.get(second if second == HOST else None, _BETWEEN_STREAMS)),
        Overlap(
            Scene(),
            earlier.event.site.statement.line,
            origin.site.statement.line if origin else 0,
            second == HOST,
            first == COLLECTIVE,
        ),
        witness={"sizes": sizes_of(history, use), "unfinished": earlier.actor, "is_writing": earlier.writes},
        cause=(earlier.event, use.tensor.storage),
        consequence="wrong-numbers",
    )
    issue.also(earlier.event.site, f"this may still be {doing} it")
    if origin:
        issue.also(origin.site, "the storage is reused here" if isinstance(origin, Reuse) else "allocated here")
    for wait in ordering.waits_for(earlier.event)[:1] if first == COLLECTIVE else ():
        issue.also(wait.site, "it is waited for only here")
    return issue
