"""Compares sizes that should be equal. Two formulas that differ are held against each other at the example sizes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.results import Consequence, Severity
from tritonlint.verdicts import Outcome


class Mismatch(NamedTuple):
    tensor: Tensor
    message: str
    consequence: Consequence
    severity: Severity = "error"


Result = Outcome[Mismatch] | None  # None where there is nothing to claim


def are_equal(numbers: Numbers, pairs: list[tuple[Size, Size]], mismatch: Callable[[], Mismatch]) -> Outcome[Mismatch]:
    """Decide that the sizes in each pair are equal. `mismatch` words the fault, and is called only if there is one."""
    spelled_apart = [(a, b) for a, b in pairs if a != b or a is None]
    values = [(numbers(a), numbers(b)) for a, b in spelled_apart]
    if any(a != b for a, b in values if a is not None and b is not None):
        return Outcome.violated(mismatch())
    if any(None in pair for pair in values):
        return Outcome.unknown("its sizes depend on data")
    return Outcome.proved(at_all_sizes=all(numbers.always(compute("eq", a, b)) for a, b in spelled_apart))


def pairs_of(a: Sizes, b: Sizes) -> list[tuple[Size, Size]]:
    """Pair up two shapes, beginning with their ranks."""
    return [(len(a), len(b)), *zip(a, b, strict=False)]


def weakest(*results: Result) -> Result:
    return min(filter(None, results), key=lambda outcome: outcome.verdict.strength, default=None)


def spelled(numbers: Numbers, given: Sizes) -> str:
    return str(numbers.all(given) or given)
