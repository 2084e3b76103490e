"""The addresses that the live lanes of an access reach, found without adding up its parts.

For a tile `rows[:, None] * stride + columns[None, :]` under the mask `(rows < M)[:, None] & (columns < N)[None, :]`,
the parts and the masks fall into two groups that share no axis. A program's greatest address is then the sum of each
group's greatest, which takes one pass over the rows and one over the columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.concrete.lanes import GRID_AXES, TRUE, Array, Extents, Lanes, block_axes, uniform, with_rank
from tritonlint.analysis.concrete.state import State

_HUGE = 2**58  # sums of a few smaller numbers stay within int64


class Group(NamedTuple):
    """Parts and masks that vary along the same axes of the block."""

    axes: int  # as `block_axes` gives them
    parts: list[Array]
    masks: list[Array]


def groups_of(parts: Sequence[Array], masks: Sequence[Array]) -> list[Group]:
    """Groups the arrays so that no two groups share an axis of the block."""
    groups: list[Group] = []
    singles = [Group(block_axes(part), [part], []) for part in parts]
    for group in singles + [Group(block_axes(mask), [], [mask]) for mask in masks]:
        for other in [other for other in groups if other.axes & group.axes]:
            groups = [kept for kept in groups if kept is not other]
            group = Group(group.axes | other.axes, group.parts + other.parts, group.masks + other.masks)
        groups.append(group)
    return groups


def totals(state: State, group: Group) -> tuple[Array, Array]:
    """Returns a group's sum and its conjunction."""
    return state.whole(Lanes(tuple(group.parts) or (uniform(0),))), state.whole(Lanes(tuple(group.masks) or TRUE.parts))


def _of_block(array: Array) -> tuple[int, ...]:
    return tuple(range(array.ndim - GRID_AXES))


def any_live(state: State, masks: Sequence[Array]) -> Array:
    """Returns for each program whether some lane meets all the masks."""
    alive = (totals(state, group)[1] for group in groups_of((), masks))
    return reduce(np.logical_and, (np.asarray(mask.any(_of_block(mask))) for mask in alive))


def leaves(state: State, parts: Sequence[Array], masks: Sequence[Array], last: int) -> Array | None:
    """Returns for each program whether a live lane's offset is below 0 or above `last`, or None if none's is."""
    state.budget.spend(sum(part.size for part in parts))
    ends = [(int(part.min()), int(part.max())) for part in parts]
    if sum(low for low, _ in ends) >= 0 and sum(high for _, high in ends) <= last:
        return None
    if any(max(-low, high) > _HUGE for low, high in ends):
        parts = [state.whole(Lanes(tuple(parts))).clip(-_HUGE, _HUGE)]
    least, most, is_live = uniform(0), uniform(0), TRUE.parts[0]
    for group in groups_of(parts, masks):
        total, alive = totals(state, group)
        lows, highs = (state.compute(np.where, alive, total, uniform(end)) for end in (_HUGE, -_HUGE))
        least = state.compute(np.add, least, lows.min(_of_block(lows)))
        most = state.compute(np.add, most, highs.max(_of_block(highs)))
        is_live = is_live & alive.any(_of_block(alive))
    outside = is_live & ((least < 0) | (most > last))
    return outside if outside.any() else None


def in_program(array: Array, place: Sequence[int], shape: Extents) -> Array:
    """Returns the whole block of the program that has this place in the box, given as z, y and x."""
    own = [min(at, length - 1) for at, length in zip(place, array.shape[-GRID_AXES:], strict=True)]
    return np.broadcast_to(with_rank(array, len(shape))[(..., *own)], shape)


def first_of(marks: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(int(marks.argmax()), marks.shape)))
