"""The `concise` format, which gives each finding one line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tritonlint.report.coverage import statement
from tritonlint.report.escaping import terminal_text
from tritonlint.report.not_covered import not_covered
from tritonlint.report.presentation import SEVERITY_STYLES, Presentation
from tritonlint.report.triage import worst_first
from tritonlint.report.wording import full_message, remarks, summary, totals, verification_text
from tritonlint.results import Finding, Report

_STYLES = {"skipped": "bold yellow", "unanswered": "bold yellow"}


def render(report: Report, presentation: Presentation) -> str:
    lines = [finding_line(finding, presentation) for finding in worst_first(report.findings)]
    return "\n".join([*lines, *footer(report, presentation), ""])


def footer(report: Report, presentation: Presentation, with_crashes: bool = True) -> Iterator[str]:
    """Yield the lines after the findings: the remarks, what was reached and what was not, and the totals."""
    for remark in remarks(report if with_crashes else replace(report, crashes=[]), presentation):
        style = "bold red" if remark.fails(presentation) else _STYLES.get(remark.kind, "bold cyan")
        yield f"{terminal_text(remark.where)}: {presentation.paint(remark.kind, style)}: {terminal_text(remark.text)}"
    labelled = statement(report.coverage) if report.coverage else []
    if report.files and not report.findings and not report.crashes:
        labelled += not_covered(report, presentation)
    for label, text in labelled:
        yield f"{presentation.paint(label, 'bold cyan')}: {terminal_text(text)}"
    yield from totals(report)
    yield presentation.paint(summary(report, presentation.baselined), "bold")


def finding_line(finding: Finding, presentation: Presentation) -> str:
    heading = presentation.paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity])
    verified = f" [{verification_text(finding.verification)}]" if finding.verification else ""
    where = terminal_text(f"{finding.path}:{finding.line}:{finding.column}")
    return f"{where}: {heading}: {terminal_text(full_message(finding) + verified)}"
