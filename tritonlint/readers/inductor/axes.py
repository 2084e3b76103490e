"""Finds the axes of a generated kernel by what its values are, whatever they are called.

An axis's mask is the first test along its dimension: `index < numel`, or a block of True straight after the index.
"""

from __future__ import annotations

import re
from functools import lru_cache

from tritonlint.analysis.symbolic.record import Axis
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Shape, Tile
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term, Var, free, interval, unwrapped

_NUMEL = re.compile(r"([xyzr]|[rz]\d+_)numel")


@lru_cache(maxsize=1024)
def _prefixes(params: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Of the grid's axes, and of the reduced ones, which take a block's last dimensions."""
    prefixes = [found[1] for name in params if (found := _NUMEL.fullmatch(name))]
    return [each for each in prefixes if each[0] != "r"], [each for each in prefixes if each[0] == "r"]


def follow(state: State, value: Tile) -> None:
    """Called with each integer that is assigned."""
    if value.dtype is not BOOL:
        state.latest_index = value if value.shape else state.latest_index
        return
    latest, state.latest_index, bits = state.latest_index, None, state.space.bits
    if isinstance(value.term, Term):
        shape, compared = value.shape, _compared(value.term, bits[Kind.PROGRAM] | bits[Kind.STEP] | bits[Kind.LANE])
    else:
        shape, compared = (latest.shape, (latest.term, None)) if latest else ((), None)
    if compared is None or (free(compared[0]) | free(value.term)) & (bits[Kind.DATA] | bits[Kind.UNKNOWN]):
        return
    (index, limit), flow = compared, state.flow
    lanes, active = free(index) & bits[Kind.LANE], flow.active_axes()
    if lanes.bit_count() > 1 or not (lanes or isinstance(value.term, Term)):
        return
    known = next((axis for axis in active if axis.lanes & lanes), None)
    # An axis is defined again only by a loop or a split that steps along it.
    if known and not (free(index) & ~free(known.index) and limit == known.count):
        return
    if named := (known.prefix, known.count) if known else _new_axis(state, active, shape, index, limit):
        axis = Axis(named[0], index, named[1], build.lt(index, named[1]), lanes, flow.path)
        state.flow = flow._replace(axes=(*(each for each in flow.axes if each.prefix != axis.prefix), axis))


def _compared(test: Term, varying: int) -> tuple[Expr, Expr | None] | None:
    """A position, and the size that it is compared with."""
    comparison = test.args[0] if test.op == "not" else test
    if not isinstance(comparison, Term) or comparison.op != "lt" or comparison.flags & OPAQUE:
        return None
    a, b = map(unwrapped, comparison.args)
    index, limit = (a, b) if free(a) & varying else (b, a)
    return (index, limit) if free(index) & varying and not free(limit) & varying else None


def _new_axis(
    state: State, active: list[Axis], shape: Shape, index: Expr, limit: Expr | None
) -> tuple[str, Expr] | None:
    """Its prefix and its count."""
    of_grid, reduced = _prefixes(state.meta.params)
    lane = next(state.space.among(free(index) & state.space.bits[Kind.LANE]), None)
    dimension = state.record.lane_axes[lane] if lane else None
    block = shape[-1 - dimension] if dimension is not None and dimension < len(shape) else None
    letter = block.name[0].lower() if isinstance(block, Var) else ""
    if not of_grid and not reduced:
        # A combo kernel states the counts of each part in its body.
        prefix = letter if letter in ("x", "y") else "r0_" if active or letter else "x"
        return (prefix, interval(index)[1] + 1 if limit is None else limit) if lane else None
    counts = {prefix: _integer(state.kernel_locals.get(f"{prefix}numel")) for prefix in (*of_grid, *reduced)}
    waiting = [prefix for prefix in counts if all(axis.prefix != prefix for axis in active)]
    matching = [prefix for prefix in waiting if limit is not None and counts[prefix] == limit]
    if dimension is None:
        candidates = matching
    elif dimension < len(reduced):
        candidates = [reduced[-1 - dimension]]
    else:
        candidates = [each for each in (letter, *matching, *waiting) if each in of_grid and each in waiting]
    count = counts[candidates[0]] if candidates else None
    return None if count is None else (candidates[0], count)


def _integer(value: object) -> Expr | None:
    return (
        value.term if isinstance(value, Tile) and value.dtype.is_integer else value if isinstance(value, int) else None
    )
