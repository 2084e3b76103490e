"""Finds the printed FX graph that torch stored with a wrapper."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.files import open_regular
from tritonlint.readers.sources.guards import read_origins


def with_graph(document: Document, entry: str | None) -> Document:
    """`entry` is the wrapper's file in `fxgraph/`."""
    return replace(document, graph=document.graph or (entry and read_origins(entry)[0]) or _beside(document.path))


def _beside(path: str) -> str:
    """In a debug folder."""
    folder, name = os.path.split(path)
    if name == "output_code.py":
        with suppress(OSError), open_regular(os.path.join(folder, "fx_graph_transformed.py")) as file:
            return file.read(limits.MAX_GRAPH_CHARACTERS).decode(errors="replace")
    return ""
