"""Keeps text from the input inert, since paths, kernel names and source lines are written by strangers."""

from __future__ import annotations

import io
import re

# GitHub's runner obeys `::name` at the start of any log line, and `##[name]` anywhere in it.
_COMMAND_OPENER = re.compile(r"(?<=##)\[|^\s*:(?=:)")


def terminal_text(text: str) -> str:
    """Return one printable line, with control codes, line breaks, direction marks and undecodable bytes escaped."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else _escaped(character) for character in text)
    return _COMMAND_OPENER.sub(lambda match: match[0][:-1] + _escaped(match[0][-1]), text)


def github_message(*lines: str) -> str:
    """Return the body of a GitHub workflow command."""
    return "%0A".join(terminal_text(line).replace("%", "%25") for line in lines)


def github_property(text: str) -> str:
    return github_message(text).replace(":", "%3A").replace(",", "%2C")


def markdown_code(text: str) -> str:
    """Return an inline code span that `text` cannot close. It is not safe within a table."""
    text = terminal_text(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def json_text(document: object, indent: int | None = None) -> str:
    """Return printable ASCII that decodes to exactly `document`, and that holds no GitHub workflow command."""
    import json

    text = io.StringIO()  # `json.dumps` would hold every token as a string of its own
    json.dump(document, text, indent=indent, default=str)
    return text.getvalue().replace("##[", "##\\u005b")


def _escaped(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # how Python holds a file name's undecodable byte
        return f"\\x{code - 0xDC00:02x}"
    return f"\\x{code:02x}" if code < 0x80 else ascii(character)[1:-1]
