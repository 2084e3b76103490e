"""Runs a program: a tool of our own choice with a limit on time, or the user's command in the foreground."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tritonlint.processes.signals import STOP_SIGNALS, handled_by


def run_timed(
    command: Sequence[str], seconds: float, environment: Mapping[str, str], stderr: int = subprocess.PIPE
) -> subprocess.CompletedProcess[str]:
    """Run a program with these further variables, and capture its output. Raises `subprocess.TimeoutExpired`.

    Unlike `subprocess.run`, this also ends the processes that the program started.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**os.environ, **environment},
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        finally:
            kill_group(process.pid)
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def kill_group(leader: int) -> None:
    """Kill what is left of the process group that this process leads. Windows has no such groups."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def run_in_foreground(command: Sequence[str], environment: Mapping[str, str], stdout: int | None) -> int:
    """Run a program with these further variables. A stop signal goes to the program, and this process outlives it.

    Returns the exit status, or minus the signal that ended it. Raises OSError if the program cannot be started.
    """
    process: subprocess.Popen[bytes] | None = None
    early: list[int] = []  # the signals that came while it was being started

    def pass_on(number: int, _frame: object) -> None:
        # A second interrupt would cut the program's own clean-up short.
        has_got_it = number == signal.SIGINT and _terminal_interrupts_us()
        if process is None:
            early.append(number)
        elif not has_got_it:
            process.send_signal(number)

    not_ignored = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    with handled_by(pass_on, not_ignored):
        process = subprocess.Popen(command, env={**os.environ, **environment}, stdout=stdout)
        for number in early:
            process.send_signal(number)
        return process.wait()


def _terminal_interrupts_us() -> bool:
    """Whether we are in the terminal's foreground process group, all of which gets a Ctrl-C."""
    if os.name != "posix":
        return True
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def describe_ending(status: int) -> str:
    """Say how a process ended, as in "exited with status 1" or "was killed by SIGSEGV"."""
    if status >= 0:
        return f"exited with status {status}"
    try:
        return f"was killed by {signal.Signals(-status).name}"
    except ValueError:
        return f"was killed by signal {-status}"
