"""Finds the printed FX graphs that torch stored with a wrapper."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tritonlint.capture.post_grad import CONSTANTS_SUFFIX, GRAPH_SUFFIX
from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document, StoredTensor
from tritonlint.readers.sources.files import open_regular, read_regular
from tritonlint.readers.sources.guards import read_post_grad_graph

if TYPE_CHECKING:
    from tritonlint.readers.sources.stored_graphs import StoredGraph

_IN_A_DEBUG_FOLDER = ("output_code.py", "output_code.cpp")
_READABLE, _TRANSFORMED = "fx_graph_readable.py", "fx_graph_transformed.py"  # the graph as given, and post-grad


def with_graph(document: Document, entry: str | None) -> Document:
    """Return the document with its post-grad graph: its own, its entry's, its debug folder's, or one that `run` noted.

    `entry` is the path of the wrapper's entry in `fxgraph/`, if it has one.
    """
    graph = document.graph
    if not graph and entry:
        graph = read_post_grad_graph(entry)
    graph = graph or _in_debug_folder(document.path, _TRANSFORMED) or _text_of(document.path + GRAPH_SUFFIX)
    return replace(document, graph=graph)


def with_stored(document: Document, stored: StoredGraph | None) -> Document:
    """Return the document with all that `--values` needs, from a cache entry or else from its debug folder."""
    if stored is None:
        document = replace(document, given_graph=document.given_graph or _in_debug_folder(document.path, _READABLE))
    else:
        document = replace(document, graph=stored.post_grad, given_graph=stored.given, settings=stored.settings)
    constants = {
        constant.name: constant
        for constant in (*_noted_constants(document.path), *(stored.constants if stored else ()))
    }
    return replace(with_graph(document, None), constants=tuple(constants.values()))


def _noted_constants(wrapper: str) -> list[StoredTensor]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(_text_of(wrapper + CONSTANTS_SUFFIX), type=list[StoredTensor])
    return []


def graphs_stored_in(path: str) -> list[StoredGraph]:
    """List the graphs in a cache entry or a compiled artifact. Any other file has none."""
    from tritonlint.readers.sources.artifacts import pickles_with_entries
    from tritonlint.readers.sources.stored_graphs import graphs_in_pickle

    with suppress(OSError), open_regular(path) as file:
        return [graph for data in pickles_with_entries(file) for graph in graphs_in_pickle(data)]
    return []


def graphs_in_autograd_cache(cache: str) -> dict[str, str]:
    """Return the graphs in a cache's `aotautograd/`, each by the name of its folder in `fxgraph/`."""
    from tritonlint.readers.sources.stored_graphs import graphs_of_autograd

    graphs: dict[str, str] = {}
    for path in sorted(Path(cache).glob("aotautograd/*/*")):
        with suppress(OSError):
            graphs |= graphs_of_autograd(read_regular(str(path), limits.MAX_GUARD_FILE_BYTES))
    return graphs


def cache_of(path: str) -> str:
    """Return the cache, debug folder or artifact that a wrapper or an entry belongs to. A log stands for itself."""
    path = os.path.abspath(path)
    cache, is_entry, _ = path.rpartition(f"{os.sep}fxgraph{os.sep}")
    folder, name = os.path.split(path)
    if is_entry:
        return cache
    if len(os.path.basename(folder)) == 2 or name in _IN_A_DEBUG_FOLDER:
        return os.path.dirname(folder)
    return folder if name.endswith(".py") else path


def _in_debug_folder(path: str, name: str) -> str:
    """Read a graph that TORCH_COMPILE_DEBUG writes beside an `output_code.py`."""
    folder, own_name = os.path.split(path)
    return _text_of(os.path.join(folder, name)) if own_name in _IN_A_DEBUG_FOLDER else ""


def _text_of(path: str) -> str:
    with suppress(OSError, ValueError):
        return read_regular(path, limits.MAX_GRAPH_CHARACTERS).decode(errors="replace")
    return ""
