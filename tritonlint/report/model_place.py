"""Where a finding's line of the model is in the repository, for the formats that annotate files."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tritonlint.readers.sources.files import open_regular
from tritonlint.results import Finding

_USER_SOURCE = re.compile(r"(.+?):([1-9]\d{0,8})(?:: (.*))?", re.DOTALL)


class ModelPlace(NamedTuple):
    path: str
    line: int


def recorded_place(finding: Finding) -> ModelPlace | None:
    """As the machine that compiled it named it."""
    found = _USER_SOURCE.fullmatch(finding.user_source or "")
    return ModelPlace(found[1], int(found[2])) if found else None


def place_in_repository(finding: Finding) -> ModelPlace | None:
    """Below the working directory. The checkout may have moved, so any tail of the path that has the code will do."""
    found = _USER_SOURCE.fullmatch(finding.user_source or "")
    names = [name for name in re.split(r"[/\\]", found[1]) if name not in ("", ".")] if found else []
    if not found or not found[3] or {"..", "site-packages", "dist-packages"} & set(names):
        return None
    line = int(found[2])
    paths = ("/".join(names[start:]) for start in range(len(names)))
    return next((ModelPlace(path, line) for path in paths if _holds(path, line, found[3])), None)


def _holds(path: str, line: int, code: str) -> bool:
    with suppress(OSError, ValueError), open_regular(os.path.join(os.curdir, path)) as file:
        return next(islice(file, line - 1, None), b"").decode(errors="replace").strip().startswith(code)
    return False
