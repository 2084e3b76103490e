"""Python's operators on a kernel's values, and `tl.where`."""

from __future__ import annotations

from tritonlint.core.graph.dtypes import ANY, BOOL, FP32, U32
from tritonlint.core.language import casts, constexprs, shapes
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import (
    INDEX,
    UNKNOWN,
    Block,
    Named,
    Pointer,
    Tensor,
    Unsupported,
    Value,
    base_of,
    like,
)
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Term

_ON_FLOATS = frozenset({"+", "-", "*", "/", "%"})
_DIVISIONS = frozenset({"/", "//", "%"})


def binary(context: Context, op: str, a: Value, b: Value) -> Value:
    """Applies a binary operator or a comparison to any two values."""
    if isinstance(a, Block) and isinstance(b, Block):
        return on_blocks(context, op, a, b)
    if op in ("is", "is not") and (a is None or b is None):
        other = b if a is None else a
        if isinstance(other, Block) or base_of(other):
            return op == "is not"
    if isinstance(a, Pointer):
        return offset_pointer(context, op, a, b)
    if isinstance(b, Pointer) and op == "+":
        return offset_pointer(context, op, b, a)
    if isinstance(a, Block) or isinstance(b, Block):
        return on_blocks(context, op, a, b)
    return constexprs.binary(context, op, a, b)


def on_blocks(context: Context, op: str, a: Value, b: Value) -> Block:
    """Applies a binary operator or a comparison at run time. Either operand may be a constexpr number."""
    if op in constexprs.COMPARISONS:
        left, right = casts.unified(context, a, b, weak=context.dialect.comparisons_take_tensor_type)
        if left.shape != right.shape:
            left, right = shapes.broadcast(context, left, right)
        return Block(BOOL, left.shape, context.arithmetic.compare(op, left, right))
    if op in ("is", "is not", "in", "not in"):
        raise Unsupported
    if op in ("**", "@"):
        context.refuse(f"Triton has no `{op}` on tensors")
    left, right = casts.unified(context, a, b, divides=op in _DIVISIONS)
    if op == "/" and left.dtype.is_integer:
        left, right = casts.cast(context, left, FP32), casts.cast(context, right, FP32)
    if left.dtype.kind == "float" and op not in _ON_FLOATS:
        context.refuse(f"Triton has no `{op}` on {left.dtype}")
    return combined(context, op, left, right)


def combined(context: Context, op: str, a: Block, b: Block) -> Block:
    """Applies one of the builder's binary operations to two blocks of one type."""
    if a.shape != b.shape:
        a, b = shapes.broadcast(context, a, b)
    if op.endswith("_nan") and a.dtype.is_integer:
        op = op.removesuffix("_nan")
    return Block(a.dtype, a.shape, context.arithmetic.binary(op, a, b))


def offset_pointer(context: Context, op: str, pointer: Pointer, offset: Value) -> Pointer:
    if op in ("+", "-") and isinstance(offset, Pointer):
        context.refuse(f"Triton has no `{op}` between pointers")
    if op in ("*", "/", "//", "%"):
        context.refuse(f"Triton has no `{op}` on a pointer")
    if op not in ("+", "-"):
        raise Unsupported
    if offset is UNKNOWN or isinstance(offset, Named) or pointer.shape is None:
        # It still points into its buffer, which is worth knowing.
        anywhere = Block(INDEX, (), context.arithmetic.unknown(INDEX, (), "a value that is not modelled"))
        return Pointer(pointer.dtype, None, context.memory.add_offset(pointer, anywhere))
    step = casts.to_block(context, unary(context, "-", offset) if op == "-" else offset)
    if step.dtype.kind == "float":
        context.refuse(f"a pointer is offset by a {step.dtype}; offsets must be integers")
    shape = shapes.common_shape(context, pointer, step)
    if step.dtype is ANY:
        step = Block(INDEX, shape, context.arithmetic.unknown(INDEX, shape, "a value of unknown type"))
    if pointer.shape != shape:
        pointer = shapes.expanded(context, pointer, shape)
    if step.shape != shape:
        step = shapes.expanded(context, step, shape)
    as_signed = step.dtype is U32 and not context.dialect.zero_extends_offsets
    return Pointer(pointer.dtype, shape, context.memory.add_offset(pointer, step, as_signed))


def unary(context: Context, op: str, value: Value) -> Value:
    if op == "+":
        return value
    if not isinstance(value, Block):
        return _unary_of_constexpr(op, value)
    if op == "-" and not (value.dtype.kind == "float" and context.dialect.negates_zero):
        return on_blocks(context, "-", casts.constant(context, 0, value.dtype), value)
    if op == "-":
        return Block(value.dtype, value.shape, context.arithmetic.unary("-", value))
    block = casts.cast(context, value, BOOL) if op == "not" else value
    if block.dtype is ANY:
        raise Unsupported
    if not block.dtype.is_integer:
        context.refuse(f"Triton has no `~` on {block.dtype}")
    return Block(block.dtype, block.shape, context.arithmetic.unary("~", block))


def _unary_of_constexpr(op: str, value: Value) -> Value:
    if op == "not" and (value is None or isinstance(value, int | float | str | tuple)):
        return not value
    if op == "-" and isinstance(value, int | float):
        return -value
    if op == "~" and isinstance(value, int):
        return ~int(value)
    if op != "~" and isinstance(value, Term):
        return build.eq(value, 0) if op == "not" else build.sub(0, value)
    raise Unsupported


def where(context: Context, condition: Value, x: Value, y: Value) -> Tensor:
    test = casts.cast(context, condition, BOOL)
    sides: tuple[Tensor, Tensor]
    sides = (x, y) if isinstance(x, Pointer) and isinstance(y, Pointer) else casts.unified(context, x, y)
    shape = shapes.common_shape(context, test, *sides)
    test = test if test.shape == shape else shapes.expanded(context, test, shape)
    a, b = [side if side.shape == shape else shapes.expanded(context, side, shape) for side in sides]
    return like(a, shape, context.arithmetic.select(test, a, b))
