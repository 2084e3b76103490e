"""Just enough of Python's lexical rules to find where statements end, and to split them into words."""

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
    """Return `text` at the same length, with `_` for each character of a string and a space for each of a comment.

    The opening of a string that is never closed stays, so that the caller can see it.
    """
    return _STRING_OR_COMMENT.sub(_blank, text)


def without_strings(line: str) -> str:
    """Do what `blank_strings` does, but faster, for a caller that needs no positions."""
    if '"' in line or "#" in line or "\\" in line or "'''" in line:
        return blank_strings(line)
    return "_".join(line.split("'")[::2]) if "'" in line else line


def running_code(text: str) -> str:
    """Return `text` without its strings and comments, but with the fields of its f-strings, since those run."""
    if "{" not in text:
        return without_strings(text)
    return _STRING_OR_COMMENT.sub(_fields, text)


def _fields(found: re.Match[str]) -> str:
    """Keep what stands between the braces of an f-string, and blank any other string or comment."""
    if not _FORMATTED.match(found[0]):
        return _blank(found)
    depth, kept = 0, []
    for piece in re.split(r"([{}])", found[0].replace("{{", "")):
        if piece == "{":
            depth += 1
        elif piece == "}" and depth:
            depth -= 1
        kept.append(piece if depth else " ")
    return "".join(kept)


def _blank(found: re.Match[str]) -> str:
    filler = " " if found[0][0] == "#" else "_"
    return found["unclosed"] or filler * len(found[0])


def open_brackets(code: str) -> int:
    """Count how many more brackets `code` opens than it closes. It must hold no strings or comments."""
    count = code.count
    return count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
