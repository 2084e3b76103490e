"""Pools of worker processes, on pebble. Unlike `concurrent.futures`, it survives a worker and can time a task.

`Workers` is for tritonlint's own analysis, and starts fast. `IsolatedWorkers` is for anything that imports torch:

    with IsolatedWorkers(prepare=import_torch, memory_bytes=8 * 2**30) as workers:
        try:
            result = workers.call(evaluate, graph, seconds=20)
        except WorkerLost as lost:
            ...  # it hung or died; the next call gets a new worker, which prepares again

A task is a function at the top level of a module. What it raises is raised again in the caller.
"""

from __future__ import annotations

import multiprocessing
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future
from concurrent.futures import TimeoutError as TaskTimeout
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

from tritonlint.processes import in_worker
from tritonlint.processes.signals import uninterrupted
from tritonlint.processes.spawning import IsolatingContext, SpawningContext

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Workers = TypeVar("_Workers", bound="Workers")
_LONGEST_LAST_WORDS = 200


class WorkerLost(Exception):
    """A task has no result, since its worker died or was stopped at the limit on time."""

    def __init__(self, *, status: int | None = None, seconds: float | None = None, last_words: str = "") -> None:
        self.status = status  # the exit status, or minus the signal; None if the task ran out of time
        if status is None:
            super().__init__(f"no answer within {seconds:g} s")
        else:
            super().__init__(f"the worker ended with status {status}" + (f": {last_words}" if last_words else ""))

    @property
    def cause(self) -> str:
        """How the worker died, such as "signal 9" or "status 1"."""
        assert self.status is not None
        return f"signal {-self.status}" if self.status < 0 else f"status {self.status}"


class Workers:
    """Processes that run tasks. They start with the first task, and end with the `with` block.

    With `memory_bytes`, an allocation that takes a worker's heap past that size fails, as a MemoryError in Python.
    Only Linux enforces it.
    """

    def __init__(self, count: int = 1, *, memory_bytes: int | None = None) -> None:
        self._count = count
        self._setup = in_worker.Setup(memory_bytes=memory_bytes)
        self._tasks_per_worker = 0  # no limit
        self._pool: ProcessPool | None = None

    def __enter__(self: _Workers) -> _Workers:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> ProcessPool:
        """Start the workers unless they are running, and return without waiting for them."""
        if self._pool is not None and not self._pool.active:  # a worker died between two tasks
            self.stop()
        if self._pool is None:
            self._pool = ProcessPool(self._count, self._tasks_per_worker, self._setup.apply, context=self._context())
            _ = self._pool.active  # pebble starts a pool when it is first asked this
        return self._pool

    def stop(self) -> None:
        """End the workers, whatever they are doing. A later task starts new ones."""
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()

    def call(self, task: Callable[..., _Result], *arguments: object, seconds: float | None = None) -> _Result:
        """Run one task and return its result. Raises WorkerLost."""
        [(_, result)] = self.map(in_worker.run, [partial(task, *arguments)], seconds=seconds)
        if isinstance(result, WorkerLost):
            raise result
        return result

    def map(
        self, task: Callable[[_Item], _Result], items: Sequence[_Item], *, seconds: float | None = None
    ) -> Iterator[tuple[_Item, _Result | WorkerLost]]:
        """Run a task on every item, starting in their order. Yield each item with its result as they finish."""
        waiting = list(items)
        may_try_again = True
        while waiting:
            pool = self.start()
            unfinished: dict[Future[Any], _Item] = {}
            # An exception inside the locks of a `Queue` or a `Future` can block pebble's threads, and so `stop`, for
            # ever. A `SimpleQueue` is safe to interrupt, which `as_completed` is not.
            finished: SimpleQueue[Future[Any]] = SimpleQueue()
            with uninterrupted():
                for item in waiting:
                    future: Future[Any] = pool.schedule(in_worker.run, [partial(task, item)], timeout=seconds)
                    future.add_done_callback(finished.put)
                    unfinished[future] = item
            while unfinished:
                future = finished.get()
                if isinstance(future.exception(), BrokenExecutor):
                    break
                yield unfinished.pop(future), self._result_of(future, seconds)
                may_try_again = True
            else:
                return
            # A worker died without a task, and pebble gives up. If that happens twice in a row, none can start.
            lost, waiting = self._died(*self._last_death()), list(unfinished.values())
            self.stop()
            if not may_try_again:
                yield from ((item, lost) for item in waiting)
                return
            may_try_again = False

    def _result_of(self, future: Future[Any], seconds: float | None) -> Any:
        try:
            return future.result()
        except TaskTimeout:
            if seconds is None:
                raise  # it is the task's own
            return WorkerLost(seconds=seconds)
        except ProcessExpired as error:
            return self._died(error.pid, error.exitcode)

    def _context(self) -> Any:
        """Forking spares the imports, but is safe only on Linux and before a second thread has started."""
        if sys.platform == "linux" and threading.active_count() == 1:
            return multiprocessing.get_context("fork")
        return SpawningContext()

    def _last_death(self) -> tuple[int | None, int]:
        return None, 1

    def _died(self, pid: int | None, status: int) -> WorkerLost:
        return WorkerLost(status=status)


class IsolatedWorkers(Workers):
    """Workers for code that may crash, hang, print, or start processes of its own.

    Each is a fresh interpreter that leads a process group, prints to a log, and keeps its temporary files and its
    Inductor cache in `folder`, which is removed at the end of the `with` block. It gets the further variables in
    `environment`, and calls `prepare` once, outside any task's limit on time. What `prepare` raises, every task raises.
    """

    def __init__(
        self,
        count: int = 1,
        *,
        prepare: Callable[[], object] | None = None,
        environment: Mapping[str, str] | None = None,
        memory_bytes: int | None = None,
        tasks_per_worker: int = 0,
    ) -> None:
        super().__init__(count)
        self._scratch = tempfile.TemporaryDirectory(prefix="tritonlint-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name)
        self._setup = in_worker.Setup(memory_bytes, self.folder, dict(environment or {}), prepare)
        self._tasks_per_worker = tasks_per_worker
        self._isolating = IsolatingContext()

    def __exit__(self, *_: object) -> None:
        with self._scratch:
            self.stop()

    def _context(self) -> Any:
        return self._isolating

    def _last_death(self) -> tuple[int | None, int]:
        for process in reversed(self._isolating.processes):
            if process.exitcode:
                return process.pid, process.exitcode
        return super()._last_death()

    def _died(self, pid: int | None, status: int) -> WorkerLost:
        log = in_worker.log_of(self.folder, pid)
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        return WorkerLost(status=status, last_words=lines[-1][:_LONGEST_LAST_WORDS] if lines else "")
