"""The functions of `triton_helpers`. A new one is one entry."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tritonlint.analysis.symbolic import casts, elementwise, operators, reductions, shapes
from tritonlint.analysis.symbolic.assertions import device_assert
from tritonlint.analysis.symbolic.constexprs import next_power_of_2
from tritonlint.analysis.symbolic.definition import Function
from tritonlint.analysis.symbolic.record import Position
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import ANY, BF16, FP32, I32, I64, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Var
from tritonlint.readers.inductor import pointer_helpers


def _assert_then(state: State, cond: Value, message: Value, result: Value) -> Value:
    device_assert(state, cond)
    return result


def _promote_to_tensor(state: State, x: Value) -> Value:
    value = casts.to_tensor(x)
    return value if value.shape else replace(value, shape=(1,))


def _combine(count: int, *like: int) -> Function:
    return lambda state, *args, **_: reductions.combined(state, args[:count], like)


def _extreme(op: str, state: State, a: Value, b: Value) -> Tile:
    """A `tl.where` keeps narrow types. From about torch 2.13 it is `tl.maximum`, which may widen bfloat16."""
    dtype, left, right = operators.unified(state, a, b)
    if dtype is BF16:
        dtype = state.dialect.agreed(lambda release: ANY if (3, 7) <= release < (3, 9) else BF16)
    return elementwise.extreme_of(op, state, casts.cast(state, left, dtype), casts.cast(state, right, dtype))


def _is_floating(state: State, x: Value) -> bool:
    dtype = casts.to_tensor(x).dtype
    if dtype is ANY:
        raise Unsupported
    return dtype.kind == "float"


def _rounded(state: State, x: Value, dtype: Value, rounding: Value) -> Tile:
    if not isinstance(dtype, DType) or rounding not in ("ceil", "floor", "trunc"):
        raise Unsupported
    whole = elementwise.float_function(str(rounding), True, state, x) if _is_floating(state, x) else casts.to_tensor(x)
    return casts.cast(state, whole, dtype, explicit=True)


def _truncated(state: State, x: Value, dtype: Value) -> Tile:
    if _is_floating(state, x):
        return elementwise.float_function("trunc", True, state, x)
    return _rounded(state, x, dtype, "trunc")


def _typed(dtype: DType, name: str, state: State, x: Value) -> Tile:
    value = casts.to_tensor(x)
    return state.data(dtype, value.shape, name, value.term)


def _softmax_step(state: State, old_max: Value, old_sum: Value, x: Value, mask: Value, dim: Value, *_: Value) -> Value:
    masked = operators.where(state, mask, x, float("-inf"))
    return reductions.combined(state, (old_max, old_sum, reductions.plain("max", state, masked, dim)), (0, 1))


def _select_one(narrows: bool, state: State, x: Value, mask: Value, dim: Value, keep_dims: Value = False) -> Tile:
    shape, (value, _) = shapes.broadcast(state, casts.to_tensor(x), casts.to_tensor(mask))
    if value.dtype is not ANY and value.dtype.bits < 32 and not narrows and state.dialect.oldest >= (3, 3):
        state.refuse(f"select_one sums in 32 bits, and cannot bitcast that back to {value.dtype}")
    return reductions.reduced(state, shapes.with_shape(value, shape), dim, keep_dims, "")


def _with_index(kind: str, state: State, *args: Value, **options: Value) -> tuple[Tile, ...]:
    value, index = reductions.several((kind, ""), state, *args, **options)
    lanes = next(sink.lanes for sink in reversed(state.record.sinks) if sink.reduction)
    counts = [axis.count for axis in state.flow.axes if axis.lanes & lanes]
    if isinstance(index.term, Var) and counts:
        index.term.source = Position(kind, build.sub(build.fold(build.mul, counts, 1), 1))
    return value, index


def _not_modelled(state: State, *_: Value, **__: Value) -> Value:
    raise Unsupported


# They take no pointer, so their result is merely unknown.
_OPAQUE = ("inline_asm_pack", "inline_asm_unpack", "pack_value_flag", "unpack_flag", "unpack_value")
_HELPERS: dict[str, Function] = {
    "promote_to_tensor": _promote_to_tensor,
    "div_floor_integer": partial(operators.floor_division, "floordiv"),
    "remainder_integer": partial(operators.floor_division, "floormod"),
    "minimum": partial(_extreme, "min"),
    **dict.fromkeys(("maximum", "fmaximum"), partial(_extreme, "max")),
    **dict.fromkeys(("max2", "fmax2", "max2_strict"), partial(reductions.plain, "max")),
    **dict.fromkeys(("min2", "fmin2", "min2_strict"), partial(reductions.plain, "min")),
    "prod": partial(reductions.plain, "prod"),
    "prod_inner_tree": lambda state, input, axis, *_, **__: reductions.plain("prod", state, input, axis),
    "any": partial(reductions.plain, "or"),
    **dict.fromkeys(("max_with_index", "max_with_first_index"), partial(_with_index, "max")),
    **dict.fromkeys(("min_with_index", "min_with_first_index"), partial(_with_index, "min")),
    "welford": partial(reductions.several, ("", "", "sum")),
    "online_softmax_reduce": partial(reductions.several, ("max", "")),
    **dict.fromkeys(("maximum_with_index", "minimum_with_index", "online_softmax_combine_with_sum"), _combine(4, 0, 1)),
    "online_softmax_combine": _combine(3, 0, 1),
    "online_softmax_reduce_scalar_combine": _softmax_step,
    "welford_reduce": _combine(4, 1, 2, 3),
    "welford_combine": _combine(6, 0, 1, 2),
    "sort_with_index": _combine(2, 0, 1),
    "frexp": lambda state, x: (reductions.scan(state, x), state.data(I32, shapes.shape_of(x), "unknown")),
    "exp": lambda state, x, *_: elementwise.same_type("exp", state, x),
    "nextafter": partial(elementwise.same_type, "nextafter"),
    "is_floating": _is_floating,
    "rounding_to_int": _rounded,
    "trunc_to_float": _truncated,
    "fp8e4m3fn_to_float32": partial(_typed, FP32, "unknown"),
    "pow_integer": partial(elementwise.same_type, "unknown"),
    **dict.fromkeys(("rand4x", "randn4x"), partial(elementwise.random, FP32)),
    "rand_eager_kernel": lambda state, seed, offset, tid, *_, **__: _typed(FP32, "unknown", state, tid),
    "randint64": partial(elementwise.random, I64),
    "exclusive_scan_decoupled_lookback": partial(pointer_helpers.look_back, 1),
    "exclusive_scan_decoupled_lookback_64": partial(pointer_helpers.look_back, 3),
    "x_grid_barrier": pointer_helpers.grid_barrier,
    "bucketize_binary_search": pointer_helpers.bucketize,
    "device_assert_then": _assert_then,
    "constexpr_next_power_of_2": next_power_of_2,
    **dict.fromkeys(_OPAQUE, _not_modelled),
    "if_mask": lambda state, mask, val: None if mask is None else val,
}
# By whether the release's `select_one` narrows its sum.
FUNCTIONS: dict[bool, dict[str, Function]] = {
    narrows: {
        **{f"triton_helpers.{name}": each for name, each in _HELPERS.items()},
        "triton_helpers.select_one": partial(_select_one, narrows),
    }
    for narrows in (False, True)
}
ACCESSES = frozenset(name for name in _HELPERS if name.startswith(("exclusive_scan", "x_grid", "bucketize")))
