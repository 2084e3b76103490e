"""The functions of `tl` that can be written in Triton. They are inlined, and reported at their call.

The random numbers are Philox 4x32 (Salmon and others, 2011), so that a seed gives what it gives on a GPU.
The prover has no use for the values of most of these, and takes a summary: see `analysis.symbolic.summaries`.
"""

from __future__ import annotations

from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table
from tritonlint.core.language.values import Value

TL = Table("tl")


@TL.entry()
def _is_older_than(context: Context, major: Value, minor: Value) -> bool:
    """Tells the library's own Triton code whether every release of the dialect is older than this one."""
    return isinstance(major, int) and isinstance(minor, int) and context.dialect.newest < (major, minor)


@TL.entry()
def _modelled_only_if(context: Context, condition: Value) -> None:
    """Lets the library's own Triton code say which arguments it covers."""
    if condition is not True:
        context.policy.give_up("this call")


@TL.entry()
def _hint(context: Context, name: Value, *values: Value) -> None:
    """Lets the library's own Triton code pass on an option that changes none of its values."""
    context.policy.hint(str(name), *values)


TL.add_source("""
def swizzle2d(i, j, size_i, size_j, size_g):
    flat = i * size_j + j
    group_size = size_g * size_j
    top = flat // group_size * size_g
    within = flat % group_size
    rows = tl.minimum(size_i - top, size_g)
    # Before 3.0 the row came from the position in the whole grid, which names the same rows in another order.
    return top + (flat if tl._is_older_than(3, 0) else within) % rows, within // rows

def softmax(x, dim=None, keep_dims=None, ieee_rounding=False):
    axis: tl.constexpr = 0 if dim is None else dim
    # Before 3.9 the reduced axis was kept only on request, and otherwise had to broadcast as it was.
    keeps: tl.constexpr = keep_dims or not tl._is_older_than(3, 9)
    powers = tl.exp(x - tl.max(x, axis, keep_dims=keeps))
    return tl.fdiv(powers, tl.sum(powers, axis, keep_dims=keeps), ieee_rounding)

def topk(x, k, dim=None, descending=True):
    first = tl.zeros(x.shape[:-1] + (k,), tl.int32) + tl.arange(0, k)
    return tl.gather(tl.sort(x, dim, descending), first, -1)

def bitonic_merge(x, dim=None, descending=False):
    shape: tl.constexpr = x.shape
    tl._modelled_only_if(dim is None or dim == len(shape) - 1)
    for stage in tl.static_range(tl._log2(shape[-1])):
        # Each lane is compared with the one that is `gap` further on.
        gap: tl.constexpr = shape[-1] >> (stage + 1)
        a, b = tl.split(tl.trans(tl.reshape(x, (x.numel // (2 * gap), 2, gap))))
        swaps = a < b if descending else a > b
        x = tl.reshape(tl.trans(tl.join(tl.where(swaps, b, a), tl.where(swaps, a, b))), shape)
    return x

def philox_impl(c0, c1, c2, c3, k0, k1, n_rounds=10):
    tl._modelled_only_if(c0.dtype == tl.uint32)
    for _ in tl.static_range(n_rounds):
        high0, low0 = tl.umulhi(c0, 0xD2511F53), c0 * 0xD2511F53
        high2, low2 = tl.umulhi(c2, 0xCD9E8D57), c2 * 0xCD9E8D57
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return c0, c1, c2, c3

def philox(seed, c0, c1, c2, c3, n_rounds=10):
    c0, c1, c2, c3 = [tl.cast(word, tl.uint32, bitcast=True) for word in (c0, c1, c2, c3)]
    key = tl.cast(seed, tl.uint64)
    return tl.philox_impl(c0, c1, c2, c3, key.to(tl.uint32), (key >> 32).to(tl.uint32), n_rounds)

def randint4x(seed, offset, n_rounds=10):
    counter = offset
    zero = tl.zeros((), tl.uint32)
    high = (counter >> 32).to(tl.uint32) if counter.dtype.primitive_bitwidth > 32 else zero
    return tl.philox(seed, counter.to(tl.uint32), high, zero, zero, n_rounds)

def randint(seed, offset, n_rounds=10):
    return tl.randint4x(seed, offset, n_rounds)[0]

def uint_to_uniform_float(x):
    word = x.to(tl.int32, bitcast=True)
    # This is the largest scale that keeps the result below 1 in float32.
    return tl.where(word < 0, ~word, word) * 4.6566127342e-10

def rand(seed, offset, n_rounds=10):
    return tl.uint_to_uniform_float(tl.randint(seed, offset, n_rounds))

def rand4x(seed, offsets, n_rounds=10):
    return [tl.uint_to_uniform_float(word) for word in tl.randint4x(seed, offsets, n_rounds)]

def pair_uniform_to_normal(u1, u2):
    # This is the transform of Box and Muller.
    radius = tl.sqrt(-2.0 * tl.log(tl.maximum(u1, 1e-7)))
    angle = 6.283185307179586 * u2
    return radius * tl.cos(angle), radius * tl.sin(angle)

def randn(seed, offset, n_rounds=10):
    words = tl.randint4x(seed, offset, n_rounds)
    return tl.pair_uniform_to_normal(tl.uint_to_uniform_float(words[0]), tl.uint_to_uniform_float(words[1]))[0]

def randn4x(seed, offset, n_rounds=10):
    draws = tl.rand4x(seed, offset, n_rounds)
    return tl.pair_uniform_to_normal(*draws[:2]) + tl.pair_uniform_to_normal(*draws[2:])
""")
