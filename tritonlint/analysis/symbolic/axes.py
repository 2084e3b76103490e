"""Finds the axes of a generated kernel by what its values are, whatever they are called.

    xindex = xoffset + tl.arange(0, XBLOCK)
    xmask = xindex < xnumel                      the axis x: its index is xindex, and lanes past xnumel are padding
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_mask = tl.full([R0_BLOCK], True, ...)     the axis r0_, whose count is the parameter r0_numel

An axis's mask is the first test along its dimension: `index < count`, or a block of True straight after the index.
"""

from __future__ import annotations

import re
from functools import lru_cache

from tritonlint.analysis.symbolic.record import Axis
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.values import Block, Shape, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term, Var, free, interval, unwrapped

_NUMEL = re.compile(r"([xyzr]|[rz]\d+_)numel")


class AxisFinder:
    """Adds each axis to the flow when its mask is assigned."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._latest_index: Block | None = None

    def follow(self, block: Block) -> None:
        """Takes note of an integer that is being assigned."""
        if block.dtype is not BOOL:
            if block.shape:
                self._latest_index = block
            return
        latest, self._latest_index = self._latest_index, None
        bits, test = self._state.space.bits, block.handle
        from_data = bits[Kind.DATA] | bits[Kind.UNKNOWN]
        if free(test) & from_data:
            return
        if isinstance(test, Term):
            if compared := _compared(test, bits[Kind.PROGRAM] | bits[Kind.STEP] | bits[Kind.LANE]):
                self._add_axis(block.shape, *compared)
        elif latest and free(latest.handle) & bits[Kind.LANE] and not free(latest.handle) & from_data:
            self._add_axis(latest.shape, latest.handle, None)

    def _add_axis(self, shape: Shape, index: Expr, limit: Expr | None) -> None:
        state, flow = self._state, self._state.flow
        lanes, active = free(index) & state.space.bits[Kind.LANE], flow.active_axes()
        if lanes.bit_count() > 1:
            return
        known = next((axis for axis in active if axis.lanes & lanes), None)
        # An axis is defined again only by a loop or a split that steps along it.
        if known and not (free(index) & ~free(known.index) and limit == known.count):
            return
        found = (known.prefix, known.count) if known else self._identified(active, shape, index, limit)
        if found:
            prefix, count = found
            others = (axis for axis in flow.axes if axis.prefix != prefix)
            axis = Axis(prefix, index, count, build.lt(index, count), lanes, flow.path)
            state.flow = flow._replace(axes=(*others, axis))

    def _identified(self, active: list[Axis], shape: Shape, index: Expr, limit: Expr | None) -> tuple[str, Expr] | None:
        """Returns the prefix and the count of an axis that is met for the first time."""
        state = self._state
        of_grid, reduced = _prefixes(state.meta.params)
        lane = next(state.space.among(free(index) & state.space.bits[Kind.LANE]), None)
        dimension = state.record.lane_axes[lane] if lane else None  # counted from the last
        block = shape[-1 - dimension] if dimension is not None and dimension < len(shape) else None
        letter = block.name[0].lower() if isinstance(block, Var) else ""
        if not of_grid and not reduced:
            # A combo kernel states the counts of each part in its body.
            if not lane:
                return None
            count = interval(index)[1] + 1 if limit is None else limit
            if letter in ("x", "y"):
                return letter, count
            return ("r0_" if active or letter else "x"), count
        counts = {prefix: _integer(state.kernel_names.get(f"{prefix}numel")) for prefix in (*of_grid, *reduced)}
        waiting = [prefix for prefix in counts if all(axis.prefix != prefix for axis in active)]
        matching = [prefix for prefix in waiting if limit is not None and counts[prefix] == limit]
        if dimension is None:
            candidates = matching
        elif dimension < len(reduced):
            candidates = [reduced[-1 - dimension]]
        else:
            candidates = [name for name in (letter, *matching, *waiting) if name in of_grid and name in waiting]
        stated = counts[candidates[0]] if candidates else None
        return None if stated is None else (candidates[0], stated)


@lru_cache(maxsize=1024)
def _prefixes(params: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Returns the prefixes of the grid's axes, and of the reduced ones, which take a block's last dimensions."""
    prefixes = [found[1] for name in params if (found := _NUMEL.fullmatch(name))]
    return [prefix for prefix in prefixes if prefix[0] != "r"], [prefix for prefix in prefixes if prefix[0] == "r"]


def _compared(test: Term, varying: int) -> tuple[Expr, Expr] | None:
    """Returns the position and the size that a test compares, if it compares such a pair."""
    comparison = test.args[0] if test.op == "not" else test
    if not isinstance(comparison, Term) or comparison.op != "lt" or comparison.flags & OPAQUE:
        return None
    a, b = map(unwrapped, comparison.args)
    index, limit = (a, b) if free(a) & varying else (b, a)
    return (index, limit) if free(index) & varying and not free(limit) & varying else None


def _integer(value: Value) -> Expr | None:
    if isinstance(value, Block) and value.dtype.is_integer:
        term: Expr = value.handle
        return term
    return value if isinstance(value, int) else None
