"""Compares the exact values of one output element by element, and keeps some elements for a second look."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from tritonlint.core.graph.dtypes import FP64, DType
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.numbers import Array, unequal

# Literals are written with more or fewer digits, so values may be apart by a few roundings of their type.
_TOLERANCE = 1e-6
_TOLERANCE_OF_FP64 = 1e-11
_NEGLIGIBLE = 1e-13
_KEPT = 2000


@dataclass
class Tally:
    dtype: DType
    seen: int = 0
    compared: int = 0  # without those that are poison on the first side, or NaN on both
    differing: int = 0
    only_second: int = 0  # those that have a value on the second side alone
    _mismatches: list[Array] = field(default_factory=list)
    _matches: list[Array] = field(default_factory=list)

    @property
    def mismatches(self) -> Array:
        """Some of the differing elements, from all over the output."""
        return _thinned(np.concatenate([np.zeros(0, np.int64), *self._mismatches]))

    @property
    def matches(self) -> Array:
        """Some of the elements that are finite and agree."""
        return _thinned(np.concatenate([np.zeros(0, np.int64), *self._matches]))

    def add(self, elements: Array, first: Contents, second: Contents) -> None:
        (old, old_poison), (new, new_poison) = first, second
        differs, tells_nothing = unequal(old, new), np.isnan(old) & np.isnan(new)
        if self.dtype.kind == "float" and differs.any():
            differs &= ~_are_close(old, new, _TOLERANCE_OF_FP64 if self.dtype is FP64 else _TOLERANCE)
        if new_poison is not None:
            differs, tells_nothing = differs | new_poison, tells_nothing & ~new_poison
        if old_poison is not None:
            tells_nothing = tells_nothing | old_poison
            self.only_second += int((old_poison if new_poison is None else old_poison & ~new_poison).sum())
        found = elements[differs & ~tells_nothing]
        self.seen += len(elements)
        self.compared += len(elements) - int(tells_nothing.sum())
        self.differing += len(found)
        self._mismatches.append(_thinned(found))
        self._matches.append(_thinned(elements[~differs & ~tells_nothing & np.isfinite(old)]))

    def discount(self, share: float) -> None:
        """Takes a share of the differing elements out of the counts, since they have turned out to be undefined."""
        count = round(share * self.differing)
        self.compared, self.differing = self.compared - count, self.differing - count


def _thinned(elements: Array) -> Array:
    """Takes every few. The step is odd, since a fault or a zero may well strike every other element."""
    return elements[:: len(elements) // _KEPT + 1 | 1].copy()


def _are_close(old: Array, new: Array, tolerance: float) -> Array:
    """The tolerance is also relative to a typical element, since a value near 0 may be a difference of large ones."""
    sample = np.abs(old[:: len(old) // 1000 + 1])
    finite = sample[np.isfinite(sample)]
    typical = np.median(finite) if len(finite) else 0
    allowed = tolerance * (np.abs(old) + typical) + _NEGLIGIBLE
    close: Array = np.isfinite(old) & np.isfinite(new) & (np.abs(old - new) <= allowed)
    return close
