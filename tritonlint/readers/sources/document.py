"""What this package hands on: the text of code, and where each of its lines stood in the user's file."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tritonlint.readers.crash_logs.scanner import LoggedCrash


class StoredTensor(NamedTuple):
    """A constant of a graph, as its cache entry holds it."""

    name: str  # the wrapper's
    dtype: str  # as torch names it, such as "float32"
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int  # in elements
    data: bytes  # of its whole storage. The view need not fit it, since the input may be damaged.


@dataclass(frozen=True)
class Document:
    """One generated module or fragment, with "\\n" line ends and no log prefixes."""

    path: str
    text: str
    # For each line of `text`: its line number in the file, and how many characters were cut from its start.
    # None when the text is the whole file.
    origins: Sequence[tuple[int, int]] | None = None
    # True for code lifted from a traceback or prose, whose imports and helpers may be missing.
    excerpt: bool = False
    language: str = "python"  # which front end reads it
    guards: tuple[str | None, ...] = ()  # the guards that were stored with it; None is a graph that has none
    graph: str = ""  # the FX graph that was stored with it, as torch prints one after its post-grad passes
    size_names: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each symbol with the user's names for it, if noted
    # For text that was put together from several files: the file of each line, in which its origin counts.
    files: Sequence[str] | None = None
    # The rest is for `--values`, and is read from a cache entry only then.
    given_graph: str = ""  # the graph before those passes, as Inductor was given it
    constants: tuple[StoredTensor, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()  # those of `torch._inductor.config`, each with the text of its value

    def file_of(self, line: int) -> str:
        """Return the file in which a 1-based line of `text` stands."""
        return self.files[min(line, len(self.files)) - 1] if self.files else self.path

    def locate(self, line: int, column: int) -> tuple[int, int]:
        """Map a 1-based position in `text` to the file."""
        if not self.origins:
            return line, column
        file_line, cut = self.origins[min(line, len(self.origins)) - 1]
        return file_line, column + cut


@dataclass(frozen=True)
class Mention:
    """What the tracebacks of one log name."""

    files: tuple[str, ...]  # of an Inductor cache
    crashes: tuple[LoggedCrash, ...]


def digest_of_text(text: str) -> str:
    """Return a digest that is equal for a kernel's string in its wrapper and for the kernel's own file."""
    return hashlib.sha256(text.strip("\n").encode(errors="replace")).hexdigest()[:32]
