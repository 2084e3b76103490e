"""C++'s operators, conversions and numeric functions over sizes. A result that is not known is None."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from tritonlint.core.graph.dtypes import BOOL, BY_SIGNATURE, BY_TRITON_NAME, FP32, FP64, I32, I64, U32, U64, DType
from tritonlint.core.graph.sizes import Size, compute, is_float, is_size
from tritonlint.readers.inductor import arithmetic

SCALAR_TYPES: dict[str, DType] = {
    **{f"{name}_t": dtype for name, dtype in BY_TRITON_NAME.items() if dtype.kind in ("int", "uint")},
    **{"int": I32, "unsigned": U32, "unsignedint": U32, "long": I64, "Long": I64, "longlong": I64, "size_t": U64},
    **{"float": FP32, "double": FP64, "bool": BOOL, "short": BY_SIGNATURE["i16"]},
}
_POINTER_TYPE = re.compile(r"CUdeviceptr|hipDeviceptr_t|.*\*")


def is_pointer_type(spelled: str) -> bool:
    return _POINTER_TYPE.fullmatch(spelled) is not None


def truth(value: object) -> Size:
    """Converts a number to a condition, as `if` does."""
    return value if arithmetic.is_condition(value) else arithmetic.binary("!=", value, 0)


def converted(size: Size, dtype: DType) -> Size:
    """Casts a number, which wraps if the type is a narrow integer."""
    if dtype is BOOL:
        return truth(size)
    if dtype.kind == "float":
        return compute("float", size, dtype.bits)
    size = compute("trunc", size)
    # Only counts of programs are unsigned. They stay exact, since a count that wraps is already past CUDA's limit.
    if dtype.bits == 64 or dtype is U32:
        return size
    return compute("add", compute("floormod", compute("sub", size, dtype.low), 2**dtype.bits), dtype.low)


def binary(operator: str, a: object, b: object) -> Size:
    if not (is_size(a) and is_size(b)):
        return None
    if operator in ("/", "%") and not (is_float(a) or is_float(b)):
        return compute("div" if operator == "/" else "mod", a, b)
    if operator in ("&&", "||"):
        return compute("and" if operator == "&&" else "or", truth(a), truth(b))
    return arithmetic.binary(operator, a, b)


def unary(operator: str, a: object) -> Size:
    return arithmetic.unary("not" if operator == "!" else operator, a)


def _pair(op: str) -> Callable[..., Size]:
    return lambda *sizes: compute(op, *sizes) if len(sizes) == 2 else None


def _extreme(name: str) -> Callable[..., Size]:
    function = arithmetic.FUNCTIONS[name]
    return lambda *sizes: function(*sizes[0]) if sizes and isinstance(sizes[0], list) else function(*sizes)


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Size]] = {
    **{name: arithmetic.FUNCTIONS[name] for name in ("floor", "ceil", "trunc", "abs", "sqrt", "align")},
    **{name: _extreme(name) for name in ("min", "max")},
    **dict.fromkeys(("lrint", "nearbyint"), arithmetic.FUNCTIONS["round"]),
    "div_floor_integer": _pair("floordiv"),
    "div_mod": _pair("floormod"),
    "pow": _pair("pow"),
    "infinity": lambda *_: math.inf,
    "quiet_NaN": lambda *_: math.nan,
    **dict.fromkeys(
        ("div_floor_floating", "log2", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan"),
        lambda *_: None,
    ),
}
