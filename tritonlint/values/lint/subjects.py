"""Finds the wrappers of a report again, each with the graph that it was compiled from."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import PurePath

from tritonlint.capture import templates
from tritonlint.core.graph.fx import FxGraph, FxNode
from tritonlint.core.graph.graph import Graph
from tritonlint.engine.run import tasks_of
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.inductor.fx_text import read_graphs
from tritonlint.readers.sources.discover import discover
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.graphs import cache_of, graphs_in_autograd_cache, graphs_stored_in, with_stored
from tritonlint.readers.sources.read import read_path
from tritonlint.readers.sources.stored_graphs import StoredGraph
from tritonlint.results import Report
from tritonlint.values.compare.wrappers import WrapperText, is_wrapper

_AOT_ID = re.compile(r"AOT ID: \['(\d+)_(\w+)'")
_MOST_FORWARDS = 3


class Compiled:
    """One graph, and the wrapper that Inductor made of it."""

    def __init__(self, wrapper: WrapperText, entry: str | None) -> None:
        self.wrapper, self.document = wrapper, wrapper.document
        self.entry = entry  # the path of its file in `fxgraph/`, if it has one
        self.forwards: list[Compiled] = []  # those that may have saved its inputs, the likeliest first
        found = _AOT_ID.search(self.document.text)
        self.aot_id = found[1] if found else None
        self.role = found[2] if found else None  # forward, backward or inference

    @property
    def has_graph(self) -> bool:
        return bool(self.document.given_graph or self.document.graph)

    @property
    def is_backward(self) -> bool:
        if self.role:
            return self.role == "backward"
        return "tangents_" in (self.document.given_graph or self.document.graph)

    @cached_property
    def program(self) -> Program | None:
        return self.wrapper.read()[0]

    @property
    def graph_of_wrapper(self) -> Graph | None:
        return self.program.graph if self.program else None

    @cached_property
    def reference(self) -> FxGraph:
        """The graph as given or, if that was not stored, the post-grad graph."""
        return _first_graph(self.document.given_graph or self.document.graph)

    @cached_property
    def post_grad(self) -> FxGraph:
        return _first_graph(self.document.graph)

    @cached_property
    def saved_names(self) -> set[str]:
        """The names of what a backward graph takes from its forward graph, or of all that a forward graph returns."""
        return {node.name for node in self._saved(self.reference)}

    @cached_property
    def saved_types(self) -> Counter[object]:
        """The dtypes and shapes of the same values."""
        annotations = (node.annotation for node in self._saved(self.post_grad))
        return Counter((annotation.dtype, annotation.shape) for annotation in annotations if annotation)

    @cached_property
    def model_lines(self) -> set[object]:
        return {node.source for node in self.post_grad.nodes if node.source}

    def _saved(self, graph: FxGraph) -> list[FxNode]:
        if self.is_backward:
            return [node for node in graph.nodes if node.kind == "placeholder" and not _is_from_the_caller(node)]
        nodes = {node.name: node for node in graph.nodes}
        return [nodes[name] for name in graph.output.operands] if graph.output else []


def _first_graph(text: str) -> FxGraph:
    return next(iter(read_graphs(text)), FxGraph(""))


def _is_from_the_caller(placeholder: FxNode) -> bool:
    return placeholder.name.startswith(("tangents_", "bwd_"))


def compiled_in(report: Report, paths: Sequence[str]) -> list[Compiled]:
    """List the graphs of the wrappers that the report covers. One wrapper may have been made from several."""
    covered = {file.path for file in report.files} | {skip.path for skip in report.skipped}
    # A traceback in a log may have led the lint to files outside the paths.
    found = discover([*paths, *(file.path for file in report.files if os.path.isfile(file.path))])
    of_autograd = cache(graphs_in_autograd_cache)
    all_compiled = []
    for task in tasks_of(found):
        contents = [content for content in read_path(task.path) if isinstance(content, Document)]
        documents = [document for document in contents if _is_made_from_a_graph(document)]
        if not any(document.path in covered for document in documents):
            continue
        holders = task.entries or ([task.path] if documents[0].guards or documents[0].path != task.path else [])
        stored = [graph for holder in holders for graph in _stored_in(holder, of_autograd)]
        for position, document in enumerate(documents):
            guards = tuple(dict.fromkeys((*document.guards, *task.guards)))
            own = stored if task.entries or document.path == task.path else _of_member(document, stored)
            for complete, its_guards in _with_each_graph(document, own, guards):
                wrapper = WrapperText(complete, its_guards, position=position if document.path == task.path else 0)
                all_compiled.append(Compiled(wrapper, task.entry))
    all_compiled = _without_bare_copies(all_compiled)
    _pair(all_compiled)
    return all_compiled


def _stored_in(path: str, of_autograd: Callable[[str], dict[str, str]]) -> Iterator[StoredGraph]:
    """Yield the graphs of an entry or an artifact. One of torch 2.7 has no text, so that comes from AOTAutograd."""
    for graph in graphs_stored_in(path):
        if not graph.given and not graph.post_grad:
            graph = graph._replace(given=of_autograd(cache_of(path)).get(PurePath(path).parent.name, ""))
        yield graph


def _is_made_from_a_graph(document: Document) -> bool:
    """`run` also records launches, and writes wrappers that only launch each config of a template."""
    return is_wrapper(document) and document.language != "launch" and not document.text.startswith(templates.HEADING)


def _without_bare_copies(all_compiled: list[Compiled]) -> list[Compiled]:
    """With its caches off, torch compiles in a subfolder. `run` has a copy of such a wrapper, with its graph."""
    caches = defaultdict(list)
    for compiled in all_compiled:
        if compiled.has_graph:
            caches[compiled.document.text].append(cache_of(compiled.document.path))
    return [
        compiled
        for compiled in all_compiled
        if compiled.has_graph or os.path.dirname(cache_of(compiled.document.path)) not in caches[compiled.document.text]
    ]


def _of_member(document: Document, stored: list[StoredGraph]) -> list[StoredGraph]:
    """Pick the graphs of one wrapper in an artifact, which is named after its key."""
    return [graph for graph in stored if graph.wrapper_stem == PurePath(document.path).stem]


def _with_each_graph(
    document: Document, stored: list[StoredGraph], guards: tuple[str | None, ...]
) -> Iterator[tuple[Document, tuple[str | None, ...]]]:
    """Yield the document once for each distinct graph, with the guards of the entries that hold that graph."""
    if not stored:
        yield with_stored(document, None), guards
    alike: dict[tuple[object, ...], list[StoredGraph]] = defaultdict(list)
    for graph in stored:
        alike[graph.given or graph.post_grad, graph.constants].append(graph)
    for graphs in alike.values():
        its_guards = tuple(dict.fromkeys(graph.guard for graph in graphs))
        yield replace(with_stored(document, graphs[0]), guards=its_guards if document.guards else ()), its_guards


def _pair(all_compiled: list[Compiled]) -> None:
    """Give each backward graph the forward graphs of its own cache or log that may belong to it.

    AOTAutograd numbers the pairs of one process, but a cache is shared by many. So what is saved must fit too.
    """
    by_origin = defaultdict(list)
    for compiled in all_compiled:
        if compiled.has_graph and compiled.role != "inference":
            by_origin[cache_of(compiled.document.path)].append(compiled)
    for together in by_origin.values():
        forwards = [compiled for compiled in together if not compiled.is_backward]
        for backward in (compiled for compiled in together if compiled.is_backward):
            fits = {forward: fit for forward in forwards if (fit := _fit(forward, backward))}
            backward.forwards = sorted(fits, key=fits.__getitem__, reverse=True)[:_MOST_FORWARDS]


def _fit(forward: Compiled, backward: Compiled) -> tuple[int, ...] | None:
    """Say how well two graphs fit, as a key to sort by. Return None if nothing connects them."""
    has_names = backward.saved_names <= forward.saved_names
    has_id = backward.aot_id is not None and forward.aot_id == backward.aot_id
    if not has_names and not has_id:
        return None
    has_types = not backward.saved_types - forward.saved_types
    return has_types, has_names, backward.model_lines <= forward.model_lines, has_id
