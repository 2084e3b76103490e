"""Sentences that several formats share. They are not yet escaped."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple

from tritonlint.report.view import View
from tritonlint.results import Access, Finding, Report, Verification


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def verification_text(verification: Verification) -> str:
    return f"{verification.status}: {verification.detail}" if verification.detail else verification.status


def details(finding: Finding) -> list[tuple[str, str]]:
    """What is known beyond the message and the places, as (label, text)."""
    labelled = [
        ("kernel", finding.kernel),
        ("ATen ops", ", ".join(finding.aten_ops)),
        ("user code", finding.user_source),
        ("help", finding.help),
        ("verify", finding.verification and verification_text(finding.verification)),
    ]
    return [(label, text) for label, text in labelled if text]


def description(finding: Finding) -> list[str]:
    """The whole finding as lines, for tools that show the source themselves."""
    return [
        finding.message,
        *(f"line {place.line}: {place.label}" for place in finding.related),
        *(f"{label}: {text}" for label, text in details(finding)),
    ]


class Remark(NamedTuple):
    """What a run has to say besides its findings."""

    kind: Literal["unknown", "skipped", "note"]
    path: str
    text: str
    line: int | None = None

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


def remarks(report: Report, view: View) -> list[Remark]:
    listed = ((file.path, access) for file in report.files for access in file.listed if access.verdict == "unknown")
    # An access stands once, however many launches leave it undecided for the same reason.
    unknown = dict.fromkeys(listed if view.show_unknown else ())
    return [
        *(Remark("unknown", path, unknown_text(access), access.line) for path, access in unknown),
        *(Remark("skipped", skip.path, skip.reason) for skip in report.skipped),
        *(Remark("note", path, note) for path, note in _notes(report)),
    ]


def unknown_text(access: Access) -> str:
    through = f" through {access.pointer}" if access.pointer else ""
    return f"{access.kind}{through} in {access.kernel}: {access.reason}"


def _notes(report: Report) -> list[tuple[str, str]]:
    """Each distinct note with the first path that has it. One note can apply to every file of a large cache."""
    paths: dict[str, list[str]] = {}
    for file in report.files:
        for note in file.notes:
            paths.setdefault(note, []).append(file.path)
    return [
        (first, f"{note} (also in {counted(len(others), 'other file')})" if others else note)
        for note, (first, *others) in paths.items()
    ]


def summary(report: Report, baselined: int = 0) -> str:
    unlaunched = sum(file.kernels_without_launch for file in report.files)
    accesses = report.accesses
    read = [
        counted(len(report.files), "file"),
        counted(report.kernels, "kernel") + (f" ({unlaunched:,} without a launch)" if unlaunched else ""),
        counted(report.launches, "launch", "launches"),
    ]
    if report.skipped:
        read.append(f"{len(report.skipped):,} skipped")
    verdicts = (
        f"{counted(sum(accesses.values()), 'access', 'accesses')}: {accesses['proved']:,} proved, "
        f"{accesses['proved_at_example']:,} proved at example sizes, "
        f"{accesses['violated']:,} violated, {accesses['unknown']:,} unknown"
    )
    return f"{', '.join(read)}; {verdicts}; {_findings_summary(report.findings, baselined)}"


def _findings_summary(findings: list[Finding], baselined: int) -> str:
    severities = Counter(finding.severity for finding in findings)
    text = ", ".join(counted(number, severity) for severity, number in sorted(severities.items()))
    text = text or ("no new findings" if baselined else "no findings")
    statuses = Counter(finding.verification.status for finding in findings if finding.verification)
    asides = [f"{number:,} {status}" for status, number in sorted(statuses.items())]
    if baselined:
        asides.append(f"{baselined:,} hidden by the baseline")
    return f"{text} ({', '.join(asides)})" if asides else text
