"""What a Python wrapper's names can hold, besides sizes, tensors and plain containers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Union

from tritonlint.core.graph.events import Stream
from tritonlint.core.graph.memory import Device, Sizes, Tensor
from tritonlint.core.graph.sizes import Size, is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.readers.frontends.wrapper.flow import Deleted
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
    grid: Value = None  # from `kernel[grid]`
    unread_because: str = "whose source is missing"  # if it has no kernels


@dataclass(frozen=True, eq=False)
class Method:
    """An attribute of a value. It is a method if it is called, and otherwise an unknown value."""

    owner: Value
    name: str


@dataclass(frozen=True)
class Queue:
    """A stream, as torch's object and not as the driver's handle."""

    key: int | str  # see `Stream.queue`
    device: int | None = None


class Token:
    """A CUDA event, which streams record and wait for."""


class Measured(int):
    """A size or stride of an input's example. A name that is given one stands for all that the input may have."""


@dataclass(frozen=True, eq=False)
class Closure:
    """A function of the wrapper's, with the names around its definition."""

    definition: Statement
    enclosing: Names
    expression: Node | None = None  # of a lambda, which stands in `definition`
    class_name: str = ""


@dataclass(frozen=True, eq=False)
class Inputs:
    """The list that `call` is given. Its items are made as it is unpacked, since only their names say what they are."""

    take: Callable[[str], Value]


Value = Union[
    Size, str, slice, Tensor, Device, Stream, Imported, GridCall, Launcher, Method, Queue, Token, Deleted, Closure,
    Inputs, list["Value"], tuple["Value", ...], "Table",
]  # fmt: skip
Table = dict[str | int, Value]
Names = dict[str, Value]
RunFunction = Callable[[Closure, list[Value], Names], Value]


def as_sizes(value: object) -> Sizes | None:
    """Reads a list or a tuple as sizes, with None for an item that is none. Anything else gives None."""
    if not isinstance(value, (tuple, list)):
        return None
    return tuple([item if type(item) is int or is_size(item) else None for item in value])


def as_layout(shape: object, strides: object) -> tuple[Sizes, Sizes] | None:
    sizes, steps = as_sizes(shape), as_sizes(strides)
    return None if sizes is None or steps is None or len(sizes) != len(steps) else (sizes, steps)


def leaves(value: Value) -> Iterator[Value]:
    """Yields all that a value holds, however nested."""
    pending = [value]
    seen: set[int] = set()
    while pending:
        item = pending.pop()
        if isinstance(item, Method):
            pending.append(item.owner)
        elif not isinstance(item, (list, tuple, dict)):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            pending += reversed(item.values() if isinstance(item, dict) else item)


def tensors_in(value: Value) -> list[Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, Tensor)]


def is_the_wrappers(values: Sequence[Value]) -> bool:
    """Whether any of these holds a buffer, an input, a kernel or a function, which outside code could misuse."""
    return any(
        leaf.shape is not None if isinstance(leaf, Tensor) else isinstance(leaf, Launcher | Closure | Inputs)
        for leaf in leaves(list(values))
    )
