"""The values of `triton_helpers`. Reductions are stated by what they compute, not by torch's order of steps."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tritonlint.analysis.symbolic.values import Helper
from tritonlint.core.graph.dtypes import BOOL, BY_SIGNATURE, FP32, I32, DType
from tritonlint.core.language.operations import OPERATIONS
from tritonlint.values.evaluate import accesses, arithmetic, folds, layouts, randoms
from tritonlint.values.evaluate.arithmetic import as_block, binary, blockwise, cast, selected
from tritonlint.values.evaluate.batch import Batch, bound
from tritonlint.values.evaluate.blocks import Block, Pointers, Rule, Value, expect
from tritonlint.values.evaluate.failures import Crash, Unevaluated
from tritonlint.values.evaluate.numbers import Array


def device_assert(batch: Batch, cond: Value, msg: object = "", mask: Value = None) -> None:
    test = cast(batch, cond, BOOL)
    if mask is not None:
        test = blockwise(batch, "|", test, arithmetic.unary(batch, "not", mask))
    fails = ~test.data & batch.live(len(test.shape))
    if (fails if test.poison is None else fails & ~test.poison).any():
        raise Crash("a device assert fails", batch.site, test.sources)


def _assert_then(batch: Batch, cond: Value, msg: object, result: Value) -> Value:
    device_assert(batch, cond)
    return result


def _lanewise(rule: Callable[..., tuple[Array, ...]], operands: int, *like: int) -> Callable[..., tuple[Block, ...]]:
    """Its results have the types of the operands at `like`."""

    def helper(batch: Batch, *args: Value, **_: object) -> tuple[Block, ...]:
        shape, blocks = layouts.aligned(batch, *(as_block(batch, each) for each in args[:operands]))
        arrays = rule(*(each.data for each in blocks))
        results = (batch.computed(blocks[at].dtype, shape, x, *blocks) for at, x in zip(like, arrays, strict=True))
        return tuple(results)

    return helper


def _pick(beats: np.ufunc, a: Array, a_index: Array, b: Array, b_index: Array) -> tuple[Array, Array]:
    a_nan, b_nan = a != a, b != b
    first = beats(a, b) | (a_nan & ~b_nan) | (((a == b) | (a_nan & b_nan)) & (a_index < b_index))
    return np.where(first, a, b), np.where(first, a_index, b_index)


def _share(part: Array, whole: Array) -> Array:
    return np.where(whole == 0, 0, part / whole)


def _pooled(mean: Array, m2: Array, weight: Array, mean2: Array, m2_2: Array, weight2: Array) -> tuple[Array, ...]:
    gap, share = np.where(mean == mean2, 0, mean2 - mean), _share(weight2, weight + weight2)
    return mean + gap * share, m2 + m2_2 + gap * gap * weight * share, weight + weight2


def _welford_step(
    value: Array, mean: Array, m2: Array, weight: Array, is_first: Array | bool = False
) -> tuple[Array, ...]:
    if np.any(is_first):
        mean, m2, weight = (np.where(is_first, 0, each) for each in (mean, m2, weight))
    new_mean = mean + (value - mean) / (weight + 1)
    return new_mean, m2 + (value - mean) * (value - new_mean), weight + 1


def _welford(axis: int, means: Array, m2s: Array, weights: Array) -> list[Array]:
    weight = weights.sum(axis, keepdims=True)
    # Around one of the means, so that equal values have exactly no variance.
    pivot = np.take_along_axis(means, weights.argmax(axis, keepdims=True), axis)
    mean = pivot + _share(((means - pivot) * weights).sum(axis, keepdims=True), weight)
    return [mean, (m2s + weights * (means - mean) ** 2).sum(axis, keepdims=True), weight]


def _rescaled(peak: Array, overall: Array) -> Array:
    return np.where(overall == -np.inf, 1, np.exp(peak - overall))


def _softmax_step(peak: Array, total: Array, other: Array, other_total: Array | int = 1) -> tuple[Array, Array]:
    overall = np.maximum(peak, other)
    return overall, total * _rescaled(peak, overall) + other_total * _rescaled(other, overall)


def _softmax(axis: int, peaks: Array, totals: Array) -> list[Array]:
    overall = peaks.max(axis, keepdims=True)
    return [overall, (totals * _rescaled(peaks, overall)).sum(axis, keepdims=True)]


def _softmax_of_block(
    batch: Batch, peak: Value, total: Value, values: Block, mask: Value, dim: int, *_: object
) -> Value:
    ones = cast(batch, mask, values.dtype)
    block = folds.reduced(batch, _softmax, [selected(batch, mask, values, float("-inf")), ones], dim)
    return _lanewise(_softmax_step, 4, 0, 1)(batch, peak, total, *block)


def _select_one(batch: Batch, x: Block, mask: Value, dim: int, keep_dims: bool = False) -> Block:
    chosen = selected(batch, mask, x, arithmetic.constant(batch, 0, x.dtype))
    return folds.plain(batch, np.add, chosen, dim, keep_dims)


def _frexp(batch: Batch, x: Block) -> tuple[Block, Block]:
    mantissa, exponent = np.frexp(x.data)
    return batch.lanewise(x.dtype, x.shape, mantissa, x), batch.computed(I32, x.shape, exponent, x)


def _power(base: Array, exponent: Array) -> tuple[Array]:
    return (np.power(base.astype(np.uint64), exponent.astype(f"uint{exponent.itemsize * 8}").astype(np.uint64)),)


def _rounding_to_int(batch: Batch, x: Value, dtype: DType, rounding: str) -> Block:
    whole = arithmetic.type_of(x).is_integer
    return cast(batch, x if whole else arithmetic.function(batch, rounding, OPERATIONS[rounding], x), dtype)


def _bucketize(batch: Batch, values: Block, boundaries: Pointers, *rest: Value) -> Block:
    if isinstance(rest[0], DType):  # torch 2.5 and earlier
        rest = (rest[2], rest[2], 1, 0, rest[0], rest[1], None, None, None)
    size, _, stride, start, dtype, right, sorter, sorter_stride, sorter_start = rest[:9]

    def at(base: Value, first: Value, step: Value, index: Value, mask: Value) -> Block:
        return accesses.load(
            batch, binary(batch, "+", binary(batch, "+", base, first), binary(batch, "*", index, step)), mask
        )

    low, high = (cast(batch, each, expect(DType, dtype)) for each in (0, size))
    for _ in range(int(high.data.max()).bit_length()):
        middle = binary(batch, "//", binary(batch, "+", low, high), 2)
        cell = binary(batch, "+", binary(batch, "*", middle, stride), start)
        is_open = binary(batch, "&", binary(batch, "<", low, high), binary(batch, "<", cell, rest[1]))
        index = middle if sorter is None else at(sorter, sorter_start, sorter_stride, middle, is_open)
        below = binary(batch, "<" if right else "<=", values, at(boundaries, start, stride, index, is_open))
        high = selected(batch, binary(batch, "&", is_open, below), middle, high)
        low = selected(batch, binary(batch, ">", is_open, below), binary(batch, "+", middle, 1), low)
    return layouts.broadcast_to(batch, low, layouts.aligned(batch, values, low)[0])


def _require_cleared(batch: Batch, flags: Value) -> Block:
    """Programs wait for each other on words that must start as zeros."""
    words = accesses.load(batch, flags)
    if words.poison is None and words.data.any():
        raise Unevaluated("programs wait for each other on words that are not zero")
    return words


def _grid_barrier(batch: Batch, semaphore: Pointers) -> None:
    """All programs of a row are at the same statement anyway."""
    if _require_cleared(batch, semaphore).poison is not None:
        raise Crash("programs wait on a semaphore that nothing has cleared", batch.site)


def _look_back(
    batch: Batch, words: int, scratch: Pointers, value: Block, index: Block, combine: Helper, *_: object, **__: object
) -> Block:
    """What the programs before this one on the x axis have summed."""
    flags = _require_cleared(batch, binary(batch, "+", scratch, binary(batch, "*", index, words)))
    places, programs = np.broadcast_to(index.data, batch.programs.shape), np.arange(len(batch.programs))
    shares_row = np.broadcast_to(scratch.offset.data, programs.shape).reshape(-1, batch.grid[0])
    if (
        (places != programs % batch.grid[0]).any()
        or (shares_row != shares_row[:, :1]).any()
        or batch.active is not None
    ):
        raise Unevaluated("a look-back that is not along the x axis of the grid is not modelled")
    if len(np.unique(shares_row[:, 0])) < len(shares_row):
        raise Unevaluated("two rows of a split scan share their scratch space")

    def earlier(block: Block, distance: int) -> Block:
        origins = programs - np.minimum(places, distance)
        return layouts.moved(batch, block, block.shape, lambda array: block.spread(array, len(programs))[origins])

    for distance in (1 << bit for bit in range((batch.grid[0] - 1).bit_length())):
        longer = batch.call(combine, earlier(value, distance), value)
        value = selected(batch, binary(batch, ">=", index, distance), longer, value)
    prefix = selected(
        batch, binary(batch, ">", index, 0), earlier(value, 1), arithmetic.constant(batch, 0, value.dtype)
    )
    return batch.lanewise(prefix.dtype, prefix.shape, prefix.data, prefix, flags)


def _reduction(ufunc: np.ufunc) -> Rule:
    return lambda batch, value, dim, *_, **__: folds.plain(batch, ufunc, value, dim)


HELPERS: dict[str, Rule] = {
    "promote_to_tensor": lambda batch, x: layouts.with_rank(batch, as_block(batch, x), 1),
    "is_floating": lambda batch, x: not arithmetic.type_of(x).is_integer,
    "div_floor_integer": bound(binary, "floor //"),
    "remainder_integer": bound(binary, "floor %"),
    "pow_integer": lambda batch, *args: _lanewise(_power, 2, 0)(batch, *args)[0],
    "minimum": bound(binary, "min with nan"),
    "maximum": bound(binary, "max with nan"),
    "fmaximum": bound(binary, "max"),
    **dict.fromkeys(("max2", "max2_strict"), _reduction(np.maximum)),
    **dict.fromkeys(("min2", "min2_strict"), _reduction(np.minimum)),
    "fmax2": _reduction(np.fmax),
    "fmin2": _reduction(np.fmin),
    **dict.fromkeys(("prod", "prod_inner_tree"), _reduction(np.multiply)),
    "any": _reduction(np.bitwise_or),
    **{f"{op}_with_{first}index": bound(folds.with_index, op) for op in ("max", "min") for first in ("", "first_")},
    "maximum_with_index": _lanewise(lambda *arrays: _pick(np.greater, *arrays), 4, 0, 1),
    "minimum_with_index": _lanewise(lambda *arrays: _pick(np.less, *arrays), 4, 0, 1),
    "welford_reduce": _lanewise(_welford_step, 5, 1, 2, 3),
    "welford_combine": _lanewise(_pooled, 6, 0, 1, 2),
    "welford": lambda batch, mean, m2, weight, dim: folds.reduced(batch, _welford, [mean, m2, weight], dim),
    "online_softmax_combine": _lanewise(_softmax_step, 3, 0, 1),
    "online_softmax_combine_with_sum": _lanewise(_softmax_step, 4, 0, 1),
    "online_softmax_reduce": lambda batch, peak, total, dim, *_: folds.reduced(batch, _softmax, [peak, total], dim),
    "online_softmax_reduce_scalar_combine": _softmax_of_block,
    "sort_with_index": folds.sort_with_index,
    "select_one": _select_one,
    "frexp": _frexp,
    "nextafter": bound(arithmetic.function, "nextafter", OPERATIONS["nextafter"]),
    "fp8e4m3fn_to_float32": lambda batch, x: cast(batch, arithmetic.bitcast(batch, x, BY_SIGNATURE["fp8e4nv"]), FP32),
    "rand_eager_kernel": randoms.as_in_eager_mode,
    "exp": lambda batch, x, *_: arithmetic.function(batch, "exp", OPERATIONS["exp"], x),
    "trunc_to_float": lambda batch, x, dtype: (
        cast(batch, x, dtype)
        if arithmetic.type_of(x).is_integer
        else arithmetic.function(batch, "trunc", OPERATIONS["trunc"], x)
    ),
    "rounding_to_int": _rounding_to_int,
    "rand4x": bound(randoms.interleaved, "rand"),
    "randn4x": bound(randoms.interleaved, "randn"),
    "randint64": randoms.between,
    "exclusive_scan_decoupled_lookback": bound(_look_back, 1),
    "exclusive_scan_decoupled_lookback_64": bound(_look_back, 3),
    "x_grid_barrier": _grid_barrier,
    "bucketize_binary_search": _bucketize,
    "device_assert_then": _assert_then,
    "constexpr_next_power_of_2": lambda batch, n: 1 << max(n - 1, 0).bit_length(),
    "if_mask": lambda batch, mask, val: None if mask is None else val,
}
# A kernel that calls one of these needs all programs of a row in one batch.
ACROSS_PROGRAMS = ("exclusive_scan_decoupled_lookback", "x_grid_barrier")
