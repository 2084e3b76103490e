"""Where a Site stands in its text. libcst's positions cost forty parses, so only findings pay for them."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from .outline import Site
from .parse import Unparsable, parse_statement, parse_tree


class Span(NamedTuple):
    """Lines and columns count from 1; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


def span_of(site: Site) -> Span:
    statement = site.statement
    spans = _spans(statement.code) if site.mark >= 0 else ()
    if not 0 <= site.mark < len(spans):
        width = len(statement.text.partition("\n")[0])
        return Span(statement.line, statement.indent + 1, statement.line, statement.indent + width + 1)
    line, column, end_line, end_column = spans[site.mark]
    shift = statement.indent + statement.code_offset
    return Span(
        statement.line + line - 1,
        column + 1 + (shift if line == 1 else 0),
        statement.line + end_line - 1,
        end_column + 1 + (shift if end_line == 1 else 0),
    )


@lru_cache(maxsize=256)
def _spans(code: str) -> tuple[tuple[int, int, int, int], ...]:
    import libcst
    from libcst.metadata import MetadataWrapper, PositionProvider

    from .lower import Lowering

    try:
        parse_statement(code)
        module = parse_tree(code)
    except (Unparsable, libcst.ParserSyntaxError):
        return ()
    lowering = Lowering()
    lowering.statements(module.body[0])
    ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    found = [ranges[origin] for origin in lowering.origins]
    return tuple((r.start.line, r.start.column, r.end.line, r.end.column) for r in found)
