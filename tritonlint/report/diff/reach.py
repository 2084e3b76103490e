"""Puts into words how much of a change to Inductor two sweeps have run."""

from __future__ import annotations

from tritonlint.report.diff.values import Quote
from tritonlint.results import counted
from tritonlint.sweep.reach import Reach

TITLE = "Changed lines that no program ran"
ADVICE = "To look for programs that run them: tritonlint sweep --out AFTER --reach BEFORE --hunt 10m"


def lines_not_run(reach: Reach | None, quote: Quote) -> list[str]:
    return [
        quote(f"torch/_inductor/{line.file}:{line.line}")
        + (" (removed)" if line.side == "before" else "")
        + f": {quote(line.source)}"
        for line in (reach.not_run if reach else ())
    ]


def totals(reach: Reach) -> str:
    text = f"{counted(reach.changed, 'changed line')}, {len(reach.not_run):,} not run" if reach.changed else "unchanged"
    return text + ("; other files of torch changed, and what ran of them is not known" if reach.changed_outside else "")
