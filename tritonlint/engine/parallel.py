"""Lints files in worker processes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.engine.parts import Part
from tritonlint.processes.workers import WorkerLost, Workers

# A worker keeps one linter, and with it what it has learnt about the kernels in earlier files.
_linter_of_worker = cache(FileLinter)


def lint_in_workers(tasks: Sequence[Task], options: Options) -> Iterator[tuple[Task, list[Part]]]:
    """Yield each task with its result, as they finish."""
    # Large files go first, so that no worker is left alone with one at the end.
    largest_first = sorted(tasks, key=_file_size, reverse=True)
    with Workers(min(options.jobs, len(tasks))) as workers:
        for task, result in workers.map(partial(_lint, options), largest_first):
            if isinstance(result, WorkerLost):
                reason = f"the worker that was analysing it died ({result.cause}); please report it with the file"
                result = [Part.lost(task.path, reason, failed=True)]
            yield task, result


def _lint(options: Options, task: Task) -> list[Part]:
    return _linter_of_worker(options)(task)


def _file_size(task: Task) -> int:
    return os.path.getsize(task.path) if os.path.isfile(task.path) else 0
