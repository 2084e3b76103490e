"""Compares the outputs of two runs, element by element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import FP64
from tritonlint.values.compare.interface import described, is_backward, saves_for_backward
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.machine import GraphRun, Returned
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided

# Literals are written with more or fewer digits, so values may be apart by a few roundings of their type.
_TOLERANCE, _TOLERANCE_OF_FP64, _NEGLIGIBLE = 1e-6, 1e-11, 1e-13
_KEPT_MISMATCHES = 2000


class Output(NamedTuple):
    """A returned value, or an input that either graph changes."""

    name: str
    is_input: bool
    number: int

    def of(self, run: GraphRun) -> Returned:
        return (run.inputs if self.is_input else run.returned)[self.number]

    def view(self, run: GraphRun) -> Strided:
        view = self.of(run)
        if not isinstance(view, Strided):
            raise Unevaluated(f"{self.name} is not a tensor")
        return view

    def read(self, run: GraphRun, elements: Array) -> Contents:
        return run.heap.elements(self.view(run), elements)


def outputs_of(runs: Sequence[GraphRun], input_names: list[str]) -> tuple[list[Output], str | None]:
    """Those that correspond, and why others do not."""
    # A backward graph may use what the forward one saved as scratch space.
    has_scratch = is_backward(input_names)
    changed = [
        Output(f"input {name}", True, at)
        for at, name in enumerate(input_names)
        if any(run.inputs[at].storage in run.heap.changed for run in runs)
        and (not has_scratch or name.startswith(("primals_", "tangents_")))
    ]
    ours, theirs = (len(run.returned) for run in runs)
    if all(each is None for run in runs for each in run.returned[min(ours, theirs) :]):
        ours = theirs = min(ours, theirs)  # a C++ wrapper does not mention a last output that is None
    returned = [Output(f"output {at}", False, at) for at in range(min(ours, theirs))]
    returned = [each for each in returned if not _is_one_result(runs, each)]
    saves = saves_for_backward(input_names)
    kinds = {each: [_kind(run, each, saves and each.number > 0) for run in runs] for each in returned}
    unlike = [each for each, (a, b) in kinds.items() if a != b]
    doubt = unlike and f"{unlike[0].name} is {kinds[unlike[0]][0]} before and {kinds[unlike[0]][1]} after"
    if ours != theirs:
        doubt = f"one graph returns {ours} value{'s' * (ours != 1)} and the other {theirs}"
    if ours != theirs and any(
        len({each.view(run).storage in run.heap.changed for run in runs}) > 1 for each in changed
    ):
        return [], doubt or None  # one graph may return an input's new value, for its caller to store
    sure = returned[:1] if ours != theirs or (saves and unlike) else returned
    return [each for each in (*sure, *changed) if each not in unlike], doubt or None


def reshaped_output(runs: Sequence[GraphRun], input_names: list[str]) -> tuple[Output, str, str] | None:
    """In a graph that is not for training, whose outputs are all the user's."""
    if len(runs[0].returned) == len(runs[1].returned) and all(name.startswith("arg") for name in input_names):
        for at, (a, b) in enumerate(zip(runs[0].returned, runs[1].returned, strict=True)):
            if isinstance(a, Strided) and isinstance(b, Strided) and a.shape != b.shape:
                return Output(f"output {at}", False, at), described(a), described(b)
    return None


def _kind(run: GraphRun, output: Output, may_be_saved: bool) -> str:
    value = output.of(run)
    if not isinstance(value, Strided):
        return "a number" if isinstance(value, int | float) else str(value)
    inputs = [f"input {at} as " for at, each in enumerate(run.inputs) if may_be_saved and each.storage is value.storage]
    return "".join(inputs) + described(value)


def _is_one_result(runs: Sequence[GraphRun], output: Output) -> bool:
    """Of an unknown function, whose type only one wrapper states."""
    a, b = (output.of(run) for run in runs)
    if not isinstance(a, Strided) or not isinstance(b, Strided) or a[2:] != b[2:] or a.dtype is b.dtype:
        return False
    return runs[0].externs.made_up.get(a.storage, -1) == runs[1].externs.made_up.get(b.storage)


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
