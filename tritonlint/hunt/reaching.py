"""Adds generated programs to a sweep that run the changed lines of Inductor which its other programs did not."""

from __future__ import annotations

import itertools
import random
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from tritonlint.processes.workers import IsolatedWorkers, WorkerLost
from tritonlint.results import InputError
from tritonlint.sweep import folder, worker
from tritonlint.sweep.generate.rounds import plan_of
from tritonlint.sweep.inductor_source import LinesRun, unpacked
from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.reach import ChangedLine, has_run, reach_of
from tritonlint.sweep.session import Sweep

_NAME = re.compile(r"reach-(\d{1,9})-(\d{1,9})")
_PROGRAMS_PER_LINE = 3  # a line may be wrong only for some of the programs that run it
_LEAST_SHARE = 0.05  # of a family's programs that are tried, however far from the lines it has stayed

Numbered = tuple[int, int]  # the generator's seed, and a program's number


def reach(
    sweep: Sweep, other: str, seed: int, seconds: float, jobs: int, timeout: float, show: Callable[[int, int], None]
) -> list[str]:
    """Return the names of the added programs. Those that `other` has gained in this way are added first.

    `show` is told how many programs were tried, and how many lines are still not run. Raises InputError.
    """
    deadline = time.monotonic() + seconds
    if reach_of(other, str(sweep.root)) is None:
        raise InputError(f"{other} is no sweep, or an earlier tritonlint made it and kept no copy of Inductor")
    with sweep.workers(jobs) as workers:
        theirs = [numbered for numbered in _added_to(other) if numbered not in _added_to(str(sweep.root))]
        for program, ending in _compiled(sweep, workers, theirs, timeout):
            sweep.record(program, ending)
        found = reach_of(other, str(sweep.root))
        wanted = {line: _PROGRAMS_PER_LINE for line in (found.not_run if found else ()) if line.side == "after"}
        nearness: dict[str, float] = {}
        candidates, tried = _candidates(seed, nearness, _added_to(str(sweep.root))), 0
        while wanted and time.monotonic() < deadline:
            batch = list(itertools.islice(candidates, 2 * jobs))
            for program, ending in _compiled(sweep, workers, batch, timeout):
                run = unpacked(ending.lines_run or b"", LinesRun, sweep.root)
                family = plan_of(seed, int(program.name.rpartition("-")[2])).family.name
                nearness[family] = max(nearness.get(family, 0), sum(_nearness(run, line) for line in wanted))
                reached = [line for line in wanted if has_run(run, line.file, line.line)]
                if reached:
                    sweep.record(program, ending)
                else:
                    shutil.rmtree(sweep.root / program.name)
                if not ending.failure:
                    wanted |= {line: wanted[line] - 1 for line in reached}
                wanted = {line: count for line, count in wanted.items() if count}
                tried += 1
                show(tried, sum(count == _PROGRAMS_PER_LINE for count in wanted.values()))
    return [_name(numbered) for numbered in _added_to(str(sweep.root))]


def _name(numbered: Numbered) -> str:
    return f"reach-{numbered[0]}-{numbered[1]}"


def _added_to(path: str) -> list[Numbered]:
    """List a sweep's added programs. They are generated again from their names, so that no stored text is run."""
    names = (_NAME.fullmatch(record.name) for _, record in folder.programs_under(path))
    return [(int(name[1]), int(name[2])) for name in names if name]


def _candidates(seed: int, nearness: dict[str, float], known: Sequence[Numbered]) -> Iterator[Numbered]:
    """Go through the seed's series, and mostly skip the families that have not come near the lines."""
    rng = random.Random(seed)
    for number in itertools.count():
        near, best = nearness.get(plan_of(seed, number).family.name), max(nearness.values(), default=0)
        share = 1 if near is None or not best else max((near / best) ** 2, _LEAST_SHARE)
        if (seed, number) not in known and rng.random() < share:
            yield seed, number


def _nearness(run: LinesRun, line: ChangedLine) -> float:
    """Return 1 if a line was run, less the further before it its function stopped, and 0 if that was not called."""
    last = run.get(line.file, b"").rfind(1, line.function_line + 1, line.line + 1)
    return 0 if last < 0 else 1 / (1 + line.line - last)


def _compiled(
    sweep: Sweep, workers: IsolatedWorkers, batch: Sequence[Numbered], timeout: float
) -> Iterator[tuple[SweepProgram, worker.Ending]]:
    for numbered, result in workers.map(partial(_compile, sweep.root.absolute()), batch, seconds=timeout):
        if isinstance(result, WorkerLost):  # what it ran is not known, so those lines stay listed
            shutil.rmtree(sweep.root / _name(numbered), ignore_errors=True)
        else:
            yield result


def _compile(root: Path, numbered: Numbered) -> tuple[SweepProgram, worker.Ending]:
    from tritonlint.sweep.generate.chains import generate  # it imports torch

    program = SweepProgram(_name(numbered), generate(*numbered).text())
    shutil.rmtree(root / program.name, ignore_errors=True)
    (root / program.name).mkdir()
    return program, worker.compile_program(program, root)
