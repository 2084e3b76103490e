"""Lints one file, through the result cache. The analysis is imported only when something must be analysed."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from ..results import FileReport, Skip
from ..sources.document import Document
from ..sources.read import read_path
from .options import Options
from .outcome import Part
from .result_cache import ResultCache, key_of

if TYPE_CHECKING:
    from .analysis import Analyser

_SIGN_OF_A_WRAPPER = re.compile(r"async_compile|\.run\((?!\*args)|\]\(")
_REMEMBERED_FILES = 500
_RECURSION_LIMIT = 6000


class Task(NamedTuple):
    path: str
    guards: tuple[str | None, ...] = ()
    # Only identify a kernel's own file, in the hope that a wrapper holds the same kernel.
    may_defer: bool = False


class FileLinter:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._cache = ResultCache(options.cache_dir) if options.cache_dir else None
        self._recent = LRUCache[str, list[Part]](_REMEMBERED_FILES)
        self._analyser: Analyser | None = None

    def __call__(self, task: Task) -> list[Part]:
        return self.lint(read_path(task.path), task)

    def lint(self, documents: Iterable[Document | Skip], task: Task) -> list[Part]:
        parts: list[Part] = []
        for each in documents:
            parts += [Part.lost(each.path, each.reason)] if isinstance(each, Skip) else self._document(each, task)
        return parts

    def _document(self, document: Document, task: Task) -> list[Part]:
        can_reread = document.origins is None and os.path.isfile(task.path)
        defer = task.may_defer and can_reread and not _SIGN_OF_A_WRAPPER.search(document.text)
        options = self._options
        key = key_of(
            document.text,
            document.origins and list(document.origins),
            document.excerpt,
            task.guards,
            defer,
            options.sizes,
            options.list_accesses,
        )
        parts = self._recent.get(key) or (self._cache.load(key) if self._cache else None)
        if parts is None:
            parts = self._analyse(document, task, defer)
            if self._cache and not any("internal error" in reason for part in parts for reason in part.skipped):
                self._cache.store(key, parts)
        self._recent[key] = parts
        return [part.moved_to(document.path) for part in parts]

    def _analyse(self, document: Document, task: Task, defer: bool) -> list[Part]:
        from ..inductor.kernels import digests_in
        from .analysis import Analyser
        from .document import DocumentLinter

        if defer and (digests := digests_in(document.text)):
            return [Part(FileReport(document.path), [], [], copy_of=digest, deferred=True) for digest in digests]
        self._analyser = self._analyser or Analyser()
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            return DocumentLinter(document, task.guards, self._options, self._analyser).parts()
        finally:
            sys.setrecursionlimit(limit)
