"""Lints one file, through the result cache. The analysis is imported only when something must be analysed."""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from cachetools import LRUCache

from tritonlint.engine.options import Options
from tritonlint.engine.parts import Part
from tritonlint.engine.result_cache import ResultCache, key_of
from tritonlint.processes.signals import interruptible
from tritonlint.readers.sources.document import Document, Mention, digest_of_text
from tritonlint.readers.sources.graphs import with_graph
from tritonlint.readers.sources.read import read_path
from tritonlint.readers.sources.user_names import read_user_names
from tritonlint.results import FileReport, Skip
from tritonlint.skips import Skips

if TYPE_CHECKING:
    from tritonlint.engine.analysis import Analyser
    from tritonlint.engine.model_lines import ModelLines

# Each is searched for alone, since a pattern that starts with fixed text is found many times faster.
_SIGNS_OF_A_WRAPPER = [re.compile(sign) for sign in ("async_compile", r"\.run\((?!\*args)", r"\]\(")]
_DEFINED_NAME = re.compile(r"(?m)(?<=^def )\w+|^\w+(?= = async_compile\b)")
_WORD = re.compile(r"\w+")
_SIZE_SYMBOL = re.compile(r" s\d+ = ")
_KERNEL_PATH = re.compile(r"\n# kernel path: .*")  # all that tells two caches' copies of a wrapper apart
_REMEMBERED_FILES = 500
_KEPT_CHARACTERS = 64 << 20
_RECURSION_LIMIT = 6000
# A short run ends before its garbage matters, and a long one collects in small portions.
_OBJECTS_BEFORE_FIRST_COLLECTION = 1_000_000
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class Task(NamedTuple):
    """One file to lint."""

    path: str
    guards: tuple[str | None, ...] = ()
    # Only identify a kernel's own file, by this, in the hope that a wrapper holds the same kernel.
    defer_by: Literal["text", "kernels"] | None = None
    entries: tuple[str, ...] = ()  # the wrapper's files in `fxgraph/`
    # A project's own kernels must not pass for a cache's, so their source is read only where it is asked for by name.
    in_folder: bool = False
    is_read_once: bool = False  # as standard input is

    @property
    def entry(self) -> str | None:
        return self.entries[0] if self.entries else None


def _may_be_a_copy(document: Document, path: str) -> bool:
    """Whether it may be a kernel's own file, and can be read again should no wrapper have that kernel."""
    is_plain = document.origins is None and document.language == "python"
    return is_plain and not any(sign.search(document.text) for sign in _SIGNS_OF_A_WRAPPER) and os.path.isfile(path)


def _with_model_lines(part: Part, lines: ModelLines) -> Part:
    bounds = [
        replace(graph.with_faults(lines.added_to), model=lines.model_file if graph.sizes else None)
        for graph in part.report.bounds
    ]
    return replace(part, findings=list(map(lines.added_to, part.findings)), report=replace(part.report, bounds=bounds))


class FileLinter:
    """Lints file after file with one set of options, and remembers the latest results."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._settings = repr(options.of_the_analysis)
        self._cache = ResultCache(options.cache_dir) if options.cache_dir else None
        self._recent = LRUCache[str, list[Part]](_REMEMBERED_FILES)
        self._analyser: Analyser | None = None
        self.kept: list[Document] = []  # those that cannot be read again, should a crash lead to them
        self._room_for_kept = _KEPT_CHARACTERS
        self._room_for_objects = _OBJECTS_BEFORE_FIRST_COLLECTION

    def __call__(self, task: Task) -> list[Part]:
        return self.lint(read_path(task.path), task)

    def lint(self, contents: Iterable[Document | Skip | Mention], task: Task) -> list[Part]:
        parts: list[Part] = []
        skips = Skips()
        with skips.guard("the file", 1):
            for content in contents:
                if isinstance(content, Skip):
                    parts.append(Part.lost(content.path, content.reason))
                elif isinstance(content, Mention):
                    parts.append(Part(FileReport(task.path), mention=content))
                elif self._may_have_a_wanted_kernel(content) and not (task.in_folder and content.language == "triton"):
                    parts += self._document(content, task)
                    if task.is_read_once and self._room_for_kept > 0:
                        self._room_for_kept -= len(content.text)
                        self.kept.append(content)
        return parts + [Part.lost(task.path, skip.what, failed=skip.is_our_fault) for skip in skips]

    def _may_have_a_wanted_kernel(self, document: Document) -> bool:
        if not self._options.kernels:
            return True
        names = _DEFINED_NAME.findall(document.text) if document.language == "python" else _WORD.findall(document.text)
        return any(map(self._options.wants, set(names)))

    def _document(self, document: Document, task: Task) -> list[Part]:
        """Lint one document, with its model's graph."""
        defer = bool(task.defer_by) and _may_be_a_copy(document, task.path)
        if defer and task.defer_by == "text":
            return [Part(FileReport(document.path), copy_of=digest_of_text(document.text), deferred=True)]
        guards = tuple(dict.fromkeys((*document.guards, *task.guards)))
        entry = task.entry or (task.path if document.guards else None)
        if not defer:
            document = with_graph(document, entry)
            if _SIZE_SYMBOL.search(document.text):
                document = replace(document, size_names=read_user_names(document.path).spellings())
        parts = [part.moved_to(document.path) for part in self._cached(document, guards, defer)]
        # The model's lines come from the cache entry, which is no part of the key.
        if not any(part.findings or part.report.bounds for part in parts):
            return parts
        from tritonlint.engine.model_lines import ModelLines

        lines = ModelLines(document, entry)
        return [_with_model_lines(part, lines) for part in parts]

    def _cached(self, document: Document, guards: tuple[str | None, ...], defer: bool) -> list[Part]:
        """Analyse a document, or fetch its parts from memory or from the disk."""
        key = key_of(
            _KERNEL_PATH.sub("\n", document.text),
            document.graph,
            document.origins and list(document.origins),
            document.files and list(document.files),
            (document.excerpt, document.language, document.size_names, guards, defer, self._settings),
        )
        parts = self._recent.get(key)
        if not parts:
            parts = self._cache.load(key, list[Part]) if self._cache else None
        if parts is None:
            with interruptible():
                parts = self._analyse(document, guards, defer)
            self._free_garbage()
            if self._cache and not any(part.failed for part in parts):
                self._cache.store(key, parts)
        self._recent[key] = parts
        return parts

    def _free_garbage(self) -> None:
        """Collect the young objects. Between two documents, what is alive will stay so, and is visited only once."""
        if gc.get_count()[0] > self._room_for_objects:
            gc.collect(1)
            self._room_for_objects = _OBJECTS_BETWEEN_COLLECTIONS

    def _analyse(self, document: Document, guards: tuple[str | None, ...], defer: bool) -> list[Part]:
        from tritonlint.engine.analysis import Analyser
        from tritonlint.engine.document import DocumentLinter
        from tritonlint.readers.inductor.kernels import digests_in

        if defer and (digests := digests_in(document.text)):
            return [Part(FileReport(document.path), copy_of=digest, deferred=True) for digest in digests]
        self._analyser = self._analyser or Analyser()
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            return DocumentLinter(document, guards, self._options, self._analyser).parts()
        finally:
            sys.setrecursionlimit(limit)
