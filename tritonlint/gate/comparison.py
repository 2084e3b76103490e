"""Compare two runs, and decide whether the later one is worse."""

from __future__ import annotations

from dataclasses import dataclass

from tritonlint.config import Config
from tritonlint.gate.changed_findings import changed_findings
from tritonlint.gate.lost_proofs import LostProof, lost_proofs
from tritonlint.results import Finding, Report


@dataclass(frozen=True)
class Comparison:
    before: Report
    after: Report
    new: list[Finding]
    fixed: list[Finding]
    unchanged: int
    lost_proofs: list[LostProof]
    is_worse: bool


def compare(before: Report, after: Report, config: Config) -> Comparison:
    """Both reports must list their accesses."""
    new, fixed, unchanged = changed_findings(before.findings, after.findings)
    lost = lost_proofs(before.files, after.files)
    is_worse = (
        any(map(config.fails, new))
        or (bool(lost) and config.fail_on == "warning")  # a lost proof shows no fault, so it weighs as a warning
        or (bool(after.skipped) and config.strict)
    )
    return Comparison(before, after, new, fixed, unchanged, lost, is_worse)
