"""Runs the trials of one pair, and gives its verdict.

One difference is enough for "differs". For "same", every trial must agree, and together they must leave no doubt: each
launch ran, and at least half of each output was defined.
"""

from __future__ import annotations

import gc
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.analysis.sizes.questions import Asked
from tritonlint.core.graph.events import Event, ExternCall, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.explaining import located
from tritonlint.values.compare.interface import Interface, are_of_two_releases
from tritonlint.values.compare.trial_sizes import other_sizes
from tritonlint.values.compare.trials import InvalidInputs, PairTrial, TrialPlan
from tritonlint.values.compare.valid_inputs import known_ranges
from tritonlint.values.compare.verdicts import PairVerdict, Samples
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Flavour
from tritonlint.values.evaluate.machine import obstacle

# Once this much is spent, the two last kinds of input are left out.
_ENOUGH_WORK = 1_500_000_000
_DRAWS_IN_FOURS = re.compile(r"triton_helpers\.randn?4x\(")


def decide(programs: Sequence[Program], graphs: Sequence[Graph], asked: Asked) -> PairVerdict:
    try:
        for graph in graphs:
            if failure := obstacle(graph):
                raise failure
        interface = Interface.of(*graphs)
        # `rand4x` gives other numbers than `tl.rand`. If only one side uses it, it is evaluated as if it did not.
        old_count, new_count = (len(_DRAWS_IN_FOURS.findall(program.document.text)) for program in programs)
        draws_singly = old_count != new_count
        verdict = _run_trials(programs, interface, asked, draws_singly)
    except Unevaluated as error:
        return PairVerdict.unknown(located(programs, error.site, error))
    if witness := verdict.witness:
        # Releases of torch list a graph's inputs in different orders, and nothing but their shapes tells them apart.
        reordered = interface.by_first_use() if are_of_two_releases(programs) else None
        if interface.is_guessed or (reordered and not _run_trials(programs, reordered, asked, draws_singly).witness):
            return PairVerdict.unknown("the graphs seem to take their inputs in different orders")
        if draws_singly and not witness.assumes:
            return replace(verdict, witness=replace(witness, assumes="rand4x draws as tl.rand does"))
    elif draws_singly and verdict.verdict == "same":
        return PairVerdict.unknown(
            "one side draws with rand4x, so a seed gives other random numbers; all else is equal on samples"
        )
    return verdict


def _plans(interface: Interface, asked: Asked, draws_singly: bool) -> list[TrialPlan]:
    """Plan a trial of each flavour at the example, with the other sizes after the first two, which tell most."""
    examples, flavours = examples_of(interface.graphs[0]), list(Flavour)
    at_example = [TrialPlan(examples, flavour, style, draws_singly) for style, flavour in enumerate(flavours)]
    elsewhere = [
        TrialPlan(sizes, flavours[number % 2], len(flavours) + number, draws_singly)
        for number, sizes in enumerate(other_sizes(interface, asked))
    ]
    return [*at_example[:2], *elsewhere, *at_example[2:]]


def _run_trials(programs: Sequence[Program], interface: Interface, asked: Asked, draws_singly: bool) -> PairVerdict:
    agreement, ranges = _Agreement(), known_ranges(interface, programs[0])
    with np.errstate(all="ignore"):
        for plan in _plans(interface, asked, draws_singly):
            if plan.flavour in (Flavour.TIED, Flavour.SMALL) and agreement.work > _ENOUGH_WORK:
                break
            is_sparse = plan.sizes in agreement.sampled
            if plan.sizes in agreement.too_large or (is_sparse and agreement.doubts):
                continue
            trial = PairTrial(programs, interface, plan, ranges, is_sparse)
            if agreement.work > _ENOUGH_WORK // 10:
                gc.collect()  # the last trial's arrays hang on cycles
            try:
                if witness := trial.difference():
                    return PairVerdict(None, None, "differs", "samples", witness)
                agreement.add(plan, trial)
            except InvalidInputs as failure:
                agreement.why_invalid = f"no valid inputs were found: {failure}"
            except Unevaluated as failure:
                agreement.doubts.append(located(programs, failure.site, failure))
                if not isinstance(failure, OverBudget):
                    break
                agreement.too_large.append(plan.sizes)
    if (doubt := next(agreement.all_doubts(programs, interface.graphs), None)) is not None:
        return PairVerdict.unknown(doubt)
    return PairVerdict(None, None, "same", "samples", samples=agreement.samples())


class _Agreement:
    """What the trials that found no difference add up to."""

    def __init__(self) -> None:
        self.plans: list[TrialPlan] = []
        self.sampled: list[dict[str, int]] = []  # the sizes at which only some elements were compared
        self.too_large: list[dict[str, int]] = []
        self.doubts: list[str] = []
        self.why_invalid = ""
        self.work = 0
        self._share_compared = defaultdict[str, float](float)  # for each output, the most that one trial compared
        self._reached: set[Event] = set()
        self._elements = 0

    def add(self, plan: TrialPlan, trial: PairTrial) -> None:
        self.plans.append(plan)
        if trial.is_sparse:
            self.sampled.append(plan.sizes)
        self.doubts += trial.doubts
        self.work += trial.work
        self._reached.update(*(run.reached for run in trial.runs))
        for output, tally in trial.tallies.items():
            self._elements += tally.compared
            is_empty = not tally.seen or all(output.view(run).storage not in run.heap.changed for run in trial.runs)
            share = 1 if is_empty else tally.compared / tally.seen
            self._share_compared[output.name] = max(self._share_compared[output.name], share)

    def all_doubts(self, programs: Sequence[Program], graphs: Sequence[Graph]) -> Iterator[str]:
        """Yield the trials' own doubts, and then what all of them together left untried."""
        yield from self.doubts
        if not self.plans:
            yield self.why_invalid
        for name, share in self._share_compared.items():
            if share < 0.5:
                yield f"{name} is undefined or NaN on both sides"
        for graph in graphs:
            for event in graph.events:
                if isinstance(event, Launch | ExternCall) and event not in self._reached:
                    yield located(programs, event.site, "no sample takes this branch")
        if any(len({event.scope.queue for event in graph.events}) > 1 for graph in graphs):
            yield "it uses several streams, whose order is not evaluated"

    def samples(self) -> Samples:
        sizes: list[dict[str, int]] = []
        for plan in self.plans:
            if plan.sizes and plan.sizes not in sizes:
                sizes.append(plan.sizes)
        return Samples(len(self.plans), self._elements, every_element=not self.sampled, sizes=sizes)
