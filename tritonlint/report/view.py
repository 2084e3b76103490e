"""What a format needs to know besides the report."""

from __future__ import annotations

from dataclasses import dataclass

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}


@dataclass(frozen=True)
class Presentation:
    show_unknown: bool = False
    strict: bool = False  # skipped code is an error
    colour: bool = False
    baselined: int = 0  # findings that a baseline hid
    fails_on_unknown: bool = False  # so is whatever else was not judged

    def paint(self, text: str, style: str) -> str:
        if not self.colour:
            return text
        from rich.style import Style

        return Style.parse(style).render(text)
