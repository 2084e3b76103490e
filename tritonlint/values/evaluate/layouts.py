"""Operations that move lanes about, and change no value."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeVar

import numpy as np

from tritonlint import limits
from tritonlint.values.evaluate.batch import Batch
from tritonlint.values.evaluate.blocks import Block, Dependence, Extents, Pointers, Value, expect, listed
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array

Move = Callable[[Array], Array]
Shaped = TypeVar("Shaped", Block, Pointers)


def _unpacked(given: Sequence[Value]) -> Sequence[Value]:
    """Triton takes a shape or an order as several arguments, or as one tuple."""
    return listed(given[0]) if len(given) == 1 else given


def extents(given: Sequence[Value]) -> Extents:
    given = _unpacked(given)
    shape = tuple(each for each in given if isinstance(each, int) and each > 0)
    if len(shape) < len(given):
        raise Unevaluated("a block's shape is not made of constants")
    if math.prod(shape) > limits.EVALUATED_BLOCK_LANES:
        raise Unevaluated(f"a block of shape {list(shape)} is too large")
    return shape


def moved(batch: Batch, value: Shaped, shape: Extents, move: Move, is_compact: bool = False) -> Shaped:
    """With `is_compact`, the move also works on axes that are held only once."""
    if isinstance(value, Pointers):
        return value._replace(offset=moved(batch, value.offset, shape, move, is_compact))

    def applied(array: Array) -> Array:
        return move(array if is_compact else value.spread(array))

    def back(needed: Array) -> Array:
        lanes = np.zeros((len(needed), *value.shape), bool)
        origins = move(np.arange(lanes.size).reshape(lanes.shape))
        lanes.reshape(-1)[np.broadcast_to(origins, needed.shape)[needed]] = True
        return lanes

    poison = None if value.poison is None else applied(value.poison)
    return batch.block(value.dtype, shape, applied(value.data), poison, [(value, back)])


def expand_dims(batch: Batch, value: Shaped, axis: int | tuple[int, ...]) -> Shaped:
    if isinstance(axis, tuple):
        for each in sorted(place % (len(value.shape) + len(axis)) for place in axis):
            value = expand_dims(batch, value, each)
        return value
    at: int = axis % (len(value.shape) + 1)
    index = (*[slice(None)] * (at + 1), None)
    return moved(batch, value, (*value.shape[:at], 1, *value.shape[at:]), lambda array: array[index], True)


def with_rank(batch: Batch, value: Shaped, rank: int) -> Shaped:
    while len(value.shape) < rank:
        value = expand_dims(batch, value, -1 if batch.appends_axes else 0)
    return value


def aligned(batch: Batch, *values: Shaped) -> tuple[Extents, tuple[Shaped, ...]]:
    """The shape that they broadcast to, and each with that rank."""
    shape = values[0].shape
    if all(each.shape == shape for each in values):
        return shape, values
    rank = max(len(each.shape) for each in values)
    values = tuple(with_rank(batch, each, rank) for each in values)
    shape = tuple(map(max, *(each.shape for each in values)))
    for each in values:
        if any(have not in (1, want) for have, want in zip(each.shape, shape, strict=True)):
            raise Unevaluated(f"a block of shape {list(each.shape)} does not broadcast to {list(shape)}")
    return extents((shape,)), values


def broadcast_to(batch: Batch, value: Shaped, *shape: Value) -> Shaped:
    wanted = extents(shape)
    value = with_rank(batch, value, len(wanted))
    if value.shape == wanted:
        return value
    if len(value.shape) > len(wanted) or any(a not in (1, b) for a, b in zip(value.shape, wanted, strict=True)):
        raise Unevaluated(f"a block of shape {list(value.shape)} does not broadcast to {list(wanted)}")
    return moved(batch, value, wanted, lambda array: array, True)


def broadcast(batch: Batch, *values: Shaped) -> tuple[Shaped, ...]:
    shape, values = aligned(batch, *values)
    return tuple(broadcast_to(batch, each, shape) for each in values)


def reshape(batch: Batch, value: Shaped, *shape: Value, **_: object) -> Shaped:
    wanted = extents(shape)
    if math.prod(wanted) != math.prod(value.shape):
        raise Unevaluated(f"a block of shape {list(value.shape)} cannot be reshaped to {list(wanted)}")
    return moved(batch, value, wanted, lambda array: array.reshape(len(array), *wanted))


def permute(batch: Batch, value: Shaped, *given: Value) -> Shaped:
    rank: int = len(value.shape)
    order = [expect(int, at) for at in _unpacked(given)] or [*range(rank - 2), -1, -2]
    axes = [at % rank + 1 for at in order]
    return moved(batch, value, tuple(value.shape[at] for at in order), lambda array: array.transpose(0, *axes), True)


def taken(batch: Batch, value: Block, axis: int, lanes: slice | Array) -> Block:
    """Some lanes along one axis."""
    length = len(np.arange(value.shape[axis])[lanes])
    index = (*[slice(None)] * (axis + 1), lanes)
    shape = (*value.shape[:axis], length, *value.shape[axis + 1 :])
    return moved(batch, value, shape, lambda array: array[index])


def interleaved(batch: Batch, even: Block, odd: Block, axis: int) -> Block:
    """Of two blocks of one shape and type."""
    programs, shape = len(batch.programs), (*even.shape[:axis], 2 * even.shape[axis], *even.shape[axis + 1 :])

    def woven(a: Array | None, b: Array | None) -> Array:
        halves = [np.broadcast_to(False if each is None else each, (programs, *even.shape)) for each in (a, b)]
        return np.stack(halves, axis + 2).reshape(programs, *shape)

    def half(first: int) -> Dependence:
        return lambda needed: needed[(*[slice(None)] * (axis + 1), slice(first, None, 2))]

    poison = None if even.poison is None and odd.poison is None else woven(even.poison, odd.poison)
    return batch.block(even.dtype, shape, woven(even.data, odd.data), poison, [(even, half(0)), (odd, half(1))])


def flip(batch: Batch, value: Block, dim: int | None = None) -> Block:
    return taken(batch, value, (-1 if dim is None else dim) % len(value.shape), slice(None, None, -1))


def split(batch: Batch, value: Block) -> tuple[Block, ...]:
    return tuple(moved(batch, value, value.shape[:-1], itemgetter((..., at))) for at in (0, 1))
