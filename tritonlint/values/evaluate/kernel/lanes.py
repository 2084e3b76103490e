"""The evaluator's handles. Every array has a first axis for the programs of the batch, and then the block's axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.core.language.values import Shape, Tensor
from tritonlint.places import Site
from tritonlint.values.evaluate.numbers import Array, Extents

# Maps the lanes of a result that matter to those of one operand that they were computed from.
Dependence = Callable[[Array], Array]
# This is the lowest bit of `sources`. Each input has one of the others.
THROUGH_MEMORY = 1


class Making(NamedTuple):
    """A tape's note of how a value came about."""

    order: int
    site: Site
    operands: Sequence[tuple[Lanes, Dependence | None]]  # None for lane by lane
    read: tuple[Addresses, Array] | None = None  # for a load, with the lanes that were live


@dataclass(slots=True, eq=False)
class Lanes:
    """The values of a block. An axis of `data` or `poison` has length 1 where all are alike along it.

    Broadcasting keeps the handle, so `shape` is that in which the values were made, and a block's may be wider.
    """

    shape: Extents
    data: Array
    poison: Array | None = None
    sources: int = 0
    making: Making | None = None
    limits: tuple[tuple[int, int], ...] = ()  # for a test: (sources, size) of each `index < size` in it
    is_running_total: bool = False  # a loop carries it, or it is such a value plus another
    narrowed_to: DType | None = None  # it is a running total that has been cast to this 16-bit type

    @property
    def is_data(self) -> bool:
        return self.sources > THROUGH_MEMORY


class Addresses(NamedTuple):
    """The handle of a pointer."""

    storage: Storage | None  # None if it is not known, or not the same in all lanes
    dtype: DType
    offset: Lanes  # in elements, from the start of the storage


def extents(shape: Shape | None) -> Extents:
    """Returns a shape as numbers, which it is because the evaluator leaves no block size open."""
    return shape  # type: ignore[return-value]


def lanes_of(tensor: Tensor) -> Lanes:
    """Returns a block's values, or a pointer's offsets."""
    handle: Lanes | Addresses = tensor.handle
    return handle.offset if isinstance(handle, Addresses) else handle


def with_lanes(tensor: Tensor, lanes: Lanes) -> Lanes | Addresses:
    """Returns the handle of a tensor like this one, with other values or offsets."""
    return tensor.handle._replace(offset=lanes) if isinstance(tensor.handle, Addresses) else lanes


def spread(array: Array, shape: Shape, programs: int = 0) -> Array:
    """Returns a view with each axis at its full length. That of the programs is widened only if they are given."""
    return np.broadcast_to(array, (programs or len(array), *extents(shape)))
