"""Brings a launch's arguments to what the analysis takes: numbers, tensors and plain constants.

A tuple is spread over parameters of its own, and any other constexpr becomes a constant of the module.
"""

from __future__ import annotations

from collections.abc import Mapping

from tritonlint.core.graph.facts import Constant
from tritonlint.readers.frontends.recorded.linker import Linker
from tritonlint.readers.frontends.recorded.schema import (
    ClassRecord,
    DescriptorRecord,
    FunctionNumber,
    Items,
    Number,
    Plain,
    Real,
    TensorRecord,
    TritonName,
    Value,
)

Passed = Number | TensorRecord | DescriptorRecord


def is_plain(value: Value) -> bool:
    """Whether it is a constexpr that the graph can hold: a number, a string or None."""
    return isinstance(value, Plain | Real)


def constant_of(value: Value) -> Constant:
    if isinstance(value, Real):
        return float(value.value)
    return value.value if isinstance(value, Plain) else None


def _is_fixed(value: Value) -> bool:
    """Whether it is known when the kernel is compiled."""
    if isinstance(value, Items):
        return all(map(_is_fixed, value.items))
    return isinstance(value, Plain | Real | TritonName | FunctionNumber | ClassRecord)


class Parameters:
    """The kernel's new parameter list. `f(shape)` with a pair of sizes becomes `f(shape_0, shape_1)`."""

    def __init__(self, arguments: Mapping[str, Value], linker: Linker) -> None:
        self._linker, self._taken = linker, set(arguments)
        self.names: list[str] = []
        self.constexprs: list[str] = []
        self.passed: dict[str, Passed] = {}  # the arguments that are given at run time
        self.fixed: dict[str, Value] = {}  # those that become constants of the module
        self.prologue: list[str] = []  # statements that put the tuples together again
        for name, value in arguments.items():
            if is_plain(value):
                self.names.append(name)
                self.constexprs.append(name)
            elif _is_fixed(value):
                self.fixed[name] = value
            elif (spelled := self._spread(name, value)) != name:
                self.prologue.append(f"{name} = {spelled}")

    @property
    def header(self) -> str:
        return ", ".join(f"{name}: tl.constexpr" if name in self.constexprs else name for name in self.names)

    def _spread(self, name: str, value: Value) -> str:
        """Adds the parameters that a value needs, and returns the expression that stands for it."""
        if isinstance(value, Items):
            fields = value.fields if len(value.fields or ()) == len(value.items) else None
            named = zip(fields or range(len(value.items)), value.items, strict=True)
            parts = [self._spread(self._fresh(f"{name}_{field}"), item) for field, item in named]
            return self._linker.spelled_items(value, parts)
        if (spelled := self._linker.spelled(value)) is not None:
            return spelled
        self.names.append(name)
        if isinstance(value, Passed):
            self.passed[name] = value
        else:
            self.constexprs.append(name)  # without a value, so it is unknown
        return name

    def _fresh(self, name: str) -> str:
        while name in self._taken or self._linker.uses(name):
            name += "_"
        self._taken.add(name)
        return name
