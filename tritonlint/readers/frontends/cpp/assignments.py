"""Stores values in a C++ wrapper's variables. This is where inputs, symbols and reused buffers come into being."""

from __future__ import annotations

import re

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Bind
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.readers.frontends.cpp import numbers, ownership
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Extents, Handles, Passed, Value, Variable
from tritonlint.readers.frontends.wrapper.flow import Deleted

_SYMBOL = re.compile(r"[su]\d+")


def assign(state: CppState, variable: Variable, name: str, value: Value) -> None:
    inputs, site, dtype = state.inputs, state.reading.site(), numbers.SCALAR_TYPES.get(variable.type)
    if isinstance(value, Handles) and value.index is not None:  # `auto arg0_1 = std::move(inputs[0]);`
        value = (inputs.number(value, name, site) or Tensor()) if dtype else inputs.tensor(value, name, site)
    elif isinstance(value, Extents) and value.axis is not None:  # `int64_t s0 = arg0_1_size[0];`
        source, value = value.tensor, inputs.symbol_for(value, name)
        if name.startswith("u"):
            state.builder.add(Bind, site, str(value), state.reading.unknown([source]))
    elif _SYMBOL.fullmatch(name) and not sizes.is_symbolic(value):
        example = value if isinstance(value, int) and name[0] == "s" else None
        symbol = inputs.symbol(name, example, is_natural=name[0] == "s")
        if isinstance(value, Tensor):
            state.builder.add(Bind, site, str(symbol), value)
        value = symbol
    elif dtype and dtype.bits == 64 and is_size(value) and (dtype.kind == "float") != sizes.is_float(value):
        # A narrower variable is converted when it is read, so that the rules see the number that was meant.
        value = numbers.converted(value, dtype)
        value = Tensor() if value is None else value
    variable.value = value


def declare(state: CppState, declaration: Node, value: Value) -> None:
    """Makes the variable of a declaration. `value` is that of its initializer, if it has one."""
    name, spelled_type = declaration.value
    names, variable = state.frame.names, Variable(None, spelled_type, is_owner=spelled_type == ownership.OWNING_TYPE)
    if not declaration.args:
        names[name] = variable
        return
    initializer = declaration.args[0]
    variable.passed = _origin(state, initializer, value)
    if spelled_type in ("auto", "auto&") and initializer.kind == "name" and initializer.name in names:
        variable.type = names[initializer.name].type.replace(ownership.OWNING_TYPE, spelled_type)
    if spelled_type.startswith("std::optional") and isinstance(value, list) and len(value) == 1:
        value = value[0]  # its braces make no array
    given = value
    if isinstance(value, Tensor):
        value = _reused(state, value, initializer)
        state.inputs.presume_from_example(name, value)
    ownership.hand_over(state, variable, initializer, given)
    names[name] = variable
    assign(state, variable, name, value)


def _origin(state: CppState, initializer: Node, value: Value) -> Passed | None:
    """Finds the launcher's parameter that a variable is a copy of."""
    named = (state.frame.names.get(node.name) for node in initializer.walk() if node.kind == "name")
    origins = {other.passed for other in named if other and other.passed and _is_same(other.value, value)}
    return origins.pop() if len(origins) == 1 else None


def _is_same(a: Value, b: Value) -> bool:
    return a is b or (is_size(a) and is_size(b) and bool(a == b))


def _reused(state: CppState, heir: Tensor, initializer: Node) -> Tensor:
    """Reads `auto b = std::move(a);  // reuse`, or the same through a view and `a.reset()`."""
    source, reading = state.source, state.reading
    line = source.lines[source.line_of(reading.statement.end - 1) - 1]
    comment = line[-80:].rstrip().rpartition("// ")[2]
    if comment == "alloc":  # a memory planner hands a place on, and keeps the old name
        return state.builder.reuse(reading.site(), heir, heir)
    if comment != "reuse":
        return heir
    for node in initializer.walk():
        old = state.frame.names.get(node.name) if node.kind == "name" else None
        if old and isinstance(old.value, Tensor) and old.value.storage is heir.storage:
            new = state.builder.reuse(reading.site(), old.value, heir)
            old.value = Deleted(reading.site(node))
            return new
    return heir
