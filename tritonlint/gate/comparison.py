"""Compare two runs, and decide whether the later one is worse."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tritonlint.config import Config
from tritonlint.gate.changed_findings import changed_findings
from tritonlint.gate.decision import decide
from tritonlint.gate.lost_proofs import LostProof, weaker_verdicts
from tritonlint.results import Finding, Report, counted

if TYPE_CHECKING:
    from tritonlint.values.compare.verdicts import PairVerdict


@dataclass(frozen=True)
class Comparison:
    before: Report
    after: Report
    new: list[Finding]
    fixed: list[Finding]
    unchanged: int
    lost_proofs: list[LostProof]  # proved before, and now unknown
    weakened_proofs: list[LostProof]  # proved before, and now violated or proved only at the example
    status: int
    reasons: list[str]  # what fails besides findings and lost proofs
    values: list[PairVerdict] | None = None  # None unless they were compared

    @property
    def is_worse(self) -> bool:
        return self.status == 1

    @property
    def has_regressed(self) -> bool:
        """Whether or not that fails."""
        more_skips = len(self.after.skipped) > len(self.before.skipped)
        differs = any(each.witness for each in self.values or ())
        return bool(differs or self.new or self.lost_proofs or self.weakened_proofs or more_skips)


def compare(before: Report, after: Report, config: Config) -> Comparison:
    """Both reports must list their accesses."""
    new, fixed, unchanged, weaker = list[Finding](), list[Finding](), 0, list[LostProof]()
    for earlier, later in _by_program(before, after):
        changed = changed_findings(earlier.findings, later.findings)
        new, fixed, unchanged = new + changed.new, fixed + changed.fixed, unchanged + changed.unchanged
        weaker += weaker_verdicts(earlier.files, later.files)
    lost = [proof for proof in weaker if proof.after.access.verdict == "unknown"]
    weakened = [proof for proof in weaker if proof.after.access.verdict != "unknown"]

    skipped = after.skipped + [skip for skip in before.skipped if skip.internal]
    status, reasons = decide(replace(after, findings=new, skipped=skipped), config)
    broken = {skip.program for skip in after.skipped} - {skip.program for skip in before.skipped}
    reasons += [f"{program} no longer compiles" for program in sorted(filter(None, broken))]
    programs = [
        {*(each.program for each in side.files), *(each.program for each in side.skipped)} - {None}
        for side in (before, after)
    ]
    if programs[1] and (absent := programs[0] - programs[1]):
        reasons.append(f"AFTER lacks {counted(len(absent), 'program')} of BEFORE")
    fails = reasons or (lost and config.fail_on != "error")  # a lost proof shows no fault, so it weighs as a warning
    return Comparison(before, after, new, fixed, unchanged, lost, weakened, max(status, int(bool(fails))), reasons)


def with_values(comparison: Comparison, values: list[PairVerdict], config: Config) -> Comparison:
    reasons, status = list(comparison.reasons), max(comparison.status, int(any(each.witness for each in values)))
    if failures := sum(each.is_our_fault for each in values):
        reasons, status = [*reasons, f"{counted(failures, 'internal error')} left values uncompared"], 2
    elif config.fail_on == "unknown" and (unknown := sum(each.verdict == "unknown" for each in values)):
        reasons, status = [*reasons, f"the values of {counted(unknown, 'graph')} were not compared"], max(status, 1)
    return replace(comparison, values=values, reasons=reasons, status=status)


def _by_program(*sides: Report) -> list[list[Report]]:
    """Two sweeps are compared program by program."""
    if not all(any(file.program for file in side.files) for side in sides):
        return [list(sides)]
    pairs = defaultdict[str | None, list[Report]](lambda: [Report() for _ in sides])
    for at, side in enumerate(sides):
        for file in side.files:
            pairs[file.program][at].files.append(file)
        for finding in side.findings:
            pairs[finding.program][at].findings.append(finding)
    return list(pairs.values())
