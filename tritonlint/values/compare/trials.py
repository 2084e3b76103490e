"""Evaluates both sides of a pair on one sample of inputs, and looks for a difference.

A trial may start over. If an embedding's indices are drawn too large, the first side's assert fails, so their range is
narrowed and they are drawn again. If the sides are too large to evaluate whole, the trial becomes **sparse**: it picks
a few elements of each output, and computes only what those depend on.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import numpy as np

from tritonlint import limits
from tritonlint.value_verdicts import UNDEFINED, Shown
from tritonlint.values.compare import precision, rounding, sampling
from tritonlint.values.compare.outputs import Mismatch, correspond, described
from tritonlint.values.compare.second_look import Finding, SecondLook
from tritonlint.values.compare.sides import Case, Mode, Output, Pair, Run, SizeValues, Stop
from tritonlint.values.compare.tally import Tally
from tritonlint.values.compare.verdicts import Difference, DifferenceKind
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.evaluate.valid_values import Flavour

MOST_NARROWINGS = 40
_MOST_GIVEN_UP = 3
_ENOUGH_SAMPLING = limits.SAMPLING_WORK // 16
_MOST_ASKED_IF_WRITTEN = 32


class InvalidInputs(Unevaluated):
    """The first side refuses every sample that was tried, or is not defined on it."""


@dataclass(frozen=True)
class TrialPlan:
    sizes: SizeValues
    flavour: Flavour
    style: int  # seeds the inputs, and picks the block sizes and the order of programs
    is_thorough: bool = False  # it also looks for races and compares precision, which hardly depend on the inputs


class Trial:
    """After `difference` has found none, its attributes say how much that shows."""

    def __init__(self, pair: Pair, plan: TrialPlan, is_sparse: bool) -> None:
        self._pair, self._plan = pair, plan
        self.is_sparse = is_sparse
        self.work = 0
        self.runs: list[Run] = []
        self.tallies: dict[Output, Tally] = {}
        self.doubts: list[str] = []

    def difference(self) -> Difference | None:
        """Run the trial. Raises Unevaluated."""
        plan = self._plan
        for _ in range(MOST_NARROWINGS):
            sample = self._pair.sample(plan.sizes, plan.flavour, plan.style)
            self._case = Case(plan.sizes, sample, plan.style, self.is_sparse, plan.is_thorough)
            self.runs, self.tallies, self.doubts = [], {}, []
            try:
                return self._compare()
            except RecursionError:
                if not self.is_sparse:
                    raise
                # A sampled element is computed on demand, through each launch before it in turn.
                raise OverBudget("an element depends on too long a chain of launches") from None
            except OverBudget:
                if self.is_sparse or plan.flavour.is_extreme or not self._pair.can_be_sparse:
                    raise
                self.is_sparse = True
            except Stop as stop:
                if not self._narrow_inputs(stop):
                    return self._stopped(stop)
        raise InvalidInputs("too many integer inputs are out of range")

    def _narrow_inputs(self, stop: Stop) -> bool:
        """Narrow the integer inputs if they may be to blame for a stop, and return whether that was done."""
        ranges, (before, after) = self._pair.ranges, (uses.bounds for uses in self._case.uses)
        if stop.side == 1:
            # A forward graph saves no offset that points into a window's padding, which only one side may check.
            if self._pair.takes_saved_offsets and ranges.centre(stop.sources):
                return True
            # An index that passed the first side's own check is valid.
            if any(sources & stop.sources for sources in before):
                return False
        return ranges.narrow(stop.sources, {**after, **before}, self._plan.flavour)

    def _stopped(self, stop: Stop) -> Difference:
        if stop.side == 0 or (self._plan.flavour.is_extreme and not self._is_defined_throughout()):
            raise InvalidInputs(str(stop))
        if stop.made_up:
            raise Unevaluated(f"{stop.made_up}, and {stop.what} if a result is made up for it")
        return replace(self._difference("run", None, "ends", f"stops: {stop.what}"), parting=stop.parting)

    def _is_defined_throughout(self) -> bool:
        with suppress(Stop, Unevaluated):
            strict = self._pair.sides[0].run(self._case, Mode(Rounding.DECLARED, is_strict=True))
            return not self.is_sparse and not strict.has_met_undefined
        return False

    def _start_runs(self) -> None:
        self.runs = []  # so that the old ones are freed first
        self.runs = [side.run(self._case, Mode()) for side in self._pair.sides]

    def _compare(self) -> Difference | None:
        pair, look = self._pair, SecondLook(self._pair, self._case)
        self._start_runs()
        tensors, self.doubts, mismatch = correspond(self.runs, pair)
        if mismatch:
            return self._of_the_interface(mismatch)
        self.tallies = {output: Tally(self.runs[0].view(output).dtype) for output in tensors}
        if unwritten := self._tally():
            return self._witness(unwritten)
        pair.ranges.learn(*self._case.uses)
        self.doubts += pair.doubts_between(self.runs, self._case, Mode())
        differing = {output: tally for output, tally in self.tallies.items() if tally.differing}
        differing = {output: tally for output, tally in differing.items() if not self._has_moved(output)}
        found = self._first_sound(rounding.real_differences(look, self.runs, differing) if differing else ())
        if found is None and self._plan.is_thorough:
            found = self._first_sound(precision.losses(look, self.runs, self.tallies))
        self.doubts += look.doubts
        self.work = look.work + sum(run.work for run in self.runs)
        return found and self._witness(found)

    def _of_the_interface(self, mismatch: Mismatch) -> Difference:
        """Layouts are stated in the code, unless a size or a branch comes from data."""
        if any(uses.sizes for uses in self._case.uses) and (
            made_up := self._pair.made_up_in(self.runs, mismatch.output)
        ):
            raise Unevaluated(f"{made_up}, and {mismatch.output.name} may depend on that")
        if self._plan.flavour.is_extreme and not self._is_defined_throughout():
            raise InvalidInputs(f"a size of {mismatch.output.name} comes from undefined values")
        return self._difference("interface", mismatch.output, mismatch.before, mismatch.after)

    def _first_sound(self, findings: Iterable[Finding]) -> Finding | None:
        """Return the first finding that rests on nothing made up. Each of the others is a doubt."""
        for found in findings:
            if not (made_up := self._pair.made_up_in(self.runs, found.output)):
                return found
            # A model may refuse extreme operands on one side, whose call is made up then.
            if not (self._plan.flavour.is_extreme and self._pair.has_lone_calls(self.runs)):
                self.doubts.append(f"{made_up}, and {found.output.name} differs if a result is made up for it")
        return None

    def _has_moved(self, output: Output) -> bool:
        """Whether the second side's output is another output of the first. If so, a doubt is added.

        Gradients come in the order of the inputs, and saved values in any, and both change between releases.
        """
        if output.is_input or not self._pair.may_reorder:
            return False
        (before, after), elements = self.runs, self.tallies[output].mismatches
        for other in self.tallies:
            if (
                not other.is_input
                and other != output
                and described(before.view(other)) == described(after.view(output))
            ):
                tally = Tally(after.view(output).dtype)
                tally.add(elements, before.read(other, elements), after.read(output, elements))
                if 2 * tally.compared > len(elements) and not tally.differing and not self._plan.flavour.is_extreme:
                    self.doubts.append(
                        f"{output.name} after is {other.name} before: the releases seem to order them differently"
                    )
                    return True
        return False

    def _aimed(self, output: Output) -> Iterator[Array]:
        return sampling.aimed(self.runs, output, self._pair.landmarks, self._plan.style)

    def _groups(self) -> Iterator[tuple[Output, Array]]:
        """Yield the elements to compare, in groups. In a sparse trial the outputs take turns."""
        views = {output: view for output in self.tallies if (view := self.runs[0].view(output)).size}
        if not self.is_sparse:
            yield from ((output, elements) for output, view in views.items() for elements in view.chunks())
            return
        for groups in zip_longest(*map(self._aimed, views)):
            yield from ((output, group) for output, group in zip(views, groups, strict=True) if group is not None)

    def _tally(self) -> Finding | None:
        """Compare the tensors. An output that exhausts the budget is given up, and the runs start afresh."""
        given_up: set[Output] = set()
        for output, elements in self._groups():
            tally, work = self.tallies[output], max(run.work for run in self.runs)
            has_seen_enough = self.is_sparse and tally.seen and (tally.differing or work > _ENOUGH_SAMPLING)
            if output in given_up or has_seen_enough:
                continue
            try:
                tally.add(elements, *(run.read(output, elements) for run in self.runs))
            except OverBudget:
                given_up.add(output)
                if not tally.seen and not self._plan.flavour.is_extreme:
                    self.doubts.append(
                        f"{output.name} is too large to compare whole, and an element of it depends on too many others"
                    )
                self._start_runs()
                if unwritten := self._left_unwritten(output):
                    return unwritten
                if len(given_up) > _MOST_GIVEN_UP:
                    raise
        return None

    def _left_unwritten(self, output: Output) -> Finding | None:
        """Find an element that only the first side writes, which shows without computing it."""
        before, after = self.runs
        for element in islice((int(at) for group in self._aimed(output) for at in group), _MOST_ASKED_IF_WRITTEN):
            if not after.may_write(output, element) and before.may_write(output, element):
                return Finding(output, element, "a value", UNDEFINED, differing=1, among=1)
        return None

    def _witness(self, found: Finding) -> Difference:
        index, tally = (
            np.unravel_index(found.element, self.runs[0].view(found.output).shape),
            self.tallies[found.output],
        )
        difference = replace(
            self._described("value" if found.exact is None else "precision", found.output, found.before, found.after),
            element=list(map(int, index)),
            differing=found.differing or max(tally.differing, 1),
            compared=found.among or tally.compared,
            exact=found.exact,
        )
        self.runs = []
        return self._pair.explained(difference, self._case, found.output, found.mode, found.suspect)

    def _difference(self, kind: DifferenceKind, output: Output | None, before: Shown, after: Shown) -> Difference:
        """Describe a difference that belongs to no single element. With no output, it is in how the run ends."""
        return self._pair.explained(self._described(kind, output, before, after), self._case, output, Mode(), 1)

    def _described(self, kind: DifferenceKind, output: Output | None, before: Shown, after: Shown) -> Difference:
        name, plan = output.name if output else "the run", self._plan
        return Difference(name, [], before, after, 1, 1, plan.sizes, plan.flavour.value, kind)
