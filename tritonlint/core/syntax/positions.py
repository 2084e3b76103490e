"""Finds where each node stands in its statement.

libcst's positions cost as much as forty parses, so they are worked out only for a statement that has a finding.
"""

from __future__ import annotations

from functools import lru_cache

from tritonlint.core.syntax.parse import Unparsable, parse_statement, parse_tree


@lru_cache(maxsize=256)
def spans_in(code: str) -> tuple[tuple[int, int, int, int], ...]:
    """Return the line, column, end line and end column of each node of a statement, indexed by the node's mark.

    Lines count from 1 and columns from 0, within `code`. The result is empty if the statement cannot be parsed.
    """
    import libcst
    from libcst.metadata import MetadataWrapper, PositionProvider

    from tritonlint.core.syntax.lower import Lowering

    try:
        parse_statement(code)
        module = parse_tree(code)
    except (Unparsable, libcst.ParserSyntaxError):
        return ()
    lowering = Lowering()
    lowering.statements(module.body[0])
    ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    spans = [ranges[origin] for origin in lowering.origins]
    return tuple((span.start.line, span.start.column, span.end.line, span.end.column) for span in spans)
