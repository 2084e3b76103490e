"""Checks the hints in a kernel's text: `tl.multiple_of`, `tl.max_contiguous`, `tl.max_constancy` and `tl.assume`.

Each is a claim. The prover has tried it first. For a recorded launch, a run on numbers decides the rest, and also finds
the accesses that a false hint misleads. One that misleads none is no fault.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Promise
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome
from tritonlint.places import Site
from tritonlint.rules.base.claims import Claim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.on_numbers import ProgramWitness
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, Scene, Unstaged
from tritonlint.rules.repro.methods import STUBBED
from tritonlint.rules.repro.plan import Plan, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.verdicts import Outcome, Verdict

RULE = "misaligned-access"
_MAY_DO_HARM = "whether that does harm depends on what the compiler makes of it"
_FEWEST_LANES_FOR_VECTORS = 256  # with fewer, each thread of four warps has at most one
_HELP = "The compiler builds on the hint, as by moving 16 bytes at once. Drop it, or give it only where it holds."


class FalseHint(Evidence, tag="false-hint"):
    """The script shows that the kernel computes a value which its own hint rules out."""

    def plan(self) -> Plan:
        rewrite = Rewrite(self.scene)
        rewrite.watch_hint(self.scene.span)
        return Plan(rewrite.finish(), call_of("check_promise", "entry", program=self.scene.instance().program), STUBBED)


class _Decision(NamedTuple):
    claim: Claim
    witness: Witness | None = None  # if the hint is false, and may do harm
    value: int | None = None  # that is hinted there
    misled: Sequence[Site] = ()


@checks_kernel(Stage.LAUNCH)
def check(context: KernelContext) -> Iterator[Issue]:
    for site, (promise, outcome) in context.hints.items():
        claim, witness, value, misled = _decided(context, promise, outcome)
        found = _severity(promise, misled) if witness else None
        if witness and found:
            claim = claim._replace(verdict=Verdict.VIOLATED, reason="")
            yield _issue(context, promise, witness, found, value, misled)
        context.claims[RULE, site] = claim
        _unsettle(context, misled, found)


def _decided(context: KernelContext, promise: Promise, outcome: KernelOutcome) -> _Decision:
    claim = Claim(outcome.verdict, outcome.reason, "hint", None)
    if outcome.is_proved:
        return _Decision(claim.proved_with(promise.rests_on))
    is_for_vectors = promise.name in ("tl.multiple_of", "tl.max_contiguous")  # the others may change any value
    launch, unknown = context.concrete, claim._replace(verdict=Verdict.UNKNOWN)
    if launch is None or (launch.findings.stopped and not launch.findings.misled.get(promise.site)):
        if outcome.counterexample is None:
            return _Decision(claim)
        if is_for_vectors and promise.is_of_block:  # whether it matters cannot be told without the run
            return _Decision(unknown._replace(reason=f"it is false, and {_MAY_DO_HARM}"))
        witness = Witness(context.run, outcome.counterexample.point)
        return _Decision(claim, witness, witness.number(promise.number))
    findings = launch.findings
    misled, doubt = findings.misled.get(promise.site, {}), findings.stopped or findings.doubts.get(promise.site)
    broken = findings.broken_hints.get(promise.site)
    if broken is None or (not misled and is_for_vectors):
        return _Decision(
            unknown._replace(reason=doubt) if doubt else claim.proved_with(findings.rests_on), misled=[*misled]
        )
    if is_for_vectors and promise.is_of_block and max(misled.values()) < _FEWEST_LANES_FOR_VECTORS:
        return _Decision(unknown._replace(reason=f"it is false, and {_MAY_DO_HARM}"), misled=[*misled])
    return _Decision(claim, ProgramWitness(context.run, launch, broken.program), broken.value, [*misled])


def _severity(promise: Promise, misled: Sequence[Site]) -> Counterexample:
    """A false hint on one number is an error, as one on an argument is. One on a block often goes unused."""
    found = Counterexample({}, "error")
    return found if misled and not promise.is_of_block else found.assuming(_MAY_DO_HARM)


def _unsettle(context: KernelContext, misled: Sequence[Site], found: Counterexample | None) -> None:
    """Take back the proofs of the accesses that the compiler may make in another way than they are written."""
    outcome: KernelOutcome = Outcome.unknown("it is computed from a hint that is not proved")
    if found and found.severity == "error":
        outcome = Outcome.violated(found)
    for access in context.run.record.accesses:
        if access.site in misled:
            context.settle(access, outcome)


def _issue(
    context: KernelContext,
    promise: Promise,
    witness: Witness,
    found: Counterexample,
    value: int | None,
    misled: Sequence[Site],
) -> Issue:
    fault = f"this `{promise.name}` is false"
    if value is not None and promise.name == "tl.multiple_of":
        fault += (
            f": its pointer is {value} bytes into its buffer" if promise.is_of_pointer else f": its value is {value}"
        )
    evidence: Evidence = Unstaged(Scene(), "only a hint on one number is tried")
    if not promise.is_of_block:
        if isinstance(witness, ProgramWitness) and context.concrete:
            scene = witness.scene(promise.site, witness.staged_lane(promise.site))
            evidence = witness.unless_unstaged(FalseHint(scene), context.concrete)
        else:
            evidence = FalseHint(witness.scene(promise.site, witness.instance(promise.site)))
    issue = Issue(
        rule=RULE,
        severity=found.severity,
        consequence="crash" if promise.name == "tl.multiple_of" else "wrong-numbers",
        site=promise.site,
        label="this does not hold",
        message=witness.sentence(fault, found),
        help=_HELP,
        evidence=evidence,
        witness=witness.as_json(value=value),
    )
    for site in misled:
        issue.add_related(site, "this access is not aligned as the hint makes it seem")
    return issue
