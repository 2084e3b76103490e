"""Worker processes. A worker that dies costs the file that it was on, which `concurrent.futures` cannot promise."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from .files import FileLinter, Task
from .options import Options
from .outcome import Part

_BATCH = 16
_BATCH_BYTES = 50_000


def _serve(connection: Connection, options: Options, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers itself
    for other in inherited:
        other.close()  # or the worker would outlive a parent that is killed
    linter = FileLinter(options)
    with suppress(EOFError, OSError):
        while True:
            for task in connection.recv():
                connection.send(linter(task))


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


class _Worker:
    def __init__(self, options: Options, others: list[Connection]) -> None:
        forks = sys.platform == "linux" and threading.active_count() == 1
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self.connection, theirs = context.Pipe()
        inherited = [*others, self.connection] if forks else []
        self.process = context.Process(target=_serve, args=(theirs, options, inherited), daemon=True)
        self.process.start()
        theirs.close()
        self.assigned: deque[int] = deque()

    def stop(self) -> None:
        self.connection.close()
        self.process.kill()
        self.process.join()


class Pool:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._workers: list[_Worker] = []

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, list[Part]]]:
        """Each task's position and result, as they finish."""
        sizes = [_size(task.path) for task in tasks]
        # Large files go first, so that no worker is left alone with one.
        waiting = deque(sorted(range(len(tasks)), key=lambda at: -sizes[at]))
        while waiting or any(worker.assigned for worker in self._workers):
            self._hand_out(tasks, sizes, waiting)
            busy = {worker.connection: worker for worker in self._workers if worker.assigned}
            for ready in wait(list(busy)):
                worker = busy[ready]
                at = worker.assigned.popleft()
                try:
                    result = worker.connection.recv()
                except (EOFError, OSError):
                    result = [Part.lost(tasks[at].path, self._bury(worker, waiting))]
                yield at, result

    def _hand_out(self, tasks: Sequence[Task], sizes: list[int], waiting: deque[int]) -> None:
        while len(self._workers) < min(self._options.jobs, len(waiting)):
            self._workers.append(_Worker(self._options, [worker.connection for worker in self._workers]))
        for worker in self._workers:
            if waiting and not worker.assigned:
                share, fitting = len(waiting) // (8 * self._options.jobs), _BATCH_BYTES // max(sizes[waiting[0]], 1)
                count = max(1, min(_BATCH, share, fitting))
                worker.assigned.extend(waiting.popleft() for _ in range(count))
                with suppress(OSError):  # a dead worker shows when it is read from
                    worker.connection.send([tasks[at] for at in worker.assigned])

    def _bury(self, worker: _Worker, waiting: deque[int]) -> str:
        self._workers.remove(worker)
        waiting.extendleft(reversed(worker.assigned))
        worker.process.join(1)
        status = worker.process.exitcode
        worker.stop()
        cause = f"signal {-status}" if status and status < 0 else f"status {status}"
        return f"the worker that was analysing it died ({cause}); please report it with the file"
