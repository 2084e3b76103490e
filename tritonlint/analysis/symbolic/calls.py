"""Calls of library functions. One that is not modelled gives an unknown value, and counts if it may touch memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from tritonlint.analysis.symbolic import library, memory
from tritonlint.analysis.symbolic.definition import Function
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import UNKNOWN, Unsupported, Value
from tritonlint.core.prove.arithmetic import Undefined


def apply(
    state: State, function: Function | None, name: str, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    recorded = len(state.record.accesses)
    if function:
        try:
            return function(state, *args, **keywords)
        except (Unsupported, Undefined):
            pass
        except TypeError:
            if _takes(function, state, args, keywords):
                raise  # a fault of ours, and not of the call
    if len(state.record.accesses) == recorded:
        pass_over(state, function is not None, name, (*args, *keywords.values()))
    return UNKNOWN


def _takes(function: Function, state: State, args: Sequence[Value], keywords: Mapping[str, Value]) -> bool:
    import inspect

    leading: tuple[object, ...] = ()
    if isinstance(function, partial):
        leading, function = function.args, function.func
    try:
        inspect.signature(function).bind(*leading, state, *args, **keywords)
    except TypeError:
        return False
    return True


def pass_over(state: State, is_known: bool, name: str, arguments: tuple[Value, ...]) -> None:
    """Count a call that could not be followed, unless it cannot touch memory."""
    short = name.rpartition(".")[2]
    if short in library.ACCESSES or state.conventions.accesses_memory(short):
        arguments = tuple(memory.pointers_in(state, arguments, sure=True))
    elif is_known or name in library.OPAQUE or name.startswith(library.OPAQUE_MODULES):
        # Some touch memory only when they are given a descriptor or a pointer.
        may_be_access = name in ("gather", "scatter") or short == "inline_asm_elementwise"
        if not may_be_access or not memory.pointers_in(state, arguments, sure=name != short):
            return
    elif not (memory.pointers_in(state, arguments) or "load" in short or "store" in short):
        return
    memory.record_call(state, short, arguments, f"this call of {name} is not modelled")
