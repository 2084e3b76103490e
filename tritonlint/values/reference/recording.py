"""Runs a graph once more and keeps every node's value, so that a difference can be traced to a node."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.fx import FxNode, Reference, leaves
from tritonlint.values.compare.sides import Case, Mode, Output
from tritonlint.values.evaluate.failures import OverBudget
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.reference.graph_side import GraphSide
from tritonlint.values.reference.operators.allowed import is_in_place
from tritonlint.values.reference.operators.computing import mapped
from tritonlint.values.reference.operators.tensors import Memory, Value

_AGREEMENT = 1e-5


class Recording:
    """`values` has each node's as it was when it was made, whatever was written to its memory later."""

    def __init__(self, side: GraphSide, case: Case, mode: Mode) -> None:
        self.graph = side.graph
        self.nodes = {node.name: node for node in side.graph.nodes}
        self.positions = {name: position for position, name in enumerate(self.nodes)}
        self.values: dict[str, Any] = {}
        self.at_the_end: dict[str, Value] = {}  # of the nodes whose memory may be written to
        self._room = limits.REFERENCE_CELLS // 2
        self._may_change = side.may_be_written
        self.run = side.run(case, mode, self._keep)

    def _keep(self, node: FxNode, value: Any) -> None:
        def kept(item: Any) -> Any:
            if not isinstance(item, Value):
                return item
            self._room -= item.tensor.numel() if node.kind == "call" else 0
            if self._room < 0:
                raise OverBudget("the graph's values are too many to keep")
            is_constant = node.kind != "call" and node.name not in self._may_change
            return item if is_constant else replace(item, tensor=item.tensor.clone())

        self.values[node.name] = mapped(value, kept)
        if node.name in self._may_change and isinstance(value, Value):
            self.at_the_end[node.name] = value

    def maker(self, node: FxNode) -> FxNode:
        """Returns the call that has made a node's tensor, if the node only takes it out of a list."""
        return self.maker(self.nodes[node.operands[0]]) if node.target == "operator.getitem" else node

    def array(self, name: str) -> Array | None:
        value = self.values.get(name)
        return value.array if isinstance(value, Value) else None

    def memories(self, name: str) -> set[Memory]:
        return {value.memory for value in leaves(self.values.get(name)) if isinstance(value, Value)}

    def writers(self, memories: set[Memory], before: int | None = None) -> list[FxNode]:
        """Lists the in-place nodes that write to any of these memories, in order."""
        in_place = (node for node in self.graph.nodes[:before] if is_in_place(node.operator))
        return [node for node in in_place if memories & self.memories(node.name)]

    def node_of(self, output: Output) -> FxNode | None:
        """Finds the node that an output is, or the last one that writes to an input."""
        if output.is_input:
            writers = self.writers({self.run.tensor_of(output).memory})
            return writers[-1] if writers else None
        returned = self.graph.returned[output.number :][:1]
        return self.nodes[returned[0].name] if returned and isinstance(returned[0], Reference) else None

    def behind(self, last: FxNode, ends: frozenset[str] = frozenset()) -> list[FxNode]:
        """Lists, in order, a node and the calls that it is computed from, back to `ends`."""
        needed, found = {last.name}, []
        for node in reversed(self.graph.nodes):
            if node.name in needed and node.kind == "call" and (node is last or node.name not in ends):
                needed.update(node.operands)
                found.append(node)
        return found[::-1]


def agree(a: Array, b: Array) -> Array:
    """Compares element by element, more loosely than a verdict does: it only serves to place a known difference."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    return np.asarray(np.isclose(a, b, rtol=_AGREEMENT, atol=_AGREEMENT**2, equal_nan=True))
