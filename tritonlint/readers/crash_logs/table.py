"""The table of known messages. A line belongs to the first row that matches it."""

from __future__ import annotations

import re

from cachetools import LRUCache

from tritonlint.readers.crash_logs.row import Row
from tritonlint.readers.crash_logs.rows import asserts, compiling, device, wrapper

ROWS: tuple[Row, ...] = (
    *asserts.ROWS,
    *wrapper.ROWS,
    *compiling.ROWS,
    *device.ROWS,
    *device.VAGUE_ROWS,
    compiling.LAST_RESORT,
)
_PATTERNS = [re.compile(row.pattern) for row in ROWS]
# A long log repeats a few other errors under changing numbers, and trying every row on each would be slow.
_unknown_shapes = LRUCache[str, None](1000)
_ZERO_DIGITS = str.maketrans("123456789", "0" * 9)


def look_up(line: str) -> tuple[int, re.Match[str]] | None:
    """Return the position of a line's row in `ROWS`, and the match."""
    shape = line.translate(_ZERO_DIGITS)
    if shape in _unknown_shapes:
        return None
    for position, pattern in enumerate(_PATTERNS):
        if found := pattern.search(line):
            return position, found
    if "driver" not in line:  # the driver's errors may be known by their numbers alone
        _unknown_shapes[shape] = None
    return None
