"""Mathematical functions, of `tl`, `tl.math` and `libdevice`."""

from __future__ import annotations

from functools import partial, reduce

from tritonlint.analysis.symbolic import casts, constexprs, operators, shapes
from tritonlint.analysis.symbolic.definition import Function
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import ANY, BF16, FP32, FP64, I32, I64, U32, DType
from tritonlint.core.language.dialect import Version
from tritonlint.core.language.operations import OPERATIONS, TypeRule
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import make, opaque


def _require_floats(state: State, name: str, given: list[DType], is_libdevice: bool = True) -> None:
    allowed = (FP32,) if name.endswith("_rn") and not is_libdevice else (FP32, FP64)
    if ANY in given or not state.meta.may_be_cuda:
        return
    if any(dtype not in allowed for dtype in given) or (is_libdevice and len(set(given)) > 1):
        takes = " or ".join(map(str, allowed)) + (", all operands alike" if len(given) > 1 else "")
        state.refuse(f"{name} takes {takes}, not {' and '.join(map(str, given))}")


def of_entry(name: str, is_libdevice: bool) -> Function:
    """The function that an entry of OPERATIONS describes."""
    rule = OPERATIONS[name].type_rule
    if rule is TypeRule.FLOAT:
        return partial(float_function, name, is_libdevice)
    if rule is TypeRule.FIRST:
        checked: dict[str, Function] = {"abs": absolute, "sigmoid": sigmoid, "ldexp": ldexp}
        return checked.get(name) or partial(same_type, name)
    return partial(predicate, name) if rule is TypeRule.PREDICATE else partial(_integer_function, name)


def _integer_function(name: str, state: State, x: Value) -> Tile:
    value, entry = casts.to_tensor(x), OPERATIONS[name]
    _require_floats(state, name, [value.dtype])
    dtype = I64 if entry.type_rule is TypeRule.INT64 else I32
    if entry.range_rule and value.dtype is not ANY:
        return casts.cast(state, Tile(value.dtype, value.shape, make(entry.range_rule, value.term)), dtype)
    return state.data(dtype, value.shape, name, value.term)


def float_function(name: str, is_libdevice: bool, state: State, *args: Value) -> Tile:
    shape, tensors = shapes.broadcast(state, *map(casts.to_tensor, args))
    dtype: DType = reduce(
        lambda a, b: casts.promoted(state, a, False, b, False, False), (each.dtype for each in tensors)
    )
    if is_libdevice or (state.dialect.oldest >= (3, 0) and name != "fma"):
        _require_floats(state, name, [dtype])
        if state.dialect.checks_operand_types:
            given = [each.dtype for each in tensors]
            _require_floats(state, name, given[:1] if name == "pow" and given[1:] == [I32] else given, is_libdevice)
    terms = [each.term for each in tensors]
    rule = OPERATIONS[name].range_rule
    if dtype in (FP32, FP64) and len(terms) == (2 if rule == "fdiv" else 1):
        if rule in ("floor", "ceil", "trunc", "round"):
            return Tile(dtype, shape, make("float", make(rule, terms[0]), dtype.bits))
        # The plain square root of a float32 is approximate.
        if rule and (name.endswith("_rn") or dtype is FP64):
            return Tile(dtype, shape, make(rule, *terms, dtype.bits))
    return state.data(dtype, shape, name, *terms)


def ldexp(state: State, x: Value, exponent: Value) -> Tile:
    power = casts.to_tensor(exponent).dtype
    if state.dialect.checks_operand_types and power not in (I32, ANY) and state.meta.device_type == "cuda":
        state.refuse(f"ldexp takes an int32 exponent, not {power}")
    return same_type("unknown", state, x, exponent)


def sigmoid(state: State, x: Value) -> Tile:
    if state.dialect.checks_operand_types:
        _require_floats(state, "sigmoid", [casts.to_tensor(x).dtype])
    return same_type("sigmoid", state, x)


def predicate(name: str, state: State, value: Value) -> Tile:
    if state.dialect.checks_operand_types:
        _require_floats(state, name, [casts.to_tensor(value).dtype])
    return Tile(ANY, shapes.shape_of(value), opaque("unknown"))


def absolute(state: State, x: Value) -> Tile:
    value = casts.to_tensor(x)
    return state.tensor(value.dtype, value.shape, make("abs", casts.observed(state, value)))


def extreme(op: str, state: State, x: Value, y: Value, propagate_nan: Value = None) -> Tile:
    """Up to Triton 3.8 a literal keeps its own type, and bfloat16 becomes float32."""
    if isinstance(x, Tile) and isinstance(y, Tile) and x.dtype is y.dtype is not BF16:
        return extreme_of(op, state, x, y)
    a, b = casts.to_tensor(x), casts.to_tensor(y)

    def result_in(release: Version) -> DType:
        if release >= (3, 9):
            return casts.promoted(state, a.dtype, a is not x, b.dtype, b is not y, False)
        left, right = (FP32 if each.dtype is BF16 else each.dtype for each in (a, b))
        return casts.promoted(state, left, False, right, False, False)

    if state.dialect.oldest >= (3, 9):
        return extreme_of(op, state, *operators.unified(state, x, y)[1:])
    dtype = state.dialect.agreed(result_in)
    return extreme_of(op, state, casts.cast(state, a, dtype), casts.cast(state, b, dtype))


def extreme_of(op: str, state: State, a: Tile, b: Tile) -> Tile:
    """Of two values of one type."""
    shape, (a, b) = shapes.broadcast(state, a, b)
    if a.dtype is ANY:
        return Tile(ANY, shape, opaque(op, a.term, b.term))
    return state.tensor(a.dtype, shape, build.build(op, casts.observed(state, a), casts.observed(state, b)))


def clamp(state: State, x: Value, min: Value, max: Value, propagate_nan: Value = None) -> Tile:
    return extreme("min", state, extreme("max", state, x, min), max)


def builtin_extreme(op: str, state: State, *values: Value, propagate_nan: Value = None) -> Value:
    def of_two(a: Value, b: Value) -> Value:
        at_run_time = isinstance(a, Tile) or isinstance(b, Tile)
        return extreme(op, state, a, b) if at_run_time else constexprs.binary(state, op, a, b)

    if len(values) < 2:
        raise Unsupported
    return reduce(of_two, values)


def cdiv(state: State, x: Value, div: Value) -> Value:
    return operators.binary(state, "//", operators.binary(state, "+", x, operators.binary(state, "-", div, 1)), div)


def swizzle2d(state: State, i: Value, j: Value, size_i: Value, size_j: Value, size_g: Value) -> tuple[Value, Value]:
    def apply(a: Value, op: str, b: Value) -> Value:
        return operators.binary(state, op, a, b)

    flat, group_size = apply(apply(i, "*", size_j), "+", j), apply(size_g, "*", size_j)
    top, within = apply(apply(flat, "//", group_size), "*", size_g), apply(flat, "%", group_size)
    rows = extreme("min", state, apply(size_i, "-", top), size_g)
    # Before 3.0 the row came from the position in the whole grid, which names the same rows in another order.
    row = apply(flat if state.dialect.newest < (3, 0) else within, "%", rows)
    return apply(top, "+", row), apply(within, "//", rows)


def random(dtype: DType, state: State, seed: Value, offset: Value, *_: Value, **__: Value) -> Tile:
    return state.data(dtype, shapes.common(state, casts.to_tensor(seed), casts.to_tensor(offset)), "unknown")


def random_bits(state: State, seed: Value, offset: Value, *_: Value, **__: Value) -> Tile:
    return random(state.dialect.agreed(lambda release: U32 if release >= (3, 3) else ANY), state, seed, offset)


def same_type(name: str, state: State, *args: Value, **_: Value) -> Tile:
    shape, tensors = shapes.broadcast(state, *map(casts.to_tensor, args))
    return state.data(tensors[0].dtype, shape, name, *(each.term for each in tensors))
