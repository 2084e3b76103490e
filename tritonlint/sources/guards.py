"""Read a graph's size guards from an FX graph cache entry, as opcodes: the pickle is never loaded."""

from __future__ import annotations

import pickletools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from tritonlint.results import Skip
from tritonlint.sources import limits
from tritonlint.sources.files import open_regular, unreadable

_PICKLE_START = b"\x80"
_STRING_OPCODES = frozenset({"SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "UNICODE"})
_STEM = re.compile(r"\w{1,255}", re.ASCII)
_OTHER_VALUE = object()


@dataclass(frozen=True)
class GuardEntry:
    wrapper_stem: str  # the wrapper's file name without ".py"
    expression: str | None  # None when the graph has no guards


class _RefusedError(Exception):
    pass


def read_guards(path: str) -> GuardEntry | Skip | None:
    """The entry's guards; Skip when it is damaged; None when the file is no cache entry."""
    try:
        with open_regular(path) as file:
            if file.read(1) != _PICKLE_START:
                return None
            file.seek(0)
            data = file.read(limits.MAX_GUARD_FILE_BYTES)
    except OSError as error:
        return unreadable(path, error)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pickletools warns about bad escapes in damaged strings
            return _find_entry(data)
    except _RefusedError as error:
        return Skip(path, f"guards not read: {error}")
    except (ValueError, OverflowError):
        if len(data) == limits.MAX_GUARD_FILE_BYTES:
            return Skip(path, f"guards not read: not within the first {len(data):,} bytes")
        return Skip(path, "guards not read: the pickle is damaged or cut short")


def _find_entry(data: bytes) -> GuardEntry | None:
    fields: dict[str, str | None] = {}
    previous: object = None
    for value in _pushed_values(data):
        if previous in ("cache_key", "guards_expr") and previous not in fields:
            if value is not None and not isinstance(value, str):
                raise _RefusedError(f"{previous} is not text")
            fields[str(previous)] = value
            if len(fields) == 2:
                return _checked_entry(fields["cache_key"], fields["guards_expr"])
        previous = value
    if "cache_key" in fields:
        raise _RefusedError("the entry has no guards_expr")
    return None


def _checked_entry(stem: str | None, expression: str | None) -> GuardEntry | None:
    if stem is None:
        return None
    if not _STEM.fullmatch(stem):
        raise _RefusedError("cache_key is not a file name")
    if expression and len(expression) > limits.MAX_GUARD_CHARACTERS:
        raise _RefusedError(f"they are longer than {limits.MAX_GUARD_CHARACTERS:,} characters")
    return GuardEntry(stem, expression or None)


def _pushed_values(data: bytes) -> Iterator[object]:
    """What each opcode leaves on top of the stack: a string, None, or `_OTHER_VALUE`."""
    memo: dict[object, object] = {}
    top: object = _OTHER_VALUE
    for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
        if count > limits.MAX_GUARD_OPCODES:
            raise _RefusedError(f"not within the first {limits.MAX_GUARD_OPCODES:,} pickle opcodes")
        name = opcode.name
        if name == "MEMOIZE":
            memo[len(memo)] = top
        elif name in ("BINPUT", "LONG_BINPUT"):
            memo[argument] = top
        elif name != "FRAME":
            if name in _STRING_OPCODES:
                top = argument
            elif name in ("BINGET", "LONG_BINGET"):
                top = memo.get(argument, _OTHER_VALUE)
            else:
                top = None if name == "NONE" else _OTHER_VALUE
            yield top
