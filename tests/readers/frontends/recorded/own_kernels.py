"""Correct kernels in the styles that people write. Each case gives a launch whose last tensor is just large enough."""

import torch
import triton
import triton.language as tl

CASES = {}


def case(launch):
    CASES[launch.__name__] = launch
    return launch


def new(*shape, dtype=torch.float16):
    return torch.empty(shape, dtype=dtype, device="meta")


@triton.jit
def _while_loop(x, out, n, BLOCK: tl.constexpr):
    start = tl.program_id(0) * BLOCK
    while start < n:
        i = start + tl.arange(0, BLOCK)
        tl.store(out + i, tl.load(x + i, i < n), i < n)
        start += tl.num_programs(0) * BLOCK


@case
def while_loop(out):
    return _while_loop, (7,), new(100_000), out(100_000), 100_000, 256


@triton.jit
def _early_return(x, out, rows, WIDTH: tl.constexpr):
    row = tl.program_id(0)
    if row >= rows:
        return
    i = row * WIDTH + tl.arange(0, WIDTH)
    tl.store(out + i, tl.load(x + i))


@case
def early_return(out):
    return _early_return, (128,), new(100, 64), out(6400), 100, 64


@triton.jit
def _ranges(x, out, n, PARTS: tl.constexpr, BLOCK: tl.constexpr):
    for start in tl.range(0, n, BLOCK, num_stages=3):
        i = tl.max_contiguous(tl.multiple_of(start + tl.arange(0, BLOCK), BLOCK), BLOCK)
        for part in tl.static_range(PARTS):
            tl.assume(n > 0)
            tl.store(out + part * n + i, tl.load(x + i, i < n), i < n)


@case
def ranges(out):
    return _ranges, (1,), new(1000), out(3000), 1000, 3, 128


@triton.heuristics({"HAS_BIAS": lambda given: given["bias"] is not None})
@triton.jit
def _optional(x, bias, scale, out, MODE: tl.constexpr, HAS_BIAS: tl.constexpr, N: tl.constexpr = 64):
    i = tl.arange(0, N)
    value = tl.load(x + i)
    if HAS_BIAS:
        value += tl.load(bias + i)
    if scale is not None:
        value *= tl.load(scale)
    if MODE == "twice":
        tl.store(out + N + i, value)
    elif MODE == "far":
        tl.store(out + 100 * N + i, value)


@case
def none_and_constexpr_branches(out):
    return _optional, (1,), new(64), None, None, out(128), "twice"


@triton.jit
def _block_pointers(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    source = tl.make_block_ptr(x, (M, N), (N, 1), (tl.program_id(0) * BM, 0), (BM, BN), (1, 0))
    target = tl.make_block_ptr(out, (M, N), (N, 1), (tl.program_id(0) * BM, 0), (BM, BN), (1, 0))
    for _ in range(tl.cdiv(N, BN)):
        tl.store(target, tl.load(source, boundary_check=(0, 1)), boundary_check=(0, 1))
        source = tl.advance(source, (0, BN))
        target = target.advance((0, BN))


@case
def block_pointers(out):
    return _block_pointers, (4,), new(100, 200), out(20_000), 100, 200, 32, 64


@triton.jit
def _tuples(tensors, strides, shape: tl.constexpr):
    x, out = tensors
    i = tl.arange(0, shape[0])[:, None] * strides[0] + tl.arange(0, shape[1])[None, :] * strides[1]
    tl.store(out + i, tl.load(x + i))


@case
def tuples(out):
    return _tuples, (1,), (new(16, 32), out(512)), (32, 1), (16, 32)


@triton.jit
def _spread(i):
    return 3 * i


@triton.jit
def _passed_function(out, INDEX: tl.constexpr, TYPE: tl.constexpr, LOW: tl.constexpr):
    tl.store(out + INDEX(tl.arange(0, 32).to(TYPE)), LOW)


@case
def function_and_type_as_constexprs(out):
    return _passed_function, (1,), out(94), _spread, tl.int64, float("-inf")


@triton.autotune(
    [triton.Config({"BM": 128, "BN": 64, "GROUP": 8}), triton.Config({"BM": 32, "BN": 128, "GROUP": 4})],
    key=["M"],
    do_bench=print,  # or Triton 3.3 asks for a GPU
)
@triton.jit
def _persistent_matmul(a, b, out, M, N, K, SMS: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, GROUP: tl.constexpr):
    tiles_m, tiles_n, inner = tl.cdiv(M, BM), tl.cdiv(N, BN), tl.arange(0, 32)
    for tile in tl.range(tl.program_id(0), tiles_m * tiles_n, SMS):
        top = tile // (GROUP * tiles_n) * GROUP
        height = min(tiles_m - top, GROUP)
        rows = (top + tile % height) * BM + tl.arange(0, BM)
        columns = tile % (GROUP * tiles_n) // height * BN + tl.arange(0, BN)
        safe_rows, safe_columns = tl.where(rows < M, rows, 0), tl.where(columns < N, columns, 0)
        total = tl.zeros((BM, BN), tl.float32)
        for step in range(tl.cdiv(K, 32)):
            k = step * 32 + inner
            left = tl.load(a + safe_rows[:, None] * K + k[None, :], k[None, :] < K, 0.0)
            right = tl.load(b + safe_columns[:, None] * K + k[None, :], k[None, :] < K, 0.0)
            total = tl.dot(left, right.T, acc=total, input_precision="tf32", out_dtype=tl.float32)
        tl.store(out + rows[:, None] * N + columns[None, :], total, (rows[:, None] < M) & (columns[None, :] < N))


@case
def persistent_matmul(out):
    return _persistent_matmul, (132,), new(1500, 300), new(700, 300), out(1500 * 700), 1500, 700, 300, 132


@triton.jit
def _locked_sum(x, lock, out, N: tl.constexpr):
    i = tl.arange(0, N)
    row = tl.load(x + tl.program_id(0) * N + i)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + i, tl.load(out + i) + row)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@case
def sum_under_a_lock(out):
    return _locked_sum, (50,), new(50, 64), new(1, dtype=torch.int32), out(64), 64


@triton.jit
def _causal_rows(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    cursor = x + row * n + tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, row + 1, BLOCK):
        total += tl.load(cursor, start + tl.arange(0, BLOCK) <= row, 0)
        cursor += BLOCK
    tl.store(out + row, tl.sum(total))


@case
def causal_rows(out):
    return _causal_rows, (300,), new(300, 300), out(300), 300, 64


@triton.jit
def _backwards(x, out, n):
    x += n - 1
    out += n - 1
    for _ in range(n - 1, -1, -1):
        tl.store(out, tl.load(x))
        x -= 1
        out -= 1


@case
def backwards(out):
    return _backwards, (1,), new(77), out(77), 77


@triton.jit
def _dropout(x, out, n, seed, p, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, mask=i < n)
    even, odd = tl.split(tl.reshape(value, (BLOCK // 2, 2)))
    value = tl.interleave(odd, even)
    tl.store(out + i, tl.where(tl.rand(seed, i) > p, value / (1 - p), 0.0).to(out.dtype.element_ty), mask=i < n)


@case
def dropout(out):
    return _dropout, lambda meta: (triton.cdiv(1000, meta["BLOCK"]),), new(1000), out(1000), 1000, 2**40, 0.5, 128


@triton.jit
def _swizzled(out, M, N, B: tl.constexpr):
    m, n = tl.swizzle2d(tl.program_id(0), tl.program_id(1), tl.num_programs(0), tl.num_programs(1), 4)
    rows, columns = m * B + tl.arange(0, B), n * B + tl.arange(0, B)
    tl.store(out + rows[:, None] * N + columns[None, :], 1, (rows < M)[:, None] & (columns < N)[None, :])


@case
def swizzled(out):
    return _swizzled, (10, 7), out(300 * 200), 300, 200, 32


if hasattr(tl, "make_tensor_descriptor"):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def _descriptors(source, out, M, N, B: tl.constexpr):
        target = tl.make_tensor_descriptor(out, [M, N], [N, 1], [B, B])
        place = [tl.program_id(0) * B, tl.program_id(1) * B]
        target.store(place, source.load(place))

    @case
    def descriptors(out):
        source = TensorDescriptor.from_tensor(new(100, 200), [32, 32])
        return _descriptors, (4, 7), source, out(20_000), 100, 200, 32


if hasattr(triton, "constexpr_function"):

    @triton.constexpr_function
    def _lanes_for(width):
        lanes = 16
        if width > 16:
            lanes = 64
        return lanes

    @triton.jit
    def _computed_block(out, WIDTH: tl.constexpr):
        i = tl.arange(0, _lanes_for(WIDTH))
        tl.store(out + i, 0, i < WIDTH)

    @case
    def constexpr_function(out):
        return _computed_block, (1,), out(50), 50
