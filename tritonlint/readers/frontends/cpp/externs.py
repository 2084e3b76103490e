"""Calls that leave the wrapper: torch's operators, custom operators, and kernels in C++."""

from __future__ import annotations

import re

from tritonlint.core.aten import calls, table
from tritonlint.core.aten.table import BoundCall
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Item
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.shims import read_shim_call
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Members, Released, Value, Variable, tensors_in

# A block that holds one of these packs an operator's arguments, calls it and unpacks its results.
DISPATCHERS = frozenset({"aoti_torch_call_dispatcher", "callBoxed", "PyObject_CallObject"})
_LITERAL = re.compile(r'-?\b\d[\w.]*|"[^"\n]*"|\bcached_torch_\w+|\b(?:at::k|c10::)\w+')
_DISPATCHED_NAME = re.compile(r'"(\w+)::(\w+)",\s*"(\w*)"|"torch\.ops\.(\w+)\.(\w+)\.(\w+)"')


def call_operator(state: CppState, site: Site, shim: str, given: list[Value]) -> None:
    spelled, bound, outputs = read_shim_call(shim, given)
    for output, result in zip(outputs, _add_call(state, site, spelled, bound, len(outputs)), strict=True):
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
    # Its name and its other arguments are not in the text, so no two such calls are known to be alike.
    bound = table.as_written([*operands, *numbers], {"unstated": Tensor()})
    results = _add_call(state, site, "proxy_executor.call", bound, len(outputs))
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
    spelled = f"{parts[0]}.{parts[1]}.{parts[2] or 'default'}"
    results = _add_call(state, Site(block), spelled, table.as_written(operands, {}), len(outputs))
    for output, result in zip(outputs, results, strict=True):
        state.store(output, result)


def call_native_kernel(state: CppState, site: Site, name: str, given: list[Value]) -> None:
    operands = [each for each in given if isinstance(each, Tensor) or sizes.is_size(each)]
    _add_call(state, site, name, table.as_written(operands, {}), 0)


def _add_call(state: CppState, site: Site, spelled: str, bound: BoundCall, count: int) -> list[Tensor]:
    """Adds a call, and returns its first `count` results."""
    results = [_presumed_result(state, site, bound, position) for position in range(count)]
    new = results[0] if count == 1 else Tensor()
    returned = calls.add_call(state.builder, site, spelled, bound, new)
    if returned is not new or count == 1:
        return [returned] * count
    for position, result in enumerate(results):
        state.builder.add(Item, site, returned, position, result)
        if returned.storage in state.builder.graph.may_alias:
            state.builder.may_alias(result, [returned])
    return results


def _presumed_result(state: CppState, site: Site, bound: BoundCall, position: int) -> Tensor:
    """Before torch 2.14 a C++ wrapper asserts nothing, so a result gets the shape that its operator's row tells."""
    known = calls.result_of(table.ROWS.get(bound.row_name, table.NO_ROW), bound.arguments, position)
    if known is None or known.may_be_padded:
        return Tensor()
    storage = Storage(site, False, sizes.product(known.shape), known.dtype)
    tensor = Tensor(storage, tuple(known.shape), None, 0, known.dtype)
    state.inputs.presumed.add(tensor)
    return tensor
