"""Turns the signals that ask a process to stop into an exception, and keeps that exception from being lost."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
Handler = Callable[[int, FrameType | None], object]


class Stopped(KeyboardInterrupt):
    """A signal asked the process to stop."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_status = 128 + number  # as a shell reports a process that the signal killed


@contextmanager
def handled_by(handler: Handler, numbers: Iterable[int]) -> Iterator[None]:
    """Handle these signals for the length of a block. Python allows that in the main thread alone."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Raise `Stopped` at a stop signal. One that is ignored, as under nohup, stays ignored."""
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    with handled_by(_raise_stopped, [number for number in STOP_SIGNALS if signal.getsignal(number) in defaults]):
        yield


def _raise_stopped(number: int, _frame: FrameType | None) -> None:
    # `timeout` sends its signal twice, and the second must not cut the clean-up short.
    error = sys.exc_info()[1]
    while error is not None:
        if isinstance(error, Stopped):
            return
        error = error.__context__
    raise Stopped(number)


def _raising_handlers() -> dict[int, Handler]:
    """Return the stop signals that now raise an exception, each with its handler."""
    raising: dict[int, Handler] = {}
    for number in STOP_SIGNALS:
        handler = signal.getsignal(number)
        if callable(handler) and handler in (signal.default_int_handler, _raise_stopped):
            raising[number] = handler
    return raising


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off a stop signal's exception until the end of a block."""
    received: list[int] = []
    try:
        with handled_by(lambda number, _: received.append(number), _raising_handlers()):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise a stop signal's exception again at the end of a block.

    Python drops an exception that is raised in a finaliser, and ctypes, which z3 uses, turns it into another. The
    analysis would then go on, and its result would be cached.
    """
    raising = _raising_handlers()
    if not raising or threading.current_thread() is not threading.main_thread():
        yield
        return
    raised: list[KeyboardInterrupt] = []

    def remember(number: int, frame: FrameType | None) -> None:
        try:
            raising[number](number, frame)
        except KeyboardInterrupt as stop:
            raised.append(stop)
            raise

    complain = sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if raised else complain(dropped)
    try:
        with handled_by(remember, raising):
            yield
    finally:
        sys.unraisablehook = complain
        if raised:
            raise raised[0]
