"""Finds a finding's line of the model in the repository, for the formats that annotate files."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tritonlint.readers.sources.files import open_regular
from tritonlint.results import Finding

_USER_SOURCE = re.compile(r"(.+?):([1-9]\d{0,8})(?:: (.*))?", re.DOTALL)  # PATH:LINE, or PATH:LINE: CODE


class ModelPlace(NamedTuple):
    path: str
    line: int


def recorded_place(finding: Finding) -> ModelPlace | None:
    """Return the model's line under the path that it had on the machine which compiled it."""
    found = _USER_SOURCE.fullmatch(finding.user_source or "")
    return ModelPlace(found[1], int(found[2])) if found else None


def place_in_repository(finding: Finding) -> ModelPlace | None:
    """Return the model's line under a path below the working directory, or None if it is not there.

    The checkout may have moved, so any tail of the recorded path will do, if that file has the same code on that line.
    """
    found = _USER_SOURCE.fullmatch(finding.user_source or "")
    if not found or not found[3]:
        return None
    recorded_path, line, code = found[1], int(found[2]), found[3]
    names = [name for name in re.split(r"[/\\]", recorded_path) if name not in ("", ".")]
    if {"..", "site-packages", "dist-packages"} & set(names):
        return None
    tails = ("/".join(names[start:]) for start in range(len(names)))
    return next((ModelPlace(path, line) for path in tails if _has_code(path, line, code)), None)


def _has_code(path: str, line: int, code: str) -> bool:
    with suppress(OSError, ValueError), open_regular(os.path.join(os.curdir, path)) as file:
        return next(islice(file, line - 1, None), b"").decode(errors="replace").strip().startswith(code)
    return False
