"""Finds the wrappers of one side. None is parsed until its graph is asked for."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tritonlint.capture import templates
from tritonlint.engine.run import tasks_of
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.sources.discover import discover
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.read import read_path
from tritonlint.results import Skip
from tritonlint.skips import Skips
from tritonlint.sweep.folder import programs_under

# A line of the preprocessor, in the string of a CPU kernel, is no comment.
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*#(?![ \t]*(?:pragma|include|define|undef|if|elif|else|endif|error|line)).*\n")
_WRITTEN_LAST = re.compile(r"compiled_module_main\(|\} // AOTInductorModel::run_impl")
_OWN_CALL = re.compile(r"(?m)^ *def call\(|^ +\w+\.run\((?!\*args)|async_compile\.triton\(")


@dataclass(eq=False)
class WrapperText:
    document: Document
    guards: tuple[str | None, ...]
    program_name: str | None = None  # in a sweep
    position: int = 0  # among that program's graphs, or in its file

    @property
    def name(self) -> str:
        """Its path, with its first line where a file holds several."""
        if self.document.origins and self.position:
            return f"{self.document.path}:{self.document.locate(1, 1)[0]}"
        return self.document.path

    @cached_property
    def code(self) -> str:
        """Its text without comment lines, which differ between two compilations of one program."""
        text = self.document.text
        return _COMMENT_LINE.sub("", text) if self.document.language == "python" else text

    @property
    def is_surely_whole(self) -> bool:
        return _WRITTEN_LAST.search(self.document.text) is not None

    def read(self) -> tuple[Program | None, Skips]:
        from tritonlint.readers.frontends.readers import read_programs

        skips, programs = Skips(), []
        with skips.guard("the file", 1):
            programs = [program for program in read_programs(self.document, self.guards, skips) if program.graph]
        if len(programs) > 1:
            skips.add(1, "it holds several graphs")
        return programs[0] if len(programs) == 1 else None, skips


def is_wrapper(document: Document) -> bool:
    if document.language == "python":
        return bool(_OWN_CALL.search(document.text)) and ".run(*args" not in document.text
    return document.language != "triton"


def _is_of_candidates(file: Path, programs: Container[Path]) -> bool:
    """Whether a sweep's file lists the configs of a template. They come and go with tuning, and are no graph."""
    return file.parent.name == templates.FOLDER and file.parent.parent in programs


def wrappers_in(path: str) -> tuple[list[WrapperText], list[Skip]]:
    """List the wrappers under a path. Copies of one count once, except in different programs of a sweep."""
    programs = dict(programs_under(path))
    places = {
        folder / graph: (record.name, at)
        for folder, record in programs.items()
        for at, graph in enumerate(record.graphs)
    }
    found = discover([path])
    wrappers: dict[tuple[str | None, str], WrapperText] = {}
    for task in tasks_of(found):
        if _is_of_candidates(Path(task.path), programs):
            continue
        contents = list(read_path(task.path))
        found.skipped += [content for content in contents if isinstance(content, Skip)]
        documents = [content for content in contents if isinstance(content, Document) and is_wrapper(content)]
        for at, document in enumerate(documents):
            guards = tuple(dict.fromkeys((*document.guards, *task.guards)))
            wrapper = WrapperText(document, guards, *places.get(Path(task.path), (None, at)))
            wrappers.setdefault((wrapper.program_name, wrapper.code), wrapper)
    return list(wrappers.values()), found.skipped
