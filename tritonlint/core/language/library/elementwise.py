"""Functions that work lane by lane: casts, arithmetic, the mathematical functions and inline assembly."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial, reduce
from operator import attrgetter

from tritonlint.core.graph.dtypes import ANY, BF16, BOOL, FP32, FP64, I32, I64, DType
from tritonlint.core.language import calls, casts, operators, shapes
from tritonlint.core.language.builder import Assembly
from tritonlint.core.language.context import Context
from tritonlint.core.language.dialect import Dialect, Version
from tritonlint.core.language.library.operations import OPERATIONS, TypeRule
from tritonlint.core.language.library.table import Table, as_dtype, as_flag, other_options
from tritonlint.core.language.values import Block, Named, Pointer, PointerType, Tensor, Unsupported, Value

TL = Table("tl")
MATH = Table("")  # what `tl`, `tl.math` and `libdevice` all have
_MEMORY_INSTRUCTION = re.compile(r"[\[]|\b(?:ld|ldu|st|atom|red|cp|multimem)\.|load|store|atomic|ds_read|ds_write")

TL.add("where", operators.where)


@TL.entry()
def to_tensor(context: Context, x: Value) -> Tensor:
    return casts.to_tensor(context, x)


@TL.entry("cast", "tensor.to")
def cast(
    context: Context,
    input: Value,
    dtype: Value,
    fp_downcast_rounding: Value = None,
    bitcast: Value = False,
    **options: Value,
) -> Tensor:
    other_options(context, options)
    if isinstance(dtype, PointerType):
        shape = shapes.shape_of(input) if isinstance(input, Block) else _as_pointer(input).shape
        return Pointer(dtype.element, shape, context.memory.as_pointer(casts.to_tensor(context, input), dtype.element))
    wanted = as_dtype(dtype)
    if isinstance(input, Pointer):
        if not wanted.is_integer:
            raise Unsupported
        return Block(wanted, shapes.shape_of(input), context.memory.as_integer(input, wanted))
    # Before Triton 3.0, `bitcast` was the second parameter.
    if as_flag(bitcast) or fp_downcast_rounding is True:
        return casts.bitcast(context, casts.to_block(context, input), wanted)
    if fp_downcast_rounding not in (None, False, "rtne"):
        context.policy.give_up("a cast that does not round to the nearest")
    return casts.cast(context, input, wanted, is_explicit=True)


def _as_pointer(value: Value) -> Pointer:
    if not isinstance(value, Pointer):
        raise Unsupported
    return value


def _operator(op: str, context: Context, x: Value, y: Value, sanitize_overflow: Value = True) -> Value:
    return operators.binary(context, op, x, y)


def _logical(op: str, context: Context, x: Value, y: Value) -> Block:
    return operators.combined(context, op, casts.cast(context, x, BOOL), casts.cast(context, y, BOOL))


TL.add("add", partial(_operator, "+"))
TL.add("sub", partial(_operator, "-"))
TL.add("mul", partial(_operator, "*"))
TL.add("tensor.logical_and", partial(_logical, "&"))
TL.add("tensor.logical_or", partial(_logical, "|"))


@TL.entry()
def cdiv(context: Context, x: Value, div: Value) -> Value:
    rounded_up = operators.binary(context, "+", x, operators.binary(context, "-", div, 1))
    return operators.binary(context, "//", rounded_up, div)


def extreme(op: str, context: Context, x: Value, y: Value, propagate_nan: Value = None) -> Block:
    """Computes `min` or `max`. Up to Triton 3.8 a literal keeps its own type, and bfloat16 becomes float32."""
    if propagate_nan == Named("tl.PropagateNan.ALL"):
        op += "_nan"
    elif propagate_nan not in (None, Named("tl.PropagateNan.NONE")):
        context.policy.give_up("this `propagate_nan`")
    if isinstance(x, Block) and isinstance(y, Block) and x.dtype is y.dtype is not BF16:
        return operators.combined(context, op, x, y)
    if context.dialect.oldest >= (3, 9):
        return operators.combined(context, op, *casts.unified(context, x, y))
    a, b = casts.type_of(x), casts.type_of(y)

    def result_in(release: Version) -> DType:
        if release >= (3, 9):
            return casts.promoted(context, a, b, not isinstance(x, Block), not isinstance(y, Block))
        return casts.promoted(context, FP32 if a is BF16 else a, FP32 if b is BF16 else b)

    dtype = context.agreed(result_in)
    return operators.combined(context, op, casts.cast(context, x, dtype), casts.cast(context, y, dtype))


TL.add("minimum", partial(extreme, "min"))
TL.add("maximum", partial(extreme, "max"))


@TL.entry()
def clamp(context: Context, x: Value, min: Value, max: Value, propagate_nan: Value = None) -> Block:
    return extreme("min", context, extreme("max", context, x, min, propagate_nan), max, propagate_nan)


def _high_product(context: Context, x: Value, y: Value) -> Block:
    a, b = casts.unified(context, x, y, weak=False)
    if a.dtype.kind == "float" or a.dtype.bits in (1, 8, 16):
        raise Unsupported
    return operators.combined(context, "umulhi", a, b)


def math(name: str, is_libdevice: bool, context: Context, *args: Value, **options: Value) -> Block:
    """Applies an entry of OPERATIONS."""
    operation = OPERATIONS[name]
    # Triton calls the operands x, y and z. Any other keyword asks for a way of rounding.
    operands = [*args, *(options.pop(key) for key in "xyz"[len(args) :] if key in options)]
    if name == "fdiv" and len(operands) == 3:
        options["ieee_rounding"] = operands.pop()
    if len(operands) != operation.operands:
        raise Unsupported
    if options:
        context.policy.hint(name, tuple(operands), tuple(options.items()))
    blocks = shapes.broadcast(context, *(casts.to_block(context, operand) for operand in operands))
    dtype = _result_type(context, name, is_libdevice, [block.dtype for block in blocks])
    return Block(dtype, blocks[0].shape, context.arithmetic.math(name, blocks, dtype))


def _result_type(context: Context, name: str, is_libdevice: bool, given: list[DType]) -> DType:
    """Applies a function's type rule, and refuses the operands that every release of the dialect refuses."""
    rule, strict = OPERATIONS[name].type_rule, attrgetter("checks_operand_types")
    if rule is TypeRule.FLOAT:
        dtype = reduce(partial(casts.promoted, context), given)
        if is_libdevice or name != "fma":
            _require_floats(context, name, [dtype], None if is_libdevice else attrgetter("checks_math_types"))
            has_integer_power = name == "pow" and given[1] is I32
            _require_floats(context, name, given[:1] if has_integer_power else given, strict, is_libdevice)
        return dtype
    if rule is TypeRule.FIRST:
        if name == "sigmoid":
            _require_floats(context, name, given, strict)
        has_other_exponent = name == "ldexp" and given[1] not in (I32, ANY)
        if has_other_exponent and context.meta.device_type == "cuda" and context.all_refuse(strict):
            context.refuse(f"ldexp takes an int32 exponent, not {given[1]}")
        return given[0]
    _require_floats(context, name, given, None if name in ("llrint", "ilogb") else strict)
    if rule is TypeRule.PREDICATE:
        return context.agreed(lambda release: BOOL if release >= (3, 6) else ANY)
    return I64 if rule is TypeRule.INT64 else I32


def _require_floats(
    context: Context, name: str, given: list[DType], checks: Callable[[Dialect], bool] | None, is_libdevice: bool = True
) -> None:
    """`checks` tells whether a release checks this. With None, all do."""
    allowed = (FP32,) if name.endswith("_rn") and not is_libdevice else (FP32, FP64)
    if ANY in given or not context.meta.may_be_cuda:
        return
    is_wrong = any(dtype not in allowed for dtype in given) or (is_libdevice and len(set(given)) > 1)
    if is_wrong and (checks is None or context.all_refuse(checks)):
        takes = " or ".join(map(str, allowed)) + (", all operands alike" if len(given) > 1 else "")
        context.refuse(f"{name} takes {takes}, not {' and '.join(map(str, given))}")


for _module in ("tl", "tl.math", "libdevice"):
    for _name in OPERATIONS:
        MATH.add(f"{_module}.{_name}", partial(math, _name, _module == "libdevice"))
    MATH.add(f"{_module}.umulhi", _high_product)
# In `tl` itself, these two are reductions.
for _module in ("tl.math", "libdevice"):
    MATH.add(f"{_module}.min", partial(extreme, "min"))
    MATH.add(f"{_module}.max", partial(extreme, "max"))


@TL.entry()
def inline_asm_elementwise(
    context: Context,
    asm: Value,
    constraints: Value,
    args: Value,
    dtype: Value,
    is_pure: Value = None,
    pack: Value = None,
) -> Value:
    if not isinstance(asm, str) or _MEMORY_INSTRUCTION.search(asm) or calls.pointers_in(context, args, only_sure=True):
        calls.note_unknown_accesses(context, "inline_asm_elementwise", args, "inline assembly is not modelled")
    operands = shapes.broadcast(context, *(casts.to_tensor(context, arg) for arg in shapes.unpacked(args)))
    shape = shapes.common_shape(context, *operands)
    dtypes = list(map(as_dtype, shapes.unpacked(dtype)))
    handles = context.arithmetic.assembly(Assembly(asm, constraints, is_pure, pack), operands, dtypes)
    results = tuple(Block(element, shape, handle) for element, handle in zip(dtypes, handles, strict=True))
    return results if isinstance(dtype, tuple) else results[0]
