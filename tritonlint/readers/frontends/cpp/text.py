"""A document's C++, and where its functions stand. Most of it is the same runtime in every model, and is not parsed."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from tritonlint.places import Span

_IN_A_MODULE = re.compile(r"""^cpp_wrapper_src = \(?\s*r?('''|\"\"\")""", re.MULTILINE)
_TEXT_OR_COMMENT = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|R"(\w{0,16})\((?s:.*?)(?:\)\1"|\Z)|(?P<string>"(?:\\.|[^"\\\n])*"?)"""
)
_DEFINITION = re.compile(r"\bvoid\s+(?:\w+::)?(\w+)\s*\([^;{}]*(\{)?")
_BRACE = re.compile(r"[{}]")


class Region(NamedTuple):
    """Where a function's definition starts and ends."""

    start: int
    end: int
    is_cut_off: bool


class CppText:
    """Three forms with the same offsets: `text` is whole, `code` has no comments, and `tokens` no strings either."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        start, end = 0, len(text)
        if opening := _IN_A_MODULE.search(text):
            start = opening.end()
            closing = re.compile(rf"^{opening[1]}$(?!\n?\)TRITON)", re.MULTILINE).search(text, start)
            end = closing.start() if closing else end
        self.is_in_python = opening is not None
        self.code = " " * start + _TEXT_OR_COMMENT.sub(lambda found: found["string"] or _blank(found), text[start:end])
        self.tokens = _TEXT_OR_COMMENT.sub(_blank, self.code)
        self.functions: dict[str, Region] = {}
        at = start
        while found := _DEFINITION.search(self.tokens, at):
            at = found.end()
            if found[2]:
                self.functions[found[1]] = self._braced(found.start(), at)
                at = self.functions[found[1]].end

    def _braced(self, start: int, body: int) -> Region:
        depth = 1
        for brace in _BRACE.finditer(self.tokens, body):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return Region(start, brace.end(), False)
        return Region(start, len(self.tokens), True)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def span(self, start: int, end: int) -> Span:
        first, last = self.line_of(start), self.line_of(max(start, end - 1))
        return Span(first, start - self._line_starts[first - 1] + 1, last, end - self._line_starts[last - 1] + 1)


def _blank(found: re.Match[str]) -> str:
    """Blanks a comment or a string. A string stays an empty one, so that its statement can be parsed."""
    length = len(found[0])
    return '""'[:length].ljust(length) if found[0][0] != "/" else " " * length
