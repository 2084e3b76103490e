"""Reads the guards of a cache entry as conditions on a wrapper's symbols."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from itertools import combinations

from tritonlint.core.graph import sizes
from tritonlint.core.graph.facts import Guards, Symbol
from tritonlint.core.graph.sizes import Size
from tritonlint.core.syntax.parse import Unparsable, parse_expression
from tritonlint.core.syntax.tokens import open_brackets
from tritonlint.readers.inductor import arithmetic

_MOST_DOUBTFUL_INPUTS = 8


def read_guards(expression: str | None, inputs: Sequence[Symbol], unnamed: Set[str]) -> list[Guards | None]:
    """One for each way to number the inputs that fits. `unnamed` are those that the wrapper binds to no symbol.

    torch numbers only sizes that have an example. A saved expression of a size from data has none, yet is printed
    with a made-up one, so where there are such sizes any unnamed input may be left out.
    """
    backed = [each for each in inputs if each.name[0] != "u"]
    doubtful = [each for each in backed if each.name in unnamed and len(backed) < len(inputs)]
    if len(doubtful) > _MOST_DOUBTFUL_INPUTS:
        return [None]
    omissions = (set(each) for count in range(len(doubtful) + 1) for each in combinations(doubtful, count))
    fitting: dict[tuple[Size, ...], Guards] = {}
    for omitted in omissions:
        if guards := _numbered(expression, [each for each in backed if each not in omitted]):
            fitting.setdefault(guards.conditions, guards)
    return [each._replace(exact=each.exact and len(fitting) == 1) for each in fitting.values()] or [None]


def _numbered(expression: str | None, inputs: Sequence[Symbol]) -> Guards | None:
    """None if they say nothing of this wrapper, or fail at its example sizes and so were misread."""
    if not expression or not inputs:
        return None
    names: dict[str, Size] = {f"t{at}": sizes.symbol(each.name) for at, each in enumerate(inputs)}
    examples = {each.name: each.example for each in inputs if each.example is not None}
    if len(examples) < len(inputs) or f"['t{len(names)}']" in expression:
        return None
    at_example = sizes.Terms(examples)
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
