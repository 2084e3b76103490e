"""The values of a running kernel. Many programs run at once: every array has a first axis for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeGuard, TypeVar

import numpy as np

from tritonlint.analysis.symbolic.values import BlockType, Helper, Named, PointerType
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.places import Site
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array

Extents = tuple[int, ...]
# From the lanes of a result that matter, to those of one operand.
Dependence = Callable[[Array], Array]
# The lowest bit of `sources`; each input has one of the others.
THROUGH_MEMORY = 1


class Making(NamedTuple):
    """How a block came about. It is kept only while a difference is being explained."""

    order: int
    site: Site
    operands: Sequence[tuple[Block, Dependence | None]]  # None for lane by lane
    read: tuple[Pointers, Array] | None = None  # with the lanes that were live


@dataclass(slots=True, eq=False)
class Block:
    """An axis of `data` or `poison` has length 1 where all are alike along it."""

    dtype: DType
    shape: Extents
    data: Array
    poison: Array | None = None  # the lanes whose value nothing determines
    sources: int = 0
    making: Making | None = None

    @property
    def is_data(self) -> bool:
        """Whether it depends on an input, and not only on positions and constants."""
        return self.sources > THROUGH_MEMORY

    def spread(self, array: Array, programs: int = 0) -> Array:
        return np.broadcast_to(array, (programs or len(array), *self.shape))


class Pointers(NamedTuple):
    storage: Storage
    dtype: DType
    offset: Block  # in elements, from the start of the storage

    @property
    def shape(self) -> Extents:
        return self.offset.shape


class Aperture(NamedTuple):
    """A block pointer, or a tensor descriptor (which has no offsets, and checks every boundary)."""

    base: Pointers
    sizes: Values
    strides: Values
    block: Extents
    offsets: Values | None = None


class Unusable:
    """A value that is not modelled. It may be passed around, and every operation on it refuses."""


Type: TypeAlias = DType | PointerType | BlockType
Value: TypeAlias = (
    Block | Pointers | Aperture | Type | Named | Helper | Unusable | int | float | str | tuple["Value", ...] | None
)
Values: TypeAlias = tuple[Value, ...]
Rule = Callable[..., Value]  # of the Batch, and the call's arguments
Kind = TypeVar("Kind")


def expect(kind: type[Kind], value: Value) -> Kind:
    if not isinstance(value, kind):
        raise Unevaluated("this statement is not modelled")
    return value


def is_tuple(value: Value) -> TypeGuard[Values]:
    """A kernel's own tuple, which pointers and apertures are not."""
    return type(value) is tuple


def listed(value: Value) -> Values:
    return value if is_tuple(value) else (value,)


def either(*masks: Array | None) -> Array | None:
    total = None
    for mask in masks:
        if mask is not None and mask is not total:
            total = mask if total is None else total | mask
    return total


def any_along(mask: Array, axes: int | tuple[int, ...]) -> Array:
    return np.asarray(mask.any(axes, keepdims=True))


def if_any(mask: Array | None) -> Array | None:
    return mask if mask is not None and mask.any() else None
