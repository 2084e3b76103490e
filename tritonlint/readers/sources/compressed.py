"""Reads gzipped text as a stream."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document, Mention
from tritonlint.readers.sources.read import read_stream
from tritonlint.results import Skip

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def read_gzip(file: BinaryIO, path: str) -> Iterator[Document | Skip | Mention]:
    unpacked = Unpacked(file)
    yield from read_stream(unpacked.buffered(), path)
    if unpacked.problem:
        yield Skip(path, f"only its first {unpacked.size:,} bytes were read: {unpacked.problem}")


class _CountingReader:
    """A file that counts the bytes read from it, from which the ratio of compression is known."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = 0

    def read(self, size: int, /) -> bytes:
        data = self._file.read(size)
        self.size += len(data)
        return data

    def seek(self, offset: int, /) -> int:
        return self._file.seek(offset)


class Unpacked(io.RawIOBase):
    """The unpacked bytes of a gzip file.

    They end early, with the reason in `problem`, where the data is damaged or grows past the limit.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._packed = _CountingReader(file)
        self._gzip = gzip.GzipFile(fileobj=self._packed, mode="rb")
        self.size = 0
        self.problem = ""

    def buffered(self) -> BinaryIO:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        if self.size > max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_COMPRESSION_RATIO * self._packed.size):
            self.problem = f"it unpacks to more than {limits.MAX_COMPRESSION_RATIO} times its size"
        try:
            count = 0 if self.problem else self._gzip.readinto1(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            count, self.problem = 0, "the gzip data is damaged or cut short"
        self.size += count
        return count
