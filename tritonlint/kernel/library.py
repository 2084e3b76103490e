"""The functions that kernels call, by name. A new one is one entry; its first argument is the State."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..graph.dtypes import ANY, BOOL, FP32, I32, I64, DType
from ..prove import build
from ..prove.terms import Term
from . import casts, elementwise, memory, operators, reductions, shapes
from .state import State
from .values import Pointer, PointerType, Tile, Unsupported, is_constexpr_number

Function = Callable[..., Any]


def bound(function: Function, *leading: Any) -> Function:
    return lambda state, *args, **keywords: function(state, *leading, *args, **keywords)


def _first(state: State, value: Any, *_: Any, **__: Any) -> Any:
    return value


def _nothing(state: State, *_: Any, **__: Any) -> None:
    return None


def _of_grid(state: State, field: str, axis: Any) -> Tile:
    if axis not in (0, 1, 2):
        raise Unsupported
    return Tile(I32, (), getattr(state, field)[axis])


def _arange(state: State, start: Any, end: Any) -> Tile:
    if isinstance(start, Tile) or isinstance(end, Tile):
        state.refuse("tl.arange takes constexpr bounds")
    if not isinstance(start, int | Term) or not isinstance(end, int | Term):
        raise Unsupported
    shape = shapes.as_shape(state, (build.sub(end, start),))
    return Tile(I32, shape, build.add(start, state.lane(0, shape[0])))


def _full(state: State, shape: Any, value: Any, dtype: Any) -> Tile:
    if not isinstance(dtype, DType):
        raise Unsupported
    casts.require_supported(state, dtype)
    fractional = isinstance(value, float) and value != 0 and dtype.kind in ("int", "uint")
    negative = isinstance(value, int) and value < 0 and dtype.kind == "uint"
    fp8 = dtype.is_fp8 and isinstance(value, int | float) and value != 0 and state.dialect.refuses_fp8_constants
    if (fractional or negative or fp8) and state.dialect.checks_operand_types:
        state.refuse(f"tl.full cannot make a {dtype} of {value}")
    scalar = (
        casts.constant(value, dtype) if is_constexpr_number(value) else casts.cast(state, casts.to_tensor(value), dtype)
    )
    return state.tensor(dtype, shapes.as_shape(state, shape), scalar.term)


def _to(state: State, value: Any, dtype: Any, *rest: Any, bitcast: Any = False, **_: Any) -> Any:
    if isinstance(value, Pointer) and isinstance(dtype, PointerType):
        shift = build.add(value.shift, build.mul(value.offset, value.dtype.size))
        return Pointer(dtype.element, value.shape, None if value.dtype is ANY else value.param, 0, shift)
    if not isinstance(dtype, DType):
        raise Unsupported
    if bitcast or True in rest:
        return casts.bitcast(state, casts.to_tensor(value), dtype)
    return casts.cast(state, casts.to_tensor(value), dtype, explicit=True)


def _block(value: Any) -> Any:
    return value if isinstance(value, Pointer) else casts.to_tensor(value)


def _broadcast_to(state: State, value: Any, *shape: Any) -> Any:
    complaint = "a block of shape {} cannot be broadcast to {}"
    return shapes.expand_to(state, _block(value), shapes.as_shape(state, shape), complaint, True)


def _broadcast(state: State, a: Any, b: Any) -> tuple[Any, ...]:
    shape, values = shapes.broadcast(state, _block(a), _block(b))
    return tuple(shapes.with_shape(value, shape) for value in values)


def _reshape(state: State, value: Any, *shape: Any, **_: Any) -> Any:
    return shapes.reshape(state, _block(value), shapes.as_shape(state, shape))


def expand_dims(state: State, value: Any, axis: Any) -> Any:
    value = _block(value)
    shape = list(shapes.shape_of(value))
    if not isinstance(axis, int) or not -len(shape) - 1 <= axis <= len(shape):
        raise Unsupported
    shape.insert(axis % (len(shape) + 1), 1)
    return shapes.reshape(state, value, tuple(shape))


def _permute(state: State, value: Any, *order: Any) -> Any:
    order = order[0] if len(order) == 1 and type(order[0]) is tuple else order
    rank = len(shapes.shape_of(value))
    if not all(isinstance(axis, int) for axis in order):
        raise Unsupported
    return shapes.permute(state, value, order or (*range(rank - 2), rank - 1, rank - 2))


def _cdiv(state: State, x: Any, div: Any) -> Any:
    return operators.binary(state, "//", operators.binary(state, "+", x, operators.binary(state, "-", div, 1)), div)


def device_assert(state: State, cond: Any, msg: Any = "", mask: Any = None) -> None:
    if isinstance(cond, Tile) and cond.dtype is BOOL and state.meta.checks_asserts and mask is None:
        state.flow = state.flow._replace(asserts=(*state.flow.asserts, cond.term))


def _barrier(state: State) -> None:
    state.barriers += 1


def _python_number(convert: type) -> Function:
    def function(state: State, value: Any) -> Any:
        try:
            return convert(value)
        except (ValueError, OverflowError):
            raise Unsupported from None

    return function


def next_power_of_2(state: State, n: Any) -> int:
    if not isinstance(n, int):
        raise Unsupported
    return 1 << max(n - 1, 0).bit_length()


def _pointer_type(state: State, element: Any) -> PointerType:
    if not isinstance(element, DType):
        raise Unsupported
    return PointerType(element)


def _inline_asm(state: State, *positional: Any, args: Any = (), dtype: Any = None, **_: Any) -> Tile:
    args, dtype = (*positional[2:4], *(args, dtype)[len(positional[2:4]) :])
    if not isinstance(dtype, DType) or not args:
        raise Unsupported
    return state.data(dtype, shapes.broadcast(state, *map(casts.to_tensor, args))[0], "unknown")


_TL: dict[str, Function] = {
    "program_id": bound(_of_grid, "programs"),
    "num_programs": bound(_of_grid, "grid"),
    "arange": _arange,
    "full": _full,
    "zeros": lambda state, shape, dtype: _full(state, shape, 0, dtype),
    "zeros_like": lambda state, value: _full(state, shapes.shape_of(value), 0, value.dtype),
    "cast": _to,
    "to": _to,
    "broadcast_to": _broadcast_to,
    "broadcast": _broadcast,
    "reshape": _reshape,
    "view": _reshape,
    "expand_dims": expand_dims,
    "trans": _permute,
    "permute": _permute,
    "where": operators.where,
    "cdiv": _cdiv,
    "minimum": bound(elementwise.extreme, "min"),
    "maximum": bound(elementwise.extreme, "max"),
    "clamp": lambda state, x, min, max, **_: elementwise.extreme(
        state, "min", elementwise.extreme(state, "max", x, min), max
    ),
    "abs": elementwise.absolute,
    **{name: bound(elementwise.float_function, name, False) for name in elementwise.FLOAT_FUNCTIONS},
    **{name: bound(elementwise.same_type, name) for name in ("umulhi", "fdiv")},
    "sigmoid": elementwise.sigmoid,
    **{name: bound(elementwise.random, FP32) for name in ("rand", "randn")},
    "randint": bound(elementwise.random, ANY),
    "load": memory.load,
    "store": memory.store,
    **{f"atomic_{op}": bound(memory.atomic, op) for op in ("add", "max", "min", "and", "or", "xor", "xchg", "cas")},
    "make_block_ptr": memory.make_block_ptr,
    "advance": memory.advance,
    "make_tensor_descriptor": memory.make_descriptor,
    "_experimental_make_tensor_descriptor": memory.make_descriptor,
    "load_tensor_descriptor": memory.descriptor_load,
    "store_tensor_descriptor": memory.descriptor_store,
    "sum": reductions.total,
    "max": bound(reductions.extreme, "max"),
    "min": bound(reductions.extreme, "min"),
    "argmax": bound(reductions.position, "max"),
    "argmin": bound(reductions.position, "min"),
    "xor_sum": bound(reductions.plain, "sum"),
    "reduce": reductions.generic,
    **dict.fromkeys(("associative_scan", "cumsum", "cumprod", "sort", "flip", "softmax"), reductions.scan),
    "dot": reductions.dot,
    "inline_asm_elementwise": _inline_asm,
    "pointer_type": _pointer_type,
    "device_assert": device_assert,
    "debug_barrier": _barrier,
    **dict.fromkeys(("multiple_of", "max_contiguous", "max_constancy", "constexpr"), _first),
    **dict.fromkeys(("assume", "static_assert", "static_print", "device_print"), _nothing),
}
_MATH: dict[str, Function] = {
    "abs": elementwise.absolute,
    "min": _TL["minimum"],
    "max": _TL["maximum"],
    "ldexp": elementwise.ldexp,
    "llrint": lambda state, x: casts.cast(state, elementwise.float_function(state, "rint", True, x), I64),
    **{name: bound(elementwise.predicate, name) for name in elementwise.PREDICATES},
}
_FLOATS = {
    checked: {
        **_MATH,
        **{name: bound(elementwise.float_function, name, checked) for name in elementwise.FLOAT_FUNCTIONS},
    }
    for checked in (False, True)
}
_MODULES: dict[str, dict[str, Function]] = {
    "tl": _TL,
    "triton.language": _TL,
    "triton": {"cdiv": _cdiv, "next_power_of_2": next_power_of_2},
    **dict.fromkeys(("tl.math", "tl_math"), _FLOATS[False]),
    **dict.fromkeys(("libdevice", "tl.libdevice", "tl.extra.cuda.libdevice", "tl.extra.libdevice"), _FLOATS[True]),
}
FUNCTIONS: dict[str, Function] = {
    "min": bound(elementwise.builtin_extreme, "min"),
    "max": bound(elementwise.builtin_extreme, "max"),
    "float": _python_number(float),
    "int": _python_number(int),
    "len": lambda state, items: len(items),
    **{f"{module}.{name}": function for module, table in _MODULES.items() for name, function in table.items()},
}
METHODS = _TL
DESCRIPTOR_METHODS: dict[str, Function] = {"load": memory.descriptor_load, "store": memory.descriptor_store}
# A call of one of these is an access, even if it cannot be modelled.
ACCESSES = frozenset(name for name in _TL if name.startswith(("load", "store", "atomic_")))
