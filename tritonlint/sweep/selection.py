"""Which programs a sweep compiles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tritonlint.results import InputError
from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.programs.crossing import crossed
from tritonlint.sweep.programs.kinds import Release, kinds
from tritonlint.sweep.programs.own import programs_in


def select(release: Release, *, full: bool, files: Sequence[str], patterns: Sequence[str]) -> list[SweepProgram]:
    programs = [*kinds(release), *crossed(full=full)]
    programs += (program for file in files for program in programs_in(Path(file)))
    name, count = Counter(program.name for program in programs).most_common(1)[0]
    if count > 1:
        raise InputError(f"two programs are named {name}: rename a file or a function")
    for pattern in patterns:
        if not any(_matches(program, pattern) for program in programs):
            raise InputError(f"no program's name matches {pattern!r}; see --list{'' if full else ', or add --full'}")
    return [program for program in programs if not patterns or any(_matches(program, each) for each in patterns)]


def _matches(program: SweepProgram, pattern: str) -> bool:
    return fnmatchcase(program.name, f"*{pattern}*")
