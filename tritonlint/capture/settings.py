"""Holds what this process captures. `startup` sets it, and the hooks read it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple


class Capture(NamedTuple):
    """The settings of a capture. They travel to child processes as JSON."""

    folders: tuple[str, ...] = ()  # absolute; each receives all that Inductor compiles, laid out as its cache
    gpu: str | None = None  # the GPU to mock, or None for the machine's own
    coverage: bool = False  # whether to note what Dynamo compiles and what it leaves to eager mode
    values: bool = False  # whether to compare each compiled call with eager mode; it needs `coverage`


class _Thread(threading.local):
    is_paused = False


_current = Capture()
_thread = _Thread()


def current() -> Capture:
    """Return this process's settings. Hooks ask at each event, since a test runner or a sweep changes the folders."""
    return Capture(gpu=_current.gpu) if _thread.is_paused else _current


def set_current(capture: Capture) -> None:
    global _current
    _current = capture


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Capture nothing of what this thread compiles or launches, since that is tritonlint's own work."""
    was_paused, _thread.is_paused = _thread.is_paused, True
    try:
        yield
    finally:
        _thread.is_paused = was_paused
