"""What a hint to the compiler promises, as a test that either builder of the analysis can compute.

    tl.multiple_of(start, 16)            start % 16 == 0; of a pointer, its address in bytes
    tl.multiple_of(offsets, 16)          that, in each lane which does not carry on from the one before it
    tl.max_contiguous(offsets, 16)       each lane but the first of 16 is one more than the one before it
    tl.max_constancy(offsets, 16)        each lane but the first of 16 equals the one before it
    tl.assume(n > 0)                     n > 0

Nothing checks these at run time. The compiler builds on them, so a false one may crash or give wrong numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from tritonlint.core.graph.dtypes import BOOL, I32
from tritonlint.core.language import casts, operators, shapes
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import INDEX, Block, Pointer, Unsupported, Value

NAMES = ("tl.multiple_of", "tl.max_contiguous", "tl.max_constancy", "tl.assume")
NOT_MODELLED = "what it is given is not modelled"

_STORAGE_ALIGNMENT = 256  # in bytes; CUDA's allocators give at least this


class Hint(NamedTuple):
    result: Value  # of the call
    holds: Block | None  # None if it is not modelled
    number: Block | None = None  # what is hinted, if that is one integer or one address


def read(name: str, context: Context, bytes_of: Callable[[Pointer], Block], *args: Value, **options: Value) -> Hint:
    """Reads a call of a hint. `bytes_of` gives a pointer's distance from the start of its storage."""
    arguments = [*args, *(options[key] for key in ("input", "cond", "values") if key in options), None, None]
    subject, amounts = arguments[:2]
    result = None if name == "tl.assume" else subject
    try:
        if name == "tl.assume":
            return Hint(result, casts.cast(context, subject, BOOL))
        if isinstance(subject, Pointer):
            block, step = bytes_of(subject), subject.dtype.size
        elif (block := casts.to_block(context, subject)).dtype.is_integer:
            block, step = casts.cast(context, block, INDEX), 1
        else:
            raise Unsupported
        given = shapes.unpacked(amounts)
        sizes = [size for size in given if isinstance(size, int) and size > 0]
        if len(sizes) != len(given) or len(sizes) != max(len(block.shape), 1):
            raise Unsupported
        if name == "tl.multiple_of":
            sizes = [min(size, _STORAGE_ALIGNMENT) for size in sizes] if isinstance(subject, Pointer) else sizes
            holds = _are_multiples(context, block, sizes, step)
        else:
            holds = _are_runs(context, block, sizes, step if name == "tl.max_contiguous" else 0)
    except Unsupported:
        return Hint(result, None)
    return Hint(result, holds, None if block.shape else block)


def _apply(context: Context, a: Value, op: str, b: Value) -> Block:
    return operators.on_blocks(context, op, a, b)


def _positions(context: Context, block: Block, axis: int) -> Block:
    return Block(I32, block.shape, context.layout.positions(block.shape, axis))


def _follows(context: Context, block: Block, axis: int, step: int, *, ahead: bool = False) -> Block:
    """Tests whether each lane is `step` more than the one before it, or less than the one ahead. An end lane is not."""
    apply, positions = partial(_apply, context), _positions(context, block, axis)
    last = casts.constant(context, block.shape[axis], I32)
    if ahead:
        beside = operators.combined(context, "min", apply(positions, "+", 1), apply(last, "-", 1))
    else:
        beside = operators.combined(context, "max", apply(positions, "-", 1), casts.constant(context, 0, I32))
    neighbour = Block(block.dtype, block.shape, context.layout.gather(block, beside, axis))
    difference = apply(neighbour, "-", block) if ahead else apply(block, "-", neighbour)
    return apply(apply(difference, "==", step), "&", apply(beside, "!=", positions))


def _are_multiples(context: Context, block: Block, sizes: list[int], step: int) -> Block:
    apply = partial(_apply, context)
    long_axes = [axis for axis, extent in enumerate(block.shape) if extent != 1]
    if not long_axes:
        return apply(apply(block, "%", max(sizes)), "==", 0)
    tests = []
    for axis in long_axes:
        test = apply(apply(apply(block, "%", sizes[axis]), "==", 0), "|", _follows(context, block, axis, step))
        # People give a tile one number for all its axes, and the compiler uses it only along a contiguous one.
        if len(long_axes) > 1:
            test = apply(test, "|", operators.unary(context, "not", _follows(context, block, axis, step, ahead=True)))
        tests.append(test)
    return reduce(lambda a, b: apply(a, "&", b), tests)


def _are_runs(context: Context, block: Block, sizes: list[int], step: int) -> Block:
    apply, holds = partial(_apply, context), casts.constant(context, True, BOOL)
    for axis, size in enumerate(sizes[: len(block.shape)]):
        if size > 1 and block.shape[axis] != 1:
            starts_a_run = apply(apply(_positions(context, block, axis), "%", size), "==", 0)
            holds = apply(holds, "&", apply(starts_a_run, "|", _follows(context, block, axis, step)))
    return holds
