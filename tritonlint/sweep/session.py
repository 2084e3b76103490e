"""Brings a sweep's folder up to date: compiles, in worker processes, each program that it does not hold yet."""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import os
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tritonlint.processes.workers import IsolatedWorkers, WorkerLost
from tritonlint.results import InputError
from tritonlint.sweep import folder, inductor_source, worker
from tritonlint.sweep.compiler import Compiler, torch_folder
from tritonlint.sweep.folder import LOCK_FILE, PROGRAM_FILE, SOURCE_FILE, SWEEP_FILE, ProgramRecord
from tritonlint.sweep.programs import SweepProgram

_PROGRAMS_PER_WORKER = 300  # torch keeps a little of every graph


@contextmanager
def opened(root: Path, compiler: Compiler, *, values: bool) -> Iterator[Sweep]:
    """Open a sweep's folder, new or resumed, and keep other sweeps out of it.

    Raises InputError if it is in use, or holds anything else.
    """
    root.mkdir(parents=True, exist_ok=True)
    names = set(os.listdir(root))
    if SWEEP_FILE not in names and names - {LOCK_FILE, f".{SWEEP_FILE}"}:
        raise InputError(f"{root} is not empty, and holds no sweep to resume")
    with open(root / LOCK_FILE, "a") as lock:  # the system releases it however this process ends
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another sweep is using {root}: wait for it, or give this one another --out") from None
        earlier = folder.read(root / SWEEP_FILE, Compiler)
        if earlier and earlier != compiler and any(root.glob("*/*/*")):  # and it holds compiled code
            changed = next(key for key in compiler.__struct_fields__ if getattr(earlier, key) != getattr(compiler, key))
            what = "torch's source files" if changed == "sources" else f"the {changed}"
            raise InputError(f"{what} changed since the sweep in {root}: remove that folder, or use another")
        folder.write(root / SWEEP_FILE, compiler)
        folder.write(root / SOURCE_FILE, inductor_source.packed(inductor_source.snapshot_of(torch_folder())))
        yield Sweep(root, compiler, values)


class Sweep:
    """A sweep's folder, which `opened` has locked."""

    def __init__(self, root: Path, compiler: Compiler, values: bool) -> None:
        self.root, self.compiler = root, compiler
        self.values = values  # whether its programs are compared with eager mode

    def enter(self, programs: Sequence[SweepProgram]) -> list[SweepProgram]:
        """Return the programs that are still to compile.

        Each is recorded as not run, so that an interrupted sweep cannot pass for a whole one.
        """
        pending = []
        for program in programs:
            record, place = self._blank_record(program), self.root / program.name
            if not _is_compiled(place, record.digest):
                shutil.rmtree(place, ignore_errors=True)
                place.mkdir()
                folder.write(place / PROGRAM_FILE, record)
                pending.append(program)
        return pending

    def compile(self, programs: Sequence[SweepProgram], jobs: int, timeout: float) -> Generator[ProgramRecord]:
        """Compile the programs, and yield each one's record as it finishes."""
        # A user's file may patch torch, so its workers go on to nothing else. The shipped programs come first.
        first_file = next((program.file for program in programs if program.file), None)
        for _, group in itertools.groupby(programs, key=lambda program: program.file or first_file):
            with closing(self._in_workers(list(group), jobs, timeout)) as endings:
                for program, ending in endings:
                    yield self.record(program, ending)

    def record(self, program: SweepProgram, ending: worker.Ending) -> ProgramRecord:
        """Write down how a program has ended."""
        place = self.root / program.name
        contents = folder.digest_of_wrappers(place, ending.graphs)
        record = replace(self._blank_record(program), **ending._asdict(), contents=contents)
        folder.write(place / PROGRAM_FILE, record)
        return record

    def workers(self, count: int) -> IsolatedWorkers:
        """Return workers that compile as this sweep does."""
        # Inductor's text can follow the order of a set of strings. Python reads this as it starts, so it is inherited.
        os.environ.setdefault("PYTHONHASHSEED", "0")
        prepare = partial(worker.prepare, self.compiler.gpu, self.compiler.config, self.values)
        return IsolatedWorkers(count, prepare=prepare, tasks_per_worker=_PROGRAMS_PER_WORKER)

    def _in_workers(
        self, programs: list[SweepProgram], jobs: int, timeout: float
    ) -> Generator[tuple[SweepProgram, worker.Ending]]:
        task = partial(worker.compile_program, root=self.root.absolute())
        with self.workers(min(jobs, len(programs))) as workers:
            for program, result in workers.map(task, programs, seconds=timeout):
                yield program, ending_of(result, timeout)

    def _blank_record(self, program: SweepProgram) -> ProgramRecord:
        settings = [f"torch._inductor.config.{key} = {value}" for key, value in self.compiler.config.items()]
        preamble = ["import torch._inductor.config", *settings] if settings else []
        reproducer = "\n".join([*preamble, program.excerpt or program.source]).strip()
        return ProgramRecord(program.name, hashlib.sha256(program.source.encode()).hexdigest(), reproducer)


def _is_compiled(place: Path, digest: str) -> bool:
    """Whether a program's folder still holds all that the program with this digest compiled to."""
    try:
        record = folder.read(place / PROGRAM_FILE, ProgramRecord)
    except InputError:  # a damaged record costs only its program
        return False
    if record is None or record.failure or record.digest != digest or folder.lost_wrapper(place, record):
        return False
    return record.contents in (None, folder.digest_of_wrappers(place, record.graphs))


def ending_of(result: worker.Ending | WorkerLost, timeout: float) -> worker.Ending:
    if not isinstance(result, WorkerLost):
        return result
    if result.status is None:
        return worker.Ending(failure=f"hung: it was stopped after {timeout:g} s")
    return worker.Ending(failure=f"crashed: its process ended with {result.cause}")
