"""The evaluator's versions of Inductor's helpers in which programs wait for each other.

A batch runs in step, so waiting would never end. Instead, all programs of one row of the grid are put in one batch,
and these functions compute what the waiting would have given.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tritonlint.core.language import casts, operators
from tritonlint.core.language.context import Context
from tritonlint.core.language.library.memory import load
from tritonlint.core.language.library.reductions import combine_with
from tritonlint.core.language.values import Block, Pointer, Unsupported, Value
from tritonlint.values.evaluate.failures import Crash, Unevaluated
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.kernel.lanes import extents, lanes_of, spread
from tritonlint.values.evaluate.kernel.layout import moved


def _require_whole_rows(batch: Batch) -> None:
    row, count = batch.grid[0], len(batch.programs)
    if count % row or (batch.programs % row != np.arange(count) % row).any() or batch.active is not None:
        raise Unevaluated("programs wait for others that are not evaluated together with them")


def _cleared_words(context: Context, pointer: Value) -> Block:
    """Loads the words on which programs wait, which must start as zeros."""
    words = casts.to_block(context, load(context, pointer))
    if lanes_of(words).poison is None and lanes_of(words).data.any():
        raise Unevaluated("programs wait for each other on words that are not zero")
    return words


def _grid_barrier(batch: Batch, context: Context, sem: Value) -> None:
    _require_whole_rows(batch)
    if lanes_of(_cleared_words(context, sem)).poison is not None:
        raise Crash("programs wait on a semaphore that nothing has cleared", batch.site)
    batch.grid_phase += 1


def _look_back(
    words: int,
    batch: Batch,
    context: Context,
    scratch: Value,
    own: Value,
    index: Value,
    combine: Value,
    *_: Value,
    **__: Value,
) -> Block:
    """Returns what the programs before this one on the x axis have combined. Each has so many words of scratch."""
    value, place = casts.to_block(context, own), casts.to_block(context, index)
    if not isinstance(scratch, Pointer) or scratch.shape or place.shape:
        raise Unsupported
    _require_whole_rows(batch)
    flags = _cleared_words(
        context, operators.binary(context, "+", scratch, operators.binary(context, "*", place, words))
    )
    programs, row = np.arange(len(batch.programs)), batch.grid[0]
    starts = spread(lanes_of(scratch).data, (), len(programs)).reshape(-1, row)
    if (lanes_of(place).data != programs % row).any() or (starts != starts[:, :1]).any():
        raise Unevaluated("a look-back that is not along the x axis of the grid is not modelled")
    if len(np.unique(starts[:, 0])) < len(starts):
        raise Unevaluated("two rows of a split scan share their scratch space")

    def earlier(block: Block, distance: int) -> Block:
        origins, shape = programs - np.minimum(programs % row, distance), extents(block.shape)
        lanes = moved(batch, block, shape, lambda array: spread(array, shape, len(programs))[origins])
        return Block(block.dtype, shape, lanes)

    def from_place(first: int, then: Block, otherwise: Block) -> Block:
        has_reached = operators.binary(context, ">=", place, first)
        return casts.to_block(context, operators.where(context, has_reached, then, otherwise))

    # After the round with distance d, each program holds its own value combined with the 2d - 1 before it.
    for distance in (1 << bit for bit in range((row - 1).bit_length())):
        value = from_place(distance, combine_with(context, combine, [earlier(value, distance)], [value])[0], value)
    prefix = from_place(1, earlier(value, 1), casts.constant(context, 0, value.dtype))
    # The result is poison if the flags were never cleared.
    operands = prefix.handle, context.layout.broadcast(flags, prefix.shape)
    return Block(prefix.dtype, prefix.shape, batch.lanewise(prefix.shape, lanes_of(prefix).data, *operands))


# Their first two arguments are the Batch and the Context.
HELPERS: dict[str, Callable[..., Value]] = {
    "triton_helpers.exclusive_scan_decoupled_lookback": partial(_look_back, 1),
    "triton_helpers.exclusive_scan_decoupled_lookback_64": partial(_look_back, 3),
    "triton_helpers.x_grid_barrier": _grid_barrier,
}
