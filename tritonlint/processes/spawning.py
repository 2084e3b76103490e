"""Two variants of multiprocessing's "spawn" start method, with which pebble starts workers."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

from tritonlint.processes.commands import kill_group


class _FreshInterpreter(SpawnProcess):
    def start(self) -> None:
        # multiprocessing runs the main module again in the child, and that may be a script of the user's.
        main = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main


class _GroupLeader(_FreshInterpreter):
    """A worker whose own children end with it, however it ends."""

    def run(self) -> None:
        if hasattr(os, "setsid"):
            os.setsid()
            threading.Thread(target=_end_with_parent, daemon=True).start()
        super().run()

    def terminate(self) -> None:
        """pebble calls this at a task's limit on time, and when the pool stops."""
        if self.is_alive() and self.pid:
            kill_group(self.pid)
            self.kill()

    def is_alive(self) -> bool:
        """pebble asks this ten times a second, until the answer is no."""
        is_alive = super().is_alive()
        if not is_alive and self.pid:
            kill_group(self.pid)
        return is_alive


def _end_with_parent() -> None:
    """A signal to the parent's process group does not reach this one, and SIGKILL leaves the parent no time."""
    if parent := multiprocessing.parent_process():
        parent.join()
        kill_group(os.getpid())


class SpawningContext(SpawnContext):
    Process = _FreshInterpreter


class IsolatingContext(SpawnContext):
    def __init__(self) -> None:
        self.processes: list[SpawnProcess] = []  # all that it has made, the newest last

    def Process(self, **options: Any) -> SpawnProcess:  # type: ignore[override]
        self.processes.append(_GroupLeader(**options))
        return self.processes[-1]
