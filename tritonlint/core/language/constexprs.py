"""Operators on constexprs. Triton leaves these to Python, so integers are unbounded and `//` rounds down."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping

from tritonlint import limits
from tritonlint.core.graph.dtypes import ANY, DType
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import Helper, PointerType, Unsupported, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Term
from tritonlint.core.syntax.nodes import Formatted

RING = {"+": build.add, "-": build.sub, "*": build.mul}
COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "<": build.lt,
    "<=": build.le,
    ">": lambda a, b: build.lt(b, a),
    ">=": lambda a, b: build.le(b, a),
    "==": build.eq,
    "!=": lambda a, b: build.negate(build.eq(a, b)),
}
_ON_TERMS = {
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
_FIELD = re.compile(r"\{(\w+)\}")


def binary(context: Context, op: str, a: Value, b: Value) -> Value:
    if isinstance(a, (int, float)) and isinstance(b, (int, float)) and op in _PYTHON:
        return _on_numbers(context, op, a, b)
    if isinstance(a, (int, Term)) and isinstance(b, (int, Term)) and op not in ("is", "is not"):
        return _on_block_sizes(op, a, b)
    if op in ("==", "!=", "is", "is not"):
        return _equal(a, b) == (op in ("==", "is"))
    if op in ("in", "not in") and isinstance(b, tuple):
        return any(_equal(a, item) for item in b) == (op == "in")
    if op == "+" and isinstance(a, tuple) and isinstance(b, tuple) and len(a) + len(b) <= _LONGEST_TUPLE:
        return a + b
    if op == "*" and isinstance(a, tuple) and isinstance(b, int) and abs(b) * max(len(a), 1) <= _LONGEST_TUPLE:
        return a * b
    raise Unsupported


def formatted(text: Formatted, variables: Mapping[str, Value]) -> str:
    """Fills in an f-string whose fields all name an integer or a string. Any other stays as it is, and is not known."""
    fields = {name: variables.get(name) for name in _FIELD.findall(text)}
    has_other_braces = bool(set("{}") & set(_FIELD.sub("", text)))
    if has_other_braces or any(type(value) not in (int, str) for value in fields.values()):
        return text
    filled = _FIELD.sub(lambda field: str(fields[field[1]]), text)
    return filled if len(filled) <= limits.STATEMENT_CHARACTERS else text


def _equal(a: Value, b: Value) -> bool:
    def is_known(value: Value) -> bool:
        if isinstance(value, tuple):
            return all(map(is_known, value))
        if isinstance(value, PointerType):
            return is_known(value.element)
        if value is ANY or isinstance(value, Formatted):
            return False
        return value is None or isinstance(value, int | float | str | DType | Helper)

    if (a is None or b is None) and any(isinstance(side, tuple | Term) for side in (a, b)):
        return False
    if not is_known(a) or not is_known(b):
        raise Unsupported
    return a == b


def _on_block_sizes(op: str, a: Expr, b: Expr) -> Expr:
    if op in ("<<", ">>") and isinstance(b, int) and 0 <= b < limits.INTEGER_BITS:
        op, b = ("*" if op == "<<" else "//"), 1 << b
    if op not in _ON_TERMS:
        raise Unsupported
    result = _ON_TERMS[op](a, b)
    return bool(result) if op in COMPARISONS and isinstance(result, int) else result


def _on_numbers(context: Context, op: str, a: float, b: float) -> float:
    too_large = op in ("**", "<<") and abs(b) > limits.INTEGER_BITS
    if too_large or (op in _BITWISE and float in (type(a), type(b))):
        raise Unsupported
    try:
        result = _PYTHON[op](a, b)
    except ZeroDivisionError:
        context.refuse("a constant is divided by zero")
    except (ArithmeticError, ValueError):
        raise Unsupported from None
    if isinstance(result, complex) or (isinstance(result, int) and result.bit_length() > limits.INTEGER_BITS):
        raise Unsupported
    return result
