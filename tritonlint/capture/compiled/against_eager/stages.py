"""Finds which stage of compiling is at fault, for a graph that differs from its own run in eager mode."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

import torch

from tritonlint.capture.compiled.against_eager.differences import compare, new_aliases
from tritonlint.capture.compiled.against_eager.reference import Key, Reference, Results, copy_of
from tritonlint.capture.compiled.graphs import Graph


def stages_at_fault(graph: Graph, reference: Reference, expected: Results, wrong: set[Key]) -> dict[Key, str]:
    """Compile the graph again in up to two ways, and name the stage for each wrong result, as far as that tells."""

    def wrong_with(backend: Any) -> set[Key]:
        # A copy has code of its own, and so leaves Dynamo's cache of the program's functions alone.
        compiled = torch.compile(copy_of(reference.module), backend=backend, dynamic=graph.is_dynamic)
        with torch._functorch.config.patch(enable_autograd_cache=False), _without_logging():
            actual = reference.run(graph=compiled)
        differences = compare(reference, expected, {key: actual[key] for key in wrong}).differences
        return {found.key for found in differences} | {key for key, _ in new_aliases(expected, actual)}

    if not wrong or not graph.wrappers:  # another backend than Inductor
        return dict.fromkeys(wrong, "aot-autograd") if graph.backend_name == "aot_eager" else {}
    try:
        before_inductor = wrong_with("aot_eager")
        afresh = wrong_with(graph.backend) if graph.is_from_autograd_cache and wrong - before_inductor else wrong
    except Exception:  # the differences stand, whether or not the graph can be compiled again
        return {}
    stages = dict.fromkeys(wrong, "aot-autograd-cache")
    return stages | dict.fromkeys(afresh, "inductor") | dict.fromkeys(before_inductor, "aot-autograd")


@contextlib.contextmanager
def _without_logging() -> Iterator[None]:
    """Keep Dynamo's warnings about a compilation that the user did not ask for out of the program's output."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(level)
