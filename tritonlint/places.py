"""Places in an input, in a form that every front end can give and no later stage needs to look into."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class Span(NamedTuple):
    """Lines and columns count from 1; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


class Anchor(Protocol):
    """A statement. Spans are dear, so only findings ask for them."""

    line: int
    text: str

    def span(self, mark: int) -> Span: ...


class Site(NamedTuple):
    """A node's place: its statement, and its mark there (-1 for the whole statement)."""

    statement: Anchor
    mark: int = -1

    @property
    def span(self) -> Span:
        return self.statement.span(self.mark)
