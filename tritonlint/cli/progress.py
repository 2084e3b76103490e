"""A progress bar on stderr, for long runs on a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
    bar: Progress | None = None  # made late, so that a short run never imports rich
    next_draw = time.monotonic() + _QUIET_SECONDS

    def advance(done: int, total: int) -> None:
        nonlocal bar, next_draw
        # Whoever reports before the first step expects a long one, so the bar is shown at once.
        if (done and time.monotonic() < next_draw) or done >= total:
            return
        from rich.console import Console
        from rich.progress import Progress

        if bar is None:  # without a drawing thread, which is not safe in a process that forks workers
            bar = Progress(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
            stack.enter_context(bar)
            bar.add_task(activity)
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)
        next_draw = time.monotonic() + _REDRAW_SECONDS

    with ExitStack() as stack:
        yield advance
