"""Cut the part of a source line to show, and find the columns to underline."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass

from tritonlint.report.escaping import terminal_text
from tritonlint.results import Place

_WIDTH = 110
_CONTEXT = 30  # kept to the left of an expression that is too long to fit
_CUT = "..."


@dataclass(frozen=True)
class Excerpt:
    text: str  # safe to print
    indent: int  # terminal cells before the underline
    length: int


def excerpt(place: Place) -> Excerpt:
    source = place.source.rstrip()
    start = min(max(place.column - place.source_column, 0), len(source))
    end = place.end_column - place.source_column if place.end_line == place.line else len(source)
    end = min(max(end, start), len(source))

    left = 0
    if end > _WIDTH:
        left = start - max(_CONTEXT, (_WIDTH - (end - start)) // 2)
        left = max(0, min(left, len(source) - _WIDTH))
    right = left + _WIDTH
    # An ellipsis must save more than it costs.
    left = 0 if left <= len(_CUT) else left
    right = len(source) if len(source) - right <= len(_CUT) else right

    def shown_up_to(stop: int) -> str:
        return terminal_text((_CUT if left else "") + source[left:stop].replace("\t", "    "))

    indent = _cells(shown_up_to(start))
    length = _cells(shown_up_to(min(end, right))) - indent
    return Excerpt(shown_up_to(right) + (_CUT if right < len(source) else ""), indent, max(length, 1))


def _cells(text: str) -> int:
    return sum(
        0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
    )
