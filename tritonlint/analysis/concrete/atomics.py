"""What an atomic does to recorded integers, in a schedule."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tritonlint.analysis.concrete.arithmetic import in_order, wrapped
from tritonlint.analysis.concrete.lanes import Array, Lanes, if_any
from tritonlint.analysis.concrete.state import State
from tritonlint.analysis.concrete.storages import Cells
from tritonlint.analysis.concrete.touches import Touch

_LANE_COST = 3000  # of one lane of an atomic, which is run in Python
_ATOMICS: dict[str, Callable[..., Array]] = {
    "add": np.add, "max": np.maximum, "min": np.minimum, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "xchg": lambda old, new: new, "store": lambda old, new: new, "load": lambda old: old,
    "cas": lambda old, expected, new: new if old == expected else old,
}  # fmt: skip


def in_turn(state: State, op: str, touch: Touch, held: Cells, given: Sequence[Lanes]) -> Lanes:
    """Runs an atomic for one lane after another, and returns the old values."""
    dtype = touch.dtype
    offsets, arrays = touch.flat(state, touch.offset), [touch.flat(state, lanes) for lanes in given]
    is_doubtful = touch.flat_doubts(state, touch.live, *given)
    olds, is_known = np.zeros(len(offsets), np.int64), np.zeros(len(offsets), bool)
    for lane in np.flatnonzero(touch.flat(state, touch.live)):
        state.budget.spend(_LANE_COST)
        cell, rest = divmod(int(offsets[lane]), held.width)
        if rest or not 0 <= cell < len(held.values):
            continue
        before = wrapped(held.values[cell : cell + 1], dtype)
        olds[lane], is_known[lane] = before[0], held.is_known[cell]
        after = _ATOMICS[op](
            *(in_order(array, dtype) for array in (before, *(array[lane : lane + 1] for array in arrays)))
        )
        stays_known = (is_known[lane] or op in ("xchg", "store")) and not is_doubtful[lane]
        held.write(np.array([cell]), after.view(np.int64), np.array([stays_known]))
    shape = (*touch.shape, 1, 1, 1)
    return Lanes(
        (olds.reshape(shape),),
        if_any(~is_known.reshape(shape) * state.cause("it depends on what an atomic returns")),
    )
