"""Makes a finding of each launch that the mock GPU stopped at an access outside its storage.

The analysis finds nearly all of these too, and says more about them. What it cannot follow is left for here: an index
that is computed from floats, or one in a tensor that a generated kernel loads.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import msgspec

from tritonlint.engine.findings import is_ignored
from tritonlint.results import Finding, Place

_RULE = "out-of-bounds"
_HELP = "Mask the access, or check the values that its index is made of before the launch."


class StoppedLaunch(msgspec.Struct, frozen=True):
    """The access at which a launch stopped."""

    kernel: str
    path: str
    line: int
    column: int
    lines: tuple[str, ...]  # those of its statement
    line_above: str
    message: str
    is_load: bool
    user_source: str | None = None


def findings_of(launches: Iterable[StoppedLaunch], known: Sequence[Finding]) -> list[Finding]:
    """Leave out the kernels in which the analysis has found a fault, since that is where to start."""
    faulty = [finding.kernel or "" for finding in known if finding.severity == "error" or finding.rule == _RULE]
    # Inductor numbers the name of a user's kernel.
    names = {*faulty, *(name.rstrip("0123456789").removesuffix("_") for name in faulty)}
    by_place = {
        (launch.path, launch.line): launch
        for launch in launches
        if launch.kernel not in names and launch.lines and not is_ignored(_RULE, launch.lines, launch.line_above)
    }
    return [_finding(launch) for launch in by_place.values()]


def _finding(launch: StoppedLaunch) -> Finding:
    source = launch.lines[0]
    return Finding(
        rule=_RULE,
        severity="error",
        path=launch.path,
        place=Place(launch.line, launch.column, launch.line, len(source) + 1, "the launch stopped here", source),
        kernel=launch.kernel,
        message=f"{launch.message} (seen on the mock GPU)",
        help=_HELP,
        user_source=launch.user_source,
        consequence="wrong-numbers" if launch.is_load else "corrupted-memory",
    )
