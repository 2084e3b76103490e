"""Collects the FX graphs that a log prints, and hands each to the module that its compilation prints next."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.lines import Lines
from tritonlint.readers.sources.stored_graphs import graph_in_script

Form = Literal["script", "given", "post-grad"]
# The names of TORCH_TRACE's records. On a cache hit, the script is the only form of the graph as given.
RECORDS: dict[str, Form] = {
    '"fx_graph_runnable"': "script",
    '"before_post_grad_graph"': "given",
    '"inductor_post_grad_graph"': "post-grad",
}
_IN_ORDER = list(RECORDS.values())


@dataclass
class _Printed:
    """The forms of one graph."""

    line: int  # where the first of them starts
    forms: dict[Form, Lines] = field(default_factory=dict)

    def text(self, form: Form) -> str:
        return self.forms[form].text() if form in self.forms and self.forms[form].texts else ""


class LoggedGraphs:
    """The graphs whose modules have not ended yet. A writer is one compilation on one rank."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[_Printed]] = {}

    def start(self, writer: str, form: Form, line: int) -> Lines:
        """Note that a graph starts, and return where its lines go."""
        waiting = self._waiting.pop(writer, [])
        if not waiting or any(later in waiting[-1].forms for later in _IN_ORDER[_IN_ORDER.index(form) :]):
            # The module of the last graph may still be open, since a log need not mark its end.
            waiting = [*waiting[-1:], _Printed(line)]
        self._waiting[writer] = waiting
        if len(self._waiting) > limits.MAX_WAITING_GRAPHS:
            del self._waiting[next(iter(self._waiting))]
        lines = waiting[-1].forms[form] = Lines()
        return lines

    def latest(self, writer: str, form: Form) -> Lines | None:
        waiting = self._waiting.get(writer)
        return waiting[-1].forms.get(form) if waiting else None

    def given_to(self, document: Document, writer: str) -> Document:
        """Return a module with the last graph that its writer printed before it. No graph serves twice."""
        start, waiting = document.locate(1, 1)[0], self._waiting.get(writer, [])
        earlier = [printed for printed in waiting if printed.line < start]
        if not earlier:
            return document
        del waiting[: len(earlier)]
        given = earlier[-1].text("given") or graph_in_script(earlier[-1].text("script"))
        return replace(document, graph=earlier[-1].text("post-grad"), given_graph=given)
