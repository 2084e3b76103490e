"""Advice that fits only some programs, so that a finding's help names the cause at hand and not every cause."""

from __future__ import annotations

import math
from collections.abc import Callable

from tritonlint.core.graph.events import Allocate, Input
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Tensor

# Given what a launch was made from and its graph, it returns a sentence to add to the help, or "".
Advice = Callable[[Provenance, Graph | None], str]


def for_operators(text: str, *operators: str) -> Advice:
    """Give the advice where the kernel was made from one of these ATen operators, or from unknown ones."""
    return lambda origin, _: text if not origin.aten_ops or set(operators) & set(origin.aten_ops) else ""


def where_padded(text: str) -> Advice:
    """Give the advice where some tensor of the graph has gaps between its rows."""

    def advice(_: Provenance, graph: Graph | None) -> str:
        if graph is None:
            return ""
        tensors = [event.tensor for event in graph.all(Allocate)] + [event.value for event in graph.all(Input)]
        return text if any(isinstance(tensor, Tensor) and _is_padded(tensor) for tensor in tensors) else ""

    return advice


def _is_padded(tensor: Tensor) -> bool:
    dimensions = [
        (size, stride)
        for size, stride in zip(tensor.shape or (), tensor.strides or (), strict=False)
        if isinstance(size, int) and isinstance(stride, int)
    ]
    if len(dimensions) != len(tensor.shape or ()):
        return False  # Inductor pads only static strides by default
    span = 1 + sum((size - 1) * stride for size, stride in dimensions)
    return span > math.prod(size for size, _ in dimensions) > 0
