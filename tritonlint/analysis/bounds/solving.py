"""Solves conditions on the sizes for one of them.

For `768*s0 - 1 < 2**31`, the last `s0` that holds is 2,796,202. A polynomial is solved at its roots, and anything else
by bisection.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy

from tritonlint.analysis.bounds.spelling import Sympy
from tritonlint.core.graph import sizes
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove.corners import last_true

_LONGEST_PERIOD = 4096


def in_one_size(condition: Size, scenario: Scenario) -> Sympy:
    """Put into a condition the sizes that the scenario holds fixed or ties to others."""
    result = sympy.sympify(condition)
    for name, size in reversed(scenario.derived):
        result = result.xreplace({sympy.Symbol(name): sympy.sympify(size)})
    return result


def _holds(condition: Sympy, name: str, value: int) -> bool:
    return sizes.Terms({name: value})(condition) != 0


def last_holding(condition: Sympy, name: str, start: int, end: int) -> int:
    """Return how far from `start` toward `end` an inequality goes on holding. It must hold at `start`.

    That is exact for polynomials. For others it is some value at which it holds, and at the next does not.
    """
    step = 1 if end >= start else -1
    operation, sides = sizes.taken_apart(condition.args[0] if type(condition).__name__ == "not" else condition)
    gap = sympy.sympify(sides[0]) - sides[1] if operation == "lt" else None
    if gap is not None and not gap.atoms(sympy.Function, sympy.Float) and gap.free_symbols:
        roots = sympy.Poly(gap, sympy.Symbol(name)).intervals(eps=sympy.Rational(1, 2))
        near = {int(sympy.floor(low)) + shift for (low, _), _ in roots for shift in range(-1, 3)}
        ahead = sorted(
            (value for value in near if 0 < (value - start) * step <= (end - start) * step), reverse=step < 0
        )
        return next((value - step for value in ahead if not _holds(condition, name, value)), end)
    if _holds(condition, name, end):
        return end
    return last_true(lambda value: _holds(condition, name, value), start, end)


def admitted_span(scenario: Scenario, name: str, example: int) -> tuple[int, int]:
    """Return the least and the most that the scenario's conditions admit for its one free size."""
    symbol = next(symbol for symbol in scenario.symbols if symbol.name == name)
    conditions = [in_one_size(condition, scenario) for condition in scenario.conditions]
    conditions = [
        condition
        for condition in conditions
        if sizes.names_in(condition) == {name} and _holds(condition, name, example)
    ]
    low, high = (_edge(conditions, name, example, end) for end in (symbol.low, symbol.high))
    return low, high


def _edge(conditions: Sequence[Sympy], name: str, example: int, end: int) -> int:
    """Return the admitted value that is nearest to `end`, on the way there from the example."""
    step = 1 if end >= example else -1
    # A condition that fails here and there, as `s0 % 8 == 0` and `s0 != 5` do, sets no end.
    for condition in conditions:
        nearby = range(end, example, -step)[: _LONGEST_PERIOD if _is_periodic(condition) else 2]
        if not any(_holds(condition, name, value) for value in nearby):
            end = last_holding(condition, name, example, end)
    nearby = range(end, example, -step)[:_LONGEST_PERIOD]
    return next((value for value in nearby if all(_holds(condition, name, value) for condition in conditions)), example)


def _is_periodic(condition: Sympy) -> bool:
    return bool(condition.has(sympy.Function("eq")))
