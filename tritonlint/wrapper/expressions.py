"""Evaluates a wrapper's expressions. Whatever is not understood is an unknown Tensor, and the work goes on."""

from __future__ import annotations

import builtins
import re
from dataclasses import dataclass
from typing import Any

from .. import limits
from ..syntax.nodes import Node
from ..syntax.outline import Site, Statement
from . import arithmetic, launches, torch_calls
from .sizes import compute, is_size
from .values import (
    Argument,
    Device,
    GridCall,
    Guard,
    Kernel,
    Launch,
    MultiKernel,
    Named,
    NameFault,
    Stream,
    Tensor,
    Trace,
)

_GENERATED_VALUE = re.compile(r"(?:\w+_)?(?:buf\d+|arg\d+_\d+|primals_\d+|tangents_\d+|p?[su]\d+|stream\d+|\w+numel)")
_GRID_FUNCTION = re.compile(r"grid|\w+_grid|grid_combo_kernels")
_TENSOR_LIBRARIES = ("torch.ops.", "aten.", "extern_kernels.")


@dataclass(frozen=True)
class Deleted:
    site: Site


@dataclass(frozen=True)
class Function:
    definition: Statement
    enclosing: dict[str, Any]


class Expressions:
    def __init__(self) -> None:
        self.trace = Trace()
        self.globals: dict[str, Any] = {}
        self.locals: dict[str, Any] = self.globals
        self.statement = Statement("", 1, 0, "")
        self.guard: Guard | None = None
        self.conditions: tuple[Any, ...] = ()
        self.has_imports = False
        self.damaged = False

    def call_function(self, function: Function, args: list[Any]) -> Any:
        raise NotImplementedError

    def site(self, node: Node) -> Site:
        return Site(self.statement, node.mark)

    def evaluate(self, node: Node) -> Any:
        kind, args = node.kind, node.args
        if kind == "const":
            return node.value
        if kind == "name":
            return self.look_up(node)
        if kind == "tuple":
            items = self.spread(args)
            return items if node.value else tuple(items)
        if kind == "call":
            return self.call(node)
        if kind == "binary":
            return _known(self.binary(node.value, self.evaluate(args[0]), self.evaluate(args[1])))
        if kind == "unary":
            return _known(arithmetic.unary(node.value, self.evaluate(args[0])))
        if kind == "attr":
            return self.attribute(self.evaluate(args[0]), node.value)
        if kind == "absent":
            return None
        values = [self.evaluate(arg) for arg in args]
        if kind == "index":
            return _item(*values)
        if kind == "dict":
            return {
                key: value for key, value in zip(values[::2], values[1::2], strict=True) if isinstance(key, str | int)
            }
        return _known(compute("where", *values) if kind == "ifexp" else None)

    def spread(self, nodes: tuple[Node, ...]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            value = self.evaluate(node.args[0] if node.kind == "star" else node)
            items += value if node.kind == "star" and isinstance(value, list | tuple) else [value]
        if len(items) > limits.SEQUENCE_LENGTH:
            raise limits.LimitExceeded(f"a sequence has more than {limits.SEQUENCE_LENGTH:,} items")
        return items

    def look_up(self, node: Node) -> Any:
        name = node.value
        if name not in self.locals and name not in self.globals:
            suspect = _GENERATED_VALUE.fullmatch(name)
            if not self.damaged and (suspect or (self.has_imports and not hasattr(builtins, name))):
                self.trace.name_faults.append(NameFault(name, self.site(node), None))
            self.locals[name] = Tensor() if suspect else Named(name)
        value = self.locals[name] if name in self.locals else self.globals[name]
        if isinstance(value, Deleted):
            self.trace.name_faults.append(NameFault(name, self.site(node), value.site))
            value = self.locals[name] = Tensor()
        return value

    def binary(self, operator: str, a: Any, b: Any) -> Any:
        if operator == "*" and isinstance(a, list) and isinstance(b, int):
            return a * b if 0 <= len(a) * b <= limits.SEQUENCE_LENGTH and abs(b) <= limits.SEQUENCE_LENGTH else None
        if operator in ("==", "!=") and isinstance(a, str) and isinstance(b, str):
            return (a == b) == (operator == "==")
        return arithmetic.binary(operator, a, b)

    def attribute(self, base: Any, name: str) -> Any:
        if isinstance(base, Named):
            return Named(f"{base.path}.{name}")
        if isinstance(base, dict):
            return base.get(name, Tensor())
        return base.shape if isinstance(base, Tensor) and name == "shape" and base.shape else Tensor()

    def call(self, node: Node) -> Any:
        target = node.args[0]
        owner = self.evaluate(target.args[0]) if target.kind in ("attr", "index") else None
        if isinstance(owner, Kernel | MultiKernel) and (target.kind == "index" or target.value == "run"):
            return self.launch(owner, node)
        if target.kind == "attr":
            callee = self.attribute(owner, target.value)
        else:
            callee = _item(owner, self.evaluate(target.args[1])) if target.kind == "index" else self.evaluate(target)
        args = self.spread(tuple(arg for arg in node.args[1:] if arg.kind != "keyword"))
        keywords = {arg.value: self.evaluate(arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        if isinstance(callee, Function):
            return self.call_function(callee, args)
        if target.kind == "attr" and target.value == "run" and "stream" in keywords:
            self.trace.unread.append(
                (self.statement.line, f"the launch of {target.args[0].dotted()}, whose source is missing")
            )
        if isinstance(owner, Tensor) and target.kind == "attr":
            return self.known_call(torch_calls.METHODS, target.value, node, [owner, *args], keywords)
        return self.named_call(callee.path, node, args, keywords) if isinstance(callee, Named) else Tensor()

    def named_call(self, path: str, node: Node, args: list[Any], keywords: dict[str, Any]) -> Any:
        name = path.rpartition(".")[2]
        if path.startswith(_TENSOR_LIBRARIES):
            if path.endswith("aten.view.dtype") and len(args) == 2:
                return self.known_call(torch_calls.METHODS, "view", node, args, {})
            resizing = next((part for part in path.split(".") if part in torch_calls.RESIZING), "")
            return self.known_call({}, resizing, node, args, keywords)
        if name in arithmetic.FUNCTIONS and not keywords:
            return _known(arithmetic.FUNCTIONS[name](*args))
        if name == "set_device" and self.guard and args:
            index = args[0] if isinstance(args[0], int) else None
            self.guard = Guard(Device(self.guard.device.type, index), self.guard.site, True)
        if _GRID_FUNCTION.fullmatch(name):
            return GridCall(name, tuple(args), keywords)
        return self.known_call(torch_calls.FUNCTIONS, name, node, args, keywords)

    def known_call(
        self, table: dict[str, Any], name: str, node: Node, args: list[Any], keywords: dict[str, Any]
    ) -> Any:
        if name in torch_calls.RESIZING and args and isinstance(args[0], Tensor):
            args[0].storage.extent = None
            args[0].shape, args[0].strides = (), ()
        if name not in table:
            return Tensor()
        try:
            return table[name](torch_calls.Where(self.site(node), self.guard), *args, **keywords)
        except TypeError:  # not the arguments that this function takes in any release
            return Tensor()

    def launch(self, target: Kernel | MultiKernel, node: Node) -> None:
        def argument(arg: Node) -> Argument:
            value = self.evaluate(arg)
            return Argument(value, self.site(arg), value.storage.site if isinstance(value, Tensor) else None)

        positional = [argument(arg) for arg in node.args[1:] if arg.kind != "keyword"]
        keywords = {arg.value: argument(arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        if any(arg.kind == "star" for arg in node.args):
            self.trace.unread.append((self.statement.line, "a launch whose arguments are unpacked with *"))
            return
        grid = keywords["grid"].value if "grid" in keywords else None
        if node.args[0].kind == "index":
            grid = self.evaluate(node.args[0].args[1])
        stream = keywords["stream"].value if "stream" in keywords else None
        self.trace.launch_count += 1
        for at, kernel in enumerate(target.kernels if isinstance(target, MultiKernel) else [target]):
            given = positional
            if isinstance(target, MultiKernel) and target.slices:
                given = [
                    each for part in target.slices.get(at, ()) if isinstance(part, slice) for each in positional[part]
                ]
            bound, miscount = launches.bind(kernel.meta, given, keywords)
            variants = launches.facts_of(kernel.meta, bound, grid, self.call_grid) if not miscount else ()
            tensors = [each.value for each in bound.values() if isinstance(each.value, Tensor)]
            self.trace.storages += [tensor.storage for tensor in tensors]
            self.trace.launches.append(
                Launch(
                    kernel, self.site(node.args[0]), bound, miscount, variants, self.guard,
                    stream if isinstance(stream, Stream) else None, self.conditions,
                    bool(self.trace.symbols) and any(tensor.storage.from_example for tensor in tensors),
                )
            )  # fmt: skip

    def call_grid(self, function: Any, config: dict[str, Any]) -> Any:
        return self.call_function(function, [config]) if isinstance(function, Function) else None


def _known(value: Any) -> Any:
    return Tensor() if value is None else value


def _item(base: Any, key: Any) -> Any:
    if isinstance(base, list | tuple) and isinstance(key, int) and -len(base) <= key < len(base):
        return base[key]
    if isinstance(base, dict) and isinstance(key, str | int) and key in base:
        return base[key]
    return Tensor()


def same_value(a: Any, b: Any) -> bool:
    return a is b or (is_size(a) and is_size(b) and bool(a == b))
