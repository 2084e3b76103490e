"""Picks the programs that a sweep compiles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tritonlint.results import InputError
from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.programs.composed import composed
from tritonlint.sweep.programs.crossing import crossed
from tritonlint.sweep.programs.kinds import Release, kinds
from tritonlint.sweep.programs.own import programs_in


def select(release: Release, *, full: bool, files: Sequence[str], patterns: Sequence[str]) -> list[SweepProgram]:
    """Return the shipped programs and those of `files`. With `patterns`, keep only the names that match one."""
    programs = [*kinds(release), *composed(release), *crossed(full=full)]
    programs += (program for file in files for program in programs_in(Path(file)))
    name, count = Counter(program.name for program in programs).most_common(1)[0]
    if count > 1:
        raise InputError(f"two programs are named {name}: rename a file or a function")
    for pattern in patterns:
        if not any(_matches(program, pattern) for program in programs):
            raise InputError(f"no program's name matches {pattern!r}; see --list{'' if full else ', or add --full'}")
    if not patterns:
        return programs
    return [program for program in programs if any(_matches(program, pattern) for pattern in patterns)]


def _matches(program: SweepProgram, pattern: str) -> bool:
    return fnmatchcase(program.name, f"*{pattern}*")
