"""Calls. One that is not modelled gives an unknown value, and counts as an access if it may touch memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tritonlint.core.language.context import Context
from tritonlint.core.language.text import ACCESS
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    Class,
    Function,
    Helper,
    Instance,
    Named,
    Pointer,
    TensorDescriptor,
    Unsupported,
    Value,
    base_of,
)
from tritonlint.core.prove.arithmetic import Undefined

# These are not modelled, and are known to touch no memory.
OPAQUE = frozenset({
    "range", "tl.range", "tl.static_range", "tl.slice", "tl.map_elementwise",
    "tl.block_type", "tl.constexpr_type", "tl.tensor", "tl.const", "tl.PropagateNan",
    "tl.tensor_descriptor", "tl.nv_tma_desc_type", "tl._experimental_tensor_descriptor",
    "tl._experimental_reinterpret_tensor_descriptor",
})  # fmt: skip
_OPAQUE_MODULES = ("libdevice.", "tl.math.", "tl.target_info.", "math.")
_OLD_ACCESSES = ("_experimental_descriptor_load", "_experimental_descriptor_store")


def is_access(name: str) -> bool:
    """Tells whether a function of `tl`, named without its module, is a load, a store or an atomic."""
    return name in _OLD_ACCESSES or bool(ACCESS.fullmatch(f"{name}("))


def function_named(context: Context, name: str) -> Function | None:
    return context.policy.intrinsic(name) or context.library.get(name) or context.conventions.functions.get(name)


def method_of(context: Context, owner: Value, name: str) -> Function | None:
    """Returns a method as a function whose first argument is its owner. A tensor has those of `tl` as methods too."""
    if isinstance(owner, TensorDescriptor):
        return context.library.get(f"tl.tensor_descriptor.{name}")
    own = context.library.get(f"tl.tensor.{name}") or context.library.get(f"tl.dtype.{name}")
    return own or function_named(context, f"tl.{name}")


def call(context: Context, callee: Value, *args: Value) -> Value:
    """Calls a function that was given as a value, such as the one that a reduction combines with."""
    if isinstance(callee, Helper):
        return context.inline(context, callee, args, {})
    if isinstance(callee, Named):
        return apply(context, function_named(context, callee.path), callee.path, args, {})
    raise Unsupported


def construct(context: Context, kind: Class, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Makes a named tuple or an aggregate. A recorded `__init__` ends by returning its `self`."""
    if isinstance(initialiser := kind.members.get("__init__"), Helper):
        blank = Instance(kind, [UNKNOWN] * len(kind.fields))
        return context.inline(context, initialiser, [blank, *args], keywords) or UNKNOWN
    given = {**kind.members, **dict(zip(kind.fields, args, strict=False)), **keywords}
    if len(args) > len(kind.fields) or not keywords.keys() <= set(kind.fields) <= given.keys():
        raise Unsupported
    return Instance(kind, [given[name] for name in kind.fields])


def call_own(context: Context, name: str, *args: Value) -> Value:
    """Calls one function of the library from another, whose failure it then is if this one fails."""
    function = function_named(context, name)
    assert function, name
    return function(context, *args)


def apply(
    context: Context, function: Function | None, name: str, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Calls a function of the library. `function` is None if it has none of that name."""
    accesses = context.memory.access_count()
    if function:
        try:
            return function(context, *args, **keywords)
        except (Unsupported, Undefined):
            pass
        except TypeError:
            if _takes(function, context, args, keywords):
                raise  # it is a fault of tritonlint's, and not of the call
    context.policy.give_up(f"this call of {name}" if function else name)
    if context.memory.access_count() == accesses:
        pass_over(context, function is not None, name, (*args, *keywords.values()))
    return UNKNOWN


def _takes(function: Function, context: Context, args: Sequence[Value], keywords: Mapping[str, Value]) -> bool:
    import inspect  # which is slow to import, and rarely needed

    try:
        inspect.signature(function).bind(context, *args, **keywords)
    except TypeError:
        return False
    return True


def pass_over(context: Context, is_known: bool, name: str, arguments: tuple[Value, ...]) -> None:
    """Counts a call that could not be followed as an access, unless it cannot touch memory."""
    short = name.rpartition(".")[2]
    if is_access(short) or context.conventions.accesses_memory(short):
        arguments = tuple(pointers_in(context, arguments, only_sure=True))
    elif is_known or name in OPAQUE or name.startswith(_OPAQUE_MODULES):
        # These touch memory only when they are given a descriptor or a pointer. An unknown owner may be a descriptor.
        may_be_access = name in ("gather", "scatter") or short == "inline_asm_elementwise"
        if not may_be_access or not pointers_in(context, arguments, only_sure=name != short):
            return
    elif not (pointers_in(context, arguments) or "load" in short or "store" in short):
        return
    note_unknown_accesses(context, short, arguments, f"this call of {name} is not modelled")


def pointers_in(context: Context, value: Value, only_sure: bool = False) -> list[Pointer | None]:
    """Returns the pointers in a value, with None for what may point anywhere.

    With `only_sure`, a value of which nothing is known is taken to be no pointer.
    """
    if isinstance(value, tuple):
        return [pointer for item in value for pointer in pointers_in(context, item, only_sure)]
    if base := base_of(value):
        return [base]
    is_address = isinstance(value, Block) and context.memory.may_be_address(value)
    return [None] if is_address or (value is UNKNOWN and not only_sure) else []


def note_unknown_accesses(context: Context, name: str, arguments: Value, reason: str) -> None:
    """Notes that code which is not modelled may do anything with each buffer that it is given."""
    by_buffer = {pointer and context.memory.buffer_of(pointer): pointer for pointer in pointers_in(context, arguments)}
    for pointer in list(by_buffer.values()) or [None]:
        context.memory.unknown_access("call", name, pointer, reason=reason)
