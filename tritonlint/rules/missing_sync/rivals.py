"""Checks that each use of a storage starts after its rivals have finished.

The caller is one more user. It reads each output as soon as the wrapper returns, and each input that was changed.
"""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.allocator import touches_bytes
from tritonlint.analysis.dataflow.boxes import first_shared
from tritonlint.analysis.dataflow.history import History, Use, comes_round, excludes
from tritonlint.analysis.dataflow.ordering import Backlog, Moment, Ordering
from tritonlint.analysis.dataflow.workers import Collectives, Worker
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns, Role
from tritonlint.core.graph.events import ExternCall, Merge
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.missing_sync.wording import RULE, TOO_MANY, overlap_issue
from tritonlint.verdicts import PROVED, Outcome, Verdict


def check_rivals(history: History, ordering: Ordering) -> Iterator[GraphClaim | Issue]:
    for storage, uses in history.uses.items():
        ordered = [*history.result_writes(storage), *uses]
        returned = (use for use in uses if use.is_returned and not use.is_indirect)
        if storage in history.inputs and not any(map(history.is_whole, returned)):
            ordered += history.left_to_caller(storage)
        yield from _check_storage(history, ordering, ordered)


def _check_storage(history: History, ordering: Ordering, uses: list[Use]) -> Iterator[GraphClaim | Issue]:
    reads, writes = Backlog[Use](ordering), Backlog[Use](ordering)
    readers, writers = set[Worker](), set[Worker]()
    for use in uses:
        if isinstance(use.event, Merge):
            yield from _carried_round(ordering, use, reads, writes)
        # A model that returns a non-blocking copy has left the wait to its caller.
        if not touches_bytes(use) or (use.is_returned and ordering.workers.is_on_host(use.tensor)):
            continue
        worker = ordering.worker_of(use)
        others = writers | readers if use.writes else writers
        if others - {worker} or (isinstance(worker, Collectives) and worker in others):
            yield from _judge(history, ordering, use, [writes, reads] if use.writes else [writes])
        if isinstance(worker, Collectives) and use.writes and comes_round(use, use):
            next_round = Moment(ordering.start_of(use).worker, ordering.end_of_loop(use.event))
            if not ordering.is_finished(use, next_round):
                yield claim_on_use(RULE, use, Verdict.UNKNOWN, "it may not have finished when the loop starts it again")
        (writes if use.writes else reads).add(ordering.end_of(use), use)
        (writers if use.writes else readers).add(worker)


def _carried_round(ordering: Ordering, use: Use, *backlogs: Backlog[Use]) -> Iterator[GraphClaim]:
    """A tensor that a loop hands to its next round goes by another name there, so it must be at rest when it goes."""
    at = ordering.start_of(use)
    for backlog in backlogs:
        for earlier in backlog.unfinished(at):
            is_from_a_loop = earlier is None or len(earlier.event.scope.loops) > len(use.event.scope.loops)
            if is_from_a_loop and (earlier is None or not ordering.is_finished(earlier, at)):
                yield claim_on_use(
                    RULE, use, Verdict.UNKNOWN, "it may be in use when the loop's next iteration takes it"
                )
                return


def _judge(
    history: History, ordering: Ordering, use: Use, backlogs: list[Backlog[Use]]
) -> Iterator[GraphClaim | Issue]:
    yield claim_on_use(RULE, use, Verdict.PROVED)
    worker, at = ordering.worker_of(use), ordering.start_of(use)
    since = ordering.start_of_loop(use.event) if use.event.scope.loops else None
    for backlog in backlogs:
        for earlier in backlog.unfinished(at, since):
            if earlier is None:
                yield claim_on_use(RULE, use, Verdict.UNKNOWN, TOO_MANY)
            elif _are_rivals(ordering, earlier, use, worker):
                outcome = _decide(history, ordering, earlier, use)
                yield claim_on_use(RULE, use, outcome.verdict, outcome.reason)
                if outcome.is_violated:
                    yield overlap_issue(history, ordering, earlier, use)
                    return


def _are_rivals(ordering: Ordering, earlier: Use, use: Use, worker: Worker) -> bool:
    is_in_turn = ordering.worker_of(earlier) == worker and not isinstance(worker, Collectives)
    return not is_in_turn and earlier.step != use.step and not excludes(earlier.event.scope, use.event.scope)


def _decide(history: History, ordering: Ordering, earlier: Use, use: Use) -> Outcome[Use]:
    """Decide that `earlier` has finished when `use` starts, or that the two touch no byte in common."""
    is_finished = ordering.is_finished(earlier, ordering.start_of(use))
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
        return Outcome.unknown(f"{earlier.actor} is waited for only on some paths, or by a stream that is not known")
    unfinished = f"{earlier.actor} may not have finished"
    if history.may_wait_between(earlier.step, use.step):
        return Outcome.unknown(f"{unfinished}, unless something that is not modelled waits for it")
    is_either_whole = any(rival.tensor.shape is None or history.is_whole(rival) for rival in (earlier, use))
    may_only_read = not (_surely_writes(earlier) or _surely_writes(use))
    may_not_touch = any(_may_not_touch(rival) for rival in (earlier, use))
    if may_only_read or may_not_touch or not (surely_meet or is_either_whole):
        return Outcome.unknown(f"{unfinished}, and it is not known whether they touch the same bytes")
    return Outcome.violated(earlier)


def _may_not_touch(use: Use) -> bool:
    return use.is_doubtful or calls.row_of(use.event).returns is Returns.VIEW_OR_COPY


def _surely_writes(use: Use) -> bool:
    """A broadcast writes on every rank but one, and so does whatever is the first to be given a new buffer."""
    is_broadcast = calls.is_call_of(use.event, "_c10d_functional.broadcast_")
    is_new = use.lifetime.origin is not None and use.lifetime.uses[:1] == [use]
    return use.writes and (
        use.role is not Role.UNKNOWN or is_broadcast or (is_new and isinstance(use.event, ExternCall))
    )
