"""Evaluates a wrapper's expressions. Whatever is not understood is an unknown Tensor, and the work goes on."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint import limits
from tritonlint.core.graph.events import Item, Stream
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import compute
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.python.calls import Calls
from tritonlint.readers.frontends.python.torch_calls import Where, sliced
from tritonlint.readers.frontends.python.values import Closure, Imported, Launcher, Method, Queue, Value
from tritonlint.readers.inductor import arithmetic


class WrapperExpressions(Calls):
    def assign(self, target: Node, value: Value) -> None:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Value:
        kind, args = node.kind, node.args
        if kind == "const":
            return node.value if not isinstance(node.value, complex) else Tensor()
        if kind == "name":
            return self.look_up(node)
        if kind == "tuple":
            items = self.spread(args)
            return self.unknown(*items[0]) if items[1] else items[0] if node.value else tuple(items[0])
        if kind == "call":
            return self.call(node)
        if kind == "attr":
            return self.attribute(self.evaluate(args[0]), node.name)
        if kind == "absent":
            return None
        if kind == "lambda":
            for param in args[:-1]:
                self.evaluate(param.args[1])  # for what it may change
            return Closure(self.statement, self.locals, node, self.class_name)
        if kind == "comprehension":
            return self.comprehension(node)
        if kind == "opaque":
            return self.give_up_on([each.name for each in node.walk() if each.kind == "name"])
        return self.operation(node, [self.evaluate(arg) for arg in args])

    def operation(self, node: Node, values: list[Value]) -> Value:
        kind, result = node.kind, None
        if kind == "index":
            return self.item(node, *values)
        if kind == "dict":
            table = {
                key: each for key, each in zip(values[::2], values[1::2], strict=True) if isinstance(key, str | int)
            }
            return table if 2 * len(table) == len(values) else self.unknown(*values)
        if kind == "slice":
            return slice(*values) if all(isinstance(each, int | None) for each in values) else Tensor()
        if kind == "ifexp" and isinstance(values[0], int):
            return values[1 if values[0] else 2]
        if kind == "binary":
            return self.binary(node.name, *values)
        if kind == "unary":
            result = arithmetic.unary(node.name, values[0])
        elif kind == "ifexp":
            result = compute("where", *values)
        return self.unknown(*values) if result is None else result

    def binary(self, operator: str, a: Value, b: Value) -> Value:
        if (
            operator == "*"
            and isinstance(a, list)
            and isinstance(b, int)
            and abs(b) * (len(a) + 1) <= limits.SEQUENCE_LENGTH
        ):
            return a * b
        if operator in ("==", "!=") and isinstance(a, str) and isinstance(b, str):
            return (a == b) == (operator == "==")
        if (result := arithmetic.binary(operator, a, b)) is not None:
            return result
        unknown = self.unknown(a, b)
        if operator == "==" and isinstance(a, Tensor) and isinstance(b, int):
            self.equalities[unknown] = a, b
        return unknown

    def attribute(self, base: Value, name: str) -> Value:
        if isinstance(base, Imported):
            return Imported(f"{base.path}.{name}")
        if isinstance(base, Launcher) and name == "run":
            return base
        if isinstance(base, dict) and name in base:
            return base[name]
        if isinstance(base, Queue) and name.endswith(("_stream", "_queue")) and not name.startswith("wait"):
            return Stream(None, Site(self.statement), base.key)
        if isinstance(base, Tensor) and name == "shape":
            return self.call_value(Method(base, "size"), Site(self.statement), [], {})
        return Method(base, name)

    def item(self, node: Node, base: Value, key: Value) -> Value:
        if isinstance(base, list | tuple):
            if isinstance(key, slice) and key.step != 0:
                return base[key]
            if isinstance(key, int) and -len(base) <= key < len(base):
                return base[key]
        if isinstance(base, dict) and isinstance(key, str | int) and key in base:
            return base[key]
        if isinstance(base, Launcher):
            return base.on_grid(key)
        if isinstance(base, Tensor) and isinstance(key, slice):
            return sliced(Where(self.builder, self.site(node)), base, key) or self.unknown(base)
        result = self.unknown(base)
        if isinstance(base, Tensor) and isinstance(key, int | str):
            self.builder.add(Item, self.site(node), base, key, result)
        return result

    def comprehension(self, node: Node) -> Value:
        outer, self.locals, exact = self.locals, dict(self.locals), True

        def rounds(clauses: tuple[Node, ...]) -> Iterator[Value]:
            nonlocal exact
            self.steps.take()
            if not clauses:
                yield self.evaluate(node.args[0])
                return
            given = self.evaluate(clauses[0].args[-1])
            if clauses[0].kind == "if":
                exact &= isinstance(given, int)
                yield from () if isinstance(given, int) and not given else rounds(clauses[1:])
                return
            exact &= isinstance(given, list | tuple)
            for each in list(given) if isinstance(given, list | tuple) else [self.unknown(given)]:
                self.assign(clauses[0].args[0], each)
                yield from rounds(clauses[1:])

        try:
            items = list(rounds(node.args[1:]))
        finally:
            self.locals = outer
        return items if exact else self.unknown(*items)
