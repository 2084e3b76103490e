"""Computes the common elementwise operators, which `mode="lite"` leaves to torch.

Each function takes its operator's arguments in the order of the schema, for any overload and in place too. Floats come
as float64, and the wrapper's assert says which type the result has.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tritonlint.core.language.library.operations import OPERATIONS
from tritonlint.values.evaluate.numbers import Array

_AS_IN_LIBDEVICE = (
    "acos acosh asin asinh atan atan2 atanh copysign cos cosh erf erfc exp exp2 expm1 hypot log log10 log1p log2 rsqrt "
    "sigmoid sin sinh sqrt tan tanh"
)


def _of_floats(name: str) -> Callable[..., Array]:
    rule = OPERATIONS[name].value_rule
    assert rule is not None
    return lambda *operands: np.asarray(rule(np, *(np.asarray(operand, np.float64) for operand in operands)))


def _is_float(*operands: Any) -> bool:
    return any(np.asarray(operand).dtype.kind == "f" for operand in operands)


def _to_whole(ufunc: np.ufunc) -> Callable[..., Array]:
    def apply(x: Array, *options: object) -> Array:
        if options:
            raise ValueError("rounding to decimals is not modelled")
        return ufunc(x) if _is_float(x) else x

    return apply


def _scaled(x: Any, factor: Any) -> Any:
    """Leaves a boolean one where the factor is the default."""
    return x if factor == 1 and not isinstance(factor, float) else x * factor


def _dividing(ufunc: Callable[[Any, Any], Array]) -> Callable[..., Array]:
    def apply(a: Any, b: Any) -> Array:
        quotient = ufunc(a, b)
        if _is_float(a, b):
            return quotient
        return np.ma.masked_array(quotient, np.broadcast_to(np.equal(b, 0), np.shape(quotient)))

    return apply


def _divided(a: Any, b: Any, rounding_mode: str | None = None) -> Array:
    if rounding_mode is None:
        return np.asarray(np.true_divide(a, b, dtype=np.float64))
    if rounding_mode == "floor":
        return _dividing(np.floor_divide)(a, b)
    return np.trunc(a / b) if _is_float(a, b) else _dividing(lambda a, b: (a - np.fmod(a, b)) // b)(a, b)


def _clamped(x: Array, least: Any, most: Any) -> Array:
    raised = x if least is None else np.maximum(x, least)
    return raised if most is None else np.minimum(raised, most)


def _gelu(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        return np.asarray(x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * (1 + _of_floats("erf")(x / math.sqrt(2))))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_floats(name) for name in _AS_IN_LIBDEVICE.split()},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "mul")},
    **{name: getattr(np, name) for name in ("abs", "maximum", "minimum", "fmax", "fmin", "isinf", "isnan", "where")},
    **{f"logical_{name}": getattr(np, f"logical_{name}") for name in ("and", "or", "xor", "not")},
    **{f"bitwise_{name}": getattr(np, f"bitwise_{name}") for name in ("and", "or", "xor", "not")},
    **{name: _to_whole(getattr(np, name)) for name in ("floor", "ceil", "trunc")},
    "round": _to_whole(np.rint),
    "add": lambda a, b, alpha: a + _scaled(b, alpha),
    "sub": lambda a, b, alpha: a - _scaled(b, alpha),
    "div": _divided,
    "floor_divide": _dividing(np.floor_divide),
    "fmod": _dividing(np.fmod),
    "remainder": _dividing(np.remainder),
    "reciprocal": lambda x: _divided(1, x),
    "pow": np.power,
    "clamp": _clamped,
    "clamp_min": np.maximum,
    "clamp_max": np.minimum,
    "hardtanh": _clamped,
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * _of_floats("sigmoid")(x),
    "gelu": _gelu,
    "masked_fill": lambda x, mask, value: np.where(mask, value, x),
}
