"""Reads an entry of the FX graph cache: its guards, its copy of the wrapper, and its printed graph."""

from __future__ import annotations

import pickletools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, pairwise, takewhile
from typing import BinaryIO

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.files import read_regular, unreadable
from tritonlint.readers.sources.pickles import pushed_values, quietly
from tritonlint.readers.sources.read import read_text
from tritonlint.results import Skip

_PICKLE_START = b"\x80"
_STEM = re.compile(r"\w{1,255}", re.ASCII)


@dataclass(frozen=True)
class GuardEntry:
    """The conditions on sizes under which torch reuses a wrapper."""

    wrapper_stem: str  # the wrapper's file name without ".py"
    expression: str | None  # None when the graph has no guards


class _RefusedError(Exception):
    """The pickle is intact, but it is past a limit or is not what torch writes. The message says which."""


def read_guards(path: str) -> GuardEntry | Skip | None:
    """Return an entry's guards, a Skip if it is damaged, or None if the file is no cache entry."""
    try:
        data = read_regular(path, limits.MAX_GUARD_FILE_BYTES)
    except OSError as error:
        return unreadable(path, error)
    return _guards_in(data, path) if data.startswith(_PICKLE_START) else None


def read_wrapper(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    """Read the copy of the wrapper that an entry holds. Its lines count from its own start."""
    data = file.read(limits.MAX_GUARD_FILE_BYTES)
    entry = _guards_in(data, path)
    source = _field("source_code", data)
    if isinstance(entry, Skip):
        yield entry
    elif entry and isinstance(source, str):
        for result in read_text(source, "wrapper.py"):
            if isinstance(result, Document):
                yield replace(result, path=path, guards=(entry.expression,))
            else:
                yield replace(result, path=path)


def read_post_grad_graph(path: str) -> str:
    """Return the graph that an entry's code was generated from. Before torch 2.8 there is none."""
    graph = _field("inductor_post_grad_graph_str", _contents(path))
    return graph if isinstance(graph, str) else ""


def read_traces(path: str) -> list[tuple[int, str]]:
    """Return the model's stack traces in an entry, each with the line of the wrapper from which it applies."""
    # The line map is a list of (line, trace), and `device_types` is the field after it.
    pairs = pairwise(takewhile(lambda value: value != "device_types", _values_after("cache_linemap", _contents(path))))
    return [(line, trace if isinstance(trace, str) else "") for line, trace in pairs if isinstance(line, int)]


def _contents(path: str) -> bytes:
    """Read an entry again. One that cannot be read has been reported with its guards."""
    with suppress(OSError):
        return read_regular(path, limits.MAX_GUARD_FILE_BYTES)
    return b""


def _field(name: str, data: bytes) -> object:
    """Return the value of an entry's field, or None if it has no such field."""
    return next(iter(_values_after(name, data, 1)), None)


def _values_after(field: str, data: bytes, most: int = limits.MAX_GUARD_OPCODES) -> list[object]:
    """Return the values from a field's name up to the guards, which follow everything else that is read here."""
    with quietly(), suppress(_RefusedError, ValueError, OverflowError):
        values = takewhile(lambda value: value != "guards_expr", pushed_values(_opcodes(data)))
        return list(islice(dropwhile(lambda value: value != field, values), 1, 1 + most))
    return []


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
