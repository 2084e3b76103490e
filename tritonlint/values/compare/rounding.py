"""Tells a difference from a rounding error: each side runs again with errors put where it rounds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.readers.frontends.program import Program
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.numbers import Array

_FRACTION = re.compile(r"(?<![\w.])\d+\.\d+(?:e-?\d+)?")
_SHAKES = 3
# A gap is no rounding error if it is this many times what shaking moves the values by; and plainly none at the second.
_BEYOND_ROUNDING, _PLAINLY_BEYOND = 16, 4096
_SMALL_GAP = 2.0**-4


class Gaps(NamedTuple):
    telling: int | None  # the place of one that rounding cannot explain
    are_small: bool


def shared_literals(programs: Sequence[Program]) -> set[float]:
    """Those that a kernel of each side has, if neither side has one of its own that is nearly the same."""
    ours, theirs = (
        {
            float(word)
            for each in side.definitions.values()
            for line in each.text.statements()
            for word in _FRACTION.findall(line.text)
        }
        for side in programs
    )
    own = ours ^ theirs
    return {each for each in ours & theirs if all(abs(each - other) > each * 2.0**-7 for other in own)}


def _as_reals(contents: Contents) -> Array:
    values, poison = contents
    return np.where(False if poison is None else poison, np.nan, values.astype(np.float64))


def judge_gaps(contents: Sequence[Contents], shaken: Callable[[int, int], Contents]) -> Gaps:
    """`contents` has each side's values of some elements that differ. `shaken` gives them for a side and a seed."""
    for _, poison in contents:
        if poison is not None and poison.any():
            return Gaps(int(poison.argmax()), False)
    a, b = map(_as_reals, contents)
    gap = np.where(np.isfinite(a - b), np.maximum(np.abs(a - b), contents[0][0].dtype.kind != "f"), np.inf)
    spread = np.zeros(len(a))
    for seed in range(1, 1 + _SHAKES):
        for side, nominal in enumerate((a, b)):
            moved = _as_reals(shaken(side, seed))
            alike = (moved == nominal) | ((moved != moved) & (nominal != nominal))
            spread = np.fmax(
                spread, np.where(alike, 0, np.where(np.isnan(moved - nominal), np.inf, abs(moved - nominal)))
            )
        # By chance, a few elements hardly move.
        noise = np.maximum(spread, np.sort(spread)[len(spread) // 2])
        is_real = gap > _BEYOND_ROUNDING * noise
        if 2 * (gap > _PLAINLY_BEYOND * noise).sum() > len(gap) > 8 or not is_real.any():
            break
    size = np.abs(a) + np.abs(b) + np.nanmedian(np.r_[np.abs(a), 0])
    if not is_real.any():
        return Gaps(None, bool((gap <= _SMALL_GAP * size + 1e-9).all()))
    clarity = np.where(is_real, np.where(np.isfinite(gap), gap / size, 1e-12), -1)
    return Gaps(int(np.argmax(clarity >= clarity.max() / 2)), False)
