"""The evaluator's operations that move values between lanes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from tritonlint import limits
from tritonlint.core.language.values import Block, Pointer, Shape, Tensor
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.kernel.arithmetic import common_buffer
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.kernel.lanes import Addresses, Dependence, Lanes, extents, lanes_of, spread, with_lanes
from tritonlint.values.evaluate.numbers import Array, Extents, either, if_any

Move = Callable[[Array], Array]


class NumpyLayout:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def positions(self, shape: Shape, axis: int) -> Lanes:
        _check_size(shape)
        held = [extent if at == axis else 1 for at, extent in enumerate(extents(shape))]
        return self._batch.made(shape, np.arange(held[axis], dtype=np.int32).reshape(1, *held), None)

    def broadcast(self, tensor: Tensor, shape: Shape) -> Lanes | Addresses:
        _check_size(shape)
        own = extents(tensor.shape)
        if len(own) == len(shape):
            handle: Lanes | Addresses = tensor.handle
            return handle
        return with_lanes(tensor, _with_units(self._batch, tensor, (1,) * (len(shape) - len(own)) + own))

    def reshape(self, tensor: Tensor, shape: Shape) -> Lanes | Addresses:
        old, new = extents(tensor.shape), extents(shape)
        if [extent for extent in old if extent > 1] == [extent for extent in new if extent > 1]:
            return with_lanes(tensor, _with_units(self._batch, tensor, new))
        return with_lanes(tensor, moved(self._batch, tensor, new, lambda array: array.reshape(len(array), *new)))

    def permute(self, tensor: Tensor, order: Sequence[int]) -> Lanes | Addresses:
        shape, axes = tuple(extents(tensor.shape)[axis] for axis in order), [axis + 1 for axis in order]
        self._batch.phase += 1  # the values change threads through shared memory
        return with_lanes(tensor, moved(self._batch, tensor, shape, lambda array: array.transpose(0, *axes)))

    def flip(self, tensor: Tensor, axis: int) -> Lanes | Addresses:
        return with_lanes(tensor, taken(self._batch, tensor, axis, slice(None, None, -1)))

    def join(self, a: Tensor, b: Tensor) -> Lanes | Addresses:
        shape = (*extents(a.shape), 1)
        halves = (_with_units(self._batch, half, shape) for half in (a, b))
        lanes = interleaved(self._batch, shape, len(shape) - 1, *halves)
        return common_buffer(a, b, lanes) if isinstance(a, Pointer) else lanes

    def split(self, tensor: Tensor) -> list[Lanes | Addresses]:
        shape = extents(tensor.shape)[:-1]
        return [with_lanes(tensor, moved(self._batch, tensor, shape, itemgetter((..., half)))) for half in (0, 1)]

    def gather(self, tensor: Tensor, index: Block, axis: int) -> Lanes | Addresses:
        batch, picks, programs = self._batch, lanes_of(index), len(self._batch.programs)
        source = extents(tensor.shape)
        is_outside = (picks.data < 0) | (picks.data >= source[axis])
        places = spread(np.where(is_outside, 0, picks.data).astype(np.intp), index.shape, programs)

        def move(array: Array) -> Array:
            return np.take_along_axis(spread(array, source, programs), places, axis + 1)

        values = moved(batch, tensor, extents(index.shape), move)
        lanes = batch.lanewise(index.shape, values.data, values, picks)
        lanes.poison = either(lanes.poison, if_any(is_outside))
        return with_lanes(tensor, lanes)


def _check_size(shape: Shape) -> None:
    if math.prod(extents(shape)) > limits.EVALUATED_BLOCK_LANES:
        raise Unevaluated(f"a block of shape {list(shape)} is too large")


def _regrouped(held: Sequence[int], old: Extents, new: Extents) -> Extents:
    """Returns the lengths that are held of a block's axes, once only its axes of length 1 have changed."""
    long = (length for length, extent in zip(held, old, strict=True) if extent > 1)
    return tuple([next(long) if extent > 1 else 1 for extent in new])


def _with_units(batch: Batch, tensor: Tensor, new: Extents) -> Lanes:
    """Adds or removes axes of length 1, which copies nothing."""
    lanes, old = lanes_of(tensor), extents(tensor.shape)

    def view(array: Array) -> Array:
        return array.reshape(len(array), *_regrouped(array.shape[1:], old, new))

    def back(needed: Array) -> Array:
        return needed.reshape(len(needed), *lanes.shape)

    poison = None if lanes.poison is None else view(lanes.poison)
    return batch.viewed(_regrouped(lanes.shape, old, new), view(lanes.data), poison, [(lanes, back)])


def moved(batch: Batch, tensor: Tensor, shape: Extents, move: Move) -> Lanes:
    """Rearranges a tensor's lanes. `move` is given an array with each of the block's axes at its full length."""
    lanes, old = lanes_of(tensor), extents(tensor.shape)

    def back(needed: Array) -> Array:
        # Moving the lanes' own numbers shows where each one of the result came from.
        used = np.zeros((len(needed), *old), bool)
        origins = move(np.arange(used.size).reshape(used.shape))
        used.reshape(-1)[np.broadcast_to(origins, needed.shape)[needed]] = True
        return used

    poison = None if lanes.poison is None else move(spread(lanes.poison, old))
    return batch.made(shape, move(spread(lanes.data, old)), poison, [(lanes, back)])


def taken(batch: Batch, tensor: Tensor, axis: int, places: slice | Array) -> Lanes:
    """Returns some of the lanes along one axis."""
    shape, index = list(extents(tensor.shape)), (*[slice(None)] * (axis + 1), places)
    shape[axis] = len(np.arange(shape[axis])[places])
    return moved(batch, tensor, tuple(shape), itemgetter(index))


def interleaved(batch: Batch, half: Extents, axis: int, even: Lanes, odd: Lanes) -> Lanes:
    """Returns the lanes of two blocks of shape `half` by turns along an axis."""
    programs, shape = len(batch.programs), (*half[:axis], 2 * half[axis], *half[axis + 1 :])

    def woven(a: Array | None, b: Array | None) -> Array:
        halves = [np.broadcast_to(False if array is None else array, (programs, *half)) for array in (a, b)]
        return np.stack(halves, axis + 2).reshape(programs, *shape)

    def back(first: int) -> Dependence:
        return itemgetter((*[slice(None)] * (axis + 1), slice(first, None, 2)))

    poison = None if even.poison is None and odd.poison is None else woven(even.poison, odd.poison)
    return batch.made(shape, woven(even.data, odd.data), poison, [(even, back(0)), (odd, back(1))])
