"""Operations across lanes: reductions, scans, sorts and matrix products."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tritonlint.analysis.symbolic.values import Helper
from tritonlint.core.graph.dtypes import BF16, BOOL, FP16, FP32, FP64, I32, U32, DType
from tritonlint.values.evaluate import layouts, numbers
from tritonlint.values.evaluate.arithmetic import as_block, blockwise, cast, selected
from tritonlint.values.evaluate.batch import Batch
from tritonlint.values.evaluate.blocks import Block, Value, any_along, either, expect, if_any, is_tuple, listed
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array

Fold = Callable[..., Sequence[Array]]
Combiner = Helper | Callable[[Block, Block], Block]


def _along(batch: Batch, values: Sequence[Value], axis: int | None) -> tuple[tuple[Block, ...], int]:
    blocks = layouts.broadcast(batch, *(as_block(batch, each) for each in values))
    if axis is None:
        return tuple(layouts.reshape(batch, each, math.prod(each.shape)) for each in blocks), 0
    return blocks, axis % len(blocks[0].shape)


def _without(batch: Batch, value: Block, axis: int | None, rank: int, keep_dims: bool) -> Block:
    """From a block whose reduced axis is still there, with length 1."""
    if axis is None:
        shape = (1,) * rank if keep_dims else ()
    else:
        shape = value.shape if keep_dims else tuple(n for at, n in enumerate(value.shape) if at != axis % rank)
    return layouts.reshape(batch, value, shape)


def reduced(
    batch: Batch, fold: Fold, values: Sequence[Value], axis: int | None, keep_dims: bool = False
) -> tuple[Block, ...]:
    """`fold` takes an axis and one array for each value, and gives one array for each, in which that axis is kept."""
    blocks, at = _along(batch, values, axis)
    programs = max(len(each.data) for each in blocks)
    batch.circumstances.work.spend(programs * math.prod(blocks[0].shape))
    poison = either(*(each.poison for each in blocks))
    poison = None if poison is None else if_any(any_along(poison, at + 1))
    shape = (*blocks[0].shape[:at], 1, *blocks[0].shape[at + 1 :])
    operands = [(each, None) for each in blocks]
    arrays = fold(at + 1, *(each.spread(each.data, programs) for each in blocks))
    rank = max(len(each.shape) for each in values if isinstance(each, Block))
    results = (
        batch.settled(batch.block(each.dtype, shape, numbers.converted(data, each.dtype), poison, operands))
        for each, data in zip(blocks, arrays, strict=True)
    )
    return tuple(_without(batch, each, axis, rank, keep_dims) for each in results)


def plain(
    batch: Batch, ufunc: np.ufunc, input: Value, axis: int | None = None, keep_dims: bool = False, **_: object
) -> Block:
    return reduced(batch, lambda at, array: [ufunc.reduce(array, at, keepdims=True)], [input], axis, keep_dims)[0]


def _widened(batch: Batch, value: Block) -> Block:
    narrow = value.dtype.is_integer and value.dtype.bits < 32
    return cast(batch, value, I32 if value.dtype.kind == "int" else U32) if narrow else value


def total(
    batch: Batch,
    input: Block,
    axis: int | None = None,
    keep_dims: bool = False,
    dtype: DType | None = None,
    **_: object,
) -> Block:
    return plain(batch, np.add, cast(batch, input, dtype) if dtype else _widened(batch, input), axis, keep_dims)


def extreme(
    batch: Batch,
    op: str,
    input: Block,
    axis: int | None = None,
    return_indices: bool = False,
    keep_dims: bool = False,
    **_: object,
) -> Value:
    if return_indices:
        best = extreme(batch, op, input, axis, False, keep_dims)
        return best, position(batch, op, input, expect(int, axis), True, keep_dims)
    value = cast(batch, input, I32 if input.dtype.is_integer else FP32) if input.dtype.bits < 32 else input
    return plain(batch, np.fmax if op == "max" else np.fmin, value, axis, keep_dims)


def with_index(
    batch: Batch, op: str, value: Value, index: Value, dim: int | None, keep_dims: bool = False
) -> tuple[Block, ...]:
    """A NaN wins, and of equals the lowest index."""

    def fold(at: int, values: Array, indices: Array) -> list[Array]:
        best = getattr(values, op)(at, keepdims=True)
        wins = (values == best) | (values != values)
        return [best, np.where(wins, indices, indices.max()).min(at, keepdims=True)]

    return reduced(batch, fold, [value, index], dim, keep_dims)


def lanes_along(batch: Batch, shape: tuple[int, ...], axis: int) -> Block:
    held = tuple(n if at == axis else 1 for at, n in enumerate(shape))
    return batch.block(I32, held, np.arange(shape[axis], dtype=np.int32).reshape(1, *held), None, ())


def position(
    batch: Batch, op: str, input: Block, axis: int, tie_break_left: object = True, keep_dims: bool = False
) -> Block:
    return with_index(batch, op, input, lanes_along(batch, input.shape, axis % len(input.shape)), axis, keep_dims)[1]


def _combined(batch: Batch, combine_fn: Combiner, left: Sequence[Block], right: Sequence[Block]) -> tuple[Block, ...]:
    results = combine_fn(*left, *right) if callable(combine_fn) else batch.call(combine_fn, *left, *right)
    return tuple(layouts.broadcast_to(batch, as_block(batch, each), left[0].shape) for each in listed(results))


def generic(
    batch: Batch, input: Value, axis: int | None, combine_fn: Combiner, keep_dims: bool = False, **_: object
) -> Value:
    given = listed(input)
    blocks, at = _along(batch, given, axis)
    while blocks[0].shape[at] > 1:
        even, odd = ([layouts.taken(batch, each, at, slice(first, None, 2)) for each in blocks] for first in (0, 1))
        blocks = _combined(batch, combine_fn, even, odd)
    results = tuple(_without(batch, each, axis, len(expect(Block, given[0]).shape), keep_dims) for each in blocks)
    return results if is_tuple(input) else results[0]


def _prefixes(batch: Batch, blocks: tuple[Block, ...], axis: int, combine_fn: Combiner) -> tuple[Block, ...]:
    """Pairs are scanned first. That gives every odd place, and each even one follows from the place before it."""
    length = blocks[0].shape[axis]
    if length == 1:
        return blocks

    def at(values: tuple[Block, ...], lanes: slice | Array) -> list[Block]:
        return [layouts.taken(batch, each, axis, lanes) for each in values]

    even = at(blocks, slice(0, None, 2))
    odd = _prefixes(batch, _combined(batch, combine_fn, even, at(blocks, slice(1, None, 2))), axis, combine_fn)
    later = _combined(batch, combine_fn, at(odd, np.maximum(np.arange(length // 2) - 1, 0)), even)
    is_later = lanes_along(batch, even[0].shape, axis)
    return tuple(
        layouts.interleaved(batch, selected(batch, is_later, b, a), c, axis)
        for a, b, c in zip(even, later, odd, strict=True)
    )


def scan(batch: Batch, input: Value, axis: int, combine_fn: Combiner, reverse: bool = False) -> Value:
    blocks, at = _along(batch, listed(input), axis)
    blocks = _prefixes(
        batch, tuple(layouts.flip(batch, each, at) if reverse else each for each in blocks), at, combine_fn
    )
    blocks = tuple(layouts.flip(batch, each, at) if reverse else each for each in blocks)
    return blocks if is_tuple(input) else blocks[0]


def running(
    batch: Batch, op: str, input: Block, axis: int = 0, reverse: bool = False, dtype: DType | None = None
) -> Value:
    value = cast(batch, input, dtype or FP32) if dtype or input.dtype is BF16 else input
    value = _widened(batch, value) if op == "+" and not dtype else value
    return scan(batch, value, axis, lambda a, b: blockwise(batch, op, a, b), reverse)


def sorting_order(values: Array, axis: int, descending: bool) -> Array:
    """Stable, with NaN as the largest."""
    if not descending:
        return np.argsort(values, axis, kind="stable")
    return np.asarray(values.shape[axis] - 1 - np.flip(np.argsort(np.flip(values, axis), axis, kind="stable"), axis))


def sort_with_index(
    batch: Batch,
    x: Block,
    idxs: Block,
    rnumel: Value,
    dim: object = None,
    stable: bool = False,
    descending: bool = False,
) -> tuple[Block, Block]:
    """Lanes whose index is not below `rnumel` go last."""
    is_real = blockwise(batch, "<", idxs, rnumel) if rnumel is not None else as_block(batch, True)
    blocks = layouts.broadcast(batch, x, idxs, is_real)
    values, indices, real = (each.spread(each.data, len(batch.programs)) for each in blocks)
    batch.circumstances.work.spend(values.size * 30)
    # An unstable sort may order ties in any way. Backwards, it agrees with every other such sort, and no stable one.
    order = np.argsort(indices, -1, kind="stable")[..., :: 1 if stable else -1]
    for key, backwards in ((values, descending), (~real, False)):
        order = np.take_along_axis(order, sorting_order(np.take_along_axis(key, order, -1), -1, backwards), -1)
    values, indices = (np.take_along_axis(each, order, -1) for each in (values, indices))
    poison = either(*(each.poison for each in blocks))
    poison = None if poison is None else if_any(any_along(poison & real, -1))
    operands = [(each, lambda needed: needed.any(-1, keepdims=True) & real) for each in blocks]
    return (
        batch.block(x.dtype, blocks[0].shape, values, poison, operands),
        batch.block(idxs.dtype, blocks[0].shape, indices, poison, operands),
    )


def sort(batch: Batch, x: Block, dim: object = None, descending: bool = False) -> Block:
    return sort_with_index(batch, x, lanes_along(batch, x.shape, len(x.shape) - 1), None, dim, True, descending)[0]


def dot(
    batch: Batch, a: Block, b: Block, acc: Value = None, *_: object, out_dtype: DType = FP32, **options: Value
) -> Block:
    if options.get("trans_a") or options.get("trans_b") or a.shape[-1] != b.shape[-2] or a.dtype is BOOL:
        raise Unevaluated("this tl.dot is not modelled")
    dtype = I32 if a.dtype.is_integer else FP64 if a.dtype is FP64 else out_dtype if a.dtype is FP16 else FP32
    data = np.matmul(*(np.ascontiguousarray(each.spread(each.data), np.float64) for each in (a, b)))
    batch.circumstances.work.spend(data.size * a.shape[-1] // 16)
    poison = either(*(None if v.poison is None else any_along(v.poison, at) for v, at in ((a, -1), (b, -2))))
    operands = [(each, lambda needed, at=at: needed.any(at, keepdims=True)) for each, at in ((a, -1), (b, -2))]
    product = batch.block(dtype, (*a.shape[:-1], b.shape[-1]), numbers.converted(data, dtype), poison, operands)
    return blockwise(batch, "+", acc, product) if isinstance(acc, Block) else batch.settled(product)
