"""Tells whether a false hint can harm an access.

Triton uses `tl.multiple_of` and `tl.max_contiguous` to move up to 16 bytes with one instruction. So it does no harm
to hint `offsets % 1000` as runs of 128, which it is not: every run of 8 halves is still whole and aligned.
"""

from __future__ import annotations

import numpy as np

from tritonlint.analysis.concrete.lanes import Array, Lanes, spread, uniform, with_rank
from tritonlint.analysis.concrete.state import State
from tritonlint.analysis.concrete.touches import Touch

VECTOR_BYTES = 16


def is_misled(state: State, touch: Touch) -> bool:
    """Returns False only if the access does the same whichever of its lanes the compiler takes together."""
    if touch.offset.unknown is not None:
        return True
    rank, width = len(touch.shape), touch.dtype.size
    for axis, extent in enumerate(touch.shape):
        # Lanes that are whole vectors apart were scaled by a stride, unless they were so when they were hinted.
        is_gapped = touch.offset.hints & state.gapped_hints
        if not is_gapped and not _has_step_within(touch.offset, rank, axis, VECTOR_BYTES):
            continue
        count = min(_alignment(state, touch, axis) // width, extent)
        if count < 2:
            continue
        state.afford(np.broadcast_shapes((*touch.shape, 1, 1, 1), *(part.shape for part in touch.offset.parts)))
        offsets = _in_groups(spread(state.whole(touch.offset), touch.shape), axis, count)
        is_live = _in_groups(spread(state.whole(touch.live), touch.shape), axis, count)
        is_broken = (offsets[..., 0] % (count * width) != 0) | (np.diff(offsets) != width).any(-1)
        if touch.live.hints:
            is_broken = is_broken | ~is_live.all(-1)
        if (is_broken & is_live.any(-1)).any():
            return True
    return False


def has_steps_within(lanes: Lanes, rank: int, distance: int) -> bool:
    """Tells whether some two neighbouring lanes are not a multiple of this distance apart."""
    return any(_has_step_within(lanes, rank, axis, distance) for axis in range(rank))


def _has_step_within(lanes: Lanes, rank: int, axis: int, distance: int) -> bool:
    return any((np.diff(with_rank(part, rank), axis=axis) % distance).any() for part in lanes.parts)


def _alignment(state: State, touch: Touch, axis: int) -> int:
    """Returns the most that the compiler can believe of a row's start: what is true of its unhinted summands."""
    parts = touch.offset.unhinted if touch.offset.hints else touch.offset.parts
    starts = tuple(with_rank(part, len(touch.shape)).take([0], axis) for part in parts) or (uniform(0),)
    bits = int(np.bitwise_or.reduce(state.whole(Lanes(starts)), None)) | VECTOR_BYTES
    return bits & -bits


def _in_groups(array: Array, axis: int, count: int) -> Array:
    """Moves an axis to the end, and splits it into groups of so many lanes."""
    moved = np.moveaxis(array, axis, -1)
    return moved.reshape(*moved.shape[:-1], -1, count)
