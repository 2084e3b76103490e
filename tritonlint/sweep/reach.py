"""Finds the changes to Inductor between two sweeps that none of their programs ran."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tritonlint.sweep import folder, templates
from tritonlint.sweep.inductor_source import LinesRun, Snapshot, changed_statements, unpacked


@dataclass(frozen=True)
class ChangedLine:
    """Where a changed statement starts. It is in BEFORE if it was removed."""

    side: Literal["before", "after"]
    file: str  # within torch/_inductor
    line: int
    source: str
    function_line: int


@dataclass(frozen=True)
class Reach:
    """How much of a change to torch the programs of two sweeps have run."""

    changed: int  # statements of Inductor
    not_run: list[ChangedLine]
    changed_outside: bool  # other Python files of torch differ too, and what ran of them is not known

    @property
    def is_whole(self) -> bool:
        return not self.not_run and not self.changed_outside


def reach_of(before: str, after: str) -> Reach | None:
    """Compare two sweeps. Return None if either is no sweep, or has no copy of Inductor's source."""
    old, new = _snapshot_in(before), _snapshot_in(after)
    if old is None or new is None:
        return None
    changed: list[ChangedLine] = []
    for file in sorted(old.files.keys() | new.files.keys()):
        old_text, new_text = old.files.get(file, ""), new.files.get(file, "")
        if old_text != new_text:
            removed, added = changed_statements(file, old_text, new_text)
            old_lines, new_lines = old_text.split("\n"), new_text.split("\n")
            changed += (ChangedLine("before", file, at, old_lines[at - 1].strip(), start) for at, _, start in removed)
            changed += (ChangedLine("after", file, at, new_lines[at - 1].strip(), start) for at, _, start in added)
    changed = list(dict.fromkeys(changed))
    not_run = changed
    for side, path, snapshot in (("before", before, old), ("after", after, new)):
        for file in {line.file for line in not_run if line.side == side and line.file.endswith(".jinja")}:
            rendered = templates.lines_run(snapshot.files[file], _wrappers_in(path))
            not_run = [line for line in not_run if (line.side, line.file) != (side, file) or line.line not in rendered]
        for run in lines_run_by_program(path).values() if changed else ():
            not_run = [line for line in not_run if line.side != side or not has_run(run, line.file, line.line)]
    return Reach(len(changed), not_run, old.rest_of_torch != new.rest_of_torch)


def lines_run_by_program(path: str) -> dict[str, LinesRun]:
    """Return what each program of a sweep has run. One that failed has checked nothing, and is left out."""
    return {
        record.name: unpacked(record.lines_run, LinesRun, place / folder.PROGRAM_FILE)
        for place, record in folder.programs_under(path)
        if record.lines_run and not record.failure
    }


def has_run(run: LinesRun, file: str, line: int) -> bool:
    return run.get(file, b"")[line : line + 1] == b"\1"


def _wrappers_in(path: str) -> Iterator[str]:
    for place, record in folder.programs_under(path):
        if not record.failure:
            yield from ((place / graph).read_text("utf-8", "replace") for graph in record.graphs)


def _snapshot_in(path: str) -> Snapshot | None:
    files: list[Path] = [part / folder.SOURCE_FILE for part in folder.parts_of(path)]
    if not files or not files[0].is_file():
        return None
    return unpacked(files[0].read_bytes(), Snapshot, files[0])
