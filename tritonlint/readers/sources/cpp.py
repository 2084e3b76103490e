"""Read a C++ wrapper from its own file, or lift one out of other text."""

from __future__ import annotations

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from tritonlint.readers.sources import limits, recognise
from tritonlint.readers.sources.chunks import text_chunks
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.files import open_regular
from tritonlint.readers.sources.lines import too_large
from tritonlint.results import Skip

_LAUNCHED = re.compile(r"\blaunchKernel\((?:kernels_?\.)?(\w+),")
_NAMED_KERNEL = re.compile(r"'kernel_name': '(\w+)'")
_CACHED_MODULE = "[a-z2-7][a-z2-7]/c*.py"


class _Cache(NamedTuple):
    kernels: dict[str, dict[str, str]]  # by name: each distinct text, with its file
    modules: list[str]  # the files that build a C++ wrapper


def read_cpp(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    """Any other C++, such as a CPU kernel's file, is not generated code that has a verdict."""
    text = _bounded_text(file)
    if len(text) > limits.MAX_MODULE_CHARACTERS or text.count("\n") > limits.MAX_MODULE_LINES:
        if "torch/csrc/inductor" in text or path.endswith(".wrapper.cpp"):
            yield too_large(path, 1)
    elif recognise.has_cpp_wrapper(text):
        yield from _completed(Document(path, text, language="cpp"))
    elif path.endswith(".wrapper.cpp"):
        yield Skip(path, "the C++ wrapper is damaged, or cut off before its first launch")


def _bounded_text(file: BinaryIO) -> str:
    chunks, size = [], 0
    for chunk in text_chunks(file):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limits.MAX_MODULE_CHARACTERS:
            break
    return "".join(chunks).replace("\0", " ").replace("\r", " ")


def _completed(document: Document) -> Iterator[Document | Skip]:
    """Where the kernels are not in its comments, a cache has them two folders up, each in its own file."""
    text, path = document.text, document.path
    missing = dict.fromkeys(_LAUNCHED.findall(text)).keys() - _NAMED_KERNEL.findall(text)
    is_modules_copy = "void inductor_entry_impl(" in text
    if not (missing or is_modules_copy) or not os.path.isfile(path):
        yield document
        return
    root = os.path.normpath(os.path.join(os.path.dirname(path), os.pardir))
    modules = sorted(glob.glob(os.path.join(glob.escape(root), _CACHED_MODULE)))
    cache = _index(tuple((module, _version_of(module)) for module in modules))
    entry = text[text.find("void inductor_entry_impl(") :].partition("} // inductor_entry_impl")[0]
    if is_modules_copy and any(entry in _text_of(module) for module in cache.modules):
        return
    lines = text.split("\n")
    files, origins = [path] * len(lines), [(number, 0) for number in range(1, len(lines) + 1)]
    for name in sorted(missing):
        copies = cache.kernels.get(name, {})
        if len(copies) > 1:
            yield Skip(path, f"its cache has {len(copies)} kernels called {name}; compile into an empty cache")
        for source, file in copies.items() if len(copies) == 1 else ():
            own = source.split("\n")
            lines += [f"{name} = async_compile.triton('{name}', '''", *own, "''')"]
            files += [file] * (len(own) + 2)
            origins += [(max(1, min(number, len(own))), 0) for number in range(len(own) + 2)]
    is_longer = files[-1] != path
    yield replace(document, text="\n".join(lines), origins=origins, files=files) if is_longer else document


def _text_of(path: str) -> str:
    with suppress(OSError), open_regular(path) as file:
        return _bounded_text(file)
    return ""


def _version_of(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := os.stat(path)).st_ino, status.st_ctime_ns
    return None


@lru_cache(maxsize=1)
def _index(modules: tuple[tuple[str, tuple[int, int] | None], ...]) -> _Cache:
    cache = _Cache(defaultdict(dict), [])
    for file, _ in modules:
        text = _text_of(file)
        if "\ncpp_wrapper_src = " in text:
            cache.modules.append(file)
        elif "async_compile" not in text and (named := _NAMED_KERNEL.search(text)):
            cache.kernels[named[1]].setdefault(text, file)
    return cache
