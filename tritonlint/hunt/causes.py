"""How a generated program fails, and which failures seem to have one cause."""

from __future__ import annotations

import re
from collections.abc import Iterable

import msgspec

from tritonlint.sweep.generate.program import Composed, operators_in

RAISES = "raises"
UNKNOWN = "unknown"  # no fault, and no pass either: its values could not be compared
_REFUSED = "invalid-operation"  # the rule for code that Triton does not compile
_TYPE_OR_NUMBER = re.compile(r"\w*\d+")
# Inductor folds these into numbers, so `x * ones_like(x)` fails for the same reason as `x * 1`.
_CONSTANTS = frozenset({"zeros", "zeros_like", "ones", "ones_like", "full", "full_like"})


class Failure(msgspec.Struct, frozen=True):
    kind: str  # the rule of its finding, RAISES or UNKNOWN
    detail: str  # what else two failures must share to be alike: the stage, or the exception and where it is raised
    message: str
    line: str | None = None  # of the program, if one is known to be at fault

    def is_like(self, other: Failure | None) -> bool:
        return other is not None and (self.kind, self.detail) == (other.kind, other.detail)


class Fault(msgspec.Struct, frozen=True):
    """A program that has been shrunk, and how it fails."""

    name: str
    program: Composed
    failure: Failure

    @property
    def lines(self) -> list[str]:
        return [line for chain in self.program.chains for line in chain.lines]

    @property
    def needs(self) -> frozenset[str]:
        """The operators and options that shrinking could not remove."""
        return (operators_in(self.lines) - _CONSTANTS).union(self.program.options)


def by_cause(faults: Iterable[Fault]) -> list[list[Fault]]:
    """Group faults, with the simplest of each group first.

    Those that raise the same exception at the same place are one group, and so are those in which Triton refuses the
    same operation. Any other fault joins a simpler one that fails alike, if it has all that the simpler one needs.
    """
    groups: list[list[Fault]] = []
    for fault in sorted(faults, key=lambda fault: (len(fault.needs), len(fault.program.text()), fault.name)):
        group = next((group for group in groups if _explains(group[0], fault)), None)
        if group:
            group.append(fault)
        else:
            groups.append([fault])
    return groups


def _explains(simple: Fault, other: Fault) -> bool:
    if not simple.failure.is_like(other.failure):
        return False
    if simple.failure.kind == RAISES:
        return True
    if simple.failure.kind == _REFUSED:
        return _TYPE_OR_NUMBER.sub("", simple.failure.message) == _TYPE_OR_NUMBER.sub("", other.failure.message)
    return simple.needs <= other.needs if simple.needs else not other.needs
