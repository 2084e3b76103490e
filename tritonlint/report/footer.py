"""What follows the findings in the two text formats."""

from __future__ import annotations

from tritonlint.report.escaping import terminal_text
from tritonlint.report.view import View
from tritonlint.report.wording import notes, summary, unknown_accesses, unknown_text
from tritonlint.results import Report


def footer(report: Report, view: View) -> list[str]:
    def line(where: str, label: str, style: str, text: str) -> str:
        return f"{terminal_text(where)}: {view.paint(label, style)}: {terminal_text(text)}"

    unknown = unknown_accesses(report) if view.show_unknown else []
    return [
        *(line(f"{path}:{access.line}", "unknown", "bold cyan", unknown_text(access)) for path, access in unknown),
        *(line(skip.path, "skipped", "bold yellow", skip.reason) for skip in report.skipped),
        *(line(path, "note", "bold cyan", note) for path, note in notes(report)),
        view.paint(summary(report, view.baselined), "bold"),
    ]
