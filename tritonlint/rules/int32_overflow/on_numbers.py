"""Finds, on the recorded values, the offsets that wrap in the accesses which the prover has left unknown."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.concrete import results
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample
from tritonlint.core.prove.arithmetic import wrapped
from tritonlint.core.prove.terms import unwrapped
from tritonlint.places import Site
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext
from tritonlint.rules.base.on_numbers import ProgramWitness, pointer_name
from tritonlint.rules.int32_overflow.shadow import Wrap
from tritonlint.rules.int32_overflow.wrap_issue import NAME, WIDEN
from tritonlint.verdicts import Outcome


def wraps_on_numbers(context: KernelContext) -> Iterator[Issue]:
    """Yield an issue unless the launch has one, since its wraps share a root cause."""
    undecided = context.undecided()
    if not undecided or (launch := context.concrete) is None:
        return
    is_reported = any(outcome.is_violated for outcome in context.outcomes.values())
    for access in undecided:
        if isinstance(wrap := launch.findings.faults.get(access.site), results.Wrap):
            context.settle(access, Outcome.violated(Counterexample({}, "error")))
            if not is_reported:
                is_reported = True
                yield _issue(context, access, wrap)


def _operation(run: KernelRun, wrap: results.Wrap) -> Site:
    """Return the last operation before the value was used, which the prover has noted as one that may wrap."""
    origins = run.record.origins
    used_there = (unwrapped(term) for term, origin in origins.items() if origin.site == wrap.site)
    return next((origins[exact].site for exact in used_there if exact in origins), wrap.site)


def _issue(context: KernelContext, access: MemoryAccess, wrap: results.Wrap) -> Issue:
    run, launch, at, dtype = context.run, context.concrete, wrap.at, wrap.dtype
    assert launch is not None
    witness, site = ProgramWitness(run, launch, at.program, at), _operation(run, wrap)
    evidence = Wrap(witness.scene(site, witness.staged_lane(at.site)))
    offset = "the offset" if wrap.value == at.offset else "a part of the offset"
    fault = f"{offset} of {pointer_name(at)} is computed in {dtype}, and wraps"
    issue = Issue(
        rule=NAME,
        severity="error",
        consequence="crash",
        site=site,
        label=f"{wrap.value} does not fit {dtype}",
        message=witness.sentence(fault, Counterexample({}, "error")),
        help=WIDEN,
        evidence=witness.unless_unstaged(evidence, launch),
        parameter=at.pointer,
        witness=witness.as_json(value=wrap.value, wraps_to=wrapped(wrap.value, dtype.low, dtype.high)),
    )
    issue.add_related(access.site, f"it reaches this {at.kind}")
    return issue
