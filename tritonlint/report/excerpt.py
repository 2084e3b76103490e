"""Cuts out the part of a source line to show, and finds the columns to underline."""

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
    length: int  # terminal cells of the underline


def excerpt(place: Place) -> Excerpt:
    """Return a place's line, cut down to a window around its expression if the line is too long."""
    source = place.source.rstrip()
    # The expression is source[start:end], and the window that is shown is source[left:right].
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
    """Return the width of `text` on a terminal, where an accent takes no cell and an ideograph takes two."""
    visible = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in visible)
