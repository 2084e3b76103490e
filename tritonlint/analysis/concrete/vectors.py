"""Tells whether a false hint can harm an access.

Triton uses `tl.multiple_of`, `tl.max_contiguous` and `tl.max_constancy` to move up to 16 bytes with one instruction. So
`offsets % 1000` may be hinted as runs of 128, which it is not: every run of 8 halves is still whole and aligned.
"""

from __future__ import annotations

import numpy as np

from tritonlint.analysis.concrete.lanes import GRID_AXES, Array, spread
from tritonlint.analysis.concrete.state import State
from tritonlint.analysis.concrete.touches import Touch

VECTOR_BYTES = 16


def is_misled(state: State, touch: Touch) -> bool:
    """Returns False only if the access does the same whichever of its lanes the compiler takes together."""
    width = touch.dtype.size
    if touch.offset.unknown is not None:
        return True
    for axis, extent in enumerate(touch.shape):
        count = min(VECTOR_BYTES // width, extent)
        if count < 2:
            continue
        along = [part for part in touch.offset.parts if _varies(part, axis, len(touch.shape))]
        # Lanes that are whole vectors apart were scaled by a stride, which no hint makes contiguous.
        if all(
            not (np.diff(part, axis=part.ndim - GRID_AXES - len(touch.shape) + axis) % VECTOR_BYTES).any()
            for part in along
        ):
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


def _varies(part: Array, axis: int, rank: int) -> bool:
    at = part.ndim - GRID_AXES - rank + axis
    return at >= 0 and part.shape[at] > 1


def _in_groups(array: Array, axis: int, count: int) -> Array:
    """Moves an axis to the end, and splits it into groups of so many lanes."""
    moved = np.moveaxis(array, axis, -1)
    return moved.reshape(*moved.shape[:-1], -1, count)
