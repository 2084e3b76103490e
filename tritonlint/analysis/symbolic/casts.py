"""Triton's types for literals, its promotion rules, and its casts."""

from __future__ import annotations

import math
from typing import NoReturn, Protocol

from tritonlint.analysis.symbolic.record import Origin, Sink, WidenedReduction
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import ANY, BF16, BOOL, FP16, FP32, FP64, I32, I64, U32, U64, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import (
    HAZARD,
    OPAQUE,
    Expr,
    Kind,
    Term,
    Var,
    flags,
    interval,
    is_op,
    make,
    opaque,
    subterms,
)

_KIND_ORDER = {"bool": 0, "int": 1, "uint": 1, "float": 2}
_FIRST_CAPABILITY_WITH_FP8E4NV = 89


class Refuser(Protocol):
    def refuse(self, message: str) -> NoReturn: ...


def literal_type(value: Value) -> DType:
    if type(value) is int and I32.low <= value <= I32.high:
        return I32
    if isinstance(value, bool) or (isinstance(value, Term) and build.is_test(value)):
        return BOOL
    if isinstance(value, float):
        return FP64 if math.isfinite(value) and value and not 2.0**-126 <= abs(value) < 3.4028235e38 else FP32
    if isinstance(value, int | Term) and not flags(value) & OPAQUE:
        low, high = interval(value)
        for dtype in (I32, U32, I64, U64):
            if dtype.low <= low and high <= dtype.high:
                return FP32 if isinstance(low, float) else dtype
    raise Unsupported


def to_tensor(value: Value) -> Tile:
    return value if isinstance(value, Tile) else constant(value, literal_type(value))


def constant(value: Value, dtype: DType) -> Tile:
    if not isinstance(value, (int, float, Term)):
        raise Unsupported
    if isinstance(value, bool):
        value = int(value)
    if dtype is BOOL:
        return Tile(dtype, (), build.negate(build.eq(value, 0)))
    if dtype.is_integer:
        return Tile(dtype, (), make("trunc", value) if isinstance(interval(value)[0], float) else value)
    if dtype in (FP32, FP64):
        return Tile(dtype, (), make("float", value, dtype.bits))
    return Tile(dtype, (), opaque("cast", value))


def promoted(state: Refuser, a: DType, a_literal: bool, b: DType, b_literal: bool, divides: bool) -> DType:
    if a is ANY or b is ANY:
        return ANY
    if a_literal != b_literal:
        literal, tensor = (a, b) if a_literal else (b, a)
        if _KIND_ORDER[literal.kind] <= _KIND_ORDER[tensor.kind]:
            return FP32 if divides and tensor in (FP16, BF16) else tensor
    if a.is_integer and b.is_integer:
        if (a.kind == "int") == (b.kind == "int"):
            return a if a.bits > b.bits else b
        if divides:
            state.refuse(f"Triton does not divide {a} by {b}: their signedness differs")
        signed, unsigned = (a, b) if a.kind == "int" else (b, a)
        return unsigned if unsigned.bits >= signed.bits else signed
    for dtype in (FP64, FP32, FP16):
        if dtype in (a, b):
            return FP32 if divides and dtype is FP16 else dtype
    if BF16 in (a, b):
        return BF16 if a is b and not divides else FP32
    if a.is_fp8 and b.is_fp8:
        return a if a is b else FP16
    state.refuse(f"Triton has no arithmetic between {a} and {b}")


def observed(state: State, value: Tile) -> Expr:
    """The value as the machine holds it."""
    dtype = value.dtype
    if not dtype.is_integer or dtype is BOOL:
        return value.term
    term = build.wrap(value.term, dtype.low, dtype.high)
    if term is not value.term:
        state.record.origins.setdefault(term, Origin(state.site, dtype, value.term))
    return term


def require_supported(state: State, dtype: DType) -> None:
    if not dtype.is_fp8 or state.meta.device_type != "cuda":
        return
    if dtype.name in ("fp8e4b8", "fp8e5b16"):
        state.refuse(f"{dtype} is a type of AMD's, which Triton refuses on an NVIDIA GPU")
    capability = state.meta.capability
    if dtype.name == "fp8e4nv" and isinstance(capability, int) and capability < _FIRST_CAPABILITY_WITH_FP8E4NV:
        complaint = f"{dtype} needs compute capability 8.9, and the recorded GPU has {capability / 10}"
        state.refuse(complaint)


def cast(state: State, value: Tile, dtype: DType, explicit: bool = False) -> Tile:
    source, shape = value.dtype, value.shape
    if source is dtype:
        return value
    if source is ANY or dtype is ANY:
        return state.data(dtype, shape, "unknown", value.term)
    if dtype.is_fp8 or source.is_fp8:
        require_supported(state, dtype)
        if source.is_integer or dtype.is_integer or (FP64 in (source, dtype) and state.meta.device_type == "cuda"):
            state.refuse(f"Triton cannot cast {source} to {dtype}; go through float32")
    term = observed(state, value)
    if dtype is BOOL:
        return state.tensor(dtype, shape, build.negate(build.eq(term, 0)))
    if source is I32 and (dtype.bits == 64 or not dtype.is_integer) and state.is_data(term):
        _note_reductions(state, term)
    if not dtype.is_integer:
        if source.bits == 32 and is_op(term, "wrap"):
            state.record.made_float.add(term)
        modelled = dtype in (FP32, FP64) and not flags(term) & OPAQUE
        return Tile(dtype, shape, make("float", term, dtype.bits) if modelled else opaque("cast", term))
    if not source.is_integer:
        return _narrowed(state, state.tensor(dtype, shape, make("trunc", term)), saturates=True)
    if dtype.bits == 64 > source.bits and isinstance(term, Term) and term.flags & HAZARD:
        state.record.widened.add(term)
    if source.low >= dtype.low and source.high <= dtype.high:
        return Tile(dtype, shape, term)
    if explicit and dtype is not I32:
        # Nobody casts to a byte or to an unsigned type by accident.
        return Tile(
            dtype, shape, build.modular(value.term if dtype.bits <= source.bits else term, dtype.low, dtype.high)
        )
    return _narrowed(state, Tile(dtype, shape, term), saturates=False)


def _note_reductions(state: State, term: Expr) -> None:
    record = state.record
    for each in subterms(term, lambda each: state.is_data(each)):
        result = each.args[0] if each.op == "wrap" else each
        if isinstance(result, Var) and isinstance(sink := result.source, Sink):
            if result is not each and each in record.origins:
                record.widened_reductions.append(WidenedReduction(record.origins[each].site, sink))
            elif sink.dtype is I32:
                record.widened_reductions.append(WidenedReduction(sink.site, sink))


def _narrowed(state: State, value: Tile, saturates: bool) -> Tile:
    term = build.wrap(value.term, value.dtype.low, value.dtype.high, saturates)
    if term is not value.term:
        state.record.origins.setdefault(term, Origin(state.site, value.dtype, value.term, narrows=True))
        is_size = not state.space.mentions(term, Kind.PROGRAM, Kind.STEP, Kind.LANE)
        if value.dtype is I32 and is_size:
            state.record.widened.add(term)
    return Tile(value.dtype, value.shape, term)


def bitcast(state: State, value: Tile, dtype: DType) -> Tile:
    source = value.dtype
    if ANY not in (source, dtype) and source.bits != dtype.bits:
        state.refuse(f"{source} cannot be bitcast to {dtype}: {source.bits} bits are not {dtype.bits}")
    if source.is_integer and dtype.is_integer:
        return (
            cast(state, value, dtype)
            if source is dtype
            else Tile(dtype, value.shape, build.modular(value.term, dtype.low, dtype.high))
        )
    return value if source is dtype else state.data(dtype, value.shape, "bitcast", value.term)
