"""Decides whether a compiled call's results really differ from eager mode's.

Elements that are a few roundings apart are equal. For any other gap the reference runs again. Three things excuse it:

1. The result depends on something `unspecified`, such as a random number or the order of ties. It is then unknown.
2. It is ill-conditioned. Say an element is 1.0000 in eager mode and 1.0003 compiled. If running in float64 or shaking
   moves it by 0.0001, the gap is rounding. If they move it only by 0.000001, the gap is real.
3. Rounding decides a comparison or an index, and shaking makes as many other elements jump as far. It is then unknown.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from tritonlint.capture import settings
from tritonlint.capture.compiled.against_eager.reference import Key, Reference, Results
from tritonlint.capture.compiled.against_eager.rounding import InFloat64, Shaken
from tritonlint.capture.compiled.against_eager.snapshot import NotComparable, require_plain
from tritonlint.capture.compiled.against_eager.unspecified import Unspecified

_TOLERANCE_BY_BITS = {32: 1e-5, 64: 1e-11}  # narrower floats may be two units in the last place apart
_SEEDS = (1, -1, 2, -2, 3, 4, 5, 6)  # opposite errors cannot both miss a threshold
_BEYOND_ROUNDING = 4  # a gap is real if it is this many times what shaking moves the value by
_SMALL_GAP = 2.0**-4  # relative to the values
_MOST_SAMPLES = 4096  # for a median


class Difference(NamedTuple):
    """An element on which the two disagree, or a whole result if `element` is None."""

    key: Key
    expected: Any
    actual: Any
    element: list[int] | None = None
    differing: int = 0
    compared: int = 0


class Comparison(NamedTuple):
    elements: int
    differences: list[Difference]
    doubts: dict[Key, str]  # the results that are not shown to agree, each with a predicate that says why


def compare(reference: Reference, expected: Results, actual: Results) -> Comparison:
    """Compare the results that `actual` has. `expected` are those of eager mode."""
    elements = 0
    gaps, differences, doubts = [], [], {}
    for key, value in actual.items():
        if described(expected.get(key)) != described(value):
            if _may_differ_in_shape(reference, key, expected.get(key), value):
                doubts[key] = "has a size that rounding or random numbers decide"
            else:
                differences.append(Difference(key, described(expected.get(key)), described(value)))
        elif isinstance(value, (torch.Tensor, bool, int, float)):
            first, second = _as_tensor(expected[key]), _as_tensor(value)
            elements += second.numel()
            if not torch.equal(first, second) and (found := _Gaps(key, first, second)).is_open.any():
                gaps.append(found)
    if gaps:
        _excuse_unspecified(reference, gaps)
        _excuse_rounding(reference, [found for found in gaps if not found.doubt])
    differences += [found.difference() for found in gaps if found.is_real()]
    return Comparison(elements, differences, doubts | {found.key: found.doubt for found in gaps if found.doubt})


def new_aliases(expected: Results, actual: Results) -> Iterator[tuple[Key, Key]]:
    """Yield each output that starts in another result's very memory, and does not in eager mode, with that result.

    A later in-place update of either would change both. The reverse is not looked for: torch.compile is known to copy
    where eager mode happens not to, as in a dropout that drops nothing.
    """
    owners: dict[int, Key] = {}  # by address
    for key in sorted(actual, key=lambda key: key.kind != "input"):
        if isinstance(actual[key], torch.Tensor) and actual[key].numel() and isinstance(expected[key], torch.Tensor):
            owner = owners.setdefault(actual[key].data_ptr(), key)
            if key.kind == "output" and expected[key].data_ptr() != expected[owner].data_ptr():
                yield key, owner


def described(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)} on {value.device}"
    return "a number" if isinstance(value, (bool, int, float)) else type(value).__name__


def _as_tensor(value: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        return torch.tensor(value, dtype=torch.float64, device="cpu")
    require_plain(value, "a result")
    # The mock would only do the same work on the CPU, within a budget.
    return value.detach().cpu() if settings.current().gpu else value.detach()


def _may_differ_in_shape(reference: Reference, key: Key, expected: Any, actual: Any) -> bool:
    """Tell whether a result's size comes from data that need not be the same on both sides."""
    if not isinstance(expected, torch.Tensor) or not isinstance(actual, torch.Tensor) or expected.shape == actual.shape:
        return False
    marks = Unspecified()
    if marks.reason_for(reference.run(marks).get(key)):
        return True
    return any(results[key].shape != expected.shape for results in _other_roundings(reference))


def _reals(tensor: torch.Tensor) -> torch.Tensor:
    """Return the elements in a row, as float64. A complex number stands for its two parts."""
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).double().flatten()


def _distance(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Two NaNs are no distance apart, and a NaN is infinitely far from anything else."""
    are_alike = (first == second) | (first.isnan() & second.isnan())
    return (first - second).abs().nan_to_num(math.inf, math.inf).masked_fill(are_alike, 0)


def _typical(values: torch.Tensor) -> float:
    sample = values[:: len(values) // _MOST_SAMPLES + 1 | 1]
    finite = sample[sample.isfinite()]
    return float(finite.abs().median()) if len(finite) else 0.0


class _Gaps:
    """The distances between two values of one result. `is_open` marks the elements that nothing has excused yet."""

    def __init__(self, key: Key, expected: torch.Tensor, actual: torch.Tensor) -> None:
        self.key, self._tensors = key, (expected, actual)
        self.doubt: str | None = None
        self._expected = _reals(expected)
        self._gap = _distance(self._expected, _reals(actual))
        self._spread = torch.zeros_like(self._gap)
        # A value near 0 may be a difference of large ones, so its size is at least that of a typical element.
        self._size = self._expected.abs().nan_to_num(0, 0) + _typical(self._expected)
        self._is_float = expected.is_floating_point() or expected.is_complex()
        if self._is_float:
            number = torch.finfo(expected.dtype)
            tolerance = _TOLERANCE_BY_BITS.get(number.bits, 2 * number.eps)
            self._differs = self._gap > tolerance * self._size + number.tiny  # a GPU may flush what is below `tiny`
        else:  # float64 cannot tell all integers apart
            self._differs = (expected != actual).flatten()
            self._gap = torch.maximum(self._gap, self._differs.double())
        self.is_open = self._differs.clone()

    def excuse_moved(self, moved: Any) -> None:
        """Take in the result of a run with other rounding."""
        values = _reals(_as_tensor(moved))
        if values.shape != self._expected.shape:
            self.doubt = "has a size that rounding decides"
            return
        if not self._is_float:
            values = torch.where(values == self._expected, values, math.nan)  # an index may jump anywhere
        self._spread = torch.maximum(self._spread, _distance(values, self._expected))
        # By chance a few elements hardly move, so each is taken to move at least as far as the median.
        noise = self._spread.clamp(min=_typical(self._spread))
        self.is_open = self._differs & (self._gap > _BEYOND_ROUNDING * noise) & noise.isfinite()

    def settle(self) -> None:
        """Say why agreement is not shown, if no gap is left that rounding could not have made."""
        size = self._size.clamp(min=torch.finfo(torch.float64).tiny)
        if left := int(self.is_open.sum()):
            least_gap = (self._gap / size)[self.is_open].median()
            if left <= int((_BEYOND_ROUNDING * self._spread / size >= least_gap).sum()):
                self.doubt = "differs where rounding decides a comparison or an index"
            return
        small_gap = _SMALL_GAP * (
            size + size.square().mean().sqrt()
        )  # a small element may be a difference of large ones
        if self.key.kind == "gradient":  # that of a bias which softmax cancels, say, is rightly nothing but rounding
            small_gap += _typical(self._spread) / _SMALL_GAP
        if (self._differs & (self._gap > small_gap)).any():
            self.doubt = self.doubt or "differs widely, but rounding alone could explain that"

    def is_real(self) -> bool:
        return not self.doubt and bool(self.is_open.any())

    def difference(self) -> Difference:
        """Show the first gap that is about as clear as the clearest. Two numbers say more than a number and a NaN."""
        relative = (self._gap / (self._size + self._gap)).nan_to_num(1e-12)
        clarity = torch.where(self.is_open, relative, -1.0)
        at = int((clarity >= clarity.max() / 2).nonzero()[0]) // (2 if self._tensors[0].is_complex() else 1)
        expected, actual = (_shown(tensor.flatten()[at].item()) for tensor in self._tensors)
        shape = self._tensors[0].shape
        element = [at // math.prod(shape[axis + 1 :]) % shape[axis] for axis in range(len(shape))]
        return Difference(self.key, expected, actual, element, int(self.is_open.sum()), len(self.is_open))


def _shown(number: Any) -> Any:
    return number if not isinstance(number, complex) and math.isfinite(number) else str(number)


def _excuse_unspecified(reference: Reference, gaps: list[_Gaps]) -> None:
    marks = Unspecified()
    results = reference.run(marks)
    refilled = reference.run(Unspecified(filling=1)) if marks.has_uninitialised else None
    for found in gaps:
        if reason := marks.reason_for(results[found.key]):
            found.doubt = f"depends on {reason}"
        elif refilled and _distance(*(_reals(_as_tensor(run[found.key])) for run in (results, refilled))).any():
            found.doubt = "depends on uninitialised memory"


def _excuse_rounding(reference: Reference, gaps: list[_Gaps]) -> None:
    if not gaps:
        return
    for results in _other_roundings(reference):
        for found in gaps:
            found.excuse_moved(results[found.key])
        if not any(found.is_real() for found in gaps):
            break
    for found in gaps:
        found.settle()


def _other_roundings(reference: Reference) -> Iterator[Results]:
    try:
        exact = reference.run(InFloat64(), in_float64=True)
    except (NotComparable, RuntimeError, TypeError, AssertionError):  # not every graph has a form in float64
        pass
    else:
        yield exact
    for seed in _SEEDS:
        yield reference.run(Shaken(seed))
