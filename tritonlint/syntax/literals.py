"""Decorator arguments as plain data. Nothing is called: a call stays a record of its name and arguments."""

from __future__ import annotations

from typing import Any, NamedTuple

from .nodes import Node


class Call(NamedTuple):
    name: str
    args: tuple[Any, ...]
    keywords: dict[str, Any]


def literal(node: Node) -> Any:
    """A name reads as its text, and anything else that is not data as None."""
    kind = node.kind
    if kind == "const":
        return node.value
    if kind == "tuple":
        return tuple(map(literal, node.args))
    if kind == "dict":
        items = list(map(literal, node.args))
        return {key: value for key, value in zip(items[::2], items[1::2], strict=True) if _is_key(key)}
    if kind == "call":
        keywords = {arg.value: literal(arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        positional = tuple(literal(arg) for arg in node.args[1:] if arg.kind != "keyword")
        return Call(node.args[0].dotted().rpartition(".")[2], positional, keywords)
    if kind == "unary" and node.value == "-" and isinstance(value := literal(node.args[0]), int | float):
        return -value
    return node.dotted() or None


def _is_key(value: Any) -> bool:
    return isinstance(value, str | int) or (type(value) is tuple and all(isinstance(part, int) for part in value))
