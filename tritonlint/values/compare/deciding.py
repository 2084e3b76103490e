"""Runs the trials of one pair, and gives its verdict.

One difference is enough for "differs". For "same", every trial must agree, and together they must leave no doubt: for
one thing, at least half of each output was defined.
"""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tritonlint.value_verdicts import Samples
from tritonlint.values.compare.sides import Pair, SizeValues
from tritonlint.values.compare.trials import InvalidInputs, Trial, TrialPlan
from tritonlint.values.compare.verdicts import PairVerdict
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.valid_values import Flavour

# Once this much is spent, the flavours that are left compare only some elements.
_ENOUGH_WORK = 3_000_000_000
_FIRST_FLAVOURS = (Flavour.NORMAL, Flavour.POSITIVE)


def decide(pair: Pair) -> PairVerdict:
    agreement = _Agreement(pair)
    with np.errstate(all="ignore"):
        for sizes, flavour, style in _plans(pair.sizes):
            is_optional = flavour not in _FIRST_FLAVOURS
            is_saving = is_optional and agreement.work > _ENOUGH_WORK
            is_sparse = is_saving or sizes in agreement.sampled
            if sizes in agreement.too_large or (is_sparse and (agreement.doubts or not pair.can_be_sparse)):
                continue
            is_thorough = style == 0 or (flavour is Flavour.POSITIVE and not agreement.is_well_covered)
            plan = TrialPlan(sizes, flavour, style, is_thorough)
            trial = Trial(pair, plan, is_sparse)
            if agreement.work > _ENOUGH_WORK // 20:
                gc.collect()  # the last trial's arrays hang on cycles
            try:
                if witness := trial.difference():
                    return PairVerdict(None, None, "differs", "samples", witness)
            except InvalidInputs as failure:
                agreement.why_invalid = agreement.why_invalid or f"no valid inputs were found: {failure}"
            except Unevaluated as failure:
                if is_saving:
                    agreement.too_large.append(sizes)
                elif not flavour.is_extreme:
                    agreement.doubts.append(str(failure))
                    if not isinstance(failure, OverBudget):
                        break
                    agreement.too_large.append(sizes)
            else:
                agreement.add(plan, trial, is_saving)
    if doubts := list(agreement.all_doubts()):
        is_only_thin = all(doubt.is_thin for doubt in doubts)
        return PairVerdict(None, None, "unknown", reason=doubts[0].reason, is_only_thin=is_only_thin)
    return PairVerdict(None, None, "same", "samples", samples=agreement.samples())


def _plans(all_sizes: list[SizeValues]) -> Iterator[tuple[SizeValues, Flavour, int]]:
    """Plan each flavour at the first sizes. The other sizes come after the first two flavours, which tell most."""
    first, *others = all_sizes
    at_first = [(first, flavour, style) for style, flavour in enumerate(Flavour)]
    yield from at_first[:2]
    for number, sizes in enumerate(others):
        yield sizes, _FIRST_FLAVOURS[number % 2], len(at_first) + 1 + number
    yield from at_first[2:]


class _Doubt(NamedTuple):
    reason: str
    is_thin: bool = False  # the trials agreed, but most of an output had no value to compare


class _Agreement:
    """What the trials that found no difference add up to."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._plans: list[TrialPlan] = []
        self.sampled: list[SizeValues] = []  # the sizes at which only some elements can be compared
        self.too_large: list[SizeValues] = []
        self.doubts: list[str] = []
        self.why_invalid = ""
        self.work = 0
        self._share_compared = defaultdict[str, float](float)  # for each output, the most that one trial compared
        self._is_always_lacking: dict[str, bool] = {}  # whether it has some values on the second side alone
        self._elements = 0

    @property
    def is_well_covered(self) -> bool:
        return bool(self._plans) and all(share >= 0.5 for share in self._share_compared.values())

    def add(self, plan: TrialPlan, trial: Trial, is_saving: bool) -> None:
        if is_saving and not all(
            tally.seen for output, tally in trial.tallies.items() if trial.runs[0].view(output).size
        ):
            self.too_large.append(plan.sizes)  # it is cheaper whole than in part
            return
        self._plans.append(plan)
        if trial.is_sparse and not is_saving:
            self.sampled.append(plan.sizes)
        self.doubts += trial.doubts
        self.work += trial.work
        for output, tally in trial.tallies.items():
            self._elements += tally.compared
            is_empty = not tally.seen or not any(run.changes(output) for run in trial.runs)
            share = 1 if is_empty else tally.compared / tally.seen
            if not plan.flavour.is_extreme:
                self._share_compared[output.name] = max(self._share_compared[output.name], share)
                is_lacking = self._is_always_lacking.get(output.name, True) and tally.only_second > 0
                self._is_always_lacking[output.name] = is_lacking

    def all_doubts(self) -> Iterator[_Doubt]:
        """Yield the trials' own doubts, and then what all of them together left untried."""
        yield from map(_Doubt, self.doubts)
        if all(plan.flavour.is_extreme for plan in self._plans):
            yield _Doubt(self.why_invalid)
        first, second = self._pair.side_names
        for name, share in self._share_compared.items():
            if self._is_always_lacking[name] and not self._pair.has_reference:
                yield _Doubt(f"{name} has elements that are undefined {first}, and have a value {second}")
            if share < 0.5:
                yield _Doubt(f"{name} is undefined or NaN on both sides", is_thin=True)
        yield from map(_Doubt, self._pair.final_doubts())

    def samples(self) -> Samples:
        sizes: list[SizeValues] = []
        for plan in self._plans:
            if plan.sizes and plan.sizes not in sizes:
                sizes.append(plan.sizes)
        kinds = list(dict.fromkeys(plan.flavour.value for plan in self._plans))
        return Samples(len(self._plans), self._elements, not self.sampled, sizes, kinds)
