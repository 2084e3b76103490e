"""Diagnostics with their source lines, as a compiler prints them."""

from __future__ import annotations

from tritonlint.report.concise import footer
from tritonlint.report.escaping import terminal_text
from tritonlint.report.excerpt import excerpt
from tritonlint.report.view import SEVERITY_STYLES, View
from tritonlint.report.wording import details
from tritonlint.results import Finding, Report

_FRAME = "bold blue"


def render(report: Report, view: View) -> str:
    return "\n".join([*(diagnostic(finding, view) for finding in report.findings), *footer(report, view), ""])


def diagnostic(finding: Finding, view: View) -> str:
    style = SEVERITY_STYLES[finding.severity]
    heading = view.paint(f"{finding.severity}[{finding.rule}]", style)
    margin = " " * max(len(str(place.line)) for place in (finding.place, *finding.related))
    lines = [
        f"{heading}: {view.paint(terminal_text(finding.message), 'bold')}",
        f"{margin}{view.paint('-->', _FRAME)} {terminal_text(finding.path)}:{finding.line}:{finding.column}",
        *_source_lines(finding, margin, view),
    ]
    for label, text in details(finding):
        lines.append(f"{margin} {view.paint('=', _FRAME)} {view.paint(label, 'bold')}: {terminal_text(text)}")
    return "\n".join([*lines, ""])


def _source_lines(finding: Finding, margin: str, view: View) -> list[str]:
    """The faulty place first, then the related ones in the order that tells the story."""
    bar = f"{margin} {view.paint('|', _FRAME)}"
    marked = [(finding.place, "^", SEVERITY_STYLES[finding.severity])]
    marked += [(place, "-", _FRAME) for place in finding.related]
    lines = [bar]
    last_line, last_text = finding.line - 1, ""
    for place, mark, style in marked:
        shown = excerpt(place)
        if place.line not in (last_line, last_line + 1):
            lines.append(view.paint("...", _FRAME))
        if (place.line, shown.text) != (last_line, last_text):
            lines.append(f"{view.paint(f'{place.line:>{len(margin)}} |', _FRAME)} {shown.text}".rstrip())
        underline = f"{mark * shown.length} {terminal_text(place.label)}".rstrip()
        lines.append(f"{bar} {' ' * shown.indent}{view.paint(underline, style)}")
        last_line, last_text = place.line, shown.text
    return [*lines, bar]
