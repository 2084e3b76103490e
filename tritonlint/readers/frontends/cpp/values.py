"""What a C++ wrapper's variables can hold. As in Python wrappers, a Tensor with no shape is any unknown value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tritonlint.core.aten.table import BoundCall
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import Stream
from tritonlint.core.graph.memory import Device, Sizes, Tensor
from tritonlint.core.graph.sizes import Size, is_size
from tritonlint.places import Site
from tritonlint.readers.frontends.wrapper.flow import Deleted


class Passed(NamedTuple):
    """Which parameter of a launcher a value came in by, and the place of that argument in its call."""

    parameter: str
    site: Site


@dataclass(eq=False)
class Variable:
    """A place that holds a value. Its address can be taken, so it is an object of its own."""

    value: Value = None  # None until it is set, and for a null pointer
    type: str = "auto"
    passed: Passed | None = None
    # See `ownership.py`.
    is_owner: bool = False
    lender: Variable | None = None
    borrowers: list[Variable] = field(default_factory=list)


@dataclass(eq=False)
class Members:
    """A struct, or an array that is filled by index."""

    members: dict[str | int, Variable] = field(default_factory=dict)

    def items(self) -> list[Value]:
        return [self.members[at].value if at in self.members else None for at in range(len(self.members))]


@dataclass(frozen=True)
class Address:
    """The result of `&`."""

    variable: Variable


@dataclass(frozen=True)
class Handles:
    """The array of the model's inputs or of its constants. With an index, one of them that has no name yet."""

    are_constants: bool
    index: int | None = None


@dataclass(frozen=True)
class Extents:
    """A tensor's sizes or its strides. With an axis, one of them that is not known and has no symbol yet."""

    tensor: Tensor
    of_strides: bool
    axis: int | None = None


@dataclass(frozen=True)
class Returned:
    """What an operator has returned, before the wrapper takes it out. With a position, one of several results."""

    whole: Tensor
    bound: BoundCall | None  # None for a list among its results
    position: int | None = None
    is_operand: bool = False  # the operator returned the operand that it changed

    def at(self, position: int) -> Returned:
        return replace(self, position=position)


Value = (
    Size | str | DType | Device | Tensor | Stream | Members | Address | Handles | Extents | Returned | Deleted
    | list["Value"]
)  # fmt: skip


def or_unknown(value: Value) -> Value:
    """None is a null pointer here, so a size that is not known becomes an unknown value."""
    return Tensor() if value is None else value


def member_of(owner: Value, key: Value) -> Value:
    """Evaluates `owner.key` or `owner[key]`."""
    if isinstance(owner, Members) and isinstance(key, str | int) and key in owner.members:
        return owner.members[key].value
    if not isinstance(key, int):
        return Tensor()
    if isinstance(owner, Handles):
        return Handles(owner.are_constants, key)
    if isinstance(owner, Extents):
        stated = (owner.tensor.strides if owner.of_strides else owner.tensor.shape) or ()
        size = stated[key] if -len(stated) <= key < len(stated) else None
        return Extents(owner.tensor, owner.of_strides, key) if size is None else size
    return owner[key] if isinstance(owner, list) and 0 <= key < len(owner) else Tensor()


def as_sizes(value: Value, count: Value = None) -> Sizes | None:
    """Reads the first `count` numbers of an array, or all of them. Returns None if it has not that many."""
    if value is None and count == 0:  # an empty array is a null pointer
        return ()
    items = value.items() if isinstance(value, Members) else value
    if not isinstance(items, list) or not (count is None or (isinstance(count, int) and 0 <= count <= len(items))):
        return None
    return tuple(item if is_size(item) else None for item in items[:count])


def as_layout(shape: Value, strides: Value, count: Value = None) -> tuple[Sizes, Sizes] | None:
    sizes, steps = as_sizes(shape, count), as_sizes(strides, count)
    return None if sizes is None or steps is None or len(sizes) != len(steps) else (sizes, steps)


def reachable(value: Value) -> Iterator[Variable | Tensor]:
    """Yields all that a function which is given the value can change."""
    pending, seen = [value], set[int]()
    while pending:
        item = pending.pop()
        if isinstance(item, Tensor):
            yield item
        elif isinstance(item, Returned):
            yield item.whole
        elif isinstance(item, list) and id(item) not in seen:
            seen.add(id(item))
            pending += reversed(item)
        elif isinstance(item, Address | Members):
            for variable in [item.variable] if isinstance(item, Address) else item.members.values():
                if id(variable) not in seen:
                    seen.add(id(variable))
                    pending.append(variable.value)
                    yield variable


def tensors_in(value: Value) -> list[Tensor]:
    return list(dict.fromkeys(item for item in reachable(value) if isinstance(item, Tensor)))
