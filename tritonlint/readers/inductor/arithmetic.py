"""Python's operators and numeric functions over sizes, as wrappers, guards and grids spell them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeGuard

from tritonlint.core.graph.formulas import Formula
from tritonlint.core.graph.sizes import Size, ceildiv, compute, is_size, is_symbolic, taken_apart
from tritonlint.core.syntax.nodes import Node

_DIRECT = {
    "+": "add", "-": "sub", "*": "mul", "//": "floordiv", "%": "floormod", "/": "truediv", "**": "pow",
    "<": "lt", "==": "eq", "and": "and", "or": "or",
}  # fmt: skip


def binary(operator: str, a: object, b: object) -> Size:
    """Applies an operator as Python spells it. The result is None if it is not known."""
    if operator in ("and", "or") and is_size(a) and not is_symbolic(a):
        short_circuits = bool(a) if operator == "or" else not a
        return a if short_circuits else _size(b)
    if operator in _DIRECT:
        return compute(_DIRECT[operator], a, b)
    if operator == ">":
        return compute("lt", b, a)
    if operator in ("<=", ">=", "!="):
        return compute("not", binary({"<=": ">", ">=": "<", "!=": "=="}[operator], a, b))
    if operator in ("<<", ">>"):
        return compute("mul" if operator == "<<" else "floordiv", a, compute("pow", 2, b))
    return None


def unary(operator: str, a: object) -> Size:
    if operator == "not":
        return compute("not", a) if is_condition(a) else compute("eq", a, 0)
    if operator == "-":
        return compute("sub", 0, a)
    return _size(a) if operator == "+" else None


def is_condition(value: object) -> TypeGuard[Formula]:
    """Whether it is a dynamic size that can only be 0 or 1, such as a comparison."""
    return is_symbolic(value) and taken_apart(value)[0] in ("lt", "eq", "not", "and", "or")


def _extreme(op: str) -> Callable[..., Size]:
    return lambda *sizes: reduce(lambda a, b: compute(op, a, b), sizes) if len(sizes) > 1 else None


def _single(op: str, *extra: int) -> Callable[..., Size]:
    return lambda *sizes: compute(op, *sizes, *extra) if len(sizes) == 1 else None


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Size]] = {
    **dict.fromkeys(("max", "sym_max"), _extreme("max")),
    **dict.fromkeys(("min", "sym_min"), _extreme("min")),
    **dict.fromkeys(("float", "sym_float"), _single("float", 64)),
    **dict.fromkeys(("int", "sym_int", "trunc"), _single("trunc")),
    **{name: _single(name) for name in ("floor", "ceil", "round", "abs")},
    **dict.fromkeys(("sqrt", "sym_sqrt", "_sym_sqrt"), lambda *sizes: compute("sqrt", FUNCTIONS["float"](*sizes), 64)),
    "align": lambda *sizes: compute("mul", 64, ceildiv(*sizes, 64)) if len(sizes) == 1 else None,  # a pool's bytes
    **dict.fromkeys(("cdiv", "ceildiv"), lambda *sizes: ceildiv(*sizes) if len(sizes) == 2 else None),
}


def _size(value: object) -> Size:
    return value if is_size(value) else None


def evaluate(node: Node, names: Mapping[str, object]) -> Size:
    """Evaluates an expression of numbers and `names`, which guards spell `L['name']`. Anything else gives None."""
    kind, args = node.kind, node.args
    if kind == "const":
        return _size(node.value)
    if kind == "name" or (kind == "index" and args[0].dotted() == "L"):
        return _size(names.get(node.name if kind == "name" else str(args[1].value)))
    if kind == "binary":
        return binary(node.name, evaluate(args[0], names), evaluate(args[1], names))
    if kind == "unary":
        return unary(node.name, evaluate(args[0], names))
    if kind == "ifexp":
        return compute("where", *(evaluate(arg, names) for arg in args))
    if kind == "call" and (function := FUNCTIONS.get(args[0].dotted().rpartition(".")[2])):
        return function(*(evaluate(arg, names) for arg in args[1:]))
    return None
