"""Places in an input, in a form that every front end can give and no later stage needs to look into."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import msgspec


class Span(NamedTuple):
    """Lines and columns count from 1; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


class Anchor(Protocol):
    """A statement of the input. Working out a span is slow, so only findings ask for one."""

    line: int
    text: str

    def span(self, mark: int) -> Span: ...


class Site(msgspec.Struct, frozen=True):
    """The place of a node: its statement, and its number within that. The number -1 means the whole statement."""

    statement: Anchor
    mark: int = -1

    @property
    def span(self) -> Span:
        return self.statement.span(self.mark)
