"""Decides whether a report passes. Linting, `run`, `diff` and the pytest plugin all ask here."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.config import Config
from tritonlint.results import Report, counted
from tritonlint.sweep.folder import NOT_RUN
from tritonlint.value_verdicts import RULE as RULE_ON_VALUES
from tritonlint.verdicts import Verdict


class Decision(NamedTuple):
    status: int  # 0 passes, 1 fails, and 2 is a report that says nothing, or that our own fault left incomplete
    reasons: list[str]  # what fails besides findings


def decide(report: Report, config: Config) -> Decision:
    """The report must hold only the findings that count: those selected, and not in a baseline."""
    decision = decide_on_contents(report, config)
    if decision.status < 2 and config.fail_on != "unknown" and _has_only_skips(report):
        return Decision(2, ["generated code was skipped, and nothing was checked"])
    return decision


def decide_on_contents(report: Report, config: Config) -> Decision:
    """Decide by the findings and gaps that a report lists, however little else it has."""
    if failures := sum(skip.internal for skip in report.skipped):
        return Decision(2, [f"{counted(failures, 'internal error')} left the report incomplete"])
    reasons = list(_unchecked(report, config))
    fails = reasons or any(map(config.fails, report.findings))
    return Decision(1 if fails else 0, reasons)


def _has_only_skips(report: Report) -> bool:
    """Whether code was skipped and nothing was decided. A wrapper that has no kernel is checked by its claims alone."""
    counts = [report.accesses, *(() if report.kernels else report.claims.values())]
    decided = any(number for count in counts for verdict, number in count.items() if verdict != Verdict.UNKNOWN)
    return bool(report.skipped) and not decided and not report.findings


def not_compiled(report: Report) -> int:
    """Count the programs that an interrupted sweep did not get to."""
    return sum(bool(skip.program) and skip.reason.endswith(NOT_RUN) for skip in report.skipped)


def _unchecked(report: Report, config: Config) -> Iterator[str]:
    """Name what was left unchecked, as far as the settings make that a failure."""
    if left_out := not_compiled(report):
        yield f"the sweep was interrupted before {counted(left_out, 'program')}"
    if report.skipped and config.fails_on_skips:
        yield f"{len(report.skipped):,} skipped"
    if config.fail_on != "unknown":
        return
    if unknown := report.accesses[Verdict.UNKNOWN]:
        yield counted(unknown, "unknown access", "unknown accesses")
    for rule, counts in report.claims.items():
        if counts[Verdict.UNKNOWN] and config.selects(rule):
            yield counted(counts[Verdict.UNKNOWN], f"unknown {rule} claim")
    if (uncompared := report.value_counts["unknown"]) and config.selects(RULE_ON_VALUES):
        yield f"{counted(uncompared, 'graph')} whose values were not compared"
    if report.coverage and (reads := len(report.coverage.unknown_reads)):
        yield f"{counted(reads, 'line')} that read an unknown value"
    if report.kernels_without_launch:
        yield f"{counted(report.kernels_without_launch, 'kernel')} without a launch"
    if unanswered := sum(len(file.unanswered) for file in report.files):
        yield f"{counted(unanswered, 'question')} left unanswered"
    if not any(report.accesses.values()):
        yield "no access was checked"
