"""Where each node stands in its statement. libcst's positions cost forty parses, so only findings pay for them."""

from __future__ import annotations

from functools import lru_cache

from tritonlint.core.syntax.parse import Unparsable, parse_statement, parse_tree


@lru_cache(maxsize=256)
def spans_in(code: str) -> tuple[tuple[int, int, int, int], ...]:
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
    found = [ranges[origin] for origin in lowering.origins]
    return tuple((r.start.line, r.start.column, r.end.line, r.end.column) for r in found)
