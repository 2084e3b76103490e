"""Reads the generated code in a zip archive, such as a `.pt2` package. Weights and libraries are never opened."""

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
    """zipfile asked for more bytes at once than the limit allows."""


class _BoundedReader:
    """A file that refuses a large read, since zipfile reads the whole directory at whatever size the archive claims."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > limits.MAX_ARCHIVE_DIRECTORY_BYTES:
            raise _TooLargeError
        return self._file.read(limits.MAX_ARCHIVE_DIRECTORY_BYTES if size < 0 else size)


def read_package(file: BinaryIO, path: str) -> Iterator[Document | Skip | Mention]:
    """Read each member that is named like generated code. Its path is the archive's, a slash, and its name."""
    if not file.seekable():
        yield Skip(path, "an archive cannot be read from a pipe; give its path")
        return
    # A damaged archive of something else, such as a data set, is not worth a message.
    may_hold_code = path.endswith(".pt2") or bool(_SIGN_OF_CODE.search(file.read(_SEARCHED_BYTES)))
    try:
        archive = zipfile.ZipFile(cast(BinaryIO, _BoundedReader(file)))
    except _TooLargeError:
        if may_hold_code:
            limit = f"the limit of {limits.MAX_ARCHIVE_DIRECTORY_BYTES:,} bytes"
            yield Skip(path, f"the archive's list of members is past {limit}")
    except _DAMAGE:
        if may_hold_code:
            yield Skip(path, "the archive is damaged or cut short")
    else:
        yield from _read_members(archive, path)


def _read_members(archive: zipfile.ZipFile, path: str) -> Iterator[Document | Skip | Mention]:
    members = [member for member in archive.infolist() if _WITH_CODE.search(member.filename[-300:])]
    bytes_left = limits.MAX_ARCHIVED_CODE_BYTES
    for member in members:
        member_path = f"{path}/{member.filename}"
        if member.file_size > limits.MAX_MODULE_CHARACTERS and not member_path.endswith(".pkl"):
            yield Skip(member_path, f"the member is past the limit of {limits.MAX_MODULE_CHARACTERS:,} bytes")
            continue
        # A pickle may be larger than a module, but only its start is searched.
        bytes_left -= min(max(member.file_size, member.compress_size), limits.MAX_MODULE_CHARACTERS)
        if bytes_left < 0:
            limit = f"{limits.MAX_ARCHIVED_CODE_BYTES:,} bytes"
            yield Skip(path, f"its code is past the limit of {limit}; reading stopped at {member.filename}")
            return
        if member.compress_type not in _METHODS:
            yield Skip(member_path, "the member is compressed by a method other than deflate")
        else:
            yield from _read_member(archive, member, member_path)
    with_source = {posixpath.dirname(member.filename) for member in members}
    built = (posixpath.dirname(name) for name in archive.namelist() if name.endswith((".so", ".pyd", ".cubin")))
    for folder in dict.fromkeys(built):
        if "/aotinductor/" in f"/{folder}/" and folder not in with_source:
            yield Skip(f"{path}/{folder}", "this model is packaged without its C++ wrapper")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str) -> list[Document | Skip | Mention]:
    """Return all of a member's code or none of it, since its checksum is known only at its end."""
    read = _READERS[path.rpartition(".")[2]]
    try:
        with archive.open(member) as opened:
            return [result for result in read(cast(BinaryIO, opened), path) if not isinstance(result, Mention)]
    except (*_DAMAGE, _TooLargeError):
        return [Skip(path, "the member is damaged or encrypted")]
