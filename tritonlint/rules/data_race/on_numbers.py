"""Decides, on the recorded values, the writes of a launch that the prover has left unknown."""

from __future__ import annotations

from tritonlint.analysis.concrete.results import Race
from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.search import Counterexample
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext
from tritonlint.rules.base.on_numbers import ProgramWitness, pointer_name
from tritonlint.rules.data_race.wording import HELP_FOR_AUTHORS, RULE, VERBS, TwoPrograms
from tritonlint.rules.repro.evidence import Evidence, Unstaged
from tritonlint.verdicts import Verdict

_WEAK_HELP = (
    "Publish the data with an atomic whose `sem` is 'release' or 'acq_rel', and wait for it with one whose `sem` is "
    "'acquire' or 'acq_rel'. Both need the `scope` 'gpu' or 'sys'. Triton's defaults are 'acq_rel' and 'gpu'."
)


def races_on_numbers(context: KernelContext) -> list[Issue]:
    """Replace each unknown claim that can be decided, and return the races."""
    claims = context.claims
    sites = [site for (rule, site), claim in claims.items() if rule == RULE and claim.verdict is Verdict.UNKNOWN]
    if not sites or (launch := context.concrete) is None:
        return []
    doubts = {site: launch.doubt_about_races(site) for site in sites}
    for site, doubt in doubts.items():
        claim = claims[RULE, site]
        claims[RULE, site] = claim._replace(reason=doubt) if doubt else claim.proved_with(launch.findings.rests_on)
    races = launch.races([site for site in sites if doubts[site]])
    for race in races:
        for site in {race.write.site, race.other.site} & doubts.keys():
            claims[RULE, site] = claims[RULE, site]._replace(verdict=Verdict.VIOLATED, reason="")
    return [_issue(context, race) for race in races]


def _issue(context: KernelContext, race: Race) -> Issue:
    run, launch, (write, other, is_weakly_ordered) = context.run, context.concrete, race
    assert launch is not None
    first, second = (ProgramWitness(run, launch, lane.program, lane) for lane in (write, other))
    label, verb = f"{'writes' if write.kind == 'store' else 'updates'} {pointer_name(write)}", VERBS[other.kind]
    found = Counterexample({}, "error")
    if write.kind == other.kind == "atomic":
        found = found.assuming("an atomic whose scope is 'cta' is whole only within its own program")
    elif is_weakly_ordered:
        found = found.assuming("a flag or a lock is meant to order them, but no release and acquire across programs do")
    elif other.kind != "load":
        found = found.assuming("harmless only if any of their values will do")
    elif not _is_used_in_every_lane(context, race):
        found = found.assuming("harmless only if the loaded value is dropped")
    lanes = first.staged_lane(write.site), second.staged_lane(other.site)
    evidence: Evidence = TwoPrograms(first.scene(write.site, *lanes))
    if is_weakly_ordered:
        evidence = Unstaged(first.scene(), "a missing release or acquire shows only in rare runs")
    issue = Issue(
        rule=RULE,
        severity=found.severity,
        consequence="wrong-numbers",
        site=write.site,
        label=label,
        message=first.sentence(f"{label}, while {second.place()} {verb} the same address", found),
        help=_WEAK_HELP if is_weakly_ordered else HELP_FOR_AUTHORS,
        evidence=second.unless_unstaged(first.unless_unstaged(evidence, launch), launch),
        parameter=write.pointer,
        witness=first.as_json(
            pointer=write.pointer, offset=write.offset, other=second.as_json(pointer=other.pointer, offset=other.offset)
        ),
    )
    issue.add_related(other.site, f"another element {verb} it here")
    return issue


def _is_used_in_every_lane(context: KernelContext, race: Race) -> bool:
    """Whether what the load reads surely counts wherever it is live. A tile may read past its row and drop the rest."""
    record = context.run.record
    for load in (access for access in record.accesses if access.site == race.other.site):
        if load.pointer is None:
            return False
        condition, conditions = selection_of(record, load).condition, context.reach(load).conditions
        if condition == 0 or not context.run.decider.prover.proves(condition, conditions):
            return False
    return True
