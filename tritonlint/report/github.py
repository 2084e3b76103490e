"""Annotations for GitHub Actions."""

from __future__ import annotations

from tritonlint.report.escaping import github_message, github_property
from tritonlint.report.view import View
from tritonlint.report.wording import description, remarks, summary
from tritonlint.results import Finding, Report


def render(report: Report, view: View) -> str:
    lines = list(map(_finding, report.findings))
    for kind, path, text, line in remarks(report, view):
        level = "notice" if kind != "skipped" else "error" if view.strict else "warning"
        lines.append(_command(level, kind, path, [text], **({"line": line} if line else {})))
    return "\n".join([*lines, summary(report, view.baselined), ""])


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
