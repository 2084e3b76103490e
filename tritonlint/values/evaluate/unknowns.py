"""Stands in for operators whose values are not modelled.

Each call is taken to be some function of its operands, which may change any of them unless its row says otherwise. Its
results are *made up*: drawn like inputs, from a number that the `Oracle` gives it. A call of the second graph gets the
number of its partner in the first, so that all else can be compared. Whether the partners really got the same operands
is asked afterwards (`disagreement`).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.events import Event
from tritonlint.places import Site
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import Rounding

# By how much operands may differ through rounding alone, relative to their size.
_AGREEMENT = {Rounding.EXACT: 1e-5, Rounding.FUSED: 2.0**-13, Rounding.DECLARED: 0.5}
_KEPT_WHOLE = 2**16
_PROJECTIONS = 2**12

Signature = tuple[str | int, ...]  # the operator's name, and then all of its operands but the tensors' contents


class UnknownCall(NamedTuple):
    name: str
    site: Site
    numbers: range  # one for each tensor that it makes or changes; equal for partners
    operands: list[Array]  # a digest of each
    # For each operand that a result may view, whether its memory goes to another buffer while that result is in use.
    reused: tuple[bool, ...] = ()
    is_arbitrary: bool = False  # it draws seeds, for which any made-up value is as good as the real one


def digest(contents: Contents) -> Array:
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


class Oracle:
    """Numbers the unknown calls that two graphs make on one sample. A call keeps its numbers in every later run."""

    def __init__(self, first_number: int) -> None:
        self._next = first_number
        self._given: dict[Event, range] = {}
        self._waiting: dict[Signature, list[tuple[range, list[Array]]]] = {}  # calls that have no partner yet

    def numbers(self, call: Event, signature: Signature, operands: list[Array], count: int, leads: bool) -> range:
        """Returns at least `count` numbers. The graph that `leads` runs first, and the other one's calls pair up."""
        if call not in self._given:
            waiting = self._waiting.setdefault(signature, [])
            if waiting and not leads:
                agreeing = (at for at, (_, theirs) in enumerate(waiting) if _agree(theirs, operands, Rounding.EXACT))
                self._given[call] = waiting.pop(next(agreeing, 0))[0]
            else:
                self._given[call] = range(self._next, self._next + count)
                self._next += count
                if leads:
                    waiting.append((self._given[call], operands))
        return self._given[call]


def lone_calls(ours: Sequence[UnknownCall], theirs: Sequence[UnknownCall]) -> set[range]:
    """Returns the numbers of the calls of two runs that have no partner."""
    return {call.numbers for call in ours} ^ {call.numbers for call in theirs}


def disagreement(
    ours: Sequence[UnknownCall], theirs: Sequence[UnknownCall], rounding: Rounding
) -> tuple[UnknownCall, str] | None:
    """Finds the first call of the second run that need not do what its partner does, and says why."""
    partners = {call.numbers: call for call in ours}
    for call in theirs:
        if partner := partners.get(call.numbers):
            if not _agree(partner.operands, call.operands, rounding):
                return call, "its operands differ"
            if partner.reused != call.reused:
                return call, "it may return a view of a buffer that only one side reuses"
    return None


def _agree(ours: list[Array], theirs: list[Array], rounding: Rounding) -> bool:
    def agree(a: Array, b: Array) -> bool:
        if a.shape != b.shape or not a.size:
            return a.shape == b.shape
        if rounding is not Rounding.EXACT:
            return bool(np.abs(a - b).sum() <= _AGREEMENT[rounding] * (np.abs(a) + np.abs(b)).sum() / 2)
        return bool((np.abs(a - b) <= _AGREEMENT[rounding] * (np.abs(a) + np.median(np.abs(a))) + 1e-12).all())

    return len(ours) == len(theirs) and all(map(agree, ours, theirs))
