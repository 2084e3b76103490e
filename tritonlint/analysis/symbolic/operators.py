"""Python's operators on a kernel's values."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

from tritonlint.analysis.symbolic import casts, constexprs, shapes
from tritonlint.analysis.symbolic.record import Origin, Refused
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import UNKNOWN, Named, Pointer, Tile, Unsupported, Value, Window
from tritonlint.core.graph.dtypes import ANY, BOOL, FP32, FP64, I32, I64, U32, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined, rounded
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import HAZARD, OPAQUE, Expr, Term, fits, flags, interval, is_op, make, opaque

_FLOAT = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_RING, _COMPARISONS = constexprs.RING, constexprs.COMPARISONS


def binary(state: State, op: str, a: Value, b: Value) -> Value:
    if type(a) is Tile and type(b) is Tile and a.dtype is b.dtype is FP32 and op in _FLOAT and flags(a.term) & OPAQUE:
        # Arithmetic on float data is most of a kernel.
        shape, (a, b) = shapes.broadcast(state, a, b)
        return Tile(FP32, shape, opaque(_FLOAT[op], a.term, b.term))
    if op in ("is", "is not") and any(
        isinstance(x, Tile | Pointer | Window) and y is None for x, y in ((a, b), (b, a))
    ):
        return op == "is not"
    if isinstance(a, Pointer):
        return _pointer_arithmetic(state, op, a, b)
    if isinstance(b, Pointer) and op == "+":
        return _pointer_arithmetic(state, op, b, a)
    if not isinstance(a, Tile) and not isinstance(b, Tile):
        return constexprs.binary(state, op, a, b)
    if op in ("is", "is not", "in", "not in"):
        raise Unsupported
    if op in ("**", "@"):
        state.refuse(f"Triton has no `{op}` on tensors")
    compares = op in _COMPARISONS
    weak = not compares or state.dialect.comparisons_take_tensor_type
    dtype, left, right = unified(state, a, b, weak, op in ("/", "//", "%"))
    shape, (left, right) = shapes.broadcast(state, left, right)
    if compares:
        test = _COMPARISONS[op](casts.observed(state, left), casts.observed(state, right))
        return state.tensor(BOOL, shape, _settled(test))
    if dtype is ANY:
        return Tile(ANY, shape, opaque("unknown", left.term, right.term))
    if op == "/" and dtype.is_integer:
        dtype, left, right = FP32, casts.cast(state, left, FP32), casts.cast(state, right, FP32)
    if dtype.is_integer:
        return state.tensor(dtype, shape, _integer(state, op, dtype, left, right))
    if op not in (*_FLOAT, "%"):
        state.refuse(f"Triton has no `{op}` on {dtype}")
    return Tile(dtype, shape, _floating(op, dtype, left.term, right.term))


def _settled(test: Expr) -> Expr:
    """A comparison of constants that comes out the same although one of them wraps, such as `M * N == 0`."""
    if not isinstance(test, Term) or test.free or test.flags != HAZARD:
        return test
    try:
        exact: int = Evaluator({})(test)
        return exact if all(Evaluator({}, True, lean)(test) == exact for lean in (0, 1, -1)) else test
    except Undefined:
        return test


def unified(state: State, a: Value, b: Value, weak: bool = True, divides: bool = False) -> tuple[DType, Tile, Tile]:
    """Two operands in their common type. With `weak`, a literal takes the tensor's type where Triton lets it."""
    if isinstance(a, Tile) and isinstance(b, Tile) and a.dtype is b.dtype and (not divides or a.dtype.is_integer):
        return a.dtype, a, b
    # An index and a literal that fits it, which Triton combines alike in every release.
    if isinstance(a, Tile) and type(b) is int and a.dtype in (I32, I64) and I32.low <= b <= I32.high:
        return a.dtype, a, Tile(a.dtype, (), b)
    if isinstance(b, Tile) and type(a) is int and b.dtype in (I32, I64) and I32.low <= a <= I32.high:
        return b.dtype, Tile(b.dtype, (), a), b
    weak = weak and state.dialect.literals_take_tensor_type
    literal = [weak and not isinstance(each, Tile) for each in (a, b)]
    types = [each.dtype if isinstance(each, Tile) else casts.literal_type(each) for each in (a, b)]
    dtype = casts.promoted(state, types[0], literal[0], types[1], literal[1], divides)
    left, right = (
        _literal(state, each, dtype) if is_literal else casts.cast(state, casts.to_tensor(each), dtype)
        for each, is_literal in zip((a, b), literal, strict=True)
    )
    return dtype, left, right


def _literal(state: State, value: Value, dtype: DType) -> Tile:
    if isinstance(value, int) and dtype.is_integer and not dtype.low <= value <= dtype.high:
        if value < 0 and dtype.kind == "uint" and state.dialect.oldest >= (3, 2):
            state.refuse(f"Triton does not combine the negative literal {value} with {dtype}")
        if state.dialect.refuses_large_literals:
            kind = Refused.LITERAL if dtype.bits >= 32 else Refused.OPERATION
            state.refuse(f"the literal {value} does not fit the {dtype} that it meets, and Triton refuses it", kind)
        state.record.origins.setdefault(value, Origin(state.site, dtype, value, narrows=True))
    return casts.constant(value, dtype)


def _integer(state: State, op: str, dtype: DType, left: Tile, right: Tile) -> Expr:
    if op == "<<" and isinstance(right.term, int) and 0 <= right.term < dtype.bits:
        op, right = "*", replace(right, term=1 << right.term)
    if op in _RING:
        term = _RING[op](left.term, right.term)
        if dtype is BOOL:
            return build.modular(term, 0, 1)
        if not fits(term, dtype.low, dtype.high):
            origins = state.record.origins
            # Constants fold, so the operation that first left the range is handed on.
            earlier = [origins[each] for each in (left.term, right.term) if isinstance(each, int) and each in origins]
            keep = earlier and isinstance(term, int) and earlier[0].dtype is dtype
            origins.setdefault(term, earlier[0] if keep else Origin(state.site, dtype, term))
        return term
    if (
        op == "&"
        and dtype is not BOOL
        and isinstance(low_bits := right.term, int)
        and 0 <= low_bits <= dtype.high
        and not low_bits & (low_bits + 1)
    ):
        return build.floormod(left.term, low_bits + 1)  # a wrap does not change these bits
    if op == "&" and isinstance(right.term, int) and dtype.low <= right.term < 0 and (-right.term).bit_count() == 1:
        return build.mul(build.floordiv(casts.observed(state, left), -right.term), -right.term)
    a, b = _scrambled(state, left) if op == "%" else casts.observed(state, left), casts.observed(state, right)
    if op in ("//", "%"):
        term = build.div(a, b) if op == "//" else build.mod(a, b)
        if flags(term) & HAZARD and term is not a:
            state.record.origins.setdefault(term, Origin(state.site, dtype, term))
        return term
    if dtype is BOOL and op in ("&", "|"):
        return build.both(a, b) if op == "&" else build.either(a, b)
    if op == ">>" and isinstance(b, int) and 0 <= b < dtype.bits:
        return build.floordiv(a, 1 << b)
    return make({"&": "bitand", "|": "bitor", "^": "bitxor"}[op], a, b) if op in ("&", "|", "^") else opaque(op, a, b)


def _scrambled(state: State, value: Tile) -> Expr:
    """What a remainder is taken of. Data that wraps on its way there is a hash, and no index."""
    if state.is_data(value.term):
        return build.modular(value.term, value.dtype.low, value.dtype.high)
    return casts.observed(state, value)


def _floating(op: str, dtype: DType, a: Expr, b: Expr) -> Expr:
    if op not in _FLOAT or dtype not in (FP32, FP64):
        return opaque(_FLOAT.get(op, op), a, b)
    if op in ("+", "-") and (is_op(a, "fmul") or is_op(b, "fmul")):
        if is_op(a, "fmul") and is_op(b, "fmul"):
            return opaque(_FLOAT[op], a, b)  # either product may be the fused one
        fused, addend = (a, b) if is_op(a, "fmul") else (b, a)
        assert isinstance(fused, Term)
        x, y, _ = fused.args
        if op == "-" and fused is a:
            addend = make("fsub", 0.0, addend, dtype.bits)
        elif op == "-":
            y = make("fsub", 0.0, y, dtype.bits)
        return make("fmuladd", x, y, addend, dtype.bits)
    if (
        op == "*"
        and isinstance(a, float)
        and isinstance(b, float)
        and math.isfinite(product := rounded(a * b, dtype.bits))
    ):
        # A scalar argument is a number here but not to the compiler, which may still fuse its product.
        exact = Fraction(a) * Fraction(b) == product
        return product if exact else Term("fmul", (a, b, dtype.bits), (product, product), 0, 0, 1)
    exact = op != "/" or dtype is FP64 or (isinstance(b, float) and b.is_integer() and int(b).bit_count() == 1)
    return make(_FLOAT[op] if exact else "fdiv_approximate", a, b, dtype.bits)


def _pointer_arithmetic(state: State, op: str, pointer: Pointer, offset: Value) -> Pointer:
    if op in ("*", "/", "//", "%") or (op in ("+", "-") and isinstance(offset, Pointer)):
        state.refuse(f"Triton has no `{op}` {'between pointers' if op in '+-' else 'on a pointer'}")
    if op not in ("+", "-"):
        raise Unsupported
    if offset is UNKNOWN or isinstance(offset, Named) or pointer.shape is None:
        return replace(
            pointer, shape=None, offset=state.unknown_integer("a value that is not modelled", -(2**63), 2**63)
        )
    offset = casts.to_tensor(unary(state, "-", offset) if op == "-" else offset)
    if offset.dtype.kind == "float":
        state.refuse(f"a pointer is offset by a {offset.dtype}; offsets must be integers")
    shape = shapes.common(state, pointer, offset)
    if state.dialect.newest == (2, 0):
        pointer, offset = shapes.lined_up(state, pointer, len(shape)), shapes.lined_up(state, offset, len(shape))
    if offset.dtype is ANY:
        step: Expr = state.unknown_integer("a value of unknown type", -(2**63), 2**63, shape)
    elif offset.dtype is U32 and not state.dialect.zero_extends_offsets:
        step = casts.observed(state, replace(offset, dtype=I32))
    else:
        step = casts.observed(state, offset)
    return Pointer(pointer.dtype, shape, pointer.param, build.add(pointer.offset, step), pointer.shift)


def unary(state: State, op: str, value: Value) -> Value:
    if op == "+":
        return value
    if op == "-":
        return (
            -value
            if isinstance(value, int | float)
            else binary(state, "-", casts.constant(0, value.dtype) if isinstance(value, Tile) else 0, value)
        )
    if not isinstance(value, Tile):
        if isinstance(value, Term) and op == "not":
            return build.eq(value, 0)
        if op == "not" and (value is None or isinstance(value, int | float | str | tuple)):
            return not value
        if isinstance(value, int):
            return ~int(value)
        raise Unsupported
    if op == "not" or value.dtype is BOOL:
        return Tile(BOOL, value.shape, build.negate(casts.cast(state, value, BOOL).term))
    if value.dtype is ANY:
        raise Unsupported
    if not value.dtype.is_integer:
        state.refuse(f"Triton has no `~` on {value.dtype}")
    return replace(value, term=build.sub(-1 if value.dtype.kind == "int" else value.dtype.high, value.term))


def where(state: State, condition: Value, x: Value, y: Value) -> Tile | Pointer:
    test = casts.cast(state, casts.to_tensor(condition), BOOL)
    if isinstance(x, Pointer) and isinstance(y, Pointer):
        shape = shapes.common(state, test, x, y)
        if (x.param, x.shift, x.dtype) != (y.param, y.shift, y.dtype):
            return Pointer(x.dtype, shape, None)
        return replace(x, shape=shape, offset=build.where(test.term, x.offset, y.offset))
    dtype, x, y = unified(state, x, y)
    shape, (test, x, y) = shapes.broadcast(state, test, x, y)
    return state.tensor(dtype, shape, build.where(test.term, x.term, y.term))


def floor_division(op: str, state: State, a: Value, b: Value) -> Tile:
    """Python's `//` or `%`, as `triton_helpers` spells them."""
    dtype, left, right = unified(state, a, b, divides=True)
    if dtype is ANY or (dtype.kind == "float" and op == "floormod"):
        raise Unsupported
    if not dtype.is_integer:
        state.refuse(f"Triton has no `//` on {dtype}")
    shape, (left, right) = shapes.broadcast(state, left, right)
    numerator = _scrambled(state, left) if op == "floormod" else casts.observed(state, left)
    divisor = casts.observed(state, right)
    if interval(numerator)[0] >= 0 and interval(divisor)[0] > 0:
        op = op.removeprefix("floor")
    term = build.build(op, numerator, divisor)
    if flags(term) & HAZARD and term is not numerator:
        state.record.origins.setdefault(term, Origin(state.site, dtype, term))
    return state.tensor(dtype, shape, term)
