"""Reads a call of one of torch's C shims, through which C++ wrappers call operators.

A shim takes its operator's parameters in order, and then an address for each result:

    aoti_torch_cuda_avg_pool2d(buf0, kernel, 2, stride, 2, padding, 2, 0, 1, nullptr, &buf1_handle)

A list is a pointer and a length, a device is a type and an index, and an optional value is passed by its address.
Which is which comes from the operator's row. An `out=` comes first.
"""

from __future__ import annotations

import re
from collections import deque
from functools import cache
from typing import NamedTuple

from tritonlint.core.aten import table
from tritonlint.core.aten.signatures import Parameter, parameters_of
from tritonlint.core.aten.table import BoundCall
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.readers.frontends.cpp.values import Address, Members, Value, Variable

# The generated shims name a device, and the few hand-written ones do not.
SHIM = re.compile(
    r"aoti_torch_(?:cuda|cpu|xpu|mps|aten)_(\w+)"
    r"|aoti_torch_(zero_|copy_|_foreach_copy_|_mm_plus_mm_out|index_put_out|scatter_out|scatter_reduce_out)"
)


class _Shim(NamedTuple):
    spelled: str  # as a Python wrapper spells the same call
    row_name: str
    has_out: bool = False


_SPECIAL_SHIMS = {
    **{
        f"{name}_out": _Shim(f"extern_kernels.{name}", f"aten.{name}.default", True)
        for name in ("mm", "bmm", "addmm", "baddbmm", "_int_mm", "_scaled_mm")
    },
    **{
        f"{name}_dtype_out": _Shim(f"extern_kernels.{name}_dtype", f"aten.{name}.dtype", True)
        for name in ("mm", "bmm", "addmm")
    },
    "_mm_plus_mm_out": _Shim("extern_kernels._mm_plus_mm", "extern_kernels._mm_plus_mm.default", True),
    "randint_low_out": _Shim("aten.randint.low_out", "aten.randint.low", True),
    "convolution": _Shim("extern_kernels.convolution", "aten.convolution.default"),
    "zero_": _Shim("aten.zero_", "aten.zero_.default"),
    "copy_": _Shim("aten.copy_", "aten.copy_.default"),
    # Python wrappers call these in place. C++ ones give the tensor both as `out` and as `self`.
    "index_put_out": _Shim("aten.index_put_", "aten.index_put_.default", True),
    "scatter_out": _Shim("aten.scatter_", "aten.scatter_.src", True),
    "scatter_src_out": _Shim("aten.scatter_", "aten.scatter_.src", True),
    "scatter_value_out": _Shim("aten.scatter_", "aten.scatter_.value", True),
    "scatter_reduce_out": _Shim("aten.scatter_reduce_.two", "aten.scatter_reduce_.two", True),
    "scatter_reduce_two_out": _Shim("aten.scatter_reduce_.two", "aten.scatter_reduce_.two", True),
}


class ShimCall(NamedTuple):
    spelled: str
    bound: BoundCall
    outputs: list[Variable | None]  # where each result goes; None for one that is not asked for


@cache
def _shims() -> dict[str, _Shim]:
    """Names each row as torchgen names its shim: `sort.stable` is `sort_stable`, and `topk.default` is `topk`."""
    shims = {}
    for row_name in table.ROWS:
        library, _, rest = row_name.removesuffix(".default").partition(".")
        if library in ("aten", "_c10d_functional") and "@" not in rest:
            prefix = "" if library == "aten" else f"{library}_"
            shims[prefix + rest.replace(".", "_")] = _Shim(row_name, row_name)
    return shims | _SPECIAL_SHIMS


def read_shim_call(name: str, given: list[Value]) -> ShimCall:
    """`name` is the shim's without its prefix and device."""
    # When an operator gains parameters, its shim stays as it was and a second one takes them all.
    shim = _shims().get(name) or _shims().get(re.sub(r"_v\d+$", "", name))
    if shim and (call := _bound(shim, given)):
        return call
    count = next((position for position, value in enumerate(given) if _is_output(value)), len(given))
    bound = table.as_written([operand(value) for value in given[:count]], {})
    return ShimCall(shim.spelled if shim else f"aten.{name}", bound, _outputs(given[count:]))


def _bound(shim: _Shim, given: list[Value]) -> ShimCall | None:
    pending = deque(given)
    out = operand(pending.popleft()) if shim.has_out and pending else None
    keywords: dict[str, object] = {}
    for parameter in parameters_of(table.ROWS[shim.row_name].signature):
        if pending and not _is_output(pending[0]):  # an older release has fewer parameters
            keywords[parameter.name] = _take(parameter, pending)
    if shim.has_out and shim.spelled.split(".")[1] in ("index_put_", "scatter_", "scatter_reduce_"):
        if out is not keywords.get("self"):
            return None
    elif shim.has_out:
        keywords["out"] = out
    bound = table.resolve(shim.row_name, [], keywords)
    if not bound.row_name or not all(value is None or _is_output(value) for value in pending):
        return None
    return ShimCall(shim.spelled, bound, _outputs(list(pending)))


def _take(parameter: Parameter, pending: deque[Value]) -> object:
    """Takes the one or two C arguments that stand for a parameter."""
    value = operand(pending.popleft())
    if parameter.type == "Device":
        index = pending.popleft() if pending else None
        if isinstance(value, str):
            return Device(value, index if isinstance(index, int) and index >= 0 else None)
    if not parameter.is_list:
        return value
    length = pending.popleft() if pending else None
    if value is None:
        return None if parameter.is_optional else []
    return value[:length] if isinstance(value, list) and isinstance(length, int) else value


def _is_output(value: Value) -> bool:
    return isinstance(value, Address) and value.variable.value is None


def _outputs(given: list[Value]) -> list[Variable | None]:
    return [value.variable if isinstance(value, Address) else None for value in given]


def operand(value: Value, depth: int = 4) -> object:
    """Brings a C++ value to the form that an event holds, following addresses. Anything else is an unknown tensor."""
    if isinstance(value, Address) and depth:
        return operand(value.variable.value, depth - 1)
    if isinstance(value, Members) and value.members and depth:
        return [operand(item, depth - 1) for item in value.items()]
    if isinstance(value, list) and depth:
        return [operand(item, depth - 1) for item in value]
    return value if table.is_operand(value) else Tensor()
