"""The lines of text inside JSON: notebooks, and logs that have a JSON record for each line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

# Any other string counts if it has several lines, or is one of Inductor's log messages.
_KEYS_OF_TEXT = frozenset(("log", "message", "msg", "MESSAGE", "textPayload", "source", "text", "traceback"))
_DOCKER_CUTS_AT_BYTES = 16 * 1024
_DOCUMENT = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_LINE_OF_A_DOCUMENT = re.compile(r'\s*(?:$|"(?!")|[{}\]]|[,\[]\s*(?:$|["{\]])|(?:[-+.\de]+|true|false|null),?\s*$)')
_PICTURE = re.compile(r'\s*"(?:image|video|audio)/[\w+.-]+": *"')
_COLON = re.compile(r"\s*:")
_DECODER = json.JSONDecoder(strict=False)


def is_picture(line: str) -> bool:
    return _PICTURE.match(line) is not None


class JsonText:
    """Works line by line, since no JSON string spans lines: a log may be of any size, or only partly JSON."""

    def __init__(self, start: str) -> None:
        self._is_in_document = _DOCUMENT.match(start) is not None
        self._key = ""
        self._unfinished: dict[bool, tuple[str, int, int]] = {}  # by whether it is standard error

    @property
    def needs_every_line(self) -> bool:
        return bool(self._unfinished)

    def is_json(self, line: str) -> bool:
        if line in ("{", "["):
            self._is_in_document = True
        self._is_in_document = self._is_in_document and _LINE_OF_A_DOCUMENT.match(line) is not None
        return self._is_in_document or line.startswith('{"')

    def lines(self, line: str, number: int) -> Iterator[tuple[str, int, int]]:
        """Each line of text, with its line number and the characters before it. Raises ValueError on bad JSON."""
        end = 0
        while (start := line.find('"', end)) >= 0:
            text, end = _DECODER.raw_decode(line, start)
            if _COLON.match(line, end):
                self._key = text
            elif self._key == "log" and line.startswith('{"log":'):
                yield from self._docker_record(text, number, start + 1, line.startswith(',"stream":"stderr"', end))
            elif self._key in _KEYS_OF_TEXT or "\n" in text or "__output_code" in text:
                yield from _split(text, number, start + 1)

    def finish(self) -> Iterator[tuple[str, int, int]]:
        for unfinished in self._unfinished.values():
            yield from _split(*unfinished)

    def _docker_record(self, text: str, number: int, cut: int, is_stderr: bool) -> Iterator[tuple[str, int, int]]:
        before, number, cut = self._unfinished.pop(is_stderr, ("", number, cut))
        goes_on = not text.endswith("\n") and len(text.encode(errors="replace")) >= _DOCKER_CUTS_AT_BYTES
        if goes_on and len(before) < 256 * _DOCKER_CUTS_AT_BYTES:
            self._unfinished[is_stderr] = before + text, number, cut
        else:
            yield from _split(before + text, number, cut)


def _split(text: str, number: int, cut: int) -> Iterator[tuple[str, int, int]]:
    # JSON can spell what no decoded file holds: a NUL, or half of a surrogate pair.
    text = text.encode(errors="replace").decode().replace("\0", " ")
    for line in text.removesuffix("\n").split("\n"):
        yield line.rstrip("\r"), number, cut
        cut += len(json.dumps(line, ensure_ascii=False))  # its two quotes stand for the two characters of \n
