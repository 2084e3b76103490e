"""Decides what a call in a C++ wrapper does, once its arguments are evaluated. One that is not known is given up on."""

from __future__ import annotations

import re
from contextlib import suppress

from tritonlint.core.aten.calls import CPU_KERNEL
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Stream
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.readers.frontends.cpp import dispatcher, externs, numbers, runtime
from tritonlint.readers.frontends.cpp.assignments import assign
from tritonlint.readers.frontends.cpp.declarations import dtype_named
from tritonlint.readers.frontends.cpp.shims import SHIM
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import (
    Address,
    Extents,
    Handles,
    Members,
    Returned,
    Value,
    Variable,
    member_of,
    or_unknown,
)
from tritonlint.readers.frontends.wrapper import tensors

_CPU_KERNEL = re.compile(r"(?:^|_)cpp_")
# A handle, its address and an array's first item all stand for the thing itself.
_GIVE_THEIR_OWNER = ("get", "release", "data_ptr", "data", "begin", "cbegin")
_HARMLESS_METHODS = ("clear", "ensure", "emplace", "reserve", "size")
_THE_MODEL = ("this", "kernels_", "kernels")


def call_function(state: CppState, name: str, node: Node, args: list[Value]) -> Value:
    """`name` is the last part of the function's."""
    if name == "AOTI_TORCH_CHECK" and args:
        state.builder.require(numbers.truth(args[0]) if sizes.is_symbolic(args[0]) else None)
        return None
    if len(args) == 1 and runtime.TRANSPARENT.fullmatch(name):
        return args[0]
    if name in numbers.SCALAR_TYPES and len(args) == 1:
        return or_unknown(numbers.converted(args[0], numbers.SCALAR_TYPES[name])) if is_size(args[0]) else args[0]
    if name in numbers.FUNCTIONS:
        return or_unknown(numbers.FUNCTIONS[name](*args))
    if name == "Grid":  # torch 2.6
        return Members({f"grid_{axis}": Variable(count) for axis, count in zip("xyz", [*args, 1, 1], strict=False)})
    if name.startswith(("aoti_torch_dtype_", "aoti_torch_device_type_")):
        return dtype_named(name) or name.rpartition("_")[2]
    if name.startswith("aoti_torch_item_") and len(args) == 2 and isinstance(args[1], Address):
        target = node.args[2].args[0].name if node.args[2].args else ""
        assign(state, args[1].variable, target, _item(state, node, args[0]))
        return 0
    if runtime.HARMLESS.fullmatch(name):
        return args[0] if len(args) == 1 and isinstance(args[0], str) else Tensor()  # `std::string("sum")`
    return _library_call(state, name, node, args)


def _item(state: CppState, node: Node, source: Value) -> Value:
    """An input that is a number comes as a tensor too, and is fetched in this way."""
    if isinstance(source, Tensor):
        return tensors.call_on(tensors.Place(state.builder, state.reading.site(node)), "aten.item", source)
    return source if isinstance(source, Handles) or is_size(source) else Tensor()


def _library_call(state: CppState, name: str, node: Node, args: list[Value]) -> Value:
    site = state.reading.site(node)
    # The inputs' symbols are all named before the first real work. Taking and aligning the inputs is none.
    if "clone" not in name and name != "steal_from_raw_handles_to_raii_handles":
        state.inputs.settle()
    if model := runtime.FUNCTIONS.get(name) or dispatcher.FUNCTIONS.get(name):
        with suppress(runtime.Misfit):
            return runtime.call(model, state, site, args)
    elif shim := SHIM.fullmatch(name):
        externs.call_shim(state, site, shim[1] or shim[2], args)
        return 0
    elif name == "aoti_torch_proxy_executor_call_function":
        externs.call_by_proxy(state, site, args)
        return 0
    elif _CPU_KERNEL.search(name):
        externs.call_native_kernel(state, site, f"{CPU_KERNEL}.{name}", args)
        return None
    return state.give_up(f"the call of {name or 'a function'}", args, is_confined=True)


def call_method(state: CppState, node: Node, owner: Value, args: list[Value]) -> Value:
    name, subject, site = node.args[0].name, node.args[0].args[0], state.reading.site(node)
    if name in _GIVE_THEIR_OWNER and not args:
        return owner
    if name in dispatcher.METHODS and (name != "get" or isinstance(owner, Returned)):
        with suppress(runtime.Misfit):
            return runtime.call(dispatcher.METHODS[name], state, site, [owner, *args])
    if isinstance(owner, Tensor) and name in ("sizes", "strides", "size", "stride"):
        extents = Extents(owner, of_strides=name.startswith("stride"))
        return member_of(extents, args[0]) if args else extents
    if isinstance(owner, Tensor) and name in ("numel", "storage_offset"):
        return or_unknown(sizes.product(owner.shape) if name == "numel" and owner.shape is not None else None)
    if name == "at" and subject.name == "constants_" and args:
        return member_of(Handles(are_constants=True), args[0])
    if name == "get" and args and isinstance(args[0], int):  # the caches of a model's streams and events
        if len(args) == 3:
            state.builder.graph.stream_devices[args[0]] = None
        return Stream(None, site, args[0]) if len(args) == 3 else args[0]
    if name == "set_index" and (guard := state.builder.scope.guard):
        return runtime.guard(guard.device.type)(state, site, *args)
    if name == "is_non_zero":  # of a grid in torch 2.6; an empty one is no launch to the rules either
        return 1
    if name in _HARMLESS_METHODS:
        return Tensor()
    if subject.name in _THE_MODEL:  # a CUTLASS or CK kernel
        state.inputs.settle()
        externs.call_native_kernel(state, site, f"native_kernel.{name}", args)
        return None
    return state.give_up(f"the call of {name}", [owner, *args], is_confined=True)
