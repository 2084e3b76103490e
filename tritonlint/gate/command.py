"""Runs the command of `tritonlint run` with an Inductor cache of its own."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tritonlint.capture import settings, startup
from tritonlint.processes.commands import run_in_foreground

_STANDARD_ERROR = 2


def run_with_cache(
    command: Sequence[str], cache: str, *, gpu: str | None, values: bool, keep_stdout_clean: bool
) -> int:
    """Return the exit status, or minus the signal that ended it. Raises OSError if the command cannot be started."""
    cache = os.path.abspath(cache)
    outer = settings.current()  # we may ourselves run under a capture
    capture = outer._replace(
        folders=(*outer.folders, cache), gpu=gpu or outer.gpu, coverage=True, values=values or outer.values
    )
    environment = {"TORCHINDUCTOR_CACHE_DIR": cache, **startup.environment(capture, os.environ)}
    return run_in_foreground(command, environment, _STANDARD_ERROR if keep_stdout_clean else None)
