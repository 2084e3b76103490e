"""Compares how precisely two sides compute values that are equal in exact arithmetic.

Fusion decides which 16-bit intermediates are stored, and so rounded. That is no difference. Two things are:

- **Narrower arithmetic**, as after a dropped upcast. Inductor computes in float32 whatever it fuses. So with no cast
  rounded (`Rounding.FUSED`), two right sides are about equally far from the exact value.
- **A cast that the result depends on**, as in `x - x.bfloat16().float()`. Then the sides give quite other values on a
  GPU. So they do where a result is merely ill-conditioned, but there a like **nudge** of the inputs moves it as far.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import FP32, FP64, DType
from tritonlint.values.compare.second_look import (
    Elements,
    Finding,
    SecondLook,
    as_reals,
    at_least_median,
    distance,
    shown,
)
from tritonlint.values.compare.sides import Mode, Output, Run
from tritonlint.values.compare.tally import Tally
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import Rounding

_FAR_WORSE = 64  # half precision is at least 8,192 times as coarse as float32
_WELL_CONDITIONED = 2.0**-10  # an error, relative to the values
_NOTABLE = 2.0**-16  # a smaller error may be float32's own
_GROSS = 1 / 4  # a gap, relative to the element
_MANY = 1 / 5  # fusion may flip a comparison in a smaller share of the elements
_MOST_BITS = 44  # the exact values are float64 themselves, so they do not tell the order of a sum from a loss
_NUDGES = (1, -1, 2, -2)
_BEYOND_NUDGING = 16


class _Readings(NamedTuple):
    """Some elements of one output."""

    output: Output
    dtype: DType
    elements: Array
    exact: Contents
    on_gpu: tuple[Contents, Contents]

    def errors(self, rounded: Sequence[Contents]) -> list[Array]:
        """An overflow counts as a loss of the whole value."""
        exact = as_reals(self.exact)
        gaps = (distance(as_reals(contents), exact) for contents in rounded)
        return [np.where(np.isfinite(gap), gap, np.abs(exact)) for gap in gaps]

    def finding(self, shows: Array, mode: Mode, coarser: int) -> Finding:
        errors = self.errors(self.on_gpu)
        at = int(np.argmax(np.where(shows, errors[coarser] - errors[1 - coarser], -np.inf)))
        before, after, exact = (shown(contents, at) for contents in (*self.on_gpu, self.exact))
        element = int(self.elements[at])
        return Finding(self.output, element, before, after, mode, coarser, exact, int(shows.sum()), len(shows))


def losses(look: SecondLook, runs: Sequence[Run], tallies: Mapping[Output, Tally]) -> Iterator[Finding]:
    """Yields an element of each output whose precision differs, and notes a doubt where that is not clear."""
    wanted = {output: elements for output, tally in tallies.items() if len(elements := tally.matches)}
    has_several_types = len({*runs[0].float_types, *runs[1].float_types}) > 1
    try:
        if wanted:
            yield from _losses(look, runs, tallies, wanted, has_several_types)
    except Unevaluated as failure:
        if has_several_types:
            look.doubts.append(f"precision was not compared: {failure}")


def _losses(
    look: SecondLook, runs: Sequence[Run], tallies: Mapping[Output, Tally], wanted: Elements, has_several_types: bool
) -> Iterator[Finding]:
    on_gpu = look.read_both(Mode(Rounding.DECLARED), wanted)
    if on_gpu is None:
        raise Unevaluated("rounding makes a side stop, or changes a size")
    every = [
        _Readings(output, tallies[output].dtype, elements, runs[0].read(output, elements), rounded)
        for output, elements in wanted.items()
        if distance(*map(as_reals, rounded := (on_gpu[0][output], on_gpu[1][output]))).any()
    ]
    apart = {readings.output: readings.elements for readings in every}
    if apart and has_several_types and (fused := look.read_both(Mode(Rounding.FUSED), apart)):
        for readings in every:
            yield from _narrower_arithmetic(look, runs, readings, [values[readings.output] for values in fused])
    yield from _decisive_casts(look, [readings for readings in every if _gross(readings).mean() >= _MANY])


def _narrower_arithmetic(
    look: SecondLook, runs: Sequence[Run], readings: _Readings, fused: list[Contents]
) -> Iterator[Finding]:
    errors, size = [error.mean() for error in readings.errors(fused)], np.abs(as_reals(readings.exact)).mean()
    coarser = int(errors[1] > errors[0])
    finest = max(map(numbers.precision, runs[1 - coarser].float_types or [FP32]))
    usual = max(errors[1 - coarser], size * 2.0 ** -min(finest, _MOST_BITS))
    if errors[coarser] <= _FAR_WORSE * usual or (coarser == 0 and look.pair.has_reference):
        return
    # Where a result is all rounding error, that of one side may be zero by chance.
    is_well_conditioned = usual < _WELL_CONDITIONED * size
    if not is_well_conditioned and runs[coarser].float_types <= runs[1 - coarser].float_types:
        return
    before, after = readings.errors(readings.on_gpu)
    is_notable = readings.dtype is FP64 or (readings.dtype.kind == "float" and errors[1] > _NOTABLE * size)
    if coarser == 1 and is_well_conditioned and is_notable and (after > before).any():
        yield readings.finding(after > before, Mode(Rounding.FUSED), coarser)
    else:
        names = look.pair.side_names
        look.doubts.append(
            f"{readings.output.name} is computed less precisely {names[coarser]} than {names[1 - coarser]}"
        )


def _gross(readings: _Readings) -> Array:
    """Fusion decides whether a float16 intermediate overflows, so only finite values count."""
    old, new = map(as_reals, readings.on_gpu)
    sizes = np.nan_to_num(np.maximum(np.abs(old), np.abs(new)), posinf=0)
    return np.asarray(np.isfinite(old - new) & (np.abs(old - new) > _GROSS * np.maximum(sizes, sizes.mean() / 4)))


def _decisive_casts(look: SecondLook, suspects: list[_Readings]) -> Iterator[Finding]:
    spreads = {readings.output: np.zeros(len(readings.elements)) for readings in suspects}

    def unexplained(readings: _Readings) -> Array:
        gap = distance(*map(as_reals, readings.on_gpu))
        return np.asarray(_gross(readings) & (gap > _BEYOND_NUDGING * at_least_median(spreads[readings.output])))

    for nudge in _NUDGES:
        if not suspects:
            return
        nudged = look.read(0, Mode(), {readings.output: readings.elements for readings in suspects}, nudge)
        for readings in suspects:
            moved = distance(as_reals(nudged[readings.output]), as_reals(readings.exact)) if nudged else np.inf
            spreads[readings.output] = np.fmax(spreads[readings.output], moved)
        suspects = [readings for readings in suspects if unexplained(readings).mean() >= _MANY]
    for readings in suspects:
        shows, errors = unexplained(readings), readings.errors(readings.on_gpu)
        coarser = int(errors[1].mean() > errors[0].mean())
        # The sum of `x - x.mean()` is nothing but rounding error as well, and there even the finer side is off.
        is_stable = errors[1 - coarser] <= np.abs(as_reals(readings.exact)) / _FAR_WORSE
        is_one_sided = errors[coarser].mean() > _FAR_WORSE * errors[1 - coarser].mean()
        if not is_one_sided or not _come_of_casts(look, readings, errors[coarser]):
            continue
        if is_stable.mean() > 0.9:
            yield readings.finding(shows, Mode(Rounding.DECLARED), coarser)
        elif not look.pair.has_reference:
            look.doubts.append(f"{readings.output.name} is mostly the error of a cast that only one side has")


def _come_of_casts(look: SecondLook, readings: _Readings, errors: Array) -> bool:
    """Whether casts, and not the order of float32 operations, make these errors: they go if no cast rounds."""
    fused = look.read_both(Mode(Rounding.FUSED), {readings.output: readings.elements})
    if fused is None:
        return False
    left = readings.errors([values[readings.output] for values in fused])
    return bool(max(error.mean() for error in left) * _FAR_WORSE < errors.mean())
