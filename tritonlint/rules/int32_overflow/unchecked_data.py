"""Finds wraps that involve unbounded integers from memory, and that are faults all the same.

Any index times a stride wraps for some value, so that alone is only unknown. It is a warning if the wrap happens for an
index that must be valid: zero, or the last row of the table that it picks from.
"""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.symbolic.record import Address, Loaded
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import KernelOutcome, search
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import Kind, Term, Var, free, limits_of
from tritonlint.verdicts import Outcome


def wraps_for_valid_data(run: KernelRun, pointer: Address, hazard: Term, query: Query) -> KernelOutcome | None:
    read = [var for var in run.space.among(hazard.free) if var.kind is Kind.DATA]
    if hazard.op != "wrap" or not read or not all(isinstance(var.source, Loaded) for var in read):
        return None
    return _whatever_the_data(run, hazard, query, read) or _somewhere_in_the_table(run, pointer, hazard, query, read)


def _whatever_the_data(run: KernelRun, hazard: Term, query: Query, read: list[Var]) -> KernelOutcome | None:
    """`row * stride + label`: valid indices are not negative, so if zeros wrap and larger ones go further, all do."""
    value, high = hazard.args[0], limits_of(hazard)[1]

    def grows(point: Point) -> bool:
        return bool(high < Evaluator(point)(value) <= Evaluator({**point, **dict.fromkeys(read, 1)})(value))

    zeros = dict.fromkeys(read, 0)
    outcome = search(
        run,
        replace(query, replay=lambda point: query.replay(point) and grows(point)),
        believe=read,
        fixed=zeros,
        refine=False,
    )
    if not outcome.counterexample:
        return None
    return Outcome.violated(outcome.counterexample.assuming("larger indices in memory wrap too"))


def _somewhere_in_the_table(
    run: KernelRun, pointer: Address, hazard: Term, query: Query, read: list[Var]
) -> KernelOutcome | None:
    """An index that picks a table's row may pick any, also one past 2^31 elements."""
    table = run.buffers.get(pointer.param or "")
    if table is None or table.extent is None or table.offset is None or pointer.shift != 0:
        return None
    end = build.floordiv(build.sub(table.extent, table.offset), pointer.dtype.size)
    if run.decider.prover.proves(build.le(end, limits_of(hazard)[1] + 1)):
        return None
    # Otherwise something else steps through the table, and the index may stay within one part of it.
    indices = [var for var in run.space.among(free(pointer.offset)) if isinstance(var.source, Loaded)]
    at_zero = build.substitute(pointer.offset, sum(var.bit for var in indices), lambda var: 0, {})
    if not run.decider.prover.proves(build.lt(build.mul(at_zero, 2), end), query.conditions):
        return None
    inside = (*(build.le(0, var) for var in read), build.le(0, pointer.offset), build.lt(pointer.offset, end))
    within = replace(query, conditions=build.conjuncts((*query.conditions, *inside)))
    outcome = search(run, within, believe=read)
    if not outcome.counterexample:
        return None
    return Outcome.violated(
        outcome.counterexample.assuming(f"assuming that every row of {pointer.param} may be indexed")
    )
