"""The results of comparing values. docs/reference/json.md explains the fields, which are the JSON keys."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from tritonlint.results import Verification
from tritonlint.value_verdicts import Samples, Shown

DifferenceKind = Literal["value", "precision", "interface", "run"]


@dataclass(frozen=True)
class Parting:
    """The first operation on the way to an element that gives a value which the other side never has."""

    side: str
    path: str
    line: int
    source: str
    kernel: str | None  # None for an extern call
    launch_line: int


@dataclass(frozen=True)
class InputReads:
    """Which elements of one input a side reads to compute the differing element."""

    input: str
    count: int
    first: list[list[int]]  # a few elements
    only_here: int  # how many the other side does not read
    first_only_here: list[list[int]]


class StagedSide(TypedDict):
    text: str | None  # None unless the wrapper is Python
    inputs: list[dict[str, object]]


class Staging(TypedDict):
    """All that --verify needs, as plain data."""

    sides: list[StagedSide]
    sample: dict[str, object]
    output: tuple[bool, int] | None  # whether it is an input, and its number


@dataclass(frozen=True)
class Difference:
    """An element, or a whole output, on which the two sides disagree."""

    output: str
    element: list[int]
    before: Shown
    after: Shown
    differing: int  # of the output's elements that were compared
    compared: int
    sizes: dict[str, int]  # by their names in BEFORE
    inputs: str
    kind: DifferenceKind
    exact: Shown | None = None  # for a difference in precision, what both sides give in exact arithmetic
    parting: Parting | None = None
    reads: dict[str, list[InputReads]] | None = None  # by side
    assumes: str | None = None
    staging: Staging | None = field(default=None, repr=False)


@dataclass(frozen=True)
class PairVerdict:
    """The answer for one pair of graphs. A side is None where a graph has no partner."""

    before: str | None
    after: str | None
    verdict: Literal["same", "differs", "unknown"]
    basis: Literal["proof", "samples"] | None = None
    witness: Difference | None = None
    reason: str | None = None
    samples: Samples | None = None
    program: str | None = None  # its name in a sweep
    verification: Verification | None = None
    is_our_fault: bool = False
    is_only_thin: bool = False  # it is unknown though every trial agreed, since some output was mostly NaN
    is_lost: bool = False  # BEFORE has the graph, and AFTER lacks it or cannot be read

    # These leave out the names of the sides, which only `compare_values` knows.
    @classmethod
    def unknown(cls, reason: str, *, is_our_fault: bool = False, is_lost: bool = False) -> PairVerdict:
        return cls(None, None, "unknown", reason=reason, is_our_fault=is_our_fault, is_lost=is_lost)

    @classmethod
    def proved_same(cls, reason: str) -> PairVerdict:
        return cls(None, None, "same", "proof", reason=reason)
