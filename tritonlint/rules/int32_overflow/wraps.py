"""Checks every wrap in an address, a mask or a stored value. A division by zero is found on the same walk.

Terms are exact, with a `wrap` wherever a value may not fit its type when it is observed. So the address `768*x1` in
int32 is right exactly if `768*x1 < 2**31` in every live lane. A counterexample must also change the access on the
machine, since a value that wraps and wraps back does no harm.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from tritonlint import limits
from tritonlint.analysis.symbolic.record import Address, Flow, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, Replay, conditions_of, search
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import Expr, Kind, Term
from tritonlint.places import Site
from tritonlint.rules import invalid_operation
from tritonlint.rules.base.addresses import judge_accesses
from tritonlint.rules.base.hazards import Conditions, failure, has_hazard, hazards_in, hazards_in_conditions
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness, differs_on_machine
from tritonlint.rules.int32_overflow.cancelling import uncancelled
from tritonlint.rules.int32_overflow.on_numbers import wraps_on_numbers
from tritonlint.rules.int32_overflow.unchecked_data import wraps_for_valid_data
from tritonlint.rules.int32_overflow.wrap_issue import Usage, is_clearer, wrap_issue
from tritonlint.verdicts import PROVED, Outcome


@checks_kernel(Stage.ARITHMETIC)
def check(context: KernelContext) -> list[Issue]:
    run, checker = context.run, _WrapChecker(context.run)
    judge_accesses(context, checker.check_access)
    try:
        for access in run.record.accesses:
            if access.value is not None:
                checker.check_value(access.value, access.mask, Usage(access.site, access.flow, access))
        for sink in run.record.sinks:
            checker.check_value(sink.value, 1, Usage(sink.site, sink.flow, None))
    except limits.LimitExceeded as error:
        run.unread.append((Site(run.definition.text.main), f"the values that it stores: {error}"))
    return [*checker.issues, *wraps_on_numbers(context)]


class _Obligation(NamedTuple):
    """A hazard that must not fail where `given` holds. `does_harm` says whether its failure at a point matters."""

    hazard: Term
    given: Conditions
    does_harm: Replay


def _obligations(access: MemoryAccess, pointer: Address, conditions: Conditions) -> Iterator[_Obligation]:
    """Yield the hazards in an access's address, in its mask, and in the counters of the loops around it."""
    address = build.add(pointer.offset, pointer.shift)
    if not any(map(has_hazard, (address, *conditions, *access.flow.counters))):
        return

    def moves_address(point: Point) -> bool:
        return holds_on_machine(point, conditions) and differs_on_machine(point, address)

    def changes_liveness(point: Point) -> bool:
        return all(map(Evaluator(point), conditions)) != all(map(Evaluator(point, machine=True), conditions))

    for hazard, given in hazards_in(address, conditions):
        yield _Obligation(hazard, given, moves_address)
    for hazard, given in hazards_in_conditions(conditions):
        yield _Obligation(hazard, given, changes_liveness)
    for counter in access.flow.counters:
        for hazard, given in hazards_in(counter, build.conjuncts(access.flow.path)):
            yield _Obligation(hazard, given, lambda point: True)


class _WrapChecker:
    """Checks one launch. Its wraps share a root cause, the choice of 32 bits, so they make one issue."""

    def __init__(self, run: KernelRun) -> None:
        self._run = run
        self._proved: set[tuple[Term, Conditions]] = set()
        self.issues: list[Issue] = []

    def check_access(self, access: MemoryAccess, pointer: Address, conditions: Conditions) -> KernelOutcome:
        """Return the outcome of the first wrap that changes the access, or else of the first that is not ruled out."""
        first_violated: KernelOutcome | None = None
        first_unknown: KernelOutcome | None = None
        for obligation in _obligations(access, pointer, conditions):
            outcome = self._decide(obligation, access.flow, (*conditions, pointer.offset), pointer)
            is_unasked = self._run.scenario.symbols and not self._run.scenario.asked
            if outcome.is_violated and obligation.hazard in access.flow.counters and is_unasked:
                # Any loop over a count within one block of 2^31 has this, so it is no news about the kernel.
                outcome = Outcome.unknown("a loop counter wraps for counts just below 2^31")
            if found := outcome.counterexample:
                self._report(obligation.hazard, found, Usage(access.site, access.flow, access))
                if not self._another_may_come_sooner(found):
                    return outcome
                first_violated = first_violated or outcome
            elif outcome.is_unknown:
                first_unknown = first_unknown or outcome
        return first_violated or first_unknown or PROVED

    def check_value(self, value: Expr, mask: Expr, usage: Usage) -> None:
        """Check a value that comes from an index and is widened, or divided by zero, before it is stored or reduced."""
        if not has_hazard(value):
            return
        run, flow = self._run, usage.flow
        conditions = build.conjuncts((*conditions_of(run, flow, mask), *(axis.live for axis in flow.active_axes())))
        for converted, becomes in ((run.record.widened, "int64"), (run.record.made_float, "float")):
            for hazard, given in hazards_in(value, conditions, partial(self._must_be_exact, converted)):
                obligation = _Obligation(hazard, given, partial(holds_on_machine, conditions=given))
                if found := self._decide(obligation, flow, ()).counterexample:
                    hazard, found = uncancelled(value, converted, hazard, found, given)
                    self._report(hazard, found, usage._replace(becomes=becomes))
                    if not self._another_may_come_sooner(found):
                        return

    def _another_may_come_sooner(self, found: Counterexample) -> bool:
        """An outer operation may wrap at smaller sizes than its operand."""
        return found.severity == "warning" and bool(self._run.scenario.symbols)

    def _must_be_exact(self, converted: set[Expr], term: Term) -> bool:
        """Data in int32 wraps in eager mode too. An index that is converted to another type does not."""
        divides_by_zero = term.op in ("div", "mod") and term.args[1] == 0
        return (term in converted or divides_by_zero) and not self._run.space.mentions(term, Kind.DATA, Kind.UNKNOWN)

    def _decide(
        self, obligation: _Obligation, flow: Flow, observed: tuple[Expr, ...], pointer: Address | None = None
    ) -> KernelOutcome:
        hazard, given, does_harm = obligation
        if (hazard, given) in self._proved:
            return PROVED

        def wraps_harmfully(point: Point) -> bool:
            Evaluator(point)(hazard.args[0])  # raises if only its interval fails, and the point gives it no value
            return does_harm(point)

        if hazard.op == "wrap":
            query = Query(given, failure(hazard), wraps_harmfully, (*observed, hazard))
        else:  # a division by zero always does harm
            query = Query(given, failure(hazard), partial(holds_on_machine, conditions=given), (hazard,))
        outcome = search(self._run, query, flow.asserts, trust_block_masks=True)
        if outcome.is_proved:
            self._proved.add((hazard, given))
        elif pointer and outcome.is_unknown:
            outcome = wraps_for_valid_data(self._run, pointer, hazard, query) or outcome
        return outcome

    def _report(self, hazard: Term, found: Counterexample, usage: Usage) -> None:
        if hazard in self._run.record.unfit_arguments:
            return  # signature-type reports it
        if hazard.op != "wrap":
            if all(issue.rule != invalid_operation.NAME for issue in self.issues):
                witness = Witness(self._run, found.point)
                self.issues.append(invalid_operation.zero_division(witness, found, hazard, usage.site, usage.access))
            return
        issue = wrap_issue(self._run, hazard, found, usage)
        earlier = next((known for known in self.issues if known.rule == issue.rule), None)
        if earlier is None:
            self.issues.append(issue)
        elif outranks(issue.severity, earlier.severity) or is_clearer(issue, earlier):
            issue.repeats = (earlier.repeats | {earlier.site}) - {issue.site}
            self.issues[self.issues.index(earlier)] = issue
        elif issue.site:
            earlier.add_repeat(issue.site, "this wraps too")
