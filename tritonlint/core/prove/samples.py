"""Finds a few values of the atoms that meet all facts. A polynomial that is negative at one of them has no proof.

Most of a failing proof is spent on such polynomials, since cancelling against a fact gives slack away. From `a >= 2`,
`b >= 2` and `a*b <= 100`, the samples of (a, b) are (2, 2), (50, 2) and (2, 50). So `60 - 2*b` is not worth trying.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.polynomials import Poly, value_at

Sample = dict[int, int]  # by atom
_MOST_SAMPLES = 7


class Known(NamedTuple):
    """What is known of one atom, in terms of itself and lower atoms."""

    range: Interval
    facts: Sequence[Poly]  # none is ever negative
    cases: Sequence[Poly]  # if there are any, it equals one of them
    is_free: bool  # no formula gives its value
    example: int | None = None


class Samples:
    """One has each atom as small as it can be, one has the example's sizes, and others one free atom at its largest."""

    def __init__(self) -> None:
        self.points: dict[int | str, Sample] = {"smallest": {}, "example": {}}  # the others go by their atom

    def add(self, number: int, known: Known) -> None:
        """Give the next atom a value in each sample, and drop the samples in which it can have none."""
        points = self.points
        if known.is_free and "smallest" in points and len(points) < _MOST_SAMPLES:
            points[number] = dict(points["smallest"])
        for name, sample in list(points.items()):
            wanted = known.example if name == "example" else known.range[1] if name == number else None
            if not _extend(sample, number, known, known.range[0] if wanted is None else wanted):
                del points[name]

    def refute(self, goal: Poly) -> bool:
        """Whether a polynomial is negative at one of the samples."""
        return any(value_at(goal, sample) < 0 for sample in self.points.values())


def _extend(sample: Sample, number: int, known: Known, wanted: int) -> bool:
    """Give an atom the value nearest to `wanted`, and return whether that meets the facts."""
    low, high = known.range
    for fact in known.facts:  # each is taken to be linear in the atom, and is checked below
        sample[number] = 0
        constant = value_at(fact, sample)
        sample[number] = 1
        slope = value_at(fact, sample) - constant
        if slope > 0:
            low = max(low, -(constant // slope))
        elif slope < 0:
            high = min(high, constant // -slope)
    for value in [value_at(case, sample) for case in known.cases] or [min(max(wanted, low), high)]:
        sample[number] = value
        if low <= value <= high and all(value_at(fact, sample) >= 0 for fact in known.facts):
            return True
    return False
