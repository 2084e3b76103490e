"""Which front end reads a document."""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.frontends.program import Program
from tritonlint.frontends.python.module import read_module
from tritonlint.losses import Losses
from tritonlint.sources.document import Document


def read_programs(document: Document, guards: Sequence[str | None], losses: Losses) -> list[Program]:
    """`guards` are the guard expressions of the cache entries that name it."""
    if document.language == "cpp":
        from tritonlint.frontends.cpp.module import read_cpp

        return read_cpp(document, guards, losses)
    if document.language == "launch":
        from tritonlint.frontends.recorded.launches import read_record

        return read_record(document, losses)
    if document.language == "triton":
        from tritonlint.frontends.recorded.source import read_source

        return read_source(document, losses)
    return read_module(document, guards, losses)
