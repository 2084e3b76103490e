"""Claims as they are counted. A claim is what a rule states of one access or one event, with the verdict on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.core.graph.events import Event, Merge, Return
from tritonlint.places import Site
from tritonlint.verdicts import Outcome, Verdict


class Claim(NamedTuple):
    """A verdict and what it is about. It holds no counterexample, so identical launches can share it."""

    verdict: Verdict
    reason: str  # why it is unknown, or proved only at the example
    kind: str  # such as "load", "reduction" or "call"
    pointer: str | None  # the kernel's parameter, if it is about an access

    def only_at_example(self, reason: str) -> Claim:
        return self._replace(verdict=Verdict.PROVED_AT_EXAMPLE, reason=reason)

    def proved_with(self, recorded: str) -> Claim:
        """Return it as proved: only at the example, if that rests on the values of the parameter `recorded`."""
        if recorded:
            return self.only_at_example(f"it rests on the values that {recorded} held when the launch was recorded")
        return self._replace(verdict=Verdict.PROVED, reason="")


class GraphClaim(msgspec.Struct, frozen=True):
    """A claim of a rule about the whole graph. Those that agree in all fields but `claim` are counted once."""

    rule: str
    event: Event
    site: Site
    claim: Claim
    subject: object = None  # tells apart several claims at one site, such as one for each returned tensor


def weaker(earlier: Claim | None, later: Claim) -> Claim:
    """Return the one whose verdict stands. Of two with equal verdicts, the earlier keeps its reason."""
    if earlier is not None and earlier.verdict.strength <= later.verdict.strength:
        return earlier
    return later


def claim_on_access(access: MemoryAccess, outcome: Outcome[object]) -> Claim:
    claim = Claim(outcome.verdict, outcome.reason, access.kind, access.pointer.param if access.pointer else None)
    return claim.proved_with(access.rests_on) if outcome.is_proved and access.rests_on else claim


def claim_on_use(rule: str, use: Use, verdict: Verdict, reason: str = "") -> GraphClaim:
    if verdict is Verdict.PROVED_AT_EXAMPLE:
        reason = reason or "its buffer was followed only at the example sizes"
    if touch := use.touch:
        return GraphClaim(rule, use.event, touch.site, Claim(verdict, reason, touch.kind, touch.parameter))
    kind = "return" if isinstance(use.event, Return | Merge) else "call"
    return GraphClaim(rule, use.event, use.event.site, Claim(verdict, reason, kind, None), use.tensor)


def claims_on_lost_views(rule: str, history: History) -> Iterator[GraphClaim]:
    """Yield an unknown claim for each use of a value that may view more tensors than are followed."""
    for use in history.in_order if history.bases.lost else ():
        if use.tensor.storage in history.bases.lost:
            yield claim_on_use(rule, use, Verdict.UNKNOWN, "it may be a view of too many other tensors to follow")
