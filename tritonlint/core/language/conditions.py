"""The truth of a test, and the value that a variable has where two paths meet."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.language import casts, operators
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    BlockPointer,
    Class,
    Condition,
    Helper,
    Pointer,
    TensorDescriptor,
    Unsupported,
    Value,
    is_constexpr_number,
    with_items,
)
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Term


def truth(context: Context, test: Value) -> Condition:
    """Returns the condition that a value stands for in an `if` or a `while`."""
    if test is None or isinstance(test, (int, float, str, tuple, DType, Helper, Class)):
        return bool(test)
    with suppress(Unsupported):
        if isinstance(test, Term):
            casts.literal_type(test)  # which fails for a term that is not modelled
            return as_condition(build.negate(build.eq(test, 0)))
        if isinstance(test, Block):
            if any(isinstance(extent, int) and extent > 1 for extent in test.shape):
                context.refuse("a block is used as a condition; choose element by element with `tl.where`")
            block = casts.cast(context, test, BOOL)
            scalar = Block(BOOL, (), context.layout.reshape(block, ())) if set(block.shape) == {1} else block
            decided = context.control.truth(scalar)
            return Block(BOOL, (), scalar.handle) if decided is None else decided
    return context.control.unknown_condition()


def as_condition(test: Expr) -> bool | Term:
    return test if isinstance(test, Term) else bool(test)


def merged(context: Context, condition: Condition, a: Value, b: Value) -> Value:
    """Returns `a` where the condition holds and `b` elsewhere, or UNKNOWN if no one value can stand for both."""
    if a is b or (type(a) is type(b) and isinstance(a, (Block, Pointer, int, float, str)) and a == b):
        return a
    try:
        return _merged(context, condition, a, b)
    except Unsupported:
        return UNKNOWN


def _merged(context: Context, condition: Condition, a: Value, b: Value) -> Value:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return with_items(a, [merged(context, condition, x, y) for x, y in zip(a, b, strict=True)])
    if isinstance(a, (int, Term)) and isinstance(b, (int, Term)) and not isinstance(condition, Block):
        return build.where(condition, a, b)
    if isinstance(a, TensorDescriptor) and isinstance(b, TensorDescriptor):
        return _merged_descriptors(context, condition, a, b)
    if isinstance(a, BlockPointer) and isinstance(b, BlockPointer):
        tensor = _merged_descriptors(context, condition, a.tensor, b.tensor)
        return BlockPointer(tensor, _merged_indices(context, condition, a.offsets, b.offsets))
    a, b = (casts.to_block(context, side) if is_constexpr_number(side) else side for side in (a, b))
    if not isinstance(a, (Block, Pointer)) or not isinstance(b, type(a)):
        raise Unsupported
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        raise Unsupported
    return operators.where(context, condition, a, b)


def _merged_descriptors(
    context: Context, condition: Condition, a: TensorDescriptor, b: TensorDescriptor
) -> TensorDescriptor:
    base = merged(context, condition, a.base, b.base)
    if not isinstance(base, Pointer) or a.block_shape != b.block_shape or repr(a.padding) != repr(b.padding):
        raise Unsupported
    sizes = _merged_indices(context, condition, a.sizes, b.sizes)
    return replace(a, base=base, sizes=sizes, strides=_merged_indices(context, condition, a.strides, b.strides))


def _merged_indices(
    context: Context, condition: Condition, a: tuple[Block, ...], b: tuple[Block, ...]
) -> tuple[Block, ...]:
    if len(a) != len(b):
        raise Unsupported
    return tuple(casts.to_block(context, merged(context, condition, x, y)) for x, y in zip(a, b, strict=True))
