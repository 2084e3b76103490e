"""unwritten-output: the wrapper returns bytes that nothing wrote."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History
from tritonlint.rules.base.claims import GraphClaim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.base.unwritten import judge_uses


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    return judge_uses("unwritten-output", history, (use for use in history.in_order if use.is_returned))
