"""The model's FX graph as data. `readers/inductor/fx_text.py` reads it from the text that torch prints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from tritonlint.core.graph.dtypes import DType

_LONGEST_CODE = 200


class Reference(NamedTuple):
    """An argument that is the value of another node."""

    name: str


class Spelled(NamedTuple):
    """An argument that is no literal, such as `torch.float32` or `device(type='cuda', index=0)`, as it is written."""

    text: str


class Annotation(NamedTuple):
    """What torch says of a node's tensor, as in `f32[s0, 8][8, 1]cuda:0`. A size that is no number stays text."""

    dtype: DType | None
    shape: tuple[int | str, ...]
    strides: tuple[int | str, ...] | None
    device: str


class SourceLine(NamedTuple):
    """The line of the user's model that a node comes from."""

    path: str
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.code[:_LONGEST_CODE]}".removesuffix(": ")


@dataclass(frozen=True, eq=False)
class FxNode:
    name: str
    kind: Literal["placeholder", "get_attr", "call", "output"]
    target: str  # as it is printed, such as `torch.ops.aten.add.Tensor` or `operator.getitem`
    args: tuple[object, ...] = ()  # each a literal, a Reference, a Spelled, or a list or dict of these
    kwargs: Mapping[str, object] = field(default_factory=dict)
    annotation: Annotation | None = None
    source: SourceLine | None = None

    @property
    def operator(self) -> str:
        """The target's library and name without its overload, such as `aten.add`; empty if it is no operator."""
        parts = self.target.split(".")
        return ".".join(parts[2:4]) if self.target.startswith("torch.ops.") else ""

    @property
    def operands(self) -> list[str]:
        """The names of the nodes whose values it takes."""
        return [value.name for value in leaves([self.args, self.kwargs]) if isinstance(value, Reference)]


def leaves(value: object) -> Iterator[object]:
    """Yields all that an argument holds, from left to right, however its lists are nested."""
    if isinstance(value, Reference | Spelled) or not isinstance(value, list | tuple | dict):
        yield value
        return
    for item in value.values() if isinstance(value, dict) else value:
        yield from leaves(item)


@dataclass
class FxGraph:
    """One `forward`, or the fragment that a wrapper's comment gives for one kernel."""

    name: str  # of its class, or of the kernel
    nodes: list[FxNode] = field(default_factory=list)
    why_unread: str = ""  # of the first line that could not be read, if there is one

    @property
    def output(self) -> FxNode | None:
        """The node that returns the results. A graph whose text is cut off has none."""
        return self.nodes[-1] if self.nodes and self.nodes[-1].kind == "output" else None

    @property
    def returned(self) -> list[object]:
        """The arguments of its output node, one for each result."""
        results = self.output.args[0] if self.output and self.output.args else []
        return results if isinstance(results, list) else [results]

    def computed_from(self, names: Iterable[str]) -> set[str]:
        """Returns these names, and those of all nodes that depend on one of them."""
        reached = set(names)
        for node in self.nodes:
            if not reached.isdisjoint(node.operands):
                reached.add(node.name)
        return reached


class Signature(NamedTuple):
    """What a graph takes and returns."""

    inputs: Sequence[str]
    outputs: Sequence[tuple[str, Annotation | None]]  # each with its node's name, or with the text of a literal


class Model:
    """What is known of the model that a wrapper was compiled from. Few wrappers need it, so it is read on demand."""

    def __init__(
        self,
        read_whole: Callable[[], Sequence[FxGraph]] = tuple,
        read_fragments: Callable[[], Sequence[FxGraph]] = tuple,
        read_signature: Callable[[], Signature | None] = lambda: None,
    ) -> None:
        self._read_whole, self._read_fragments, self._read_signature = read_whole, read_fragments, read_signature

    @cached_property
    def signature(self) -> Signature | None:
        """That of the graph that code was generated from. It is read much faster than the graph."""
        return self._read_signature()

    @cached_property
    def graphs(self) -> Sequence[FxGraph]:
        """The graph that code was generated from, and then its subgraphs. Empty unless all of that could be read."""
        graphs = self._read_whole()
        return graphs if all(graph.output and not graph.why_unread for graph in graphs) else ()

    @cached_property
    def fragments(self) -> Sequence[FxGraph]:
        """The parts of the graph that the wrapper's comments show. They leave out what no kernel computes."""
        return self._read_fragments()
