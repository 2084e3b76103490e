"""missing-sync: a buffer is used while a stream, a collective or a queued copy may still be at work on it.

A **worker** is a stream, the host or a collective. Two uses of the same bytes by different workers are **rivals** if
either writes. If a side stream fills `buf0` and the main stream then reads it, a wait must order the two.

`rivals.py` checks the uses of one storage, and `freed.py` those of two storages that the allocator may put in one
place. `wording.py` makes the findings.
"""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.ordering import Ordering
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.claims import GraphClaim, claim_on_use, claims_on_lost_views
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.missing_sync.freed import check_freed_blocks
from tritonlint.rules.missing_sync.rivals import check_rivals
from tritonlint.rules.missing_sync.wording import RULE
from tritonlint.verdicts import Verdict


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    if not history.has_workers:
        return
    try:
        ordering = Ordering(history)
    except LimitExceeded as error:
        yield from (claim_on_use(RULE, use, Verdict.UNKNOWN, str(error)) for use in history.in_order)
        return
    yield from check_rivals(history, ordering)
    yield from check_freed_blocks(history, ordering)
    yield from claims_on_lost_views(RULE, history)
