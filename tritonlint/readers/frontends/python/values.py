"""What a wrapper's names can hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Union

from tritonlint.core.graph.events import Stream
from tritonlint.core.graph.memory import Device, Sizes, Tensor
from tritonlint.core.graph.sizes import Size, is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Site
from tritonlint.readers.inductor.grids import GridCall
from tritonlint.readers.inductor.kernels import GeneratedKernel


@dataclass(frozen=True)
class Imported:
    """A module, function or constant from outside the wrapper."""

    path: str


@dataclass(frozen=True, eq=False)
class Launcher:
    """Calling it launches a kernel, or one of several that a tuner chooses from."""

    name: str
    kernels: tuple[GeneratedKernel, ...] = ()
    slices: Table | None = None  # which of the arguments each takes
    grid: Value = None
    unread_because: str = "whose source is missing"

    def on_grid(self, grid: Value) -> Launcher:
        return replace(self, grid=grid)


@dataclass(frozen=True, eq=False)
class Method:
    """Any attribute that is not modelled, until it is called."""

    owner: Value
    name: str


@dataclass(frozen=True)
class Queue:
    """A stream, as torch's object and not as the driver's handle."""

    key: Hashable


class Token:
    """An event that streams record and wait for."""


class Measured(int):
    """A size or stride of an input's example. A name that is given one stands for all that the input may have."""


@dataclass(frozen=True)
class Deleted:
    site: Site


@dataclass(frozen=True, eq=False)
class Closure:
    definition: Statement
    enclosing: Names
    expression: Node | None = None  # of a lambda, which stands in `definition`
    class_name: str = ""


class Inputs:
    """The list that `call` is given."""


Value = Union[
    Size, str, slice, Tensor, Device, Stream, Imported, GridCall, Launcher, Method, Queue, Token, Deleted, Closure,
    Inputs, list["Value"], tuple["Value", ...], "Table",
]  # fmt: skip
Table = dict[str | int, Value]
Names = dict[str, Value]


def as_sizes(value: object) -> Sizes | None:
    """None if it is no sequence."""
    return tuple(each if is_size(each) else None for each in value) if isinstance(value, tuple | list) else None


def as_layout(shape: object, strides: object) -> tuple[Sizes, Sizes] | None:
    sizes, steps = as_sizes(shape), as_sizes(strides)
    return None if sizes is None or steps is None or len(sizes) != len(steps) else (sizes, steps)


def same_value(a: Value, b: Value) -> bool:
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return a is b or (len(a) == len(b) and all(map(same_value, a, b)))
    return a is b or (not isinstance(a, Tensor) and not isinstance(b, Tensor) and bool(a == b))


def leaves(value: Value) -> Iterator[Value]:
    """All that it holds, however nested."""
    pending, seen = [value], set[int]()
    while pending:
        each = pending.pop()
        if isinstance(each, Method):
            pending.append(each.owner)
        elif not isinstance(each, list | tuple | dict):
            yield each
        elif id(each) not in seen:
            seen.add(id(each))
            pending += reversed(each.values() if isinstance(each, dict) else each)


def tensors_in(value: Value) -> list[Tensor]:
    return [each for each in leaves(value) if isinstance(each, Tensor)]
