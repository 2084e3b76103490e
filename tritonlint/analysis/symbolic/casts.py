"""Where an exact integer meets the machine's: wraps, and the casts that may cause one."""

from __future__ import annotations

from tritonlint.analysis.symbolic.record import Origin, Sink, WidenedReduction
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import ANY, BOOL, FP32, FP64, I32, DType
from tritonlint.core.language.values import INDEX, Block
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, OPAQUE, Expr, Kind, Var, flags, is_op, make, opaque, subterms


def observed(state: State, term: Expr, dtype: DType) -> Expr:
    """Returns a value as the machine holds it in this type."""
    if not dtype.is_integer or dtype is BOOL or dtype is INDEX:
        return term
    wrapped = build.wrap(term, dtype.low, dtype.high)
    if wrapped is not term:
        state.record.origins.setdefault(wrapped, Origin(state.site, dtype, term))
    return wrapped


def cast(state: State, block: Block, dtype: DType, is_explicit: bool = False) -> Expr:
    source, shape = block.dtype, block.shape
    if source is ANY or dtype is ANY:
        return state.data(dtype, shape, "unknown", block)
    term = observed(state, block.handle, source)
    if dtype is INDEX:
        return term
    if dtype is BOOL:
        return state.result(dtype, shape, build.negate(build.eq(term, 0)))
    if source is I32 and (dtype.bits == 64 or not dtype.is_integer) and state.is_data(term):
        _note_widened_reductions(state, term)
    if not dtype.is_integer:
        if source.bits == 32 and is_op(term, "wrap"):
            state.record.made_float.add(term)
        is_modelled = dtype in (FP32, FP64) and not flags(term) & OPAQUE
        return make("float", term, dtype.bits) if is_modelled else opaque("cast", term)
    if not source.is_integer:
        return _narrowed(state, state.result(dtype, shape, make("trunc", term)), dtype, saturates=True)
    if dtype.bits == 64 > source.bits and flags(term) & HAZARD:
        state.record.widened.add(term)
    if source.low >= dtype.low and source.high <= dtype.high:
        return term
    changes_only_the_sign = source.bits == dtype.bits and not state.is_generated
    if is_explicit and (dtype is not I32 or changes_only_the_sign):
        # Nobody casts to a byte, or to another sign, by accident, so this wrap is meant.
        return build.modular(block.handle if dtype.bits <= source.bits else term, dtype.low, dtype.high)
    return _narrowed(state, term, dtype, saturates=False)


def _note_widened_reductions(state: State, term: Expr) -> None:
    """Notes each reduction in an int32 value that is about to be widened, as it may have wrapped before."""
    record = state.record
    for part in subterms(term, state.is_data):
        result = part.args[0] if part.op == "wrap" else part
        if isinstance(result, Var) and isinstance(sink := result.source, Sink):
            if result is not part and part in record.origins:
                record.widened_reductions.append(WidenedReduction(record.origins[part].site, sink))
            elif sink.dtype is I32:
                record.widened_reductions.append(WidenedReduction(sink.site, sink))


def _narrowed(state: State, term: Expr, dtype: DType, saturates: bool) -> Expr:
    wrapped = build.wrap(term, dtype.low, dtype.high, saturates)
    if wrapped is not term:
        state.record.origins.setdefault(wrapped, Origin(state.site, dtype, term, narrows=True))
        is_size = not state.space.mentions(wrapped, Kind.PROGRAM, Kind.STEP, Kind.LANE)
        if dtype is I32 and is_size:
            state.record.widened.add(wrapped)
    return wrapped
