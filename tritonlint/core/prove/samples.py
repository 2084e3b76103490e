"""Finds a few values of the atoms that meet all facts. A polynomial that is negative at one of them has no proof.

Most of a failing proof is spent on such polynomials, since cancelling against a fact gives slack away. From `a >= 2`,
`b >= 2` and `a*b <= 100`, the samples of (a, b) are (2, 2), (50, 2) and (2, 50). So `60 - 2*b` is not worth trying.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.polynomials import Poly, value_at

Sample = dict[int, int]  # by atom
_MOST_SAMPLES = 6


class Known(NamedTuple):
    """What is known of one atom, in terms of itself and lower atoms."""

    range: Interval
    facts: Sequence[Poly]  # none is ever negative
    cases: Sequence[Poly]  # if there are any, it equals one of them
    is_free: bool  # no formula gives its value


def samples_of(atoms: Mapping[int, Known]) -> Iterator[Sample]:
    """Yield the sample with each atom as small as it can be, and then those with one free atom as large as it can."""
    free = [number for number, known in atoms.items() if known.is_free]
    for largest in [None, *free][:_MOST_SAMPLES]:
        sample: Sample = {}
        if all(_extend(sample, number, atoms[number], number == largest) for number in sorted(atoms)):
            yield sample


def _extend(sample: Sample, number: int, known: Known, largest: bool) -> bool:
    """Give the next atom a value, and return whether it meets the facts."""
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
    for value in [value_at(case, sample) for case in known.cases] or [high if largest else low]:
        sample[number] = value
        if low <= value <= high and all(value_at(fact, sample) >= 0 for fact in known.facts):
            return True
    return False
