"""Counts findings, taking the copies of one wrapper as one, and finds those that a known count does not cover."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tritonlint.gate.fingerprint import fingerprint
from tritonlint.results import Finding

_POSITION_OR_DEVICE = re.compile(r"\b(lines? |cuda:|(?:raw_)?stream|(?:_DeviceGuard|device|get_\w+_stream)\()\d+")


class Counts(Counter[tuple[str, str]]):
    """How often the faults of each fingerprint and severity show."""

    # Baselines of earlier releases count less, as old_baselines.py describes.
    per_kernel = True
    per_launch = True


@dataclass(frozen=True)
class Occurrence:
    """One fault in one kernel, with a finding for each copy of the code."""

    fingerprint: str
    copies: list[Finding]

    @property
    def finding(self) -> Finding:
        return self.copies[0]

    @property
    def count(self) -> int:
        return max(copy.count for copy in self.copies)


def occurrences(findings: Iterable[Finding]) -> list[Occurrence]:
    """Group the copies of each fault. Ranks, cache hits and debug folders repeat a wrapper, which is no worse."""
    found: dict[tuple[object, ...], Occurrence] = {}
    for finding in findings:
        name = fingerprint(finding)
        key = (name, finding.severity, finding.kernel, finding.program, _surroundings(finding))
        found.setdefault(key, Occurrence(name, [])).copies.append(finding)
    return list(found.values())


def _surroundings(finding: Finding) -> str:
    """Return what tells two kernels apart when their wrappers gave them the same name."""
    kernel = (finding.evidence or {}).get("scene", {}).get("kernel", {})
    lines = (place.source.strip() for place in (finding.place, *finding.related))
    return _POSITION_OR_DEVICE.sub(r"\1", "\n".join((finding.message, *lines, kernel.get("source") or "")))


def count(found: Iterable[Occurrence]) -> Counts:
    counts = Counts()
    for occurrence in found:
        counts[occurrence.fingerprint, occurrence.finding.severity] += occurrence.count
    return counts


def not_covered(found: Sequence[Occurrence], known: Counts) -> list[Occurrence]:
    """A known error covers an error or, failing that, a warning. A known warning covers only a warning."""
    left = known.copy()
    uncovered = list(found)
    for severity, known_as in (("error", "error"), ("warning", "warning"), ("warning", "error")):
        still_uncovered = []
        for occurrence in uncovered:
            needed = occurrence.count if known.per_launch else 1
            if occurrence.finding.severity == severity and left[occurrence.fingerprint, known_as] >= needed:
                left[occurrence.fingerprint, known_as] -= needed
            else:
                still_uncovered.append(occurrence)
        uncovered = still_uncovered
    return uncovered
