"""missing-sync: a buffer is used while a stream, a collective or a queued copy may still be at work on it.

A **worker** is a stream, the host or a collective. Two uses of the same bytes by different workers are **rivals** if
either writes. If a side stream fills `buf0` and the main stream then reads it, a wait must order the two.

`rivals.py` checks the uses of one storage, and `freed.py` those of two storages that the allocator may put in one
place. `wording.py` makes the findings.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import chain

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

# One missing wait can leave thousands of uses unordered. Those past this many make one more finding between them.
_MOST_FINDINGS = 50


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    if not history.has_workers:
        return
    try:
        ordering = Ordering(history)
    except LimitExceeded as error:
        yield from (claim_on_use(RULE, use, Verdict.UNKNOWN, str(error)) for use in history.in_order)
        return
    causes: set[Hashable] = set()
    for result in chain(check_rivals(history, ordering), check_freed_blocks(history, ordering)):
        if isinstance(result, Issue) and len(causes) >= _MOST_FINDINGS and result.cause not in causes:
            result.cause = result.severity
        elif isinstance(result, Issue):
            causes.add(result.cause)
        yield result
    yield from claims_on_lost_views(RULE, history)
