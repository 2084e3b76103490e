"""From the trials of one pair to its verdict."""

from __future__ import annotations

import gc
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritonlint.core.graph.events import Event, ExternCall, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.explaining import located
from tritonlint.values.compare.interface import Interface, are_of_two_releases, examples
from tritonlint.values.compare.trials import InvalidInputs, PairTrial, TrialPlan
from tritonlint.values.compare.valid_inputs import known_ranges
from tritonlint.values.compare.verdicts import PairVerdict, Samples
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Flavour
from tritonlint.values.evaluate.machine import obstacle

# Once this much is spent, the two last kinds of input are left out.
_ENOUGH_WORK = 1_500_000_000
_DRAWS_IN_FOURS = re.compile(r"triton_helpers\.randn?4x\(")


def decide(programs: Sequence[Program], graphs: Sequence[Graph], asked: Sequence[tuple[str, int, int]]) -> PairVerdict:
    """Without the names of its sides."""
    try:
        for failure in filter(None, map(obstacle, graphs)):
            raise failure
        interface = Interface.of(*graphs)
        draws_singly = len({len(_DRAWS_IN_FOURS.findall(each.document.text)) for each in programs}) > 1
        verdict = _tried(programs, interface, asked, draws_singly)
    except Unevaluated as failure:
        return PairVerdict(None, None, "unknown", reason=located(programs, failure.site, failure))
    # Releases of torch list a graph's inputs in different orders, and nothing but their shapes tells them apart.
    reordered = verdict.witness and are_of_two_releases(programs) and interface.by_first_use()
    is_reordered = reordered and not _tried(programs, reordered, asked, draws_singly).witness
    if (verdict.witness and interface.is_guessed) or is_reordered:
        return PairVerdict(None, None, "unknown", reason="the graphs seem to take their inputs in different orders")
    if draws_singly and verdict.verdict == "same":
        reason = "one side draws with rand4x, so a seed gives other random numbers; all else is equal on samples"
        return PairVerdict(None, None, "unknown", reason=reason)
    if draws_singly and (witness := verdict.witness):
        return replace(verdict, witness=replace(witness, assumes=witness.assumes or "rand4x draws as tl.rand does"))
    return verdict


def _tried(
    programs: Sequence[Program], interface: Interface, asked: Sequence[tuple[str, int, int]], draws_singly: bool
) -> PairVerdict:
    graphs, evidence, ranges = interface.graphs, _Evidence(), known_ranges(interface, programs[0])
    with np.errstate(all="ignore"):
        for plan in (replace(each, draws_singly=draws_singly) for each in _plans(interface, asked)):
            if plan.flavour in (Flavour.TIED, Flavour.SMALL) and evidence.work > _ENOUGH_WORK:
                break
            if plan.sizes in evidence.too_large or (plan.sizes in evidence.sampled and evidence.doubts):
                continue
            trial = PairTrial(programs, interface, plan, ranges, plan.sizes in evidence.sampled)
            if evidence.work > _ENOUGH_WORK // 10:
                gc.collect()  # the last trial's arrays hang on cycles
            try:
                if witness := trial.difference():
                    return PairVerdict(None, None, "differs", "samples", witness)
                evidence.add(plan, trial)
            except InvalidInputs as failure:
                evidence.invalid = f"no valid inputs were found: {failure}"
            except Unevaluated as failure:
                evidence.doubts.append(located(programs, failure.site, failure))
                if not isinstance(failure, OverBudget):
                    break
                evidence.too_large.append(plan.sizes)
    unreached = (each for graph in graphs for each in graph.events if isinstance(each, Launch | ExternCall))
    doubts = [
        *evidence.doubts,
        *([] if evidence.plans else [evidence.invalid]),
        *(f"{name} is undefined or NaN on both sides" for name, share in evidence.coverage.items() if share < 0.5),
        *(
            located(programs, each.site, "no sample takes this branch")
            for each in unreached
            if each not in evidence.reached
        ),
        *(
            "it uses several streams, whose order is not evaluated"
            for g in graphs
            if len({e.scope.queue for e in g.events}) > 1
        ),
    ]
    if doubts:
        return PairVerdict(None, None, "unknown", reason=doubts[0])
    sizes = [dict(each) for each in dict.fromkeys(tuple(plan.sizes.items()) for plan in evidence.plans) if each]
    return PairVerdict(
        None,
        None,
        "same",
        "samples",
        samples=Samples(len(evidence.plans), evidence.elements, not evidence.sampled, sizes),
    )


def _plans(interface: Interface, asked: Sequence[tuple[str, int, int]]) -> list[TrialPlan]:
    usual, flavours = examples(interface.graphs[0]), list(Flavour)
    at_example = [TrialPlan(usual, flavour, style) for style, flavour in enumerate(flavours)]
    others = [TrialPlan(sizes, flavours[at % 2], 4 + at) for at, sizes in enumerate(interface.other_sizes(asked))]
    return [*at_example[:2], *others, *at_example[2:]]


class _Evidence:
    """What the trials that found no difference add up to."""

    def __init__(self) -> None:
        self.plans: list[TrialPlan] = []
        self.sampled: list[dict[str, int]] = []  # the sizes at which only some elements were compared
        self.too_large: list[dict[str, int]] = []
        self.doubts: list[str] = []
        self.invalid = ""
        self.coverage = defaultdict[str, float](float)  # for each output, the most of it that one trial compared
        self.reached: set[Event] = set()
        self.elements = self.work = 0

    def add(self, plan: TrialPlan, trial: PairTrial) -> None:
        self.plans.append(plan)
        self.sampled += [plan.sizes] * trial.is_sparse
        self.doubts += trial.doubts
        self.work += trial.work
        self.reached.update(*(run.reached for run in trial.runs))
        for output, tally in trial.tallies.items():
            self.elements += tally.compared
            is_empty = not tally.seen or all(output.view(run).storage not in run.heap.changed for run in trial.runs)
            self.coverage[output.name] = max(self.coverage[output.name], 1 if is_empty else tally.compared / tally.seen)
