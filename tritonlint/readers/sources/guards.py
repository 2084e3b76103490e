"""Read an FX graph cache entry's guards, wrapper and graph, as opcodes: the pickle is never loaded."""

from __future__ import annotations

import pickletools
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise, takewhile
from typing import BinaryIO

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.files import open_regular, unreadable
from tritonlint.results import Skip

_PICKLE_START = b"\x80"
_LITERALS = frozenset({"SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "UNICODE", "BININT", "BININT1", "BININT2"})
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
            data = file.read(limits.MAX_GUARD_FILE_BYTES)
    except OSError as error:
        return unreadable(path, error)
    return _guards_in(data, path) if data.startswith(_PICKLE_START) else None


def read_wrapper(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    """The copy of the wrapper that an entry holds. Its lines count from its own start."""
    from tritonlint.readers.sources.read import read_text

    data = file.read(limits.MAX_GUARD_FILE_BYTES)
    entry, source = _guards_in(data, path), _values_after("source_code", data)[:1]
    if isinstance(entry, Skip):
        yield entry
    elif entry and source and isinstance(source[0], str):
        for each in read_text(source[0], "wrapper.py"):
            yield (
                replace(each, path=path, guards=(entry.expression,))
                if isinstance(each, Document)
                else replace(each, path=path)
            )


def read_origins(path: str) -> tuple[str, list[tuple[int, str]]]:
    """The entry's printed graph (torch 2.8 on), and the stack traces by the wrapper's line from which each holds."""
    try:
        with open_regular(path) as file:
            data = file.read(limits.MAX_GUARD_FILE_BYTES)
    except OSError:
        return "", []
    graph = next(iter(_values_after("inductor_post_grad_graph_str", data)), None)
    pairs = pairwise(takewhile(lambda value: value != "device_types", _values_after("cache_linemap", data)))
    traces = [(line, trace if isinstance(trace, str) else "") for line, trace in pairs if isinstance(line, int)]
    return graph if isinstance(graph, str) else "", traces


def _values_after(field: str, data: bytes) -> list[object]:
    """Up to the guards, which follow all that is read of an entry."""
    with quietly(), suppress(_RefusedError, ValueError, OverflowError):
        values = takewhile(lambda value: value != "guards_expr", pushed_values(_opcodes(data)))
        return list(dropwhile(lambda value: value != field, values))[1:]
    return []


@contextmanager
def quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pickletools warns about bad escapes in damaged strings
        yield


def _guards_in(data: bytes, path: str) -> GuardEntry | Skip | None:
    try:
        with quietly():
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
    for value in pushed_values(_opcodes(data)):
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


def _opcodes(data: bytes) -> Iterator[tuple[str, object]]:
    for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
        if count > limits.MAX_GUARD_OPCODES:
            raise _RefusedError(f"not within the first {limits.MAX_GUARD_OPCODES:,} pickle opcodes")
        yield opcode.name, argument


def pushed_values(opcodes: Iterator[tuple[str, object]]) -> Iterator[object]:
    """What each opcode leaves on top of the stack: a string, an integer, a range of the file, None, or another."""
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
