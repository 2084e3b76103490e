"""Checks that every use of a freed block has finished before a buffer that may get the block is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.dataflow.allocator import Allocator, Block, Freed
from tritonlint.analysis.dataflow.history import History, Use, excludes
from tritonlint.analysis.dataflow.ordering import Backlog, Moment, Ordering
from tritonlint.analysis.dataflow.workers import CallersStream, Worker
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import Event, Return
from tritonlint.rules.base.claims import Claim, GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.missing_sync.wording import RULE, TOO_MANY, freed_issue
from tritonlint.verdicts import PROVED, Outcome


class _Heir(NamedTuple):
    """A new block and a first write to it."""

    block: Block
    write: Use
    allocated_at: Event
    at: Moment  # when the write starts


def check_freed_blocks(history: History, ordering: Ordering) -> Iterator[GraphClaim | Issue]:
    allocator, position = Allocator(history, ordering), ordering.position
    # The next block to be freed is the last of this list.
    freed = sorted(allocator.freed_uses(), key=lambda use: position[use.earliest], reverse=True)
    pools: dict[Worker, Backlog[Freed]] = defaultdict(lambda: Backlog(ordering))
    users: dict[Worker, set[Worker]] = defaultdict(set)  # of the free blocks in each pool

    def free_before(event: Event) -> None:
        while freed and position[freed[-1].earliest] < position[event]:
            use, block, _, _ = item = freed.pop()
            pools[block.pool].add(ordering.end_of(use), item)
            users[block.pool].add(ordering.worker_of(use))

    for heir in sorted(_heirs(allocator, ordering), key=lambda heir: position[heir.allocated_at]):
        free_before(heir.allocated_at)
        if users[heir.block.pool] - {heir.at.worker}:
            yield from _judge(history, ordering, heir, pools[heir.block.pool])
    for end in history.graph.all(Return):
        free_before(end)
        for pool, backlog in pools.items():
            if isinstance(pool, CallersStream) and users[pool] - {pool}:
                outcome = _at_return(ordering, backlog, Moment(pool, end))
                yield GraphClaim(RULE, end, end.site, Claim(outcome.verdict, outcome.reason, "return", None), pool)


def _heirs(allocator: Allocator, ordering: Ordering) -> Iterator[_Heir]:
    """What a loop allocates comes twice: where it stands, and after the loop's last step, as in the next round."""
    for block, write in allocator.first_writes():
        start = ordering.start_of(write)
        yield _Heir(block, write, block.origin, start)
        if block.origin.scope.loops:
            end = ordering.end_of_loop(block.origin)
            yield _Heir(block, write, ordering.after(end), Moment(start.worker, end))


def _judge(history: History, ordering: Ordering, heir: _Heir, pool: Backlog[Freed]) -> Iterator[GraphClaim | Issue]:
    yield _claim(heir, PROVED)
    for freed in pool.unfinished(heir.at):
        outcome = _decide(history, ordering, freed, heir) if freed else Outcome.unknown(TOO_MANY)
        yield _claim(heir, outcome)
        if freed and outcome.is_violated:
            yield freed_issue(history, ordering, freed, heir.write)
            return


def _claim(heir: _Heir, outcome: Outcome[object]) -> GraphClaim:
    return claim_on_use(RULE, heir.write, outcome.verdict, outcome.reason)


def _decide(history: History, ordering: Ordering, freed: Freed, heir: _Heir) -> Outcome[Freed]:
    use, write = freed.use, heir.write
    is_next_round = heir.allocated_at is not heir.block.origin
    is_finished = ordering.is_finished(use, heir.at)
    if is_finished or (not is_next_round and excludes(use.event.scope, write.event.scope)):
        return PROVED
    unfinished = f"{use.actor} may still use a freed block"
    if is_next_round:
        return Outcome.unknown(f"{unfinished}, which it may be given in the loop's next iteration")
    if is_finished is None or history.may_wait_between(use.step - 1, write.step):
        return Outcome.unknown(f"{unfinished}, unless something waits for it that is not known to")
    if freed.latest is None or ordering.position[freed.latest] > ordering.position[heir.allocated_at]:
        return Outcome.unknown(f"{use.actor} may still use a block that it may be given, if nothing else holds that")
    is_sure = heir.block.is_own and not write.is_doubtful and Role.UNKNOWN not in (use.role, write.role)
    if not is_sure or not freed.block.takes(heir.block):
        return Outcome.unknown(f"{unfinished}, and it is not known whether the allocator hands that out here")
    return Outcome.violated(freed)


def _at_return(ordering: Ordering, pool: Backlog[Freed], at: Moment) -> Outcome[Freed]:
    """The caller goes on to allocate too."""
    for freed in pool.unfinished(at):
        if freed is None or not ordering.is_finished(freed.use, at):
            actor = freed.use.actor if freed else "another stream"
            return Outcome.unknown(f"{actor} may still use a block that the caller's next tensor may be given")
    return PROVED
