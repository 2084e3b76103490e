"""Mathematical functions, of `tl`, `tl.math` and `libdevice`."""

from __future__ import annotations

from functools import reduce
from typing import Any

from ..graph.dtypes import ANY, FP32, FP64, I32, DType
from ..prove.terms import make, opaque
from . import casts, operators, shapes
from .state import State
from .values import Tile, Unsupported

_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "nearbyint": "round", "rint": "round"}
# These take and give float32 or float64, all operands alike.
FLOAT_FUNCTIONS = frozenset({
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "copysign", "cos", "cosh", "cospi",
    "cyl_bessel_i0", "cyl_bessel_i1", "div_rn", "erf", "erfc", "erfcinv", "erfcx", "erfinv", "exp", "exp10", "exp2",
    "expm1", "fma", "fmod", "hypot", "j0", "j1", "lgamma", "log", "log10", "log1p", "log2", "nextafter", "pow",
    "remainder", "round", "rsqrt", "sin", "sinh", "sinpi", "sqrt", "sqrt_rn", "tan", "tanh", "tgamma", "y0", "y1",
    *_ROUNDINGS,
})  # fmt: skip
# Their result is a bool in some releases and an int32 in others.
PREDICATES = frozenset({"isnan", "isinf", "signbit", "isfinited", "finitef"})


def _require_floats(state: State, name: str, given: list[DType], is_libdevice: bool = True) -> None:
    allowed = (FP32,) if name.endswith("_rn") and not is_libdevice else (FP32, FP64)
    if ANY in given or not state.meta.may_be_cuda:
        return
    if any(dtype not in allowed for dtype in given) or (is_libdevice and len(set(given)) > 1):
        takes = " or ".join(map(str, allowed)) + (", all operands alike" if len(given) > 1 else "")
        state.refuse(f"{name} takes {takes}, not {' and '.join(map(str, given))}")


def float_function(state: State, name: str, is_libdevice: bool, *args: Any) -> Tile:
    shape, tensors = shapes.broadcast(state, *map(casts.to_tensor, args))
    dtype: DType = reduce(
        lambda a, b: casts.promoted(state, a, False, b, False, False), (each.dtype for each in tensors)
    )
    if is_libdevice or (state.dialect.oldest >= (3, 0) and name != "fma"):
        _require_floats(state, name, [dtype])
        if state.dialect.checks_operand_types:
            given = [each.dtype for each in tensors]
            _require_floats(state, name, given[:1] if name == "pow" and given[1:] == [I32] else given, is_libdevice)
    terms = [each.term for each in tensors]
    if dtype in (FP32, FP64):
        if name in _ROUNDINGS:
            return Tile(dtype, shape, make("float", make(_ROUNDINGS[name], terms[0]), dtype.bits))
        if name == "sqrt_rn" or (name == "sqrt" and dtype is FP64):
            return Tile(dtype, shape, make("sqrt", terms[0], dtype.bits))
        if name == "div_rn" and len(terms) == 2:
            return Tile(dtype, shape, make("fdiv", *terms, dtype.bits))
    return state.data(dtype, shape, name, *terms)


def ldexp(state: State, x: Any, exponent: Any) -> Tile:
    power = casts.to_tensor(exponent).dtype
    if state.dialect.checks_operand_types and power not in (I32, ANY) and state.meta.device_type == "cuda":
        state.refuse(f"ldexp takes an int32 exponent, not {power}")
    return same_type(state, "unknown", x, exponent)


def sigmoid(state: State, x: Any) -> Tile:
    if state.dialect.checks_operand_types:
        _require_floats(state, "sigmoid", [casts.to_tensor(x).dtype])
    return same_type(state, "sigmoid", x)


def predicate(state: State, name: str, value: Any) -> Tile:
    if state.dialect.checks_operand_types:
        _require_floats(state, name, [casts.to_tensor(value).dtype])
    return Tile(ANY, shapes.shape_of(value), opaque("unknown"))


def absolute(state: State, x: Any) -> Tile:
    value = casts.to_tensor(x)
    return state.tensor(value.dtype, value.shape, make("abs", casts.observed(state, value)))


def extreme(state: State, op: str, x: Any, y: Any, *_: Any, **__: Any) -> Any:
    return operators.binary(state, op, casts.to_tensor(x), y)


def builtin_extreme(state: State, op: str, *values: Any, **_: Any) -> Any:
    if len(values) < 2:
        raise Unsupported
    return reduce(lambda a, b: operators.binary(state, op, a, b), values)


def random(state: State, dtype: DType, seed: Any, offset: Any, *_: Any, **__: Any) -> Tile:
    shape, _ = shapes.broadcast(state, casts.to_tensor(seed), casts.to_tensor(offset))  # type: ignore[assignment]
    return state.data(dtype, shape, "unknown")


def same_type(state: State, name: str, *args: Any, **_: Any) -> Tile:
    shape, tensors = shapes.broadcast(state, *map(casts.to_tensor, args))
    return state.data(tensors[0].dtype, shape, name, *(each.term for each in tensors))
