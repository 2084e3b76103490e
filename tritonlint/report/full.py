"""The `full` format: each finding with its source lines, as a compiler prints a diagnostic."""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.report.concise import footer
from tritonlint.report.crashes import crash_details
from tritonlint.report.escaping import terminal_text
from tritonlint.report.excerpt import excerpt
from tritonlint.report.presentation import SEVERITY_STYLES, Presentation
from tritonlint.report.triage import repeats
from tritonlint.report.wording import details, headline
from tritonlint.results import Crash, Finding, Report, counted

_FRAME = "bold blue"
_MOST_REPEATS = 3


def render(report: Report, presentation: Presentation) -> str:
    entries = [diagnostic(first, presentation, others) for first, *others in repeats(report.findings)]
    # Last, since the end is what a terminal shows.
    entries += [_explanation(crash, presentation) for crash in report.crashes]
    return "\n".join([*entries, *footer(report, presentation, with_crashes=False), ""])


def _explanation(crash: Crash, presentation: Presentation) -> str:
    heading = presentation.paint(f"crash[{crash.kind}]", SEVERITY_STYLES["error" if crash.fails else "warning"])
    lines = [
        f"{heading}: {presentation.paint(terminal_text(crash.headline), 'bold')}",
        f"  {presentation.paint('-->', _FRAME)} {terminal_text(crash.path)}:{crash.line}",
        f"   {presentation.paint('|', _FRAME)} {terminal_text(crash.logged)}",
    ]
    for label, text in crash_details(crash):
        bullet = " " if label.startswith(" ") else presentation.paint("=", _FRAME)
        lines.append(f"   {bullet} {presentation.paint(label, 'bold')}: {terminal_text(text)}")
    return "\n".join([*lines, ""])


def diagnostic(finding: Finding, presentation: Presentation, others: Sequence[Finding] = ()) -> str:
    """Return the text of one finding. `others` are findings that show the same fault elsewhere."""
    heading = presentation.paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity])
    margin = " " * max(len(str(place.line)) for place in (finding.place, *finding.related))
    first, *rest = map(terminal_text, filter(None, (headline(finding), finding.message or " ")))
    lines = [
        f"{heading}: {presentation.paint(first, 'bold')}",
        *(f"{margin} {text}" for text in rest),
        f"{margin}{presentation.paint('-->', _FRAME)} {terminal_text(finding.path)}:{finding.line}:{finding.column}",
        *_source_lines(finding, margin, presentation),
    ]
    labelled = [*details(finding), *_elsewhere(others)]
    if finding.reproducer:
        labelled.append(("reproduce", ""))
    for label, text in labelled:
        bullet = f"{presentation.paint('=', _FRAME)} {presentation.paint(label, 'bold')}"
        lines.append(f"{margin} {bullet}: {terminal_text(text)}".rstrip())
    lines += [f"{margin}     {terminal_text(line)}" for line in (finding.reproducer or "").splitlines()]
    return "\n".join([*lines, ""])


def _elsewhere(others: Sequence[Finding]) -> list[tuple[str, str]]:
    places = [f"{other.path}:{other.line}:{other.column}" for other in others[:_MOST_REPEATS]]
    if more := len(others) - len(places):
        places.append(f"{counted(more, 'more place')}, which --format concise lists")
    return [("also at", place) for place in places]


def _source_lines(finding: Finding, margin: str, presentation: Presentation) -> list[str]:
    """Return the underlined source: the faulty place first, then the related ones in the order that the rule gave."""
    bar = f"{margin} {presentation.paint('|', _FRAME)}"
    marked = [(finding.place, "^", SEVERITY_STYLES[finding.severity])]
    marked += [(place, "-", _FRAME) for place in finding.related]
    lines = [bar]
    last_path, last_line, last_text = finding.path, finding.line - 1, ""
    for place, mark, style in marked:
        shown = excerpt(place)
        path = place.path or finding.path
        if path != last_path:
            lines.append(
                f"{margin}{presentation.paint('-->', _FRAME)} {terminal_text(path)}:{place.line}:{place.column}"
            )
            last_path, last_text = path, ""
        elif place.line not in (last_line, last_line + 1):
            lines.append(presentation.paint("...", _FRAME))
        if (place.line, shown.text) != (last_line, last_text):  # two places on one line share its text
            number = str(place.line).rjust(len(margin))
            lines.append(f"{presentation.paint(number + ' |', _FRAME)} {shown.text}".rstrip())
        underline = f"{mark * shown.length} {terminal_text(place.label)}".rstrip()
        lines.append(f"{bar} {' ' * shown.indent}{presentation.paint(underline, style)}")
        last_line, last_text = place.line, shown.text
    return [*lines, bar]
