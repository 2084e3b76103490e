"""Reads the call of an operator that has no shim. The wrapper packs its arguments in one of three ways:

    std::array<StableIValue, 2> dispatch_vars{from(buf0), from(3)};
    aoti_torch_call_dispatcher("mylib::scale", "", dispatch_vars.data());

    stack.emplace_back(c10::IValue(*tensor_handle_to_tensor_pointer(buf0))); ...
    c10::Dispatcher::singleton().findSchemaOrThrow("mylib::scale", "").callBoxed(&stack);

    PyTuple_SetItem(py_args, 0, PyUnicode_FromString("torch.ops.mylib.scale.default")); ...
    PyObject_CallObject(custom_op_wrapper, py_args);

Each gives every argument in order, those that are keywords in Python too. The first two leave the results in the
array that held the arguments. The functions here model the packing, as those of `runtime.py` model the rest.
"""

from __future__ import annotations

from tritonlint import limits
from tritonlint.core.aten import table
from tritonlint.core.graph.dtypes import BY_TORCH_NAME
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp import externs
from tritonlint.readers.frontends.cpp.runtime import Misfit, Model
from tritonlint.readers.frontends.cpp.shims import operand
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Address, Returned, Value

_MOST_RESULTS = 64
_DTYPES = {
    "Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16", "Bool": "bool",
    "Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64",
    "Float8_e4m3fn": "float8_e4m3fn", "Float8_e5m2": "float8_e5m2",
}  # fmt: skip
CONSTANTS: dict[str, Value] = {
    **{f"at::k{name}": BY_TORCH_NAME[dtype] for name, dtype in _DTYPES.items()},
    **{f"at::k{name}": name.lower() for name in ("CPU", "CUDA", "XPU", "Strided")},
    "c10::MemoryFormat::Contiguous": "contiguous_format",
    "c10::MemoryFormat::ChannelsLast": "channels_last",
    "c10::MemoryFormat::ChannelsLast3d": "channels_last_3d",
    "c10::MemoryFormat::Preserve": "preserve_format",
}


def _call(state: CppState, site: Site, operator: Value, packed: Value) -> Returned:
    if not isinstance(operator, str) or not isinstance(packed, list):
        raise Misfit
    bound = table.resolve_in_order(operator, [operand(value) for value in packed])
    return externs.add_call(state, site, operator, bound)


def _operator_named(state: CppState, site: Site, name: Value, overload: Value) -> str:
    if not isinstance(name, str) or not isinstance(overload, str):
        raise Misfit
    return f"{name.replace('::', '.')}.{overload or 'default'}"


def _call_on_stack(state: CppState, site: Site, operator: Value, stack: Value) -> int:
    """Calls an operator, and leaves its results where its arguments were."""
    if isinstance(stack, Address):
        vector = stack.variable
        stack = vector.value = vector.value or []  # that of an operator with no arguments was never set
    results = _call(state, site, operator, stack)
    assert isinstance(stack, list)
    stack[:] = [results.at(position) for position in range(_MOST_RESULTS)]
    return 0


def _call_in_python(state: CppState, site: Site, wrapper: Value, packed: Value) -> Returned:
    if not isinstance(packed, list) or not packed or not isinstance(packed[0], str):
        raise Misfit
    return _call(state, site, packed[0].removeprefix("torch.ops."), packed[1:])


def _unpacked(state: CppState, site: Site, returned: Value, *_: Value) -> Tensor:
    if not isinstance(returned, Returned):
        raise Misfit
    return externs.take_result(state, site, returned)


def _element(state: CppState, site: Site, returned: Value, position: Value) -> Returned:
    if not isinstance(returned, Returned) or not isinstance(position, int):
        raise Misfit
    return returned.at(position)


def _as_list(state: CppState, site: Site, returned: Value) -> Returned:
    """Takes one result out of the stack that is itself a list of tensors."""
    return Returned(_unpacked(state, site, returned), None)


def _new_list(state: CppState, site: Site, length: Value) -> list[Value]:
    if not isinstance(length, int) or not 0 <= length <= limits.SEQUENCE_LENGTH:
        raise Misfit
    return [Tensor() for _ in range(length)]


def _set_item(state: CppState, site: Site, items: Value, position: Value, item: Value) -> None:
    if not isinstance(items, list) or not isinstance(position, int) or not 0 <= position < len(items):
        raise Misfit
    items[position] = item


def _device(state: CppState, site: Site, kind: Value, index: Value = None) -> Value:
    if not isinstance(kind, str):
        return kind
    return Device(kind, index if isinstance(index, int) and index >= 0 else None)


def _boxed(state: CppState, site: Site, value: Value = None, *_: Value) -> Value:
    """Wraps one value for the dispatcher or for Python, or unwraps one. With no value, it stands for None."""
    return _unpacked(state, site, value) if isinstance(value, Returned) else value


_BOXES = (
    "from to IValue SymInt SymBool SymFloat Tensor new_tensor_handle tensor_handle_to_tensor_pointer PyCapsule_New "
    "PyCapsule_GetPointer PyLong_FromLongLong PyFloat_FromDouble PyUnicode_FromString Py_NewRef getTHPDtype "
    "getTHPLayout getTHPMemoryFormat torch_python_get_thp_dtype torch_python_get_thp_layout "
    "torch_python_get_thp_memory_format create"
)
# By the last part of the function's name. `create` and `get` make tuples and the types of lists.
FUNCTIONS: dict[str, Model] = {
    **dict.fromkeys(_BOXES.split(), _boxed),
    **dict.fromkeys(("Device", "THPDevice_New", "torch_python_thp_device_new"), _device),
    **dict.fromkeys(("PyTuple_New", "PyList_New"), _new_list),
    **dict.fromkeys(("PyTuple_SetItem", "PyList_SetItem"), _set_item),
    **dict.fromkeys(("Py_INCREF", "Py_XINCREF", "Py_XDECREF", "TORCH_CHECK"), lambda *_: None),
    **dict.fromkeys(("get", "singleton"), lambda state, site: Tensor()),
    "PyBool_FromLong": lambda state, site, number: bool(number) if isinstance(number, int) else number,
    "PyComplex_FromDoubles": lambda state, site, real, imaginary: [real, imaginary],
    "GenericList": lambda state, site, element_type: [],
    "PyObject_CallObject": _call_in_python,
    "PyList_GET_ITEM": _element,
    "aoti_torch_call_dispatcher": lambda state, site, name, overload, stack: _call_on_stack(
        state, site, _operator_named(state, site, name, overload), stack
    ),
}
# These take their owner first.
METHODS: dict[str, Model] = {
    "findSchemaOrThrow": lambda state, site, owner, name, overload: _operator_named(state, site, name, overload),
    "callBoxed": _call_on_stack,
    "toTensor": _unpacked,
    "toTensorList": _as_list,
    "get": _element,
}
