"""Bytes of unknown encoding to pieces of text that end at line ends."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from typing import BinaryIO

from tritonlint.sources import limits

_CHUNK_BYTES = 1 << 18
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16's, which it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


def text_chunks(file: BinaryIO) -> Iterator[str]:
    """Whole lines, many at a time, with "\\n" ends. A line past the limit is cut short, but stays past it."""
    unfinished = ""
    for text in _decode(file):
        end = text.rfind("\n") + 1
        if end:
            yield _without_crlf(unfinished + text[:end])
            unfinished = text[end:]
        elif len(unfinished) <= limits.MAX_LINE_CHARACTERS:
            unfinished += text
    if unfinished:
        yield unfinished.rstrip("\r")


def _without_crlf(text: str) -> str:
    # Twice, since a text-mode copy of a CRLF file on Windows doubles the CR.
    return text.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in text else text


def _decode(file: BinaryIO) -> Iterator[str]:
    head = b""
    while len(head) < _CHUNK_BYTES and (more := file.read(_CHUNK_BYTES - len(head))):
        head += more
    encoding, mark_length = _detect_encoding(head)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    is_whole = len(head) < _CHUNK_BYTES
    text = decoder.decode(head[mark_length:], is_whole)
    # CR ends lines only in a file without LF. Elsewhere it is a progress bar redrawing its line.
    ends_lines_with_cr = "\n" not in text and (is_whole or "triton" in text)
    while True:
        yield text.replace("\r", "\n") if ends_lines_with_cr else text
        if is_whole:
            return
        data = file.read(_CHUNK_BYTES)
        is_whole = not data
        text = decoder.decode(data, is_whole)


def _detect_encoding(head: bytes) -> tuple[str, int]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding, len(mark)
    sample = head[:4096]
    if b"\0" in sample:
        even, odd = sample[::2].count(0), sample[1::2].count(0)
        if max(even, odd) > len(sample) // 4 and min(even, odd) <= len(sample) // 20:
            return ("utf-16-le" if odd > even else "utf-16-be"), 0
    return "utf-8", 0
