"""One wrapper with the graphs that it was compiled from, and which of its inputs is which of theirs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tritonlint.core.graph.dtypes import BY_TORCH_NAME
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.fx import FxGraph, FxNode, SourceLine, leaves
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.readers.inductor.fx_text import read_graphs
from tritonlint.readers.sources.document import StoredTensor
from tritonlint.values.compare.comparing import gap_in
from tritonlint.values.compare.interface import Interface, in_order, is_backward, tensor_inputs
from tritonlint.values.compare.literals import shared_fractions
from tritonlint.values.compare.sides import SizeValues
from tritonlint.values.compare.wrappers import WrapperText
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.tensors import Bindings
from tritonlint.values.reference import nodes
from tritonlint.values.reference.inlined import inlined_constants

_HALF_PRECISION = re.compile(r"(?:float|fp|f)16\b")


class Unread(Unevaluated):
    """A part of the wrapper could not be read."""

    is_our_fault = False


class Compilation:
    """Raises Unevaluated if the wrapper or its graph cannot be evaluated on any inputs."""

    def __init__(self, wrapper: WrapperText) -> None:
        self.document = document = wrapper.document
        as_given = read_graphs(document.given_graph)
        self.is_given = bool(as_given)  # otherwise the post-grad graph has to serve
        self._printed_after_passes = read_graphs(document.graph) or [FxGraph("")]
        printed = as_given or self._printed_after_passes
        self.reference = printed[0]
        # A cache entry prints its subgraphs only as they are after the passes.
        self.subgraphs = _by_name(printed[1:] or self._printed_after_passes[1:])
        if reason := nodes.obstacle(self.reference, self.subgraphs):
            raise Unevaluated(reason)
        program, skips = wrapper.read()
        if gap := gap_in(program, skips):
            failure = Unread(f"the wrapper, line {document.locate(gap.part.line, 1)[0]}: {gap.part.what}")
            failure.is_our_fault = gap.part.is_our_fault
            raise failure
        assert program and program.graph
        self.program, self.graph = program, program.graph
        self.inputs = tensor_inputs(self.graph)  # in the order in which a sample numbers them
        self.interface = Interface((self.graph, self.graph), (self.inputs, self.inputs))
        self.arguments = [given for given in in_order(self.graph) if not given.is_constant]
        self.names = [node.name for node in placeholders(self.reference)]
        if len(self.names) != len(self.arguments):
            raise Unevaluated(f"the graph takes {len(self.names)} values and the wrapper {len(self.arguments)}")
        self.is_backward = is_backward(self.names)
        self.numbers = {given: number for number, given in enumerate(self.inputs)}

    @cached_property
    def post_grad(self) -> FxGraph | None:
        """The graph that code was generated from, if it is known and can be evaluated."""
        graph = self._printed_after_passes[0]
        return None if nodes.obstacle(graph, self.subgraphs) or len(placeholders(graph)) != len(self.names) else graph

    def source_of(self, node: FxNode) -> SourceLine | None:
        """Only the post-grad graph has the model's lines. A node that it lacks gets that of a neighbour."""
        sources = {known.name: known.source for known in self._printed_after_passes[0].nodes}
        later = self.reference.computed_from([node.name])
        users = [user.name for user in self.reference.nodes if user.name in later]
        nearest = map(sources.get, [node.name, *reversed(node.operands[1:]), *users, *node.operands[:1]])
        return node.source or next(filter(None, nearest), None)

    def views(self, sizes: SizeValues) -> list[Strided]:
        return self.interface.views(0, sizes)

    def number_for(self, argument: Input, sizes: SizeValues) -> int | float | nodes.Missing:
        """Returns the value of an argument that is no tensor."""
        assert not isinstance(argument.value, Tensor)
        try:
            return Bindings(self.graph, sizes).number(argument.value)
        except Unevaluated:
            return nodes.Missing(f"the wrapper does not say what its argument {argument.name} is")

    @cached_property
    def stored(self) -> Mapping[str, tuple[Strided, Array]]:
        """Each constant whose contents are known, as a view and the storage under it."""
        decoded = {constant.name: _decoded(constant) for constant in self.document.constants}
        return {name: contents for name, contents in decoded.items() if contents}

    @cached_property
    def inlined(self) -> Mapping[str, tuple[Strided, Array]]:
        """Likewise, the constants that are only read off the kernels."""
        known = {*self.stored, *(given.name for given in self.inputs)}
        found = inlined_constants(self.program, self._printed_after_passes[0], known)
        return {name: (Strided(Storage(), dtype, cells.shape, (1,)), cells) for name, (dtype, cells) in found.items()}

    @cached_property
    def literals(self) -> set[float]:
        """The magnitudes of the floats in the kernels' text."""
        return shared_fractions(self.program, self.program)

    @cached_property
    def exact_literals(self) -> set[float]:
        """Those of them that are not some number of the graph, rounded to a 16-bit float."""
        if not _HALF_PRECISION.search(self.document.text + self.document.given_graph + self.document.graph):
            return self.literals
        arguments = leaves([[node.args, node.kwargs] for node in self.reference.nodes])
        return {abs(number) for number in arguments if isinstance(number, float)}

    def given_constants(self, sizes: SizeValues) -> dict[int, Array]:
        """Lays out the known constants as the wrapper takes them. Any other is drawn, alike for both sides."""
        given = {}
        for number, (constant, view) in enumerate(zip(self.inputs, self.views(sizes), strict=True)):
            if constant.is_constant and constant.name in self.stored:
                own, cells = self.stored[constant.name]
                if (own.shape, own.dtype) == (view.shape, view.dtype):
                    given[number] = laid_out(own.over(cells), view)
        return given


def laid_out(elements: Array, view: Strided) -> Array:
    """Returns a storage in which a view has these elements."""
    cells = np.zeros(view.reach, numbers.holder(view.dtype))
    if view.size:
        view.over(cells)[...] = elements
    return cells


def placeholders(graph: FxGraph) -> list[FxNode]:
    return [node for node in graph.nodes if node.kind == "placeholder"]


def _by_name(subgraphs: list[FxGraph]) -> dict[str, FxGraph]:
    """Subgraphs of different parents may have one name. Nothing tells those apart, so they are left out."""
    counts = Counter(graph.name for graph in subgraphs)
    return {graph.name: graph for graph in subgraphs if counts[graph.name] == 1}


def _decoded(constant: StoredTensor) -> tuple[Strided, Array] | None:
    dtype = BY_TORCH_NAME.get(constant.dtype)
    if dtype is None or dtype.kind == "?" or len(constant.shape) != len(constant.strides):
        return None
    view = Strided(Storage(), dtype, constant.shape, constant.strides, constant.offset)
    if min(view.offset, 0, *view.shape, *view.strides) < 0 or view.reach * dtype.size > len(constant.data):
        return None
    try:
        return view, numbers.from_bits(np.frombuffer(constant.data, f"<u{dtype.size}", view.reach), dtype)
    except Unevaluated:
        return None
