"""Name the files that hold generated code in a form which is not read, so that none is passed over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import BinaryIO

from tritonlint.results import Skip
from tritonlint.sources import limits
from tritonlint.sources.compressed import Unpacked

_SIGNS_OF_CODE = (b"AsyncCompile(", b"@triton_heuristics.", b"launchKernel(", b"CompiledFxGraph")
_GENERATED_MEMBER = re.compile(rb"/aotinductor/|\bc[a-z2-7]{51}\.(?:py|wrapper\.cpp)|output_code\.py")


def artifact(file: BinaryIO, path: str) -> Iterator[Skip]:
    yield Skip(path, "a compiled artifact in binary form is not read; save it with format='unpacked'")


def cpp_wrapper(file: BinaryIO, path: str) -> Iterator[Skip]:
    if _shows_code(file.read(limits.MAX_SEARCHED_BYTES)):
        yield Skip(path, "a C++ wrapper is not analysed")


def other_compression(file: BinaryIO, path: str) -> Iterator[Skip]:
    yield Skip(path, "only gzip is unpacked; unpack this file into `tritonlint -`")


def zip_archive(file: BinaryIO, path: str) -> Iterator[Skip]:
    file.seek(max(0, file.seek(0, 2) - limits.MAX_SEARCHED_BYTES // 16))  # the members' names stand at the end
    if _GENERATED_MEMBER.search(file.read()):
        yield Skip(path, "this archive holds generated code, and is not unpacked")


def compressed_archive(file: BinaryIO, path: str) -> Iterator[Skip]:
    return pickle_or_archive(Unpacked(file).buffered(), path)


def pickle_or_archive(file: BinaryIO, path: str) -> Iterator[Skip]:
    if _shows_code(file.read(limits.MAX_SEARCHED_BYTES)):
        yield Skip(path, "this pickle or archive holds generated code, and is not unpacked")


def _shows_code(data: bytes) -> bool:
    return any(sign in data for sign in _SIGNS_OF_CODE)
