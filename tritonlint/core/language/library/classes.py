"""Named tuples and aggregates, and the builtins that ask what a value is."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from tritonlint.core.graph.dtypes import ANY, DType
from tritonlint.core.language import calls
from tritonlint.core.language.attributes import attribute
from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    BlockPointer,
    BlockType,
    Class,
    Helper,
    Instance,
    Named,
    Pointer,
    PointerType,
    TensorDescriptor,
    Unsupported,
    Value,
)

FUNCTIONS = Table("")


def _names(given: Value) -> tuple[str, ...]:
    names = tuple(given.replace(",", " ").split()) if isinstance(given, str) else given
    if not isinstance(names, tuple) or not all(isinstance(name, str) for name in names):
        raise Unsupported
    return cast(tuple[str, ...], names)


@FUNCTIONS.entry("collections.namedtuple")
def _named_tuple(context: Context, typename: Value, field_names: Value, *, defaults: Value = ()) -> Class:
    fields = _names(field_names)
    if not isinstance(defaults, tuple) or len(defaults) > len(fields):
        raise Unsupported
    return Class(fields, dict(zip(fields[len(fields) - len(defaults) :], defaults, strict=True)), is_tuple=True)


@FUNCTIONS.entry("tl._aggregate_of")
def _aggregate(context: Context, field_names: Value, /, **members: Value) -> Class:
    """This is how the record of a launch spells a class that `@triton.aggregate` made."""
    return Class(_names(field_names), members, is_tuple=False)


@FUNCTIONS.entry("tl.aggregate_replace")
def _replaced(context: Context, instance: Value, /, **changes: Value) -> Value:
    if not isinstance(instance, Instance) or not changes.keys() <= set(instance.kind.fields):
        raise Unsupported
    fields = {**dict(zip(instance.kind.fields, instance, strict=True)), **changes}
    return calls.construct(context, instance.kind, (), fields)


_PYTHON_TYPES: Mapping[str, type] = {"int": int, "float": float, "bool": bool, "str": str}
_TESTS: Mapping[str, Callable[[Value], bool]] = {
    "tl.tensor": lambda value: isinstance(value, Block | Pointer),
    "tl.tensor_descriptor": lambda value: isinstance(value, TensorDescriptor),
    "tl.tensor_descriptor_base": lambda value: isinstance(value, TensorDescriptor),
    "tl.dtype": lambda value: isinstance(value, DType | PointerType | BlockType),
    "tl.pointer_type": lambda value: isinstance(value, PointerType),
    "tl.block_type": lambda value: isinstance(value, BlockType),
}
_ALWAYS_TENSORS = (Block, Pointer, TensorDescriptor)


@FUNCTIONS.entry("isinstance")
def _is_instance(context: Context, value: Value, kind: Value) -> bool:
    kinds: Sequence[Value] = kind if isinstance(kind, tuple) else (kind,)
    is_open = value is ANY or (isinstance(value, Block) and value.dtype is ANY and not value.shape)
    if is_open or not (value is None or isinstance(value, _KNOWN_VALUES)):
        raise Unsupported
    return any(_is_a(value, one) for one in kinds)


# Releases differ on what a block pointer is, and a tuned block size may be any kind of number.
_KNOWN_VALUES = (*_ALWAYS_TENSORS, int, float, str, tuple, DType, PointerType, BlockType, Helper)


def _is_a(value: Value, kind: Value) -> bool:
    if isinstance(kind, Class) and not kind.is_tuple:
        return isinstance(value, Instance) and _is_same_aggregate(value.kind, kind)
    name = kind.path if isinstance(kind, Named) else ""
    if name in _TESTS:
        return _TESTS[name](value)
    if name in _PYTHON_TYPES:
        return isinstance(value, _PYTHON_TYPES[name])
    # Whether a constexpr or a tuple is still wrapped in Triton's own class depends on the release and on the caller.
    if name == "tl.constexpr" and isinstance(value, _ALWAYS_TENSORS):
        return False
    if name in ("tl.tuple", "tuple") and not isinstance(value, tuple):
        return False
    raise Unsupported


def _is_same_aggregate(own: Class, asked: Class) -> bool:
    """A record does not say which class derives from which, so this gives up where one may."""
    if own is not asked and set(asked.fields) <= set(own.fields):
        raise Unsupported
    return own is asked


@FUNCTIONS.entry("getattr")
def _attribute(context: Context, owner: Value, name: Value) -> Value:
    if not isinstance(name, str):
        raise Unsupported
    return attribute(context, owner, name)


@FUNCTIONS.entry("hasattr")
def _has_attribute(context: Context, owner: Value, name: Value) -> bool:
    """Only what is there can be told, since not every attribute is modelled."""
    if isinstance(owner, BlockPointer) or _attribute(context, owner, name) is UNKNOWN:
        raise Unsupported
    return True
