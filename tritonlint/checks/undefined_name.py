"""undefined-name in a wrapper. The kernel's side of the rule is in refusals.py."""

from __future__ import annotations

from ..wrapper.values import Trace
from .issue import Issue


def check(trace: Trace) -> list[Issue]:
    """Only the first: the wrapper raises there."""
    if not trace.name_faults:
        return []
    name, site, deleted_at = trace.name_faults[0]
    issue = Issue(
        "undefined-name",
        "error",
        site,
        "used here",
        f"`{name}` is used after it was deleted" if deleted_at else f"`{name}` is not defined in the wrapper",
        "The buffer is freed too early; move its `del` after this line."
        if deleted_at
        else "Bind the name before this line.",
        evidence={"kind": "wrapper-name", "detail": {"name": name}},
    )
    if deleted_at:
        issue.also(deleted_at, "deleted here")
    for later in trace.name_faults[1:]:
        issue.also(later.site, f"`{later.name}` is undefined here too")
    return [issue]
