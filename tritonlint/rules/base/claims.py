"""Every claim ends in a verdict, which is counted."""

from __future__ import annotations

from enum import IntEnum, auto
from typing import NamedTuple

from tritonlint.analysis.dataflow.history import Use
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.search import Outcome, Proved, Undecided
from tritonlint.core.graph.events import Event, Merge, Return
from tritonlint.places import Site
from tritonlint.rules.base.issue import Issue


class Standing(IntEnum):
    """The worst first."""

    VIOLATED = auto()
    UNKNOWN = auto()
    PROVED_AT_EXAMPLE = auto()
    PROVED = auto()


class Verdict(NamedTuple):
    standing: Standing
    reason: str
    kind: str
    pointer: str | None


class Claim(NamedTuple):
    """Those with the same rule, event, site and subject are one, and the worst verdict stands."""

    rule: str
    event: Event
    site: Site
    verdict: Verdict
    subject: object = None


class Accusation(NamedTuple):
    issue: Issue
    event: Event


def worse(a: Verdict | None, b: Verdict) -> Verdict:
    return a if a and a.standing <= b.standing else b


def verdict_of(outcome: Outcome, access: MemoryAccess | None) -> Verdict:
    kind, pointer = (access.kind, access.pointer.param if access.pointer else None) if access else ("reduction", None)
    if isinstance(outcome, Undecided):
        return Verdict(Standing.UNKNOWN, outcome.reason, kind, pointer)
    if isinstance(outcome, Proved) and access and access.rests_on:
        reason = f"it rests on the values that {access.rests_on} held when the launch was recorded"
        return Verdict(Standing.PROVED_AT_EXAMPLE, reason, kind, pointer)
    return Verdict(Standing.PROVED if isinstance(outcome, Proved) else Standing.VIOLATED, "", kind, pointer)


def claim_on(rule: str, use: Use, standing: Standing, reason: str = "") -> Claim:
    if standing is Standing.PROVED_AT_EXAMPLE:
        reason = reason or "its buffer was followed only at the example sizes"
    if touch := use.touch:
        return Claim(rule, use.event, touch.site, Verdict(standing, reason, touch.kind, touch.parameter))
    kind = "return" if isinstance(use.event, Return | Merge) else "call"
    return Claim(rule, use.event, use.event.site, Verdict(standing, reason, kind, None), use.tensor)
