"""Compiles the programs of these tests, each into a cache of its own under the folder that is given."""

import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch._inductor.utils import fresh_cache


def floats(*shape, dtype=torch.float32, trains=False):
    return torch.zeros(shape, device="cuda", dtype=dtype, requires_grad=trains)


def integers(*shape):
    return torch.zeros(shape, device="cuda", dtype=torch.int64)


def three_kernels(x, y):
    flipped = x.flip(1) + y
    product = flipped.tanh() @ y.T
    return product.amax(1) * 3


def updates(x, index):
    before = x.index_fill(0, index, 2.0)
    x.mul_(3)
    return before


def with_constants(x):
    inlined = x[:, [2, 0, 1]] * torch.tensor([1.0, 2.0, 3.5], device="cuda")
    return inlined, x * torch.tensor([0.5 * n for n in range(10)], device="cuda")


def unspecified(x, index):
    return x.sort(1)[1], x.scatter(1, index, x), (x - x.mean(1, keepdim=True)).sum(1)


def attends(query, key):
    return F.scaled_dot_product_attention(query * 2, key, key.sin(), is_causal=True).cos()


def promotes(x, index, narrow):
    masked = torch.ops.aten._unsafe_masked_index(x, x > 0, [index[:, :1], index[:1]], 0.5)
    added = torch._foreach_add([narrow], [x])[0]
    return masked, added, torch.addcmul(index, index, index, value=2.0), x.sqrt().signbit()


def above_the_mean(x):
    """Over 64 rows the graph's running mean is inexact, and over 12 the kernel's is."""
    return [rows.masked_fill(F.batch_norm(rows, None, None, training=True) > 0, 1.5) for rows in (x, x[:12])]


def left_open(x, index):
    """The order of a sum, a cast out of range and a product with 0 have no one result. The rest is merely inexact."""
    unused = torch.addmm(x[:, :8], x[:, :1], x[:1, :8], beta=0, alpha=0)
    bessels = torch.special.bessel_j0(x * 4), torch.special.bessel_y1(x.abs() * 4)
    return index.flip(1).mean(0, dtype=torch.float32), x.cumsum(1, dtype=torch.int16), unused, *bessels


def scatters_bits(x, index, y):
    return x.view(torch.int32).index_put((index,), y.view(torch.int32)).view(torch.float32) + 1


def fills_last_rows(x):
    x[torch.arange(x.shape[0] - 1, -1, -1, device="cuda")[:2]] = 5.0
    return x + 1


def adds_in_turn(a, b):
    torch._foreach_add_([a, b], [b.flip(0), a.mT])


def adds_at_once(a, b):
    first, second = torch._foreach_add([a, b], [b.flip(0), a.mT])
    a.copy_(first)
    b.copy_(second)


NO_UPCASTS = {"options": {"triton.codegen_upcast_to_fp32": False}}


def deep(x, weight, variance):
    for _ in range(8):
        x = x @ weight
    return x * (variance + 1e-5).rsqrt().sum() + 0.375


PROGRAMS = {
    "promotes": (promotes, [floats(9, 9), integers(9, 9), floats(9, 9, dtype=torch.bfloat16)], {}),
    "mean_of_integers": (lambda x: x.mean(1, dtype=torch.float32), [integers(2500, 3).int()], {}),
    "softmax": (lambda x: x.softmax(-1), [floats(110, 40, dtype=torch.half, trains=True)], {}),
    "above_the_mean": (above_the_mean, [floats(64, 257)], {"options": {"triton.persistent_reductions": False}}),
    "norms": (lambda x: F.layer_norm(x.sqrt(), [40]) + F.layer_norm(x[:, :1], [1]), [floats(90, 40, trains=True)], {}),
    "left_open": (left_open, [floats(8, 300), integers(8, 300)], {"options": {"unroll_reductions_threshold": 1}}),
    "scatters_bits": (scatters_bits, [floats(6, 6), integers(4), floats(4, 6)], {}),
    "free_stride": (fills_last_rows, [floats(90, 33).T[:-1]], {"dynamic": True}),
    "updates_a_view": (lambda x, y: x[2:].copy_(y * 3).sum(), [floats(3, 64), floats(1, 64)], {}),
    "float64": (lambda x, y: (torch.var_mean(x, 1)[1], y.sin()), [floats(8, 1100, dtype=torch.double), floats(9)], {}),
    "searches": (lambda x, edges: (torch.bucketize(x, edges.sort()[0]), x.frexp()[1]), [floats(200), floats(5)], {}),
    "adds_in_turn": (adds_in_turn, [floats(6, 6), floats(6, 6)], {}),
    "adds_at_once": (adds_at_once, [floats(6, 6), floats(6, 6)], {}),
    "narrow_scan": (lambda x: x.cumsum(1).float(), [floats(9, 23, dtype=torch.bfloat16)], NO_UPCASTS),
    "variance_of_one": (lambda x: x.sum().var(0, correction=0), [floats(7, 7)], {}),
    "sums": (lambda x: x.sum(1), [floats(60, 200)], {}),
    "deep": (deep, [floats(*shape, dtype=torch.half) for shape in ((4, 64), (64, 64), (64,))], {}),
    "three_kernels": (three_kernels, [floats(9, 20), floats(9, 20)], {}),
    "cpp": (three_kernels, [floats(9, 20), floats(9, 20)], {"options": {"cpp_wrapper": True}}),
    "updates": (updates, [floats(9, 20), integers(1)], {}),
    "constants": (with_constants, [floats(9, 10)], {}),
    "unspecified": (unspecified, [floats(9, 20), integers(9, 5)], {}),
    "pooling": (lambda x: F.max_pool2d(x.sin(), 3, 2, 1), [floats(2, 2, 9, 9, trains=True)], {}),
    "attention": (attends, [floats(1, 2, 8, 16, dtype=torch.half, trains=True) for _ in range(2)], {}),
    "random": (lambda x: F.dropout(x, 0.1) + torch.randn_like(x), [floats(40, 90, dtype=torch.bfloat16)], {}),
    "generator": (lambda x: x * torch.rand_like(x) + 1, [floats(9, 20)], {"options": {"fallback_random": True}}),
    "casts": (lambda x: x - x.bfloat16().float(), [floats(9, 20)], {}),
    "harmless_cast": (lambda x: (x.bfloat16().float() * 3).sum(1), [floats(9, 20)], {}),
    "large": (lambda x: x.flip(1) + 1, [torch.empty(30_000, 20_000, device="cuda")], {}),
    "large_dynamic": (lambda x: x.flip(1) + 1, [torch.empty(30_000, 20_000, device="cuda")], {"dynamic": True}),
}

for name, (function, inputs, settings) in PROGRAMS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir()
    with fresh_cache(dir=str(folder), delete=False):
        torch._dynamo.reset()
        result = torch.compile(function, **settings)(*inputs)
        if inputs[0].requires_grad:
            result.backward(torch.zeros_like(result))
