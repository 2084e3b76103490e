"""Sentences that several formats share. They are not yet escaped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import PureWindowsPath
from textwrap import indent
from typing import Literal, NamedTuple

from tritonlint.report.model_place import recorded_place
from tritonlint.report.view import Presentation
from tritonlint.results import Access, Finding, Place, Report, Verification, counted
from tritonlint.verdicts import Verdict

_VERDICT_WORDS = {verdict.value: verdict.value for verdict in Verdict} | {
    "proved_at_example": "proved at example sizes"
}
_CONSEQUENCES = {
    "corrupted-memory": "corrupted memory",
    "wrong-numbers": "silently wrong numbers",
    "crash": "crash",
    "will-not-compile": "compile error",
}


def verification_text(verification: Verification) -> str:
    return f"{verification.status}: {verification.detail}" if verification.detail else verification.status


def headline(finding: Finding) -> str | None:
    """What happens, and where."""
    if finding.consequence is None:
        return None
    what = ("risk of " if finding.severity == "warning" else "") + _CONSEQUENCES[finding.consequence]
    if model := recorded_place(finding):
        return f"{what} at {PureWindowsPath(model.path).name}:{model.line}"  # which takes either slash
    return f"{what} in {finding.kernel}" if finding.kernel else what


def full_message(finding: Finding) -> str:
    return ": ".join(filter(None, (headline(finding), finding.message)))


def details(finding: Finding) -> list[tuple[str, str]]:
    """What is known beyond the message and the places, as (label, text)."""
    labelled = [
        ("program", finding.program),
        ("user code", finding.user_source),
        *(("fused with", source) for source in finding.fused_with),
        ("kernel", finding.kernel),
        ("ATen ops", ", ".join(finding.aten_ops)),
        ("help", finding.help),
        ("verify", finding.verification and verification_text(finding.verification)),
    ]
    return [(label, text) for label, text in labelled if text]


def description(finding: Finding) -> list[str]:
    """The whole finding as lines, for tools that show the source themselves."""
    return [
        full_message(finding),
        *(f"{_line_of(place)}: {place.label}" for place in finding.related),
        *detail_lines(finding),
    ]


def detail_lines(finding: Finding) -> list[str]:
    reproducer = ["reproduce:", *indent(finding.reproducer, "    ").splitlines()] if finding.reproducer else []
    return [*(f"{label}: {text}" for label, text in details(finding)), *reproducer]


def _line_of(place: Place) -> str:
    return f"{place.path}:{place.line}" if place.path else f"line {place.line}"


class Remark(NamedTuple):
    """What a run has to say besides its findings."""

    kind: Literal["unknown", "unanswered", "skipped", "internal error", "note"]
    path: str  # empty for the run as a whole
    text: str
    line: int | None = None

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path or "tritonlint"

    def fails(self, view: Presentation) -> bool:
        is_doubt = self.kind in ("unknown", "unanswered") and view.fails_on_unknown
        return is_doubt or self.kind == "internal error" or (self.kind == "skipped" and view.strict)


def remarks(report: Report, view: Presentation) -> list[Remark]:
    listed = ((file.path, access) for file in report.files for access in file.listed if access.verdict == "unknown")
    # An access stands once, however many launches leave it undecided for the same reason.
    unknown = dict.fromkeys(listed if view.show_unknown else ())
    return [
        *(Remark("unknown", access.path or path, unknown_text(access), access.line) for path, access in unknown),
        *(Remark("internal error" if skip.internal else "skipped", skip.path, skip.reason) for skip in report.skipped),
        *(Remark("unanswered", *each) for each in _once((file.path, file.unanswered) for file in report.files)),
        *(Remark("note", *each) for each in _once((file.path, file.notes) for file in report.files)),
        *(Remark("note", "", note) for note in report.notes),
    ]


def unknown_text(access: Access) -> str:
    through = f" through {access.pointer}" if access.pointer else ""
    claim = f"{access.rule} at the " if access.rule else ""
    kernel = f" in {access.kernel}" if access.kernel else ""
    return f"{claim}{access.kind}{through}{kernel}: {access.reason}"


def _once(notes_by_path: Iterable[tuple[str, list[str]]]) -> list[tuple[str, str]]:
    """Each distinct note with the first path that has it. One note can apply to every file of a large cache."""
    paths: dict[str, list[str]] = {}
    for path, notes in notes_by_path:
        for note in notes:
            paths.setdefault(note, []).append(path)
    return [
        (first, f"{note} (also in {counted(len(others), 'other file')})" if others else note)
        for note, (first, *others) in paths.items()
    ]


def summary(report: Report, baselined: int = 0) -> str:
    unlaunched = report.kernels_without_launch
    accesses = report.accesses
    read = [
        counted(len(report.files), "file"),
        counted(report.kernels, "kernel") + (f" ({unlaunched:,} without a launch)" if unlaunched else ""),
        counted(report.launches, "launch", "launches"),
    ]
    if report.skipped:
        read.append(f"{len(report.skipped):,} skipped")
    counts = [f"{accesses[name]:,} {words}" for name, words in _VERDICT_WORDS.items()]
    verdicts = f"{counted(sum(accesses.values()), 'access', 'accesses')}: {', '.join(counts)}"
    claims = sum(map(Counter, report.claims.values()), Counter[str]())
    if claims:
        counts = [f"{claims[name]:,} {words}" for name, words in _VERDICT_WORDS.items() if claims[name]]
        verdicts += f"; {counted(claims.total(), 'other claim')}: {', '.join(counts)}"
    is_any_violated = bool(accesses["violated"] or claims["violated"])
    return f"{', '.join(read)}; {verdicts}; {_findings_summary(report, baselined, is_any_violated)}"


def _findings_summary(report: Report, baselined: int, is_any_violated: bool) -> str:
    """Says why, wherever the findings seem to disagree with the verdicts."""
    severities = Counter(finding.severity for finding in report.findings)
    if severities:
        text = ", ".join(counted(number, severity) for severity, number in sorted(severities.items()))
        text += "" if is_any_violated else " outside these counts"
    elif baselined:
        text = "no new findings"
    elif is_any_violated:
        text = "no findings but those ignored"
    else:
        text = "no findings" if any(report.accesses.values()) else "no findings, and no access was judged"
    statuses = Counter(finding.verification.status for finding in report.findings if finding.verification)
    asides = [f"{number:,} {status}" for status, number in sorted(statuses.items())]
    if baselined:
        asides.append(f"{baselined:,} hidden by the baseline")
    return f"{text} ({', '.join(asides)})" if asides else text
