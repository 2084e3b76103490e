"""Finds which stage of compiling is at fault, for a graph that differs from its own run in eager mode."""

from __future__ import annotations

from typing import Any

import torch

from tritonlint.capture.compiled.against_eager.differences import compare
from tritonlint.capture.compiled.against_eager.reference import Key, Reference, Results, copy_of
from tritonlint.capture.compiled.graphs import Graph


def stage_at_fault(graph: Graph, reference: Reference, expected: Results, key: Key) -> str | None:
    """Compile the graph again in up to two ways, and name the stage. Return None if that does not tell."""

    def differs_with(backend: Any) -> bool:
        # A copy has code of its own, and so leaves Dynamo's cache of the program's functions alone.
        module = copy_of(reference.module)
        with torch._functorch.config.patch(enable_autograd_cache=False):
            actual = reference.run(graph=torch.compile(module, backend=backend, dynamic=graph.is_dynamic))
        return compare(reference, expected, {key: actual[key]}).difference is not None

    if not graph.wrappers:  # another backend than Inductor
        return "aot-autograd" if graph.backend_name == "aot_eager" else None
    try:
        if differs_with("aot_eager"):
            return "aot-autograd"
        if graph.is_from_autograd_cache and not differs_with(graph.backend):
            return "aot-autograd-cache"
    except Exception:  # the difference stands, whether or not the graph can be compiled again
        return None
    return "inductor"
