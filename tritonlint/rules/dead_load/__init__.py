"""dead-load: a load's mask can never hold, and yet its result is selected."""

from __future__ import annotations

from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, search
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, flags, subterms
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import STUBBED, watch
from tritonlint.rules.repro.plan import Plan, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.verdicts import PROVED, Outcome

_RULE = "dead-load"
_MAY_BE_PADDING = "its mask never holds, and its `other` value may be meant"
_HELP = (
    "These lanes get the load's `other` value in place of data. Compare its mask with the test of the `tl.where` that "
    "selects it: a term that belongs to another branch may have been carried over."
)


class DeadLoad(Evidence, tag="dead-load"):
    def plan(self) -> Plan:
        rewrite, instance = Rewrite(self.scene), self.scene.instance()
        watch(rewrite, instance)
        call = call_of("check_dead_load", "entry", program=instance.program, parameter=instance.pointer)
        return Plan(rewrite.finish(), call, STUBBED)


@checks_kernel(Stage.PADDING)
def check(trial: Trial) -> list[Issue]:
    """Code that people write is generic, so a load that is dead at one launch means nothing there."""
    run, issues = trial.run, list[Issue]()
    if not run.meta.tiled or run.scenario.symbols or not run.facts.launched:
        return issues
    can_hold: dict[tuple[Expr, ...], bool | None] = {}
    for access in run.record.accesses:
        if access.kind != "load" or access.pointer is None or access.mask == 1:
            continue
        padding = [axis.live for axis in access.flow.axes]
        tests = build.conjuncts([access.mask])
        if all(test in padding for test in tests):
            continue
        # Where data decides a test, it may go either way.
        key = tuple(
            each
            for each in (*access.flow.path, *tests)
            if not run.space.mentions(each, Kind.DATA, Kind.UNKNOWN) and not flags(each) & OPAQUE
        )
        if key not in can_hold:
            can_hold[key] = trial.reach(access).under(key).has_a_lane()
        try:
            outcome = PROVED if can_hold[key] else _decide(trial, access, can_hold[key] is False)
        except LimitExceeded as error:
            outcome = Outcome.unknown(str(error))
        trial.claim(_RULE, access, outcome)
        if outcome.is_violated and issues:
            issues[0].also(access.site, "this never loads either")
        elif outcome.counterexample:
            issues.append(_issue(trial, access, outcome.counterexample))
    return issues


def _decide(trial: Trial, access: MemoryAccess, is_dead: bool) -> KernelOutcome:
    run = trial.run
    if not is_dead:
        return Outcome.unknown("it is not known whether its mask can hold")
    if access.mask == 0:
        return Outcome.unknown(_MAY_BE_PADDING)
    selected = selection_of(run.record, access, of_result=True).condition
    conditions = build.conjuncts([*access.flow.path, *(axis.live for axis in access.flow.active_axes()), selected])
    usual = {var: var.choices[0] for var in run.space.variables if var.choices}
    query = Query(conditions, 1, lambda point: holds_on_machine(point, conditions))
    outcome = search(run, query, fixed=usual)
    # A slice that keeps only a tensor's padding has a dead load too, whose `other` is meant. There, no test of the
    # mask also chooses between this result and another.
    choices = set(subterms(selected))
    is_crossed = any(build.negate(test) in choices for test in build.conjuncts([access.mask]))
    if outcome.is_violated and not is_crossed:
        return Outcome.unknown(_MAY_BE_PADDING)
    return outcome


def _issue(trial: Trial, access: MemoryAccess, outcome: Counterexample) -> Issue:
    assert access.pointer is not None
    witness, name = Witness(trial.run, outcome.point), access.pointer.param
    return Issue(
        _RULE,
        "warning",
        access.site,
        "this mask never holds",
        witness.sentence(f"the mask of the load from {name} holds in no lane, yet its result is selected", outcome),
        _HELP,
        DeadLoad(witness.scene(access.site, witness.instance(access.site, access))),
        witness=witness.as_json(pointer=name),
        consequence="wrong-numbers",
    )
