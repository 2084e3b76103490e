"""Runs an atomic for one lane after another, so that each gets the value that a GPU could return to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.numbers import Array, either, if_any

_UPDATES: dict[str, Callable[..., Array]] = {
    "add": np.add, "max": np.maximum, "min": np.minimum, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "xchg": lambda old, new: new,
    "cas": lambda old, expected, new: np.asarray(np.where(old == expected, new, old)),
}  # fmt: skip
_TURN_COST = 20_000


def apply_in_turn(
    batch: Batch, op: str, storage: Storage, dtype: DType, cells: Array, operands: Sequence[Array], poison: Array | None
) -> tuple[Array, Array | None]:
    """Updates the cells, and returns each lane's old value and poison. Lanes with different cells share a turn."""
    order = np.argsort(cells, kind="stable")
    turns = np.empty(len(cells), np.int64)
    turns[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    counts = np.bincount(turns)
    batch.options.work.spend(30 * len(cells) + _TURN_COST * len(counts))
    olds, lost = np.zeros_like(operands[0]), np.zeros(len(cells), bool)
    for lanes in np.split(np.argsort(turns, kind="stable"), np.cumsum(counts)[:-1]) if len(cells) else ():
        old, was_poison = batch.heap.read(storage, dtype, cells[lanes])
        olds[lanes], lost[lanes] = old, False if was_poison is None else was_poison
        stays_poison = either(None if op == "xchg" else was_poison, None if poison is None else poison[lanes])
        new = _UPDATES[op](old, *(operand[lanes] for operand in operands))
        batch.heap.write(storage, dtype, cells[lanes], new, stays_poison)
    return olds, if_any(lost)
