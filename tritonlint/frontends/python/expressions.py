"""Evaluates a wrapper's expressions. Whatever is not understood is an unknown Tensor, and the work goes on."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable, Mapping

from ... import limits
from ...graph.builder import Builder
from ...graph.events import Argument, ExternCall, Opaque, Stream, UnboundName
from ...graph.facts import Grid, fixed_grid
from ...graph.memory import Device, Tensor
from ...graph.sizes import compute, is_size
from ...inductor import arithmetic, grids, launches
from ...inductor.kernels import GeneratedKernel
from ...inductor.metadata import Decorator, Setting
from ...places import Site
from ...syntax.nodes import Node
from ...syntax.outline import Statement
from . import torch_calls
from .values import Closure, Deleted, Imported, MultiKernel, Names, Value

_GENERATED_VALUE = re.compile(r"(?:\w+_)?(?:buf\d+|arg\d+_\d+|primals_\d+|tangents_\d+|p?[su]\d+|stream\d+|\w+numel)")
_GRID_FUNCTION = re.compile(r"grid|\w+_grid|grid_combo_kernels")
_TENSOR_LIBRARIES = ("torch.ops.", "aten.", "extern_kernels.")


class WrapperExpressions:
    def __init__(self, damaged: bool) -> None:
        self.builder = Builder()
        self.globals: Names = {}
        self.locals = self.globals
        self.statement = Statement("", 1, 0, "")
        self.has_imports = False
        self.damaged = damaged

    def call_function(self, function: Closure, args: list[Value]) -> Value:
        raise NotImplementedError

    def site(self, node: Node) -> Site:
        return Site(self.statement, node.mark)

    def skip(self, what: str) -> None:
        self.builder.add(Opaque, Site(self.statement), what)

    def evaluate(self, node: Node) -> Value:
        kind, args = node.kind, node.args
        if kind == "const":
            return node.value if isinstance(node.value, int | float | str | None) else Tensor()
        if kind == "name":
            return self.look_up(node)
        if kind == "tuple":
            items = self.spread(args)
            return items if node.value else tuple(items)
        if kind == "call":
            return self.call(node)
        if kind == "binary":
            return _known(_binary(node.name, self.evaluate(args[0]), self.evaluate(args[1])))
        if kind == "unary":
            return _known(arithmetic.unary(node.name, self.evaluate(args[0])))
        if kind == "attr":
            return _attribute(self.evaluate(args[0]), node.name)
        if kind == "absent":
            return None
        values = [self.evaluate(arg) for arg in args]
        if kind == "index":
            return _item(*values)
        if kind == "dict":
            return {
                key: each for key, each in zip(values[::2], values[1::2], strict=True) if isinstance(key, str | int)
            }
        return _known(compute("where", *values) if kind == "ifexp" else None)

    def spread(self, nodes: tuple[Node, ...]) -> list[Value]:
        items: list[Value] = []
        for node in nodes:
            value = self.evaluate(node.args[0] if node.kind == "star" else node)
            items += value if node.kind == "star" and isinstance(value, list | tuple) else [value]
        if len(items) > limits.SEQUENCE_LENGTH:
            raise limits.LimitExceeded(f"a sequence has more than {limits.SEQUENCE_LENGTH:,} items")
        return items

    def look_up(self, node: Node) -> Value:
        name = node.name
        if name not in self.locals and name not in self.globals:
            suspect = _GENERATED_VALUE.fullmatch(name)
            if not self.damaged and (suspect or (self.has_imports and not hasattr(builtins, name))):
                self.builder.add(UnboundName, self.site(node), name, None)
            self.locals[name] = Tensor() if suspect else Imported(name)
        value = self.locals[name] if name in self.locals else self.globals[name]
        if isinstance(value, Deleted):
            self.builder.add(UnboundName, self.site(node), name, value.site)
            value = self.locals[name] = Tensor()
        return value

    def call(self, node: Node) -> Value:
        target = node.args[0]
        owner = self.evaluate(target.args[0]) if target.kind in ("attr", "index") else None
        if isinstance(owner, GeneratedKernel | MultiKernel) and (target.kind == "index" or target.value == "run"):
            self.launch(owner, node)
            return None
        if target.kind == "attr":
            callee = _attribute(owner, target.name)
        else:
            callee = _item(owner, self.evaluate(target.args[1])) if target.kind == "index" else self.evaluate(target)
        args = self.spread(tuple(arg for arg in node.args[1:] if arg.kind != "keyword"))
        keywords = {arg.name: self.evaluate(arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        if isinstance(callee, Closure):
            return self.call_function(callee, args)
        if target.kind == "attr" and target.value == "run" and "stream" in keywords:
            self.skip(f"the launch of {target.args[0].dotted()}, whose source is missing")
        if isinstance(owner, Tensor) and target.kind == "attr":
            return self.known_call(torch_calls.METHODS, target.name, node, [owner, *args], keywords)
        return self.named_call(callee.path, node, args, keywords) if isinstance(callee, Imported) else Tensor()

    def named_call(self, path: str, node: Node, args: list[Value], keywords: Names) -> Value:
        name, scope = path.rpartition(".")[2], self.builder.scope
        if path.startswith(_TENSOR_LIBRARIES):
            if path.endswith("aten.view.dtype") and len(args) == 2:
                return self.known_call(torch_calls.METHODS, "view", node, args, {})
            resizing = next((part for part in path.split(".") if part in torch_calls.RESIZING), "")
            self.known_call({}, resizing, node, args, keywords)
            self.builder.add(
                ExternCall, self.site(node), path.removeprefix("torch.ops."), args, keywords, result := Tensor()
            )
            return result
        if name in arithmetic.FUNCTIONS and not keywords:
            return _known(arithmetic.FUNCTIONS[name](*args))
        if name == "set_device" and scope.guard and args:
            device = Device(scope.guard.device.type, args[0] if isinstance(args[0], int) else None)
            self.builder.scope = scope._replace(guard=scope.guard._replace(device=device, sets_device=True))
        if _GRID_FUNCTION.fullmatch(name):
            return grids.GridCall(name, tuple(args), keywords)
        return self.known_call(torch_calls.FUNCTIONS, name, node, args, keywords)

    def known_call(
        self, table: Mapping[str, Callable[..., Value]], name: str, node: Node, args: list[Value], keywords: Names
    ) -> Value:
        if name in torch_calls.RESIZING and args and isinstance(args[0], Tensor):
            args[0].storage.extent = None
            args[0].shape, args[0].strides = (), ()
        if name not in table:
            return Tensor()
        try:
            return table[name](torch_calls.Where(self.builder, self.site(node)), *args, **keywords)
        except TypeError:  # not the arguments that this function takes in any release
            return Tensor()

    def launch(self, target: GeneratedKernel | MultiKernel, node: Node) -> None:
        positional = [(self.evaluate(arg), arg) for arg in node.args[1:] if arg.kind != "keyword"]
        named = {arg.name: (self.evaluate(arg.args[0]), arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        if any(arg.kind == "star" for arg in node.args):
            self.skip("a launch whose arguments are unpacked with *")
            return
        grid, stream = (named[name][0] if name in named else None for name in ("grid", "stream"))
        if node.args[0].kind == "index":
            grid = self.evaluate(node.args[0].args[1])
        for at, each in enumerate(target.kernels if isinstance(target, MultiKernel) else [target]):
            given, meta = positional, each.decorator
            if isinstance(target, MultiKernel) and target.slices:
                parts = target.slices.get(at)
                given = [
                    x
                    for part in (parts if isinstance(parts, list) else ())
                    if isinstance(part, slice)
                    for x in positional[part]
                ]
            bound, miscount = launches.bind(meta, given, named)
            values = {name: value for name, (value, _) in bound.items()}
            variants = []
            for config in () if miscount else launches.configurations(meta):
                constants = launches.constants(meta, config, values)
                variants.append((constants, self.grid_of(meta, grid, values, {**config, **dict(constants)})))
            arguments = {name: _argument(value, self.site(arg)) for name, (value, arg) in bound.items()}
            on = stream if isinstance(stream, Stream) else None
            self.builder.launch(self.site(node.args[0]), each.kernel, arguments, variants, on, miscount, at > 0)

    def grid_of(self, meta: Decorator, given: Value, values: Names, config: Setting) -> Grid | None:
        if given is None:
            return grids.from_metadata(meta, values, config)
        if isinstance(given, grids.GridCall):
            return grids.from_call(meta, given)
        return fixed_grid(
            self.call_function(given, [{name: config[name] for name in config}])
            if isinstance(given, Closure)
            else given
        )


def _argument(value: Value, site: Site) -> Argument:
    if isinstance(value, Tensor):
        return Argument(value, site, value.storage.site)
    return Argument(value if is_size(value) else None, site)


def _binary(operator: str, a: Value, b: Value) -> Value:
    if operator == "*" and isinstance(a, list) and isinstance(b, int):
        return a * b if 0 <= len(a) * b <= limits.SEQUENCE_LENGTH and abs(b) <= limits.SEQUENCE_LENGTH else None
    if operator in ("==", "!=") and isinstance(a, str) and isinstance(b, str):
        return (a == b) == (operator == "==")
    return arithmetic.binary(operator, a, b)


def _attribute(base: Value, name: str) -> Value:
    if isinstance(base, Imported):
        return Imported(f"{base.path}.{name}")
    if isinstance(base, dict):
        return base.get(name, Tensor())
    return base.shape if isinstance(base, Tensor) and name == "shape" and base.shape else Tensor()


def _known(value: Value) -> Value:
    return Tensor() if value is None else value


def _item(base: Value, key: Value) -> Value:
    if isinstance(base, list | tuple) and isinstance(key, int) and -len(base) <= key < len(base):
        return base[key]
    if isinstance(base, dict) and isinstance(key, str | int) and key in base:
        return base[key]
    return Tensor()
