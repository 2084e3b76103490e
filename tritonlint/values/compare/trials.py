"""Evaluates both graphs of a pair on one sample of inputs, and looks for a difference.

A trial may start over. If an embedding's indices are drawn too large, BEFORE's assert fails, so their range is narrowed
and they are drawn again. If the graphs are too large to evaluate whole, the trial becomes **sparse**: it picks a few
elements of each output, and computes only what those depend on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from tritonlint import limits
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare import explaining, sampling
from tritonlint.values.compare.explaining import located, side_of
from tritonlint.values.compare.interface import (
    Interface,
    SizeValues,
    are_of_two_releases,
    described,
    is_backward,
    saves_for_backward,
)
from tritonlint.values.compare.outputs import Output, Tally, outputs_of, reshaped_output
from tritonlint.values.compare.restaging import staging_of
from tritonlint.values.compare.rounding import judge_gaps, shared_literals
from tritonlint.values.compare.verdicts import UNDEFINED, Difference, Shown, Staging
from tritonlint.values.evaluate.failures import Budget, Crash, OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Flavour, InputRanges, Sample
from tritonlint.values.evaluate.launches import SMALLEST_BLOCKS
from tritonlint.values.evaluate.machine import GraphRun
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.unknowns import Oracle

_MOST_NARROWINGS = 40
_MOST_GIVEN_UP = 3
_ENOUGH_SAMPLING = limits.SAMPLING_WORK // 16


class InvalidInputs(Unevaluated):
    """BEFORE refuses every sample that was tried."""


@dataclass(frozen=True)
class TrialPlan:
    sizes: SizeValues
    flavour: Flavour
    style: int  # seeds the inputs, and picks the block sizes and the order of programs
    draws_singly: bool = False


class PairTrial:
    """One trial. After `difference` has found none, its attributes say how much that shows."""

    def __init__(
        self, programs: Sequence[Program], interface: Interface, plan: TrialPlan, ranges: InputRanges, is_sparse: bool
    ) -> None:
        self._programs = programs
        self._interface = interface
        self._plan = plan
        self._ranges = ranges
        self._sizes = plan.sizes, interface.translated(plan.sizes)
        self._names = [given.name for given in interface.inputs[0]]
        self.is_sparse = is_sparse
        self.work = 0
        self.runs: list[GraphRun] = []
        self.tallies: dict[Output, Tally] = {}
        self.doubts: list[str] = []

    def _fresh_sample(self) -> None:
        self._sample = Sample(self._plan.style, self._plan.flavour, self._ranges)
        self._oracle = Oracle(len(self._names))

    def _new_run(self, side: int, noise: int = 0) -> GraphRun:
        """Prepare a run of one side. With `noise`, that seed puts an error wherever the run rounds."""
        units = limits.SAMPLING_WORK if self.is_sparse else limits.EVALUATION_WORK
        work = Budget(units, "its elements depend on too many others to be sampled")
        style = SMALLEST_BLOCKS if self.is_sparse else self._plan.style
        options = RunOptions(work, style, noise, self._plan.draws_singly)
        if noise:
            options.shared_literals = shared_literals(self._programs)
        graph = self._interface.graphs[side]
        return GraphRun(
            self._programs[side], graph, self._sizes[side], self._sample, self._oracle, options, self.is_sparse
        )

    def _started(self, side: int, run: GraphRun) -> GraphRun:
        run.run(self._interface.tensors(side))
        return run

    def difference(self) -> Difference | None:
        """Run the trial. Raises Unevaluated."""
        for _ in range(_MOST_NARROWINGS):
            self._fresh_sample()
            self.runs = [self._new_run(0), self._new_run(1)]
            self.tallies, self.doubts = {}, []
            self.runs[0].options.ranges = self._ranges
            try:
                return self._compare()
            except OverBudget:
                if self.is_sparse:
                    raise
                self.is_sparse = True
            except Crash as crash:
                side = side_of(self._programs, crash.site)
                if self._narrow_inputs(crash, side):
                    continue
                if side == 1:
                    return self._crashed(crash)
                raise InvalidInputs(located(self._programs, crash.site, crash)) from None
        raise InvalidInputs("too many integer inputs are out of range")

    def _narrow_inputs(self, crash: Crash, side: int) -> bool:
        """Narrow the integer inputs if they may be to blame for a crash, and return whether that was done."""
        before, after = (run.options.bounds for run in self.runs)
        if side == 1:
            # A forward graph saves no offset that points into a window's padding, which only AFTER may check.
            if is_backward(self._names) and self._ranges.centre(crash.sources):
                return True
            # An index that passed BEFORE's own check is valid.
            if any(sources & crash.sources for sources in before):
                return False
        return self._ranges.narrow(crash.sources, {**after, **before}, self._plan.flavour)

    def _doubt(self, site: Site, text: str) -> None:
        self.doubts.append(located(self._programs, site, text))

    def _compare(self) -> Difference | None:
        before, after = (self._started(side, run) for side, run in enumerate(self.runs))
        outputs, doubt = outputs_of(self.runs, self._names)
        if doubt:
            self.doubts.append(doubt)
        elif difference := self._differing_number(outputs):
            return difference
        if reshaped := reshaped_output(self.runs, self._names):
            return self._of_the_whole(*reshaped)
        self.tallies = {output: Tally() for output in outputs if isinstance(output.of(before), Strided)}
        self._tally()
        self._ranges.learn(before.options.bounds, after.options.bounds)
        self._ranges.learn_sentinels(before.options.singled_out)
        self.work = sum(run.options.work.spent for run in self.runs)
        for run in self.runs:
            if run.options.stray_store:
                self._doubt(run.options.stray_store, "a store is out of bounds")
        if self._guesses_differ(before, after):
            return None
        return self._differing_element(before, after)

    def _differing_number(self, outputs: list[Output]) -> Difference | None:
        """Compare the outputs that are numbers and not tensors."""
        for output in outputs:
            old, new = (output.of(run) for run in self.runs)
            if isinstance(old, int | float) and isinstance(new, int | float) and old != new:
                if not (saves_for_backward(self._names) and are_of_two_releases(self._programs)):
                    return self._of_the_whole(output, old, new)
                self.doubts.append(
                    f"{output.name} is {old} before and {new} after: the releases seem to save other sizes"
                )
        return None

    def _guesses_differ(self, before: GraphRun, after: GraphRun) -> bool:
        """Whether the two runs made up different things for what is not modelled. If so, a doubt is added."""
        has_mismatch = any(tally.differing for tally in self.tallies.values())
        if before.bindings.has_guessed != after.bindings.has_guessed and has_mismatch:
            self.doubts.append("the strides of an operator's result are stated on one side only, and values differ")
            return True
        old, new = before.options.stand_ins, after.options.stand_ins
        if one_sided := old.keys() ^ new.keys():
            name = min(one_sided)
            self._doubt({**old, **new}[name], f"{name} is not modelled, and the other side does not use it")
            return True
        old_calls, new_calls = (Counter(call.signature for call in run.externs.unknown) for run in self.runs)
        for call in (*before.externs.unknown, *after.externs.unknown):
            if old_calls[call.signature] != new_calls[call.signature]:
                self._doubt(call.site, f"{call.signature[0]} is not modelled, and the other side has no such call")
                return True
        return False

    def _differing_element(self, before: GraphRun, after: GraphRun) -> Difference | None:
        # Calls of an unknown operator share a number, and so their made-up results, if their operands are equal.
        numbers = {call.number for call in before.externs.unknown}
        lone_call = next((call for call in after.externs.unknown if call.number not in numbers), None)
        for output, tally in self.tallies.items():
            if tally.differing and not self._has_moved(output) and (found := self._beyond_rounding(output, tally)):
                if lone_call is None:
                    return found
                operator = lone_call.signature[0]
                return replace(
                    found, assumes=f"{operator}, which is not modelled, gives other results for other operands"
                )
        if lone_call:
            self._doubt(lone_call.site, f"{lone_call.signature[0]} is not modelled, and its operands differ")
        return None

    def _has_moved(self, output: Output) -> bool:
        """Whether AFTER's output is another output of BEFORE. If so, a doubt is added.

        Gradients come in the order of the inputs, and saved values in any, and both change between releases.
        """
        if output.is_input or not are_of_two_releases(self._programs):
            return False
        (before, after), elements = self.runs, self.tallies[output].mismatches
        for other in self.tallies:
            if (
                not other.is_input
                and other != output
                and described(other.view(before)) == described(output.view(after))
            ):
                tally = Tally()
                tally.add(output.view(after), elements, other.read(before, elements), output.read(after, elements))
                if tally.compared and not tally.differing:
                    self.doubts.append(
                        f"{output.name} after is {other.name} before: the releases seem to order them differently"
                    )
                    return True
        return False

    def _groups(self) -> Iterator[tuple[Output, Array]]:
        """Yield the elements to compare, in groups. In a sparse trial the outputs take turns."""
        views = {output: view for output in self.tallies if (view := output.view(self.runs[0])).size}
        if not self.is_sparse:
            yield from ((output, elements) for output, view in views.items() for elements in view.chunks())
            return
        numbers = sampling.landmarks(*self._programs)
        aimed = [sampling.aimed(self.runs, output, numbers, self._plan.style) for output in views]
        for groups in zip_longest(*aimed):
            yield from ((output, group) for output, group in zip(views, groups, strict=True) if group is not None)

    def _tally(self) -> None:
        """Compare the tensors. An output that exhausts the budget is given up, and the runs start afresh."""
        given_up: set[Output] = set()
        for output, elements in self._groups():
            tally, work = self.tallies[output], max(run.options.work.spent for run in self.runs)
            has_seen_enough = self.is_sparse and tally.seen and (tally.differing or work > _ENOUGH_SAMPLING)
            if output in given_up or has_seen_enough:
                continue
            try:
                tally.add(output.view(self.runs[0]), elements, *(output.read(run, elements) for run in self.runs))
            except OverBudget:
                given_up.add(output)
                if not tally.seen:
                    self.doubts.append(
                        f"{output.name} is too large to compare whole, and an element of it depends on too many others"
                    )
                if len(given_up) > _MOST_GIVEN_UP:
                    raise
                self.runs[:] = [self._started(side, self._new_run(side)) for side in (0, 1)]

    def _beyond_rounding(self, output: Output, tally: Tally) -> Difference | None:
        elements = tally.mismatches
        contents = [output.read(run, elements) for run in self.runs]
        gaps = judge_gaps(
            contents, lambda side, seed: output.read(self._started(side, self._new_run(side, seed)), elements)
        )
        if (at := gaps.telling) is None:
            # Among ties, rounding decides comparisons all the time.
            if not gaps.are_small and self._plan.flavour is not Flavour.TIED:
                self.doubts.append(f"{output.name} differs where rounding decides a comparison or an index")
            return None
        old, new = (
            UNDEFINED if poison is not None and poison[at] else _shown(values[at]) for values, poison in contents
        )
        return self._witness(output, int(elements[at]), old, new)

    def _witness(self, output: Output, element: int, before: Shown, after: Shown) -> Difference:
        """Describe a differing element, and run both sides again to find where they part."""
        index, tally = np.unravel_index(element, output.view(self.runs[0]).shape), self.tallies[output]
        found = replace(
            self._of_the_whole(output, before, after),
            element=list(map(int, index)),
            differing=tally.differing,
            compared=tally.compared,
            parting=explaining.guessed_parting(self.runs),
        )
        self.runs = [self._new_run(0), self._new_run(1)]
        with suppress(Unevaluated):  # the difference stands without its explanation
            for side, run in enumerate(self.runs):
                run.steps = []
                self._started(side, run)
            parting, reads = explaining.explain(self.runs, output, element, self._names)
            found = replace(found, parting=parting, reads=reads)
        return found

    def _crashed(self, crash: Crash) -> Difference:
        run = self.runs[1]
        event = run.last_event or run.graph.events[0]
        parting = explaining.parting_at(run, 1, event, crash.site.statement)
        return replace(self._of_the_whole(None, "ends", f"stops: {crash}"), parting=parting)

    def _of_the_whole(self, output: Output | None, before: Shown, after: Shown) -> Difference:
        """Describe a difference that belongs to no single element. With no output, it is in how the run ends."""
        name, plan = output.name if output else "the run", self._plan
        return Difference(name, [], before, after, 1, 1, plan.sizes, plan.flavour.value, staging=self._staging(output))

    def _staging(self, output: Output | None) -> Staging:
        return staging_of(self._programs, self._interface, self._sizes, self._sample, output)


def _shown(value: np.generic) -> Shown:
    number: int | float | bool = value.item()
    return number if np.isfinite(value) else str(number)
