"""Stands in for operators whose values are not modelled.

Each is taken to be some function of its operands. The `Oracle` gives a number to each call, and the same number to
calls that agree, in either graph of a pair. The call's results are then drawn like inputs, from that number.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tritonlint.places import Site
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.numbers import Array

RESULTS_PER_CALL = 16  # the calls' numbers are this far apart, so that each result has its own
_AGREEMENT = 1e-5  # operands that differ by less, relatively, differ only by rounding
_KEPT_WHOLE = 2**16
_PROJECTIONS = 2**12


def _digest(contents: Contents) -> Array:
    """Keeps a small operand whole. A large one is summed with random signs in buckets, which any change still moves."""
    values, poison = contents
    flat = np.nan_to_num(values.astype(np.float64).reshape(-1), nan=1234.5, posinf=2345.5, neginf=-3456.5)
    if poison is not None:
        flat[poison.reshape(-1)] = 4567.5
    if len(flat) <= _KEPT_WHOLE:
        return flat
    total = np.zeros(_PROJECTIONS)
    for first in range(0, len(flat), _KEPT_WHOLE):
        part = flat[first : first + _KEPT_WHOLE]
        draws = numbers.scrambled(np.arange(first, first + len(part)), 1).view(np.int64)
        total += np.bincount(draws % _PROJECTIONS, part * np.sign(draws), _PROJECTIONS)
    return total


Signature = tuple[str | int, ...]


class UnknownCall(NamedTuple):
    number: int  # equal for calls that agree
    signature: Signature  # the operator, and all of its operands but the tensors' contents
    site: Site


@dataclass
class Oracle:
    """Numbers the unknown calls that both graphs make on one sample."""

    first_number: int
    _known: dict[Signature, list[tuple[int, list[Array]]]] = field(default_factory=dict)
    _count: int = 0

    def number(self, signature: Signature, operands: list[Contents]) -> int:
        digests = list(map(_digest, operands))
        earlier = self._known.setdefault(signature, [])
        for number, theirs in earlier:
            if len(digests) == len(theirs) and all(map(_agree, digests, theirs)):
                return number
        self._count += 1
        earlier.append((self.first_number + self._count * RESULTS_PER_CALL, digests))
        return earlier[-1][0]


def _agree(a: Array, b: Array) -> bool:
    return not a.size or bool((np.abs(a - b) <= _AGREEMENT * (np.abs(a) + np.median(np.abs(a))) + 1e-12).all())
