"""The parts of a report, and how they add up to one.

A cache holds each kernel twice, in its wrapper and in a file of its own. The lone copy is dropped if some wrapper has a
kernel with the same digest, so that it counts once.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable
from copy import copy
from dataclasses import dataclass, field, fields, replace

from tritonlint.readers.sources.document import Mention
from tritonlint.results import FileReport, Finding, Report, Skip


@dataclass
class Part:
    """What linting one program yields. A part may also hold nothing but skips, or a mention."""

    report: FileReport
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)  # the digests of a wrapper's kernels, and of their text
    copy_of: str | None = None  # the digest of a kernel that stands alone
    symbols: list[str] = field(default_factory=list)  # the names that `--size` may use, if it was given
    # True if the kernel was only identified: most are second copies, and need nothing more.
    deferred: bool = False
    failed: bool = False  # True if `skipped` names faults of tritonlint's own
    mention: Mention | None = None  # what a log's tracebacks name

    @classmethod
    def lost(cls, path: str, reason: str, *, failed: bool = False) -> Part:
        return cls(FileReport(path), skipped=[reason], failed=failed)

    def moved_to(self, path: str) -> Part:
        """Return the part for a file with the same contents at another path."""

        def moved(finding: Finding) -> Finding:
            return replace(finding, path=path) if finding.path == self.report.path else finding

        report = replace(self.report, path=path, bounds=[graph.with_faults(moved) for graph in self.report.bounds])
        return replace(self, report=report, findings=list(map(moved, self.findings)))


def kernels_in_wrappers(parts: Iterable[Part]) -> set[str | None]:
    return {digest for part in parts for digest in part.kernels}


def merged(parts: list[Part]) -> Report:
    by_path = defaultdict[str, list[Part]](list)  # a package gives a path to each of its members
    for part in parts:
        if not part.mention:
            by_path[part.report.path].append(part)
    report, counted = Report(), kernels_in_wrappers(parts)
    for path, parts_of_file in by_path.items():
        reports, findings = [], []
        for part in parts_of_file:
            report.skipped += [Skip(path, reason, part.failed) for reason in part.skipped]
            if part.copy_of is None or part.copy_of not in counted:
                counted.add(part.copy_of)
                findings += part.findings
                reports.append(part.report)
        file = _sum(path, reports)
        file.notes = list(dict.fromkeys(file.notes))
        file.unanswered = list(dict.fromkeys(file.unanswered))
        report.findings += sorted(findings, key=lambda finding: (finding.line, finding.column, finding.rule))
        if not all(part.skipped for part in parts_of_file):
            report.files.append(file)
    report.findings = _once_in_users_source(report.findings, linted=by_path)
    return report


def _once_in_users_source(findings: list[Finding], linted: Container[str]) -> list[Finding]:
    """Many recorded launches show one fault of the user's source. It is reported once, at its worst."""
    kept: dict[Hashable, Finding] = {}
    for position, finding in enumerate(findings):
        if finding.path in linted:
            kept[position] = finding
            continue
        key = finding.path, finding.line, finding.column, finding.rule, finding.kernel
        if key not in kept or (finding.severity, kept[key].severity) == ("error", "warning"):
            related = [replace(place, path=_relative(place.path)) if place.path else place for place in finding.related]
            kept[key] = replace(finding, path=_relative(finding.path), related=tuple(related))
    return list(kept.values())


def _relative(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _sum(path: str, reports: list[FileReport]) -> FileReport:
    """Return the file's total. It may share lists and counts with a part, so replace them and do not edit them."""
    if len(reports) == 1:  # most files hold one program, whose counts need not be stored twice
        return copy(reports[0])
    total = FileReport(path)
    for report in reports:
        _add(total, report)
    return total


def _add(total: FileReport, part: FileReport) -> None:
    """Add up every count and list by its type, so that a new field cannot be forgotten here."""
    for name in (declared.name for declared in fields(FileReport)):
        value = getattr(part, name)
        if isinstance(value, dict):
            _add_counts(getattr(total, name), value)
        elif isinstance(value, list):
            getattr(total, name).extend(value)
        elif isinstance(value, int):
            setattr(total, name, getattr(total, name) + value)


def _add_counts(total: dict[str, object], counts: dict[str, object]) -> None:
    for key, value in counts.items():
        known = total.setdefault(key, type(value)())
        if isinstance(known, dict) and isinstance(value, dict):
            _add_counts(known, value)
        elif isinstance(known, int) and isinstance(value, int):
            total[key] = known + value
