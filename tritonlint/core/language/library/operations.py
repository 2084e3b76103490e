"""The mathematical functions of `tl`, `tl.math` and `libdevice`. One entry has all the rules of one function.

The front end applies the type rule, the prover the range rule, and the evaluator the value rule.
A value rule is handed the numpy module and the operands' arrays, so that linting never imports numpy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple

from tritonlint.core.language.library import bessel

ValueRule = Callable[..., object]


class TypeRule(Enum):
    FLOAT = auto()  # takes and gives float32 or float64, all operands alike
    PREDICATE = auto()  # gives an int1, or an int32 in some releases before 3.6
    FIRST = auto()  # gives its first operand's type
    INT32 = auto()
    INT64 = auto()


class Operation(NamedTuple):
    type_rule: TypeRule
    value_rule: ValueRule | None  # None if the evaluator is to make up a smooth function in its place
    range_rule: str = ""  # the operation of `prove` that it is; empty if its result is opaque
    operands: int = 1


def _ufunc(name: str) -> ValueRule:
    return lambda np, *operands: getattr(np, name)(*operands)


def _lane_by_lane(function: Callable[[float], float], pole: float = math.inf) -> ValueRule:
    """Makes a value rule of a function that numpy lacks. `pole` is its value wherever Python raises an error."""

    def total(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return pole

    return lambda np, x: np.fromiter(map(total, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _erf(np: ModuleType, x: Any) -> Any:
    """Computes erf from the nearest point of a table, by three terms of its series there."""
    steps = np.rint(np.clip(np.nan_to_num(x), -6, 6) * 1024)
    point, table = steps / 1024, _erf_table(np)
    h = np.clip(x, -6, 6) - point
    series = h * (1 - h * (point - h * (2 * point * point - 1) / 3))
    return table[steps.astype(np.intp) + 6 * 1024] + 2 / math.sqrt(math.pi) * np.exp(-point * point) * series


@cache
def _erf_table(np: ModuleType) -> Any:
    return np.array([math.erf(step / 1024) for step in range(-6 * 1024, 6 * 1024 + 1)])


def _erfinv(x: float) -> float:
    from statistics import NormalDist

    return math.copysign(math.inf, x) if abs(x) == 1 else NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2)


def _erfcx(x: float) -> float:
    return math.exp(x * x) * math.erfc(x) if x < 25 else _erfcx_of_large(x)


def _erfcx_of_large(x: float) -> float:
    small = 1 / (2 * x * x)
    return (1 - small * (1 - 3 * small * (1 - 5 * small * (1 - 7 * small)))) / (x * math.sqrt(math.pi))


def _bessel(order: int) -> ValueRule:
    """Makes the rule of a modified Bessel function, from its series. Unlike numpy's, CUDA's is infinite at infinity."""

    def series(np: Any, x: Any) -> Any:
        term = total = (x / 2) ** order
        for step in range(1, 520):  # enough for every finite result
            term = term * (x / 2 / step) * (x / 2 / (step + order))
            total = total + term
            if not (abs(term) > 1e-17 * abs(total)).any():
                break
        return total

    return series


def _floating(value_rule: ValueRule | None, range_rule: str = "", operands: int = 1) -> Operation:
    return Operation(TypeRule.FLOAT, value_rule, range_rule, operands)


_AS_IN_NUMPY = "cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"

OPERATIONS: dict[str, Operation] = {
    **{name: _floating(_ufunc(name)) for name in _AS_IN_NUMPY.split()},
    **{f"a{name}": _floating(_ufunc(f"arc{name}")) for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    **{name: _floating(_ufunc(name), operands=2) for name in ("copysign", "fmod", "hypot")},
    "atan2": _floating(_ufunc("arctan2"), operands=2),
    **{name: _floating(_ufunc(name), name) for name in ("floor", "ceil", "trunc")},
    **dict.fromkeys(("nearbyint", "rint"), _floating(_ufunc("rint"), "round")),
    "round": _floating(lambda np, x: np.trunc(x + np.copysign(0.5, x))),
    **dict.fromkeys(("sqrt", "sqrt_rn"), _floating(_ufunc("sqrt"), "sqrt")),
    "rsqrt": _floating(lambda np, x: 1 / np.sqrt(x)),
    "div_rn": _floating(_ufunc("divide"), "fdiv", operands=2),
    "add_rn": _floating(_ufunc("add"), operands=2),
    "sub_rn": _floating(_ufunc("subtract"), operands=2),
    "mul_rn": _floating(_ufunc("multiply"), operands=2),
    "pow": _floating(_ufunc("power"), operands=2),
    "exp10": _floating(lambda np, x: 10**x),
    "fma": _floating(lambda np, x, y, z: x * y + z, operands=3),
    "remainder": _floating(lambda np, x, y: x - np.rint(x / y) * y, operands=2),
    "cospi": _floating(lambda np, x: np.cos(math.pi * x)),
    "sinpi": _floating(lambda np, x: np.sin(math.pi * x)),
    "erf": _floating(_erf),
    "erfc": _floating(_lane_by_lane(math.erfc)),
    "erfcx": _floating(_lane_by_lane(_erfcx)),
    "erfinv": _floating(_lane_by_lane(_erfinv, math.nan)),
    "erfcinv": _floating(_lane_by_lane(lambda x: _erfinv(1 - x), math.nan)),
    "lgamma": _floating(_lane_by_lane(math.lgamma)),
    "tgamma": _floating(_lane_by_lane(math.gamma)),
    "cyl_bessel_i0": _floating(_bessel(0)),
    "cyl_bessel_i1": _floating(_bessel(1)),
    # Its step is a rounding error, which evaluation does not keep.
    "nextafter": _floating(None, operands=2),
    **{f"j{order}": _floating(partial(bessel.first_kind, order)) for order in (0, 1)},
    **{f"y{order}": _floating(partial(bessel.second_kind, order)) for order in (0, 1)},
    **{name: Operation(TypeRule.PREDICATE, _ufunc(name)) for name in ("isnan", "isinf")},
    **dict.fromkeys(("isfinited", "finitef"), Operation(TypeRule.PREDICATE, _ufunc("isfinite"))),
    "abs": Operation(TypeRule.FIRST, _ufunc("abs"), "abs"),
    "sigmoid": Operation(TypeRule.FIRST, lambda np, x: 1 / (1 + np.exp(-x))),
    "fdiv": Operation(TypeRule.FIRST, _ufunc("divide"), operands=2),
    "ldexp": Operation(TypeRule.FIRST, lambda np, x, power: np.ldexp(x, power.astype(np.int32)), operands=2),
    "llrint": Operation(TypeRule.INT64, _ufunc("rint"), "round"),
    "signbit": Operation(TypeRule.INT32, _ufunc("signbit")),
    "ilogb": Operation(TypeRule.INT32, lambda np, x: np.frexp(x)[1] - 1),
}
