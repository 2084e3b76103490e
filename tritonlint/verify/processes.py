"""Starts and ends the child processes in which input is executed."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from typing import Any


def environment_for(device: int) -> dict[str, str]:
    """Make the chosen GPU number 0, which generated wrappers name, and keep others visible behind it."""
    environment = dict(os.environ)
    if device:
        listed = environment.get("CUDA_VISIBLE_DEVICES")
        visible = [str(each) for each in range(device + 1)] if listed is None else listed.split(",")
        chosen = [visible.pop(device), *visible] if 0 <= device < len(visible) else []
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(chosen)
    return environment


def end(process: subprocess.Popen[Any]) -> None:
    """The process must lead a session of its own, so that the compilers that it started end too."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
