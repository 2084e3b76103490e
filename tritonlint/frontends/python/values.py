"""What a wrapper's names can hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

from ...graph.events import Stream
from ...graph.memory import Device, Sizes, Tensor
from ...graph.sizes import Size, is_size
from ...inductor.grids import GridCall
from ...inductor.kernels import GeneratedKernel
from ...places import Site
from ...syntax.outline import Statement


@dataclass(frozen=True)
class Imported:
    """A module, function or constant from outside the wrapper."""

    path: str


@dataclass(frozen=True)
class MultiKernel:
    kernels: tuple[GeneratedKernel, ...]
    slices: Table | None  # which of the arguments each takes


@dataclass(frozen=True)
class Deleted:
    site: Site


@dataclass(frozen=True)
class Closure:
    definition: Statement
    enclosing: Names


class Inputs:
    """The list that `call` is given."""


Value = Union[
    Size, str, slice, Tensor, Device, Stream, Imported, GridCall, GeneratedKernel, MultiKernel, Deleted, Closure,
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
    return a is b or (is_size(a) and is_size(b) and bool(a == b))
