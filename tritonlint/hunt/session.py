"""Generates programs until the time is up, and keeps their faults in the sweep's folder."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from tritonlint.hunt.causes import UNKNOWN, Failure, Fault
from tritonlint.hunt.examining import examine
from tritonlint.hunt.shrinking import shrink
from tritonlint.processes.workers import WorkerLost
from tritonlint.sweep import folder
from tritonlint.sweep.generate.program import Composed
from tritonlint.sweep.session import Sweep, ending_of

HUNT_FILE = "hunt.json"
SCRIPTS_FOLDER = "faults"
_PROGRAMS_AT_A_TIME = 1000


class Hunt(msgspec.Struct, tag_field="format", tag="tritonlint-hunt-1"):
    """The contents of a `hunt.json`: what all hunts in a folder have done."""

    tried: dict[int, list[int]] = {}  # the programs' numbers, by seed
    faults: list[Fault] = []
    lost: dict[str, str] = {}  # why, for each program that hung or took its process with it
    unknown: dict[str, str] = {}  # and for each chain whose values could not be compared

    @property
    def programs(self) -> int:
        return sum(map(len, self.tried.values()))


def hunt(sweep: Sweep, seed: int, seconds: float, jobs: int, timeout: float, show: Callable[[Hunt], None]) -> Hunt:
    """Go on with the seed's series where an earlier hunt in this folder stopped. Its file is written at each step."""
    deadline = time.monotonic() + seconds
    state = folder.read(sweep.root / HUNT_FILE, Hunt) or Hunt()
    tried = state.tried.setdefault(seed, [])
    numbers = itertools.filterfalse(set(tried).__contains__, itertools.count())
    with sweep.workers(jobs) as workers:
        while True:
            batch = list(itertools.islice(numbers, _PROGRAMS_AT_A_TIME))
            for number, result in workers.map(partial(_faults_of_number, seed), batch, seconds=timeout):
                tried.append(number)
                if isinstance(result, WorkerLost):
                    state.lost[f"hunt-{seed}-{number}"] = ending_of(result, timeout).failure or ""
                else:
                    for fault in result:
                        _keep(fault, state, sweep.root)
                folder.write(sweep.root / HUNT_FILE, state)
                show(state)
                if time.monotonic() >= deadline:
                    return state


def _keep(fault: Fault, state: Hunt, root: Path) -> None:
    if fault.failure.kind == UNKNOWN:
        state.unknown[fault.name] = fault.failure.message
        return
    state.faults.append(fault)
    (root / SCRIPTS_FOLDER).mkdir(exist_ok=True)
    (root / SCRIPTS_FOLDER / f"{fault.name}.py").write_text(fault.program.text())


def _faults_of_number(seed: int, number: int) -> list[Fault]:
    from tritonlint.sweep.generate.chains import generate  # it imports torch

    return list(_faults_of(f"hunt-{seed}-{number}", generate(seed, number)))


def _faults_of(name: str, program: Composed) -> Iterator[Fault]:
    """Yield a shrunk program for each chain that fails. It runs in a worker."""
    while program.chains and (failure := examine(program)):
        if failure.kind == UNKNOWN:
            yield from _faults_of_halves(name, program, failure)
            return
        shrunk, failure = shrink(program, failure, _examine_if_valid)
        letters = [chain.letter for chain in shrunk.chains]
        yield Fault(name + "".join(letters), shrunk, failure)
        others = tuple(chain for chain in program.chains if chain.letter not in letters)
        program = msgspec.structs.replace(program, chains=others)


def _faults_of_halves(name: str, program: Composed, unknown: Failure) -> Iterator[Fault]:
    """Narrow a program that cannot be compared down to the chains that cannot, so that they hide no other's fault."""
    chains, middle = program.chains, len(program.chains) // 2
    if not middle:
        yield Fault(name + chains[0].letter, program, unknown)
        return
    for half in (chains[:middle], chains[middle:]):
        yield from _faults_of(name, msgspec.structs.replace(program, chains=half))


def _examine_if_valid(program: Composed) -> Failure | None:
    """Examine a program, unless shrinking has made it raise, or hang on rounding."""
    from tritonlint.sweep.generate import trial  # it imports torch

    return examine(program) if all(trial.tensors_of(chain) for chain in program.chains) else None
