"""One JSON object a line, as lintrunner reads them."""

from __future__ import annotations

from tritonlint.report.escaping import json_text, terminal_text
from tritonlint.report.view import View
from tritonlint.report.wording import description, unknown_accesses, unknown_text
from tritonlint.results import Report


def render(report: Report, view: View) -> str:
    messages = [
        _message(finding.severity, finding.rule, finding.path, description(finding), finding.line, finding.column)
        for finding in report.findings
    ]
    if view.show_unknown:
        for path, access in unknown_accesses(report):
            messages.append(_message("advice", "unknown", path, [unknown_text(access)], access.line))
    for skip in report.skipped:
        messages.append(_message("error" if view.strict else "advice", "skipped", skip.path, [skip.reason]))
    return "".join(messages)


def _message(
    severity: str, name: str, path: str, lines: list[str], line: int | None = None, char: int | None = None
) -> str:
    # lintrunner prints these strings as they are, and stops at one that is not Unicode.
    openable = path.isprintable()
    message = {
        "path": path if openable else None,
        "line": line if openable else None,
        "char": char if openable else None,
        "code": "TRITONLINT",
        "severity": severity,
        "name": name,
        "original": None,
        "replacement": None,
        "description": "\n".join(map(terminal_text, lines if openable else [f"{path}:{line or 1}", *lines])),
    }
    return json_text(message) + "\n"
