"""One line a finding."""

from __future__ import annotations

from tritonlint.report.escaping import terminal_text
from tritonlint.report.footer import footer
from tritonlint.report.view import SEVERITY_STYLES, View
from tritonlint.report.wording import verification_text
from tritonlint.results import Finding, Report


def render(report: Report, view: View) -> str:
    return "\n".join([*(finding_line(finding, view) for finding in report.findings), *footer(report, view), ""])


def finding_line(finding: Finding, view: View) -> str:
    heading = view.paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity])
    verified = f" [{verification_text(finding.verification)}]" if finding.verification else ""
    where = terminal_text(f"{finding.path}:{finding.line}:{finding.column}")
    return f"{where}: {heading}: {terminal_text(finding.message + verified)}"
