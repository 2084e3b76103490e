"""Kernels and operator calls that both the evaluator and the real thing are given.

A kernel's body sees `a` and `b`, blocks of 4 by 8 for each of 3 programs, and gives `r`.
"""
# ruff: noqa: E501

import numpy as np

ROWS, COLUMNS, PROGRAMS = 4, 8, 3
COUNT = ROWS * COLUMNS * PROGRAMS
F, H, I8, I32, I64, U8, U32 = "float32", "float16", "int8", "int32", "int64", "uint8", "uint32"

_PAIRS = [(I32, I32), (I8, I8), (I8, I32), (I64, I32), (U8, U8), (U32, U32)]
_MIXED_SIGNS = [(I32, U32), (U8, I8), (U32, I64)]
_FLOAT_FUNCTIONS = "exp exp2 log log2 sin cos sqrt rsqrt sigmoid erf floor ceil abs"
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
]  # fmt: skip

_HEAD = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers

@triton.jit
def product(x, y):
    return x * y

@triton.jit
def recurrence(scale, x, later_scale, y):
    return scale * later_scale, x * later_scale + y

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


def source(body):
    lines = [*body.split("\n"), "tl.store(out_ptr0 + at, r.to(tl.float64))"]
    return _HEAD + "".join(f"    {line}\n" for line in lines)


def inputs(types):
    dice = np.random.default_rng(0)
    return [
        dice.normal(size=COUNT).astype(kind) if "float" in kind else dice.integers(-(2**40), 2**40, COUNT).astype(kind)
        for kind in types
    ]


def floats(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


_STRIDED = [[2, 1], [1, 2], [1, 2], False, [0, 0], 2]
_TRANSPOSED = [[2, 3], [1, 0], [2, 1], True, [1, 2], 2]
# The name of an aten operator, with its arguments and keywords.
OPERATOR_CALLS = [
    ("mm", [floats(3, 4), floats(4, 5)], {}),
    ("bmm", [floats(2, 3, 4), floats(2, 4, 5)], {}),
    ("addmm", [floats(5), floats(3, 4), floats(4, 5)], {"alpha": 2, "beta": 0.5}),
    ("baddbmm", [floats(1, 3, 5), floats(2, 3, 4), floats(2, 4, 5)], {}),
    ("convolution", [floats(2, 4, 7, 9), floats(6, 2, 3, 2), floats(6), *_STRIDED], {}),
    ("convolution", [floats(2, 4, 7, 9), floats(4, 3, 3, 2), None, *_TRANSPOSED], {}),
    ("convolution", [floats(1, 2, 5, 4, 6), floats(3, 2, 2, 2, 3), None, [1], [0], [1], False, [0], 1], {}),
    ("convolution_backward", [floats(2, 6, 4, 11), floats(2, 4, 7, 9), floats(6, 2, 3, 2), [6], *_STRIDED, [True] * 3], {}),
    ("convolution_backward", [floats(2, 6, 16, 28), floats(2, 4, 7, 9), floats(4, 3, 3, 2), [6], *_TRANSPOSED, [True] * 3], {}),
    ("sort", [np.floor(floats(3, 20))], {"stable": True, "dim": 1, "descending": True}),
    ("sort", [np.floor(floats(20, 3))], {"stable": True, "dim": 0}),
    *((name, [floats(3, 4, 5), [0, 2], True], {}) for name in ("sum", "amax", "amin")),
    *((name, [floats(3, 4), 1], {}) for name in ("cumsum", "cumprod", "prod")),
    ("nonzero", [floats(3, 4) > 0], {}),
    ("index", [floats(3, 4, 5), [None, np.array([1, -1, 1])]], {}),
    ("index_put_", [floats(5, 2), [np.array([1, 3, 1])], floats(3, 2), True], {}),
    *((f"{name}_pad2d", [floats(2, 4, 5), [1, 2, 3, 0]], {}) for name in ("replication", "reflection")),
    ("constant_pad_nd", [floats(2, 4, 5), [1, 2], 3.0], {}),
]  # fmt: skip
# Triton's interpreter has no libdevice, so its functions are held to torch's. By the name in libdevice.
TORCH_NAMES = {
    "rint": "round", "nearbyint": "round", "sqrt_rn": "sqrt", "div_rn": "div", "fdiv": "div", "cyl_bessel_i0": "i0",
    "isfinited": "isfinite", "finitef": "isfinite",
}  # fmt: skip
