"""Evaluates a Python wrapper's expressions, and assigns to its targets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Bind, Item, Stream
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.readers.frontends.python.calls import Calls
from tritonlint.readers.frontends.python.launches import Launches
from tritonlint.readers.frontends.python.state import PythonState
from tritonlint.readers.frontends.python.torch_calls import new_symbol, sliced
from tritonlint.readers.frontends.python.values import (
    Closure,
    Imported,
    Inputs,
    Launcher,
    Measured,
    Method,
    Names,
    Queue,
    RunFunction,
    Value,
    is_the_wrappers,
)
from tritonlint.readers.frontends.wrapper.tensors import Place
from tritonlint.readers.inductor import arithmetic, grids
from tritonlint.results import counted

_SYMBOL = re.compile(r"[su]\d+")
_RAW_HANDLES = ("cuda_stream", "sycl_queue", "xpu_stream")  # the attributes of a stream that launches are given


class Expressions:
    """Whatever is not understood becomes an unknown value, and the work goes on."""

    def __init__(self, state: PythonState, run_function: RunFunction) -> None:
        self._state, self._reading = state, state.reading
        self._calls, self._launches = Calls(state, run_function), Launches(state, run_function)
        self.equalities: dict[Tensor, tuple[Tensor, int]] = {}  # what the unknown result of an `==` compares
        self.last_assigned = ""

    def evaluate(self, node: Node) -> Value:
        kind, args, state = node.kind, node.args, self._state
        if kind == "const":
            return node.value if not isinstance(node.value, complex) else Tensor()
        if kind == "name":
            return state.look_up(node)
        if kind == "tuple":
            return self._sequence(node)
        if kind == "call":
            return self._call(node)
        if kind == "attr":
            return self._attribute(self.evaluate(args[0]), node.value)
        if kind == "absent":
            return None
        if kind == "lambda":
            for parameter in args[:-1]:
                self.evaluate(parameter.args[1])  # the default, for what it may change
            return Closure(self._reading.statement, state.frame.names, node, state.frame.class_name)
        if kind == "comprehension":
            return self._comprehension(node)
        if kind == "opaque":
            return self._opaque(node)
        return self._operation(node, [self.evaluate(arg) for arg in args])

    def _opaque(self, node: Node) -> Tensor:
        """One such as a dict comprehension is only an unknown value, unless it names something of the wrapper's."""
        named = self._state.values_of([inner.name for inner in node.walk() if inner.kind == "name"])
        if is_the_wrappers(named) or any(isinstance(value, Tensor | list | dict) for value in named):
            return self._state.give_up("an expression of the wrapper", *named)
        return Tensor()

    def _sequence(self, node: Node) -> Value:
        items: list[Value] = []
        has_known_length = True
        for part in node.args:
            if part.kind == "const" and type(part.value) is int:  # most items are, in sizes and strides
                items.append(part.value)
            elif part.kind != "star":
                items.append(self.evaluate(part))
            elif isinstance(value := self.evaluate(part.args[0]), list | tuple):
                items += value
            else:
                items.append(value)
                has_known_length = False
        if len(items) > limits.SEQUENCE_LENGTH:
            raise limits.LimitExceeded(f"a sequence has more than {limits.SEQUENCE_LENGTH:,} items")
        if not has_known_length:
            return self._state.unknown(*items)
        return items if node.value == "list" else tuple(items)

    def _call(self, node: Node) -> Value:
        function, site_of = node.args[0], self._reading.site
        callee = self.evaluate(function)
        is_run = function.kind == "attr" and function.value == "run"
        if is_run or isinstance(callee, Launcher):
            self._state.census.note_launch(self._reading.statement, node.mark)
        args: list[Value] = []
        keywords: Names = {}
        written: dict[int | str, Node] = {}  # the arguments that stand in the call itself
        has_known_count = True
        for arg in node.args[1:]:
            if arg.kind == "keyword":
                keywords[arg.value], written[arg.value] = self.evaluate(arg.args[0]), arg.args[0]
            elif arg.kind != "star":
                written[len(args)] = arg
                args.append(self.evaluate(arg))
            else:
                has_known_count &= self._unpack(arg, args, keywords)
        if not has_known_count or len(args) > limits.SEQUENCE_LENGTH:
            return self._calls.unknown_call(function.dotted() or "a function", callee, *args, *keywords.values())
        if isinstance(callee, Launcher):
            sites = {key: site_of(arg) for key, arg in written.items()}
            self._launches.launch(callee, site_of(function), args, keywords, sites)
            return None
        if is_run and "stream" in keywords:
            self._reading.give_up(f"the launch of {function.args[0].dotted()}, whose source is missing")
            return None
        return self._calls.call(callee, site_of(node), args, keywords)

    def _unpack(self, star: Node, args: list[Value], keywords: Names) -> bool:
        """Adds what `*x` or `**x` stands for to a call's arguments. Returns whether that is known."""
        value = self.evaluate(star.args[0])
        if isinstance(value, dict) and star.value == "**":
            keywords.update({str(key): item for key, item in value.items()})
        elif isinstance(value, grids.GridCall) and (counts := grids.unpacked(value)):
            args += counts
        elif isinstance(value, list | tuple):
            args += value
        else:
            args.append(value)
            return False
        return True

    def _operation(self, node: Node, values: list[Value]) -> Value:
        kind, result = node.kind, None
        if kind == "index":
            return self._item(node, *values)
        if kind == "binary":
            return self.binary(node.name, *values)
        if kind == "dict":
            pairs = zip(values[::2], values[1::2], strict=True)
            table = {key: item for key, item in pairs if isinstance(key, str | int)}
            return table if 2 * len(table) == len(values) else self._state.unknown(*values)
        if kind == "slice":
            return slice(*values) if all(isinstance(end, int | None) for end in values) else Tensor()
        if kind == "ifexp" and isinstance(values[0], int):
            return values[1 if values[0] else 2]
        if kind == "ifexp":
            result = sizes.compute("where", *values)
        elif kind == "unary":
            result = arithmetic.unary(node.name, values[0])
        return self._state.unknown(*values) if result is None else result

    def binary(self, operator: str, a: Value, b: Value) -> Value:
        if operator == "*" and isinstance(a, list) and isinstance(b, int):
            return a * b if abs(b) * (len(a) + 1) <= limits.SEQUENCE_LENGTH else self._state.unknown(a)
        if operator in ("==", "!=") and isinstance(a, str) and isinstance(b, str):
            return (a == b) == (operator == "==")
        if (result := arithmetic.binary(operator, a, b)) is not None:
            return result
        unknown = self._state.unknown(a, b)
        if operator == "==" and isinstance(a, Tensor) and isinstance(b, int):
            self.equalities[unknown] = a, b
        return unknown

    def _attribute(self, base: Value, name: str) -> Value:
        if isinstance(base, Imported):
            return Imported(f"{base.path}.{name}")
        if isinstance(base, Launcher) and name == "run":
            return base
        if isinstance(base, dict) and name in base:  # the runner, whose attributes are held as a dict
            return base[name]
        if isinstance(base, Queue) and name in _RAW_HANDLES:
            return Stream(base.device, self._reading.site(), base.key)
        if isinstance(base, Tensor) and name == "shape":
            return self._calls.call(Method(base, "size"), self._reading.site(), [], {})
        return Method(base, name)

    def _item(self, node: Node, base: Value, key: Value) -> Value:
        state, site = self._state, self._reading.site(node)
        if isinstance(base, list | tuple):
            if isinstance(key, slice) and key.step != 0:
                return base[key]
            if isinstance(key, int) and -len(base) <= key < len(base):
                return base[key]
            if isinstance(key, int):
                state.miscount(f"there is no item {key} among {counted(len(base), 'value')}")
        if isinstance(base, dict) and isinstance(key, str | int) and key in base:
            return base[key]
        if isinstance(base, Launcher):  # `kernel[grid](...)`
            return replace(base, grid=key)
        if isinstance(base, Tensor) and isinstance(key, slice):
            return sliced(Place(state.builder, site), base, key) or state.unknown(base)
        result = state.unknown(base)
        if isinstance(base, Tensor) and isinstance(key, int | str):
            state.builder.add(Item, site, base, key, result)
        return result

    def _comprehension(self, node: Node) -> Value:
        state, is_exact = self._state, True

        def rounds(clauses: tuple[Node, ...]) -> Iterator[Value]:
            nonlocal is_exact
            self._reading.steps.take()
            if not clauses:
                yield self.evaluate(node.args[0])
                return
            given = self.evaluate(clauses[0].args[-1])
            if clauses[0].kind == "if":
                is_exact &= isinstance(given, int)
                if given or not isinstance(given, int):
                    yield from rounds(clauses[1:])
                return
            is_exact &= isinstance(given, list | tuple)
            for item in list(given) if isinstance(given, list | tuple) else [state.unknown(given)]:
                self.assign(clauses[0].args[0], item)
                yield from rounds(clauses[1:])

        with state.entered(replace(state.frame, names=dict(state.frame.names))):
            items = list(rounds(node.args[1:]))
        return items if is_exact else state.unknown(*items)

    def assign(self, target: Node, value: Value) -> None:
        if target.kind == "name":
            self._assign_name(self._state.mangled(target.name), value)
        elif target.kind == "tuple":
            self._assign_parts(target.args, value)
        else:
            base, *keys = [self.evaluate(arg) for arg in target.args] or [None]
            key = keys[0] if keys else None
            if isinstance(base, list) and isinstance(key, int) and -len(base) <= key < len(base):
                self._state.drop(base[key], self._reading.site())
                base[key] = value
            elif isinstance(base, dict) and isinstance(key, str | int):
                base.update({key: value})
            else:
                self._state.give_up("an assignment to an item or an attribute", base, value)

    def _assign_name(self, name: str, value: Value) -> None:
        """A name such as `s0` or `u0`, and any that is given an input's size, gets a symbol and not one number."""
        state = self._state
        if isinstance(value, Measured) or (_SYMBOL.fullmatch(name) and not sizes.is_symbolic(value)):
            source, text = value, self._reading.statement.text
            value = new_symbol(state.builder, name, source, is_length="size" in text or "stride" in text)
            if isinstance(source, Tensor):
                state.builder.add(Bind, self._reading.site(), str(value), source)
        elif isinstance(value, Launcher):
            state.census.launcher_names.add(name)
        if name in state.frame.names:
            state.drop(state.frame.names[name], self._reading.site())
        state.frame.names[name], self.last_assigned = value, name

    def _assign_parts(self, parts: tuple[Node, ...], value: Value) -> None:
        if any(part.kind == "star" for part in parts):
            for part in parts:
                self.assign(part.args[0] if part.kind == "star" else part, self._state.unknown(value))
            return
        if isinstance(value, list | tuple) and len(value) != len(parts):
            self._state.miscount(
                f"{counted(len(value), 'value')} cannot be unpacked into {counted(len(parts), 'name')}"
            )
            value = [*value, *(Tensor() for _ in parts)]
        for position, part in enumerate(parts):
            self.assign(part, value.take(part.name) if isinstance(value, Inputs) else self._item(part, value, position))
