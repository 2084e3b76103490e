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
    """How many occurrences there are of each fingerprint and severity."""

    is_folded = False  # whether they come from a baseline of the kind that old_baselines.py describes


@dataclass(frozen=True)
class Occurrence:
    """One fault in one kernel, with a finding for each copy of the code."""

    fingerprint: str
    copies: list[Finding]

    @property
    def finding(self) -> Finding:
        return self.copies[0]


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
    return Counts((occurrence.fingerprint, occurrence.finding.severity) for occurrence in found)


def not_covered(found: Sequence[Occurrence], known: Counts) -> list[Occurrence]:
    """A known error covers an error or, failing that, a warning. A known warning covers only a warning."""
    left = known.copy()
    uncovered = list(found)
    for severity, known_as in (("error", "error"), ("warning", "warning"), ("warning", "error")):
        still_uncovered = []
        for occurrence in uncovered:
            if occurrence.finding.severity == severity and left[occurrence.fingerprint, known_as] > 0:
                left[occurrence.fingerprint, known_as] -= 1
            else:
                still_uncovered.append(occurrence)
        uncovered = still_uncovered
    return uncovered
