"""Adds the calls that leave a C++ wrapper to its graph: torch's operators, custom ones, and kernels in C++."""

from __future__ import annotations

from tritonlint.core.aten import calls, table
from tritonlint.core.aten.table import BoundCall
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Item
from tritonlint.core.graph.memory import Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.shims import operand, read_shim_call
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Members, Returned, Value


def add_call(state: CppState, site: Site, spelled: str, bound: BoundCall) -> Returned:
    """Adds a call, whose results `take_result` then gives one by one."""
    new = Tensor()
    returned = calls.add_call(state.builder, site, spelled, bound, new)
    return Returned(returned, bound, is_operand=returned is not new)


def take_result(state: CppState, site: Site, returned: Returned) -> Tensor:
    """Gives the result at its position, or the only one if it has none."""
    whole, bound, position, is_operand = returned.whole, returned.bound, returned.position, returned.is_operand
    if is_operand:
        return whole
    result = whole if position is None else Tensor()
    if position is not None:
        state.builder.add(Item, site, whole, position, result)
        if whole.storage in state.builder.graph.may_alias:
            state.builder.may_alias(result, [whole])
    # Before torch 2.14 a C++ wrapper asserts nothing, so a result gets the shape that its operator's row tells.
    known = bound and calls.result_of(table.ROWS.get(bound.row_name, table.NO_ROW), bound.arguments, position or 0)
    if known and not known.may_be_padded:
        result.shape, result.dtype = tuple(known.shape), known.dtype
        result.storage.site, result.storage.extent, result.storage.unit = site, sizes.product(known.shape), known.dtype
        state.inputs.presumed.add(result)
    return result


def _results(state: CppState, site: Site, returned: Returned, count: int) -> list[Tensor]:
    if count == 1:
        return [take_result(state, site, returned)]
    return [take_result(state, site, returned.at(position)) for position in range(count)]


def call_shim(state: CppState, site: Site, shim: str, given: list[Value]) -> None:
    spelled, bound, outputs = read_shim_call(shim, given)
    results = _results(state, site, add_call(state, site, spelled, bound), len(outputs))
    for output, result in zip(outputs, results, strict=True):
        if output:
            output.value = result


def call_by_proxy(state: CppState, site: Site, given: list[Value]) -> None:
    """The proxy executor takes the operator's number in a table, its integers, and its tensors.

    The last of these are handles that were made empty, and it fills them with the results.
    """
    if len(given) != 6 or not all(isinstance(array, list | None) for array in given[3::2]):
        state.give_up("a call of the proxy executor", given)
        return
    integers, handles = (array if isinstance(array, list) else [] for array in given[3::2])
    outputs = [handle for handle in handles if isinstance(handle, Members)]
    operands = [operand(value) for value in (*handles, *integers) if not isinstance(value, Members)]
    # Its name and its other arguments are not in the text, so no two such calls are known to be alike.
    returned = add_call(state, site, "proxy_executor.call", table.as_written(operands, {"unstated": Tensor()}))
    filled = dict(zip(outputs, _results(state, site, returned, len(outputs)), strict=True))
    for name in state.reading.statement.words:
        variable = state.frame.names.get(name)
        if variable and isinstance(variable.value, Members) and variable.value in filled:
            variable.value = filled[variable.value]


def call_native_kernel(state: CppState, site: Site, name: str, given: list[Value]) -> None:
    operands = [value for value in given if isinstance(value, Tensor) or sizes.is_size(value)]
    add_call(state, site, name, table.as_written(operands, {}))
