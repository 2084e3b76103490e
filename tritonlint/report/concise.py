"""One line a finding."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.report.escaping import terminal_text
from tritonlint.report.left import what_is_left
from tritonlint.report.triage import worst_first
from tritonlint.report.view import SEVERITY_STYLES, Presentation
from tritonlint.report.wording import full_message, remarks, summary, verification_text
from tritonlint.results import Finding, Report

_STYLES = {"skipped": "bold yellow", "unanswered": "bold yellow"}


def render(report: Report, view: Presentation) -> str:
    return "\n".join(
        [*(finding_line(finding, view) for finding in worst_first(report.findings)), *footer(report, view), ""]
    )


def footer(report: Report, view: Presentation) -> Iterator[str]:
    for remark in remarks(report, view):
        label = view.paint(remark.kind, "bold red" if remark.fails(view) else _STYLES.get(remark.kind, "bold cyan"))
        yield f"{terminal_text(remark.where)}: {label}: {terminal_text(remark.text)}"
    for label, text in what_is_left(report, view) if report.files and not report.findings else ():
        yield f"{view.paint(label, 'bold cyan')}: {terminal_text(text)}"
    yield view.paint(summary(report, view.baselined), "bold")


def finding_line(finding: Finding, view: Presentation) -> str:
    heading = view.paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity])
    verified = f" [{verification_text(finding.verification)}]" if finding.verification else ""
    where = terminal_text(f"{finding.path}:{finding.line}:{finding.column}")
    return f"{where}: {heading}: {terminal_text(full_message(finding) + verified)}"
