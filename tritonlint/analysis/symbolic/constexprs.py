"""What Triton leaves to Python: operators on values that are known when it compiles, and the queries of a type."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from tritonlint import limits
from tritonlint.analysis.symbolic.definition import Function
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import BlockType, Helper, PointerType, Unsupported, Value
from tritonlint.core.graph.dtypes import ANY, BY_SIGNATURE, BY_TRITON_NAME, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Term

RING = {"+": build.add, "-": build.sub, "*": build.mul}
COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "<": build.lt,
    "<=": build.le,
    ">": lambda a, b: build.lt(b, a),
    ">=": lambda a, b: build.le(b, a),
    "==": build.eq,
    "!=": lambda a, b: build.negate(build.eq(a, b)),
}
_SYMBOLIC = {
    **RING,
    **COMPARISONS,
    "//": build.floordiv,
    "%": build.floormod,
    "min": build.minimum,
    "max": build.maximum,
}
_PYTHON: dict[str, Callable[..., int | float | complex]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_,
    "|": operator.or_, "^": operator.xor, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne, "min": min, "max": max,
}  # fmt: skip
_BITWISE = ("&", "|", "^", "<<", ">>")
_LONGEST_TUPLE = 256


def binary(state: State, op: str, a: Value, b: Value) -> Value:
    if isinstance(a, (int, float)) and isinstance(b, (int, float)) and op in _PYTHON:
        return _on_numbers(state, op, a, b)
    if isinstance(a, (int, Term)) and isinstance(b, (int, Term)) and op not in ("is", "is not"):
        return _on_block_sizes(op, a, b)
    if op in ("==", "!=", "is", "is not"):
        return _equal(a, b) == (op in ("==", "is"))
    if op in ("in", "not in") and isinstance(b, tuple):
        return any(_equal(a, each) for each in b) == (op == "in")
    if op == "+" and isinstance(a, tuple) and isinstance(b, tuple) and len(a) + len(b) <= _LONGEST_TUPLE:
        return a + b
    if op == "*" and isinstance(a, tuple) and isinstance(b, int) and abs(b) * max(len(a), 1) <= _LONGEST_TUPLE:
        return a * b
    raise Unsupported


def _equal(a: Value, b: Value) -> bool:
    def is_known(value: Value) -> bool:
        if isinstance(value, tuple):
            return all(map(is_known, value))
        if isinstance(value, PointerType):
            return is_known(value.element)
        return value is None or (isinstance(value, int | float | str | DType | Helper) and value is not ANY)

    if (a is None or b is None) and any(isinstance(each, tuple | Term) for each in (a, b)):
        return False
    if not is_known(a) or not is_known(b):
        raise Unsupported
    return a == b


def _on_block_sizes(op: str, a: Expr, b: Expr) -> Expr:
    if op in ("<<", ">>") and isinstance(b, int) and 0 <= b < limits.INTEGER_BITS:
        op, b = "*" if op == "<<" else "//", 1 << b
    if op not in _SYMBOLIC:
        raise Unsupported
    result = _SYMBOLIC[op](a, b)
    return bool(result) if op in COMPARISONS and isinstance(result, int) else result


def _on_numbers(state: State, op: str, a: float, b: float) -> float:
    too_large = op in ("**", "<<") and abs(b) > limits.INTEGER_BITS
    if too_large or (op in _BITWISE and float in (type(a), type(b))):
        raise Unsupported
    try:
        result = _PYTHON[op](a, b)
    except ZeroDivisionError:
        state.refuse("a constant is divided by zero")
    except (ArithmeticError, ValueError):
        raise Unsupported from None
    if isinstance(result, complex) or (isinstance(result, int) and result.bit_length() > limits.INTEGER_BITS):
        raise Unsupported
    return result


def _number(convert: type[int] | type[float], state: State, value: Value) -> Value:
    if isinstance(value, Term) and convert is int:
        return value
    if not isinstance(value, int | float | str):
        raise Unsupported
    try:
        return convert(value)
    except (ValueError, OverflowError):
        raise Unsupported from None


def _items(state: State, value: Value) -> tuple[Value, ...]:
    if not isinstance(value, tuple):
        raise Unsupported
    return value


def next_power_of_2(state: State, n: Value) -> int:
    if not isinstance(n, int):
        raise Unsupported
    return 1 << max(n - 1, 0).bit_length()


def log2(state: State, i: Value) -> int:
    if not isinstance(i, int):
        raise Unsupported
    return max(i, 1).bit_length() - 1


def pointer_type(state: State, element_ty: Value, *_: Value, **__: Value) -> PointerType:
    if not isinstance(element_ty, DType):
        raise Unsupported
    return PointerType(element_ty)


def integer_type(state: State, bitwidth: Value, signed: Value) -> DType:
    name = f"{'i' if signed else 'u'}{bitwidth}"
    if not isinstance(signed, int) or name not in BY_SIGNATURE:
        raise Unsupported
    return BY_SIGNATURE[name]


def _is_of_type(test: Callable[[DType], bool], state: State, subject: Value) -> bool:
    if isinstance(subject, PointerType):
        return False
    if not isinstance(subject, DType) or subject is ANY:
        raise Unsupported
    return test(subject)


def _is_a(kind: type, state: State, subject: Value) -> bool:
    if not isinstance(subject, DType | PointerType | BlockType) or subject is ANY:
        raise Unsupported
    return isinstance(subject, kind)


def _end_of_range(end: str, state: State, subject: Value) -> int:
    if not isinstance(subject, DType) or not subject.is_integer:
        raise Unsupported
    return subject.low if end == "min" else subject.high


_TESTS: dict[str, Callable[[DType], bool]] = {
    **{f"is_{t.long_name if t.is_integer else t.name}": partial(operator.is_, t) for t in BY_TRITON_NAME.values()},
    "is_floating": lambda dtype: dtype.kind == "float",
    "is_standard_floating": lambda dtype: dtype.kind == "float" and not dtype.is_fp8,
    "is_fp8": lambda dtype: dtype.is_fp8,
    "is_int": lambda dtype: dtype.is_integer,
    "is_int_signed": lambda dtype: dtype.kind == "int",
    "is_int_unsigned": lambda dtype: dtype.kind in ("uint", "bool"),
    "is_bool": lambda dtype: dtype.kind == "bool",
}
TYPE_METHODS: dict[str, Function] = {
    **{name: partial(_is_of_type, test) for name, test in _TESTS.items()},
    "is_ptr": partial(_is_a, PointerType),
    "is_block": partial(_is_a, BlockType),
    **{f"get_int_{end}_value": partial(_end_of_range, end) for end in ("min", "max")},
}
BUILTINS: dict[str, Function] = {
    "float": partial(_number, float),
    "int": partial(_number, int),
    "len": lambda state, value: len(_items(state, value)),
    **dict.fromkeys(("list", "tuple"), _items),
}
