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
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_LITERALS = frozenset({"SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "UNICODE", "BININT", "BININT1", "BININT2"})
_OTHER_VALUE = object()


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
