"""The functions of `triton_helpers`. A new one is one entry."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..graph.dtypes import ANY, FP32, I32, I64
from ..kernel import casts, elementwise, operators, reductions, shapes
from ..kernel.library import Function, bound, device_assert, next_power_of_2
from ..kernel.record import Position
from ..kernel.state import State
from ..kernel.values import Tile
from ..prove import build
from ..prove.terms import Var
from . import pointer_helpers


def _assert_then(state: State, cond: Any, message: Any, result: Any) -> Any:
    device_assert(state, cond)
    return result


def _promote_to_tensor(state: State, x: Any) -> Any:
    value = casts.to_tensor(x)
    return value if value.shape else replace(value, shape=(1,))


def _combine(count: int, *like: int) -> Function:
    return lambda state, *args, **_: reductions.combined(state, args[:count], like)


def _extreme(state: State, op: str, a: Any, b: Any) -> Tile:
    """`triton_helpers` selects with `tl.where`, and so keeps narrow types."""
    dtype, left, right = operators.unified(state, a, b)
    shape, (left, right) = shapes.broadcast(state, left, right)
    return state.tensor(dtype, shape, build.build(op, casts.observed(state, left), casts.observed(state, right)))


def _select_one(state: State, narrows: bool, x: Any, mask: Any, dim: Any, keep_dims: Any = False) -> Tile:
    shape, (value, _) = shapes.broadcast(state, x, mask)
    if value.dtype is not ANY and value.dtype.bits < 32 and not narrows and state.dialect.oldest >= (3, 3):
        state.refuse(f"select_one sums in 32 bits, and cannot bitcast that back to {value.dtype}")
    return reductions.reduced(state, shapes.with_shape(value, shape), dim, keep_dims, "")


def _with_index(state: State, kind: str, *args: Any, **options: Any) -> tuple[Tile, ...]:
    value, index = reductions.several(state, (kind, ""), *args, **options)
    lanes = next(sink.lanes for sink in reversed(state.record.sinks) if sink.reduction)
    counts = [axis.count for axis in state.flow.axes if axis.lanes & lanes]
    if isinstance(index.term, Var) and counts:
        index.term.source = Position(kind, build.sub(build.fold(build.mul, counts, 1), 1))
    return value, index


_HELPERS: dict[str, Function] = {
    "promote_to_tensor": _promote_to_tensor,
    "div_floor_integer": bound(operators.floor_division, "floordiv"),
    "remainder_integer": bound(operators.floor_division, "floormod"),
    "minimum": bound(_extreme, "min"),
    **dict.fromkeys(("maximum", "fmaximum"), bound(_extreme, "max")),
    **dict.fromkeys(("max2", "fmax2", "max2_strict"), bound(reductions.plain, "max")),
    **dict.fromkeys(("min2", "fmin2", "min2_strict"), bound(reductions.plain, "min")),
    "prod": bound(reductions.plain, "prod"),
    "any": bound(reductions.plain, "sum"),
    "max_with_index": bound(_with_index, "max"),
    "min_with_index": bound(_with_index, "min"),
    "welford": bound(reductions.several, ("", "", "sum")),
    "online_softmax_reduce": bound(reductions.several, ("max", "")),
    **dict.fromkeys(("maximum_with_index", "minimum_with_index", "online_softmax_combine_with_sum"), _combine(4, 0, 1)),
    "online_softmax_combine": _combine(3, 0, 1),
    "welford_reduce": _combine(4, 1, 2, 3),
    "welford_combine": _combine(6, 0, 1, 2),
    "sort_with_index": _combine(2, 0, 1),
    "frexp": lambda state, x: (reductions.scan(state, x), state.data(I32, shapes.shape_of(x), "unknown")),
    "exp": lambda state, x, *_: elementwise.same_type(state, "exp", x),
    "pow_integer": bound(elementwise.same_type, "unknown"),
    **dict.fromkeys(("rand4x", "randn4x"), bound(elementwise.random, FP32)),
    "randint64": bound(elementwise.random, I64),
    "exclusive_scan_decoupled_lookback": bound(pointer_helpers.look_back, 1),
    "exclusive_scan_decoupled_lookback_64": bound(pointer_helpers.look_back, 3),
    "x_grid_barrier": pointer_helpers.grid_barrier,
    "bucketize_binary_search": pointer_helpers.bucketize,
    "device_assert_then": _assert_then,
    "constexpr_next_power_of_2": next_power_of_2,
    "if_mask": lambda state, mask, val: None if mask is None else val,
}
# By whether the release's `select_one` narrows its sum.
FUNCTIONS = {
    narrows: {
        f"triton_helpers.{name}": each for name, each in {**_HELPERS, "select_one": bound(_select_one, narrows)}.items()
    }
    for narrows in (False, True)
}
ACCESSES = frozenset(name for name in _HELPERS if name.startswith(("exclusive_scan", "x_grid", "bucketize")))
