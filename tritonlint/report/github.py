"""The `github` format, which writes annotations for GitHub Actions."""

from __future__ import annotations

from tritonlint.report.escaping import github_message, github_property
from tritonlint.report.model_place import place_in_repository
from tritonlint.report.presentation import Presentation
from tritonlint.report.triage import worst_first
from tritonlint.report.wording import description, remarks, summary, totals
from tritonlint.results import Finding, Report

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report, presentation: Presentation) -> str:
    lines = list(map(_finding, worst_first(report.findings)))  # GitHub shows only the first ten of a step
    for remark in remarks(report, presentation):
        kind, path, text, line = remark
        position = {"line": line} if line else {}
        lines.append(_command(_LEVELS[remark.level(presentation)], kind, path, [text], **position))
    return "\n".join([*lines, *totals(report), summary(report, presentation.baselined), ""])


def _finding(finding: Finding) -> str:
    """Annotate the model's own line if the repository has it, since generated code is no part of a pull request."""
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
