"""The `lintrunner` format, which has one JSON object on each line."""

from __future__ import annotations

from tritonlint.report.escaping import json_text, terminal_text
from tritonlint.report.presentation import Presentation
from tritonlint.report.wording import description, remarks
from tritonlint.results import Report, counted


def render(report: Report, presentation: Presentation) -> str:
    messages = [
        _message(finding.severity, finding.rule, finding.path, description(finding), finding.line, finding.column)
        for finding in report.findings
    ]
    for remark in remarks(report, presentation):
        kind, path, text, line = remark
        if remark.fails(presentation) or kind in ("unknown", "skipped"):
            messages.append(_message("error" if remark.fails(presentation) else "advice", kind, path, [text], line))
    for file in report.files:
        if presentation.fails_on_unknown and file.kernels_without_launch:
            text = f"{counted(file.kernels_without_launch, 'kernel')} without a launch"
            messages.append(_message("error", "unknown", file.path, [text]))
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
