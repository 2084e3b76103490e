"""uninitialized-read: a load, an atomic or an extern call uses bytes that nothing wrote."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History
from tritonlint.rules.base.claims import Accusation, Claim, Standing, Verdict
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.base.unwritten import judge_uses

_RULE = "uninitialized-read"


@checks_history
def check(history: History) -> Iterator[Claim | Accusation]:
    if history.graph.is_lone_launch:
        return
    yield from judge_uses(_RULE, history, (use for use in history.in_order if use.reads and not use.is_returned))
    for launch, touch in history.unbound:
        if touch.kind == "load":
            verdict = Verdict(Standing.UNKNOWN, "the buffer that it reads is not known", touch.kind, touch.parameter)
            yield Claim(_RULE, launch, touch.site, verdict)
