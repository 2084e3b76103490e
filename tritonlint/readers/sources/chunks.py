"""Read a stream as pieces of text that end at line ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import webencodings

from tritonlint.readers.sources import limits

_CHUNK_BYTES = 1 << 18


def text_chunks(file: BinaryIO) -> Iterator[str]:
    """Whole lines, many at a time, with "\\n" ends. A line past the limit is cut short, but stays past it."""
    texts, _ = webencodings.iter_decode(iter(lambda: file.read(_CHUNK_BYTES), b""), "utf-8")
    unfinished, ends_lines_with_cr = "", False
    for at, text in enumerate(texts):
        # CR ends lines only in a file without LF. Elsewhere it is a progress bar redrawing its line.
        ends_lines_with_cr |= at == 0 and "\n" not in text and ("triton" in text or len(text) < _CHUNK_BYTES // 4)
        lines, end, rest = (text.replace("\r", "\n") if ends_lines_with_cr else text).rpartition("\n")
        if end:
            # Twice, since a text-mode copy of a CRLF file on Windows doubles the CR.
            whole = unfinished + lines + end
            yield whole.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in whole else whole
            unfinished = rest
        elif len(unfinished) <= limits.MAX_LINE_CHARACTERS:
            unfinished += rest
    if unfinished:
        yield unfinished.rstrip("\r")
