"""A table of the functions of one module, and the checks of arguments that many of them share."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TypeVar

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import Function, Helper, Unsupported, Value
from tritonlint.core.syntax.outline import outline

SomeFunction = TypeVar("SomeFunction", bound=Function)
_DEFINITION = re.compile(r"^def (\w+)\(.*?(?=^def |\Z)", re.MULTILINE | re.DOTALL)


class Table(dict[str, Function]):
    """Maps dotted names to functions."""

    def __init__(self, module: str) -> None:
        super().__init__()
        self._prefix = f"{module}." if module else ""

    def add(self, name: str, function: Function) -> None:
        self[self._prefix + name] = function

    def entry(self, *names: str) -> Callable[[SomeFunction], SomeFunction]:
        """Returns a decorator that adds a function under these names, or under its own if none are given."""

        def decorator(function: SomeFunction) -> SomeFunction:
            for name in names or (function.__name__,):
                self.add(name, function)
            return function

        return decorator

    def add_source(self, source: str) -> None:
        """Adds each `def` of some Triton code. It is parsed when it is first called, and names others in full."""
        for definition in _DEFINITION.finditer(source):
            self.add(definition[1], partial(_inline, definition[0]))


def _inline(text: str, context: Context, /, *args: Value, **keywords: Value) -> Value:
    return context.inline(context, _parsed(text), args, keywords)


@cache
def _parsed(text: str) -> Helper:
    return Helper(outline(text.split("\n"))[0], is_ours=True)


def as_flag(value: Value) -> bool:
    """Returns an argument that must be a constexpr truth value."""
    if value is not None and not isinstance(value, int):
        raise Unsupported
    return bool(value)


def as_dtype(value: Value) -> DType:
    if not isinstance(value, DType):
        raise Unsupported
    return value


def other_options(context: Context, options: Mapping[str, Value]) -> None:
    """Takes the keywords that a fork or a later release has added. The prover goes on without them."""
    for name in options:
        context.policy.give_up(f"the option `{name}`")
