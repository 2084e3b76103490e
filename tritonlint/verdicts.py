"""The verdicts that a claim about a program can get, and the outcome of an attempt to decide one.

A claim is a statement such as "this load stays inside its buffer". Every layer answers claims in the same terms, from
the prover up to the report. Only the form of a counterexample differs: a point for the prover, a run of unwritten
bytes for the flow of data.
"""

from __future__ import annotations

from enum import Enum
from typing import Any, Generic, TypeVar

import msgspec

_Shown = TypeVar("_Shown")
_Counterexample = TypeVar("_Counterexample", covariant=True)


class Verdict(str, Enum):
    """A report holds each verdict's value, as a plain string, and counts them in this order."""

    PROVED = "proved"  # at every size that the program admits
    PROVED_AT_EXAMPLE = "proved_at_example"  # at the sizes or values that it was compiled or recorded with
    VIOLATED = "violated"
    UNKNOWN = "unknown"

    @property
    def strength(self) -> int:
        """Where one claim gets several verdicts, the one with the least strength stands."""
        return _STRENGTH[self]


_STRENGTH = {Verdict.VIOLATED: 0, Verdict.UNKNOWN: 1, Verdict.PROVED_AT_EXAMPLE: 2, Verdict.PROVED: 3}


class Outcome(msgspec.Struct, Generic[_Counterexample], frozen=True):
    """A verdict with its grounds. It has a counterexample exactly if the claim is violated."""

    verdict: Verdict
    reason: str = ""  # why it is unknown, in words for the user
    counterexample: _Counterexample | None = None

    @staticmethod
    def proved(*, at_all_sizes: bool) -> Outcome[Any]:
        return PROVED if at_all_sizes else PROVED_AT_EXAMPLE

    @staticmethod
    def violated(counterexample: _Shown) -> Outcome[_Shown]:
        return Outcome(Verdict.VIOLATED, "", counterexample)

    @staticmethod
    def unknown(reason: str) -> Outcome[Any]:
        return Outcome(Verdict.UNKNOWN, reason)

    @property
    def is_proved(self) -> bool:
        """Whether the claim holds at every size."""
        return self.verdict is Verdict.PROVED

    @property
    def holds_at_example(self) -> bool:
        """Whether the claim holds at the example sizes, if not at all sizes."""
        return self.verdict in (Verdict.PROVED, Verdict.PROVED_AT_EXAMPLE)

    @property
    def is_violated(self) -> bool:
        return self.verdict is Verdict.VIOLATED

    @property
    def is_unknown(self) -> bool:
        return self.verdict is Verdict.UNKNOWN


PROVED: Outcome[Any] = Outcome(Verdict.PROVED)
PROVED_AT_EXAMPLE: Outcome[Any] = Outcome(Verdict.PROVED_AT_EXAMPLE)
