"""Decides, on the recorded values, the accesses of a launch that the prover has left unknown."""

from __future__ import annotations

from tritonlint.analysis.concrete import results
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.search import Counterexample
from tritonlint.core.prove.terms import HAZARD, flags
from tritonlint.rules.base.addresses import mistyped_pointers
from tritonlint.rules.base.consequences import of_stray_access
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext
from tritonlint.rules.base.on_numbers import ProgramWitness, pointer_name
from tritonlint.rules.out_of_bounds.wording import VERBS, Overrun, StrayAddress
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.verdicts import PROVED, Outcome

_HELP = (
    "Either the values that the launch was given are wrong, or the kernel lacks a mask for them. A padding value such "
    "as -1 or -100 needs a test of its own."
)
_FOUND = Counterexample({}, "error")


def overruns_on_numbers(context: KernelContext, reported: list[Issue]) -> list[Issue]:
    """Settle each unknown access that can be decided. Return an issue for each buffer that has none yet."""
    undecided = context.undecided()
    if not undecided or (launch := context.concrete) is None:
        return []
    findings, issues = launch.findings, list[Issue]()
    for access in undecided:
        site, doubt = access.site, findings.doubts.get(access.site) or findings.stopped
        fault = findings.faults.get(site)
        if fault is None and doubt:
            fault = next((run.faults[site] for run in launch.in_some_order() if site in run.faults), None)
        if isinstance(fault, results.Overrun):
            context.outcomes[access] = Outcome.violated(_FOUND)
            earlier = (issue for issue in (*reported, *issues) if issue.severity == "error")
            if same := next((issue for issue in earlier if issue.parameter == fault.at.pointer), None):
                same.add_repeat(site, "this is out of bounds too")
            elif fault.at.pointer not in mistyped_pointers(context.run):
                issues.append(_issue(context, fault))
        elif doubt:
            context.outcomes[access] = Outcome.unknown(doubt)
        elif findings.has_hashed and _may_wrap(access):
            context.outcomes[access] = Outcome.unknown("an index may wrap on its way into a remainder")
        elif access.kind != "call" or site in findings.met:
            context.outcomes[access], access.rests_on = PROVED, findings.rests_on
    return issues


def _may_wrap(access: MemoryAccess) -> bool:
    """Whether it rests on a wrap that the prover does not take for a hash, which is only that of loaded data."""
    offset = access.pointer.offset if access.pointer else 0
    return any(flags(term) & HAZARD for term in (offset, access.mask, *access.flow.path))


def _issue(context: KernelContext, fault: results.Overrun) -> Issue:
    launch, (at, first, end, address) = context.concrete, fault
    assert launch is not None
    witness = ProgramWitness(context.run, launch, at.program, at)
    scene, width = witness.scene(at.site, witness.staged_lane(at.site)), at.dtype.size
    evidence: Evidence
    if at.pointer is None:
        start = address or 0
        evidence = StrayAddress(scene, start + at.offset * width, start, start + end * width)
    else:
        evidence = Overrun(scene, at.pointer, first, end)
    action = f"{VERBS[at.kind]} {pointer_name(at)}"
    valid = f"only offsets {first} to {end - 1} lie in its buffer" if first < end else "its buffer is empty"
    return Issue(
        rule="out-of-bounds",
        severity="error",
        consequence=of_stray_access(at.kind, max(first - at.offset, at.offset + 1 - end) * width),
        site=at.site,
        label=action,
        message=witness.sentence(f"{action}, but {valid}", _FOUND),
        help=_HELP,
        evidence=witness.unless_unstaged(evidence, launch),
        parameter=at.pointer,
        witness=witness.as_json(pointer=at.pointer, offset=at.offset, first=first, end=end, low=None, high=None),
        blames_buffer=True,
    )
