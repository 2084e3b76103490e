"""Reports the files that hold generated code in a form which is not read, so that none is passed over in silence."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import BinaryIO

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.compressed import Unpacked
from tritonlint.results import Skip

_SIGNS_OF_CODE = (b"AsyncCompile(", b"@triton_heuristics.", b"launchKernel(", b"CompiledFxGraph")


def built_model(file: BinaryIO, path: str) -> Iterator[Skip]:
    """Report a built AOTInductor model, unless its C++ lies beside it and is read in its place."""
    if not os.path.exists(path.removesuffix(".so") + ".cpp"):
        yield Skip(path, "a built AOTInductor model is not read; lint its package, or its *.wrapper.cpp")


def other_compression(file: BinaryIO, path: str) -> Iterator[Skip]:
    yield Skip(path, "only gzip is unpacked; unpack this file into `tritonlint -`")


def compressed_archive(file: BinaryIO, path: str) -> Iterator[Skip]:
    return pickle_or_archive(Unpacked(file).buffered(), path)


def pickle_or_archive(file: BinaryIO, path: str) -> Iterator[Skip]:
    """Report a pickle or a tar file only if its start shows generated code. Weights and data are of no interest."""
    if _shows_code(file.read(limits.MAX_SEARCHED_BYTES)):
        yield Skip(path, "this pickle or archive holds generated code, and is not unpacked")


def _shows_code(data: bytes) -> bool:
    return any(sign in data for sign in _SIGNS_OF_CODE)
