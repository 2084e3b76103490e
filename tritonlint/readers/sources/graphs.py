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
    """Return the document with its printed graph: its own, its cache entry's, or its debug folder's.

    `entry` is the path of the wrapper's entry in `fxgraph/`, if it has one.
    """
    graph = document.graph
    if not graph and entry:
        graph, _ = read_origins(entry)
    return replace(document, graph=graph or _graph_in_debug_folder(document.path))


def _graph_in_debug_folder(path: str) -> str:
    """Read the graph that TORCH_COMPILE_DEBUG writes beside an `output_code.py`."""
    folder, name = os.path.split(path)
    if name == "output_code.py":
        with suppress(OSError), open_regular(os.path.join(folder, "fx_graph_transformed.py")) as file:
            return file.read(limits.MAX_GRAPH_CHARACTERS).decode(errors="replace")
    return ""
