"""Small kernels that the evaluator, the prover and Triton's interpreter are all given.

A body sees `a` and `b`, blocks of 4 by 8 for each of 3 programs, and gives `r`. Together they call every function of
the library that is evaluated.
"""
# ruff: noqa: E501

import numpy as np

ROWS, COLUMNS, PROGRAMS = 4, 8, 3
COUNT = ROWS * COLUMNS * PROGRAMS
F, H, I8, I32, I64, U8, U32, U64 = "float32", "float16", "int8", "int32", "int64", "uint8", "uint32", "uint64"

_PAIRS = [(I32, I32), (I8, I8), (I8, I32), (I64, I32), (U8, U8), (U32, U32)]
_MIXED_SIGNS = [(I32, U32), (U8, I8), (U32, I64)]
_FLOAT_FUNCTIONS = "exp exp2 log log2 sin cos sqrt rsqrt sigmoid erf floor ceil abs"
_ATOMICS = {
    "add": np.add, "max": np.maximum, "min": np.minimum, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "xchg": lambda old, new: new,
}  # fmt: skip


def _by_row(values):
    return np.repeat(values, COLUMNS)


_BODIES = [
    *((types, f"r = a {op} b") for op in ("+", "-", "*", "&", "|", "^", "<", ">=") for types in _PAIRS + _MIXED_SIGNS),
    *((types, f"r = a {op} (b | 1)") for op in ("//", "%", "/") for types in _PAIRS),
    *(((kind, kind), f"r = a {op} (b & 7)") for op in ("<<", ">>") for kind in (I32, I64, U32)),
    *(((F, other), f"r = a {op} b") for op in ("+", "-", "*", "/", "%", "<=", "!=") for other in (F, H)),
    *(((F, F), f"r = tl.{name}(a)") for name in _FLOAT_FUNCTIONS.split()),
    *(((F, F), f"r = (a * 30).to(tl.{kind})") for kind in ("int1", "int16", "int32", "int64")),
    *(((I64, F), f"r = a.to(tl.{kind})") for kind in ("int1", "int8", "uint8", "int32", "uint32", "float32")),
    *(((kind, kind), f"r = tl.{name}(a, b)") for name in ("minimum", "maximum") for kind in (F, I8, U32)),
    *(((kind, kind), f"r = tl.{name}(a, 1)[:, None]") for name in ("sum", "max", "min") for kind in (F, I8, U8, I64)),
    *(((kind, kind), f"r = tl.{name}(a % 3, 0)[None, :]") for name in ("argmax", "argmin") for kind in (I32,)),
    *(((F, F), f"r = tl.{name}(a, {axis}, {back})") for name in ("cumsum", "cumprod") for axis, back in ((0, True), (1, False))),
    *(((I32, I32), f"r = triton_helpers.{name}(a, b | 1)") for name in ("div_floor_integer", "remainder_integer")),
    *(((F, F), f"r = triton_helpers.{name}(tl.log(a), b)") for name in ("maximum", "minimum")),
    *(((F, F), f"r = triton_helpers.{name}(tl.log(a + 2), 1)[:, None]") for name in ("max2", "min2", "prod")),
    *(((F, F), f"_, i = triton_helpers.{op}_with_index(tl.floor(a), at, 1)\nr = i[:, None]") for op in ("max", "min")),
    *(((F, F), f"_, r = triton_helpers.{op}imum_with_index(tl.floor(a), at, tl.floor(b), 50 - at)") for op in ("max", "min")),
    *(((F, F), f"r = triton_helpers.welford_reduce(a, b, b * b, at + 1.0, {first})[{at}]") for first in (False, True) for at in range(3)),
    *(((F, F), f"r = triton_helpers.welford(a, b * b, at % 3 + 0.0, 1)[{at}][:, None]") for at in range(3)),
    *(((F, F), f"r = triton_helpers.welford_combine(a, b * b, at + 1.0, b, a * a, at % 2 + 0.0)[{at}]") for at in range(3)),
    *(((F, F), f"r = triton_helpers.sort_with_index(tl.floor(a), column + 0 * row, 6, 1, True, {down})[1]\nr = tl.where(column < 6, r, 0)") for down in (False, True)),
    *(((F, F), f"r = tl.{kind}(2**40 + 5, at)") for kind in ("rand", "randn", "randint")),
    ((I64, I64), "r = tl.rand(7, a)"),
    ((I32, I32), "r = triton_helpers.randint64(3, at, at.to(tl.int64) * 0 - 5, at.to(tl.int64) + 1)"),
    ((I32, I32), "r = a * 70000 * 70000"),
    ((I8, I8), "r = a + 100"),
    ((I32, I32), "r = -a + ~b"),
    ((I32, I32), "r = (a > 0) & ~(b > 0) | (a == b)"),
    ((I32, I32), "r = tl.sum(a > 0, 1)[:, None]"),
    ((I32, I32), "r = triton_helpers.any(a % 7 == 0, 1)[:, None]"),
    ((I32, I32), "r = tl.xor_sum(a, 1)[:, None]"),
    ((I32, I32), "r = tl.cdiv(at, 5)"),
    ((F, I32), "r = tl.where(b > 0, a, b)"),
    ((F, F), "r = (at.to(tl.float32) * 0.1 * 10).to(tl.int32)"),
    ((F, F), "r = (at + 2**24).to(tl.float32).to(tl.int32)"),
    ((F, F), "r = a.to(tl.int32, bitcast=True)"),
    ((H, F), "r = (a.to(tl.int16, bitcast=True) ^ 1).to(tl.float16, bitcast=True)"),
    ((F, F), "r = tl.clamp(a, -0.5, 0.25) + tl.fma(a, b, a)"),
    ((F, F), "r = tl.reshape(tl.trans(a), (4, 8))"),
    ((I32, I32), "x, y = tl.split(tl.reshape(a, (4, 4, 2)))\nr = tl.reshape(tl.join(y, x), (4, 8))"),
    ((I32, I32), "r = tl.flip(a, 1) - tl.sort(b, 1, True)"),
    ((F, F), "r = tl.reduce(a, 1, product)[:, None]"),
    ((F, F), "_, r = tl.associative_scan((a, b), 1, recurrence)"),
    ((F, F), "r = triton_helpers.select_one(a, column == 5, 1, True)"),
    ((F, F), "x = tl.reshape(tl.broadcast_to(tl.reshape(a, (1, 32)), (8, 32)), (16, 16))\nr = tl.sum(tl.dot(x, tl.trans(x) + 1))"),
    ((F, F), "r = tl.load(in_ptr0 + at + 1, at % 3 == 0, other=2.5)"),
    ((F, I32), "r = tl.load(in_ptr0 + (b & 63))"),
    ((F, F), "p = tl.make_block_ptr(in_ptr0, (9, 10), (10, 1), (pid, 1), (4, 8), (1, 0))\nr = tl.load(tl.advance(p, (4, 3)), boundary_check=(0, 1), padding_option='zero')"),
    ((F, F), "r = tl.load(in_ptr0.to(tl.pointer_type(tl.uint8)) + at)"),
    ((U8, F), "r = tl.load(in_ptr0.to(tl.pointer_type(tl.int16)) + at // 2)"),
    ((F, I32), "tl.atomic_add(in_ptr0 + 32 * pid + (b & 3), a)\nr = tl.load(in_ptr0 + at)"),
    ((I32, I32), "tl.atomic_max(in_ptr0 + 32 * pid + column + 0 * row, b)\nr = tl.load(in_ptr0 + at)"),
    ((F, F), "r = a\nfor i in range(pid, 5, 2):\n    r = r * b + i"),
    ((F, F), "r = a\nn = pid\nwhile n < 2:\n    r += b\n    n += 1"),
    ((F, F), "if pid == 0:\n    r = a\nelif pid == 1:\n    r = b\nelse:\n    r = a * b"),
    ((F, F), "if pid == 1:\n    p = in_ptr0\nelse:\n    p = in_ptr1\nr = tl.load(p + at)"),
    ((F, F), "r = a\nif pid == 1:\n    return"),
    ((F, F), "r = early(a, pid)"),
    ((F, F), "r = a if pid == 1 else tl.load(in_ptr1 + at)"),
    ((F, F), "r = a\nfor i in range(5, pid, -2):\n    r = r * b + i"),
    ((F, F), "r = a\nfor i in tl.static_range(1, 4):\n    r = r * b + i"),
    ((F, F), "p = in_ptr0 + at\nr = a\nfor i in tl.range(pid + 1):\n    r += tl.load(p)\n    p -= 32"),
    ((F, F), "x, y = [a * k for k in (1, 2)]\nr = x - y + len((x, y)) + float(2) + int(2.5) + max(1, 2) + min(3, 4)"),
    ((F, F), "r = scaled(b, by=3) + scaled(a) + tl.constexpr(2)"),
    ((F, F), "r = tl.max(a, 1, False, True)[:, None] + tl.min(a, 1, False, True, True)"),
    ((F, F), "v, i = tl.max(a, 1, return_indices=True, keep_dims=True)\nr = v + i"),
    ((I8, I8), "r = tl.minimum(a, b) * b + tl.maximum(a, 7) * 90"),
    ((I32, I32), "r = tl.add(a, b) + tl.sub(a, 2) + tl.mul(b, 3) + tl.to_tensor(2) + tl.num_programs(0)"),
    ((I32, I32), "r = (a > 0).logical_and(b > 0).logical_or(a == b) | (tl.reduce_or(a & 1, 1, True) > 0)"),
    ((U32, U32), "r = tl.umulhi(a, b)"),
    ((U64, U64), "r = tl.umulhi(a * b * a, b * b * b) >> 20"),
    ((F, F), "r = tl.cast(a * 9, tl.int32) + tl.zeros((4, 8), tl.int32) + tl.zeros_like(at) + tl.full((1, 8), pid, tl.int32)"),
    ((F, F), "r = tl.fdiv(a, b) + tl.div_rn(a, b) + tl.sqrt_rn(tl.abs(a))"),
    ((F, F), "x, y = tl.broadcast(row, column)\nr = tl.view(tl.ravel(a), (4, 8)) + x * y + tl.permute(a, 1, 0).T"),
    ((F, F), "r = tl.expand_dims(tl.sum(a, 0), 0) + tl.sum(b, 1, True).sum(0, True).item()"),
    ((I32, I32), "r = tl.reshape(tl.sum(tl.reshape(tl.interleave(a, b) * tl.arange(0, 16), (4, 2, 8)), 1), (4, 8))"),
    ((I32, I32), "r = tl.gather(a, b & 7, 1) - tl.gather(a, b & 3, 0)"),
    ((I32, I32), "r = tl.histogram(tl.ravel(a) & 7, 8)[None, :] + tl.histogram(tl.ravel(b) & 7, 8, tl.ravel(a) > 0)"),
    ((I32, I32), "r = tl.sum(tl.topk(a >> 8, 2) * tl.arange(1, 3), 1)[:, None] + tl.bitonic_merge(b >> 8)"),
    ((F, F), "r = tl.softmax(a)"),
    ((I32, I32), "i, j = tl.swizzle2d(row, column, 4, 8, 3)\nr = i * 8 + j"),
    ((I32, I32), "r = tl.cumsum(a, 1) + tl.cumsum(b > 0, 0)"),
    ((F, F), "r = tl.associative_scan(a, 0, product, reverse=True) + tl.reduce(b, None, product)"),
    *(((F, F), f"r = tl.{kind}4x(3, at)[{at}]") for kind in ("rand", "randn", "randint") for at in (1, 2)),
    ((U32, U32), "r = tl.philox(5, a, b, a, b, 7)[3] ^ tl.philox_impl(a, b, b, a, a, b)[0]"),
    ((F, F), "r = tl.multiple_of(tl.max_contiguous(tl.max_constancy(at, [1, 1]), [1, 8]), [1, 8])\ntl.assume(pid >= 0)\ntl.debug_barrier()"),
    ((F, F), "tl.static_assert(a.dtype.is_floating() and not a.dtype.is_int())\ntl.device_assert(at >= 0)\nassert pid < 3\nr = a"),
    ((I32, I32), "r = a.to(tl.dtype('int16'))"),
    ((I32, I32), "r = a.to(tl.core.get_int_dtype(16, True)) + a.dtype.get_int_max_value() // 2**20 + tl.standard._log2(8)"),
    *(((I32, I32), f"tl.atomic_{op}(in_ptr0 + 32 * pid + column + 0 * row, b, row > 0)\nr = tl.load(in_ptr0 + at)") for op in ("min", "and", "or", "xor")),
    ((I32, I32), "tl.atomic_xchg(in_ptr0 + at, b, a > 0)\nr = tl.load(in_ptr0 + at)"),
    ((F, F), "d = tl.make_tensor_descriptor(in_ptr0, [7, 10], [12, 1], [4, 8])\nr = d.load([2 * pid, 4]) + tl.load_tensor_descriptor(d, [0, 0])"),
    ((F, F), "d = tl.make_tensor_descriptor(in_ptr0, [11, 8], [8, 1], [4, 8])\nd.store([4 * pid, 0], b)\nr = tl.load(in_ptr0 + at)"),
    ((F, F), "d = tl.make_tensor_descriptor(in_ptr0, [7, 8], [8, 1], [4, 8], 'nan')\nr = d.load([2 * pid, 0])"),
    ((F, F), "p = tl.make_block_ptr(in_ptr0, (12, 7), (8, 1), (4 * pid, 0), (4, 8), (1, 0))\ntl.store(p, b, boundary_check=(1,))\nr = tl.load(in_ptr0 + at)"),
    ((I32, I32), "r = triton_helpers.pow_integer(a, b & 15) + triton_helpers.promote_to_tensor(pid)"),
    ((F, F), "m, e = triton_helpers.frexp(tl.where(a > 0, a * 1000, 0.0))\nr = m + e"),
    ((U8, U8), "r = triton_helpers.fp8e4m3fn_to_float32(a)"),
    ((F, F), "r = triton_helpers.device_assert_then(at >= 0, 'negative', a) + triton_helpers.is_floating(b)"),
    ((F, F), "r = triton_helpers.rand_eager_kernel(7, pid + 2, at, 8)"),
    *(((F, F), f"r = triton_helpers.{kind}4x(7, tl.ravel(at), 32).reshape(4, 8)") for kind in ("rand", "randn")),
    *(((F, F), f"r = triton_helpers.{name}(a, 1)[:, None]") for name in ("max2_strict", "min2_strict")),
    *(((F, F), f"r = triton_helpers.online_softmax_combine(a, b * b, b, True, False)[{at}]") for at in range(2)),
    ((F, F), "r = triton_helpers.online_softmax_combine_with_sum(a, b * b, b, a * a, True, False)[1]"),
    *(((F, F), f"r = triton_helpers.online_softmax_reduce(a, b * b, 1, True, False)[{at}][:, None]") for at in range(2)),
    ((F, F), "x = tl.sum(b, 1)\nr = triton_helpers.online_softmax_reduce_scalar_combine(x, x * x, a, column < 6, 1, True, False)[1][:, None]"),
    *(((F, F), f"v, i = triton_helpers.{op}_with_first_index(tl.floor(a), at, 1)\nr = (v + i)[:, None]") for op in ("max", "min")),
    ((F, F), "r = triton_helpers.fmaximum(tl.log(a), b) + triton_helpers.fmax2(tl.log(a + 1), 1)[:, None]"),
    *(((F, F), f"tl.store(in_ptr1 + at, tl.sort(tl.floor(b * 3)))\nr = triton_helpers.bucketize_binary_search(tl.floor(a * 3), in_ptr1, 7, 96, 1, 32 * pid + 8 * row, tl.int32, {right}, None, None, None)") for right in (False, True)),
    ((F, U64), "tl.store(in_ptr1 + pid, 0)\nx = triton_helpers.exclusive_scan_decoupled_lookback(in_ptr1, tl.sum(a), pid, product, tl.uint32, tl.uint64)\nr = tl.where(pid > 0, x, 0.0)"),
]  # fmt: skip

# Triton's interpreter cannot run these, in any release or in some. Each has its result for the flat inputs.
_BY_HAND = [
    ((F, F), "Pair = collections.namedtuple('Pair', 'x y')\np = Pair(a, y=b)\nfor _ in range(2):\n    p = Pair(p.y, p[0] * 2)\nr = p.x - getattr(p, 'y')", lambda a, b: 2 * a - 2 * b),
    ((F, F), "Both = tl._aggregate_of(('x', 'K'), K=3)\ns = tl.aggregate_replace(Both(a), x=b)\nr = s.x * s.K if isinstance(s, Both) and hasattr(s, 'K') else a", lambda a, b: 3 * b),
    ((F, F), "r = -(a * 0)\nr = 1 / tl.where(a > 0, r, 1.0)", lambda a, b: np.where(a > 0, -np.inf, 1)),
    ((F, F), "r = triton_helpers.exp(a, False) + libdevice.max(a, b) + tl.math.min(a, b)", lambda a, b: np.exp(a) + a + b),
    ((F, F), "r = triton_helpers.trunc_to_float(a * 9, tl.float32) + triton_helpers.trunc_to_float(at, tl.float32)", lambda a, b: np.trunc(a * 9) + np.arange(COUNT)),
    *(((F, F), f"r = triton_helpers.rounding_to_int(a * 9, tl.int32, '{way}')", lambda a, b, way=way: getattr(np, way)(a * 9)) for way in ("ceil", "floor", "trunc")),
    ((F, F), "m, e = triton_helpers.frexp(a * 1000)\nr = m + e + max(a, 0.5)", lambda a, b: sum(np.frexp(a * 1000)) + np.maximum(a, 0.5)),
    ((F, F), "r = triton_helpers.fmin2(a, 1)[:, None]", lambda a, b: _by_row(a.reshape(-1, 8).min(1))),
    ((F, F), "r = triton_helpers.prod_inner_tree(a, 1, None)[:, None]", lambda a, b: _by_row(a.reshape(-1, 8).prod(1))),
    ((F, F), "r = tl.load(in_ptr0 + at, None, other=triton_helpers.if_mask(None, 1.0))", lambda a, b: a),
    ((F, F), "r = tl.unsqueeze(tl.squeeze(tl.sum(a, 1, True), 1), 1)", lambda a, b: _by_row(a.reshape(-1, 8).sum(1))),
    ((F, F), "r = tl.sum(tl.cat(a, b, dim=1) * (tl.arange(0, 16) < 8), 1, True)", lambda a, b: _by_row(a.reshape(-1, 8).sum(1))),
    ((F, F), "r = tl.expect_zero(a, at < 0) + triton.cdiv(7, 2) + triton.next_power_of_2(3) + triton_helpers.constexpr_next_power_of_2(5) + len(list((1, 2)))", lambda a, b: a + 18),
    ((F, F), "while tl.condition(pid > 5, disable_licm=True):\n    pass\nprint(a)\nr = a + a.type.is_block() + in_ptr0.dtype.is_ptr() + at.dtype.get_int_min_value() // 2**31", lambda a, b: a + 1),
    ((F, F), "tl.extra.cuda.gdc_wait()\ntl.atomic_store(in_ptr0 + at, b)\nr = tl.atomic_load(in_ptr0 + at)\ntl.extra.cuda.gdc_launch_dependents()", lambda a, b: b),
    ((F, F), "d = tl.make_tensor_descriptor(in_ptr0, [12, 8], [8, 1], [1, 8])\nr = d.gather(4 * pid + 3 - tl.arange(0, 4), 0)", lambda a, b: a.reshape(3, 4, 8)[:, ::-1].ravel()),
    ((F, F), "d = tl.make_tensor_descriptor(in_ptr0, [12, 8], [8, 1], [1, 8])\nd.scatter(b, 4 * pid + 3 - tl.arange(0, 4), 0)\nr = tl.load(in_ptr0 + at)", lambda a, b: b.reshape(3, 4, 8)[:, ::-1].ravel()),
    *(((I32, I32), f"tl.make_tensor_descriptor(in_ptr0, [12, 8], [8, 1], [4, 8]).atomic_{op}([4 * pid, 0], b)\nr = tl.load(in_ptr0 + at)", rule) for op, rule in _ATOMICS.items()),
    ((F, U32), "tl.store(in_ptr1, 0)\ntl.store(in_ptr0 + at, a + 1)\ntriton_helpers.x_grid_barrier(in_ptr1)\nr = tl.load(in_ptr0 + 95 - at)", lambda a, b: a[::-1] + 1),
    ((I64, U64), "tl.store(in_ptr1 + 3 * pid, 0)\nr = triton_helpers.exclusive_scan_decoupled_lookback_64(in_ptr1, (pid + 2).to(tl.int64), pid, product)", lambda a, b: np.repeat([0, 2, 6], 32)),
    ((F, F), "r = triton_helpers.nextafter(a, b) - triton_helpers.nextafter(a, b)", lambda a, b: 0 * a),
    ((F, F), "r = tl.inline_asm_elementwise('fma.rn.f32 $0, $2, $2, $1;', '=f,f,f', [a, b], tl.float32, True, 1)", lambda a, b: b * b + a),
    # An H200 writes a descriptor's rows up to the next 16 bytes, which Triton's interpreter does not.
    ((F, F), "tl.make_tensor_descriptor(in_ptr0, [12, 3], [8, 1], [4, 8]).store([4 * pid, 0], b)\nr = tl.load(in_ptr0 + at)", lambda a, b: np.where(np.arange(COUNT) % 8 < 4, b, a)),
    ((I32, I32), "tl.make_tensor_descriptor(in_ptr0, [12, 5], [8, 1], [4, 8]).atomic_add([4 * pid, 0], b)\nr = tl.load(in_ptr0 + at)", np.add),
    ((F, F), "x = libdevice.nearbyint(a)\nr = (libdevice.signbit(x) != 0) if x.dtype is tl.float32 else x < 0", lambda a, b: a < -0.5),
    ((F, F), "x = b * b * libdevice.nearbyint(a)\nr = (libdevice.signbit(x) != 0) if x.dtype is tl.float32 else x < 0", lambda a, b: a < 0),
    ((F, F), "x = tl.inline_asm_elementwise('sin.approx.f32 $0, $1;', '=f,f', [a], tl.float32, True, 1)\nr = x - x", lambda a, b: 0 * a),
]  # fmt: skip

_HEAD = """
import collections
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_helpers import libdevice

@triton.jit
def product(x, y):
    return x * y

@triton.jit
def recurrence(scale, x, later_scale, y):
    return scale * later_scale, x * later_scale + y

@triton.jit
def scaled(x, by=2):
    return x * by

@triton.jit
def early(x, n):
    if n > 0:
        return x + n
    return -x

@triton.jit
def kernel(in_ptr0, in_ptr1, out_ptr0):
    pid = tl.program_id(0)
    row = tl.arange(0, 4)[:, None]
    column = tl.arange(0, 8)[None, :]
    at = 32 * pid + 8 * row + column
    a = tl.load(in_ptr0 + at)
    b = tl.load(in_ptr1 + at)
"""
KERNELS = {f"{'_'.join(types)}: {body}": (types, body) for types, body in _BODIES}
BY_HAND = {f"{'_'.join(types)}: {body}": (types, body, result) for types, body, result in _BY_HAND}


def source(body):
    lines = [*body.split("\n"), "tl.store(out_ptr0 + at, r.to(tl.float64))"]
    return _HEAD + "".join(f"    {line}\n" for line in lines)


def inputs(types):
    dice = np.random.default_rng(0)
    return [
        dice.normal(size=COUNT).astype(kind) if "float" in kind else dice.integers(-(2**40), 2**40, COUNT).astype(kind)
        for kind in types
    ]
