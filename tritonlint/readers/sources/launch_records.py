"""Reads the record of a launch as text. Its front end decodes the JSON, and only if the result is not cached."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import webencodings

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.results import Skip


def read_record(file: BinaryIO, path: str) -> Iterator[Document | Skip]:
    content = file.read(limits.MAX_RECORD_BYTES + 1)
    if len(content) > limits.MAX_RECORD_BYTES:
        yield Skip(path, f"the record of a launch is past the limit of {limits.MAX_RECORD_BYTES:,} bytes")
    else:
        yield Document(path, webencodings.decode(content, "utf-8")[0], language="launch")
