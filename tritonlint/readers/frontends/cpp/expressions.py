"""Evaluates a C++ wrapper's expressions."""

from __future__ import annotations

import re

from tritonlint.core.graph.events import Stream
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import compute, is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.readers.frontends.cpp import calls, dispatcher, numbers, ownership, runtime
from tritonlint.readers.frontends.cpp.assignments import assign
from tritonlint.readers.frontends.cpp.blocks import STAND_INS
from tritonlint.readers.frontends.cpp.declarations import dtype_named
from tritonlint.readers.frontends.cpp.launches import Launches
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Address, Handles, Members, Value, Variable, member_of, or_unknown
from tritonlint.readers.frontends.wrapper.flow import Deleted

_NULL = ("nullptr", "NULL", "std::nullopt", "Py_None")
_CACHED = re.compile(r"cached_torch_(dtype|device_type|layout|memory_format)_(\w+)")
_MOST_COMBINED_KERNELS = 64


class Expressions:
    def __init__(self, state: CppState, launches: Launches) -> None:
        self._state, self._launches = state, launches

    def evaluate(self, node: Node) -> Value:
        kind, args = node.kind, node.args
        if kind == "const":
            return node.value  # type: ignore[no-any-return]
        if kind == "name":
            return self._named(node)
        if kind == "call":
            return self._call(node)
        if kind == "unary" and node.name == "&":
            return Address(self._variable(args[0]))
        if kind == "assign":
            return self._assignment(node)
        if kind == "attr" and node.name in STAND_INS:  # a field of the tuner's result
            self._state.frame.is_tuned = True
            stand_in = STAND_INS[node.name]
            return [stand_in] * _MOST_COMBINED_KERNELS if node.name.endswith("blocks") else stand_in
        if kind == "opaque":
            return self._state.give_up_on_statement("an expression of the wrapper")
        return self._operation(node, [self.evaluate(arg) for arg in args])

    def _operation(self, node: Node, values: list[Value]) -> Value:
        kind = node.kind
        if kind == "tuple":
            return values
        if kind in ("attr", "index"):
            member = member_of(values[0], node.name if kind == "attr" else values[1])
            if isinstance(member, Handles) and member in self._state.moved_inputs:
                moved = Deleted(self._state.moved_inputs[member], "moved from")
                return self._state.use_deleted(moved, self._state.reading.site(node), f"inputs[{member.index}]")
            return member
        if kind == "cast":
            dtype = numbers.SCALAR_TYPES.get(node.name)
            return or_unknown(numbers.converted(values[0], dtype)) if dtype and is_size(values[0]) else values[0]
        if kind == "unary" and node.name == "*":
            return values[0].variable.value if isinstance(values[0], Address) else values[0]
        if kind == "ifexp":
            test = numbers.truth(values[0])
            if isinstance(test, int):
                return values[1 if test else 2]
            result = compute("where", test, *values[1:])
        else:
            result = numbers.unary(node.name, *values) if kind == "unary" else numbers.binary(node.name, *values)
        if result is None:  # arithmetic on an address gives one that may lie anywhere in its storage
            return self._state.reading.unknown(value for value in values if isinstance(value, Tensor))
        return result

    def _assignment(self, node: Node) -> Value:
        target, value = self._variable(node.args[0]), self.evaluate(node.args[1])
        if node.name != "=":
            value = or_unknown(numbers.binary(node.name.removesuffix("="), _read(target), value))
        if target.is_owner:
            ownership.delete(self._state, target, self._state.reading.site())
        ownership.hand_over(self._state, target, node.args[1], value)
        assign(self._state, target, node.args[0].name, value)
        return value

    def _variable(self, node: Node) -> Variable:
        """Finds the variable that an expression names, to assign to it or to take its address."""
        if node.kind == "name":
            return self._state.variable(node.name)
        if node.kind not in ("attr", "index"):
            return Variable(self.evaluate(node))
        owner = self._variable(node.args[0])
        key = node.name if node.kind == "attr" else self.evaluate(node.args[1])
        if owner.value is None or owner.value == []:
            owner.value = Members()
        if isinstance(owner.value, Members) and isinstance(key, str | int):
            return owner.value.members.setdefault(key, Variable(passed=owner.passed))
        self._state.give_up("a write into an array", [Address(owner)])
        return Variable()

    def _named(self, node: Node) -> Value:
        state = self._state
        variable = state.frame.names.get(node.name)
        if variable is None:
            return _constant_named(node.name)
        if isinstance(variable.value, Deleted):
            variable.value = state.use_deleted(variable.value, state.reading.site(node), node.name)
        return _read(variable)

    def _call(self, node: Node) -> Value:
        callee, state = node.args[0], self._state
        if callee.kind == "attr":
            return self._method_call(node)
        name = _last_part(callee.name)
        if self._launches.is_launch(name):
            state.inputs.settle()
            self._launches.run(name, node, [self.evaluate(arg) for arg in node.args[1:]])
            return None
        return calls.call_function(state, name, node, [self.evaluate(arg) for arg in node.args[1:]])

    def _method_call(self, node: Node) -> Value:
        """The methods that change their variable itself are handled here."""
        name, subject = node.args[0].name, node.args[0].args[0]
        if name == "reset" and len(node.args) == 1:
            self._reset(self._variable(subject), subject)
            return None
        if name in ("emplace_back", "push_back") and len(node.args) == 2:
            vector = self._variable(subject)
            if isinstance(vector.value, list | None):
                vector.value = [*(vector.value or ()), self.evaluate(node.args[1])]
                return None
        owner = self.evaluate(subject)
        if name == "release" and subject.kind == "name":
            ownership.release(self._variable(subject), self._state.reading.site(node))
        return calls.call_method(self._state, node, owner, [self.evaluate(arg) for arg in node.args[1:]])

    def _reset(self, variable: Variable, node: Node) -> None:
        site = self._state.reading.site(node)
        if isinstance(variable.value, Stream):  # a stream guard ends
            runtime.enter_stream(self._state, site)
        else:
            ownership.delete(self._state, variable, site)


def _constant_named(name: str) -> Value:
    """Gives the value of a name that the function does not declare."""
    if cached := _CACHED.fullmatch(name):
        return or_unknown(dtype_named(name)) if cached[1] == "dtype" else cached[2]
    return None if name in _NULL else or_unknown(dispatcher.CONSTANTS.get(name))


def _read(variable: Variable) -> Value:
    """A number that was stored in a narrow integer wraps."""
    dtype, value = numbers.SCALAR_TYPES.get(variable.type), variable.value
    if dtype and dtype.is_integer and dtype.bits < 64 and is_size(value):
        return numbers.converted(value, dtype)
    return value


def _last_part(name: str) -> str:
    """Shortens `std::max<int64_t>` to `max`, and `std::numeric_limits<double>::infinity` to `infinity`."""
    return re.sub(r"<.*>", "", name).rpartition("::")[2] if "<" in name or ":" in name else name
