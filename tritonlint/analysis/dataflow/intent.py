"""Asks the model's graph what a wrapper alone cannot tell: whether a `torch.empty` or a changed input was meant.

A buffer that a lost kernel was to write looks just like one that the model leaves unwritten. But Inductor leaves
memory unwritten only for a node such as `aten.empty`, so if the graph has none of that size, the fault is Inductor's.
"""

from __future__ import annotations

import math
import re
from functools import cached_property
from typing import NamedTuple

from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.aten.row import Returns
from tritonlint.core.aten.table import ROWS, operator_of
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.fx import FxGraph, FxNode, Reference, SourceLine
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor

_EMPTIES = frozenset({
    *(operator_of(name) for name, row in ROWS.items() if row.returns is Returns.UNWRITTEN),
    "aten.resize", "aten.resize_", "aten.resize_as", "aten.resize_as_",
    "prims.empty", "prims.empty_strided", "prims.empty_permuted",
})  # fmt: skip
# FX names a node after its operator, with a number where that is taken. A fragment may show no more than this name.
_NAME_OF_AN_EMPTY = re.compile(r"(?:new_)?empty(?:_strided|_permuted|_like)?(?:_default|_memory_format)?(?:_\d+)?")
# The lowerings of other higher-order operators, such as flex attention, allocate buffers that the graph does not show.
_ONLY_CALL_THEIR_SUBGRAPHS = ("higher_order.cond", "higher_order.while_loop", "higher_order.invoke_subgraph")


class Empty(NamedTuple):
    """The graph's answer to whether a buffer is a `torch.empty` of the model's."""

    is_asked_for: bool | None  # None if there is no graph, or it does not tell
    source: SourceLine | None = None


class Intent:
    def __init__(self, graph: Graph, numbers: Numbers) -> None:
        self._graph, self._numbers = graph, numbers

    @cached_property
    def _whole(self) -> list[FxGraph]:
        """The model's graph and its subgraphs, unless their inputs show that they belong to another wrapper."""
        graphs = list(self._graph.model.graphs)
        given = {event.name for event in self._graph.all(Input) if not event.is_constant}
        fits = graphs and given <= {node.name for node in graphs[0].nodes if node.kind == "placeholder"}
        return graphs if fits else []

    def of_buffer(self, buffer: Tensor, alike: int, output: tuple[int, int] | None = None) -> Empty:
        """`alike` counts the unwritten buffers of its size. If the graph asks for fewer, it does not tell which.

        If the buffer is returned, `output` is its position, and how many outputs there are.
        """
        if self._hides_buffers:
            return Empty(None)
        if self._whole and output and self._is_computed(*output):
            return Empty(False)
        fitting = [node for node in self._empties if self._fits(node, buffer)]
        if not fitting:
            return Empty(False if self._whole else None)
        if len(fitting) < alike and not (self._whole and output):
            return Empty(None)
        return Empty(True, fitting[0].source if len(fitting) == 1 else None)

    @cached_property
    def _empties(self) -> list[FxNode]:
        """Lists the nodes that leave a buffer unwritten: all of them, or those that the wrapper's comments show."""
        if self._whole:
            return [node for graph in self._whole for node in graph.nodes if node.operator in _EMPTIES]
        shown = {node.name: node for fragment in self._graph.model.fragments for node in fragment.nodes}
        named = {name: FxNode(name, "placeholder", name) for node in shown.values() for name in node.operands} | shown
        return [node for node in named.values() if node.operator in _EMPTIES or _NAME_OF_AN_EMPTY.fullmatch(node.name)]

    @cached_property
    def _hides_buffers(self) -> bool:
        return any(_hides_buffers(node) for graph in self._whole for node in graph.nodes)

    def _is_computed(self, position: int, count: int) -> bool:
        """Whether the graph's output at this position has no `torch.empty` behind it."""
        graph, *subgraphs = self._whole
        returned = graph.output.args[0] if graph.output else None
        if subgraphs or not isinstance(returned, list) or len(returned) != count:
            return False
        return isinstance(node := returned[position], Reference) and node.name not in self._behind_outputs

    @cached_property
    def _behind_outputs(self) -> set[str]:
        return self._whole[0].computed_from(node.name for node in self._empties)

    def _fits(self, node: FxNode, buffer: Tensor) -> bool:
        """Whether a node may be this buffer. One whose size is dynamic or not stated may be any of its type."""
        if node.annotation is None:
            return True
        dtype, stated = node.annotation.dtype, node.annotation.shape
        if dtype and buffer.dtype and dtype is not buffer.dtype:
            return False
        shape, static = self._numbers.all(buffer.known_shape), [size for size in stated if isinstance(size, int)]
        return shape is None or len(static) < len(stated) or math.prod(static) == math.prod(shape)

    def keeps(self, given: Input) -> bool:
        """Whether the graph shows that the model leaves an input as it is."""
        if not self._whole or given.is_constant:
            return False
        graph = self._whole[0]
        derived = graph.computed_from([given.name])
        return not any(_may_change(node, derived) for node in graph.nodes if node.kind == "call")


def _hides_buffers(node: FxNode) -> bool:
    is_user_kernel = "triton_kernel_wrapper" in node.operator  # its buffers are nodes of the graph
    is_higher_order = node.operator.startswith("higher_order.") and node.operator not in _ONLY_CALL_THEIR_SUBGRAPHS
    return is_higher_order and not is_user_kernel


def _may_change(node: FxNode, tensors: set[str]) -> bool:
    """ATen's own operators end in `_` if they change their first operand. Any other call may change all of them."""
    if node.target.startswith("operator."):
        return False
    if not node.operator.startswith(("aten.", "prims.")) or "out" in node.kwargs:
        return not tensors.isdisjoint(node.operands)
    changed = FxNode(node.name, node.kind, node.target, node.args[:1]).operands
    return node.operator.endswith("_") and not tensors.isdisjoint(changed)
