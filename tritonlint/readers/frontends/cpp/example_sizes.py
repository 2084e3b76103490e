"""Gives an exported model its guards, and example sizes, which it does not record.

Each kernel's `size_hints` has its count of elements at the export's sizes, rounded up to a power of two. So a count of
`52*s0` with the hint 4096 was above 2048, and `s0 = 40` is taken: no larger than the export's, and of its magnitude.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import product

from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import LARGEST_SIZE
from tritonlint.core.graph.facts import Guards
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.sizes import Size, compute

# A kernel's count of elements, and that count at the sizes of the export, rounded up to a power of two.
Hint = tuple[Size, int]
_LARGEST_EXAMPLE = 2**40
_NEIGHBOURS = 2048
_LARGEST_POLISHED_GROUP = 3


def declare_sizes(
    graph: Graph, ranges: Mapping[str, tuple[int, int]], hints: Sequence[Hint], checks: Sequence[Size]
) -> None:
    """Sets the symbols' examples and the graph's guards. The model throws unless all of `checks` hold."""
    # Export never makes a size of 0 or 1 dynamic, and where a package checks no lower end it still assumes this one.
    spans = {name: (low or min(2, high), high) for name, (low, high) in ranges.items()}
    known = [check for check in checks if sizes.names_in(check) and sizes.names_in(check) <= spans.keys()]
    examples = _passing(_smallest(spans, hints), spans, known)
    conditions: list[Size] = []
    for name, (low, high) in spans.items():
        graph.symbols[name] = graph.symbols[name]._replace(example=examples[name])
        conditions.append(compute("lt", low - 1, sizes.symbol(name)))
        if high < LARGEST_SIZE:
            conditions.append(compute("lt", sizes.symbol(name), high + 1))
    graph.guards = [Guards(tuple(conditions), frozenset(spans), True)] if spans else []


def _smallest(spans: Mapping[str, tuple[int, int]], hints: Sequence[Hint]) -> dict[str, int]:
    """Finds small sizes that bring each count past half of its hint, starting with the counts of fewest symbols."""
    values = {name: low for name, (low, _) in spans.items()}
    settled: set[str] = set()
    usable = [(names, *hint) for hint in dict.fromkeys(hints) if (names := sizes.names_in(hint[0])) <= spans.keys()]
    for names, count, hint in sorted(usable, key=lambda entry: len(entry[0])):
        growing = names if len(names) == 1 else names - settled
        values = _grown(values, {name: spans[name][1] for name in growing}, count, hint // 2)
        settled |= names
    return values


def _grown(values: dict[str, int], highest: Mapping[str, int], count: Size, passed: int) -> dict[str, int]:
    """Raises the symbols of `highest` together, just until the count is above `passed`."""

    def raised_to(least: int) -> dict[str, int]:
        return values | {name: min(max(values[name], least), high) for name, high in highest.items()}

    def suffices(least: int) -> bool:
        number = sizes.Terms(raised_to(least))(count)
        return isinstance(number, int) and number > passed

    if suffices(0) or not suffices(_LARGEST_EXAMPLE):
        return values
    return raised_to(bisect_left(range(_LARGEST_EXAMPLE), True, key=suffices))


def _passing(values: dict[str, int], spans: Mapping[str, tuple[int, int]], checks: Sequence[Size]) -> dict[str, int]:
    """Finds the nearest larger sizes that pass the model's own checks, such as being a multiple of 8."""
    for at, check in enumerate(checks):
        names = sorted(sizes.names_in(check))[:_LARGEST_POLISHED_GROUP]
        reach = round(_NEIGHBOURS ** (1 / len(names)))
        for tried in product(*(range(values[name], min(values[name] + reach, spans[name][1] + 1)) for name in names)):
            terms = sizes.Terms(nearby := values | dict(zip(names, tried, strict=True)))
            if terms(check) == 1 and (nearby == values or all(terms(earlier) == 1 for earlier in checks[:at])):
                values = nearby
                break
    return values
