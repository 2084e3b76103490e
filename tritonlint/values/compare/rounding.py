"""Tells a difference from a rounding error.

Each side runs again with a random error put wherever it rounds, which is called **shaking**. Say an element is 1.0000
before and 1.0003 after. If shaking moves it by 0.0001, the gap is rounding. If only by 0.000001, it is real.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.sampling import literals_in
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.numbers import Array

_FRACTION = re.compile(r"(?<![\w.])\d+\.\d+(?:e-?\d+)?")
_SHAKES = 3
_BEYOND_ROUNDING = 16  # a gap is real if it is this many times what shaking moves the values by
_PLAINLY_BEYOND = 4096  # if most gaps are this many times, one shake is enough
_SMALL_GAP = 2.0**-4  # relative to the values
_NEARLY_THE_SAME = 2.0**-7  # a rounding in bfloat16


class Gaps(NamedTuple):
    telling: int | None  # the place of one that rounding cannot explain
    are_small: bool  # if rounding explains them all: whether it does so without flipping a comparison


def shared_literals(programs: Sequence[Program]) -> set[float]:
    """Return the literals that neither side can have rounded: both have them, and neither has one nearly the same."""
    old, new = ({float(word) for word in literals_in(program, _FRACTION)} for program in programs)
    one_sided = old ^ new
    return {
        literal
        for literal in old & new
        if all(abs(literal - other) > literal * _NEARLY_THE_SAME for other in one_sided)
    }


def judge_gaps(contents: Sequence[Contents], shaken: Callable[[int, int], Contents]) -> Gaps:
    """`contents` has each side's values of some elements that differ. `shaken` gives them for a side and a seed."""
    for _, poison in contents:
        if poison is not None and poison.any():
            return Gaps(int(poison.argmax()), are_small=False)
    old, new = map(_as_reals, contents)
    # Integers that differ are at least 1 apart, even where float64 cannot tell them apart.
    least_gap = 0 if contents[0][0].dtype.kind == "f" else 1
    gap = np.where(np.isfinite(old - new), np.maximum(np.abs(old - new), least_gap), np.inf)
    spread = np.zeros(len(old))
    for seed in range(1, 1 + _SHAKES):
        for side, unshaken in enumerate((old, new)):
            spread = np.fmax(spread, _distance(_as_reals(shaken(side, seed)), unshaken))
        # By chance, a few elements hardly move, so each is taken to move at least as far as the median.
        noise = np.maximum(spread, np.sort(spread)[len(spread) // 2])
        is_real = gap > _BEYOND_ROUNDING * noise
        are_most_plainly_real = len(gap) > 8 and 2 * (gap > _PLAINLY_BEYOND * noise).sum() > len(gap)
        if are_most_plainly_real or not is_real.any():
            break
    size = np.abs(old) + np.abs(new) + np.nanmedian(np.append(np.abs(old), 0))
    if not is_real.any():
        return Gaps(None, are_small=bool((gap <= _SMALL_GAP * size + 1e-9).all()))
    # Show the first gap that is about as clear as the clearest. Two numbers say more than a number and a NaN.
    clarity = np.where(is_real, np.where(np.isfinite(gap), gap / size, 1e-12), -1)
    return Gaps(int(np.argmax(clarity >= clarity.max() / 2)), are_small=False)


def _as_reals(contents: Contents) -> Array:
    values, poison = contents
    return np.where(False if poison is None else poison, np.nan, values.astype(np.float64))


def _distance(a: Array, b: Array) -> Array:
    """Two NaNs are no distance apart, and a NaN is infinitely far from anything else."""
    alike = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(alike, 0, np.where(np.isnan(a - b), np.inf, abs(a - b)))
