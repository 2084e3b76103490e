"""The handles of this builder.

An array has a block's axes and then the grid's z, y and x, so numpy broadcasts as Triton does. It has length 1 on each
axis along which it does not vary, and it may lack leading axes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tritonlint.core.language.values import Shape, Tensor

Array: TypeAlias = np.ndarray[Any, Any]
Extents = tuple[int, ...]

GRID_AXES = 3
NO_STORAGE = -1
FIRST_PLAIN_CAUSE = 256  # wraps have the numbers below, so that any other cause in a lane outweighs them


@dataclass(slots=True, eq=False)
class Lanes:
    """The values of a block: the sum of its parts if they are int64, and their conjunction if they are bool.

    A lane of an integer is not known where `unknown` holds a cause. A lane of a mask is false if a part is, whatever
    `unknown` says, so the parts tell where it may be true. A float is never known.
    """

    parts: tuple[Array, ...]
    unknown: Array | None = None
    hints: int = 0  # a bit for each false hint that it was computed from
    unhinted: tuple[Array, ...] = ()  # if it has such a bit: summands that come from no false hint

    @property
    def is_mask(self) -> bool:
        return bool(self.parts[0].dtype.kind == "b")

    @property
    def is_lost(self) -> bool:
        """Tells whether it is a number of which no lane is known, and which holds no exact value of a wrap either."""
        return (
            self.unknown is not None
            and self.unknown.size == 1
            and self.unknown.item() >= FIRST_PLAIN_CAUSE
            and not self.is_mask
        )

    def is_always(self, truth: bool) -> bool:
        """Tells whether a mask is plainly this one value in every lane."""
        first = self.parts[0]
        return len(self.parts) == first.size == 1 and self.unknown is None and not self.hints and first.item() == truth


class Addresses(NamedTuple):
    """The handle of a pointer."""

    storage: Array  # the number of each lane's storage, or NO_STORAGE
    offset: Lanes  # in bytes, from the start of that storage


def uniform(value: int, dtype: type = np.int64) -> Array:
    return np.full((1,) * GRID_AXES, value, dtype)


TRUE = Lanes((uniform(True, np.bool_),))


def extents(shape: Shape | None) -> Extents:
    """Returns a shape as numbers, which it is because a recorded launch leaves no block size open."""
    return shape  # type: ignore[return-value]


def lanes_of(tensor: Tensor) -> Lanes:
    """Returns a block's values, or a pointer's offsets."""
    handle: Lanes | Addresses = tensor.handle
    return handle.offset if isinstance(handle, Addresses) else handle


def with_rank(array: Array, rank: int) -> Array:
    """Returns a view that has all the axes of a block of this rank."""
    return array.reshape((1,) * (rank + GRID_AXES - array.ndim) + array.shape)


def spread(array: Array, shape: Extents) -> Array:
    """Returns a view with each of the block's axes at its full length."""
    return np.broadcast_to(array, shape + array.shape[-GRID_AXES:])


def block_axes(array: Array) -> int:
    """Returns a bit for each axis of the block along which an array varies, with the last axis as the lowest."""
    bits = 0
    for length in array.shape[:-GRID_AXES]:
        bits = bits << 1 | (length > 1)
    return bits


def fits_within(inner: Array, outer: Array) -> bool:
    """Tells whether one array varies only along axes along which another does."""
    if inner.size == 1 or inner.shape == outer.shape:
        return True
    if inner.size > outer.size:
        return False
    outer_shape = (1,) * (inner.ndim - outer.ndim) + outer.shape
    return all(own == 1 or other > 1 for own, other in zip(inner.shape[::-1], outer_shape[::-1], strict=False))


def collapsed(array: Array) -> Array:
    """Returns one element in place of an array that holds no other."""
    first = array.flat[0]
    return np.full((1,) * GRID_AXES, first) if array.flat[-1] == first and (array == first).all() else array


def if_any(array: Array) -> Array | None:
    return array if array.any() else None
