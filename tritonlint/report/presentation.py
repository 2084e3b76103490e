"""What a format needs to know besides the report."""

from __future__ import annotations

from dataclasses import dataclass

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}


@dataclass(frozen=True)
class Presentation:
    """The options that change how a report is shown."""

    show_unknown: bool = False
    strict: bool = False  # skipped code is shown as an error
    colour: bool = False
    baselined: int = 0  # the number of findings that a baseline hid
    fails_on_unknown: bool = False  # unknown accesses and unanswered questions are shown as errors

    def paint(self, text: str, style: str) -> str:
        """Return `text` in a style of rich's, such as "bold red", if colour is on."""
        if not self.colour:
            return text
        from rich.style import Style

        return Style.parse(style).render(text)
