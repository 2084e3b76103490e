"""Calls that leave the wrapper: torch's operators, custom operators, and kernels in C++."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Item
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.core.graph.result_shapes import ResultShape
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.operators import operator_call
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Members, Released, Value, Variable, as_sizes, tensors_in
from tritonlint.readers.inductor import operators

# A block that holds one of these packs an operator's arguments, calls it and unpacks its results.
DISPATCHERS = frozenset({"aoti_torch_call_dispatcher", "callBoxed", "PyObject_CallObject"})
_LITERAL = re.compile(r'-?\b\d[\w.]*|"[^"\n]*"|\bcached_torch_\w+|\b(?:at::k|c10::)\w+')
_DISPATCHED_NAME = re.compile(r'"(\w+)::(\w+)",\s*"(\w*)"|"torch\.ops\.(\w+)\.(\w+)\.(\w+)"')


def call_operator(state: CppState, site: Site, shim: str, given: list[Value]) -> None:
    call = operator_call(shim, given)
    out = call.keywords.get("out", call.args[0] if call.args and operators.returns_self(call.name) else None)
    shapes = [*call.results, *[None] * len(call.outputs)]
    results = [_result(state, site, shape) for shape in shapes[: len(call.outputs)]]
    if isinstance(out, Tensor):
        results = [out] * max(len(results), 1)
    _add_call(state, site, call.name, call.args, call.keywords, results)
    for output, result in zip(call.outputs, results, strict=False):
        if output:
            state.store(output, result)


def call_by_proxy(state: CppState, site: Site, given: list[Value]) -> None:
    """The proxy executor takes the operator's number in a table, its integers, and its tensors."""
    if len(given) != 6 or not all(isinstance(each, list) or each is None for each in given[3::2]):
        state.give_up("a call of the proxy executor", given)
        return
    numbers, handles = (each if isinstance(each, list) else [] for each in given[3::2])
    outputs = [each for each in handles if isinstance(each, Members)]
    operands = [each for each in handles if not isinstance(each, Members)]
    results = [Tensor() for _ in outputs]
    # Its name and its other arguments are not in the text, so no two such calls are known to be alike.
    _add_call(state, site, "proxy_executor.call", [*operands, *numbers], {"unstated": Tensor()}, results)
    filled = dict(zip(outputs, results, strict=True))
    for name in state.statement.words:
        if name in state.names and isinstance(handle := state.names[name].value, Members) and handle in filled:
            state.store(state.names[name], filled[handle])


def call_by_dispatcher(state: CppState) -> None:
    """The statement is the whole block. It takes the tensors that it names, and fills the handles that are empty."""
    block = state.statement
    found = _DISPATCHED_NAME.search(state.source.code, block.start, block.end)
    parts = [part for part in found.groups() if part is not None] if found else ["dispatcher", "operator", ""]
    named = [state.names[word] for word in dict.fromkeys(block.words) if word in state.names]
    outputs: list[Variable] = [
        each for each in named if each.type == "RAIIAtenTensorHandle" and isinstance(each.value, Released | None)
    ]
    operands: list[Value] = [
        each.value for each in named if isinstance(each.value, Tensor | list) or sizes.is_size(each.value)
    ]
    if parts[1].endswith("_coalesced_"):  # it changes each tensor of its one list
        operands = [list[Value](tensors_in(operands))]
    operands += _LITERAL.findall(state.source.code, block.start, block.end)  # they stand for its other arguments
    results = [Tensor() for _ in outputs]
    _add_call(state, Site(block), f"{parts[0]}.{parts[1]}.{parts[2] or 'default'}", operands, {}, results)
    for output, result in zip(outputs, results, strict=True):
        state.store(output, result)


def call_native_kernel(state: CppState, site: Site, name: str, given: list[Value]) -> None:
    operands = [each for each in given if isinstance(each, Tensor) or sizes.is_size(each)]
    state.builder.add(ExternCall, site, name, operands, {}, Tensor())


def _result(state: CppState, site: Site, known: ResultShape | None) -> Tensor:
    shape = as_sizes(list(known.shape)) if known and isinstance(known.shape, list | tuple) else None
    if not known or shape is None:
        return Tensor()
    tensor = Tensor(Storage(site, False, sizes.product(shape), known.dtype), shape, None, 0, known.dtype)
    state.inputs.presumed.add(tensor)
    return tensor


def _add_call(
    state: CppState, site: Site, name: str, args: Sequence[Value], keywords: dict[str, Value], results: list[Tensor]
) -> None:
    builder, operands = state.builder, tensors_in([*args, *keywords.values()])
    whole = results[0] if len(results) == 1 else Tensor()
    builder.add(ExternCall, site, name, args, keywords, whole)
    for key, result in enumerate(results):
        if result is not whole:
            builder.add(Item, site, whole, key, result)
        if result.shape is None and result not in operands and operators.may_return_view(name):
            builder.may_alias(result, operands)
    if operators.changes_layout(name):
        builder.spoil(site, operands[:1])
