"""Annotations for GitHub Actions."""

from __future__ import annotations

from tritonlint.report.escaping import github_message, github_property
from tritonlint.report.view import View
from tritonlint.report.wording import description, notes, summary, unknown_accesses, unknown_text
from tritonlint.results import Finding, Report


def render(report: Report, view: View) -> str:
    unknown = unknown_accesses(report) if view.show_unknown else []
    skip_level = "error" if view.strict else "warning"
    lines = [
        *map(_finding, report.findings),
        *(_command("notice", "unknown", path, [unknown_text(access)], line=access.line) for path, access in unknown),
        *(_command(skip_level, "skipped", skip.path, [skip.reason]) for skip in report.skipped),
        *(_command("notice", "note", path, [note]) for path, note in notes(report)),
        summary(report, view.baselined),
    ]
    return "\n".join([*lines, ""])


def _finding(finding: Finding) -> str:
    place = finding.place
    position = {"line": place.line, "endLine": place.end_line}
    if place.end_line == place.line:  # GitHub takes columns on one line only
        position |= {"col": place.column, "endColumn": place.end_column}
    return _command(finding.severity, finding.rule, finding.path, description(finding), **position)


def _command(level: str, title: str, path: str, lines: list[str], **position: int) -> str:
    properties = {"title": f"tritonlint ({title})", "file": path, **position}
    listed = ",".join(f"{key}={github_property(str(value))}" for key, value in properties.items())
    # The job's log shows only the message, so it repeats the place.
    where = f"{path}:{position['line']}" if position else path
    return f"::{level} {listed}::{github_message(f'{where}: {lines[0]}', *lines[1:])}"
