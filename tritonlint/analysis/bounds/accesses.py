"""Works out where in its buffer an access may land."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from tritonlint.analysis.bounds.derive import Deriver
from tritonlint.analysis.bounds.forms import End
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import conditions_of
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import ANY
from tritonlint.core.graph.formulas import from_sympy
from tritonlint.core.prove import build
from tritonlint.core.prove.corners import corner_points, ordered_variables
from tritonlint.core.prove.decide import Decider, Query
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, flags
from tritonlint.limits import LimitExceeded
from tritonlint.places import Site


class OffsetSpan(NamedTuple):
    """The ends of an access and the extent of its storage, in elements from the start of the storage."""

    low: End = None
    high: End = None
    extent: End = None


def at(size: End, values: Mapping[str, int]) -> int | None:
    """Evaluate a formula at these sizes. Return None if it has no value there."""
    if size is None or not sizes.names_in(formula := from_sympy(size)) <= values.keys():
        return None
    value = sizes.Terms(values)(formula)
    return value if isinstance(value, int) else None


class _Position(NamedTuple):
    offset: Expr  # in elements from the start of the storage
    extent: Expr | None
    conditions: tuple[Expr, ...]  # what holds in the live lanes


def _position(run: KernelRun, access: MemoryAccess) -> _Position | None:
    pointer = access.pointer
    if pointer is None or pointer.dtype is ANY or access.unknown_because or run.record.imprecise:
        return None
    buffer, width = run.buffers.get(pointer.param or ""), pointer.dtype.size
    view_start = (buffer.offset or 0) if buffer else 0
    start = build.floordiv(build.add(view_start, pointer.shift), width)
    extent = None if buffer is None or buffer.extent is None else build.floordiv(buffer.extent, width)
    conditions = conditions_of(run, access.flow, access.mask, pointer.offset)
    return _Position(build.add(pointer.offset, start), extent, conditions)


def reach_of(deriver: Deriver, access: MemoryAccess, examples: Mapping[str, int]) -> OffsetSpan:
    """Derive an access's ends. If they leave the buffer though no lane does, the buffer's own ends stand in."""
    if (position := _position(deriver.run, access)) is None:
        return OffsetSpan()
    offset, end, conditions = position
    low, high = deriver.ends(offset, conditions)
    extent = None if end is None else deriver.size(end)

    def holds(claim: Expr) -> bool:
        return not flags(offset) & OPAQUE and deriver.run.decider.prover.proves_by_cases(claim, conditions)

    if (low is None or (at(low, examples) or 0) < 0) and holds(build.le(0, offset)):
        low = deriver.size(0)
    if extent is not None and end is not None:
        strays = high is None or (at(high - extent + 1, examples) or 0) > 0
        if strays and holds(build.lt(offset, end)):
            high = extent - 1
    return OffsetSpan(low, high, extent)


def is_reached(at_example: KernelRun, site: Site, low: int, high: int) -> bool:
    """Whether the access at `site` has a live lane at each of the two ends."""
    positions = [_position(at_example, access) for access in at_example.record.accesses if access.site == site]

    def has_lane(goal: Callable[[Expr], Expr]) -> bool:
        return any(
            _has_a_point(at_example, conditions, goal(offset))
            for offset, _, conditions in filter(None, positions)
            if not at_example.space.mentions(offset, Kind.UNKNOWN)
        )

    return has_lane(lambda offset: build.le(offset, low)) and has_lane(lambda offset: build.le(high, offset))


def _has_a_point(run: KernelRun, conditions: tuple[Expr, ...], goal: Expr) -> bool:
    """An end mostly lies at a corner. The decider would first try to rule it out, and then shrink what it finds."""
    run.space.renew()
    with suppress(LimitExceeded):
        variables, known = ordered_variables(run.space, (*conditions, goal)), (*run.decider.prover.axioms, *conditions)
        if not run.scenario.symbols and next(corner_points(run.space, variables, known, goal, {}), None) is not None:
            return True
    return Decider(run.decider.prover).decide(Query(conditions, goal)).is_violated
