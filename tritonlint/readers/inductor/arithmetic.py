"""Python's operators and numeric functions over sizes, as wrappers, guards and grids spell them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce

from tritonlint.core.graph.sizes import Size, ceildiv, compute, is_size, is_symbolic
from tritonlint.core.syntax.nodes import Node

_DIRECT = {
    "+": "add", "-": "sub", "*": "mul", "//": "floordiv", "%": "floormod", "/": "truediv", "**": "pow",
    "<": "lt", "==": "eq", "and": "and", "or": "or",
}  # fmt: skip


def binary(operator: str, a: object, b: object) -> Size:
    if operator in ("and", "or") and is_size(a) and not is_symbolic(a):
        return a if bool(a) != (operator == "and") else _size(b)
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
        return compute("not", a) if type(a).__name__ in ("lt", "eq", "not", "and", "or") else compute("eq", a, 0)
    return compute("sub", 0, a) if operator == "-" else _size(a) if operator == "+" else None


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
    """An expression of numbers and `names`, which `L['name']` also reads. None if it is anything else."""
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
