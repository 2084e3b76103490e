"""Makes one report of the files' parts, in which a kernel that stands in several files counts once."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import fields, replace

from tritonlint.engine.outcome import Part
from tritonlint.results import FileReport, Finding, Report, Skip


def kernels_in_wrappers(parts: Iterable[Part]) -> set[str | None]:
    return {digest for part in parts for digest in part.kernels}


def merged(parts: list[Part]) -> Report:
    by_path = defaultdict[str, list[Part]](list)  # a package gives a path to each of its members
    for part in parts:
        if not part.mention:
            by_path[part.report.path].append(part)
    report, seen = Report(), kernels_in_wrappers(parts)
    for path, own in by_path.items():
        file, findings = FileReport(path), []
        for part in own:
            report.skipped += [Skip(path, reason, part.failed) for reason in part.skipped]
            if part.copy_of is None or part.copy_of not in seen:
                seen.add(part.copy_of)
                findings += part.findings
                _add(file, part.report)
        file.notes, file.unanswered = list(dict.fromkeys(file.notes)), list(dict.fromkeys(file.unanswered))
        report.findings += sorted(findings, key=lambda finding: (finding.line, finding.column, finding.rule))
        if not all(part.skipped for part in own):
            report.files.append(file)
    report.findings = _once_in_own_files(report.findings, by_path)
    return report


def _once_in_own_files(findings: list[Finding], linted: Container[str]) -> list[Finding]:
    """Many recorded launches show one fault of the user's source. It is reported once, at its worst."""
    kept: dict[object, Finding] = {}
    for at, finding in enumerate(findings):
        is_own = finding.path not in linted
        key = (finding.path, finding.line, finding.column, finding.rule, finding.kernel) if is_own else at
        if key not in kept or (finding.severity, kept[key].severity) == ("error", "warning"):
            related = tuple(replace(each, path=_short(each.path)) if each.path else each for each in finding.related)
            kept[key] = replace(finding, path=_short(finding.path), related=related) if is_own else finding
    return list(kept.values())


def _short(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _add(total: FileReport, part: FileReport) -> None:
    """Every count and list, so that a new field cannot be forgotten here."""
    for name in (each.name for each in fields(FileReport)):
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
