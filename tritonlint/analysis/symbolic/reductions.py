"""The prover's operations across lanes. Their results are data, with bounds if they are integers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tritonlint.analysis.symbolic.record import Sink
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import I32, DType
from tritonlint.core.language.builder import Combine, Sorting
from tritonlint.core.language.shapes import count_of
from tritonlint.core.language.values import Block, Shape
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Var, fits, flags, free, interval, opaque


class SymbolicReductions:
    """A kernel's own combining function is not run, so the census counts any access in it as unknown."""

    def __init__(self, state: State) -> None:
        self._state = state

    def reduce(self, op: str, block: Block, axes: Sequence[int], dtype: DType, shape: Shape) -> Expr:
        """An empty `op` stands for a reduction that has no known neutral value."""
        state, count = self._state, count_of(tuple(block.shape[axis] for axis in axes))
        if op.startswith("arg"):
            return state.unknown_integer("a computed value", 0, build.sub(count, 1), shape, Kind.DATA)
        op, variables = op.removesuffix("_nan"), state.lanes(block.shape)
        lanes = sum(lane.bit for axis, lane in enumerate(variables) if axis in axes and isinstance(lane, Var))
        sink = Sink(state.site, block.handle, state.flow, op, block.dtype, lanes)
        state.record.sinks.append(sink)
        state.barriers += 1  # the lanes exchange values
        if not dtype.is_integer:
            result = opaque("reduced", source=sink)
            result.free = free(block.handle) & ~lanes
            return result
        most_lanes = math.prod(interval(block.shape[axis])[1] for axis in axes)
        number = self._bounded(op, block, dtype, shape, most_lanes)
        number.source = sink
        return number

    def reduce_with(self, combine: Combine, blocks: Sequence[Block], axes: Sequence[int], shape: Shape) -> list[Expr]:
        return [self.reduce("", block, axes, block.dtype, shape) for block in blocks]

    def scan(self, op: str, block: Block, axis: int, is_reversed: bool, dtype: DType) -> Expr:
        state, own, count = self._state, block.handle, block.shape[axis]
        total = self.across_lanes(op, block, dtype, block.shape, count)
        is_exact = block.dtype.is_integer and not flags(own) and fits(own, block.dtype.low, block.dtype.high)
        if op != "sum" or not is_exact or state.meta.is_generated or interval(total) == (dtype.low, dtype.high):
            return total
        # A running sum is the lane's own value plus so many others, which is what shows a compaction to be in bounds.
        lane = state.lanes(block.shape)[axis]
        others = build.sub(build.sub(count, 1), lane) if is_reversed else lane
        least, most = (build.mul(others, end) for end in interval(own))
        return build.add(own, state.unknown_integer("a computed value", least, most, block.shape, Kind.DATA))

    def scan_with(self, combine: Combine, blocks: Sequence[Block], axis: int, is_reversed: bool) -> list[Expr]:
        return [self.across_lanes("", block, block.dtype, block.shape) for block in blocks]

    def sort(self, block: Block, sorting: Sorting) -> list[Expr]:
        if sorting.indices is None:
            return [self.across_lanes("sorted", block, block.dtype, block.shape)]
        both = block, sorting.indices
        return [self._state.data(part.dtype, block.shape, "combined", *both) for part in both]

    def histogram(self, block: Block, mask: Block | None, bins: Expr) -> Expr:
        state = self._state
        is_in_bin = Block(I32, block.shape, state.unknown_integer("a computed value", 0, 1))
        state.record.sinks.append(Sink(state.site, block.handle, state.flow))
        return self.across_lanes("sum", is_in_bin, I32, (bins,), count_of(block.shape))

    def dot(self, a: Block, b: Block, accumulator: Block | None, dtype: DType, shape: Shape) -> Expr:
        return self._state.data(dtype, shape, "unknown")

    def across_lanes(self, op: str, block: Block, dtype: DType, shape: Shape, count: Expr = 1) -> Expr:
        """Returns a result in which each lane combines up to `count` of the operand's."""
        state = self._state
        state.barriers += 1
        if not dtype.is_integer:
            return state.data(dtype, shape, "unknown", block)
        if flags(block.handle) & HAZARD:
            state.record.sinks.append(Sink(state.site, block.handle, state.flow))
        return self._bounded(op, block, dtype, shape, interval(count)[1])

    def _bounded(self, op: str, block: Block, dtype: DType, shape: Shape, count: int) -> Var:
        """Returns an integer with the bounds that combining up to `count` of a block's lanes gives."""
        low, high, own = dtype.low, dtype.high, block.dtype
        if own.is_integer and op in ("sum", "max", "min", "sorted"):
            is_exact = not flags(block.handle) and fits(block.handle, own.low, own.high)
            least, most = interval(block.handle) if is_exact else (own.low, own.high)
            if op == "sum":
                least, most = min(least, least * count), max(most, most * count)
            if low <= least and most <= high:
                low, high = least, most
        return self._state.unknown_integer("a computed value", low, high, shape, Kind.DATA)
