"""dead-load: a load's mask can never hold, and yet its result is selected.

In a `cat`, `tl.where(x < 10, a, b)` picks `b` from lane 10 on. If the load of `b` is masked with
`(x >= 10) & (x < 10)`, those lanes silently get its `other` value.
"""

from __future__ import annotations

from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, search, usual_block_sizes
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.terms import OPAQUE, Kind, flags, subterms
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.hazards import Conditions
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import STUBBED, watch
from tritonlint.rules.repro.plan import Plan, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.verdicts import PROVED, Outcome

_RULE = "dead-load"
_MAY_BE_PADDING = "its mask never holds, and its `other` value may be meant"
_HELP = (
    "These elements get the load's `other` value in place of data. Compare its mask with the test of the `tl.where` "
    "that selects it: a term that belongs to another branch may have been carried over."
)


class DeadLoad(Evidence, tag="dead-load"):
    def plan(self) -> Plan:
        rewrite, instance = Rewrite(self.scene), self.scene.instance()
        watch(rewrite, instance)
        call = call_of("check_dead_load", "entry", program=instance.program, parameter=instance.pointer)
        return Plan(rewrite.finish(), call, STUBBED)


@checks_kernel(Stage.PADDING)
def check(context: KernelContext) -> list[Issue]:
    run = context.run
    # Code that people write is generic, so there a load that is dead at one launch means nothing.
    if not run.meta.tiled or run.scenario.symbols or not run.facts.launched:
        return []
    first: Issue | None = None
    can_hold: dict[Conditions, bool | None] = {}
    for access in filter(_has_a_mask_of_its_own, run.record.accesses):
        tests = _tests_on_indices(run, access)
        if tests not in can_hold:
            can_hold[tests] = context.reach(access).under(tests).has_a_lane()
        outcome = _decide(run, access, can_hold[tests])
        context.claim(_RULE, access, outcome)
        if found := outcome.counterexample:
            if first:
                first.add_repeat(access.site, "this never loads either")
            else:
                first = _issue(run, access, found)
    return [first] if first else []


def _has_a_mask_of_its_own(access: MemoryAccess) -> bool:
    """Whether it is a load whose mask does more than keep out padding lanes."""
    if access.kind != "load" or access.pointer is None or access.mask == 1:
        return False
    padding_masks = [axis.live for axis in access.flow.axes]
    return any(test not in padding_masks for test in build.conjuncts([access.mask]))


def _tests_on_indices(run: KernelRun, access: MemoryAccess) -> Conditions:
    """Return the access's conditions without those that data decides, which may go either way."""
    tests = (*access.flow.path, *build.conjuncts([access.mask]))
    return tuple(
        test for test in tests if not run.space.mentions(test, Kind.DATA, Kind.UNKNOWN) and not flags(test) & OPAQUE
    )


def _decide(run: KernelRun, access: MemoryAccess, can_hold: bool | None) -> KernelOutcome:
    if can_hold:
        return PROVED
    if can_hold is None:
        return Outcome.unknown("it is not known whether its mask can hold")
    if access.mask == 0:
        return Outcome.unknown(_MAY_BE_PADDING)
    try:
        return _search_for_a_selecting_lane(run, access)
    except LimitExceeded as error:
        return Outcome.unknown(str(error))


def _search_for_a_selecting_lane(run: KernelRun, access: MemoryAccess) -> KernelOutcome:
    selected = selection_of(run.record, access, of_result=True).condition
    conditions = build.conjuncts([*access.flow.path, *(axis.live for axis in access.flow.active_axes()), selected])
    query = Query(conditions, 1, lambda point: holds_on_machine(point, conditions))
    outcome = search(run, query, fixed=usual_block_sizes(run))
    # A slice that keeps only a tensor's padding has a dead load too, whose `other` is meant. There, no test of the
    # mask also chooses between this result and another.
    choices = set(subterms(selected))
    has_test_of_other_branch = any(build.negate(test) in choices for test in build.conjuncts([access.mask]))
    if outcome.is_violated and not has_test_of_other_branch:
        return Outcome.unknown(_MAY_BE_PADDING)
    return outcome


def _issue(run: KernelRun, access: MemoryAccess, found: Counterexample) -> Issue:
    assert access.pointer is not None
    witness, name = Witness(run, found.point), access.pointer.param
    fault = f"the mask of the load from {name} is never true, yet its result is selected"
    return Issue(
        rule=_RULE,
        severity="warning",
        consequence="wrong-numbers",
        site=access.site,
        label="this mask never holds",
        message=witness.sentence(fault, found),
        help=_HELP,
        evidence=DeadLoad(witness.scene(access.site, witness.instance(access.site, access))),
        witness=witness.as_json(pointer=name),
    )
