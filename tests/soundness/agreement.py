"""Holds the prover's run of a generated kernel against the evaluator's: types, shapes and addresses.

For a long run, from tests/: python -m soundness.agreement COUNT [FIRST_SEED]
"""

import random
import sys
from collections import Counter, defaultdict
from itertools import islice

import watching

from soundness import evaluated
from soundness.generate import generate
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import ANY
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.prove.corners import ordered_variables
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import Kind
from tritonlint.values.evaluate.failures import Crash, OverBudget, Unevaluated

_MOST_PROGRAMS = 200
_MOST_LANES = 5000


class Agreement:
    """One generated kernel at its example sizes. The prover leaves the block sizes open; the evaluator picks some."""

    def __init__(self, seed):
        self.case, self.seed = generate(seed), seed
        self.counts, self.complaints = Counter(), []

    def check(self):
        case = self.case
        definition, facts = evaluated.launch_of(case)
        self.blocks = random.Random(self.seed).choice(case.block_settings())
        with watching.assignments() as self.proved:
            self.run = run_kernel(definition, facts, Scenario())
        self.setting = {var: self.blocks[var.name] for var in self.run.space.variables if var.choices}
        try:
            with watching.assignments() as self.evaluated, watching.evaluated_offsets() as self.offsets:
                self.evaluate()
        except (Crash, OverBudget):
            return self
        except Unevaluated as failure:
            self.complaints += [] if self.run.record.refusals else [f"only the prover reads it: {failure}"]
            return self
        if not self.run.record.refusals:
            self.counts["kernels"] += 1
            self.compare_variables()
            self.compare_addresses()
        return self

    def evaluate(self):
        dispatch, heap = evaluated.prepared(self.case, self.blocks, lambda _, offsets: offsets % 2)
        if dispatch.count > _MOST_PROGRAMS:
            raise OverBudget("too many programs to enumerate")
        evaluated.run(dispatch, heap)

    def compare_variables(self):
        extent, proved = Evaluator(self.setting), watching.types_of(self.proved)
        for place, types in watching.types_of(self.evaluated).items():
            known = [(dtype, shape) for dtype, shape in proved[place] if dtype is not ANY]
            claimed = {(dtype, tuple(map(extent, shape))) for dtype, shape in known}
            self.counts["variables"] += bool(claimed)
            if claimed and not types <= claimed:
                self.complaints.append(f"{place} is {claimed} for the prover and {types} for the evaluator")

    def compare_addresses(self):
        accesses = defaultdict(list)
        for access in self.run.record.accesses:
            accesses[access.site.statement.line].append(access)
        for line in accesses.keys() | self.offsets.keys():
            modelled = [self.offsets_of(access) for access in accesses[line]]
            if None not in modelled:
                self.counts["accesses"] += 1
                if set().union(*modelled) != self.offsets[line]:
                    self.complaints.append(f"the access of line {line} reaches other elements")

    def offsets_of(self, access):
        """Returns the offsets of its live lanes, or None if the prover only bounds them or there are too many."""
        if access.pointer is None:
            return None
        conditions, offset = (*access.flow.path, access.mask), access.pointer.offset
        variables = [var for var in ordered_variables(self.run.space, (*conditions, offset)) if not var.choices]
        if any(var.kind in (Kind.DATA, Kind.UNKNOWN) for var in variables):
            return None
        lanes = list(islice(_points(variables, self.setting), _MOST_LANES))
        if len(lanes) == _MOST_LANES:
            return None
        machines = (Evaluator(point, machine=True) for point in lanes)
        return {value(offset) for value in machines if value.holds(conditions)}


def _points(variables, point):
    if not variables:
        yield point
        return
    var, value = variables[0], Evaluator(point)
    for number in range(value(var.low), value(var.high) + 1):
        yield from _points(variables[1:], {**point, var: number})


def main(count, first=0):
    total = Counter()
    for seed in range(first, first + count):
        agreement = Agreement(seed).check()
        total.update(agreement.counts, complaints=len(agreement.complaints))
        for complaint in agreement.complaints:
            print(f"seed {seed}: {complaint}", flush=True)
    print(dict(sorted(total.items())))
    return bool(total["complaints"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
