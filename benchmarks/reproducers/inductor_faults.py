"""The faults of docs/reference/bugs-found.md, each as its smallest program.

Which of them does the installed torch generate?  tritonlint sweep --programs THIS_FILE -k inductor_faults
Does one give a wrong result on this GPU?         python THIS_FILE NAME
"""

import sys

import torch
import torch.nn.functional as F

COMPARES = __name__ == "__main__"


def check(function, *inputs, warm_up=None, mutates=False):
    """Compile and call a function. When run as a script, also count the results that differ from eager mode's.

    `warm_up` is other inputs, at which the function is first compiled with dynamic shapes.
    """
    compiled = torch.compile(function, dynamic=bool(warm_up))
    if warm_up:
        compiled(*warm_up)
    if not COMPARES:
        return compiled(*inputs)
    wanted = function(*(tensor.cpu() for tensor in inputs)).cuda() if mutates else function(*inputs)
    torch.cuda.synchronize()
    print("eager ran", flush=True)
    found = compiled(*inputs)
    if isinstance(wanted, (list, tuple)):
        found, wanted = found[0], wanted[0]
    pieces = zip(found.flatten().split(2**27), wanted.flatten().split(2**27), strict=True)
    wrong = sum(int((~torch.isclose(one.double(), other.double(), 1e-4, 1e-4)).sum()) for one, other in pieces)
    print(f"{wrong:,} of {wanted.numel():,} wrong; the last is {found.flatten()[-1]}, not {wanted.flatten()[-1]}")


def floats(*shape, dtype=torch.float32):
    return torch.randn(shape, device="cuda", dtype=dtype)


def small_integers(*shape):
    return torch.randint(100, shape, device="cuda", dtype=torch.int8)


def positions(x):
    return torch.arange(len(x), device=x.device)


def before_a_marker(count):
    """Return a row of ones, behind which memory holds 1000, so that a read past its end shows."""
    memory = torch.full([count + 4096], 1000.0, device="cuda")
    return memory[:count].fill_(1).view(1, 1, count)


def program_adaptive_avg_pool():
    check(lambda x: F.adaptive_avg_pool1d(x, 50_000), floats(1, 1, 100_001))


def program_adaptive_max_pool():
    check(lambda x: F.adaptive_max_pool1d(x, 50_000), floats(1, 1, 100_001))


def program_adaptive_pool_backward():
    check(
        torch.ops.aten._adaptive_avg_pool2d_backward.default, floats(4_000_000, 1, 1, 40), floats(4_000_000, 1, 1, 81)
    )


def program_roll():
    check(lambda x: x.roll(5), small_integers(1_100_000_000))


def program_position_values():
    check(lambda x: x + positions(x) * 50_000 % 7, floats(50_000))


def program_position_index():
    check(lambda x: x[positions(x) * 48_271 % len(x)], floats(100_003))


def program_position_sum():
    check(lambda x: (positions(x)[:, None] * positions(x)).sum(), floats(1001))


def program_tril_indices():
    check(lambda x: torch.tril_indices(47_000, 47_000, device=x.device)[1].to(x.dtype) + x, small_integers(1))


def program_argmax_never_loops():
    check(torch.argmax, floats(2**31 + 1001, dtype=torch.half).index_fill_(0, torch.tensor(12345).cuda(), 99))


def program_argmax_counter_wraps():
    check(torch.argmax, floats(2**31 - 2, dtype=torch.half).index_fill_(0, torch.tensor(12345).cuda(), 99))


def program_embedding_int32():
    check(
        lambda ids, table: F.embedding(ids, table),
        torch.tensor([599_999], device="cuda", dtype=torch.int32),
        small_integers(600_000, 4096),
    )


def program_negative_index():
    check(lambda x, i: x[i], small_integers(2**31 + 1001), torch.tensor([-1, -2], device="cuda"))


def program_foreach_dynamic():
    def add(x, y):
        return torch._foreach_add([x, y], 1)

    check(add, small_integers(2**31 - 2), small_integers(50), warm_up=(small_integers(70), small_integers(50)))


def program_tiled_dynamic():
    def channels_last(x):
        return x.contiguous(memory_format=torch.channels_last) + 1

    check(channels_last, small_integers(1, 2**31 + 2**20, 1, 2), warm_up=(small_integers(1, 3, 1, 2**30 + 1),))


def program_upsample_nearest():
    check(lambda x: F.interpolate(x, 33_554_999), before_a_marker(1000))


def program_upsample_linear():
    check(lambda x: F.interpolate(x, 100_000_000, mode="linear"), before_a_marker(40_000_000))


def program_foreach_swap():
    def add(x, y):
        torch._foreach_add_([x, y], [y, x])
        return y

    check(add, floats(100_000), floats(100_000), mutates=True)


def program_region_saves_view():
    @torch.compiler.nested_compile_region
    def block(x, w):
        return (x @ w).sin() + x

    def loss(x, w):
        return block(block(x * 2, w), w).cos().sum()

    x, w = floats(16, 32).requires_grad_(), floats(32, 32).requires_grad_()
    eager, compiled = (torch.autograd.grad(version(x, w), w)[0] for version in (loss, torch.compile(loss)))
    print(f"the gradients differ by {(eager - compiled).abs().max():.3g}; the largest is {eager.abs().max():.3g}")


def program_argmax_int8():
    check(lambda x: x.argmax(1), small_integers(4, 3000).index_fill_(1, torch.tensor(2999).cuda(), 127))


def program_short_scan():
    check(lambda x: x.cumsum(1, dtype=torch.int8), small_integers(600, 5000))


def program_fp8_constant():
    check(lambda x: torch.full_like(x, 1.5, dtype=torch.float8_e4m3fn), floats(100))


if COMPARES:
    globals()[f"program_{sys.argv[1]}"]()
