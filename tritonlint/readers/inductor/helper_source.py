"""Inductor's `triton_helpers`, written in Triton. A new helper is one more `def` here.

Each is stated by what it computes and not by torch's order of steps, so a reduction takes a few passes over its block.
The prover inlines them too, except for those that `analysis.symbolic.summaries` has a summary of.
"""

SOURCE = """
def is_floating(x):
    return tl.to_tensor(x).dtype.is_floating()

def if_mask(mask, val):
    return None if mask is None else val

def device_assert_then(cond, msg, r):
    tl.device_assert(cond, msg)
    return r

def exp(x, use_fast_math=False):
    return tl.exp(x) if use_fast_math else libdevice.exp(x)

def trunc_to_float(x, float_dtype):
    return libdevice.trunc(x) if triton_helpers.is_floating(x) else tl.cast(x, float_dtype)

def rounding_to_int(x, index_dtype, rounding):
    if not triton_helpers.is_floating(x):
        return tl.cast(x, index_dtype)
    if rounding == "ceil":
        return libdevice.ceil(x).to(index_dtype)
    if rounding == "floor":
        return libdevice.floor(x).to(index_dtype)
    if rounding == "trunc":
        return libdevice.trunc(x).to(index_dtype)

def fp8e4m3fn_to_float32(x):
    return x.to(tl.uint8).to(tl.float8e4nv, bitcast=True).to(tl.float32)

def frexp(x):
    wide = x if x.dtype == tl.float64 else x.to(tl.float32)
    is_ordinary = (wide != 0) & (tl.abs(wide) < float("inf"))
    exponent = tl.where(is_ordinary, libdevice.ilogb(wide) + 1, 0)
    return libdevice.ldexp(wide, -exponent).to(x.dtype), exponent

def pow_integer(base, exponent):
    square, bits = tl.broadcast(base, exponent)
    result = tl.full(square.shape, 1, square.dtype)
    for place in tl.static_range(bits.dtype.primitive_bitwidth):
        result = tl.where((bits >> place) & 1 != 0, result * square, result)
        square = square * square
    return result

def _selected_lane(x, mask, dim, keep_dims):
    return tl.sum(tl.where(mask, x, tl.zeros_like(x)), dim, keep_dims).to(x.dtype)

def max2_strict(a, dim):
    tl._hint("the later of two equal zeros wins", a)
    return triton_helpers.max2(a, dim)

def min2_strict(a, dim):
    tl._hint("the later of two equal zeros wins", a)
    return triton_helpers.min2(a, dim)

def _better(is_ahead, a_value, a_index, b_value, b_index):
    # A NaN is ahead of every number, and of two equal values the one with the lower index is.
    a_is_nan, b_is_nan = a_value != a_value, b_value != b_value
    is_tie = (a_value == b_value) | (a_is_nan & b_is_nan)
    wins = is_ahead | (a_is_nan & ~b_is_nan) | (is_tie & (a_index < b_index))
    return tl.where(wins, a_value, b_value).to(a_value.dtype), tl.where(wins, a_index, b_index).to(a_index.dtype)

def maximum_with_index(a_value, a_index, b_value, b_index):
    return triton_helpers._better(a_value > b_value, a_value, a_index, b_value, b_index)

def minimum_with_index(a_value, a_index, b_value, b_index):
    return triton_helpers._better(a_value < b_value, a_value, a_index, b_value, b_index)

def _with_index(extreme_of, value, index, dim):
    value, index = tl.broadcast(value, index)
    extreme = extreme_of(value, dim)
    wins = (value == tl.expand_dims(extreme, dim)) | (value != value)
    never = tl.full((), index.dtype.get_int_max_value(), index.dtype)
    return extreme, triton_helpers.min2(tl.where(wins, index, never), dim)

def max_with_index(value, index, dim):
    return triton_helpers._with_index(triton_helpers.max2, value, index, dim)

def min_with_index(value, index, dim):
    return triton_helpers._with_index(triton_helpers.min2, value, index, dim)

def max_with_first_index(value, index, dim):
    tl._hint("the extreme is not that of the winning lane", value)
    return triton_helpers.max_with_index(value, index, dim)

def min_with_first_index(value, index, dim):
    tl._hint("the extreme is not that of the winning lane", value)
    return triton_helpers.min_with_index(value, index, dim)

def welford_reduce(value, mean, m2, weight, first_iteration=False):
    # Welford's update of a running mean, sum of squared deviations, and count.
    value = tl.broadcast(value, mean)[0].to(mean.dtype)
    if first_iteration:
        return value, tl.zeros_like(m2), tl.full(weight.shape, 1, weight.dtype)
    new_mean = mean + (value - mean) / (weight + 1)
    return new_mean.to(mean.dtype), (m2 + (value - mean) * (value - new_mean)).to(m2.dtype), weight + 1

def welford_combine(mean_1, m2_1, weight_1, mean_2, m2_2, weight_2):
    weight = weight_1 + weight_2
    gap = tl.where(mean_1 == mean_2, 0.0, mean_2 - mean_1)
    shift = tl.where(weight == 0, 0.0, gap * weight_2 / weight)
    return (mean_1 + shift).to(mean_1.dtype), (m2_1 + m2_2 + gap * shift * weight_1).to(m2_1.dtype), weight

def welford(mean, m2, weight, dim):
    weight = tl.broadcast(weight, mean)[0]
    total = tl.sum(weight, dim, True)
    # The mean is taken around one of the means, so that equal values have exactly no variance.
    pivot = triton_helpers.max2(tl.where(weight > 0, mean, float("-inf")), dim)
    pivot = tl.expand_dims(pivot, dim)
    overall = tl.where(total == 0, 0.0, pivot + tl.sum((mean - pivot) * weight, dim, True) / total)
    squares = tl.sum(m2 + weight * (mean - overall) * (mean - overall), dim)
    return tl.squeeze(overall, dim).to(mean.dtype), squares.to(m2.dtype), tl.squeeze(total, dim).to(weight.dtype)

def _rescaled(total, peak, overall, use_fast_math):
    # A sum of exp(x - peak) becomes one of exp(x - overall).
    return total * tl.where(overall == float("-inf"), 1.0, triton_helpers.exp(peak - overall, use_fast_math))

def online_softmax_combine_with_sum(lhs_max, lhs_sum, rhs_max, rhs_sum, use_fast_math=False, strict_signed_zero=False):
    tl._hint("strict_signed_zero", lhs_max, strict_signed_zero)
    overall = triton_helpers.maximum(lhs_max, rhs_max)
    left = triton_helpers._rescaled(lhs_sum, lhs_max, overall, use_fast_math)
    right = triton_helpers._rescaled(rhs_sum, rhs_max, overall, use_fast_math)
    return overall.to(lhs_max.dtype), (left + right).to(lhs_sum.dtype)

def online_softmax_combine(lhs_max, lhs_sum, rhs_max, use_fast_math=False, strict_signed_zero=False):
    return triton_helpers.online_softmax_combine_with_sum(
        lhs_max, lhs_sum, rhs_max, 1.0, use_fast_math, strict_signed_zero
    )

def online_softmax_reduce(lhs_max, lhs_sum, dim, use_fast_math=False, strict_signed_zero=False):
    tl._hint("strict_signed_zero", lhs_max, strict_signed_zero)
    overall = triton_helpers.max2(lhs_max, dim)
    terms = triton_helpers._rescaled(lhs_sum, lhs_max, tl.expand_dims(overall, dim), use_fast_math)
    return overall, tl.sum(terms, dim).to(lhs_sum.dtype)

def online_softmax_reduce_scalar_combine(
    lhs_max, lhs_sum, rhs, rhs_mask, dim, use_fast_math=False, strict_signed_zero=False
):
    peaks = tl.where(rhs_mask, rhs, float("-inf")).to(lhs_max.dtype)
    peak, total = triton_helpers.online_softmax_reduce(peaks, tl.cast(rhs_mask, lhs_sum.dtype), dim, use_fast_math)
    return triton_helpers.online_softmax_combine_with_sum(
        lhs_max, lhs_sum, peak, total, use_fast_math, strict_signed_zero
    )

def _in_fours(draw_four, draw_one, seed, offsets, BLOCK):
    # Four neighbouring lanes share one counter, from the block's lowest offset on.
    offsets = offsets.to(tl.uint32)
    seed = tl.min(tl.broadcast(seed, offsets)[0], 0)
    if BLOCK % 4 != 0:
        return draw_one(seed, offsets)
    a, b, c, d = draw_four(seed, tl.min(offsets, 0) // 4 + tl.arange(0, BLOCK // 4))
    return tl.reshape(tl.join(tl.join(a, c), tl.join(b, d)), offsets.shape)

def rand4x(seed, offsets, BLOCK):
    return triton_helpers._in_fours(tl.rand4x, tl.rand, seed, offsets, BLOCK)

def randn4x(seed, offsets, BLOCK):
    return triton_helpers._in_fours(tl.randn4x, tl.randn, seed, offsets, BLOCK)

def randint64(seed, offset, low, high):
    words = tl.randint4x(seed, offset)
    draw = words[0].to(tl.uint64) | (words[1].to(tl.uint64) << 32)
    return (draw % tl.cast(high - low, tl.uint64)).to(tl.int64) + low

def rand_eager_kernel(seed, offset_blocks, tid, VEC):
    # As in eager mode, each thread has a sequence of its own, and takes VEC numbers of it, four from each counter.
    thread = tid.to(tl.uint64)
    counter = tl.cast(offset_blocks, tl.uint64) + thread % VEC // 4
    sequence = thread // VEC
    a, b, c, d = tl.philox(seed, *[half.to(tl.uint32) for half in (counter, counter >> 32, sequence, sequence >> 32)])
    word = tl.where(thread % 4 < 2, tl.where(thread % 2 == 0, a, b), tl.where(thread % 2 == 0, c, d))
    return 1.0 - (word.to(tl.float32) + 0.5) * 2.0**-32

def _is_below(values, boundary, right):
    is_above = values >= boundary if right else values > boundary
    return ~is_above & (values == values)

def _binary_search(values, boundaries, size, numel, stride, start, dtype, right, sorter, sorter_stride, sorter_start):
    values = tl.broadcast(values, start)[0]
    low = tl.zeros(values.shape, dtype)
    high = low + tl.cast(size, dtype)
    left = size
    while left > 0:
        middle = (low + high) // 2
        is_open = (low < high) & (middle * stride + start < numel)
        index = middle if sorter is None else tl.load(sorter + sorter_start + sorter_stride * middle, is_open, 0)
        boundary = tl.load(boundaries + start + stride * index, is_open, 0)
        is_below = triton_helpers._is_below(values, boundary, right)
        high = tl.where(is_open & is_below, middle, high)
        low = tl.where(is_open & ~is_below, middle + 1, low)
        left = left // 2
    return low
"""
