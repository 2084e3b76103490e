"""One line a finding."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.report.escaping import terminal_text
from tritonlint.report.view import SEVERITY_STYLES, View
from tritonlint.report.wording import remarks, summary, verification_text
from tritonlint.results import Finding, Report


def render(report: Report, view: View) -> str:
    return "\n".join([*(finding_line(finding, view) for finding in report.findings), *footer(report, view), ""])


def footer(report: Report, view: View) -> Iterator[str]:
    for remark in remarks(report, view):
        label = view.paint(remark.kind, "bold yellow" if remark.kind == "skipped" else "bold cyan")
        yield f"{terminal_text(remark.where)}: {label}: {terminal_text(remark.text)}"
    yield view.paint(summary(report, view.baselined), "bold")


def finding_line(finding: Finding, view: View) -> str:
    heading = view.paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity])
    verified = f" [{verification_text(finding.verification)}]" if finding.verification else ""
    where = terminal_text(f"{finding.path}:{finding.line}:{finding.column}")
    return f"{where}: {heading}: {terminal_text(finding.message + verified)}"
