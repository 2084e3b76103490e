"""Starts capturing in a process, and tells all its descendants to do the same."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from tritonlint.capture import settings
from tritonlint.capture.settings import Capture

VARIABLE = "TRITONLINT_CAPTURE"
_BOOT_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")


def start(capture: Capture) -> None:
    """Capture in this process and in those that it starts from now on. Every hook is installed here, once."""
    settings.set_current(capture)
    os.environ.update(environment(capture, os.environ))
    if capture.gpu:
        from tritonlint.capture import no_gpu

        no_gpu.install()
    from tritonlint.capture import launches, mirror

    mirror.install()
    launches.install()
    if capture.coverage:
        from tritonlint.capture import compiled, templates

        compiled.install()
        templates.install()


def environment(capture: Capture, inherited: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make every Python process call `start(capture)` before its own code."""
    search_path = [entry for entry in inherited.get("PYTHONPATH", "").split(os.pathsep) if entry]
    if _BOOT_FOLDER not in search_path:
        search_path.insert(0, _BOOT_FOLDER)
    return {VARIABLE: json.dumps(capture._asdict()), "PYTHONPATH": os.pathsep.join(search_path)}


def resume() -> None:
    """Start what the parent process asked for."""
    fields = json.loads(os.environ[VARIABLE])
    start(Capture(**{**fields, "folders": tuple(fields["folders"])}))
