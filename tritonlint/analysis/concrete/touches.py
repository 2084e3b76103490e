"""One access to one storage, as the programs of a box made it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.concrete import reach
from tritonlint.analysis.concrete.lanes import Array, Extents, Lanes
from tritonlint.analysis.concrete.ordering import Moment, Ordering
from tritonlint.analysis.concrete.results import Lane
from tritonlint.analysis.concrete.state import State
from tritonlint.analysis.concrete.storages import Storage
from tritonlint.core.graph.dtypes import DType
from tritonlint.places import Site


class Touch(NamedTuple):
    site: Site
    kind: str  # load, store or atomic
    storage: Storage
    dtype: DType
    shape: Extents
    offset: Lanes
    live: Lanes
    value: Lanes | None  # of a store in a schedule
    box: tuple[range, ...]
    barriers: int  # how many came before it
    ordering: Ordering
    moment: Moment

    @property
    def full_shape(self) -> Extents:
        """Returns the block's extents, and then the box's."""
        return self.shape + tuple(len(axis) for axis in reversed(self.box))

    def flat(self, state: State, lanes: Lanes) -> Array:
        """Returns one element for each lane of each program."""
        state.afford(self.full_shape)
        return np.broadcast_to(state.whole(lanes), self.full_shape).reshape(-1)

    def flat_doubts(self, state: State, *blocks: Lanes) -> Array:
        """Returns for each lane of each program whether some of these blocks is not known in it."""
        causes = state.either(*(lanes.unknown for lanes in blocks))
        return np.broadcast_to(False if causes is None else causes > 0, self.full_shape).reshape(-1)

    def live_offsets(self, state: State) -> Array:
        return np.asarray(self.flat(state, self.offset)[self.flat(state, self.live)])

    def in_program(self, place: Sequence[int], masks: Sequence[Array]) -> tuple[Array, Array]:
        """Returns the offsets of the program at this place in the box, and the lanes in which all the masks hold."""
        offsets = reduce(np.add, (reach.in_program(part, place, self.shape) for part in self.offset.parts))
        return np.asarray(offsets), np.asarray(
            reduce(np.logical_and, (reach.in_program(mask, place, self.shape) for mask in masks))
        )

    def lane(self, place: Sequence[int], lane: tuple[int, ...], offsets: Array) -> Lane:
        x, y, z = (axis[at] for axis, at in zip(self.box, reversed(place), strict=True))
        offset = (int(offsets[lane]) - self.storage.start) // self.dtype.size
        return Lane(self.site, self.kind, (x, y, z), lane, self.shape, self.storage.parameter, offset, self.dtype)
