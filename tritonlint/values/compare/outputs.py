"""Says which outputs of two runs correspond, and compares them element by element."""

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
_TOLERANCE = 1e-6
_TOLERANCE_OF_FP64 = 1e-11
_NEGLIGIBLE = 1e-13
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
    """List the outputs that correspond. Also return a doubt, if some others do not."""
    changed = _changed_inputs(runs, input_names)
    old_count, new_count = (len(run.returned) for run in runs)
    shared_count = min(old_count, new_count)
    returned = [Output(f"output {number}", False, number) for number in range(shared_count)]
    returned = [output for output in returned if not _is_one_unknown_result(runs, output)]
    saves = saves_for_backward(input_names)
    unlike: dict[Output, str] = {}
    for output in returned:
        old, new = (_kind(run, output, may_be_saved=saves and output.number > 0) for run in runs)
        if old != new:
            unlike[output] = f"{output.name} is {old} before and {new} after"

    doubt = next(iter(unlike.values()), None)
    # A C++ wrapper does not mention a last output that is None.
    counts_differ = any(value is not None for run in runs for value in run.returned[shared_count:])
    if counts_differ:
        doubt = f"one graph returns {old_count} value{'' if old_count == 1 else 's'} and the other {new_count}"
        if any(not _is_changed_by_all(runs, output) for output in changed):
            return [], doubt  # one graph may return an input's new value, for its caller to store
    if counts_differ or (saves and unlike):
        returned = returned[:1]  # the others may have shifted
    return [output for output in (*returned, *changed) if output not in unlike], doubt


def _changed_inputs(runs: Sequence[GraphRun], input_names: list[str]) -> list[Output]:
    # A backward graph may use what the forward one saved as scratch space.
    has_scratch = is_backward(input_names)
    return [
        Output(f"input {name}", True, number)
        for number, name in enumerate(input_names)
        if any(run.inputs[number].storage in run.heap.changed for run in runs)
        and (not has_scratch or name.startswith(("primals_", "tangents_")))
    ]


def _is_changed_by_all(runs: Sequence[GraphRun], output: Output) -> bool:
    return all(output.view(run).storage in run.heap.changed for run in runs)


def reshaped_output(runs: Sequence[GraphRun], input_names: list[str]) -> tuple[Output, str, str] | None:
    """Find an output whose shape has changed. That counts only outside training, where all outputs are the user's."""
    if len(runs[0].returned) == len(runs[1].returned) and all(name.startswith("arg") for name in input_names):
        for number, (old, new) in enumerate(zip(runs[0].returned, runs[1].returned, strict=True)):
            if isinstance(old, Strided) and isinstance(new, Strided) and old.shape != new.shape:
                return Output(f"output {number}", False, number), described(old), described(new)
    return None


def _kind(run: GraphRun, output: Output, *, may_be_saved: bool) -> str:
    """Describe an output. Two correspond only if their descriptions are equal."""
    value = output.of(run)
    if not isinstance(value, Strided):
        return "a number" if isinstance(value, int | float) else str(value)
    if not may_be_saved:
        return described(value)
    viewed = [f"input {number} as " for number, view in enumerate(run.inputs) if view.storage is value.storage]
    return "".join(viewed) + described(value)


def _is_one_unknown_result(runs: Sequence[GraphRun], output: Output) -> bool:
    """Whether both sides return the same result of an unknown operator, whose type only one wrapper states."""
    old, new = (output.of(run) for run in runs)
    if not isinstance(old, Strided) or not isinstance(new, Strided) or old.dtype is new.dtype:
        return False
    if (old.shape, old.strides, old.offset) != (new.shape, new.strides, new.offset):
        return False
    return runs[0].externs.made_up.get(old.storage, -1) == runs[1].externs.made_up.get(new.storage)


@dataclass
class Tally:
    """Counts how one output's elements compare."""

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
        (old, old_poison), (new, new_poison) = before, after
        differs, tells_nothing = old != new, np.zeros(len(elements), bool)
        if view.dtype.kind == "float":
            # Rounding decides between an infinity and a NaN; and an infinity that both sides have is a result.
            tells_nothing = ~np.isfinite(old) & ~np.isfinite(new) & (np.isnan(old) | np.isnan(new))
            if differs.any():
                differs &= ~_are_close(old, new, _TOLERANCE_OF_FP64 if view.dtype is FP64 else _TOLERANCE)
        if old_poison is not None or new_poison is not None:
            first, second = (np.zeros(len(old), bool) if mask is None else mask for mask in (old_poison, new_poison))
            differs = differs | (first != second)
            tells_nothing = np.where(first | second, first & second, tells_nothing)
        found = elements[differs & ~tells_nothing]
        self.seen += len(elements)
        self.compared += len(elements) - int(tells_nothing.sum())
        self.differing += len(found)
        self._parts.append(found[:: len(found) // _KEPT_MISMATCHES + 1])


def _are_close(old: Array, new: Array, tolerance: float) -> Array:
    """The tolerance is also relative to a typical element, since a value near 0 may be a difference of large ones."""
    sample = np.abs(old[:: len(old) // 1000 + 1])
    finite = sample[np.isfinite(sample)]
    typical = np.median(finite) if len(finite) else 0
    allowed = tolerance * (np.abs(old) + typical) + _NEGLIGIBLE
    close: Array = np.isfinite(old) & np.isfinite(new) & (np.abs(old - new) <= allowed)
    return close
