"""What a load gives: data, with whatever is known of a buffer's integers."""

from __future__ import annotations

import math

from tritonlint.analysis.symbolic import generated
from tritonlint.analysis.symbolic.record import Address, Loaded
from tritonlint.analysis.symbolic.state import KnownContents, State
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Table, Term, flags, free, opaque


def read(state: State, address: Address, live: Expr) -> Expr:
    """Returns the element at an address, in a lane where `live` holds."""
    dtype, param, offset = address.dtype, address.param or "", address.offset
    if not dtype.is_integer:
        value = opaque("load", source=Loaded(state.site, param, offset, False))
        value.free = free(offset)
        return value
    valid, known, table = generated.valid_contents(state, param), state.known_contents.get(param), None
    (low, high), is_valid = valid or (dtype.low, dtype.high), bool(valid)
    if known and known.dtype is dtype and address.shift == 0:
        low, high, is_valid = known.low, known.high, known.contents.seen
        if known.contents.values and not flags(offset):
            table = Table(known.contents.values, build.add(known.first, offset))
            low, high = _range_in(state, table, known, live)
    var = state.space.variable(f"a value read from {address.param}", Kind.DATA, low, high, free(offset))
    var.table = table
    if known and known.contents.seen and var.range[0] == var.range[1]:
        state.folded = param
    if param:
        var.source = Loaded(state.site, param, offset, is_valid)
    return var


def _range_in(state: State, table: Table, known: KnownContents, live: Expr) -> tuple[Expr, Expr]:
    """Returns the least and the greatest of the recorded elements that a live lane may read."""
    conditions = tuple(test for test in build.conjuncts((*state.flow.path, live)) if not flags(test))
    first, last = state.prover.context(conditions).ranges.of(table.position)
    if first < 0 or last >= len(table.values):
        return known.low, known.high
    stride, remainder = _congruence(table.position)
    stride = stride or 1
    reached = table.values[first + (remainder - first) % stride : last + 1 : stride]
    return (min(reached), max(reached)) if reached else (known.low, known.high)


def _congruence(expr: Expr) -> tuple[int, int]:
    """Returns (m, r) such that the value is r modulo m: (4, 1) for `4 * lane + 1`, and (0, 5) for the constant 5."""
    if not isinstance(expr, Term):
        return 0, int(expr)
    if expr.op not in ("add", "sub", "mul") or expr.depth > 8:
        return 1, 0
    (m, r), (n, s) = map(_congruence, expr.args)
    if expr.op == "mul":
        return math.gcd(m * n, m * s, n * r), r * s
    return math.gcd(m, n), (r + s if expr.op == "add" else r - s)
