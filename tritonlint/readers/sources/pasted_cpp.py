"""Lift an AOTInductor wrapper out of an issue, a Markdown page or a log that does not mark its code."""

from __future__ import annotations

import re

from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.lines import Lines
from tritonlint.results import Skip

_START = re.compile(
    r"#include <torch/csrc/inductor/aoti_|template <typename \w+_type_|AOTInductorModel\w*::AOTInductorModel"
    r"|void AOTInductorModel\w*::run_impl\("
)
_END = re.compile(r"\} // AOTInductorModel\w*::run_impl|```|~~~")


def starts_cpp(code: str) -> bool:
    return _START.match(code) is not None


class PastedCpp:
    """Remarks between its functions do no harm, so it runs to the end of its entry point or of its code block."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.lines = Lines()

    def add(self, text: str, number: int, cut: int) -> bool:
        """Returns whether it goes on."""
        self.lines.add(text, number, cut)
        return not _END.match(text.lstrip())

    def result(self) -> list[Document | Skip]:
        return self.lines.result(self._path)
