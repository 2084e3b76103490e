"""Reads a C++ wrapper from its own file, and fetches the kernels that it launches from the cache around it."""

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
    """The Python files of an Inductor cache that matter to a C++ wrapper."""

    kernels: dict[str, dict[str, str]]  # for a kernel's name, each distinct text of it, with the file that holds it
    modules: list[str]  # the files that build a C++ wrapper


def read_cpp(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    """Read a C++ wrapper. Any other C++, such as a CPU kernel's file, has nothing to check and yields nothing."""
    text = _bounded_text(file)
    if len(text) > limits.MAX_MODULE_CHARACTERS or text.count("\n") > limits.MAX_MODULE_LINES:
        if "torch/csrc/inductor" in text or path.endswith(".wrapper.cpp"):
            yield too_large(path, 1)
    elif recognise.has_cpp_wrapper(text):
        yield from _with_cached_kernels(Document(path, text, language="cpp"))
    elif path.endswith(".wrapper.cpp"):
        yield Skip(path, "the C++ wrapper is damaged, or cut off before its first launch")


def _bounded_text(file: BinaryIO) -> str:
    """Return a file's text, or only enough of it to show that it is past the limit."""
    chunks, size = [], 0
    for chunk in text_chunks(file):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limits.MAX_MODULE_CHARACTERS:
            break
    return "".join(chunks).replace("\0", " ").replace("\r", " ")


def _with_cached_kernels(document: Document) -> Iterator[Document | Skip]:
    """Append the kernels that the wrapper launches but does not quote in its comments.

    A cache has each of them in a file of its own, in a folder beside the wrapper's. They are appended as a Python
    wrapper would spell them. Nothing is yielded for C++ that a module of the cache also holds, since that module is
    linted.
    """
    text, path = document.text, document.path
    missing = dict.fromkeys(_LAUNCHED.findall(text)).keys() - _NAMED_KERNEL.findall(text)
    may_be_modules_copy = "void inductor_entry_impl(" in text
    if not (missing or may_be_modules_copy) or not os.path.isfile(path):
        yield document
        return
    root = os.path.normpath(os.path.join(os.path.dirname(path), os.pardir))
    modules = sorted(glob.glob(os.path.join(glob.escape(root), _CACHED_MODULE)))
    cache = _index(tuple((module, _version_of(module)) for module in modules))
    entry = text[text.find("void inductor_entry_impl(") :].partition("} // inductor_entry_impl")[0]
    if may_be_modules_copy and any(entry in _text_of(module) for module in cache.modules):
        return
    lines = text.split("\n")
    files = [path] * len(lines)
    origins = [(number, 0) for number in range(1, len(lines) + 1)]
    for name in sorted(missing):
        copies = cache.kernels.get(name, {})
        if len(copies) > 1:
            yield Skip(path, f"its cache has {len(copies)} kernels called {name}; compile into an empty cache")
        elif copies:
            [(source, file)] = copies.items()
            kernel_lines = source.split("\n")
            lines += [f"{name} = async_compile.triton('{name}', '''", *kernel_lines, "''')"]
            # The two added lines count as the kernel's first and last.
            numbers = [1, *range(1, len(kernel_lines) + 1), len(kernel_lines)]
            files += [file] * len(numbers)
            origins += [(number, 0) for number in numbers]
    has_added_kernels = files[-1] != path
    yield replace(document, text="\n".join(lines), origins=origins, files=files) if has_added_kernels else document


def _text_of(path: str) -> str:
    with suppress(OSError), open_regular(path) as file:
        return _bounded_text(file)
    return ""


def _version_of(path: str) -> tuple[int, int] | None:
    """Return a value that changes whenever the file does."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_ctime_ns
    return None


@lru_cache(maxsize=1)
def _index(modules: tuple[tuple[str, tuple[int, int] | None], ...]) -> _Cache:
    """Sort a cache's modules. Each comes with its version only so that a changed file makes a new key for the memo."""
    cache = _Cache(defaultdict(dict), [])
    for file, _ in modules:
        text = _text_of(file)
        if "\ncpp_wrapper_src = " in text:
            cache.modules.append(file)
        elif "async_compile" not in text and (named := _NAMED_KERNEL.search(text)):
            cache.kernels[named[1]].setdefault(text, file)
    return cache
