"""Advice that fits only some programs, so that a finding's help names the cause at hand and not every cause."""

from __future__ import annotations

import math
from collections.abc import Callable

from tritonlint.core.graph import sizes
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
    """Whether a tensor spans more elements than it has. Inductor pads only static strides by default."""
    shape, strides = tensor.shape or (), tensor.strides or ()
    static_sizes = [size for size in shape if isinstance(size, int)]
    span = sizes.reach(shape, strides) if len(static_sizes) == len(shape) == len(strides) else None
    return isinstance(span, int) and span > math.prod(static_sizes) > 0
