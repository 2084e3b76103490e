"""The terms of Triton's float operators.

A float that is computed from positions may become an index, as in upsampling, so it is modelled with its rounding.
The compiler may fuse a product into the sum that uses it, and such a term stands for both results.
"""

from __future__ import annotations

import math
from fractions import Fraction

from tritonlint.core.graph.dtypes import FP32, FP64, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import rounded
from tritonlint.core.prove.terms import OPAQUE, Expr, Term, flags, is_op, make, opaque

_NAMES = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


def binary(op: str, dtype: DType, a: Expr, b: Expr) -> Expr:
    if op not in _NAMES:
        op = op.removesuffix("_nan")
        return build.build(op, a, b) if op in ("min", "max") else opaque(op, a, b)
    if flags(a) & OPAQUE or dtype not in (FP32, FP64):
        return opaque(_NAMES[op], a, b)
    if op in ("+", "-") and (is_op(a, "fmul") or is_op(b, "fmul")):
        return _fused(op, dtype, a, b)
    if op == "*" and isinstance(a, float) and isinstance(b, float):
        product = rounded(a * b, dtype.bits)
        if math.isfinite(product):
            # A scalar argument is a number here but not to the compiler, which may still fuse its product.
            is_exact = Fraction(a) * Fraction(b) == product
            return product if is_exact else Term("fmul", (a, b, dtype.bits), (product, product), 0, 0, 1)
    if op == "/" and dtype is FP32 and not (isinstance(b, float) and b.is_integer() and int(b).bit_count() == 1):
        return make("fdiv_approximate", a, b, dtype.bits)
    return make(_NAMES[op], a, b, dtype.bits)


def _fused(op: str, dtype: DType, a: Expr, b: Expr) -> Expr:
    """Returns a sum or a difference in which an operand is a product."""
    if is_op(a, "fmul") and is_op(b, "fmul"):
        return opaque(_NAMES[op], a, b)  # either product may be the fused one
    product, addend = (a, b) if is_op(a, "fmul") else (b, a)
    assert isinstance(product, Term)
    x, y, _ = product.args
    if op == "-" and product is a:
        addend = make("fsub", 0.0, addend, dtype.bits)
    elif op == "-":
        y = make("fsub", 0.0, y, dtype.bits)
    return make("fmuladd", x, y, addend, dtype.bits)
