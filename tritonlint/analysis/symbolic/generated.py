"""What the prover may take for granted in a kernel that Inductor generated."""

from __future__ import annotations

import re

from tritonlint.analysis.symbolic.record import Loaded, NarrowedPosition, Position
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.language.values import Block, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Var, free

_BLOCK_MASK_TABLE = re.compile(r"arg_(?:FULL_)?(KV|Q)_(IDX|NUM_BLKS)")


def note_narrowed_position(state: State, old: Value, new: Block) -> None:
    """Notes an argmax that is narrowed in place. Each operator of the model gets a new name, so Inductor did that."""
    if isinstance(old, Block) and new.dtype.bits < old.dtype.bits and isinstance(old.handle, Var):
        position = old.handle.source
        if isinstance(position, Position) and free(new.handle) & free(old.handle):
            state.record.narrowed_positions.append(NarrowedPosition(state.site, position, new.dtype))


def with_meant_wrap(state: State, block: Block) -> Block:
    """Lets the user's own integer data wrap, as it does in eager mode. An index into a tensor must not."""
    if not state.is_data(block.handle) or _is_index(state, block.handle):
        return block
    return Block(block.dtype, block.shape, build.modular(block.handle, block.dtype.low, block.dtype.high))


def _is_index(state: State, term: Expr) -> bool:
    """Tells whether all the data in a term has passed an assert, or is known to be valid."""
    data = free(term) & state.space.bits[Kind.DATA]
    for check in state.flow.asserts:
        data &= ~free(check)
    return all(isinstance(var.source, Loaded) and var.source.assumed_valid for var in state.space.among(data))


def valid_contents(state: State, parameter: str) -> tuple[Expr, Expr] | None:
    """Returns the range of a table in flex attention's block mask, which is taken to name blocks that exist."""
    if not (state.meta.is_template and (table := _BLOCK_MASK_TABLE.fullmatch(parameter))):
        return None
    side, holds_indices = table[1], table[2] == "IDX"
    length, block = state.kernel_names.get(f"{side}_LEN"), state.kernel_names.get(f"SPARSE_{side}_BLOCK_SIZE")
    if not isinstance(length, Block) or not length.dtype.is_integer or not isinstance(block, int) or block <= 0:
        return None
    blocks = build.ceildiv(length.handle, block)
    return 0, build.sub(blocks, 1) if holds_indices else blocks
