"""Compares two runs, and decides whether the later one is worse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tritonlint.config import Config
from tritonlint.gate.baseline import new_findings
from tritonlint.gate.changed_findings import changed_findings
from tritonlint.gate.changed_values import Outcome, as_finding, is_fixed
from tritonlint.gate.decision import decide_on_contents, not_compiled
from tritonlint.gate.lost_proofs import LostProof, weaker_verdicts
from tritonlint.gate.occurrences import Counts
from tritonlint.results import Finding, Report, counted
from tritonlint.verdicts import Verdict

if TYPE_CHECKING:
    from tritonlint.sweep.reach import Reach
    from tritonlint.sweep.shards import Shard
    from tritonlint.value_verdicts import GraphVerdict
    from tritonlint.values.compare.verdicts import PairVerdict


@dataclass(frozen=True)
class Comparison:
    """The result of `tritonlint diff`. Its `status` is the command's exit status."""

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
    outcomes: dict[int, Outcome] = field(default_factory=dict)  # of the differences that pass, by place in `values`
    accepted: int = 0  # new findings that a baseline hides
    reach: Reach | None = None  # None unless both sides are sweeps

    @property
    def differing(self) -> list[PairVerdict]:
        """The pairs whose values differ, and are neither fixed nor accepted."""
        return [pair for at, pair in enumerate(self.values or ()) if pair.witness and at not in self.outcomes]

    @property
    def is_undecided(self) -> bool:
        """Whether some values were not compared, or some of the change to torch was not run."""
        return bool(self.uncompared or (self.reach and not self.reach.is_whole))

    @property
    def is_worse(self) -> bool:
        return self.status == 1

    @property
    def has_regressed(self) -> bool:
        """Whether anything got worse, even if the settings let that pass."""
        more_skips = len(self.after.skipped) > len(self.before.skipped)
        return bool(self.differing or self.new or self.lost_proofs or self.weakened_proofs or more_skips)

    @property
    def uncompared(self) -> int:
        """How many graphs may have changed their values, for all that is known."""
        return sum(pair.verdict == "unknown" for pair in self.values or ())


def compare(before: Report, after: Report, config: Config, known: Counts | None = None) -> Comparison:
    """Compare two reports, both of which must list their accesses. `known` is a baseline of what may be new."""
    new: list[Finding] = []
    fixed: list[Finding] = []
    weaker: list[LostProof] = []
    unchanged = 0
    for earlier, later in _by_program(before, after):
        changed = changed_findings(earlier.findings, later.findings)
        new += changed.new
        fixed += changed.fixed
        unchanged += changed.unchanged
        weaker += weaker_verdicts(earlier.files, later.files)
    unknown_to_baseline = new_findings(known, new) if known else new
    accepted = [finding for finding in new if finding not in unknown_to_baseline] if known else []
    new = unknown_to_baseline
    lost = [proof for proof in weaker if proof.after.access.verdict == Verdict.UNKNOWN]
    weakened = [proof for proof in weaker if proof.after.access.verdict != Verdict.UNKNOWN]

    # An internal error on the earlier side leaves the comparison as incomplete as one on the later.
    skipped = after.skipped + [skip for skip in before.skipped if skip.internal]
    status, reasons = decide_on_contents(replace(after, findings=new, skipped=skipped), config)
    reasons += _lost_code(before, after)
    if status == 0 and (broken := _now_violated(weakened, after, accepted, config)):
        reasons.append(f"{counted(broken, 'proved access', 'proved accesses')} became violated")
    # A lost proof shows no fault, so it weighs as a warning.
    if reasons or (lost and config.fail_on != "error"):
        status = max(status, 1)
    return Comparison(before, after, new, fixed, unchanged, lost, weakened, status, reasons, accepted=len(accepted))


def with_values(
    comparison: Comparison,
    values: list[PairVerdict],
    config: Config,
    references: tuple[Sequence[GraphVerdict], Sequence[GraphVerdict]] = ((), ()),
    known: Counts | None = None,
) -> Comparison:
    """Add the verdicts of `--values` to a comparison, and decide again.

    `references` says, for each side, whether the graphs that differ agree with their ATen graphs or with eager mode.
    """
    reasons, status = list(comparison.reasons), comparison.status
    outcomes: dict[int, Outcome] = {}
    differences = {}
    for at, pair in enumerate(values):
        if pair.witness and is_fixed(pair, *references):
            outcomes[at] = "fixed"
        elif pair.witness:
            differences[at] = as_finding(pair)
    failing = new_findings(known, list(differences.values())) if known else list(differences.values())
    outcomes |= {at: "accepted" for at, finding in differences.items() if finding not in failing}
    if failing:
        status = max(status, 1)
    if lost := sum(pair.is_lost for pair in values):
        reasons.append(f"AFTER lacks {counted(lost, 'graph')} of BEFORE, or cannot be read there")
        status = max(status, 1)
    if failures := sum(pair.is_our_fault for pair in values):
        reasons.append(f"{counted(failures, 'internal error')} left values uncompared")
        status = 2
    elif config.fail_on == "unknown" and (unknown := sum(pair.verdict == "unknown" for pair in values)):
        reasons.append(f"the values of {counted(unknown, 'graph')} were not compared")
        status = max(status, 1)
    return replace(comparison, values=values, outcomes=outcomes, reasons=reasons, status=status)


def with_sweeps(
    comparison: Comparison, reach: Reach | None, missing: dict[str, list[Shard]], config: Config
) -> Comparison:
    """Add what only sweeps can tell: the changed lines that were not run, and the shards that each side lacks."""
    reasons = [f"{side} lacks shard {shard.number}/{shard.of}" for side, shards in missing.items() for shard in shards]
    if reach and not reach.is_whole and config.fail_on == "unknown":
        reasons.append("some of the change to torch was not run")
    status = max(comparison.status, 1) if reasons else comparison.status
    return replace(comparison, reach=reach, reasons=[*comparison.reasons, *reasons], status=status)


def _now_violated(weakened: list[LostProof], after: Report, accepted: list[Finding], config: Config) -> int:
    """Count the proofs that a failing finding broke, although it was paired with a finding of the earlier run."""
    findings = [finding for finding in after.findings if config.fails(finding) and finding not in accepted]
    failing = {(finding.path, finding.kernel or "") for finding in findings}
    return sum(
        now.access.verdict == Verdict.VIOLATED and (now.path, now.access.kernel) in failing for _, now in weakened
    )


def _lost_code(before: Report, after: Report) -> Iterator[str]:
    """Name what one side has and the other does not show, so that the two cannot be compared there."""
    if left_out := not_compiled(before):
        yield f"the sweep of BEFORE was interrupted before {counted(left_out, 'program')}"
    broken = _failed_programs(after) - _failed_programs(before)
    if not not_compiled(after):
        yield from (f"{program} no longer compiles" for program in sorted(broken))
    if _programs_in(after) and (absent := _programs_in(before) - _programs_in(after)):
        yield f"AFTER lacks {counted(len(absent), 'program')} of BEFORE"
    old_skips, new_skips = (sum(not skip.program for skip in report.skipped) for report in (before, after))
    if new_skips > old_skips and _steps_in(after) < _steps_in(before):
        yield "code of AFTER cannot be read, so it was not compared"


def _steps_in(report: Report) -> int:
    return sum(file.launches + file.extern_calls + file.custom_calls + file.cpu_kernels for file in report.files)


def _failed_programs(report: Report) -> set[str]:
    return {skip.program for skip in report.skipped if skip.program}


def _programs_in(report: Report) -> set[str]:
    return {file.program for file in report.files if file.program} | _failed_programs(report)


def _by_program(before: Report, after: Report) -> list[tuple[Report, Report]]:
    """Split two sweeps into a pair of reports for each program. Anything else is compared as a whole."""
    if not all(any(file.program for file in report.files) for report in (before, after)):
        return [(before, after)]
    pairs = defaultdict[str | None, tuple[Report, Report]](lambda: (Report(), Report()))
    for side, report in enumerate((before, after)):
        for file in report.files:
            pairs[file.program][side].files.append(file)
        for finding in report.findings:
            pairs[finding.program][side].findings.append(finding)
    return list(pairs.values())
