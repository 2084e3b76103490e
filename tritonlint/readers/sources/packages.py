"""Read the generated code in a zip archive, such as a `.pt2` package. Weights and libraries are never opened."""

from __future__ import annotations

import posixpath
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.cpp import read_cpp
from tritonlint.readers.sources.document import Document, Mention
from tritonlint.readers.sources.formats import Reader
from tritonlint.readers.sources.read import read_stream
from tritonlint.readers.sources.unread import pickle_or_archive
from tritonlint.results import Skip

_MODULE = r"(?:^|/)(?:c[a-z2-7]{51}|output_code)\.py"
_WRAPPER = r"(?:^|/)(?:aotinductor/.*(?<!\.kernel)|.*\.wrapper|output_code)\.cpp"
_SAVED_OBJECT = r"^[^/]*/data\.pkl"  # `torch.save` keeps the tensors' bytes in other members
_WITH_CODE = re.compile(f"(?:{_MODULE}|{_WRAPPER}|{_SAVED_OBJECT})$")
_READERS: dict[str, Reader] = {"py": read_stream, "cpp": read_cpp, "pkl": pickle_or_archive}
_SIGN_OF_CODE = re.compile(rb"/aotinductor/|\bc[a-z2-7]{51}\.(?:py|wrapper\.cpp)|output_code\.py")
_SEARCHED_BYTES = 1 << 16
# zipfile unpacks the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, OSError, RuntimeError)


class _TooLargeError(Exception):
    pass


class _Bounded:
    """zipfile reads the whole directory at once, at whatever size the archive claims."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > limits.MAX_ARCHIVE_DIRECTORY_BYTES:
            raise _TooLargeError
        return self._file.read(limits.MAX_ARCHIVE_DIRECTORY_BYTES if size < 0 else size)


def read_package(file: BinaryIO, path: str) -> Iterator[Document | Skip | Mention]:
    """A member's path is the archive's, a slash, and its name."""
    if not file.seekable():
        yield Skip(path, "an archive cannot be read from a pipe; give its path")
        return
    is_wanted = path.endswith(".pt2") or bool(_SIGN_OF_CODE.search(file.read(_SEARCHED_BYTES)))
    try:
        archive = zipfile.ZipFile(cast(BinaryIO, _Bounded(file)))
    except _TooLargeError:
        limit = f"the limit of {limits.MAX_ARCHIVE_DIRECTORY_BYTES:,} bytes"
        yield from [Skip(path, f"the archive's list of members is past {limit}")] * is_wanted
    except _DAMAGE:
        yield from [Skip(path, "the archive is damaged or cut short")] * is_wanted
    else:
        yield from _read_members(archive, path)


def _read_members(archive: zipfile.ZipFile, path: str) -> Iterator[Document | Skip | Mention]:
    members = [each for each in archive.infolist() if _WITH_CODE.search(each.filename[-300:])]
    room = limits.MAX_ARCHIVED_CODE_BYTES
    for member in members:
        shown = f"{path}/{member.filename}"
        if member.file_size > limits.MAX_MODULE_CHARACTERS and not shown.endswith(".pkl"):
            yield Skip(shown, f"the member is past the limit of {limits.MAX_MODULE_CHARACTERS:,} bytes")
        elif (room := room - min(max(member.file_size, member.compress_size), limits.MAX_MODULE_CHARACTERS)) < 0:
            limit = f"{limits.MAX_ARCHIVED_CODE_BYTES:,} bytes"
            yield Skip(path, f"its code is past the limit of {limit}; reading stopped at {member.filename}")
            return
        elif member.compress_type not in _METHODS:
            yield Skip(shown, "the member is compressed by a method other than deflate")
        else:
            yield from _read_member(archive, member, shown)
    with_source = {posixpath.dirname(each.filename) for each in members}
    built = (posixpath.dirname(name) for name in archive.namelist() if name.endswith((".so", ".pyd", ".cubin")))
    for folder in dict.fromkeys(built):
        if "/aotinductor/" in f"/{folder}/" and folder not in with_source:
            yield Skip(f"{path}/{folder}", "this model is packaged without its C++ wrapper")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str) -> list[Document | Skip | Mention]:
    """All of it or nothing, since its checksum is known only at its end."""
    read = _READERS[path.rpartition(".")[2]]
    try:
        with archive.open(member) as opened:
            return [each for each in read(cast(BinaryIO, opened), path) if not isinstance(each, Mention)]
    except (*_DAMAGE, _TooLargeError):
        return [Skip(path, "the member is damaged or encrypted")]
