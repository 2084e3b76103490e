"""The sentences that several formats share. They hold text from the input, which each format must escape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath
from textwrap import indent
from typing import Literal, NamedTuple

from tritonlint.report.crashes import crash_line, crashes_summary
from tritonlint.report.model_place import recorded_place
from tritonlint.report.presentation import Presentation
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
    """Say what happens and where, as in "crash at model.py:12". Return None if the consequence is not known."""
    if finding.consequence is None:
        return None
    what = _CONSEQUENCES[finding.consequence]
    if finding.consequence == "wrong-numbers" and (finding.witness or {}).get("elements_outside"):
        what = "wrong numbers or a crash"  # by whether that memory happens to be mapped
    what = f"risk of {what}" if finding.severity == "warning" else what
    if model := recorded_place(finding):
        return f"{what} at {PureWindowsPath(model.path).name}:{model.line}"  # a Windows path takes either slash
    return f"{what} in {finding.kernel}" if finding.kernel else what


def full_message(finding: Finding) -> str:
    return ": ".join(filter(None, (headline(finding), finding.message)))


def details(finding: Finding) -> list[tuple[str, str]]:
    """Return what is known beyond the message and the places, each as a label and its text."""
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
    """Return the whole finding as lines, for tools that show the source themselves."""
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

    kind: Literal["crash", "unknown", "unanswered", "skipped", "internal error", "note"]
    path: str  # empty for the run as a whole
    text: str
    line: int | None = None

    @property
    def where(self) -> str:
        if self.line:
            return f"{self.path}:{self.line}"
        return self.path or "tritonlint"

    def fails(self, presentation: Presentation) -> bool:
        """Return whether this remark fails the run, under the user's options."""
        if self.kind in ("unknown", "unanswered"):
            return presentation.fails_on_unknown
        if self.kind == "skipped":
            return presentation.strict
        return self.kind in ("crash", "internal error")

    def level(self, presentation: Presentation) -> Literal["error", "warning", "note"]:
        if self.fails(presentation):
            return "error"
        return "warning" if self.kind == "skipped" else "note"


def remarks(report: Report, presentation: Presentation) -> list[Remark]:
    listed = ((file.path, access) for file in report.files for access in file.listed if access.verdict == "unknown")
    # An access stands once, however many launches leave it undecided for the same reason.
    unknown = dict.fromkeys(listed if presentation.show_unknown else ())
    unanswered = _once((file.path, file.unanswered) for file in report.files)
    notes = _once((file.path, file.notes) for file in report.files)
    # Whoever asks for values wants to know why they got no answer, so these are listed without --show-unknown.
    uncompared = _once(
        (graph.path, [f"values were not compared: {graph.reason}"])
        for graph in report.values or ()
        if graph.verdict == "unknown" and not graph.is_our_fault
    )
    not_on_gpu = _once(
        (graph.path, [f"values were not compared on the GPU: {graph.on_gpu.removeprefix('unknown: ')}"])
        for graph in report.values or ()
        if graph.on_gpu and graph.on_gpu.startswith("unknown: ")
    )
    return [
        *(
            Remark("crash" if crash.fails else "note", crash.path, crash_line(crash), crash.line)
            for crash in report.crashes
        ),
        *(Remark("unknown", access.path or path, unknown_text(access), access.line) for path, access in unknown),
        *(Remark("unknown", path, text) for path, text in uncompared),
        *(Remark("internal error" if skip.internal else "skipped", skip.path, skip.reason) for skip in report.skipped),
        *(Remark("unanswered", path, text) for path, text in unanswered),
        *(Remark("note", path, text) for path, text in (*notes, *not_on_gpu)),
        *(Remark("note", "", note) for note in report.notes),
    ]


def unknown_text(access: Access) -> str:
    through = f" through {access.pointer}" if access.pointer else ""
    claim = f"{access.rule} at the " if access.rule else ""
    kernel = f" in {access.kernel}" if access.kernel else ""
    return f"{claim}{access.kind}{through}{kernel}: {access.reason}"


def _once(notes_by_path: Iterable[tuple[str, list[str]]]) -> list[tuple[str, str]]:
    """Return each distinct note with the first path that has it. One note can apply to every file of a cache."""
    paths: dict[str, list[str]] = {}
    for path, notes in notes_by_path:
        for note in notes:
            paths.setdefault(note, []).append(path)
    return [
        (first, f"{note} (also in {counted(len(others), 'other file')})" if others else note)
        for note, (first, *others) in paths.items()
    ]


def totals(report: Report) -> list[str]:
    """Return the lines before the last, which count the verdicts of each kind."""
    claims = sum(map(Counter, report.claims.values()), Counter[str]())
    lines = [
        _by_verdict(report.accesses, "access", "accesses"),
        _by_verdict(claims, "other claim", "other claims"),
        "" if report.values is None else values_summary(report.value_counts, against_eager(report)),
    ]
    return list(filter(None, lines))


def _by_verdict(counts: Mapping[str, int], noun: str, plural: str) -> str:
    parts = [f"{counts[name]:,} {words}" for name, words in _VERDICT_WORDS.items() if counts[name]]
    return f"{counted(sum(counts.values()), noun, plural)}: {', '.join(parts)}" if parts else ""


def summary(report: Report, baselined: int = 0) -> str:
    """Return a report's last line: what was read, the findings, and how much is left open."""
    if report.crashes and not report.files and not report.skipped:
        return f"{crashes_summary(report.crashes)}, from the log alone"
    unlaunched = report.kernels_without_launch
    read = [
        counted(len(report.files), "file"),
        counted(report.kernels, "kernel") + (f" ({unlaunched:,} without a launch)" if unlaunched else ""),
        counted(report.launches, "launch", "launches"),
    ]
    verdicts = sum(map(Counter, (report.accesses, *report.claims.values(), report.value_counts)), Counter[str]())
    is_any_violated = bool(verdicts["violated"] or verdicts["differs"])
    outcomes = [crashes_summary(report.crashes)] if report.crashes else []
    if report.findings or baselined or is_any_violated or not report.crashes:
        outcomes.insert(0, _findings_summary(report, baselined, is_any_violated))
    left_open = {"unknown": verdicts["unknown"], "skipped": len(report.skipped)}
    outcomes += [f"{number:,} {word}" for word, number in left_open.items() if number]
    return f"{', '.join(read)}: {'; '.join(outcomes)}"


def brief(report: Report) -> str:
    """Return the summary with the count of accesses, for a place that has one line for a whole report."""
    return "; ".join(filter(None, (summary(report), _by_verdict(report.accesses, "access", "accesses"))))


def against_eager(report: Report) -> int:
    """Count the verdicts on values that compare a compiled function with eager mode."""
    return sum(graph.against == "eager" for graph in report.values or ())


def values_summary(counts: Mapping[str, int], functions: int) -> str:
    same, differs, unknown = counts["same"], counts["differs"], counts["unknown"]
    graphs = counted(same + differs + unknown - functions, "graph")
    if functions:
        graphs += f" and {counted(functions, 'compiled function')}"
    return f"values of {graphs}: {same:,} the same on samples, {differs:,} different, {unknown:,} unknown"


def _findings_summary(report: Report, baselined: int, is_any_violated: bool) -> str:
    """Count the findings, and say why wherever they seem to disagree with the verdicts."""
    severities = Counter(finding.severity for finding in report.findings)
    if severities:
        text = ", ".join(counted(number, severity) for severity, number in sorted(severities.items()))
        text += "" if is_any_violated else " outside these counts"
    elif baselined:
        text = "no new findings"
    elif is_any_violated:
        text = "no findings but those ignored"
    else:
        text = "no findings" if any(report.accesses.values()) else "no findings, and no access was checked"
    statuses = Counter(finding.verification.status for finding in report.findings if finding.verification)
    asides = [f"{number:,} {status}" for status, number in sorted(statuses.items())]
    if baselined:
        asides.append(f"{baselined:,} hidden by the baseline")
    return f"{text} ({', '.join(asides)})" if asides else text
