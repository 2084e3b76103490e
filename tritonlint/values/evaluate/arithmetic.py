"""Casts, Python's operators and the mathematical functions, on blocks. Their types are those of `kernel`."""

from __future__ import annotations

import math
import operator
import zlib
from collections.abc import Callable
from functools import reduce

import numpy as np

from tritonlint import limits
from tritonlint.analysis.symbolic import casts
from tritonlint.analysis.symbolic.values import Named
from tritonlint.core.graph.dtypes import BF16, BOOL, FP32, I32, I64, U32, DType
from tritonlint.core.language.operations import Operation, TypeRule
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.batch import Batch
from tritonlint.values.evaluate.blocks import Block, Pointers, Value, either, expect, if_any
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.layouts import aligned
from tritonlint.values.evaluate.numbers import Array

_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_PYTHON: dict[str, Callable[..., float]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_,
    "|": operator.or_, "^": operator.xor, "min": min, "max": max, **_COMPARISONS,
}  # fmt: skip
_EXTREMES = {"min": np.fmin, "max": np.fmax, "min with nan": np.minimum, "max with nan": np.maximum}
_ON_NUMBERS: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, **_EXTREMES}
_ON_FLOATS: dict[str, np.ufunc] = {**_ON_NUMBERS, "/": np.divide, "%": np.fmod}
_ON_INTEGERS: dict[str, np.ufunc] = {
    **_ON_NUMBERS, "&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor,
    "<<": np.left_shift, ">>": np.right_shift,
}  # fmt: skip
_ON_BOOLS: dict[str, np.ufunc] = {**_ON_INTEGERS, "+": np.bitwise_xor, "-": np.bitwise_xor}
_DIVISIONS = ("//", "%", "floor //", "floor %")
# A fraction with so many significant bits may be another constant, rounded to a 16-bit float.
_ROUNDED_TO_HALF = range(5, 12)


def constant(batch: Batch, value: Value, dtype: DType, rank: int = 0) -> Block:
    if not isinstance(value, int | float):
        raise Unevaluated("an operand is not modelled")
    if dtype.kind in ("int", "uint"):
        value = (int(value) - dtype.low) % 2**dtype.bits + dtype.low
    data = np.array(value, numbers.holder(dtype), ndmin=rank + 1)
    block = batch.settled(batch.block(dtype, (1,) * rank, data, None, ()))
    if batch.circumstances.noise and dtype.kind == "float" and math.isfinite(value) and value % 1:
        bits = float(value).as_integer_ratio()[0].bit_length()
        if bits in _ROUNDED_TO_HALF and abs(value) not in batch.circumstances.shared_literals:
            block.data = numbers.shaken(data, data != 0, 2.0 ** -max(bits, 8), batch.circumstances.noise)
    return block


def type_of(value: Value) -> DType:
    if not isinstance(value, Block | int | float):
        raise Unevaluated("an operand is not modelled")
    return value.dtype if isinstance(value, Block) else casts.literal_type(value)


def as_block(batch: Batch, value: Value) -> Block:
    return value if isinstance(value, Block) else constant(batch, value, type_of(value))


def cast(batch: Batch, given: Value, dtype: DType) -> Block:
    value = as_block(batch, given)
    if value.dtype is dtype:
        return value
    data = numbers.converted(value.data, dtype)
    if value.dtype.is_integer and not dtype.is_integer:
        # Every compiler rounds an integer alike, so this gets no noise.
        return batch.lanewise(dtype, value.shape, data if value.is_data else numbers.rounded(data, dtype), value)
    result = batch.lanewise(dtype, value.shape, data, value)
    return result if value.is_data else batch.settled(result)


def bitcast(batch: Batch, value: Block, dtype: DType) -> Block:
    if value.dtype.size != dtype.size:
        raise Unevaluated(f"{value.dtype} cannot be bitcast to {dtype}")
    if value.dtype is dtype:
        return value
    return batch.lanewise(dtype, value.shape, numbers.from_bits(numbers.to_bits(value.data, value.dtype), dtype), value)


def unified(batch: Batch, a: Value, b: Value, weak: bool = True, divides: bool = False) -> tuple[Block, Block]:
    """In their common type. With `weak`, a literal takes the block's type where Triton lets it."""
    if isinstance(a, Block) and isinstance(b, Block) and a.dtype is b.dtype and not divides:
        return a, b
    weak = weak and batch.dialect.literals_take_tensor_type
    literal = [weak and not isinstance(each, Block) for each in (a, b)]
    dtype = casts.promoted(batch, type_of(a), literal[0], type_of(b), literal[1], divides)
    rank = max(len(getattr(each, "shape", ())) for each in (a, b))
    left, right = (
        constant(batch, each, dtype, rank) if is_literal else cast(batch, each, dtype)
        for each, is_literal in zip((a, b), literal, strict=True)
    )
    return left, right


def binary(batch: Batch, op: str, a: Value, b: Value) -> Value:
    if op in ("is", "is not"):
        return (a is b) == (op == "is")
    if isinstance(a, Pointers) or isinstance(b, Pointers):
        return _offset(batch, op, a, b)
    if not isinstance(a, Block) and not isinstance(b, Block):
        return _constexpr(op, a, b)
    return blockwise(batch, op, a, b)


def blockwise(batch: Batch, op: str, a: Value, b: Value) -> Block:
    """`binary`, where one operand is a block and neither is a pointer."""
    weak = batch.dialect.comparisons_take_tensor_type if op in _COMPARISONS else op not in ("min", "max")
    shape, (x, y) = aligned(batch, *unified(batch, a, b, weak, op in ("/", *_DIVISIONS)))
    dtype = x.dtype
    if op in ("==", "!=") and dtype.kind == "int" and x.is_data and not y.is_data and y.data.size == 1:
        batch.circumstances.singled_out.setdefault(x.sources, y.data.item())
    if op in _COMPARISONS:
        return batch.lanewise(BOOL, shape, _COMPARISONS[op](x.data, y.data), x, y)
    if op == "/" and dtype.is_integer:
        dtype, x, y = FP32, cast(batch, x, FP32), cast(batch, y, FP32)
    if op in _DIVISIONS and dtype.kind in ("int", "uint"):
        result = batch.lanewise(dtype, shape, _divided(op, x.data, y.data), x, y)
        result.poison = either(result.poison, if_any(y.data == 0))
        return result
    table = _ON_BOOLS if dtype is BOOL else _ON_INTEGERS if dtype.is_integer else _ON_FLOATS
    if op not in table:
        raise Unevaluated(f"`{op}` on {dtype} is not modelled")
    dtype = FP32 if dtype is BF16 and op in ("min", "max") else dtype
    result = batch.lanewise(dtype, shape, table[op](x.data, y.data), x, y)
    if result.poison is not None and dtype.is_integer and (op in "&*" or (op == "|" and dtype is BOOL)):
        for each in (x, y):
            decides = each.data == (op == "|")
            result.poison = result.poison & ~(decides if each.poison is None else decides & ~each.poison)
    return result if op in _EXTREMES else batch.settled(result)


def _divided(op: str, a: Array, b: Array) -> Array:
    quotient = a // b
    if not op.startswith("floor") and min(a.min(), b.min()) < 0:
        quotient += (quotient * b != a) & ((a < 0) != (b < 0))
    return np.asarray(quotient if op.endswith("//") else a - quotient * b)


def _constexpr(op: str, a: Value, b: Value) -> int | float:
    if op in ("==", "!=") and all(
        each is None or isinstance(each, str | DType | int | float | tuple) for each in (a, b)
    ):
        return (a == b) == (op == "==")
    op = op.removeprefix("floor ").removesuffix(" with nan")
    if op not in _PYTHON or not isinstance(a, int | float) or not isinstance(b, int | float):
        raise Unevaluated(f"`{op}` on these constants is not modelled")
    if (op in ("**", "<<") and abs(b) > limits.INTEGER_BITS) or int(
        math.isfinite(a) and a
    ) >> 4 * limits.INTEGER_BITS > 0:
        raise Unevaluated("a constant is too large")
    return _PYTHON[op](a, b)


def _offset(batch: Batch, op: str, a: Value, b: Value) -> Pointers:
    pointer, step = (a, b) if isinstance(a, Pointers) else (expect(Pointers, b), a)
    if op not in ("+", "-") or (op == "-" and pointer is b) or not type_of(step).is_integer:
        raise Unevaluated(f"this `{op}` on a pointer is not modelled")
    step = as_block(batch, unary(batch, "-", step) if op == "-" else step)
    if step.dtype is U32 and not batch.dialect.zero_extends_offsets:
        step = cast(batch, step, I32)
    shape, (base, step) = aligned(batch, pointer.offset, step)
    total = np.add(base.data, step.data, dtype=np.int64, casting="unsafe")
    return Pointers(pointer.storage, pointer.dtype, batch.lanewise(I64, shape, total, base, step))


def unary(batch: Batch, op: str, value: Value) -> Value:
    if op == "+":
        return value
    if op == "not" and isinstance(value, int | float | str | None):
        return not value
    if isinstance(value, int | float):
        return -value if op == "-" else ~int(value)
    if not isinstance(value, Block):
        raise Unevaluated(f"this `{op}` is not modelled")
    if op == "-":
        return binary(batch, "-", constant(batch, 0, value.dtype), value)
    value = cast(batch, value, BOOL) if op == "not" else value
    return batch.lanewise(value.dtype, value.shape, ~value.data, value)


def where(batch: Batch, condition: Value, x: Value, y: Value) -> Block | Pointers:
    if isinstance(x, Pointers) and isinstance(y, Pointers):
        if (x.storage, x.dtype) != (y.storage, y.dtype):
            raise Unevaluated("a choice between two buffers is not modelled")
        return x._replace(offset=selected(batch, condition, x.offset, y.offset))
    return selected(batch, condition, x, y)


def selected(batch: Batch, condition: Value, then: Value, otherwise: Value) -> Block:
    """`where`, of numbers."""
    shape, (test, x, y) = aligned(batch, cast(batch, condition, BOOL), *unified(batch, then, otherwise))
    picks, poison = test.data, test.poison
    if x.poison is not None or y.poison is not None:
        poison = if_any(either(poison, np.where(picks, *(False if v.poison is None else v.poison for v in (x, y)))))
    data = x.data if picks.all() else np.where(picks, x.data, y.data)
    operands = [(test, None), (x, lambda needed: needed & picks), (y, lambda needed: needed & ~picks)]
    return batch.block(x.dtype, shape, data, poison, operands)


def extreme(batch: Batch, op: str, x: Value, y: Value, propagate_nan: Value = None) -> Value:
    keeps_nan = isinstance(propagate_nan, Named) and propagate_nan.path.endswith("ALL")
    return binary(batch, op + " with nan" * keeps_nan, as_block(batch, x), y)


def stand_in(batch: Batch, name: str, dtype: Value, *args: Value) -> Block:
    """Some smooth function of all its operands, for a pure one that is not modelled."""
    if not isinstance(dtype, DType) or dtype.kind != "float":
        raise Unevaluated(f"{name} is not evaluated")
    shape, blocks = aligned(batch, *(as_block(batch, each) for each in args))
    batch.circumstances.stand_ins.setdefault(name, batch.site)
    phase = zlib.crc32(name.encode(errors="replace")) % 1000
    return batch.computed(
        dtype, shape, np.sin(sum((each.data / (at + 1.3) for at, each in enumerate(blocks)), phase)), *blocks
    )


def function(batch: Batch, name: str, operation: Operation, *args: Value, **_: object) -> Block:
    if operation.value_rule is None:
        return stand_in(batch, name, type_of(args[0]), *args)
    shape, blocks = aligned(batch, *(as_block(batch, each) for each in args))
    rule, types = operation.type_rule, [each.dtype for each in blocks]
    dtype = {TypeRule.PREDICATE: BOOL, TypeRule.INT32: I32, TypeRule.INT64: I64}.get(rule, types[0])
    if rule is TypeRule.FLOAT:
        dtype = reduce(lambda a, b: casts.promoted(batch, a, False, b, False, False), types)
    arrays = [each.data if dtype.is_integer else numbers.converted(each.data, dtype) for each in blocks]
    return batch.computed(dtype, shape, np.asarray(operation.value_rule(np, *arrays)), *blocks)
