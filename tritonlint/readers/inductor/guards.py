"""Reads the guards of a cache entry as conditions on a wrapper's symbols.

An entry has `2 <= L['t0'] and L['t0']*L['t1'] <= 2147483647`, where `tN` is the wrapper's N-th input that is a dynamic
size. If those inputs are bound to `s77` and `s27`, the conditions are `2 <= s77` and `s77*s27 <= 2147483647`.
"""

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
    """Gives the guards for each way to number the inputs that fits, or just None if none does.

    `unnamed` are the inputs that the wrapper binds to no symbol.
    torch numbers only sizes that have an example. A saved expression of a size from data has none, yet is printed
    with a made-up one, so where there are such sizes any unnamed input may be left out.
    """
    backed = [symbol for symbol in inputs if symbol.name[0] != "u"]
    doubtful = [symbol for symbol in backed if symbol.name in unnamed and len(backed) < len(inputs)]
    if len(doubtful) > _MOST_DOUBTFUL_INPUTS:
        return [None]
    omissions = (set(left) for count in range(len(doubtful) + 1) for left in combinations(doubtful, count))
    fitting: dict[tuple[Size, ...], Guards] = {}
    for omitted in omissions:
        if guards := _numbered(expression, [symbol for symbol in backed if symbol not in omitted]):
            fitting.setdefault(guards.conditions, guards)
    return [guards._replace(exact=guards.exact and len(fitting) == 1) for guards in fitting.values()] or [None]


def _numbered(expression: str | None, inputs: Sequence[Symbol]) -> Guards | None:
    """Returns None if the guards say nothing of this wrapper, or fail at its example sizes and so were misread."""
    if not expression or not inputs:
        return None
    names: dict[str, Size] = {f"t{at}": sizes.symbol(symbol.name) for at, symbol in enumerate(inputs)}
    examples = {symbol.name: symbol.example for symbol in inputs if symbol.example is not None}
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
    """Splits at the outer `and`s, since a model's thousands of guards would be too deep to parse as one."""
    parts = expression.split(" and ")
    groups: list[list[str]] = [[]]
    depth = 0
    for part in parts:
        outside = depth
        for piece in part.split(" or ")[:-1]:
            outside += open_brackets(piece)
            if outside == 0:  # an outer `or` binds less tightly, so there is nothing to split
                yield expression
                return
        groups[-1].append(part)
        depth += open_brackets(part)
        if depth == 0:
            groups.append([])
    yield from (" and ".join(group) for group in groups if group)
