"""Reads the fields of a pickled object from its opcodes. The pickle is never loaded, since loading can run code.

An object's state is pickled as its fields' names and values in turn. So the value that is pushed right after the string
"cache_key" is that field's:

    opcode                            pushed
    SHORT_BINUNICODE 'cache_key'      "cache_key"
    MEMOIZE
    SHORT_BINUNICODE 'cabc'           "cabc"
    MEMOIZE
    SHORT_BINUNICODE 'guards_expr'    "guards_expr"
    MEMOIZE
    NONE                              None

A string that occurs again is only a reference to the memo, so the memo is followed too. No stack is needed.

Nested values, such as a tensor, do need one. `dictionaries_in` builds lists and dictionaries, and wherever the pickle
asks for an import or a call, it only notes that as a `Global` or a `Call`.
"""

from __future__ import annotations

import pickletools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from tritonlint.readers.sources import limits

_LITERALS = frozenset({"SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "UNICODE", "BININT", "BININT1", "BININT2"})
_OTHER_VALUE = object()
_OPCODES = {opcode.name: opcode for opcode in pickletools.opcodes}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}


class Global(NamedTuple):
    """A name that a pickle asks to import."""

    module: object
    name: object


class Call(NamedTuple):
    """A call that a pickle asks for."""

    function: object
    arguments: list[object]


def opcodes_of(file: BinaryIO) -> Iterator[tuple[str, object]]:
    """Yield the name and argument of each opcode of one pickle. Raises ValueError if it is damaged or too long."""
    for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
        if count > limits.MAX_GUARD_OPCODES:
            raise ValueError("the pickle has too many opcodes")
        yield opcode.name, argument


def dictionaries_in(opcodes: Iterator[tuple[str, object]]) -> Iterator[dict[str, object]]:
    """Yield the fields of each object as it is completed. Tuples become lists, and only keys that are text are kept.

    Raises ValueError if the pickle is damaged.
    """
    stack: list[object] = []
    marks: list[int] = []
    memo: dict[object, object] = {}
    try:
        for name, argument in opcodes:
            if name == "MARK":
                marks.append(len(stack))
            elif name in ("MEMOIZE", "BINPUT", "LONG_BINPUT"):
                memo[len(memo) if name == "MEMOIZE" else argument] = stack[-1]
            elif name in ("BINGET", "LONG_BINGET"):
                stack.append(memo[argument])
            else:
                takes = _OPCODES[name].stack_before
                if pickletools.markobject in takes:
                    start = marks.pop() - takes.index(pickletools.markobject)
                else:
                    start = len(stack) - len(takes)
                if not 0 <= start <= len(stack):
                    raise ValueError("the pickle takes more values than it has made")
                taken = stack[start:]
                stack[start:] = [_made(name, argument, taken)] if _OPCODES[name].stack_after else []
                if name == "BUILD" and isinstance(taken[1], dict):
                    yield taken[1]
    except LookupError:
        raise ValueError("the pickle refers to a value that it has not made") from None


def _made(name: str, argument: object, taken: list[object]) -> object:
    """Return what an opcode makes of the values that it takes from the stack."""
    if name in ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD"):
        target, *items = taken
        if isinstance(target, list) and name.startswith("APPEND"):
            target += items
        elif isinstance(target, dict) and name.startswith("SETITEM"):
            pairs = zip(items[::2], items[1::2], strict=True)
            target.update((key, value) for key, value in pairs if isinstance(key, str))
        return target
    if "TUPLE" in name or "LIST" in name:
        return taken
    if name == "EMPTY_DICT":
        return {}
    if name == "STACK_GLOBAL":
        return Global(*(part if isinstance(part, str) else None for part in taken))
    if name == "REDUCE" and isinstance(taken[1], list):
        return Call(taken[0] if isinstance(taken[0], Global) else None, taken[1])
    return _CONSTANTS.get(name, _OTHER_VALUE if argument is None else argument)


def pushed_values(opcodes: Iterator[tuple[str, object]]) -> Iterator[object]:
    """Yield what each opcode, given as its name and argument, leaves on top of the stack.

    That is a string, an integer, None, a `range` that stands for bytes left in the file, or a placeholder for any other
    value.
    """
    memo: dict[object, object] = {}
    top: object = _OTHER_VALUE
    for name, argument in opcodes:
        if name == "MEMOIZE":
            memo[len(memo)] = top
        elif name in ("BINPUT", "LONG_BINPUT"):
            memo[argument] = top
        elif name != "FRAME":
            if name in _LITERALS or isinstance(argument, range):
                top = argument
            elif name in ("BINGET", "LONG_BINGET"):
                top = memo.get(argument, _OTHER_VALUE)
            else:
                top = None if name == "NONE" else _OTHER_VALUE
            yield top


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings that pickletools gives for bad escapes in a damaged string."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
