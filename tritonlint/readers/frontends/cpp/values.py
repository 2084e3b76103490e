"""What a C++ wrapper's variables can hold. As in Python wrappers, a Tensor with no shape is any unknown value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import Stream
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.core.graph.sizes import Size, is_size
from tritonlint.places import Site


class Passed(NamedTuple):
    """Where a launching function's argument came from."""

    parameter: str
    site: Site


@dataclass(eq=False)
class Variable:
    value: Value = None  # None until it is set, and for a null pointer
    type: str = "auto"
    passed: Passed | None = None


@dataclass(eq=False)
class Members:
    """A struct, or an array that is filled by index."""

    members: dict[str | int, Variable] = field(default_factory=dict)

    def items(self) -> list[Value]:
        return [self.members[at].value if at in self.members else None for at in range(len(self.members))]


@dataclass(frozen=True)
class Address:
    variable: Variable


@dataclass(frozen=True)
class Handles:
    """The model's inputs or its constants; with an index, one of them."""

    are_constants: bool
    index: int | None = None


@dataclass(frozen=True)
class Extents:
    """A tensor's sizes or its strides; with an axis, one that is not known."""

    tensor: Tensor
    of_strides: bool
    axis: int | None = None


@dataclass(frozen=True)
class Released:
    """A handle that was reset."""

    site: Site


Value = Size | str | DType | Tensor | Stream | Members | Address | Handles | Extents | Released | list["Value"]


def as_sizes(value: Value, count: Value = None) -> Sizes | None:
    """The first `count` numbers of an array, or all; None if it has not that many."""
    items = value.items() if isinstance(value, Members) else [] if value is None and count == 0 else value
    if not isinstance(items, list) or not (count is None or (isinstance(count, int) and 0 <= count <= len(items))):
        return None
    return tuple(each if is_size(each) else None for each in items[:count])


def as_layout(shape: Value, strides: Value, count: Value = None) -> tuple[Sizes, Sizes] | None:
    sizes, steps = as_sizes(shape, count), as_sizes(strides, count)
    return None if sizes is None or steps is None or len(sizes) != len(steps) else (sizes, steps)


def reachable(value: Value) -> Iterator[Variable | Tensor]:
    """All that a function which is given the value can change."""
    pending, seen = [value], set[Variable]()
    while pending:
        each = pending.pop()
        if isinstance(each, Tensor):
            yield each
        elif isinstance(each, list):
            pending += reversed(each)
        elif isinstance(each, Address | Members):
            for variable in [each.variable] if isinstance(each, Address) else each.members.values():
                if variable not in seen:
                    seen.add(variable)
                    pending.append(variable.value)
                    yield variable


def tensors_in(value: Value) -> list[Tensor]:
    return list(dict.fromkeys(each for each in reachable(value) if isinstance(each, Tensor)))
