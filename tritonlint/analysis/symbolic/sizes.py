"""Gives a run its dynamic sizes as variables, and a decider that knows their guards.

A model's launches mostly have the same guards, often a hundred of them, and assuming those takes longer than checking a
kernel. So that is done once, and each launch starts from the result. No launch leaves anything there that could change
the verdicts of another.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.facts import Buffer, LaunchFacts, Scenario
from tritonlint.core.graph.memory import Sizes
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Decider
from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Space, flags

_Spans = tuple[Interval, ...]  # one for each symbol of a scenario


class GuardedSizes(NamedTuple):
    """The sizes of a scenario, as the prover knows them."""

    symbols: dict[str, Expr]
    terms: sizes.Terms  # makes the term of any size
    decider: Decider
    is_exact: bool  # the prover models every guard


def sizes_for(facts: LaunchFacts, scenario: Scenario) -> GuardedSizes:
    """Returns the sizes for one launch, in a space of its own."""
    if not scenario.symbols:
        return guarded_sizes(scenario)
    buffers = (value for _, value in facts.arguments if isinstance(value, Buffer))
    extents = tuple(dict.fromkeys(buffer.extent for buffer in buffers if sizes.is_symbolic(buffer.extent)))
    return _with_extents(_shared_sizes(scenario, _narrowed_spans(scenario, extents)), extents)


def guarded_sizes(scenario: Scenario, spans: _Spans = ()) -> GuardedSizes:
    """Makes a variable for each free size, in its span if those are given, and assumes the scenario's conditions."""
    space = Space()
    spans = spans or tuple((symbol.low, symbol.high) for symbol in scenario.symbols)
    symbols: dict[str, Expr] = {}
    for symbol, span in zip(scenario.symbols, spans, strict=True):
        symbols[symbol.name] = var = space.variable(symbol.name, Kind.SIZE, *span)
        var.example = symbol.example
    terms = sizes.Terms(symbols)
    for name, size in scenario.derived:
        symbols[name] = terms(size)
    modelled = _modelled(map(terms, scenario.conditions))
    is_exact = len(modelled) == len(scenario.conditions)
    return GuardedSizes(symbols, terms, Decider(Prover(space, modelled)), is_exact)


_shared_sizes = lru_cache(maxsize=32)(guarded_sizes)


@lru_cache(maxsize=256)
def _narrowed_spans(scenario: Scenario, extents: Sizes) -> _Spans:
    """Narrows each symbol in a first pass, so that the terms built from it start with tight intervals."""
    prover = _with_extents(_shared_sizes(scenario), extents).decider.prover
    return tuple(map(prover.context().ranges.of, prover.space.variables))


def _with_extents(shared: GuardedSizes, extents: Sizes) -> GuardedSizes:
    """Starts a launch's own problem, in which each of its buffers fits in memory."""
    fit = _modelled(build.between(0, shared.terms(extent), limits.LARGEST_STORAGE_BYTES) for extent in extents)
    return shared._replace(decider=shared.decider.branch(fit))


def _modelled(conditions: Iterable[Expr]) -> list[Expr]:
    return [condition for condition in conditions if not flags(condition) & OPAQUE]
