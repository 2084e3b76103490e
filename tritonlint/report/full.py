"""Diagnostics with their source lines, as a compiler prints them."""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.report.concise import footer
from tritonlint.report.escaping import terminal_text
from tritonlint.report.excerpt import excerpt
from tritonlint.report.triage import repeats
from tritonlint.report.view import SEVERITY_STYLES, Presentation
from tritonlint.report.wording import details, headline
from tritonlint.results import Finding, Report, counted

_FRAME = "bold blue"
_MOST_REPEATS = 3


def render(report: Report, view: Presentation) -> str:
    entries = (diagnostic(first, view, others) for first, *others in repeats(report.findings))
    return "\n".join([*entries, *footer(report, view), ""])


def diagnostic(finding: Finding, view: Presentation, others: Sequence[Finding] = ()) -> str:
    """`others` show the same fault elsewhere."""
    heading = view.paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity])
    margin = " " * max(len(str(place.line)) for place in (finding.place, *finding.related))
    first, *rest = map(terminal_text, filter(None, (headline(finding), finding.message or " ")))
    lines = [
        f"{heading}: {view.paint(first, 'bold')}",
        *(f"{margin} {text}" for text in rest),
        f"{margin}{view.paint('-->', _FRAME)} {terminal_text(finding.path)}:{finding.line}:{finding.column}",
        *_source_lines(finding, margin, view),
    ]
    labelled = [*details(finding), *_elsewhere(others), *([("reproduce", "")] if finding.reproducer else [])]
    for label, text in labelled:
        lines.append(f"{margin} {view.paint('=', _FRAME)} {view.paint(label, 'bold')}: {terminal_text(text)}".rstrip())
    lines += [f"{margin}     {terminal_text(line)}" for line in (finding.reproducer or "").splitlines()]
    return "\n".join([*lines, ""])


def _elsewhere(others: Sequence[Finding]) -> list[tuple[str, str]]:
    places = [f"{other.path}:{other.line}:{other.column}" for other in others[:_MOST_REPEATS]]
    if more := len(others) - len(places):
        places.append(f"{counted(more, 'more place')}, which --format concise lists")
    return [("also at", place) for place in places]


def _source_lines(finding: Finding, margin: str, view: Presentation) -> list[str]:
    """The faulty place first, then the related ones in the order that tells the story."""
    bar = f"{margin} {view.paint('|', _FRAME)}"
    marked = [(finding.place, "^", SEVERITY_STYLES[finding.severity])]
    marked += [(place, "-", _FRAME) for place in finding.related]
    lines = [bar]
    last_path, last_line, last_text = finding.path, finding.line - 1, ""
    for place, mark, style in marked:
        shown = excerpt(place)
        if (path := place.path or finding.path) != last_path:
            lines.append(f"{margin}{view.paint('-->', _FRAME)} {terminal_text(path)}:{place.line}:{place.column}")
            last_path, last_text = path, ""
        elif place.line not in (last_line, last_line + 1):
            lines.append(view.paint("...", _FRAME))
        if (place.line, shown.text) != (last_line, last_text):
            lines.append(f"{view.paint(f'{place.line:>{len(margin)}} |', _FRAME)} {shown.text}".rstrip())
        underline = f"{mark * shown.length} {terminal_text(place.label)}".rstrip()
        lines.append(f"{bar} {' ' * shown.indent}{view.paint(underline, style)}")
        last_line, last_text = place.line, shown.text
    return [*lines, bar]
