"""The side of a pool that runs in its workers: setting a worker up, and running a task."""

from __future__ import annotations

import faulthandler
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")
_SECONDS_TO_PREPARE = 300

# pebble cannot report what an initializer raises, so it is kept for the tasks to raise.
_failure_to_prepare: Exception | None = None


@dataclass(frozen=True)
class Setup:
    """What a worker does before its first task. Only an isolated worker has a folder."""

    memory_bytes: int | None = None
    folder: Path | None = None
    environment: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] | None = None

    def apply(self) -> None:
        os.environ.update(self.environment)
        if self.folder:
            _move_into(self.folder)
        if self.prepare:
            _prepare(self.prepare)
        if self.memory_bytes:
            import resource

            # Not RLIMIT_AS, since CUDA and thread pools reserve far more addresses than they use.
            resource.setrlimit(resource.RLIMIT_DATA, (self.memory_bytes, self.memory_bytes))


def log_of(folder: Path, pid: int | None) -> Path:
    return folder / f"worker-{pid}.log"


def _move_into(folder: Path) -> None:
    """The terminal belongs to the report. And a worker may be killed, so the parent removes its temporary files."""
    with open(os.devnull) as nothing, log_of(folder, os.getpid()).open("w") as log:
        os.dup2(nothing.fileno(), 0)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder)  # the user's cache may be the input


def _prepare(prepare: Callable[[], object]) -> None:
    global _failure_to_prepare
    faulthandler.dump_traceback_later(_SECONDS_TO_PREPARE, exit=True, file=2)  # a broken driver can hang an import
    try:
        prepare()
    except Exception as error:
        _failure_to_prepare = error
    faulthandler.cancel_dump_traceback_later()


def run(task: Callable[[], _Result]) -> _Result:
    if _failure_to_prepare:
        raise _failure_to_prepare
    return task()
