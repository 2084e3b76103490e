"""Runs the sides again in other modes, and reads the same elements. `rounding` and `precision` rest on this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tritonlint.value_verdicts import UNDEFINED, Shown
from tritonlint.values.compare.sides import Case, Mode, Output, Pair, Run, Stop
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.numbers import Array

Elements = Mapping[Output, Array]
Values = dict[Output, Contents]


class Finding(NamedTuple):
    """An element on which the sides disagree."""

    output: Output
    element: int
    before: Shown
    after: Shown
    mode: Mode = Mode()  # in which the operations that are to blame give other values
    suspect: int = 1  # the side to look for them on first
    exact: Shown | None = None  # for a difference in precision, the value that both sides mean
    differing: int = 0  # and how many of the elements that were looked at show it
    among: int = 0


class SecondLook:
    def __init__(self, pair: Pair, case: Case) -> None:
        self.pair, self.case = pair, case
        self.doubts: list[str] = []
        self.work = 0

    def read(self, side: int, mode: Mode, wanted: Elements, nudge: int = 0) -> Values | None:
        """Returns None if the side stops in this mode, or meets poison where it cannot go on. Raises OverBudget."""
        found = self._run(side, mode, wanted, nudge)
        return found and found[1]

    def read_both(self, mode: Mode, wanted: Elements) -> tuple[Values, Values] | None:
        """Also notes any doubt that arises between the two runs."""
        first, second = self._run(0, mode, wanted), self._run(1, mode, wanted)
        if not first or not second:
            return None
        self.doubts += self.pair.doubts_between((first[0], second[0]), self.case, mode)
        return first[1], second[1]

    def _run(self, side: int, mode: Mode, wanted: Elements, nudge: int = 0) -> tuple[Run, Values] | None:
        case = replace(self.case, sample=self.case.sample.nudged(nudge)) if nudge else self.case
        try:
            run = self.pair.sides[side].run(case, mode)
            values = {output: _read(run, output, elements) for output, elements in wanted.items()}
        except OverBudget:
            raise
        except (Stop, Unevaluated):
            return None
        self.work += run.work
        return run, values


def _read(run: Run, output: Output, elements: Array) -> Contents:
    """An output whose length comes from data may have lost some elements in this mode."""
    if (size := run.view(output).size) > elements.max():
        return run.read(output, elements)
    raise Unevaluated(f"{output.name} has only {size} elements")


def as_reals(contents: Contents) -> Array:
    values, poison = contents
    return np.where(False if poison is None else poison, np.nan, values.astype(np.float64))


def distance(a: Array, b: Array) -> Array:
    """Two NaNs are no distance apart, and a NaN is infinitely far from anything else."""
    alike = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(alike, 0, np.where(np.isnan(a - b), np.inf, abs(a - b)))


def at_least_median(spread: Array) -> Array:
    """By chance, a few elements hardly move, so each is taken to move at least as far as the median."""
    return np.asarray(np.maximum(spread, np.sort(spread)[len(spread) // 2]))


def shown(contents: Contents, at: int) -> Shown:
    values, poison = contents
    if poison is not None and poison[at]:
        return UNDEFINED
    number: int | float | bool = values[at].item()
    return number if np.isfinite(values[at]) else str(number)
