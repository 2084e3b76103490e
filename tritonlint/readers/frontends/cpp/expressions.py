"""Evaluates a C++ wrapper's expressions. A call that is not known is counted, and spoils what it is given."""

from __future__ import annotations

import re
from contextlib import suppress

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Free, Stream, UnboundName
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import compute, is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.readers.frontends.cpp import externs, numbers, runtime
from tritonlint.readers.frontends.cpp.blocks import STAND_INS
from tritonlint.readers.frontends.cpp.declarations import dtype_named
from tritonlint.readers.frontends.cpp.shims import SHIM
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Address, Extents, Handles, Members, Released, Value, Variable

_NULL = ("nullptr", "NULL", "std::nullopt")
_CACHED = re.compile(r"cached_torch_(dtype|device_type|layout|memory_format)_(\w+)")
_TENSOR_ITSELF = ("get", "release", "data_ptr")
_FIRST_ITEM = ("data", "begin", "cbegin")
_SELF = ("this", "kernels_", "kernels")


class CppExpressions(CppState):
    is_tuned = False  # whether the running function has read a tuner's result

    def call_defined(self, name: str, node: Node) -> bool:
        """Runs a launch, or a function of the text; False if it is neither."""
        raise NotImplementedError

    def assign(self, variable: Variable, name: str, value: Value) -> None:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Value:
        kind, args = node.kind, node.args
        if kind == "const":
            return node.value  # type: ignore[no-any-return]
        if kind == "name":
            return self._named(node)
        if kind == "call":
            return self._call(node)
        if kind == "unary" and node.name == "&":
            return Address(self.place(args[0]))
        if kind == "assign":
            target, value = self.place(args[0]), self.evaluate(args[1])
            if node.name != "=":
                value = _known(numbers.binary(node.name[:-1], self._read(target), value))
            self.assign(target, args[0].name, value)
            return value
        if kind == "attr" and node.name in STAND_INS:
            self.is_tuned = True
            return [STAND_INS[node.name]] * 64 if node.name.endswith("blocks") else STAND_INS[node.name]
        if kind == "opaque":
            self.give_up_on_statement("an expression of the wrapper")
            return Tensor()
        values = [self.evaluate(arg) for arg in args]
        if kind == "tuple":
            return values
        if kind in ("attr", "index"):
            return self._member(values[0], node.name if kind == "attr" else values[1])
        if kind == "cast":
            dtype = numbers.SCALAR_TYPES.get(node.name)
            return _known(numbers.converted(values[0], dtype)) if dtype and is_size(values[0]) else values[0]
        if kind == "unary" and node.name == "*":
            return values[0].variable.value if isinstance(values[0], Address) else values[0]
        if kind == "ifexp":
            test = numbers.truth(values[0])
            return values[1 if test else 2] if isinstance(test, int) else _known(compute("where", test, *values[1:]))
        result = numbers.unary(node.name, *values) if kind == "unary" else numbers.binary(node.name, *values)
        return self._derived(values) if result is None else result

    def _derived(self, operands: list[Value]) -> Tensor:
        """Arithmetic on an address gives one that may lie anywhere in its storage."""
        self.builder.may_alias(result := Tensor(), [each for each in operands if isinstance(each, Tensor)])
        return result

    def place(self, node: Node) -> Variable:
        if node.kind == "name":
            return self.variable(node.name)
        if node.kind not in ("attr", "index"):
            return Variable(self.evaluate(node))
        owner, key = self.place(node.args[0]), node.name if node.kind == "attr" else self.evaluate(node.args[1])
        if owner.value is None or owner.value == []:
            owner.value = Members()
        if isinstance(owner.value, Members) and isinstance(key, str | int):
            return owner.value.members.setdefault(key, Variable(passed=owner.passed))
        self.give_up("a write into an array", [Address(owner)])
        return Variable()

    def _named(self, node: Node) -> Value:
        variable = self.names.get(node.name)
        if variable is None:
            if cached := _CACHED.fullmatch(node.name):
                return dtype_named(node.name) or Tensor() if cached[1] == "dtype" else cached[2]
            return None if node.name in _NULL else Tensor()
        if isinstance(variable.value, Released):
            if not self.is_damaged:
                self.builder.add(UnboundName, self.site(node), node.name, variable.value.site)
            self.store(variable, Tensor())
        return self._read(variable)

    def _read(self, variable: Variable) -> Value:
        dtype = numbers.SCALAR_TYPES.get(variable.type)
        is_narrow = dtype and dtype.is_integer and dtype.bits < 64 and is_size(variable.value)
        return numbers.converted(variable.value, dtype) if dtype and is_narrow else variable.value  # type: ignore[arg-type]

    def _member(self, owner: Value, key: Value) -> Value:
        if isinstance(owner, Members) and isinstance(key, str | int) and key in owner.members:
            return owner.members[key].value
        if not isinstance(key, int):
            return Tensor()
        if isinstance(owner, Handles):
            return Handles(owner.are_constants, key)
        if isinstance(owner, Extents):
            stated = (owner.tensor.strides if owner.of_strides else owner.tensor.shape) or ()
            size = stated[key] if -len(stated) <= key < len(stated) else None
            return Extents(owner.tensor, owner.of_strides, key) if size is None else size
        return owner[key] if isinstance(owner, list) and 0 <= key < len(owner) else Tensor()

    def _call(self, node: Node) -> Value:
        callee, site = node.args[0], self.site(node)
        if callee.kind == "attr":
            return self._method(node)
        name = _last_part(callee.name)
        if self.call_defined(name, node):
            return None
        args = [self.evaluate(arg) for arg in node.args[1:]]
        if name == "AOTI_TORCH_CHECK" and args:
            self.builder.require(numbers.truth(args[0]) if sizes.is_symbolic(args[0]) else None)
            return None
        if len(args) == 1 and runtime.TRANSPARENT.fullmatch(name):
            return args[0]
        if name in numbers.SCALAR_TYPES and len(args) == 1:
            return _known(numbers.converted(args[0], numbers.SCALAR_TYPES[name])) if is_size(args[0]) else args[0]
        if name in numbers.FUNCTIONS:
            return _known(numbers.FUNCTIONS[name](*args))
        if name == "Grid":  # torch 2.6
            counts = zip("xyz", [*args, 1, 1], strict=False)
            return Members({f"grid_{axis}": Variable(count) for axis, count in counts})
        if name.startswith(("aoti_torch_dtype_", "aoti_torch_device_type_")):
            return dtype_named(name) or name.rpartition("_")[2]
        if runtime.HARMLESS.fullmatch(name):
            return Tensor()
        if name.startswith("aoti_torch_item_") and len(args) == 2 and isinstance(args[1], Address):
            source = args[0] if isinstance(args[0], Handles | None) or is_size(args[0]) else None
            value = runtime.item(self, site, args[0]) if isinstance(args[0], Tensor) else source or Tensor()
            self.assign(args[1].variable, node.args[2].args[0].name if node.args[2].args else "", value)
            return 0
        return self._library_call(name, node, args)

    def _library_call(self, name: str, node: Node, args: list[Value]) -> Value:
        site, model = self.site(node), runtime.FUNCTIONS.get(name)
        if "clone" not in name and name != "steal_from_raw_handles_to_raii_handles":
            self.inputs.settle()
        if model:
            with suppress(runtime.Misfit):
                return runtime.call(model, self, site, args)
        elif shim := SHIM.fullmatch(name):
            externs.call_operator(self, site, shim[1] or shim[2], args)
            return 0
        elif name == "aoti_torch_proxy_executor_call_function":
            externs.call_by_proxy(self, site, args)
            return 0
        elif re.search(r"(?:^|_)cpp_", name):
            externs.call_native_kernel(self, site, f"cpu_kernel.{name}", args)
            return None
        return self.give_up(f"the call of {name or 'a function'}", args)

    def _method(self, node: Node) -> Value:
        callee, site = node.args[0], self.site(node)
        name, subject = callee.name, callee.args[0]
        if name == "reset" and len(node.args) == 1:
            self._reset(self.place(subject), subject)
            return None
        owner, args = self.evaluate(subject), [self.evaluate(arg) for arg in node.args[1:]]
        if (name in _TENSOR_ITSELF or name in _FIRST_ITEM) and not args:
            return owner
        if isinstance(owner, Tensor) and name in ("sizes", "strides", "size", "stride"):
            measure = Extents(owner, name.startswith("stride"))
            return self._member(measure, args[0]) if args else measure
        if isinstance(owner, Tensor) and name in ("numel", "storage_offset"):
            return _known(sizes.product(owner.shape) if name == "numel" and owner.shape is not None else None)
        if name == "at" and subject.name == "constants_" and args:
            return self._member(Handles(True), args[0])
        if name == "get" and args and isinstance(args[0], int):  # the caches of a model's streams and events
            return Stream(None, site, args[0]) if len(args) == 3 else args[0]
        if name == "set_index" and (guard := self.builder.scope.guard):
            return runtime.guard(guard.device.type)(self, site, *args)
        if name in ("clear", "ensure", "emplace", "is_non_zero", "size"):
            return 1 if name == "is_non_zero" else Tensor()  # an empty grid is no launch to the rules either
        if subject.name in _SELF:  # a CUTLASS or CK kernel
            self.inputs.settle()
            externs.call_native_kernel(self, site, f"native_kernel.{name}", args)
            return None
        return self.give_up(f"the call of {name}", [owner, *args])

    def _reset(self, variable: Variable, node: Node) -> None:
        if isinstance(variable.value, Stream):
            runtime.enter_stream(self, self.site(node))
        elif isinstance(variable.value, Tensor):
            self.builder.add(Free, self.site(node), variable.value)
            self.store(variable, Released(self.site(node)))


def _last_part(name: str) -> str:
    """Of `std::max<int64_t>` or `std::numeric_limits<double>::infinity`."""
    return re.sub(r"<.*>", "", name).rpartition("::")[2] if "<" in name or ":" in name else name


def _known(value: Value) -> Value:
    return Tensor() if value is None else value
