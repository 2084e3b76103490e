"""Finds the generated code in a file, a stream or a string. Nothing here runs or imports it."""

from __future__ import annotations

import io
import itertools
import re
import sys
from collections.abc import Iterator
from typing import BinaryIO, cast

from tritonlint.readers.sources import formats, limits, recognise
from tritonlint.readers.sources.chunks import text_chunks
from tritonlint.readers.sources.document import Document, Mention
from tritonlint.readers.sources.files import open_regular, unreadable
from tritonlint.readers.sources.lines import Lines, too_large
from tritonlint.results import Skip

# Each sign comes with one of its characters to look for first, since a single character is found many times faster.
_SIGNS_OF_MIXED_TEXT = {
    "__output_code": "_",
    '{"inductor_output_code"': '"',
    "\n```": "`",
    "\x1b[": "\x1b",
    "  ^\n": "^",
}
_JIT = re.compile(r"@triton\.jit\b|from triton import [\w, ]*\bjit\b")


def read_path(path: str) -> Iterator[Document | Skip | Mention]:
    """Read a file in any form, or standard input for "-"."""
    try:
        if path != "-":
            with open_regular(path) as file:
                yield from _read_any_form(file, path)
        elif sys.stdin is None:
            yield Skip(path, "cannot be read: standard input is closed")
        else:
            yield from _read_any_form(io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer)), path)
    except OSError as error:
        yield unreadable(path, error)


def read_text(text: str, path: str) -> Iterator[Document | Skip]:
    """Read the code in text that a caller holds."""
    return (result for result in read_log_text(text, path) if not isinstance(result, Mention))


def read_log_text(text: str, path: str) -> Iterator[Document | Skip | Mention]:
    """Read text that a caller holds, with what its tracebacks say."""
    return _read_any_form(io.BufferedReader(cast(io.RawIOBase, io.BytesIO(text.encode("utf-8", "replace")))), path)


def _read_any_form(file: io.BufferedReader, path: str) -> Iterator[Document | Skip | Mention]:
    read = formats.reader_of(path, file.peek()[: formats.START_BYTES]) or read_stream
    return read(file, path)


def read_stream(binary_file: BinaryIO, path: str) -> Iterator[Document | Skip | Mention]:
    """Read plain text. If it has no code and looks like another encoding, say so rather than pass it over."""
    chunks = text_chunks(binary_file)
    head = next(chunks, "")
    results = _read(head, chunks, path)
    if first := next(results, None):
        yield from itertools.chain([first], results)
    elif "\0" in head or head.count("\ufffd") > len(head) // 5:
        yield Skip(path, "cannot be decoded: it is neither UTF-8 text, nor UTF-16 with a byte order mark")


def _read(head: str, chunks: Iterator[str], path: str) -> Iterator[Document | Skip | Mention]:
    """Read text that is one module as a whole, and stream any other through the log router."""
    is_python_name = path.lower().endswith((".py", ".py.gz"))
    taken = [head]
    if _starts_as_module(head, is_python_name):
        size = len(head)
        while size <= limits.MAX_MODULE_CHARACTERS and (chunk := next(chunks, "")):
            taken.append(chunk)
            size += len(chunk)
        text = "".join(taken)
        is_generated = recognise.is_generated(text.replace("\r", "\n"))
        if not is_generated and size <= limits.MAX_MODULE_CHARACTERS and _is_hand_written_triton(text):
            text = text.replace("\0", " ").replace("\r", " ")
            yield Document(path, text, excerpt=not recognise.has_imports(text), language="triton")
            return
        if not _is_mixed(text) and (is_python_name or _is_one_module(text)):
            if is_generated:
                yield from _read_module(text, path)
            return
        del text  # a large copy, which need not live while the rest is streamed
    from tritonlint.readers.sources.mixed import read_mixed  # a cache of plain files never pays for its patterns

    yield from read_mixed((chunk.replace("\0", " ") for chunk in itertools.chain(taken, chunks)), path)


def _starts_as_module(text: str, is_python_name: bool) -> bool:
    if is_python_name:
        return recognise.is_statement(recognise.first_line_of_code(text))
    return recognise.has_imports(text)


def _is_hand_written_triton(text: str) -> bool:
    return _JIT.search(text) is not None and "output_code" not in text


def _is_mixed(text: str) -> bool:
    return any(rare in text and sign in text for sign, rare in _SIGNS_OF_MIXED_TEXT.items())


def _is_one_module(text: str) -> bool:
    """Return whether text that starts as code is one module, and does not go on as prose or as a second module."""
    if len(text) > limits.MAX_MODULE_CHARACTERS or text.count("from ctypes import c_void_p") > 1:
        return False
    if not recognise.first_line_of_code(text).startswith(("from ctypes import", "import triton")):
        return False
    last_line = text.rstrip().rpartition("\n")[2]
    return last_line.startswith("    ") and recognise.is_statement(last_line.lstrip())


def _read_module(text: str, path: str) -> Iterator[Document | Skip]:
    text = text.replace("\0", " ")  # a crash can leave zeros where the rest of the file should be
    if len(text) > limits.MAX_MODULE_CHARACTERS or text.count("\n") > limits.MAX_MODULE_LINES:
        yield too_large(path, 1)
    elif "\r" in text:
        lines = Lines()
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            lines.add(line, number, 0)
        yield from lines.result(path)
    else:
        yield Document(path, text, excerpt=not recognise.has_imports(text), language=recognise.language_of(text))
