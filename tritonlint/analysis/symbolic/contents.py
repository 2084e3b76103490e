"""What a load gives: data, with whatever is known of a buffer's integers."""

from __future__ import annotations

import math

from tritonlint.analysis.symbolic.record import Loaded
from tritonlint.analysis.symbolic.state import KnownContents, State
from tritonlint.analysis.symbolic.values import Pointer
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Table, Term, flags, free, opaque


def read(state: State, pointer: Pointer, live: Expr) -> Expr:
    dtype, param = pointer.dtype, pointer.param or ""
    if not dtype.is_integer:
        value = opaque("load", source=Loaded(state.site, param, pointer.offset, False))
        value.free = free(pointer.offset)
        return value
    valid, stock, table = state.conventions.valid_contents(state, param), state.known_contents.get(param), None
    low, high = valid or (dtype.low, dtype.high)
    if stock and stock.dtype is dtype and pointer.shift == 0:
        low, high = stock.low, stock.high
        if stock.contents.values and not flags(pointer.offset):
            table = Table(stock.contents.values, build.add(stock.first, pointer.offset))
            low, high = _range_in(state, table, stock, live)
    else:
        stock = None
    var = state.space.variable(f"a value read from {pointer.param}", Kind.DATA, low, high, free(pointer.offset))
    var.table = table
    if param:
        var.source = Loaded(state.site, param, pointer.offset, stock.contents.seen if stock else bool(valid))
    return var


def _range_in(state: State, table: Table, stock: KnownContents, live: Expr) -> tuple[Expr, Expr]:
    """Of the elements that a lane may read. A masked lane's value is not this variable's."""
    conditions = tuple(each for each in build.conjuncts((*state.flow.path, live)) if not flags(each))
    first, last = state.prover.context(conditions).ranges.of(table.position)
    if first < 0 or last >= len(table.values):
        return stock.low, stock.high
    stride, remainder = _congruence(table.position)
    stride = stride or 1
    reached = table.values[first + (remainder - first) % stride : last + 1 : stride]
    return (min(reached), max(reached)) if reached else (stock.low, stock.high)


def _congruence(expr: Expr) -> tuple[int, int]:
    """(m, r) such that the value is r modulo m; a constant has m = 0."""
    if not isinstance(expr, Term):
        return 0, int(expr)
    if expr.op not in ("add", "sub", "mul") or expr.depth > 8:
        return 1, 0
    (m, r), (n, s) = map(_congruence, expr.args)
    if expr.op == "mul":
        return math.gcd(m * n, m * s, n * r), r * s
    return math.gcd(m, n), r + s if expr.op == "add" else r - s
