"""The sentences that the formats of `diff` share. They hold nothing from the input."""

from __future__ import annotations

from collections import Counter

from tritonlint.gate.comparison import Comparison
from tritonlint.gate.lost_proofs import LostProof
from tritonlint.results import Report, counted


def verdict(comparison: Comparison) -> str:
    if comparison.is_undecided and comparison.status < 2 and not (comparison.is_worse and comparison.has_regressed):
        return "undecided"
    if comparison.status:
        return "worse" if comparison.is_worse else "not known"
    return "worse, though not enough to fail" if comparison.has_regressed else "not worse"


def changes(comparison: Comparison) -> str:
    errors = sum(finding.severity == "error" for finding in comparison.new)
    violated = sum(now.access.verdict == "violated" for _, now in comparison.weakened_proofs)
    parts = [
        counted(errors, "new error"),
        counted(len(comparison.new) - errors, "new warning"),
        f"{len(comparison.fixed):,} fixed",
        f"{comparison.unchanged:,} unchanged",
        f"{counted(len(comparison.lost_proofs) + violated, 'access', 'accesses')} no longer proved",
    ]
    if at_example := len(comparison.weakened_proofs) - violated:
        parts.append(f"{at_example:,} now proved only at example sizes")
    outcomes = Counter(comparison.outcomes.values())
    if outcomes["fixed"]:
        parts.insert(0, f"{counted(outcomes['fixed'], 'graph')} fixed")
    if accepted := outcomes["accepted"] + comparison.accepted:
        parts.append(f"{accepted:,} accepted by the baseline")
    if comparison.reach and comparison.reach.not_run:
        parts.insert(0, f"{counted(len(comparison.reach.not_run), 'changed line')} not run")
    if comparison.uncompared:
        parts.insert(0, f"{counted(comparison.uncompared, 'graph')} not compared")
    if differing := len(comparison.differing):
        parts.insert(0, f"{counted(differing, 'graph')} with other values")
    if comparison.after.skipped:
        parts.append(f"{len(comparison.after.skipped):,} skipped")
    return ", ".join(parts)


def proof_sections(comparison: Comparison) -> dict[str, list[LostProof]]:
    """Return the lost proofs under their sections' titles. A violated access is left to its finding."""
    at_example = [proof for proof in comparison.weakened_proofs if proof.after.access.verdict != "violated"]
    return {"Proved before, unknown now": comparison.lost_proofs, "Now proved only at the example sizes": at_example}


def sides(comparison: Comparison) -> list[tuple[str, Report]]:
    return [("before", comparison.before), ("after", comparison.after)]
