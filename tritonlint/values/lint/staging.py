"""Describes a wrapper, its graph and their inputs as plain data, for the scripts that run them on a GPU."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tritonlint.core.graph.dtypes import BY_SIGNATURE, BY_TORCH_NAME, torch_name
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.fx import FxGraph, FxNode, Reference
from tritonlint.core.graph.memory import Tensor
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.value_verdicts import WrongResult
from tritonlint.values.compare.restaging import drawn_again
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.tensors import Bindings
from tritonlint.values.lint.graph_source import function_text
from tritonlint.values.lint.subjects import Compiled
from tritonlint.values.reference.operators import allowed

Described = dict[str, Any]  # an input: its "name", "is_constant", and a "value" or a layout, perhaps with its "data"
_MOST_BYTES = 4 << 20  # that a script holds of one constant, and of all drawn inputs
# From the coarsest down: the sign of a float type in a graph or a wrapper, and the size of one of its roundings.
_ROUNDINGS = (("float8|f8e", 2.0**-5), ("bfloat16|bf16", 2.0**-9), (r"float16|\bf16|'tf32'|TF32.{0,20}True", 2.0**-11))
_SINGLE_ROUNDING = 2.0**-20  # of float32, with room for Triton's approximate functions and for long sums


def example_sizes(compiled: Compiled) -> dict[str, int]:
    symbols = compiled.graph_of_wrapper.symbols if compiled.graph_of_wrapper else {}
    return {name: symbol.example for name, symbol in symbols.items() if symbol.example is not None}


def inputs_of(compiled: Compiled, sizes: Mapping[str, int], wrong: WrongResult | None = None) -> list[Described]:
    """Describe a wrapper's inputs, with the bytes of its constants and of the witness where those are known."""
    graph = compiled.graph_of_wrapper
    if graph is None:
        raise Unstageable("the wrapper cannot be read")
    bindings = Bindings(graph, {**example_sizes(compiled), **sizes})
    known = _witness_data(wrong.staging) if wrong and wrong.staging else {}
    for stored in compiled.document.constants:
        if stored.dtype in BY_TORCH_NAME and not stored.offset and len(stored.data) <= _MOST_BYTES:
            known.setdefault(stored.name, base64.b64encode(stored.data).decode())
    try:
        described = [_described(given, bindings) for given in graph.all(Input)]
    except Unevaluated as error:
        raise Unstageable(f"its inputs cannot be made: {error}") from None
    taken = {given["name"] for given in described}
    for stored in compiled.document.constants:
        if stored.name in known and stored.name not in taken:  # Inductor has written it into a kernel
            layout = {"dtype": stored.dtype, "shape": list(stored.shape), "strides": list(stored.strides)}
            described.append(
                {"name": stored.name, "is_constant": True, **layout, "on_host": _is_on_host(stored.name, compiled)}
            )
    return [{**given, "data": known[given["name"]]} if given["name"] in known else given for given in described]


def _is_on_host(constant: str, compiled: Compiled) -> bool:
    annotations = (node.annotation for node in compiled.post_grad.nodes if _attribute(node) == constant)
    return any(annotation and annotation.device == "cpu" for annotation in annotations)


def _attribute(node: FxNode) -> str | None:
    """Return the wrapper's name for the constant that a node fetches, if it does."""
    return re.sub(r"\W", "_", node.target) if node.kind == "get_attr" else None


def _witness_data(staging: dict[str, Any]) -> dict[str, str]:
    """Give the bytes of the witness's inputs by name, in base64. The smallest are drawn again, as far as room lasts."""
    known, room = {}, _MOST_BYTES
    for given in sorted((given for given in staging["inputs"] if "cells" in given), key=lambda given: given["cells"]):
        dtype = BY_SIGNATURE[given["type"]]
        if "data" in given:
            known[given["name"]] = given["data"]
        elif (room := room - given["cells"] * dtype.size) >= 0:
            drawn = drawn_again(staging["sample"], given, np.arange(given["cells"]))
            known[given["name"]] = base64.b64encode(numbers.to_bits(drawn, dtype).tobytes()).decode()
    return known


def _described(given: Input, bindings: Bindings) -> Described:
    head = {"name": given.name, "is_constant": given.is_constant}
    if not isinstance(given.value, Tensor):
        return {**head, "value": bindings.number(given.value)}
    view = bindings.view(given.value)
    dtype, shape, strides = view.dtype, view.shape, view.strides
    if view.is_complex:  # the view is of its two parts
        dtype = BY_TORCH_NAME[f"complex{2 * dtype.bits}"]
        shape, strides = shape[:-1], tuple(step // 2 for step in strides[:-1])
    is_on_host = getattr(view.storage.device, "type", "") == "cpu"
    return {**head, "dtype": torch_name(dtype), "shape": list(shape), "strides": list(strides), "on_host": is_on_host}


def without_attributes(graph: FxGraph) -> list[FxNode]:
    """List a graph's nodes with each constant as one more placeholder, under the wrapper's name for it."""
    if graph.why_unread or not graph.output:
        raise Unstageable("a part of its graph's text could not be read")
    return [
        replace(node, kind="placeholder", target=name) if (name := _attribute(node)) else node for node in graph.nodes
    ]


def returned_by(graph: FxGraph) -> list[object]:
    assert graph.output
    (returned,) = graph.output.args
    return returned if isinstance(returned, list) else [returned]


def nodes_of_output(output: str, graph: FxGraph) -> list[str]:
    """Name the node of "output 2", or the placeholder of "input arg0_1". For anything else, name all outputs."""
    returned = returned_by(graph)
    if found := re.match(r"output (\d+)", output):
        returned = returned[int(found[1]) :][:1]
    elif found := re.match(r"input (\w+)", output):
        return [found[1]]
    return [value.name for value in returned if isinstance(value, Reference)]


def staged(compiled: Compiled, wrong: WrongResult | None) -> tuple[str, dict[str, Any]]:
    """Return the code of the graph and of its forward graph, and the data that a script needs besides."""
    document, graph = compiled.document, compiled.reference
    if document.language != "python":
        raise Unstageable("only Python wrappers can be run")
    if any(is_random(node) for node in graph.nodes):
        raise Unstageable("the graph draws random numbers, which differ from eager mode's")
    sizes = wrong.sizes if wrong else {}
    inputs = inputs_of(compiled, sizes, wrong)
    code, parameters = _function("aten_graph", graph, inputs)
    texts = document.graph + document.given_graph + document.text
    described = {
        "wrapper": document.text,
        "inputs": inputs,
        "parameters": parameters,
        "opaque": _opaque_outputs(graph),
        "rounding": next((size for sign, size in _ROUNDINGS if re.search(sign, texts)), _SINGLE_ROUNDING),
    }
    tensors = {given["name"] for given in inputs if "shape" in given and "data" not in given}
    if not compiled.is_backward or not (saved := sorted(compiled.saved_names & tensors)):
        return f"{code}\n\n\nforward_graph = None", described
    if not compiled.forwards:
        raise Unstageable("its forward graph was not found, and random saved tensors would be invalid")
    forward = compiled.forwards[0]
    its_inputs = inputs_of(forward, sizes)
    its_code, its_parameters = _function("forward_graph", forward.reference, its_inputs)
    positions = {
        value.name: at for at, value in enumerate(returned_by(forward.reference)) if isinstance(value, Reference)
    }
    if not positions.keys() >= set(saved):
        raise Unstageable("its forward graph saves its tensors under other names")
    feed = {"inputs": its_inputs, "parameters": its_parameters, "saved": {name: positions[name] for name in saved}}
    return f"{code}\n\n\n{its_code}", {**described, "forward": feed}


def _function(name: str, graph: FxGraph, inputs: list[Described]) -> tuple[str, list[str]]:
    """Write a whole graph as a function, and name the input that each of its parameters takes."""
    nodes = without_attributes(graph)
    known = {given["name"] for given in inputs}
    used = {operand for node in nodes for operand in node.operands}
    placeholders = [node for node in nodes if node.kind == "placeholder" and node.name in used]
    if missing := [node.target for node in placeholders if node.target not in known]:
        raise Unstageable(f"the wrapper does not take the graph's {missing[0][:200]}")
    calls = [node for node in nodes if node.kind == "call"]
    code = function_text(name, [node.name for node in placeholders], calls, returned_by(graph), is_for_people=False)
    return code, [node.target for node in placeholders]


def is_random(node: FxNode) -> bool:
    return allowed.plain_form(node.operator) in allowed.RANDOM or node.operator == "prims.inductor_seeds"


def _opaque_outputs(graph: FxGraph) -> list[int]:
    """List the outputs that attention saves for its own backward operator, which are partly unwritten."""
    attention = [Reference(node.name) for node in graph.nodes if node.operator in allowed.ATTENTION]
    items = (node for node in graph.nodes if node.target == "operator.getitem")
    saved = [Reference(node.name) for node in items if node.args[0] in attention and node.args[1] != 0]
    return [at for at, value in enumerate(returned_by(graph)) if value in saved]


def leaves_results_open(graph: FxGraph) -> str | None:
    """Name an operator whose result torch does not fix on some inputs, as for ties or for a repeated index."""
    open_ended = allowed.ORDERINGS | allowed.SCATTERS | allowed.UNWRITTEN | {"aten.index_copy", "aten.max", "aten.min"}
    return next((node.operator for node in graph.nodes if allowed.plain_form(node.operator) in open_ended), None)
