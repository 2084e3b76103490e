"""Picks the front end for a document. All but the Python one are imported only when needed, to start up faster."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tritonlint.core.graph.fx import Model
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.frontends.python.module import read_module
from tritonlint.readers.inductor.fx_text import read_fragments, read_graphs, read_signature
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips


def read_programs(document: Document, guards: Sequence[str | None], skips: Skips) -> list[Program]:
    """Reads a document. `guards` are the guard expressions of the cache entries that name it."""
    programs = _read(document, guards, skips)
    for program in programs:
        if program.graph:
            program.graph.model = Model(
                partial(read_graphs, document.graph),
                partial(read_fragments, document.text),
                partial(read_signature, document.graph),
            )
    return programs


def _read(document: Document, guards: Sequence[str | None], skips: Skips) -> list[Program]:
    if document.language == "cpp":
        from tritonlint.readers.frontends.cpp.module import read_cpp

        return read_cpp(document, guards, skips)
    if document.language == "launch":
        from tritonlint.readers.frontends.recorded.launches import read_record

        return read_record(document, skips)
    if document.language == "triton":
        from tritonlint.readers.frontends.recorded.source import read_source

        return read_source(document, skips)
    return read_module(document, guards, skips)
