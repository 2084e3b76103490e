"""Worker processes. A worker that dies costs the file that it was on, which `concurrent.futures` cannot promise."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, as_completed
from functools import cache

from pebble import ProcessExpired, ProcessPool

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.engine.outcome import Part

_linter_of_worker = cache(FileLinter)


def _lint(options: Options, task: Task) -> list[Part]:
    return _linter_of_worker(options)(task)


def in_workers(tasks: Sequence[Task], options: Options) -> Iterator[tuple[Task, list[Part]]]:
    """Each task with its result, as they finish."""
    forks = sys.platform == "linux" and threading.active_count() == 1
    pool = ProcessPool(min(options.jobs, len(tasks)), context=multiprocessing.get_context("fork" if forks else "spawn"))
    # Large files go first, so that no worker is left alone with one.
    by_size = sorted(tasks, key=lambda task: -(os.path.isfile(task.path) and os.path.getsize(task.path)))
    try:
        futures: dict[Future[list[Part]], Task] = {pool.schedule(_lint, (options, task)): task for task in by_size}
        for future in as_completed(futures):
            task = futures[future]
            try:
                yield task, future.result()
            except (ProcessExpired, BrokenExecutor) as error:
                status = getattr(error, "exitcode", 1)
                cause = f"signal {-status}" if status < 0 else f"status {status}"
                reason = f"the worker that was analysing it died ({cause}); please report it with the file"
                yield task, [Part.lost(task.path, reason, failed=True)]
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()
