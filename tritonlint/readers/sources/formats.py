"""The files that are not plain text: how each is known, and what reads it. A new form of input is a row here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import BinaryIO, NamedTuple

from tritonlint.readers.sources.document import Document, Mention
from tritonlint.results import Skip

START_BYTES = 512
Reader = Callable[[BinaryIO, str], Iterator[Document | Skip | Mention]]

_TEXT = r"(?:\.(?:py|log|txt|text|md|markdown|out|err|stdout|stderr|ipynb|jsonl|ndjson)|\.log[.-]\d+|^stdout|^stderr)"
_TEXT_NAME = re.compile(rf"{_TEXT}(?:\.(?:gz|xz|bz2|zst))?$", re.I)
# A cache has thousands of these, and none is worth opening.
_NEVER_CODE = re.compile(
    r"\.(?:cubin|ptx|tt\w*ir|llir|source|hsaco|amdgcn|best_config|kernel_perf|lock|(?<!wrapper\.)so|o|h|pyc)$"
)


class Format(NamedTuple):
    """A kind of file. It is recognised when both its name and its start match."""

    name: str  # a pattern for the end of the file's name
    start: bytes  # a pattern for its first `START_BYTES` bytes
    reader: str  # a `Reader` in this package, as MODULE.FUNCTION; it is imported when it is needed


# The first match wins.
_FORMATS = (
    Format(r"\.(?:tgz|tar\.gz)", rb"\x1f\x8b", "unread.compressed_archive"),
    Format("", rb"\x1f\x8b", "compressed.read_gzip"),
    Format(r"\.(?:xz|bz2|zst)", rb"\xfd7zXZ|BZh|\x28\xb5\x2f\xfd", "unread.other_compression"),
    Format("", rb"PK\x03\x04", "packages.read_package"),
    Format(r"\.pt2", b"", "packages.read_package"),
    Format(r"(?:\.wrapper|\.main|output_code)\.cpp", b"", "cpp.read_cpp"),
    Format(r"\.(?:cpp|cc|cxx)", rb".*torch/csrc/inductor/", "cpp.read_cpp"),
    Format(r"\.launch\.json", b"", "launch_records.read_record"),
    Format("", rb'(?:\xef\xbb\xbf)?\s*\{\s*"tritonlint_launch"', "launch_records.read_record"),
    Format(r"\.wrapper\.so", b"", "unread.built_model"),
    # torch's BytesWriter: a checksum, then the length of a header or of torch's key, or a version.
    Format("", rb".{4}\0{7}(?:.(?:Cache|AOT)CompiledArtifact| .{32}\0{7}|\x01\0{7}.\w{4})", "artifacts.read_artifact"),
    Format("", rb"\x80[\x04\x05].{0,80}torch\.compiler\._cache", "artifacts.read_artifact"),  # torch 2.7
    Format("", rb"\x80[\x02-\x05].{0,80}CompiledFxGraph", "guards.read_wrapper"),
    Format("", rb"\x80[\x02-\x05]|.{257}ustar", "unread.pickle_or_archive"),
)
_PATTERNS = [(row, re.compile(row.start, re.DOTALL), re.compile(f"(?:{row.name})$")) for row in _FORMATS]
# In a folder, these read only what is named like a log. Otherwise every compressed data set would be unpacked.
_ONLY_WITH_A_TEXT_NAME = ("compressed.read_gzip", "unread.other_compression")


def reader_of(path: str, start: bytes) -> Reader | None:
    """Return the reader for a file with this path and these first bytes, or None if it is plain text."""
    if (found := _format_of(path, start)) is None:
        return None
    module, function = found.reader.split(".")
    reader: Reader = getattr(import_module(f"tritonlint.readers.sources.{module}"), function)
    return reader


def has_text_name(name: str) -> bool:
    return _TEXT_NAME.search(name) is not None


def may_hold_code(name: str, read_start: Callable[[], bytes]) -> bool:
    """Return whether to read a file that was found in a folder and is not named like text."""
    found = None if _NEVER_CODE.search(name) else _format_of(name, read_start())
    return found is not None and found.reader not in _ONLY_WITH_A_TEXT_NAME


def _format_of(path: str, start: bytes) -> Format | None:
    return next((row for row, begins, ends in _PATTERNS if begins.match(start) and ends.search(path)), None)
