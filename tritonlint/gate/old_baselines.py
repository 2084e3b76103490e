"""The first release folded some findings of several kernels into one, so its baselines list only that one.

Such a baseline goes on hiding the others, where they are the same fault. The rules named here are frozen with it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tritonlint.results import Finding

_CACHED_MODULE = re.compile(r"(.*)\b\w\w[/\\]c\w{51}\.py")


def not_folded(new: Sequence[Finding], known: Sequence[Finding]) -> list[Finding]:
    by_cause = defaultdict[object, list[Finding]](list)
    for finding in known:
        for cause in _causes(finding, as_candidate=True):
            by_cause[cause].append(finding)
    return [
        finding
        for finding in new
        if not any(
            _covers(first, finding)
            for cause in _causes(finding, as_candidate=not _launches(finding))
            for first in by_cause[cause]
        )
    ]


def _launches(finding: Finding) -> list[int]:
    return [place.line for place in (finding.place, *finding.related) if ".run(" in place.source]


def _causes(finding: Finding, *, as_candidate: bool) -> Iterator[object]:
    if finding.rule in ("out-of-bounds", "signature-type"):  # one buffer
        last_launch = max(_launches(finding), default=0)
        for place in finding.related:
            if place.line < last_launch and re.search(r"empty|assert_|reinterpret|alloc|strided", place.source):
                yield finding.path, finding.rule, place.line, place.column
    if finding.rule == "device-guard":
        yield finding.path, finding.rule, finding.message
    # A template in a wrapper, and the autotuning candidates that lost to it.
    if as_candidate and (cached := _CACHED_MODULE.fullmatch(finding.path)):
        yield cached[1], finding.rule, finding.place.source.strip(), finding.place.label


def _covers(first: Finding, other: Finding) -> bool:
    """An overrun that reaches further than the known one is a fault of its own."""
    if (first.severity, other.severity) == ("warning", "error"):
        return False
    return _overrun(other) <= _overrun(first)


def _overrun(finding: Finding) -> int:
    witness = finding.witness or {}
    offset, first, end = (witness.get(key) for key in ("offset", "first", "end"))
    if not (isinstance(offset, int) and isinstance(first, int) and isinstance(end, int)):
        return 0
    low, high = (bound if isinstance(bound := witness.get(key), int) else offset for key in ("low", "high"))
    return max(first - low, high + 1 - end)
