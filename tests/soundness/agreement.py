"""Holds the prover's run of a generated kernel against the evaluator's: types, shapes and addresses.

For a long run, from tests/: python -m soundness.agreement COUNT [FIRST_SEED]
"""

import random
import sys
from collections import Counter, defaultdict, deque
from itertools import islice

import numpy as np
import watching

from soundness.generate import generate
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import ANY, BY_SIGNATURE
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.memory import Storage
from tritonlint.core.graph.sizes import Terms
from tritonlint.core.prove.corners import ordered_variables
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import Kind
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips
from tritonlint.values.evaluate.element_stores import Cells
from tritonlint.values.evaluate.failures import Budget, Crash, OverBudget, Unevaluated
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided

_MOST_PROGRAMS = 200
_MOST_LANES = 5000


class Agreement:
    """One generated kernel at its example sizes. The prover leaves the block sizes open; the evaluator picks some."""

    def __init__(self, seed):
        self.case, self.seed = generate(seed), seed
        self.counts, self.complaints = Counter(), []

    def check(self):
        case = self.case
        (program,) = read_programs(Document("case.py", case.wrapper()), (), Skips())
        (launch,) = program.graph.all(Launch)
        definition = program.definitions[launch.kernel]
        facts = launch.variants[0].with_sizes(Terms(case.example))
        self.blocks = random.Random(self.seed).choice(case.block_settings())
        with watching.assignments() as self.proved:
            self.run = run_kernel(definition, facts, Scenario())
        self.setting = {var: self.blocks[var.name] for var in self.run.space.variables if var.choices}
        try:
            with watching.assignments() as self.evaluated, watching.evaluated_offsets() as self.offsets:
                self.evaluate(definition, facts._replace(constants=(*facts.constants, *self.blocks.items())))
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

    def evaluate(self, definition, facts):
        heap = Heap(is_sparse=True)
        given = {name: self.case.number(size) for name, (_, size) in self.case.scalars.items()}
        for name, buffer in self.case.buffers.items():
            dtype = BY_SIGNATURE[buffer.dtype]
            given[name] = Strided(Storage(), dtype, (1,), (1,))
            heap.place(given[name].storage, Holding(2**62, {dtype: Cells(lambda cells: (cells % 2, None))}))
        dispatch = Dispatch(definition, facts, given, 0)
        if dispatch.count > _MOST_PROGRAMS:
            raise OverBudget("too many programs to enumerate")
        with np.errstate(all="ignore"):
            deque(dispatch.run(heap, RunOptions(Budget(10**8, "too much work"))), 0)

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
