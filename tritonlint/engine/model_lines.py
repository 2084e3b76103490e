"""Finds the line of the user's model behind a finding, from the FX graph that torch stored beside the wrapper.

A comment above each kernel lists the graph nodes that were fused into it, and the printed graph gives each node's line.
The likeliest node is picked by the faulty line: for a load, the node that takes the buffer; for `x0 * 70000`, a `mul`
or a node with that literal. The lines of the others are reported as `fused_with`.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import replace
from functools import cached_property

from tritonlint.core.graph.fx import FxNode, leaves
from tritonlint.engine.user_frames import Frame, caller_of, is_in_torch, users_frames
from tritonlint.readers.inductor.fx_text import read_fragments, read_graphs
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.graphs import with_graph
from tritonlint.readers.sources.guards import read_traces
from tritonlint.readers.sources.user_names import read_user_names
from tritonlint.results import Finding, Place

_ACCESS = re.compile(r"\.(load|store|atomic_\w+)\(")
_OPERATIONS = {"*": "mul", "+": "add", "-": "sub", "<<": "lshift", "tl.sum": "sum", "scan": "cumsum", "_index": "arg"}
_MOST_OTHER_LINES = 3


class ModelLines:
    def __init__(self, document: Document, entry: str | None) -> None:
        self._document, self._entry = document, entry
        self._sources = _sources_of_nodes(with_graph(document, entry).graph)

    @cached_property
    def _traces(self) -> list[tuple[int, str]]:
        return read_traces(self._entry) if self._entry else []

    @cached_property
    def _caller(self) -> Frame | None:
        """The user's line that started the compilation, if `tritonlint run` noted it."""
        caller = read_user_names(self._document.path).caller
        return Frame(*caller) if caller else None

    @cached_property
    def model_file(self) -> str | None:
        """The user's file that the graph was compiled from, as far as that is known."""
        if self._caller:
            return self._caller.path
        printed = (source for source in self._sources.values() if source and not is_in_torch(source))
        if source := next(printed, None):
            return re.split(r":\d", source)[0]
        return next((frames[-1].path for _, trace in self._traces if (frames := users_frames(trace))), None)

    def added_to(self, finding: Finding) -> Finding:
        # A finding that has an identity knows its node's line, but that may lie inside torch.
        if finding.identity and (source := self._users_line((finding.witness or {}).get("user_source"), finding)):
            return replace(finding, user_source=source)
        nodes = self._fragments.get(finding.kernel or "", []) if self._sources else []
        sources = {node: source for node in nodes if (source := self._users_line(self._source(node), finding))}
        if not sources:
            frames = users_frames(trace := self._trace_of(finding))
            source = str(frames[-1]) if frames else self._users_line(finding.user_source, finding)
            # Where the compiled function is torch's own, the user's only line is the one that calls it.
            is_all_torch = not source and bool(trace or any(map(self._source, nodes)))
            return replace(finding, user_source=str(self._caller) if is_all_torch and self._caller else source)
        suspects = [node for node in _suspects(finding, nodes) if node in sources]
        chosen = sources[suspects[0]] if suspects else list(sources.values())[-1]
        others = [source for source in dict.fromkeys(reversed(sources.values())) if source != chosen]
        return replace(finding, user_source=chosen, fused_with=tuple(others[:_MOST_OTHER_LINES]))

    def _source(self, node: FxNode) -> str | None:
        return self._sources.get((node.name, node.target)) if node.kind == "call" else None

    def _users_line(self, source: str | None, finding: Finding) -> str | None:
        """Return a line of the model as it is, and for one inside torch, the user's line that led there."""
        if source is None or not is_in_torch(source):
            return source
        caller = caller_of(source, [self._trace_of(finding), *(trace for _, trace in self._traces)])
        return str(caller) if caller else None

    @cached_property
    def _fragments(self) -> dict[str, list[FxNode]]:
        """For each kernel by name, the nodes that were fused into it."""
        return {fragment.name: fragment.nodes for fragment in read_fragments(self._document.text)}

    def _trace_of(self, finding: Finding) -> str:
        """Return the stack trace of a finding's launch, which an entry has even without a graph."""
        if self._document.text.lstrip().startswith(('"""', 'r"""')):  # put in front after the lines were counted
            return ""
        places = (finding.place, *finding.related)
        launch = next((place.line for place in places if ".run(" in place.source), None)
        at = bisect_right(self._traces, launch, key=lambda trace: trace[0]) if launch else 0
        return self._traces[at - 1][1] if at else ""


def _suspects(finding: Finding, nodes: list[FxNode]) -> list[FxNode]:
    """List the nodes that may have made the faulty line, the likeliest first."""
    code, computed = finding.place.source, [node for node in nodes if node.kind != "placeholder"]
    if access := _ACCESS.search(code):
        passed = {name for place in finding.related if ".run(" in place.source for name in _marked_names(place)}
        inputs = passed | {node.name for node in nodes if node.kind == "placeholder" and node.target in passed}
        users = [node for node in computed if inputs.intersection(node.operands)]
        is_indirect = re.search(r"\btmp\d+", code[access.end() :].partition(",")[0])
        indexing = [node for node in computed if is_indirect and re.search("index|embed|gather|scatter", node.target)]
        return [node for node in users if node in indexing] + indexing + (users if access[1] == "load" else [])
    literals = set(re.findall(r"\b\d{2,}\b", code))
    words = [word for sign, word in _OPERATIONS.items() if sign in code]

    def likeness(node: FxNode) -> int:
        numbers = (value for value in leaves([node.args, node.kwargs]) if type(value) in (int, float))
        shares_a_literal = any(literals.intersection(re.findall(r"\d+", str(number))) for number in numbers)
        dtype = node.annotation.dtype if node.annotation else None
        is_integer = dtype is not None and dtype.kind == "int"
        return 2 * shares_a_literal + 2 * any(word in node.target for word in words) + is_integer

    return sorted((node for node in computed if likeness(node) > 1), key=likeness, reverse=True)


def _marked_names(place: Place) -> list[str]:
    """List the names in the underlined part of a launch, unless that is the whole launch."""
    marked = place.source[place.column - place.source_column : place.end_column - place.source_column]
    return [] if ".run(" in marked else re.findall(r"\w+", marked)


def _sources_of_nodes(graph: str) -> dict[tuple[str, str], str | None]:
    """Map each node's name and target to its line of the model, or to None if two subgraphs use the same."""
    sources: dict[tuple[str, str], str | None] = {}
    for node in (node for printed in read_graphs(graph) for node in printed.nodes if node.kind == "call"):
        key, source = (node.name, node.target), str(Frame(*node.source)) if node.source else None
        sources[key] = source if sources.get(key, source) == source else None
    return sources
