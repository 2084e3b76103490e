"""Just enough lexing to find where statements end and to blank out their names and literals."""

from __future__ import annotations

import re

STRING = (
    r"""[rRbBfFuU]{0,2}(?:'''[^'\\]*(?:(?:\\[\s\S]|'(?!''))[^'\\]*)*'''"""
    r'''|"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"""'''
    r"""|'(?!'')[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'|"(?!"")[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*")"""
)
_NUMBER = r"0[xXoObB]\w+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?j?"
# Splitting on this alternates punctuation with strings, comments, numbers and words.
# The lookaheads only save the search from trying each alternative at each character.
WORDS = re.compile(rf"(?=[\w'\"#.])([A-Za-z_]\w*(?![\w'\"])|{STRING}|#[^\n]*|{_NUMBER}|\w+|['\"][\s\S]*)")
_STRING_OR_COMMENT = re.compile(rf"(?=['\"#rRbBfFuU])(?:{STRING}|#[^\n]*|(?P<unclosed>'{{3}}|\"{{3}}|['\"][^\n]*))")
_FORMATTED = re.compile(r"[rR]?[fF]")


def blank_strings(text: str) -> str:
    """`text` at the same length, with its strings made `_` and its comments spaces."""
    return _STRING_OR_COMMENT.sub(_blank, text)


def without_strings(line: str) -> str:
    """Like `blank_strings`, but faster for not keeping positions."""
    if '"' in line or "#" in line or "\\" in line or "'''" in line:
        return blank_strings(line)
    return "_".join(line.split("'")[::2]) if "'" in line else line


def running_code(text: str) -> str:
    """`text` without its strings and comments, but with the fields of its f-strings, which run."""
    if "{" not in text:
        return without_strings(text)
    return _STRING_OR_COMMENT.sub(_fields, text)


def _fields(found: re.Match[str]) -> str:
    if not _FORMATTED.match(found[0]):
        return _blank(found)
    depth, kept = 0, []
    for piece in re.split(r"([{}])", found[0].replace("{{", "")):
        depth = max(depth + (piece == "{") - (piece == "}"), 0)
        kept.append(piece if depth else " ")
    return "".join(kept)


def _blank(found: re.Match[str]) -> str:
    return found["unclosed"] or (" " if found[0][0] == "#" else "_") * len(found[0])


def open_brackets(code: str) -> int:
    """How many more brackets `code`, which holds no strings or comments, opens than closes."""
    count = code.count
    return count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
