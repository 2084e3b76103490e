"""Conditions, and the value that a variable has after a branch."""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.symbolic import casts, operators
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import UNKNOWN, Helper, Pointer, Tile, Unsupported, Value, Window
from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Term, free


def truth(state: State, test: Value) -> Expr:
    if test is None or isinstance(test, (int, float, str, tuple, DType, Helper)):
        return int(bool(test))
    if isinstance(test, (Tile, Term)):
        try:
            if isinstance(test, Tile) and any(isinstance(extent, int) and extent > 1 for extent in test.shape):
                state.refuse("a block is used as a condition; choose between lanes with `tl.where`")
            return casts.cast(state, casts.to_tensor(test), BOOL).term
        except Unsupported:
            pass
    return state.unmodelled_condition()


def merged(state: State, condition: Expr, a: Value, b: Value) -> Value:
    """`a` where the condition holds, and `b` elsewhere."""
    if a is b or (type(a) is type(b) and isinstance(a, (Tile, Pointer, Window, int, float, str)) and a == b):
        return a
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(merged(state, condition, x, y) for x, y in zip(a, b, strict=True))
    if isinstance(a, (int, Term)) and isinstance(b, (int, Term)):
        if not free(condition) & ~state.space.bits[Kind.BLOCK]:
            return build.where(condition, a, b)
        a, b = _as_tensor(a), _as_tensor(b)
    if isinstance(a, Window) and isinstance(b, Window):
        return _merged_windows(state, condition, a, b)
    if isinstance(a, (Tile, Pointer)) and isinstance(b, (Tile, Pointer)):
        is_alike = type(a) is type(b) and (a.dtype, a.shape) == (b.dtype, b.shape) and a.shape is not None
        return operators.where(state, Tile(BOOL, (), condition), a, b) if is_alike else UNKNOWN
    return UNKNOWN


def _as_tensor(value: Expr) -> Value:
    try:
        return casts.to_tensor(value)
    except Unsupported:
        return UNKNOWN


def _merged_windows(state: State, condition: Expr, a: Window, b: Window) -> Value:
    def each(first: tuple[Expr, ...], second: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple(build.where(condition, x, y) for x, y in zip(first, second, strict=True))

    base = merged(state, condition, a.base, b.base)
    if not isinstance(base, Pointer) or a.block != b.block or len(a.offsets or ()) != len(b.offsets or ()):
        return UNKNOWN
    offsets = a.offsets and each(a.offsets, b.offsets or ())
    return replace(a, base=base, sizes=each(a.sizes, b.sizes), strides=each(a.strides, b.strides), offsets=offsets)
