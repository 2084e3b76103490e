"""The evaluator's operations across lanes: reductions, scans, sorts and matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.language.builder import Combine, Sorting
from tritonlint.core.language.values import Block, Shape, Unsupported
from tritonlint.core.prove.terms import Expr
from tritonlint.values.evaluate import numbers, undefined
from tritonlint.values.evaluate.kernel.arithmetic import EXTREMES, NumpyArithmetic, selected
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.kernel.lanes import Lanes, extents, lanes_of, spread
from tritonlint.values.evaluate.kernel.layout import NumpyLayout, interleaved, taken
from tritonlint.values.evaluate.numbers import Array, any_along, either, if_any

_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add, "prod": np.multiply, "or": np.bitwise_or, "xor": np.bitwise_xor, **EXTREMES,
}  # fmt: skip
_EVEN, _ODD = slice(0, None, 2), slice(1, None, 2)


def _ufunc(op: str, dtype: DType) -> np.ufunc:
    return np.bitwise_xor if op == "sum" and dtype is BOOL else _UFUNCS[op]


class NumpyReductions:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._layout = batch, NumpyLayout(batch)

    def reduce(self, op: str, block: Block, axes: Sequence[int], dtype: DType, shape: Shape) -> Lanes:
        batch, lanes, along = self._batch, lanes_of(block), tuple(axis + 1 for axis in axes)
        kept = tuple(1 if axis in axes else extent for axis, extent in enumerate(extents(block.shape)))

        def in_shape(array: Array) -> Array:
            return spread(array, kept).reshape(len(array), *extents(shape))

        if op in ("argmin", "argmax"):
            values = spread(lanes.data, block.shape)
            values, axis = (values, along[0]) if len(along) == 1 else (values.reshape(len(values), -1), 1)
            data = getattr(values, op)(axis).astype(np.int32).reshape(len(values), *kept)
        else:
            values = spread(numbers.converted(lanes.data, dtype), block.shape)
            if op not in EXTREMES and dtype.kind == "float" and dtype.bits == 16:
                values = self._halved(_ufunc(op, dtype), values, along, dtype) if lanes.is_data else values
            data = _ufunc(op, dtype).reduce(values, along, values.dtype, keepdims=True)
        batch.options.work.spend(values.size)
        poison = None if lanes.poison is None else if_any(in_shape(any_along(lanes.poison, along)))
        result = batch.made(shape, in_shape(data), poison, [(lanes, lambda needed: needed.reshape(-1, *kept))])
        batch.phase += 1
        if batch.options.is_strict and op in ("sum", "prod") and dtype.kind == "float":
            has_infinity, has_nan = (any_along(test(lanes.data), along) for test in (np.isinf, np.isnan))
            batch.mark_undefined(result, in_shape(has_infinity & ~has_nan))  # a NaN stays in any order
        return result if op in EXTREMES else self._accumulated(result, dtype)

    def _halved(self, ufunc: np.ufunc, values: Array, along: tuple[int, ...], dtype: DType) -> Array:
        """Combines the two halves of each axis until one lane is left. In half precision, every such step counts."""
        if self._batch.options.rounds_data(dtype, is_cast=False):
            for axis in along:
                while values.shape[axis] % 2 == 0:
                    values = numbers.rounded(ufunc(*np.split(values, 2, axis)), dtype)
        return values

    def _accumulated(self, lanes: Lanes, dtype: DType) -> Lanes:
        """Rounds a sum or a product of many lanes. Whether that overflows depends on their order."""
        self._batch.rounded(lanes, dtype)
        if self._batch.options.is_strict and dtype.kind == "float":
            self._batch.mark_undefined(lanes, np.isinf(lanes.data))
        return lanes

    def reduce_with(self, combine: Combine, blocks: Sequence[Block], axes: Sequence[int], shape: Shape) -> list[Lanes]:
        """Combines neighbouring lanes until one is left, so that the function is called on a few whole blocks."""
        if len(axes) != 1:
            flat = (math.prod(extents(blocks[0].shape)),)
            blocks, axes = [Block(block.dtype, flat, self._layout.reshape(block, flat)) for block in blocks], [0]
        self._batch.phase += 1
        while blocks[0].shape[axes[0]] != 1:
            blocks = combine(self._taken(blocks, axes[0], _EVEN), self._taken(blocks, axes[0], _ODD))
        return [lanes_of(Block(block.dtype, shape, self._layout.reshape(block, shape))) for block in blocks]

    def _taken(self, blocks: Sequence[Block], axis: int, places: slice | Array) -> list[Block]:
        parts = [taken(self._batch, block, axis, places) for block in blocks]
        return [Block(block.dtype, part.shape, part) for block, part in zip(blocks, parts, strict=True)]

    def scan(self, op: str, block: Block, axis: int, is_reversed: bool, dtype: DType) -> Lanes:
        batch, lanes = self._batch, lanes_of(block)

        def accumulated(ufunc: np.ufunc, array: Array, backwards: bool) -> Array:
            order = (*[slice(None)] * (axis + 1), slice(None, None, -1 if backwards else 1))
            return np.asarray(ufunc.accumulate(spread(array, block.shape)[order], axis + 1, array.dtype)[order])

        data = accumulated(_ufunc(op, dtype), numbers.converted(lanes.data, dtype), is_reversed)
        poison = None if lanes.poison is None else accumulated(np.logical_or, lanes.poison, is_reversed)
        operands = [(lanes, lambda needed: accumulated(np.logical_or, needed, not is_reversed))]
        batch.phase += 1
        result = batch.made(block.shape, data, poison, operands)
        if batch.options.is_strict and op not in EXTREMES and dtype.kind == "float":
            has_infinity, has_nan = (
                accumulated(np.logical_or, test(lanes.data), is_reversed) for test in (np.isinf, np.isnan)
            )
            batch.mark_undefined(result, has_infinity & ~has_nan)
        return result if op in EXTREMES else self._accumulated(result, dtype)

    def scan_with(self, combine: Combine, blocks: Sequence[Block], axis: int, is_reversed: bool) -> list[Lanes]:
        if is_reversed:
            blocks = self._taken(blocks, axis, slice(None, None, -1))
        self._batch.phase += 1
        blocks = self._prefixes(combine, blocks, axis)
        if is_reversed:
            blocks = self._taken(blocks, axis, slice(None, None, -1))
        return [lanes_of(block) for block in blocks]

    def _prefixes(self, combine: Combine, blocks: Sequence[Block], axis: int) -> Sequence[Block]:
        """Scans pairs first, which gives every odd place. Each even one then follows from the place before it.

        For [a, b, c, d], scanning [a+b, c+d] gives the places 1 and 3. Place 2 is place 1 with c, and place 0 is a.
        """
        if blocks[0].shape[axis] == 1:
            return blocks
        batch, even = self._batch, self._taken(blocks, axis, _EVEN)
        half = extents(even[0].shape)
        odd = self._prefixes(combine, combine(even, self._taken(blocks, axis, _ODD)), axis)
        later = combine(self._taken(odd, axis, np.maximum(np.arange(half[axis]) - 1, 0)), even)
        is_later = batch.made(half, self._layout.positions(half, axis).data > 0, None)
        results = []
        for first, following, at_odd in zip(even, later, odd, strict=True):
            at_even = selected(batch, half, is_later, following.handle, first.handle)
            results.append(Block(first.dtype, blocks[0].shape, interleaved(batch, half, axis, at_even, at_odd.handle)))
        return results

    def sort(self, block: Block, sorting: Sorting) -> list[Lanes]:
        batch, shape, programs = self._batch, block.shape, len(self._batch.programs)
        moving = [lanes_of(part) for part in (block, sorting.indices) if part]
        operands = [*moving, lanes_of(sorting.is_real)] if sorting.is_real else moving
        arrays = [spread(lanes.data, shape, programs) for lanes in moving]
        is_real = (
            spread(sorting.is_real.handle.data, shape, programs) if sorting.is_real else np.ones_like(arrays[0], bool)
        )
        batch.options.work.spend(arrays[0].size * 30)
        # Sorts by the least important key first: the index, then the value, then whether the lane is real.
        order = np.argsort(arrays[-1] if sorting.indices else np.zeros_like(is_real), -1, kind="stable")
        if not sorting.is_stable:
            # Ties may come in any order. Backwards, this agrees with every other such sort, and with no stable one.
            order = order[..., ::-1]
        for key, is_descending in ((arrays[0], sorting.is_descending), (~is_real, False)):
            further = numbers.sorting_order(np.take_along_axis(key, order, -1), -1, is_descending)
            order = np.take_along_axis(order, further, -1)
        poison = either(*(lanes.poison for lanes in operands))
        poison = None if poison is None else if_any(any_along(poison & is_real, -1))
        made_of = [(lanes, lambda needed: any_along(needed, -1) & is_real) for lanes in operands]
        results = [batch.made(shape, np.take_along_axis(array, order, -1), poison, made_of) for array in arrays]
        batch.phase += 1
        if batch.options.is_strict and sorting.indices and not sorting.is_stable:
            batch.mark_undefined(results[1], undefined.in_ties(results[0].data, -1))
        return results

    def histogram(self, block: Block, mask: Block | None, bins: Expr) -> Lanes:
        (count,), programs = extents((bins,)), len(self._batch.programs)
        self._batch.options.work.foresee(programs * count)
        operands = [lanes_of(part) for part in (block, mask) if part]
        values = spread(operands[0].data, block.shape, programs).astype(np.int64)
        counts = (values >= 0) & (values < count) & (mask.handle.data if mask else True)
        slots = (values + count * np.arange(programs)[:, None])[counts]
        data = np.bincount(slots, minlength=programs * count).astype(np.int32).reshape(programs, count)
        poison = operands[0].poison
        if mask:
            poison = either(None if poison is None else poison & mask.handle.data, mask.handle.poison)
        poison = None if poison is None else if_any(any_along(poison, -1))
        return self._batch.made(
            (bins,), data, poison, [(lanes, lambda needed: any_along(needed, -1)) for lanes in operands]
        )

    def dot(self, a: Block, b: Block, accumulator: Block | None, dtype: DType, shape: Shape) -> Lanes:
        """Multiplies in float64, and rounds only the result. It does not cut the operands to TF32."""
        if a.dtype is BOOL:
            raise Unsupported
        batch, left, right = self._batch, lanes_of(a), lanes_of(b)
        data = np.matmul(*(np.ascontiguousarray(spread(side.handle.data, side.shape), np.float64) for side in (a, b)))
        batch.options.work.spend(data.size * extents(a.shape)[-1] // 16)
        # A lane of the product depends on a row of the left operand and a column of the right one.
        rows = None if left.poison is None else any_along(left.poison, -1)
        columns = None if right.poison is None else any_along(right.poison, -2)
        operands = [(left, lambda needed: any_along(needed, -1)), (right, lambda needed: any_along(needed, -2))]
        product = batch.made(shape, numbers.converted(data, dtype), either(rows, columns), operands)
        batch.phase += 1
        if batch.options.is_strict:
            batch.mark_undefined(product, any_along(np.isinf(left.data), -1) | any_along(np.isinf(right.data), -2))
        if accumulator is None:
            return self._accumulated(product, dtype)
        return NumpyArithmetic(batch).binary("+", accumulator, Block(dtype, shape, product))
