"""Decodes a stream into chunks of text that end at line ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import webencodings

from tritonlint.readers.sources import limits

_CHUNK_BYTES = 1 << 18


def text_chunks(file: BinaryIO) -> Iterator[str]:
    """Yield whole lines, many at a time, each ending in LF.

    A line that is past the limit is cut short to bound memory, but stays past the limit, so that the caller notices.
    """
    texts, _ = webencodings.iter_decode(iter(lambda: file.read(_CHUNK_BYTES), b""), "utf-8")
    unfinished = ""  # the start of a line that continues in the next chunk
    ends_lines_with_cr = False
    for at, text in enumerate(texts):
        # CR ends lines only in a file without LF. Elsewhere it is a progress bar redrawing its line.
        if at == 0 and "\n" not in text:
            ends_lines_with_cr = "triton" in text or len(text) < _CHUNK_BYTES // 4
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
