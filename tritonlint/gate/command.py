"""Run a command with its own Inductor cache, and outlive it however it ends."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence

from tritonlint.capture import settings, startup

_STANDARD_ERROR = 2


def run_with_cache(command: Sequence[str], cache: str, *, gpu: str | None, keep_stdout_clean: bool) -> int:
    """The exit status, or minus the signal that ended it. Raises OSError if the command cannot be started."""
    cache = os.path.abspath(cache)
    outer = settings.current()  # we may ourselves run under a capture
    capture = outer._replace(folders=(*outer.folders, cache), gpu=gpu or outer.gpu)
    environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": cache, **startup.environment(capture, os.environ)}
    stdout = _STANDARD_ERROR if keep_stdout_clean else None
    started: list[subprocess.Popen[bytes]] = []
    with _signals_passed_to(started):
        started.append(subprocess.Popen(command, env=environment, stdout=stdout))
        return started[0].wait()


def describe_ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    try:
        return f"was killed by {signal.Signals(-status).name}"
    except ValueError:
        return f"was killed by signal {-status}"


@contextlib.contextmanager
def _signals_passed_to(processes: Sequence[subprocess.Popen[bytes]]) -> Iterator[None]:
    def pass_on(number: int, _frame: object) -> None:
        # A second interrupt would cut the command's own clean-up short.
        if number != signal.SIGINT or not _terminal_interrupts_us():
            for process in processes:
                process.send_signal(number)

    with contextlib.ExitStack() as restore:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                restore.callback(signal.signal, number, signal.signal(number, pass_on))
        yield


def _terminal_interrupts_us() -> bool:
    """Ctrl-C goes to the whole foreground process group, which includes the command."""
    if os.name != "posix":
        return True
    for descriptor in (0, 1, 2):
        with contextlib.suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
