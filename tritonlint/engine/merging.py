"""Decides which issues of a program are one finding, and counts how often each finding's fault shows.

A kernel that is launched in twelve layers has its overrun at each of them. The first makes the finding, and the others
raise its count to twelve. A thirteenth launch whose buffer is far shorter needs a fix of its own, so it is a finding of
its own, which *follows* the first.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.kernels import Kernel
from tritonlint.places import Site
from tritonlint.results import Severity
from tritonlint.rules.base.issue import Issue, outranks


@dataclass
class _Merged:
    """What has gone into one finding."""

    severity: Severity
    counts: dict[tuple[Launch | None, Site], int] = field(default_factory=dict)
    total: int = 0
    # The finding that takes a later issue of the same root cause, by that issue's launch or by its message.
    takers: dict[Launch | str | None, int] = field(default_factory=dict)


class Merger:
    """Findings are known by their position, in the order in which they were added."""

    def __init__(self) -> None:
        self._merged: list[_Merged] = []
        self._by_cause: dict[object, int] = {}

    def position_of(
        self, issue: Issue, site: Site, kernel: Kernel | None, launch: Launch | None, allocation: Site | None
    ) -> tuple[int, int | None]:
        """Return the position of an issue's finding, and of the one that it follows.

        A position past the last means a new finding, which the caller must `add`.
        """
        causes, new = _causes(issue, site, kernel, allocation), len(self._merged)
        first = next((self._by_cause[cause] for cause in causes if cause in self._by_cause), None)
        if first is None or outranks(issue.severity, self._merged[first].severity):
            self._by_cause.update(dict.fromkeys(causes, new))
            return new, None
        takers = self._merged[first].takers
        if not _lies_in_arguments(issue):
            return first, None
        # The configs of a tuner give one launch several messages.
        position = takers.get(launch, takers.get(issue.message, new))
        takers[launch] = takers[issue.message] = position
        return position, first

    def add(self, severity: Severity, message: str, launch: Launch | None) -> None:
        position = len(self._merged)
        self._merged.append(_Merged(severity, takers={launch: position, message: position}))

    def count(self, position: int, issue: Issue, site: Site, launch: Launch | None) -> int:
        """Count an issue for its finding, and return that finding's count."""
        merged = self._merged[position]
        more = max(1 + len(issue.repeats) - merged.counts.setdefault((launch, site), 0), 0)
        merged.counts[launch, site] += more
        merged.total += more
        return merged.total


def _causes(issue: Issue, site: Site, kernel: Kernel | None, allocation: Site | None) -> list[object]:
    """List an issue's root causes. Issues that share any of them belong together."""
    if issue.cause:
        return [(issue.rule, issue.cause)]
    causes: list[object] = [(issue.rule, site if issue.site else (kernel, issue.parameter))]
    if allocation and issue.blames_buffer:
        causes.append((issue.rule, kernel, allocation))
    return causes


def _lies_in_arguments(issue: Issue) -> bool:
    """Whether it is an error that what the launch passes may cause, and not the kernel's text alone."""
    return issue.severity == "error" and not issue.cause and (issue.blames_buffer or issue.site is None)
