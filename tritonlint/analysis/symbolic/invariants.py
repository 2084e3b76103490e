"""Bounds on the integers that a loop changes unevenly, such as the ends of a binary search.

Every bound that the loop's own values suggest is assumed, and those that a round may break are dropped until the rest
prove each other. For

    low, high = 0, n
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if table[middle] < x else (low, middle)

the guesses are 0 and n. `low <= 0` and `n <= high` are dropped, and both values are left between 0 and n.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import DIVISIONS, HAZARD, OPAQUE, Expr, Kind, Term, flags, free, interval, subterms

_MOST_VALUES = 4
_MOST_GUESSES = 6


class Uneven(NamedTuple):
    """A carried integer. `update` is what a round makes of `placeholder`."""

    placeholder: Term
    dtype: DType
    initial: Expr
    update: Expr


class _Bound(NamedTuple):
    value: Uneven
    limit: Expr
    is_lower: bool

    def on(self, term: Expr) -> Expr:
        return build.le(self.limit, term) if self.is_lower else build.le(term, self.limit)


def kept_bounds(
    state: State, values: Sequence[Uneven], inside: tuple[Expr, ...], changing: int
) -> dict[Term, tuple[Expr | None, Expr | None]]:
    """Returns the lower and the upper bound that hold in every round, by placeholder.

    `inside` holds at the start of a round. It does not help with the first values, as the bounds outlive any branch.
    """
    values = [value for value in values if not flags(value.initial) and not flags(value.update) & OPAQUE]
    if not 0 < len(values) <= _MOST_VALUES:
        return {}
    prover = state.prover
    during = tuple(test for test in build.conjuncts(inside) if not flags(test))
    guesses = _guesses(state, values, during, changing)
    bounds = [
        bound
        for value in values
        if prover.proves(build.between(value.dtype.low, value.initial, value.dtype.high))
        for bound in (_Bound(value, limit, is_lower) for limit in guesses for is_lower in (True, False))
        if prover.proves(bound.on(value.initial))
    ]
    while bounds:
        given = build.conjuncts((*during, *(bound.on(bound.value.placeholder) for bound in bounds)))
        exact = [value for value in values if prover.proves_by_cases(_is_exact(value), given)]
        kept = [
            bound
            for bound in bounds
            if bound.value in exact and prover.proves_by_cases(bound.on(bound.value.update), given)
        ]
        if len(kept) == len(bounds):
            break
        bounds = kept
    return {
        value.placeholder: (_tightest(bounds, value, True), _tightest(bounds, value, False))
        for value in values
        if any(bound.value is value for bound in bounds)
    }


def _guesses(state: State, values: Sequence[Uneven], tests: tuple[Expr, ...], changing: int) -> list[Expr]:
    """Returns the candidates for bounds: the first values, and whatever a changing value is compared with."""
    found = [value.initial for value in values]
    for root in (*tests, *(value.update for value in values)):
        for term in subterms(root, lambda term: term.free & changing):
            if term.op in ("lt", "eq"):
                found += term.args
    varying = changing | state.space.bits[Kind.LANE]
    usable = (
        term for term in found if not flags(term) and not free(term) & varying and isinstance(interval(term)[0], int)
    )
    return list(dict.fromkeys(usable))[:_MOST_GUESSES]


def _is_exact(value: Uneven) -> Expr:
    """Returns the claim that the machine computes the update as the integers do."""
    claim = build.between(value.dtype.low, value.update, value.dtype.high)
    for term in subterms(value.update, lambda term: term.flags & HAZARD):
        if term.op == "wrap":
            claim = build.both(claim, build.between(term.args[1], term.args[0], term.args[2]))
        elif term.op in DIVISIONS:
            claim = build.both(claim, build.lt(0, term.args[1]))
    return claim


def _tightest(bounds: list[_Bound], value: Uneven, is_lower: bool) -> Expr | None:
    limits = [bound.limit for bound in bounds if bound.value is value and bound.is_lower == is_lower]
    return build.fold(build.maximum if is_lower else build.minimum, limits[1:], limits[0]) if limits else None
