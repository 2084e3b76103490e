"""Whether a report passes: the one decision behind linting, `run`, `diff` and the pytest plugin."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.config import Config
from tritonlint.results import Report, counted


class Decision(NamedTuple):
    status: int  # 0 passes, 1 fails, and 2 is a report that a fault of tritonlint's own left incomplete
    reasons: list[str]  # what fails besides findings


def decide(report: Report, config: Config) -> Decision:
    """The report must hold only the findings that count: those selected, and not in a baseline."""
    if failures := sum(skip.internal for skip in report.skipped):
        return Decision(2, [f"{counted(failures, 'internal error')} left the report incomplete"])
    reasons = list(_doubts(report, config))
    return Decision(int(bool(reasons) or any(map(config.fails, report.findings))), reasons)


def _doubts(report: Report, config: Config) -> Iterator[str]:
    if report.skipped and config.fails_on_skips:
        yield f"{len(report.skipped):,} skipped"
    if config.fail_on != "unknown":
        return
    if unknown := report.accesses["unknown"]:
        yield counted(unknown, "unknown access", "unknown accesses")
    for rule, counts in report.claims.items():
        if counts["unknown"] and config.selects(rule):
            yield counted(counts["unknown"], f"unknown {rule} claim")
    if report.kernels_without_launch:
        yield f"{counted(report.kernels_without_launch, 'kernel')} without a launch"
    if unanswered := sum(len(file.unanswered) for file in report.files):
        yield f"{counted(unanswered, 'question')} left unanswered"
    if not any(report.accesses.values()):
        yield "no access was judged"
