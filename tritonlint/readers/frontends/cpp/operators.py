"""Calls of operators through torch's C interface, brought to the form that they have in a Python wrapper."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tritonlint.core.graph import result_shapes as shapes
from tritonlint.core.graph.result_shapes import ResultShape, Shapes
from tritonlint.readers.frontends.cpp.values import Address, Value, Variable

SHIM = re.compile(r"aoti_torch_(?:cuda|cpu|xpu|mps|aten)_(\w+)|aoti_torch_(zero_|copy_|(?:index_put|scatter\w*)_out)")
_COLLECTIVES = "_c10d_functional"
_OVERLOAD = re.compile(r"(\w+?)_(Tensor\w*|Scalar|source_Tensor|stable|low|low_out|float|generator|dim|out)")


class Shim(NamedTuple):
    # `name[]` is an array and its length, and `name=` a keyword in Python. `?` marks what Python leaves out if unset.
    params: str
    results: Shapes | None = None
    python_name: str = ""


class OperatorCall(NamedTuple):
    name: str
    args: list[Value]
    keywords: dict[str, Value]
    outputs: list[Variable | None]  # None for one that is not asked for
    results: list[ResultShape | None]


_FLAGS = frozenset({
    "accumulate", "by_frequency", "causal", "ceil_mode", "count_include_pad", "descending", "include_last_offset",
    "include_self", "keepdim", "largest", "mask", "non_blocking", "out_int32", "right", "sorted", "sparse", "stable",
    "transposed", "use_fast_accum", "with_sums",
})  # fmt: skip
_WINDOW = "self kernel_size[] stride[] padding[]"
_FACTORY = "dtype= layout=? device=? device_index=? pin_memory=?"
_OPERATORS = {
    **{f"{name}_out": Shim("out= self mat2", None, f"extern_kernels.{name}") for name in ("mm", "bmm", "_int_mm")},
    **{
        f"{name}_out": Shim("out= self mat1 mat2 beta= alpha=", None, f"extern_kernels.{name}")
        for name in ("addmm", "baddbmm")
    },
    "mm_dtype_out": Shim("out= self mat2 out_dtype=", None, "extern_kernels.mm_dtype"),
    "_scaled_mm_out": Shim(
        "out= self mat2 scale_a scale_b bias= scale_result=? out_dtype= use_fast_accum=",
        None,
        "extern_kernels._scaled_mm",
    ),
    "convolution": Shim(
        "input weight bias= stride[]= padding[]= dilation[]= transposed= output_padding[]= groups=",
        shapes.convolution,
        "extern_kernels.convolution",
    ),
    "convolution_backward": Shim(
        "grad_output input weight bias_sizes[] stride[] padding[] dilation[] transposed output_padding[] groups mask[]",
        shapes.like("input", "weight"),
    ),
    "_scaled_dot_product_flash_attention": Shim("query key value dropout_p? causal? mask? scale=?", shapes.attention),
    "_scaled_dot_product_efficient_attention": Shim(
        "query key value bias with_sums dropout_p? causal? scale=?", shapes.attention
    ),
    "_scaled_dot_product_cudnn_attention": Shim(
        "query key value bias with_sums dropout_p? causal? mask? scale=?", shapes.attention
    ),
    **{
        f"_scaled_dot_product_{kind}_attention_backward": Shim(
            "grad query key value", shapes.like("query", "key", "value")
        )
        for kind in ("flash", "efficient", "cudnn")
    },
    **{
        name.format(axes): Shim(params, results)
        for axes in (2, 3)
        for name, params, results in (
            ("avg_pool{}d", f"{_WINDOW} ceil_mode count_include_pad divisor", shapes.pooling(axes)),
            ("max_pool{}d_with_indices", f"{_WINDOW} dilation[] ceil_mode", shapes.pooling(axes)),
            ("_adaptive_avg_pool{}d", "self output_size[]", shapes.adaptive_pooling),
            ("adaptive_max_pool{}d", "self output_size[]", shapes.adaptive_pooling),
            ("avg_pool{}d_backward", "grad self", shapes.like("self")),
            ("max_pool{}d_with_indices_backward", "grad self", shapes.like("self")),
            ("_adaptive_avg_pool{}d_backward", "grad self", shapes.like("self")),
            ("adaptive_max_pool{}d_backward", "grad self", shapes.like("self")),
        )
    },
    "_thnn_fused_lstm_cell": Shim("gates hidden_gates cell", shapes.like("cell", "cell", "gates")),
    "topk": Shim("self k dim largest sorted", shapes.ordered),
    "sort": Shim("self dim descending", shapes.ordered),
    "sort_stable": Shim("self stable= dim= descending=", shapes.ordered),
    **dict.fromkeys(("cummax", "cummin"), Shim("self dim", shapes.ordered)),
    "kthvalue": Shim("self k dim keepdim", shapes.selected),
    "mode": Shim("self dim keepdim", shapes.selected),
    **dict.fromkeys(("cumsum", "cumprod"), Shim("self dim dtype=?", shapes.accumulated)),
    **dict.fromkeys(
        (
            "logcumsumexp",
            "_fused_rms_norm",
            "masked_scatter",
            "index_reduce",
            "uniform",
            "exponential",
            "normal_functional",
        ),
        Shim("self", shapes.like("self")),
    ),
    "index_Tensor": Shim("self indices[]", shapes.indexed),
    "index_put": Shim("self indices[] values accumulate", shapes.like("self")),
    "searchsorted_Tensor": Shim("sequence self out_int32= right= side=? sorter=?", shapes.searched),
    "bucketize_Tensor": Shim("self boundaries out_int32= right=", shapes.searched),
    **dict.fromkeys(
        ("_embedding_bag", "_embedding_bag_forward_only"),
        Shim("weight indices offsets by_frequency mode sparse weights include_last_offset padding", shapes.bags),
    ),
    **dict.fromkeys(("rand", "randn"), Shim(f"size[] {_FACTORY}", shapes.drawn)),
    "randint": Shim(f"high size[] {_FACTORY}", shapes.drawn),
    "randint_low": Shim(f"low high size[] {_FACTORY}", shapes.drawn),
    "randint_low_out": Shim("out= low high size[]"),
    "randperm": Shim(f"n {_FACTORY}", shapes.drawn),
    "nonzero": Shim("self", shapes.places),
    "nonzero_static": Shim("self size= fill_value=", shapes.places),
    "masked_select": Shim("self mask", shapes.counted("as many as the mask selects")),
    "histc": Shim("self bins min max", shapes.counted("bins")),
    "repeat_interleave_Tensor": Shim("self output_size=", shapes.counted("output_size")),
    "_cdist_forward": Shim("x1 x2 p compute_mode", shapes.distances),
    "addbmm": Shim("self batch1 batch2 beta= alpha=", shapes.product_of("batch1", "batch2")),
    "addmv": Shim("self mat vec beta= alpha=", shapes.product_of("mat", "vec")),
    "zero_": Shim("self", None, "aten.zero_"),
    "copy_": Shim("self source non_blocking", None, "aten.copy_"),
    # Python wrappers call these in place; C++ ones give the tensor as `out` too.
    "index_put_out": Shim("out= self indices[] values accumulate", None, "aten.index_put_"),
    **dict.fromkeys(("scatter_out", "scatter_src_out", "scatter_value_out"), Shim("out= self", None, "aten.scatter_")),
    **dict.fromkeys(
        ("scatter_reduce_out", "scatter_reduce_two_out"),
        Shim("out= self dim index source reduce= include_self=", None, "aten.scatter_reduce_.two"),
    ),
}


def operator_call(name: str, given: list[Value]) -> OperatorCall:
    operator = _OPERATORS.get(name) or Shim("out=" * name.endswith("_out"))
    pending, operands = given[::-1], dict[str, Value]()
    args, keywords = list[Value](), dict[str, Value]()
    for param in operator.params.split():
        value = _operand(pending.pop()) if pending else None
        if "[]" in param and pending:
            length = pending.pop()
            value = value[:length] if isinstance(value, list) and isinstance(length, int) else value
        key = param.rstrip("[]=?")
        value = operands[key] = bool(value) if key in _FLAGS and isinstance(value, int) else value
        if "=" not in param:
            args.append(value)
        elif value is not None or not param.endswith("?"):
            keywords[key] = value
    for param in reversed([param for param in operator.params.split() if "=" not in param]):
        if not param.endswith("?") or args[-1] not in (None, 0):
            break
        args.pop()
    rest = pending[::-1]
    first = next((at for at, each in enumerate(rest) if _is_output(each)), len(rest))
    # Where all parameters are known, the results start right after them, also if the first is not asked for.
    first = 0 if all(each is None for each in rest[:first]) and name == "convolution_backward" else first
    args += _without_lengths(rest[:first])
    outputs = [each.variable if isinstance(each, Address) else None for each in rest[first:]]
    results: list[ResultShape | None] = []
    with suppress(*shapes.MISFITS):
        results = list(operator.results(operands)) if operator.results else []
    python_name = operator.python_name or _python_name(name)
    is_in_place = python_name.split(".")[1].endswith("_")
    if is_in_place and args and keywords.get("out") is args[0]:
        del keywords["out"]
    return OperatorCall(python_name, args, keywords, outputs, results)


def _python_name(name: str) -> str:
    if name.startswith(f"{_COLLECTIVES}_"):
        return f"{_COLLECTIVES}.{name.removeprefix(f'{_COLLECTIVES}_')}.default"
    split = _OVERLOAD.fullmatch(name)
    return f"aten.{split[1]}.{split[2]}" if split else f"aten.{name}.default"


def _is_output(value: Value) -> bool:
    return isinstance(value, Address) and value.variable.value is None


def _operand(value: Value) -> Value:
    """An optional one is passed by its address."""
    value = value.variable.value if isinstance(value, Address) else value
    return (
        [each.variable.value if isinstance(each, Address) else each for each in value]
        if isinstance(value, list)
        else value
    )


def _without_lengths(values: list[Value]) -> Iterator[Value]:
    previous: Value = None
    for value in map(_operand, values):
        if not (isinstance(previous, list) and value == len(previous)):
            yield value
        previous = value
