"""Reads the wrappers and guards in what `standalone_compile` and `save_cache_artifacts` write.

These files are pickles inside records, and a record is an 8-byte length followed by that many bytes. A standalone
artifact nests like this:

    checksum, record (a header), record (torch's key), record (the contents)
      contents: a bundle, which is a checksum, the version 1, and then for each kind of artifact:
        record (the kind's name), a count, and that many times: record (a key), record (a pickle)
          the pickle: bytes that are another pickle, whose fields are `cache_key`, `source_code`, `guards_expr`...

`save_cache_artifacts` writes the bundle alone, and torch 2.7 one plain pickle. The walk holds each part as the `range`
of offsets that it fills, so weights and cubins are stepped over and never read. `pickles` shows how fields are found.
"""

from __future__ import annotations

import io
import pickletools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.pickles import pushed_values, quietly
from tritonlint.readers.sources.read import read_text
from tritonlint.results import Skip

_CHECKSUM_BYTES = 4
_NUMBER_BYTES = 8
_BUNDLE_VERSION = 1
# The opcodes whose argument may be long, by pickletools' code for them, with the width of the argument's length.
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_FIELDS = ("cache_key", "source_code", "inductor_post_grad_graph_str", "guards_expr")
_FRAME = b"\x95"  # the opcode that follows the protocol's in any but a tiny pickle
_DEEPEST_PICKLE = 4
_Entry = dict[str, object]  # the `_FIELDS` of one CompiledFxGraph


class _PastLimitError(Exception):
    """The artifact is past a limit, which the message names."""


def read_artifact(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    """Read each distinct wrapper. Its path is the file's, a slash, and the name that it would have in a cache."""
    if not file.seekable():
        yield Skip(path, "a compiled artifact cannot be read from a pipe; give its path")
        return
    walk, problem = _OpcodeWalk(file), ""
    try:
        with quietly():
            walk.read(range(file.seek(0, io.SEEK_END)))
    except _PastLimitError as error:
        problem = f"the artifact is past the limit of {error}"
    except (ValueError, OverflowError):
        problem = "the artifact is damaged or cut short"
    by_source: dict[object, list[_Entry]] = {}
    for entry in walk.entries:
        by_source.setdefault(entry.get("source_code"), []).append(entry)
    documents: list[Document | Skip] = []
    for source, entries in by_source.items():
        if isinstance(source, str):
            documents += _documents(source, entries, path)
    yield from documents
    if problem or not documents:
        yield Skip(path, problem or "no wrapper was found in this compiled artifact")


def pickles_with_entries(file: BinaryIO) -> Iterator[bytes]:
    """Yield each pickle that holds a cache entry, in an artifact or in a file that is one entry."""
    walk = _OpcodeWalk(file)
    with quietly(), suppress(_PastLimitError, ValueError, OverflowError):  # linting reports the damage
        walk.read(range(file.seek(0, io.SEEK_END)))
    for part in walk.pickles:
        file.seek(part.start)
        yield file.read(min(len(part), limits.MAX_GUARD_FILE_BYTES))


def _documents(source: str, entries: list[_Entry], path: str) -> Iterator[Document | Skip]:
    """Read one wrapper, and give it the guards of all the entries that hold its text."""
    key, graph = entries[0].get("cache_key"), entries[0].get("inductor_post_grad_graph_str")
    stem = key if isinstance(key, str) and key.isalnum() and len(key) < 256 else "wrapper"
    guards = [_usable_guard(entry["guards_expr"]) for entry in entries if "guards_expr" in entry]
    for result in read_text(source, f"{path}/{stem}.py"):
        if isinstance(result, Document):
            yield replace(result, guards=tuple(dict.fromkeys(guards)), graph=graph if isinstance(graph, str) else "")
        else:
            yield result


def _usable_guard(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= limits.MAX_GUARD_CHARACTERS else None


class _OpcodeWalk:
    """Collects the cache entries in an artifact. Its methods raise ValueError where the file is damaged."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._steps = self._text_bytes = 0
        self.entries: list[_Entry] = []
        self.pickles: dict[range, None] = {}  # an ordered set of those that hold them

    def read(self, whole: range) -> None:
        # A checksum may happen to start as a pickle does, but then a length or a version follows, which is small.
        # So does the length of a pickle's first frame, where a long wrapper comes next.
        is_large = self._is_pickle(whole) and self._number(whole[_CHECKSUM_BYTES:]) >= len(whole)
        if is_large or self._is_pickle(whole, _FRAME):
            self._read_pickle(whole, 0)
        elif self._is_bundle(whole):
            self._read_bundle(whole)
        else:
            contents, rest = self._record(whole[_CHECKSUM_BYTES:])
            while rest:  # the contents are the last record
                contents, rest = self._record(rest)
            if self._is_bundle(contents):
                self._read_bundle(contents)
            else:
                self._read_pickle(contents, 0)

    def _is_bundle(self, part: range) -> bool:
        return self._number(part[_CHECKSUM_BYTES:]) == _BUNDLE_VERSION

    def _read_bundle(self, bundle: range) -> None:
        rest = bundle[_CHECKSUM_BYTES + _NUMBER_BYTES :]
        while rest:
            _kind, rest = self._record(rest)
            count, rest = self._number(rest), rest[_NUMBER_BYTES:]
            for _ in range(count):
                _key, rest = self._record(rest)
                contents, rest = self._record(rest)
                if self._is_pickle(contents):
                    self._read_pickle(contents, 0)

    def _number(self, part: range) -> int:
        """Read the number that `part` starts with."""
        self._step()
        if len(part) < _NUMBER_BYTES:
            raise ValueError
        self._file.seek(part.start)
        return int.from_bytes(self._file.read(_NUMBER_BYTES), "big")

    def _record(self, part: range) -> tuple[range, range]:
        """Split `part` into the contents of the record that it starts with, and what follows that record."""
        end = _NUMBER_BYTES + self._number(part)
        if end > len(part):
            raise ValueError
        return part[_NUMBER_BYTES:end], part[end:]

    def _is_pickle(self, part: range, then: bytes = b"") -> bool:
        """Return whether `part` starts as a pickle of protocol 4 or 5 does, with the opcode `then` next."""
        self._file.seek(part.start)
        return self._file.read(min(len(part), 3)).startswith((b"\x80\x04" + then, b"\x80\x05" + then))

    def _step(self) -> None:
        self._steps += 1
        if self._steps > limits.MAX_ARTIFACT_OPCODES:
            raise _PastLimitError(f"{limits.MAX_ARTIFACT_OPCODES:,} pickle opcodes")

    def _read_pickle(self, part: range, depth: int) -> None:
        """Collect the entries in a pickle, and then those in the pickles that it holds as bytes."""
        inner: list[range] = []
        previous: object = None
        for value in pushed_values(self._opcodes(part)):
            if previous == "cache_key":
                self.entries.append({})
                self.pickles[part] = None
            if previous in _FIELDS and self.entries:
                self.entries[-1].setdefault(str(previous), value)
            if isinstance(value, range):
                inner.append(value)
            previous = value
        if depth < _DEEPEST_PICKLE:
            for contents in dict.fromkeys(inner):
                if self._is_pickle(contents, _FRAME):  # without the frame, some weights would pass for a pickle
                    self._read_pickle(contents, depth + 1)

    def _opcodes(self, part: range) -> Iterator[tuple[str, object]]:
        """Yield what `pickletools.genops` would, except that long bytes stay in the file and stand as their range."""
        file, name = self._file, ""
        file.seek(part.start)
        while name != "STOP":
            self._step()
            opcode = _OPCODES.get(file.read(1))
            # No pickle of protocol 4 has arguments that run to the end of a line, however far that is.
            if opcode is None or (opcode.arg and opcode.arg.n == pickletools.UP_TO_NEWLINE):
                raise ValueError
            name, argument = opcode.name, None
            if opcode.arg and opcode.arg.n in _LENGTH_BYTES:
                length = int.from_bytes(file.read(_LENGTH_BYTES[opcode.arg.n]), "little")
                start = file.tell()
                argument = self._long_argument(name, range(start, start + length), part)
            elif opcode.arg:
                argument = opcode.arg.reader(file)
                self._text_bytes += len(argument) if isinstance(argument, str) else 0
            if self._text_bytes > limits.MAX_ARCHIVED_CODE_BYTES:
                raise _PastLimitError(f"{limits.MAX_ARCHIVED_CODE_BYTES:,} bytes of text")
            yield name, argument

    def _long_argument(self, opcode: str, filled: range, part: range) -> object:
        """Read a long string, or step over long bytes and return the range that they fill."""
        if filled.stop > part.stop:
            raise ValueError
        if "UNICODE" not in opcode:
            self._file.seek(filled.stop)
            return filled
        if len(filled) > limits.MAX_MODULE_CHARACTERS:
            raise _PastLimitError(f"{limits.MAX_MODULE_CHARACTERS:,} bytes in one text")
        self._text_bytes += len(filled)
        return self._file.read(len(filled)).decode(errors="replace")
