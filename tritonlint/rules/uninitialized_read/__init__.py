"""uninitialized-read: a load, an atomic or an extern call uses bytes that nothing wrote."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History
from tritonlint.rules.base.claims import Claim, GraphClaim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.base.unwritten import judge_uses
from tritonlint.verdicts import Verdict

_RULE = "uninitialized-read"


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    if history.graph.is_lone_launch:  # what came before a recorded launch is not known
        return
    yield from judge_uses(_RULE, history, (use for use in history.in_order if use.reads and not use.is_returned))
    for launch, touch in history.unbound:
        if touch.kind == "load":
            claim = Claim(Verdict.UNKNOWN, "the buffer that it reads is not known", touch.kind, touch.parameter)
            yield GraphClaim(_RULE, launch, touch.site, claim)
