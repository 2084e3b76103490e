"""The types of literals, the promotion of operands to one type, and casts."""

from __future__ import annotations

import math

from tritonlint.core.graph.dtypes import ANY, BF16, BOOL, FP16, FP32, FP64, I32, I64, U32, U64, DType
from tritonlint.core.language.context import Context
from tritonlint.core.language.refusals import Refused
from tritonlint.core.language.values import Block, Pointer, Tensor, Unsupported, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Term, flags, interval

_KIND_ORDER = {"bool": 0, "int": 1, "uint": 1, "float": 2}
_FIRST_CAPABILITY_WITH_FP8E4NV = 89


def literal_type(value: Value) -> DType:
    """Returns the type that Triton gives a constexpr number on its own."""
    if type(value) is int and I32.low <= value <= I32.high:
        return I32
    if isinstance(value, bool) or (isinstance(value, Term) and build.is_test(value)):
        return BOOL
    if isinstance(value, float):
        fits_float32 = not math.isfinite(value) or value == 0 or 2.0**-126 <= abs(value) < 3.4028235e38
        return FP32 if fits_float32 else FP64
    if isinstance(value, int | Term) and not flags(value) & OPAQUE:
        low, high = interval(value)
        for dtype in (I32, U32, I64, U64):
            if dtype.low <= low and high <= dtype.high:
                return FP32 if isinstance(low, float) else dtype
    raise Unsupported


def type_of(value: Value) -> DType:
    return value.dtype if isinstance(value, Block) else literal_type(value)


def constant(context: Context, value: Value, dtype: DType, is_operand: bool = False) -> Block:
    if not isinstance(value, (int, float, Term)):
        raise Unsupported
    if isinstance(value, float) and value == 0 and context.dialect.drops_sign_of_zero:
        value = 0.0
    return Block(dtype, (), context.arithmetic.constant(value, dtype, is_operand))


def to_block(context: Context, value: Value) -> Block:
    return value if isinstance(value, Block) else constant(context, value, literal_type(value))


def to_tensor(context: Context, value: Value) -> Tensor:
    return value if isinstance(value, Pointer) else to_block(context, value)


def promoted(
    context: Context, a: DType, b: DType, a_is_weak: bool = False, b_is_weak: bool = False, divides: bool = False
) -> DType:
    """Returns the type in which two operands are combined. A weak one is a literal, which defers to a tensor."""
    if a is ANY or b is ANY:
        return ANY
    if a_is_weak != b_is_weak:
        literal, tensor = (a, b) if a_is_weak else (b, a)
        if _KIND_ORDER[literal.kind] <= _KIND_ORDER[tensor.kind]:
            return FP32 if divides and tensor in (FP16, BF16) else tensor
    if a.is_integer and b.is_integer:
        if (a.kind == "int") == (b.kind == "int"):
            return a if a.bits > b.bits else b
        if divides:
            context.refuse(f"Triton does not divide {a} by {b}: their signedness differs")
        signed, unsigned = (a, b) if a.kind == "int" else (b, a)
        return unsigned if unsigned.bits >= signed.bits else signed
    for dtype in (FP64, FP32, FP16):
        if dtype in (a, b):
            return FP32 if divides and dtype is FP16 else dtype
    if BF16 in (a, b):
        return BF16 if a is b and not divides else FP32
    if a.is_fp8 and b.is_fp8:
        return a if a is b else FP16
    context.refuse(f"Triton has no arithmetic between {a} and {b}")


def unified(context: Context, a: Value, b: Value, weak: bool = True, divides: bool = False) -> tuple[Block, Block]:
    """Returns two operands in their common type. With `weak`, a literal takes the tensor's where Triton lets it."""
    if isinstance(a, Block) and isinstance(b, Block) and a.dtype is b.dtype and (not divides or a.dtype.is_integer):
        return a, b
    # An index and a literal that fits it are frequent, and combine alike in every release.
    if isinstance(a, Block) and type(b) is int and a.dtype in (I32, I64) and I32.low <= b <= I32.high:
        return a, constant(context, b, a.dtype)
    if isinstance(b, Block) and type(a) is int and b.dtype in (I32, I64) and I32.low <= a <= I32.high:
        return constant(context, a, b.dtype), b
    weak = weak and context.dialect.literals_take_tensor_type
    a_is_weak, b_is_weak = weak and not isinstance(a, Block), weak and not isinstance(b, Block)
    dtype = promoted(context, type_of(a), type_of(b), a_is_weak, b_is_weak, divides)
    return _operand(context, a, a_is_weak, dtype), _operand(context, b, b_is_weak, dtype)


def _operand(context: Context, value: Value, is_weak: bool, dtype: DType) -> Block:
    if not is_weak:
        return cast(context, value, dtype)
    if isinstance(value, int) and dtype.is_integer and not dtype.low <= value <= dtype.high:
        if value < 0 and dtype.kind == "uint" and context.all_refuse(lambda release: release.refuses_negative_unsigned):
            context.refuse(f"Triton does not combine the negative literal {value} with {dtype}")
        if context.all_refuse(lambda release: release.refuses_large_literals):
            kind = Refused.LITERAL if dtype.bits >= 32 else Refused.OPERATION
            context.refuse(f"the literal {value} does not fit the {dtype} that it meets, and Triton refuses it", kind)
    return constant(context, value, dtype, is_operand=True)


def require_supported(context: Context, dtype: DType) -> None:
    """Refuses an 8-bit float type that the recorded GPU does not have."""
    if not dtype.is_fp8 or context.meta.device_type != "cuda":
        return
    if dtype.name in ("fp8e4b8", "fp8e5b16"):
        context.refuse(f"{dtype} is a type of AMD's, which Triton refuses on an NVIDIA GPU")
    capability = context.meta.capability
    if dtype.name == "fp8e4nv" and isinstance(capability, int) and capability < _FIRST_CAPABILITY_WITH_FP8E4NV:
        context.refuse(f"{dtype} needs compute capability 8.9, and the recorded GPU has {capability / 10}")


def cast(context: Context, value: Value, dtype: DType, is_explicit: bool = False) -> Block:
    """Converts a block or a constexpr number. `is_explicit` says that the kernel asks for it with `.to`."""
    block = value if isinstance(value, Block) else to_block(context, value)
    source = block.dtype
    if source is dtype:
        return block
    if (dtype.is_fp8 or source.is_fp8) and ANY not in (source, dtype):
        require_supported(context, dtype)
        if source.is_integer or dtype.is_integer or (FP64 in (source, dtype) and context.meta.device_type == "cuda"):
            context.refuse(f"Triton cannot cast {source} to {dtype}; go through float32")
    return Block(dtype, block.shape, context.arithmetic.cast(block, dtype, is_explicit))


def bitcast(context: Context, block: Block, dtype: DType) -> Block:
    source = block.dtype
    if source is dtype:
        return block
    if ANY not in (source, dtype) and source.bits != dtype.bits:
        context.refuse(f"{source} cannot be bitcast to {dtype}: {source.bits} bits are not {dtype.bits}")
    return Block(dtype, block.shape, context.arithmetic.bitcast(block, dtype))
