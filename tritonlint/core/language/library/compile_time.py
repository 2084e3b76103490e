"""Functions that are computed when a kernel is compiled: Python's builtins, and the queries of a type."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce

from tritonlint.core.graph.dtypes import ANY, BY_SIGNATURE, BY_TRITON_NAME, DType
from tritonlint.core.language import constexprs
from tritonlint.core.language.context import Context
from tritonlint.core.language.library import elementwise
from tritonlint.core.language.library.table import Table, as_dtype
from tritonlint.core.language.values import Block, BlockType, Class, Instance, PointerType, Unsupported, Value
from tritonlint.core.prove.terms import Term

FUNCTIONS = Table("")
_TARGET = Class(("backend", "arch", "warp_size"), {}, is_tuple=False)


def _number(convert: type[int] | type[float], context: Context, value: Value) -> Value:
    if isinstance(value, Term) and convert is int:
        return value
    if not isinstance(value, int | float | str):
        raise Unsupported
    try:
        return convert(value)
    except (ValueError, OverflowError):
        raise Unsupported from None


def _extreme(op: str, context: Context, *values: Value, propagate_nan: Value = None) -> Value:
    """Python's `min` and `max` are Triton's `minimum` and `maximum` as soon as an operand is a tensor."""

    def of_two(a: Value, b: Value) -> Value:
        if isinstance(a, Block) or isinstance(b, Block):
            return elementwise.extreme(op, context, a, b, propagate_nan)
        return constexprs.binary(context, op, a, b)

    if len(values) < 2:
        raise Unsupported
    return reduce(of_two, values)


FUNCTIONS.add("int", partial(_number, int))
FUNCTIONS.add("float", partial(_number, float))
FUNCTIONS.add("min", partial(_extreme, "min"))
FUNCTIONS.add("max", partial(_extreme, "max"))
FUNCTIONS.add("triton.cdiv", elementwise.cdiv)


@FUNCTIONS.entry("list", "tuple", "tl.tuple")
def _items(context: Context, value: Value) -> tuple[Value, ...]:
    if not isinstance(value, tuple):
        raise Unsupported
    return value


@FUNCTIONS.entry("len")
def _length(context: Context, value: Value) -> int:
    return len(value if type(value) is str else _items(context, value))


@FUNCTIONS.entry("tl.constexpr")
def _constexpr(context: Context, value: Value) -> Value:
    return value


@FUNCTIONS.entry("print", "tl.static_print", "tl.device_print")
def _print(context: Context, *values: Value, **options: Value) -> None:
    """Printing changes no value and touches no buffer."""


@FUNCTIONS.entry("triton.next_power_of_2")
def next_power_of_2(context: Context, n: Value) -> int:
    if not isinstance(n, int):
        raise Unsupported
    return 1 << max(n - 1, 0).bit_length()


@FUNCTIONS.entry("tl._log2")
def _log2(context: Context, i: Value) -> int:
    if not isinstance(i, int):
        raise Unsupported
    return max(i, 1).bit_length() - 1


@FUNCTIONS.entry("tl.pointer_type")
def _pointer_type(context: Context, element_ty: Value, address_space: Value = 1, const: Value = False) -> PointerType:
    return PointerType(as_dtype(element_ty))


@FUNCTIONS.entry("tl.dtype")
def _type_named(context: Context, name: Value) -> DType:
    """Triton names an integer type in full, as in "uint16", and a float as a signature does, as in "fp16"."""
    for dtype in BY_TRITON_NAME.values():
        if name == (dtype.long_name if dtype.is_integer else dtype.name):
            return dtype
    raise Unsupported


@FUNCTIONS.entry("tl.target_info.current_target")
def _current_target(context: Context) -> Instance:
    """Returns the GPU that the kernel is compiled for, if the input names an NVIDIA one."""
    meta = context.meta
    if meta.device_type != "cuda" or meta.capability is None:
        raise Unsupported
    return Instance(_TARGET, ("cuda", meta.capability, 32))


@FUNCTIONS.entry("tl.get_int_dtype")
def _integer_type(context: Context, bitwidth: Value, signed: Value) -> DType:
    name = f"{'i' if signed else 'u'}{bitwidth}"
    if not isinstance(signed, int) or name not in BY_SIGNATURE:
        raise Unsupported
    return BY_SIGNATURE[name]


def _is_of_type(test: Callable[[DType], bool], context: Context, subject: Value) -> bool:
    if isinstance(subject, PointerType):
        return False
    if subject is ANY:
        raise Unsupported
    return test(as_dtype(subject))


def _is_a(kind: type, context: Context, subject: Value) -> bool:
    if not isinstance(subject, DType | PointerType | BlockType) or subject is ANY:
        raise Unsupported
    return isinstance(subject, kind)


def _end_of_range(end: str, context: Context, subject: Value) -> int:
    dtype = as_dtype(subject)
    if not dtype.is_integer:
        raise Unsupported
    return dtype.low if end == "min" else dtype.high


_TYPE_TESTS: dict[str, Callable[[DType], bool]] = {
    # Triton spells these `is_int32` and `is_fp32`.
    **{
        f"is_{dtype.long_name if dtype.is_integer else dtype.name}": partial(operator.is_, dtype)
        for dtype in BY_TRITON_NAME.values()
    },
    "is_floating": lambda dtype: dtype.kind == "float",
    "is_standard_floating": lambda dtype: dtype.kind == "float" and not dtype.is_fp8,
    "is_fp8": lambda dtype: dtype.is_fp8,
    "is_int": lambda dtype: dtype.is_integer,
    "is_int_signed": lambda dtype: dtype.kind == "int",
    "is_int_unsigned": lambda dtype: dtype.kind in ("uint", "bool"),
    "is_bool": lambda dtype: dtype.kind == "bool",
}
for _name, _test in _TYPE_TESTS.items():
    FUNCTIONS.add(f"tl.dtype.{_name}", partial(_is_of_type, _test))
FUNCTIONS.add("tl.dtype.is_ptr", partial(_is_a, PointerType))
FUNCTIONS.add("tl.dtype.is_block", partial(_is_a, BlockType))
FUNCTIONS.add("tl.dtype.get_int_min_value", partial(_end_of_range, "min"))
FUNCTIONS.add("tl.dtype.get_int_max_value", partial(_end_of_range, "max"))
