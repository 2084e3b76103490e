"""Binding values to a function's variables."""

from __future__ import annotations

import re

from tritonlint.core.language import casts
from tritonlint.core.language.context import Frame
from tritonlint.core.language.values import UNKNOWN, Block, Unsupported, Value
from tritonlint.core.prove.terms import Term
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement


def bind(frame: Frame, target: Node, value: Value, is_constexpr: bool = False) -> None:
    """Assigns to a name, or to a tuple of targets. A number becomes a typed scalar unless it is a constexpr."""
    if target.kind != "name":
        _unpack(frame, target, value, is_constexpr)
        return
    name = target.value
    if isinstance(value, (int, float, Term)) and not (is_constexpr or frame.in_python):
        try:
            value = casts.to_block(frame.context, value)
        except Unsupported:
            value = UNKNOWN
    if isinstance(value, Block) and value.dtype.is_integer and not frame.is_ours:
        value = frame.context.policy.named(name, frame.names.get(name), value)
    frame.names[name] = value
    frame.assigned_at[name] = frame.cursor.statement


def _unpack(frame: Frame, target: Node, value: Value, is_constexpr: bool) -> None:
    if target.kind != "tuple":
        # Setting a part of something that is not modelled leaves the whole of it unknown.
        if target.args:
            bind(frame, target.args[0], UNKNOWN)
        return
    items = (value,) if isinstance(value, Block) else value  # Triton 3.0 unpacks a lone block too
    is_plain = all(part.kind != "star" for part in target.args)
    if not isinstance(items, tuple) or not is_plain or len(items) < len(target.args):
        items = (UNKNOWN,) * len(target.args)
    for part, item in zip(target.args, items, strict=False):
        bind(frame, part, item, is_constexpr)


def names_it_may_assign(statement: Statement) -> list[str]:
    """Returns every word that may be a target, for a statement that cannot be parsed or run."""
    targets, sign, _ = statement.text.partition(" in " if statement.word == "for" else "=")
    return re.findall(r"\w+", targets) if sign else []
