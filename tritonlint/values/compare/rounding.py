"""Decides whether elements whose exact values differ show a real difference. Three things excuse them.

1. The first side is not well defined there, as among ties or after `inf - inf`. A strict run shows that.
2. The result is ill-conditioned. Each side runs again with a random error put wherever it rounds, which is called
   **shaking**. Say an element is 1.0000 before and 1.0003 after. If shaking moves it by 0.0001, the gap is rounding. If
   only by 0.000001, it is real.
3. One side relies on rounding, as `x + 2**23 - 2**23` does, and so gives the other's value on a GPU.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from tritonlint.values.compare.second_look import Finding, SecondLook, as_reals, at_least_median, distance, shown
from tritonlint.values.compare.sides import Mode, Output, Run
from tritonlint.values.compare.tally import Tally
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.evaluate.valid_values import Flavour

_SEEDS = (1, 2)  # each is tried with its opposite, since those cannot both miss a threshold
_BEYOND_ROUNDING = 16  # a gap is real if it is this many times what shaking moves the values by
_PLAINLY_BEYOND = 4096  # if most gaps are this many times, one seed is enough
_SMALL_GAP = 2.0**-4  # relative to the values


class _Gaps:
    """The differing elements of one output. `is_real` marks those that nothing has excused yet."""

    def __init__(self, output: Output, tally: Tally, runs: Sequence[Run]) -> None:
        self.output, self.tally, self.elements = output, tally, tally.mismatches
        self.contents = [run.read(output, self.elements) for run in runs]
        self.values = old, new = [as_reals(contents) for contents in self.contents]
        # Integers that differ are at least 1 apart, even where float64 cannot tell them apart.
        least_gap = 0 if tally.dtype.kind == "float" else 1
        self.gap = np.where(np.isfinite(old - new), np.maximum(np.abs(old - new), least_gap), np.inf)
        self.size = np.abs(old) + np.abs(new) + np.nanmedian(np.append(np.abs(old), 0))
        self.is_defined = np.ones(len(old), bool)
        self.is_real = self.is_defined.copy()
        self.is_settled = False
        self.on_gpu: Contents | None = None  # the first side's values
        self._spread = np.zeros(len(old))

    def excuse_undefined(self, strict: Contents | None, flavour: Flavour) -> None:
        self.on_gpu = strict
        if strict is None:  # what is not defined has decided a branch or a size
            self.is_defined &= not flavour.is_extreme
        elif strict[1] is not None:
            self.is_defined &= ~strict[1]
        if flavour is Flavour.LARGE:  # it has overflowed or underflowed on the way
            self.is_defined &= np.isfinite(self.values[0]) & (strict is None or np.isfinite(strict[0]))
        self.tally.discount(1 - self.is_defined.mean())
        poison = self.contents[1][1]
        is_missing = np.zeros((), bool) if poison is None else poison
        self.is_real = self.is_defined & (is_missing | np.isfinite(self.values[0]) | np.isfinite(self.values[1]))
        self.is_real |= self.is_defined & np.isinf(self.values[0]) & np.isinf(self.values[1])
        # Shaking moves no poison, unless an index that is rounded decides what is read.
        self.is_settled = not self.is_real.any() or bool(2 * (self.is_real & is_missing).sum() > len(self.gap) > 8)

    def add_shaken(self, side: int, shaken: Contents | None) -> None:
        moved = np.inf if shaken is None else distance(as_reals(shaken), self.values[side])
        self._spread = np.fmax(self._spread, moved)

    def excuse_shaken(self) -> None:
        noise = self._spread.copy()
        noise[self.is_defined] = at_least_median(self._spread[self.is_defined])
        self.is_real &= self.gap > _BEYOND_ROUNDING * noise
        plainly_real = (self.is_real & (self.gap > _PLAINLY_BEYOND * noise)).sum()
        self.is_settled = not self.is_real.any() or bool(2 * plainly_real > self.is_defined.sum() > 8)

    def excuse_equal_on_gpu(self, second: Contents) -> None:
        """A gap that the output's own type hides proves nothing, since it would show for other inputs."""
        if self.on_gpu is not None and second[1] is None:
            dtype = self.tally.dtype
            hidden = 2.0 ** (2 - numbers.precision(dtype)) * np.abs(self.values[0]) if dtype.kind == "float" else 0
            is_equal = ~numbers.unequal(self.on_gpu[0], second[0])
            if (is_equal & (self.gap > hidden) & self.is_real).any() and (is_equal | ~self.is_real).all():
                self.is_defined, self.is_real = self.is_defined & ~is_equal, np.zeros_like(self.is_real)

    def doubt(self, flavour: Flavour) -> str | None:
        """Says why agreement is not shown, when no gap is real."""
        old, new = (values[self.is_defined] for values in self.values)
        if flavour is Flavour.SPECIAL and (np.isinf(old) & np.isnan(new) | np.isnan(old) & np.isinf(new)).any():
            return f"{self.output.name} is NaN on one side where it is infinite on the other, for infinite inputs"
        # Rounding decides between an infinity and a NaN. Among ties, it decides comparisons all the time.
        is_small = (self.gap <= _SMALL_GAP * self.size + 1e-9)[self.is_defined] | ~(np.isfinite(old) | np.isfinite(new))
        if not is_small.all() and not flavour.is_extreme and flavour is not Flavour.TIED:
            return f"{self.output.name} differs where rounding decides a comparison or an index"
        return None

    def finding(self) -> Finding:
        """Shows the first gap that is about as clear as the clearest. Two numbers say more than a number and a NaN."""
        clarity = np.where(self.is_real, np.where(np.isfinite(self.gap), self.gap / self.size, 1e-12), -1)
        if (poison := self.contents[1][1]) is not None:
            clarity[poison & self.is_real] = 4
        at = int(np.argmax(clarity >= clarity.max() / 2))
        return Finding(self.output, int(self.elements[at]), shown(self.contents[0], at), shown(self.contents[1], at))


def real_differences(look: SecondLook, runs: Sequence[Run], tallies: Mapping[Output, Tally]) -> list[Finding]:
    """Returns one element for each of these outputs that really differs, and notes the doubts of the others."""
    flavour = look.case.sample.flavour
    every = [_Gaps(output, tally, runs) for output, tally in tallies.items()]
    strict = look.read(0, Mode(Rounding.DECLARED, is_strict=True), _elements(every))
    for gaps in every:
        gaps.excuse_undefined(strict[gaps.output] if strict else None, flavour)
    for seed in _SEEDS:
        unsettled = [gaps for gaps in every if not gaps.is_settled]
        is_plain = (
            gaps.is_settled and gaps.is_real.any() and not look.pair.made_up_in(runs, gaps.output) for gaps in every
        )
        if not unsettled or any(is_plain):
            every = [gaps for gaps in every if gaps.is_settled]
            break
        for side, noise in product((0, 1), (seed, -seed)):
            shaken = look.read(side, Mode(noise=noise), _elements(unsettled))
            for gaps in unsettled:
                gaps.add_shaken(side, shaken[gaps.output] if shaken else None)
        for gaps in unsettled:
            gaps.excuse_shaken()
    suspects = [gaps for gaps in every if gaps.is_real.any() and gaps.contents[1][1] is None]
    if suspects and (on_gpu := look.read(1, Mode(Rounding.DECLARED), _elements(suspects))):
        for gaps in suspects:
            gaps.excuse_equal_on_gpu(on_gpu[gaps.output])
    look.doubts += filter(None, (gaps.doubt(flavour) for gaps in every if not gaps.is_real.any()))
    return [gaps.finding() for gaps in every if gaps.is_real.any()]


def _elements(every: Sequence[_Gaps]) -> dict[Output, Array]:
    return {gaps.output: gaps.elements for gaps in every}
