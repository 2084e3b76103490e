"""Finds the lines of text inside JSON: in notebooks, and in logs that have a JSON record on each line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

# The value of these keys is always text.
# Any other string counts if it has several lines, or is one of Inductor's log messages.
_KEYS_OF_TEXT = frozenset(("log", "message", "msg", "MESSAGE", "textPayload", "source", "text", "traceback"))
_DOCKER_CUTS_AT_BYTES = 16 * 1024
_DOCUMENT = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_LINE_OF_A_DOCUMENT = re.compile(r'\s*(?:$|"(?!")|[{}\]]|[,\[]\s*(?:$|["{\]])|(?:[-+.\de]+|true|false|null),?\s*$)')
_PICTURE = re.compile(r'\s*"(?:image|video|audio)/[\w+.-]+": *"')
_COLON = re.compile(r"\s*:")
_DECODER = json.JSONDecoder(strict=False)
_Line = tuple[str, int, int]  # some text, the number of its line in the file, and the characters before it there


def is_picture(line: str) -> bool:
    """Return whether a notebook's line holds encoded media, which may be too long to read without any loss."""
    return _PICTURE.match(line) is not None


class JsonText:
    """A reader of the text in JSON strings.

    It works line by line, since no JSON string spans lines. So a log may be of any size, or only partly JSON.
    """

    def __init__(self, start: str) -> None:
        self._is_in_document = _DOCUMENT.match(start) is not None
        self._key = ""  # the latest key, to which the strings that follow belong
        self._unfinished: dict[bool, _Line] = {}  # a line that Docker cut, by whether it is of standard error

    @property
    def needs_every_line(self) -> bool:
        """Whether a line is waiting for its continuation, so that no chunk may be passed over."""
        return bool(self._unfinished)

    def is_json(self, line: str) -> bool:
        """Return whether the next line is a record, or a part of a JSON document that spans lines."""
        if line in ("{", "["):
            self._is_in_document = True
        self._is_in_document = self._is_in_document and _LINE_OF_A_DOCUMENT.match(line) is not None
        return self._is_in_document or line.startswith('{"')

    def lines(self, line: str, number: int) -> Iterator[_Line]:
        """Yield the lines of text within one line of JSON. Raises ValueError for a damaged string."""
        end = 0
        while (start := line.find('"', end)) >= 0:
            text, end = _DECODER.raw_decode(line, start)
            if _COLON.match(line, end):
                self._key = text
            elif self._key == "log" and line.startswith('{"log":'):
                is_stderr = line.startswith(',"stream":"stderr"', end)
                yield from self._docker_record(text, number, start + 1, is_stderr)
            elif self._key in _KEYS_OF_TEXT or "\n" in text or "__output_code" in text:
                yield from _split(text, number, start + 1)

    def finish(self) -> Iterator[_Line]:
        for unfinished in self._unfinished.values():
            yield from _split(*unfinished)

    def _docker_record(self, text: str, number: int, cut: int, is_stderr: bool) -> Iterator[_Line]:
        """Join the records into which Docker cuts a long line, and yield the line once it is whole."""
        before, number, cut = self._unfinished.pop(is_stderr, ("", number, cut))
        continues = not text.endswith("\n") and len(text.encode(errors="replace")) >= _DOCKER_CUTS_AT_BYTES
        if continues and len(before) < 256 * _DOCKER_CUTS_AT_BYTES:
            self._unfinished[is_stderr] = before + text, number, cut
        else:
            yield from _split(before + text, number, cut)


def _split(text: str, number: int, cut: int) -> Iterator[_Line]:
    # JSON can spell what no decoded file holds: a NUL, or half of a surrogate pair.
    text = text.encode(errors="replace").decode().replace("\0", " ")
    for line in text.removesuffix("\n").split("\n"):
        yield line.rstrip("\r"), number, cut
        cut += len(json.dumps(line, ensure_ascii=False))  # its two quotes stand for the two characters of \n
