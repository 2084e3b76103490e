"""Cuts one writer's `output_code` messages into modules.

The messages hold nothing but code and two notices, "Output code:" before a module and "Output code written to:" after.
"""

from __future__ import annotations

import re

from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.lines import Lines
from tritonlint.readers.sources.recognise import starts_wrapper
from tritonlint.results import Skip

_NOTICE = re.compile(r"[A-Z][\w -]{0,60}(?:code: *$| written to: )")


class LoggedCode:
    """The module that one writer is logging."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lines = Lines()
        self._is_past_header = False

    @property
    def memory(self) -> int:
        return self._lines.memory

    def feed(self, text: str, number: int, cut: int) -> list[Document | Skip]:
        """Take the next line, and return the module that it ends, if any."""
        if _NOTICE.match(text):
            return self.finish()
        # Where the notices were filtered out, only the start of the next wrapper shows that this one has ended.
        results = self.finish() if self._is_past_header and starts_wrapper(text) else []
        self._is_past_header |= text.startswith(("from ctypes import", "if __name__"))
        self._lines.add(text, number, cut)
        return results

    def finish(self) -> list[Document | Skip]:
        lines, self._lines, self._is_past_header = self._lines, Lines(), False
        return lines.result(self._path)
