"""Read the wrappers and guards in what `standalone_compile` and `save_cache_artifacts` write.

These are pickles inside length-prefixed records. They are read as opcodes, and bytes that are no pickle, such as
weights and cubins, are stepped over.
"""

from __future__ import annotations

import io
import pickletools
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.guards import pushed_values, quietly
from tritonlint.readers.sources.read import read_text
from tritonlint.results import Skip

_CHECKSUM_BYTES = 4
_BUNDLE_VERSION = 1
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_FIELDS = ("cache_key", "source_code", "inductor_post_grad_graph_str", "guards_expr")
_FRAME = b"\x95"
_DEEPEST_PICKLE = 4
_Entry = dict[str, object]  # of a CompiledFxGraph, by `_FIELDS`


class _PastLimitError(Exception):
    pass


def read_artifact(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    """A wrapper's path is the file's, a slash, and the name that it has in a cache."""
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
    documents = [each for source, entries in by_source.items() for each in _documents(source, entries, path)]
    yield from documents
    if problem or not documents:
        yield Skip(path, problem or "no wrapper was found in this compiled artifact")


def _documents(source: object, entries: list[_Entry], path: str) -> Iterator[Document | Skip]:
    key, graph = entries[0].get("cache_key"), entries[0].get("inductor_post_grad_graph_str")
    shown = f"{path}/{key if isinstance(key, str) and key.isalnum() and len(key) < 256 else 'wrapper'}.py"
    stored = (entry["guards_expr"] for entry in entries if "guards_expr" in entry)
    guards = [
        each if isinstance(each, str) and 0 < len(each) <= limits.MAX_GUARD_CHARACTERS else None for each in stored
    ]
    for each in read_text(source, shown) if isinstance(source, str) else ():
        if isinstance(each, Document):
            yield replace(each, guards=tuple(dict.fromkeys(guards)), graph=graph if isinstance(graph, str) else "")
        else:
            yield each


class _OpcodeWalk:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._steps = self._text_bytes = 0
        self.entries: list[_Entry] = []

    def read(self, whole: range) -> None:
        if self._is_pickle(whole) and self._number(whole[_CHECKSUM_BYTES:]) >= len(whole):
            self._pickle(whole, 0)
            return
        if self._number(whole[_CHECKSUM_BYTES:]) != _BUNDLE_VERSION:  # headers and keys, then the contents
            contents, rest = self._record(whole[_CHECKSUM_BYTES:])
            while rest:
                contents, rest = self._record(rest)
            whole = contents
            if self._number(whole[_CHECKSUM_BYTES:]) != _BUNDLE_VERSION:
                self._pickle(whole, 0)
                return
        rest = whole[_CHECKSUM_BYTES + 8 :]
        while rest:  # a kind's name, a count, and that many keys with their contents
            _, rest = self._record(rest)
            count, rest = self._number(rest), rest[8:]
            for _ in range(count):
                contents, rest = self._record(self._record(rest)[1])
                if self._is_pickle(contents):
                    self._pickle(contents, 0)

    def _number(self, part: range) -> int:
        self._step()
        if len(part) < 8:
            raise ValueError
        self._file.seek(part.start)
        return int.from_bytes(self._file.read(8), "big")

    def _record(self, part: range) -> tuple[range, range]:
        """Its first record's bytes, and what follows them."""
        end = 8 + self._number(part)
        if end > len(part):
            raise ValueError
        return part[8:end], part[end:]

    def _is_pickle(self, part: range, then: bytes = b"") -> bool:
        self._file.seek(part.start)
        return self._file.read(min(len(part), 3)).startswith((b"\x80\x04" + then, b"\x80\x05" + then))

    def _step(self) -> None:
        self._steps += 1
        if self._steps > limits.MAX_ARTIFACT_OPCODES:
            raise _PastLimitError(f"{limits.MAX_ARTIFACT_OPCODES:,} pickle opcodes")

    def _pickle(self, part: range, depth: int) -> None:
        inner: list[range] = []
        previous: object = None
        for value in pushed_values(self._opcodes(part)):
            if previous == "cache_key":
                self.entries.append({})
            if previous in _FIELDS and self.entries:
                self.entries[-1].setdefault(str(previous), value)
            if isinstance(value, range):
                inner.append(value)
            previous = value
        for each in dict.fromkeys(inner) if depth < _DEEPEST_PICKLE else ():
            if self._is_pickle(each, _FRAME):  # or some weights would pass for one
                self._pickle(each, depth + 1)

    def _opcodes(self, part: range) -> Iterator[tuple[str, object]]:
        """As `pickletools.genops`, but long bytes stay in the file, and stand as the range that they fill."""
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
                argument = self._long_argument(name, range(start := file.tell(), start + length), part)
            elif opcode.arg:
                argument = opcode.arg.reader(file)
                self._text_bytes += len(argument) if isinstance(argument, str) else 0
            if self._text_bytes > limits.MAX_ARCHIVED_CODE_BYTES:
                raise _PastLimitError(f"{limits.MAX_ARCHIVED_CODE_BYTES:,} bytes of text")
            yield name, argument

    def _long_argument(self, opcode: str, filled: range, part: range) -> object:
        if filled.stop > part.stop:
            raise ValueError
        if "UNICODE" not in opcode:
            self._file.seek(filled.stop)
            return filled
        if len(filled) > limits.MAX_MODULE_CHARACTERS:
            raise _PastLimitError(f"{limits.MAX_MODULE_CHARACTERS:,} bytes in one text")
        self._text_bytes += len(filled)
        return self._file.read(len(filled)).decode(errors="replace")
