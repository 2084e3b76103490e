"""Compares the outputs of two runs, element by element."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..evaluation.cells import Contents
from ..evaluation.failures import Unevaluated
from ..evaluation.machine import GraphRun
from ..evaluation.numbers import Array
from ..evaluation.strided import Strided
from ..graph.dtypes import FP64

# Literals are written with more or fewer digits, so values may be apart by a few roundings of their type.
_TOLERANCE, _TOLERANCE_OF_FP64, _NEGLIGIBLE = 1e-6, 1e-11, 1e-13
_KEPT_MISMATCHES = 2000


class Output(NamedTuple):
    """A returned value, or an input that either graph changes."""

    name: str
    is_input: bool
    number: int

    def of(self, run: GraphRun) -> Strided | int | float | None:
        return (run.inputs if self.is_input else run.returned)[self.number]

    def view(self, run: GraphRun) -> Strided:
        view = self.of(run)
        if not isinstance(view, Strided):
            raise Unevaluated(f"{self.name} is not a tensor")
        return view

    def read(self, run: GraphRun, elements: Array) -> Contents:
        return run.heap.elements(self.view(run), elements)


def outputs_of(before: GraphRun, after: GraphRun, input_names: list[str]) -> list[Output]:
    if len(before.returned) != len(after.returned):
        raise Unevaluated(f"one graph returns {len(before.returned)} values and the other {len(after.returned)}")
    changed = (
        Output(f"input {name}", True, at)
        for at, name in enumerate(input_names)
        if any(run.inputs[at].storage in run.heap.changed for run in (before, after))
    )
    return [*(Output(f"output {at}", False, at) for at in range(len(before.returned))), *changed]


@dataclass
class Tally:
    seen: int = 0
    compared: int = 0  # without those that are poison, or no finite number, on both sides
    differing: int = 0
    _parts: list[Array] = field(default_factory=list)

    @property
    def mismatches(self) -> Array:
        """Some of the differing elements, from all over the output."""
        found = np.concatenate([np.zeros(0, np.int64), *self._parts])
        return found[:: len(found) // _KEPT_MISMATCHES + 1]

    def add(self, view: Strided, elements: Array, before: Contents, after: Contents) -> None:
        (a, a_poison), (b, b_poison) = before, after
        differs, void = a != b, np.zeros(len(elements), bool)
        if view.dtype.kind == "float":
            a_finite, b_finite = np.isfinite(a), np.isfinite(b)
            # Rounding decides between an infinity and a NaN; and an infinity that both sides have is a result.
            void = ~a_finite & ~b_finite & ((a != a) | (b != b))
            if differs.any():
                sample = np.abs(a[:: len(a) // 1000 + 1])
                typical = np.median(sample[np.isfinite(sample)]) if np.isfinite(sample).any() else 0
                tolerance = _TOLERANCE_OF_FP64 if view.dtype is FP64 else _TOLERANCE
                differs &= ~(a_finite & b_finite & (np.abs(a - b) <= tolerance * (np.abs(a) + typical) + _NEGLIGIBLE))
        if a_poison is not None or b_poison is not None:
            first, second = (np.zeros(len(a), bool) if each is None else each for each in (a_poison, b_poison))
            differs, void = differs | (first != second), np.where(first | second, first & second, void)
        found = elements[differs & ~void]
        self.seen += len(elements)
        self.compared += len(elements) - int(void.sum())
        self.differing += len(found)
        self._parts.append(found[:: len(found) // _KEPT_MISMATCHES + 1])
