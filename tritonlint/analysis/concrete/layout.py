"""The operations that move values between lanes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tritonlint.analysis.concrete.arithmetic import ConcreteArithmetic
from tritonlint.analysis.concrete.lanes import (
    GRID_AXES,
    NO_STORAGE,
    Addresses,
    Array,
    Extents,
    Lanes,
    extents,
    if_any,
    lanes_of,
    spread,
    with_rank,
)
from tritonlint.analysis.concrete.state import State
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.values import Block, Pointer, Shape, Tensor, like

Handle = Lanes | Addresses


class ConcreteLayout:
    def __init__(self, state: State) -> None:
        self._state, self._arithmetic = state, ConcreteArithmetic(state)

    def positions(self, shape: Shape, axis: int) -> Lanes:
        lanes = np.arange(extents(shape)[axis], dtype=np.int64)
        self._state.budget.spend(lanes.size)
        return Lanes((lanes.reshape(-1, *[1] * (len(shape) - 1 - axis + GRID_AXES)),))

    def broadcast(self, tensor: Tensor, shape: Shape) -> Handle:
        handle: Handle = tensor.handle
        return handle

    def _moved(self, tensor: Tensor, move: Callable[[Array], Array]) -> Handle:
        """Applies one movement to each array of a tensor. It is given all of the block's axes, some of length 1."""
        rank, lanes = len(extents(tensor.shape)), lanes_of(tensor)

        def moved(array: Array) -> Array:
            return array.reshape((1,) * GRID_AXES) if array.size == 1 else move(with_rank(array, rank))

        unknown = None if lanes.unknown is None else moved(lanes.unknown)
        result = Lanes(tuple(map(moved, lanes.parts)), unknown, lanes.hints)
        return Addresses(moved(tensor.handle.storage), result) if isinstance(tensor, Pointer) else result

    def reshape(self, tensor: Tensor, shape: Shape) -> Handle:
        old, new = extents(tensor.shape), extents(shape)

        def with_other_units(array: Array) -> Array:
            held = (length for length, extent in zip(array.shape, old, strict=False) if extent > 1)
            return array.reshape(*[next(held) if extent > 1 else 1 for extent in new], *array.shape[-GRID_AXES:])

        def regrouped(array: Array) -> Array:
            return self._in_full(array, old).reshape(*new, *array.shape[-GRID_AXES:])

        has_same_axes = [extent for extent in old if extent > 1] == [extent for extent in new if extent > 1]
        return self._moved(tensor, with_other_units if has_same_axes else regrouped)

    def _in_full(self, array: Array, shape: Extents) -> Array:
        self._state.afford(shape + array.shape[-GRID_AXES:])
        return spread(array, shape)

    def permute(self, tensor: Tensor, order: Sequence[int]) -> Handle:
        return self._moved(tensor, lambda array: array.transpose(*order, *range(len(order), array.ndim)))

    def flip(self, tensor: Tensor, axis: int) -> Handle:
        return self._moved(tensor, lambda array: np.flip(array, axis))

    def join(self, a: Tensor, b: Tensor) -> Handle:
        half, shape = (*extents(a.shape), 1), (*extents(a.shape), 2)
        first, second = (like(side, shape, self.reshape(side, half)) for side in (a, b))
        is_first = Lanes((np.array([True, False]).reshape(2, *[1] * GRID_AXES),))
        return self._arithmetic.select(Block(BOOL, shape, is_first), first, second)

    def split(self, tensor: Tensor) -> list[Handle]:
        axis = len(extents(tensor.shape)) - 1

        def half(place: int) -> Handle:
            return self._moved(tensor, lambda array: array.take(min(place, array.shape[axis] - 1), axis))

        return [half(0), half(1)]

    def gather(self, tensor: Tensor, index: Block, axis: int) -> Handle:
        state, rank, picks = self._state, len(index.shape), self._arithmetic.operand(index)
        places = with_rank(state.whole(picks), rank)
        is_outside = (places < 0) | (places >= extents(tensor.shape)[axis])
        places = np.where(is_outside, 0, places)

        def taken(array: Array) -> Array:
            if array.shape[axis] == 1:
                return array
            state.afford(np.broadcast_shapes(array.take([0], axis).shape, places.shape))
            return np.take_along_axis(array, places, axis)

        moved = self._moved(tensor, taken)
        lanes = moved.offset if isinstance(moved, Addresses) else moved
        lost = state.inexact(state.either(picks.unknown, if_any(is_outside * state.cause("a gather leaves its block"))))
        if lost is None:
            return moved
        data = state.compute(np.logical_or, state.whole(lanes), lost) if lanes.is_mask else state.whole(lanes)
        lanes = Lanes((data,), state.either(lanes.unknown, lost), lanes.hints)
        if isinstance(moved, Addresses):
            return Addresses(
                moved.storage if moved.storage.size == 1 else np.where(lost, NO_STORAGE, moved.storage), lanes
            )
        return lanes
