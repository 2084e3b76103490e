"""The operations across lanes. A result is known only if every lane that goes into it is."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tritonlint.analysis.concrete.arithmetic import ConcreteArithmetic, in_order
from tritonlint.analysis.concrete.lanes import GRID_AXES, Array, Lanes, extents, lanes_of, spread, uniform, with_rank
from tritonlint.analysis.concrete.layout import ConcreteLayout
from tritonlint.analysis.concrete.state import FLOAT, State, mixed
from tritonlint.core.graph.dtypes import BOOL, FP32, I32, DType
from tritonlint.core.language.builder import Combine, Sorting
from tritonlint.core.language.values import Block, Shape
from tritonlint.core.prove.terms import Expr

_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add, "prod": np.multiply, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "min": np.minimum, "max": np.maximum,
}  # fmt: skip


class ConcreteReductions:
    def __init__(self, state: State) -> None:
        self._state = state
        self._arithmetic, self._layout = ConcreteArithmetic(state), ConcreteLayout(state)

    def _in_full(self, block: Block) -> tuple[Array, Array | None]:
        """Returns an integer's values with the block's axes at their full length, and its causes with all axes."""
        state, shape, lanes = self._state, extents(block.shape), self._arithmetic.operand(block)
        data, unknown = state.whole(lanes), state.inexact(lanes.unknown)
        state.afford(shape + data.shape[-GRID_AXES:])
        return in_order(spread(data, shape), block.dtype), None if unknown is None else with_rank(unknown, len(shape))

    def _finished(self, data: Array, unknown: Array | None, dtype: DType) -> Lanes:
        data = data.view(np.int64)
        return self._state.result((data & 1) > 0 if dtype is BOOL else data, Lanes((data,), unknown))

    def _why_not_computed(self, *blocks: Block) -> str:
        """Says why no lane of some block is known, or returns "" if each has some that are."""
        for block in blocks:
            if not block.dtype.is_integer:
                return FLOAT
            if (lanes := lanes_of(block)).is_lost and lanes.unknown is not None:
                return self._state.reason(lanes.unknown.item())
        return ""

    def _hashed(self, block: Block, axes: Sequence[int]) -> Lanes:
        """Returns what stands for all the lanes along some axes, where lanes are told apart."""
        if not self._state.is_schedule:
            return Lanes((uniform(0),))
        data = self._state.compute(mixed, spread(self._state.whole(lanes_of(block)), extents(block.shape)), uniform(0))
        return Lanes((data.sum(tuple(axes), keepdims=True),))

    def _without_axes(self, lanes: Lanes, block: Block, axes: Sequence[int], shape: Shape) -> Lanes:
        kept = tuple(1 if axis in axes else extent for axis, extent in enumerate(block.shape))
        return lanes_of(Block(block.dtype, shape, self._layout.reshape(Block(block.dtype, kept, lanes), shape)))

    def reduce(self, op: str, block: Block, axes: Sequence[int], dtype: DType, shape: Shape) -> Lanes:
        state, along = self._state, tuple(axes)
        state.barriers += 1  # the lanes exchange values
        if reason := self._why_not_computed(block) or ("" if dtype.is_integer else FLOAT):
            return self._without_axes(state.not_known(dtype, reason, op, self._hashed(block, axes)), block, axes, shape)
        values, unknown = self._in_full(block)
        if op in _UFUNCS:
            data = _UFUNCS[op].reduce(values, along, keepdims=True)
        elif len(along) == 1:
            data = getattr(values, op)(along[0], keepdims=True)
        else:
            return state.not_known(dtype, f"it depends on {op} of a whole block, which is not computed")
        result = self._finished(data, None if unknown is None else unknown.max(along, keepdims=True), dtype)
        return self._without_axes(result, block, axes, shape)

    def reduce_with(self, combine: Combine, blocks: Sequence[Block], axes: Sequence[int], shape: Shape) -> list[Lanes]:
        if self._why_not_computed(*blocks):
            return [self.reduce("", self._as_unknown(block, blocks), axes, block.dtype, shape) for block in blocks]
        flat, axis = blocks, axes[0] if len(axes) == 1 else 0
        if len(axes) != 1:
            count = (math.prod(extents(blocks[0].shape)),)
            flat = [Block(block.dtype, count, self._layout.reshape(block, count)) for block in blocks]
        kept = tuple(1 if at == axis else extent for at, extent in enumerate(flat[0].shape))
        last = Block(I32, kept, Lanes((uniform(extents(flat[0].shape)[axis] - 1),)))
        scanned = zip(flat, self.scan_with(combine, flat, axis, False), strict=True)
        totals = [
            Block(block.dtype, kept, self._layout.gather(Block(block.dtype, block.shape, lanes), last, axis))
            for block, lanes in scanned
        ]
        return [lanes_of(Block(total.dtype, shape, self._layout.reshape(total, shape))) for total in totals]

    def _as_unknown(self, block: Block, together: Sequence[Block]) -> Block:
        """Returns a block that depends on all of those that are combined with it, and is taken as a float."""
        return Block(
            FP32, block.shape, self._state.not_known(FP32, FLOAT, "combined", *map(lanes_of, (block, *together)))
        )

    def scan(self, op: str, block: Block, axis: int, is_reversed: bool, dtype: DType) -> Lanes:
        state = self._state
        state.barriers += 1
        if reason := self._why_not_computed(block) or ("" if dtype.is_integer else FLOAT):
            return state.not_known(dtype, reason, op, lanes_of(block), self._hashed(block, [axis]))

        def accumulated(ufunc: np.ufunc, array: Array) -> Array:
            result = ufunc.accumulate(np.flip(array, axis) if is_reversed else array, axis)
            return np.flip(result, axis) if is_reversed else np.asarray(result)

        values, unknown = self._in_full(block)
        unknown = None if unknown is None else accumulated(np.maximum, unknown)
        return self._finished(accumulated(_UFUNCS[op], values), unknown, dtype)

    def scan_with(self, combine: Combine, blocks: Sequence[Block], axis: int, is_reversed: bool) -> list[Lanes]:
        """After the step with distance d, each lane holds its own value combined with the 2d - 1 before it."""
        state, layout, shape = self._state, self._layout, blocks[0].shape
        if self._why_not_computed(*blocks):
            return [self.scan("", self._as_unknown(block, blocks), axis, False, block.dtype) for block in blocks]
        state.barriers += 1
        length, places = extents(shape)[axis], layout.positions(shape, axis).parts[0]
        for distance in (1 << bit for bit in range((length - 1).bit_length())):
            sources = places + (distance if is_reversed else -distance)
            exists = Lanes(((sources >= 0) & (sources < length),))
            index = Block(I32, shape, Lanes((sources.clip(0, length - 1),)))
            earlier = [Block(block.dtype, shape, layout.gather(block, index, axis)) for block in blocks]
            pairs = zip(combine(earlier, blocks), blocks, strict=True)
            blocks = [Block(old.dtype, shape, state.selected(exists, new.handle, old.handle)) for new, old in pairs]
        return [lanes_of(block) for block in blocks]

    def sort(self, block: Block, sorting: Sorting) -> list[Lanes]:
        state, axis = self._state, len(block.shape) - 1
        state.barriers += 1
        if (reason := self._why_not_computed(block)) or sorting.indices:
            hashed = self._hashed(block, [axis]), self._layout.positions(block.shape, axis)
            sorted_blocks = filter(None, (block, sorting.indices))
            return [
                state.not_known(part.dtype, reason or "it depends on a sort", "sort", *hashed) for part in sorted_blocks
            ]
        values, unknown = self._in_full(block)
        state.budget.spend(20 * values.size)
        data = np.sort(values, axis)
        unknown = None if unknown is None else unknown.max(axis, keepdims=True)
        return [self._finished(np.flip(data, axis) if sorting.is_descending else data, unknown, block.dtype)]

    def histogram(self, block: Block, mask: Block | None, bins: Expr) -> Lanes:
        """Compares each value with each bin, and counts. A value outside the bins counts for none."""
        state, arithmetic, shape = self._state, self._arithmetic, (bins, *block.shape)
        numbers = Block(block.dtype, shape, self._layout.positions(shape, 0))
        if not block.dtype.is_integer or block.dtype.high < extents(shape)[0] - 1:
            return state.not_known(I32, "it depends on a histogram that is not computed")
        hits = arithmetic.compare("==", block, numbers)
        return self.reduce(
            "sum", Block(BOOL, shape, state.both(hits, mask.handle) if mask else hits), [1], I32, (bins,)
        )

    def dot(self, a: Block, b: Block, accumulator: Block | None, dtype: DType, shape: Shape) -> Lanes:
        rank, reason = len(shape), "it depends on a matrix product" if dtype.is_integer else FLOAT
        operands = [self._hashed(a, [rank - 1]), self._hashed(b, [rank - 2])]
        return self._state.not_known(dtype, reason, "dot", *operands, *([accumulator.handle] if accumulator else []))
