"""Keeps, as plain data, all that `--verify` needs to give both wrappers a witness's inputs again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tritonlint.core.graph.dtypes import BY_SIGNATURE, BY_TORCH_NAME, DType
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.interface import Interface
from tritonlint.values.compare.sides import Output, SizeValues
from tritonlint.values.compare.verdicts import StagedSide, Staging
from tritonlint.values.evaluate.inputs import Sample
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.tensors import Bindings
from tritonlint.values.evaluate.valid_values import Flavour, InputRanges


def staging_of(
    programs: Sequence[Program],
    interface: Interface,
    sizes: Sequence[SizeValues],
    sample: Sample,
    output: Output | None,
) -> Staging:
    def side(at: int) -> StagedSide:
        document = programs[at].document
        inputs = staged_inputs(interface.graphs[at], interface.inputs[at], sizes[at])
        return {"text": document.text if document.language == "python" else None, "inputs": inputs}

    return {
        "sides": [side(0), side(1)],
        "sample": staged_sample(sample),
        "output": (output.is_input, output.number) if output else None,
    }


def staged_inputs(graph: Graph, numbered: list[Input], sizes: SizeValues) -> list[dict[str, object]]:
    """Describe each input of a graph. `numbered` are its tensors, in the order in which the sample numbers them."""
    bindings = Bindings(graph, sizes)

    def described(given: Input) -> dict[str, object]:
        if not isinstance(given.value, Tensor):
            return {"value": bindings.number(given.value)}
        view = bindings.view(given.value)
        return {
            "number": numbered.index(given),
            "type": view.dtype.name,
            "torch_type": _torch_name(view.dtype),
            "shape": view.shape,
            "strides": view.strides,
            "cells": view.reach,
            "is_complex": view.is_complex,
            "on_host": getattr(view.storage.device, "type", "") == "cpu",
        }

    return [{"name": given.name, "is_constant": given.is_constant, **described(given)} for given in graph.all(Input)]


def staged_sample(sample: Sample) -> dict[str, object]:
    return {"seed": sample.seed, "flavour": sample.flavour.name, "ranges": asdict(sample.drawn_from)}


def _torch_name(dtype: DType) -> str:
    """Several of torch's types are stored as bytes, and of those `uint8` is wanted."""
    names = [name for name, known in BY_TORCH_NAME.items() if known is dtype]
    return "uint8" if "uint8" in names else names[-1]


def drawn_again(sample: dict[str, Any], tensor: dict[str, Any], cells: Array) -> Array:
    """Return the values of an input's storage at these cells."""
    drawn = Sample(sample["seed"], Flavour[sample["flavour"]], InputRanges(**sample["ranges"]))
    view = Strided(Storage(), BY_SIGNATURE[tensor["type"]], tuple(tensor["shape"]), tuple(tensor["strides"]))
    return drawn.cells(tensor["number"], view).read(cells)[0]
