"""Which front end reads a document."""

from __future__ import annotations

from collections.abc import Sequence

from ..losses import Losses
from ..sources.document import Document
from .program import Program
from .python.module import read_module


def read_programs(document: Document, guards: Sequence[str | None], losses: Losses) -> list[Program]:
    """`guards` are the guard expressions of the cache entries that name it."""
    if document.language == "cpp":
        from .cpp.module import read_cpp

        return read_cpp(document, guards, losses)
    if document.language == "launch":
        from .recorded.launches import read_record

        return read_record(document, losses)
    if document.language == "triton":
        from .recorded.source import read_source

        return read_source(document, losses)
    return read_module(document, guards, losses)
