"""The ranges of the integers that operators return. They prove the loads that a later kernel indexes with them.

Each function takes the bound arguments, and may raise where one is not known.
"""

from __future__ import annotations

from functools import reduce

from tritonlint.core.aten.row import Arguments, Span
from tritonlint.core.graph.sizes import Size, compute, product


def _below(count: Size) -> Span:
    return 0, compute("sub", count, 1)


def positions(given: Arguments) -> Span:
    """Positions along the dimension `dim` of `self`, or in all of it if there is no `dim`."""
    shape = given["self"].shape
    return _below(product(shape) if given.get("dim") is None else shape[given["dim"]])


def coordinates(given: Arguments) -> Span:
    """Positions along any dimension of `self`."""
    return _below(reduce(lambda a, b: compute("max", a, b), given["self"].shape))


def categories(given: Arguments) -> Span:
    return _below(given["self"].shape[-1])


def insertion_points(given: Arguments) -> Span:
    """A value that is larger than all of the sorted ones goes after the last."""
    return 0, given.get("sorted_sequence", given.get("boundaries")).shape[-1]


def permutation(given: Arguments) -> Span:
    return _below(given["n"])


def drawn(given: Arguments) -> Span:
    return given.get("low", 0), compute("sub", given["high"], 1)


def filled(given: Arguments) -> Span:
    """`zero_` has no `value`."""
    value = given.get("value", 0)
    return value, value
