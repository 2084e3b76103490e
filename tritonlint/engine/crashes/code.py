"""Reads linted wrappers again, for the messages that lead to them. A report keeps only counts and findings."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import Event, ExternCall, Input, Launch
from tritonlint.core.graph.fx import FxGraph, FxNode
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel
from tritonlint.core.graph.memory import Tensor
from tritonlint.engine.crashes.kernel_flow import KernelFlow
from tritonlint.engine.crashes.origins import Origins
from tritonlint.engine.model_lines import ModelLines
from tritonlint.engine.user_frames import Frame, is_in_torch
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.inductor.fx_text import read_fragments, read_graphs
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.graphs import with_graph
from tritonlint.readers.sources.user_names import read_user_names
from tritonlint.results import Finding, Place, Suspect, SuspectInput
from tritonlint.skips import Skips


class LintedFile(NamedTuple):
    """A file that has launches or calls."""

    documents: Callable[[], Iterable[Document]]
    entry: str | None  # its entry in `fxgraph/`


def file_name(path: str) -> str:
    """Return the last part of a path from any system. For a cache's file that is a hash of its text."""
    return os.path.basename(path.replace("\\", "/"))


class GeneratedCode:
    def __init__(self, files: Sequence[LintedFile]) -> None:
        self._files = files

    def wrappers(self, is_wanted: Callable[[Document], object]) -> Iterator[Wrapper]:
        """Yield each wanted wrapper once, however many copies of it there are."""
        seen: set[int] = set()
        for file in self._files:
            for document in filter(is_wanted, file.documents()):
                if hash(document.text) in seen:
                    continue
                seen.add(hash(document.text))
                entry = file.entry or (document.path if document.guards else None)
                for program in read_programs(with_graph(document, entry), document.guards, Skips()):
                    if program.graph:
                        yield Wrapper(program, program.graph, entry)


class Wrapper:
    """One wrapper, with the means to name its parts as its user would."""

    def __init__(self, program: Program, graph: Graph, entry: str | None) -> None:
        self.program, self.graph, self.document = program, graph, program.document
        self._entry = entry
        self._flows: dict[Kernel, KernelFlow] = {}

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.graph, self.flow_of)

    @cached_property
    def fx(self) -> FxGraph:
        """The whole FX graph, which has no nodes if none was stored."""
        return next(iter(read_graphs(self.document.graph)), FxGraph(""))

    @cached_property
    def fragments(self) -> dict[str, FxGraph]:
        """For each kernel by name, the part of the graph that was fused into it."""
        return {fragment.name: fragment for fragment in read_fragments(self.document.text)}

    @cached_property
    def size_names(self) -> SizeNames:
        return SizeNames(self.graph, self.document.graph, read_user_names(self.document.path).spellings())

    @cached_property
    def _model_lines(self) -> ModelLines:
        return ModelLines(self.document, self._entry)

    @cached_property
    def _lines(self) -> list[str]:
        return self.document.text.split("\n")

    def flow_of(self, launch: Launch) -> KernelFlow:
        kernel = launch.kernel
        if kernel not in self._flows:
            pointers = {name for name, argument in launch.arguments.items() if isinstance(argument.value, Tensor)}
            self._flows[kernel] = KernelFlow(self.program.definitions[kernel].text.main, pointers)
        return self._flows[kernel]

    def file_of(self, kernel: Kernel) -> str | None:
        """Return the name of a kernel's own file, which a comment above its definition gives."""
        for line in reversed(self._lines[: self.program.definitions[kernel].text.anchor.line - 1]):
            if line.startswith("# kernel path:"):
                return file_name(line.split()[-1])
            if line.lstrip().startswith("tl."):  # the kernel before it
                break
        return None

    def line_of(self, event: Launch | ExternCall) -> str | None:
        """Return the model's line behind a launch, or behind a call if all calls of its operator have one line."""
        if isinstance(event, Launch):
            # The model's lines are looked up for findings, so the launch stands in as one.
            line, source = event.site.statement.line, self.program.provenance(event.kernel, event).source
            place = Place(line, 1, line, 1, "", f"{event.kernel.name}.run(")
            launch = Finding("", "error", self.document.path, place, event.kernel.name, "", "", user_source=source)
            return self._model_lines.added_to(launch).user_source
        operator = operator_of(event)
        lines = {line_of_node(node) for node in self.fx.nodes if node.operator == operator}
        return lines.pop() if len(lines) == 1 else None

    def name_of(self, event: Launch | ExternCall) -> str:
        return event.kernel.name if isinstance(event, Launch) else operator_of(event)

    def suspect(self, event: Event, reason: str, line: int | None = None) -> Suspect:
        """Make a suspect of an event, at its statement or at another line of the wrapper."""
        line = line or event.site.statement.line
        return Suspect(
            self.document.file_of(line),
            self.document.locate(line, 1)[0],
            reason,
            kernel=event.kernel.name if isinstance(event, Launch) else None,
            operator=operator_of(event) if isinstance(event, ExternCall) else None,
            user_source=self.line_of(event) if isinstance(event, Launch | ExternCall) else None,
        )

    def described(self, given: Input, dtype: DType | None) -> SuspectInput:
        assert isinstance(given.value, Tensor)
        shape = given.value.known_shape
        users = (node for node in self.fx.nodes if given.name in node.operands)
        return SuspectInput(
            given.name,
            str(dtype) if (dtype := dtype or given.value.dtype) else None,
            None if shape is None else tuple(map(str, shape)),
            next(filter(None, map(line_of_node, users)), None),
        )


def line_of_node(node: FxNode) -> str | None:
    return str(Frame(*node.source)) if node.source and not is_in_torch(node.source.path) else None


def operator_of(call: ExternCall) -> str:
    """Return a call's operator without its overload, such as `aten.topk`."""
    return ".".join((call.row_name or call.operator).partition("@")[0].split(".")[:2])
