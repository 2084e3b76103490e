"""Decides what a call in a Python wrapper does, once its callee and its arguments are evaluated."""

from __future__ import annotations

import re
from collections.abc import Callable

from tritonlint import limits
from tritonlint.core.aten import table
from tritonlint.core.aten.calls import add_call
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.places import Site
from tritonlint.readers.frontends.python import streams, torch_calls
from tritonlint.readers.frontends.python.state import PythonState
from tritonlint.readers.frontends.python.values import (
    Closure,
    Imported,
    Inputs,
    Method,
    Names,
    Queue,
    RunFunction,
    Token,
    Value,
    is_the_wrappers,
    tensors_in,
)
from tritonlint.readers.frontends.wrapper.reading import takes
from tritonlint.readers.frontends.wrapper.tensors import Place
from tritonlint.readers.inductor import arithmetic, grids

_GRID_FUNCTION = re.compile(r"grid|\w+_grid|grid_combo_kernels")
_OPERATOR = re.compile(r"(?:torch\.ops\.|(?=(?:aten|extern_kernels|cpu_kernel|native_kernel)\.))(.+)")
_TORCH_FUNCTION = re.compile(r"torch\.(\w+)")
# These at most look at their arguments, and wait for nothing. They go by the last part of the function's name.
_HARMLESS = frozenset({
    # Python's own.
    "all", "any", "bool", "complex", "enumerate", "hasattr", "id", "isinstance", "pow", "print", "repr",
    "reversed", "RuntimeError", "str", "sum", "type", "zip",
    # What Inductor writes by default, or under its options for debugging and profiling.
    "assert_alignment", "check_memory_step", "constexpr", "current_device", "end_graph", "range_pop", "range_push",
    "record_function", "run_intermediate_hooks", "Runner", "set_device", "start_graph", "sym_not", "track_tensor",
    "use_mem_pool", "_check", "_device_range_end", "_device_range_start", "_print_debugging_tensor_value_info",
    "_RecordFunctionFast",
})  # fmt: skip


class Calls:
    def __init__(self, state: PythonState, run_function: RunFunction) -> None:
        self._state, self._run_function = state, run_function

    def call(self, callee: Value, site: Site, args: list[Value], keywords: Names) -> Value:
        place = Place(self._state.builder, site)
        if isinstance(callee, Closure):
            return self._run_function(callee, args, keywords)
        if isinstance(callee, Imported):
            return self._function(callee.path, place, args, keywords)
        if isinstance(callee, Method):
            return self._method(callee, place, args, keywords)
        return self.unknown_call("a value that is not known", callee, *args, *keywords.values())

    def unknown_call(self, name: str, *given: Value) -> Tensor:
        """Gives up on a call. At the top level or in the benchmark, one that is given nothing can change nothing."""
        if self._state.frame.depth == 0 and not is_the_wrappers(given):
            return Tensor()
        return self._state.give_up(f"the call of {name}", *given)

    def _function(self, path: str, place: Place, args: list[Value], keywords: Names) -> Value:
        path = path.replace("torch._prims.rng_prims.", "torch.ops.higher_order.")  # as torch 2.1 spells them
        name = path.rpartition(".")[2]
        # A vendor's backend has its own `get_raw_stream`. Any other function only shares its name with a known one.
        if path.partition(".")[0] in self._state.foreign and name != "get_raw_stream":
            return self.unknown_call(path, *args, *keywords.values())
        if "." in path and (operator := _OPERATOR.fullmatch(path)):
            return self._operator(operator[1], place, args, keywords)
        if name in arithmetic.FUNCTIONS and not keywords and (size := arithmetic.FUNCTIONS[name](*args)) is not None:
            return size
        if name == "set_device" and args:
            self._set_device(args[0])
        if path == "torch.cpu.synchronize":  # which does nothing
            return None
        if "grid" in name and _GRID_FUNCTION.fullmatch(name):
            return grids.GridCall(name, tuple(args), keywords)
        if model := torch_calls.FUNCTIONS.get(name) or streams.FUNCTIONS.get(name):
            return self._modelled(name, model, place, args, keywords)
        if _TORCH_FUNCTION.fullmatch(path):
            bound = self._bound(f"aten.{name}", args, keywords)
            if bound.row_name or name[0].islower():
                return self._add_call(f"aten.{name}", place, bound, Tensor(), *args, *keywords.values())
        if name in ("int", "bool") and len(args) == 1 and isinstance(args[0], Tensor):
            return args[0]  # whatever binds or tests it reads the tensor
        if path in ("exec", "eval"):
            everything = list(self._state.frame.names.values())
            return self._state.give_up(f"code that is given to `{path}`", *everything, is_confined=False)
        if name in _HARMLESS or name in arithmetic.FUNCTIONS or path.startswith("math."):
            return self._state.unknown(*args)
        return self.unknown_call(path, *args, *keywords.values())

    def _set_device(self, index: Value) -> None:
        builder = self._state.builder
        if guard := builder.scope.guard:
            device = Device(guard.device.type, index if isinstance(index, int) else None)
            builder.scope = builder.scope._replace(guard=guard._replace(device=device, sets_device=True))

    def _operator(self, operator: str, place: Place, args: list[Value], keywords: Names) -> Value:
        if model := streams.OPERATORS.get(operator.removesuffix(".default")):
            return self._modelled(operator, model, place, args, keywords)
        if operator == "aten.view.dtype" and len(args) == 2:
            return self._modelled(operator, torch_calls.METHODS["view"], place, args, keywords)
        return self._add_call(
            operator, place, self._bound(operator, args, keywords), Tensor(), *args, *keywords.values()
        )

    def _method(self, method: Method, place: Place, args: list[Value], keywords: Names) -> Value:
        state, name = self._state, method.name
        owner = state.unknown(method.owner) if isinstance(method.owner, Method) else method.owner
        if name == "__floordiv__" and len(args) == 1 and is_size(args[0]):  # of a size from data
            quotient = arithmetic.binary("//", owner, args[0])
            return state.unknown(owner) if quotient is None else quotient
        if isinstance(owner, Tensor):
            return self._tensor_method(name, place, owner, args, keywords)
        if isinstance(owner, Queue | Token) and name in streams.METHODS:
            return self._modelled(name, streams.METHODS[name], place, [owner, *args], keywords)
        if isinstance(owner, list) and name == "append" and len(args) == 1:
            owner.append(args[0])
        elif isinstance(owner, list) and name == "extend" and len(args) == 1 and isinstance(args[0], list | tuple):
            owner.extend(args[0])
            del owner[limits.SEQUENCE_LENGTH :]
        elif isinstance(owner, list) and name == "clear":
            state.drop(owner, place.site)
            owner.clear()
        elif not (isinstance(owner, Inputs) and name == "clear"):
            return self.unknown_call(name, owner, *args, *keywords.values())
        return None

    def _tensor_method(self, name: str, place: Place, owner: Tensor, args: list[Value], keywords: Names) -> Value:
        """The owner may also be an unknown value that is no tensor at all."""
        given = [owner, *args]
        if name in torch_calls.METHODS:
            return self._modelled(name, torch_calls.METHODS[name], place, given, keywords)
        if name == "append" and self._state.flow.append_to_ragged(owner, args, place.site):
            self._state.lose_code(args)
            return None
        for library in ("Tensor", "aten"):
            bound = self._bound(f"{library}.{name}", given, keywords)
            if bound.row_name:
                result = torch_calls.result_of_method(place, bound)
                return self._add_call(f"aten.{name}", place, bound, result, *given, *keywords.values())
        return self.unknown_call(name, *given, *keywords.values())

    def _modelled(
        self, name: str, model: Callable[..., Value], place: Place, args: list[Value], keywords: Names
    ) -> Value:
        if not takes(model, 1 + len(args), tuple(keywords)):  # not the arguments that it has in any release
            return self.unknown_call(name, *args, *keywords.values())
        result = model(place, *args, **keywords)
        if isinstance(result, Tensor) and result.shape is None:
            place.builder.may_view(result, tensors_in(args))
        return result

    @staticmethod
    def _bound(operator: str, args: list[Value], keywords: Names) -> table.BoundCall:
        named = {name: torch_calls.operand(value) for name, value in keywords.items()}
        return table.resolve(operator, [torch_calls.operand(value) for value in args], named)

    def _add_call(self, operator: str, place: Place, bound: table.BoundCall, result: Tensor, *given: Value) -> Tensor:
        self._state.lose_code(given)
        return add_call(place.builder, place.site, operator, bound, result)
