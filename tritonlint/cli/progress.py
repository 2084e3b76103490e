"""A progress bar on stderr, for long runs on a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tritonlint.cli.streams import is_terminal

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(activity: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a function to call with (done, total), or None if nobody is watching."""
    if not is_terminal(sys.stderr):
        yield None
        return
    bar: Progress | None = None
    next_draw = time.monotonic() + _QUIET_SECONDS

    def advance(done: int, total: int) -> None:
        nonlocal bar, next_draw
        if time.monotonic() < next_draw or (bar is None and done >= total):
            return
        if bar is None:
            bar = _new_bar()
            bar.add_task(activity, completed=done, total=total)
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)
        next_draw = time.monotonic() + _REDRAW_SECONDS

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()


def _new_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    return Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,  # a drawing thread is not safe in a process that forks workers
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
