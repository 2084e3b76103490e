"""Annotations for GitHub Actions."""

from __future__ import annotations

from tritonlint.report.escaping import github_message, github_property
from tritonlint.report.model_place import place_in_repository
from tritonlint.report.triage import worst_first
from tritonlint.report.view import Presentation
from tritonlint.report.wording import description, remarks, summary
from tritonlint.results import Finding, Report


def render(report: Report, view: Presentation) -> str:
    lines = list(map(_finding, worst_first(report.findings)))  # GitHub shows only the first ten of a step
    for remark in remarks(report, view):
        kind, path, text, line = remark
        level = "error" if remark.fails(view) else "warning" if kind == "skipped" else "notice"
        lines.append(_command(level, kind, path, [text], **({"line": line} if line else {})))
    return "\n".join([*lines, summary(report, view.baselined), ""])


def _finding(finding: Finding) -> str:
    place = finding.place
    if model := place_in_repository(finding):
        lines = [*description(finding), f"generated code: {finding.path}:{place.line}"]
        return _command(finding.severity, finding.rule, model.path, lines, line=model.line)
    position = {"line": place.line, "endLine": place.end_line}
    if place.end_line == place.line:  # GitHub takes columns on one line only
        position |= {"col": place.column, "endColumn": place.end_column}
    return _command(finding.severity, finding.rule, finding.path, description(finding), **position)


def _command(level: str, title: str, path: str, lines: list[str], **position: int) -> str:
    properties = {"title": f"tritonlint ({title})", **({"file": path} if path else {}), **position}
    listed = ",".join(f"{key}={github_property(str(value))}" for key, value in properties.items())
    # The job's log shows only the message, so it repeats the place.
    where = f"{path}:{position['line']}" if position else path or "tritonlint"
    return f"::{level} {listed}::{github_message(f'{where}: {lines[0]}', *lines[1:])}"
