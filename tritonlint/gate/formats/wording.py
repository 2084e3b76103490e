"""Sentences that the formats share. They hold nothing from the input."""

from __future__ import annotations

from tritonlint.gate.comparison import Comparison
from tritonlint.report.wording import counted
from tritonlint.results import Report


def verdict(comparison: Comparison) -> str:
    return "worse" if comparison.is_worse else "not worse"


def changes(comparison: Comparison) -> str:
    errors = sum(finding.severity == "error" for finding in comparison.new)
    parts = [
        counted(errors, "new error"),
        counted(len(comparison.new) - errors, "new warning"),
        f"{len(comparison.fixed):,} fixed",
        f"{comparison.unchanged:,} unchanged",
        f"{counted(len(comparison.lost_proofs), 'access', 'accesses')} no longer proved",
    ]
    if comparison.after.skipped:
        parts.append(f"{len(comparison.after.skipped):,} skipped")
    return ", ".join(parts)


def sides(comparison: Comparison) -> list[tuple[str, Report]]:
    return [("before", comparison.before), ("after", comparison.after)]
