"""What every part of the wrapper's interpreter shares: names, the builder, and the ways to give up."""

from __future__ import annotations

import builtins
import re

from tritonlint import limits
from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.events import Opaque, UnboundName
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Site
from tritonlint.readers.frontends.python.values import (
    Closure,
    Deleted,
    Imported,
    Launcher,
    Names,
    Value,
    leaves,
    tensors_in,
)

_GENERATED_VALUE = re.compile(r"(?:\w+_)?(?:buf\d+|arg\d+_\d+|primals_\d+|tangents_\d+|p?[su]\d+|stream\d+|\w+numel)")


class WrapperState:
    def __init__(self, statements: int, damaged: bool) -> None:
        self.builder = Builder()
        self.steps = limits.Steps(statements)
        self.globals: Names = {}
        self.locals = self.globals
        self.statement = Statement("", 1, 0, "")
        self.class_name = ""  # of the method that is running
        self.has_imports = False
        self.damaged = damaged
        self.equalities: dict[Tensor, tuple[Tensor, int]] = {}  # what the unknown result of an `==` compares
        self.launch_calls: dict[Statement, set[int]] = {}  # each statement that ran, with the launches made in it
        self.launcher_names: set[str] = set()
        self.ruled_out: set[Statement] = set()

    def evaluate(self, node: Node) -> Value:
        raise NotImplementedError

    def call_function(self, function: Closure, args: list[Value], keywords: Names) -> Value:
        raise NotImplementedError

    def site(self, node: Node) -> Site:
        return Site(self.statement, node.mark)

    def skip(self, what: str) -> None:
        self.builder.add(Opaque, Site(self.statement), what)

    def look_up(self, node: Node) -> Value:
        name = self.mangled(node.value)
        if name not in self.locals and name not in self.globals:
            suspect = _GENERATED_VALUE.fullmatch(name)
            if not self.damaged and (suspect or (self.has_imports and not hasattr(builtins, name))):
                self.builder.add(UnboundName, self.site(node), name, None)
            self.locals[name] = self.globals.get(node.name) or (Tensor() if suspect else Imported(name))
        value = self.locals[name] if name in self.locals else self.globals[name]
        if isinstance(value, Deleted):
            self.builder.add(UnboundName, self.site(node), name, value.site)
            value = self.locals[name] = Tensor()
        return value

    def mangled(self, name: str) -> str:
        """Within a class, Python reads `__x` as `_Class__x`."""
        private = self.class_name and name.startswith("__") and not name.endswith("__")
        return f"_{self.class_name.lstrip('_')}{name}" if private else name

    def unknown(self, *sources: Value) -> Tensor:
        """A value that is not known, and may be or view any tensor among `sources`."""
        result = Tensor()
        self.builder.may_alias(result, tensors_in(sources))
        self.lose_launchers(sources)
        return result

    def give_up(self, *touched: Value) -> Tensor:
        """Something that is not modelled is done with these. It may have resized, replaced or launched them."""
        self.builder.spoil(Site(self.statement), tensors_in(touched))
        result = self.unknown(*touched)
        for each in touched:
            if isinstance(each, list):
                each[:] = [result] * len(each)
            elif isinstance(each, dict):
                each.update(dict.fromkeys(each, result))
        return result

    def give_up_on(self, names: list[str]) -> Tensor:
        return self.give_up(*(self.locals.get(name, self.globals.get(name)) for name in names))

    def lose_launchers(self, values: Value) -> None:
        for each in leaves(values):
            if isinstance(each, Launcher):
                self.skip(f"{each.name} is used in a way that is not modelled, so a launch of it may be missed")
            elif isinstance(each, Closure):
                self.skip("a function of the wrapper is handed to code that is not modelled")
