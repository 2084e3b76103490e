"""Writes the PyTorch program that `--emit-repro` gives for a wrong result: a few ATen operators, and their inputs."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace

from tritonlint.core.graph.dtypes import torch_name
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.fx import FxNode
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import name_of
from tritonlint.readers.inductor.fx_text import read_fragments
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.value_verdicts import WrongResult
from tritonlint.values.evaluate.strided import row_major
from tritonlint.values.lint.graph_source import function_text, identifier
from tritonlint.values.lint.input_source import input_text
from tritonlint.values.lint.shrinking import Shrunk, shrunk
from tritonlint.values.lint.staging import Described, inputs_of, is_random, nodes_of_output, without_attributes
from tritonlint.values.lint.subjects import Compiled

# Settings that are off by default and change the code. A program repeats those that were on.
_SWITCHES = """max_autotune max_autotune_gemm max_autotune_pointwise coordinate_descent_tuning cpp_wrapper combo_kernels
    memory_planning emulate_precision_casts triton.cooperative_reductions triton.force_cooperative_reductions
    triton.prefer_nd_tiling triton.use_block_ptr triton.native_matmul"""


def reproducer_of(compiled: Compiled, wrong: WrongResult) -> tuple[str, list[str]]:
    """Return the definitions of `f` and `inputs`, and the statements that compare. Raises Unstageable."""
    described = {given["name"]: given for given in inputs_of(compiled, wrong.sizes, wrong)}
    part = _part_that_matters(compiled, wrong)
    if any(map(is_random, part.calls)):
        raise Unstageable("the operators that matter draw random numbers, which differ from eager mode's")
    inputs = {node.name: _input_for(node, described, wrong.sizes) for node in part.inputs}
    from_tensors, is_dynamic = _sizes_from_tensors(compiled, part)
    parameters = [name for name in inputs if name not in from_tensors]
    preamble = [f"{identifier(name)} = {size}" for name, size in from_tensors.items()]
    function = function_text("f", parameters, part.calls, part.returned, is_for_people=True, preamble=preamble)
    made = "".join(textwrap.indent(f"{input_text(inputs[name])},\n", " " * 8) for name in parameters)
    maker = f"def inputs():\n    torch.manual_seed(0)\n    return [\n{made}    ]"
    return f"{function}\n\n\n{maker}", _comparison(compiled, wrong, is_dynamic)


def _part_that_matters(compiled: Compiled, wrong: WrongResult) -> Shrunk:
    """Take it from the graph as given, so that the post-grad passes run again. Only the other has shapes and lines."""
    described = {(node.name, node.target): node for node in compiled.post_grad.nodes}
    nodes = without_attributes(compiled.reference)
    for at, node in enumerate(nodes):
        if known := described.get((node.name, node.target.replace(".view.", ".reshape."))):
            nodes[at] = replace(node, annotation=known.annotation, source=known.source)
    fused = (fragment for fragment in read_fragments(compiled.document.text) if fragment.name == wrong.kernel)
    near = [*wrong.nodes, *(node.name for fragment in fused for node in fragment.nodes if node.kind == "call")]
    part = shrunk(
        nodes,
        nodes_of_output(wrong.output, compiled.reference),
        near,
        lambda node: _stand_in(node, wrong.sizes) is not None,
    )
    if not part.calls:
        raise Unstageable("the operators that matter are not known")
    return part


def _input_for(node: FxNode, described: Mapping[str, Described], sizes: Mapping[str, int]) -> Described:
    given = described.get(node.target) if node.kind == "placeholder" else _stand_in(node, sizes)
    if given is None:
        raise Unstageable(f"the value of the graph's {node.target[:200]} is not stored with it")
    return given


def _stand_in(node: FxNode, sizes: Mapping[str, int]) -> Described | None:
    """Describe a random tensor to take the place of a node's, if that is one of floats with a plain shape."""
    annotation = node.annotation
    if not annotation or not annotation.dtype or annotation.dtype.kind != "float":
        return None
    shape = [size if isinstance(size, int) else sizes.get(size, -1) for size in annotation.shape]
    if -1 in shape:
        return None
    stated = [step for step in annotation.strides or () if isinstance(step, int)]
    strides = stated if len(stated) == len(shape) else list(row_major(tuple(shape)))
    layout = {"dtype": torch_name(annotation.dtype), "shape": shape, "strides": strides}
    return {**layout, "on_host": annotation.device == "cpu"}


def _sizes_from_tensors(compiled: Compiled, part: Shrunk) -> tuple[dict[str, str], bool]:
    """Spell each dynamic size as a tensor's, so that the compiler knows they are equal. Also say if there are any."""
    assert compiled.graph_of_wrapper
    values = {given.name: given.value for given in compiled.graph_of_wrapper.all(Input)}
    axes: dict[str | None, str] = {}
    for node in part.inputs:
        value = values.get(node.target)
        stated = node.annotation.shape if node.annotation else ()
        symbols = map(name_of, value.shape or ()) if isinstance(value, Tensor) else stated
        for axis, symbol in enumerate(symbols):
            if isinstance(symbol, str):
                axes.setdefault(symbol, f"{identifier(node.name)}.size({axis})")
    numbers = {node.name: values[node.target] for node in part.inputs if node.target in values}
    named = {name: name_of(value) for name, value in numbers.items() if not isinstance(value, Tensor)}
    return {name: axes[symbol] for name, symbol in named.items() if symbol in axes}, bool(axes or named)


def _comparison(compiled: Compiled, wrong: WrongResult, is_dynamic: bool) -> list[str]:
    settings = dict(compiled.document.settings)
    options = {name: True for name in _SWITCHES.split() if settings.get(name) == "True"}
    arguments = ["f", *(["dynamic=True"] if is_dynamic else []), *([f"options={options}"] if options else [])]
    tolerance = _tolerance(compiled, wrong)
    return [
        "eager_inputs, compiled_inputs = inputs(), inputs()",
        "expected = f(*eager_inputs) + eager_inputs",
        f"actual = torch.compile({', '.join(arguments)})(*compiled_inputs) + compiled_inputs",
        f"torch.testing.assert_close(actual, expected, rtol={tolerance}, atol={tolerance}, equal_nan=True)",
    ]


def _tolerance(compiled: Compiled, wrong: WrongResult) -> str:
    """Leave room for rounding. Only a dropped cast, or a loss of precision, is itself no larger than that."""
    usual = 5e-2 if re.search(r"float16|f16\[", compiled.document.graph + compiled.document.given_graph) else 1e-3
    expected, actual = wrong.expected, wrong.actual
    if wrong.kind in ("cast", "precision") and isinstance(expected, float) and isinstance(actual, float):
        usual = min(usual, abs(expected - actual) / (4 + 4 * abs(expected)))
    return f"{usual:.1g}"
