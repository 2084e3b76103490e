"""The terms of Triton's integer operators."""

from __future__ import annotations

from tritonlint.analysis.symbolic.casts import observed
from tritonlint.analysis.symbolic.record import Origin
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.language.constexprs import RING
from tritonlint.core.language.values import INDEX
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, fits, flags, interval, make, opaque

_DIVISIONS = {"//": "div", "%": "mod", "floordiv": "floordiv", "floormod": "floormod"}
_BITWISE = {"&": "bitand", "|": "bitor", "^": "bitxor"}


def binary(state: State, op: str, dtype: DType, a: Expr, b: Expr) -> Expr:
    """Returns `a op b`, which may be opaque. A bit operation with a constant becomes arithmetic where it can."""
    if op == "<<" and isinstance(b, int) and 0 <= b < dtype.bits:
        op, b = "*", 1 << b
    if op in RING:
        return _exact(state, op, dtype, a, b)
    if op in _DIVISIONS:
        return _divided(state, _DIVISIONS[op], dtype, a, b)
    if op == "&" and dtype is not BOOL and isinstance(b, int):
        if 0 <= b <= dtype.high and not b & (b + 1):
            return build.floormod(a, b + 1)  # a wrap does not change the low bits
        if dtype.low <= b < 0 and (-b).bit_count() == 1:
            return build.mul(build.floordiv(observed(state, a, dtype), -b), -b)
    if op == "umulhi":
        return opaque(op, a, b)
    a, b = observed(state, a, dtype), observed(state, b, dtype)
    if op in ("min", "max"):
        return build.build(op, a, b)
    if dtype is BOOL and op in ("&", "|"):
        return build.both(a, b) if op == "&" else build.either(a, b)
    if op == ">>" and isinstance(b, int) and 0 <= b < dtype.bits:
        return build.floordiv(a, 1 << b)
    return make(_BITWISE[op], a, b) if op in _BITWISE else opaque(op, a, b)


def _exact(state: State, op: str, dtype: DType, a: Expr, b: Expr) -> Expr:
    """Adds, subtracts or multiplies without wrapping, and notes the place if the result may not fit its type."""
    term = RING[op](a, b)
    if dtype is BOOL:
        return build.modular(term, 0, 1)
    if dtype is INDEX and isinstance(term, int):
        # Triton's ragged descriptors rely on an address wrapping at 2^64, with 2^30 steps of a stride near 2^34.
        return build.modular(term, dtype.low, dtype.high)
    if not fits(term, dtype.low, dtype.high) and dtype is not INDEX:
        origins = state.record.origins
        # Constants fold, so the operation that first left the range is handed on.
        earlier = [origins[operand] for operand in (a, b) if isinstance(operand, int) and operand in origins]
        is_handed_on = earlier and isinstance(term, int) and earlier[0].dtype is dtype
        origins.setdefault(term, earlier[0] if is_handed_on else Origin(state.site, dtype, term))
    return term


def _divided(state: State, op: str, dtype: DType, a: Expr, b: Expr) -> Expr:
    # Data that wraps on its way into a remainder is a hash and no index, so that wrap is meant.
    is_hash = op.endswith("mod") and state.is_data(a)
    numerator = build.modular(a, dtype.low, dtype.high) if is_hash else observed(state, a, dtype)
    divisor = observed(state, b, dtype)
    if interval(numerator)[0] >= 0 and interval(divisor)[0] > 0:
        op = op.removeprefix("floor")
    term = build.build(op, numerator, divisor)
    if flags(term) & HAZARD and term is not numerator:
        state.record.origins.setdefault(term, Origin(state.site, dtype, term))
    return term
