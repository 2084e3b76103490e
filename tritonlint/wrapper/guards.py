"""Reads the guards of a cache entry as conditions on a wrapper's symbols."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..syntax.parse import Unparsable, parse_expression
from ..syntax.tokens import open_brackets
from . import arithmetic, sizes
from .sizes import Size
from .values import Trace


class Guards(NamedTuple):
    conditions: tuple[Size, ...]
    covered: frozenset[str]  # the symbols that they speak for
    exact: bool  # False if a part could not be read, so that fewer sizes are admitted than it seems


def read_guards(expression: str | None, trace: Trace) -> Guards | None:
    """None if they say nothing of this wrapper, or fail at its example sizes and so were misread."""
    if not expression or not trace.integer_inputs:
        return None
    names = {f"t{at}": sizes.symbol(name) for at, name in enumerate(trace.integer_inputs)}
    examples = {name: trace.symbols[name].example for name in trace.integer_inputs}
    if None in examples.values() or f"['t{len(names)}']" in expression:
        return None
    at_example = sizes.Terms(examples)  # type: ignore[arg-type]
    conditions = [_condition(part, names) for part in _conjuncts(expression)]
    read = tuple(condition for condition in conditions if condition is not None)
    if any(at_example(condition) != 1 for condition in read):
        return None
    return Guards(read, frozenset(examples), len(read) == len(conditions))


def _condition(text: str, names: dict[str, Size]) -> Size:
    try:
        return arithmetic.evaluate(parse_expression(text), names)
    except Unparsable:
        return None


def _conjuncts(expression: str) -> Iterator[str]:
    """Split at the outer `and`s, since a model's thousands of guards would be too deep to parse as one."""
    parts = expression.split(" and ")
    groups: list[list[str]] = [[]]
    depth = 0
    for part in parts:
        outside = depth
        for piece in part.split(" or ")[:-1]:
            outside += open_brackets(piece)
            if outside == 0:
                yield expression
                return
        groups[-1].append(part)
        depth += open_brackets(part)
        if depth == 0:
            groups.append([])
    yield from (" and ".join(group) for group in groups if group)
