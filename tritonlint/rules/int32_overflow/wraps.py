"""Wraps in addresses, masks and values. A division by zero is found on the same walk."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import partial

from tritonlint import limits
from tritonlint.analysis.symbolic.record import Address, Flow, MemoryAccess, Origin
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, Replay, conditions_of, search
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import wrapped
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Term, flags, limits_of
from tritonlint.places import Site
from tritonlint.rules import invalid_operation
from tritonlint.rules.base.addresses import judge_accesses
from tritonlint.rules.base.consequences import of_wrong_arithmetic
from tritonlint.rules.base.hazards import Conditions, failure, hazards_in, hazards_in_conditions
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness, differs_on_machine
from tritonlint.rules.int32_overflow.cancelling import uncancelled
from tritonlint.rules.int32_overflow.shadow import Wrap
from tritonlint.rules.int32_overflow.unchecked_data import wraps_for_valid_data
from tritonlint.verdicts import PROVED, Outcome

NAME = "int32-overflow"
_RING_OPS = ("add", "sub", "mul", "tile", "where", "within")
_LONGEST_QUOTE = 60
_WIDEN = "Widen an operand with `.to(tl.int64)` before this operation."
# Each workaround is compiled and linted by benchmarks/reproducers/advice.py.
_IN_THE_MODEL = {
    "data": "In the model, convert the indices with `.long()`. Torch 2.16 still has this fault.",
    "position": "In the model, make the `arange` outside the compiled function and pass it in; `.long()` and "
    "`.clone()` on it change nothing. Torch 2.16 still has this fault.",
    "address": "In the model, slice or split the tensor outside the compiled function, so that no offset reaches 2^31.",
}


@checks_kernel(Stage.ARITHMETIC)
def check(trial: Trial) -> list[Issue]:
    run, overflows = trial.run, _Overflows(trial.run)
    judge_accesses(trial, overflows.check_access)
    try:
        for access in run.record.accesses:
            overflows.check_value(access.value or 0, access.flow, access.mask, access.site, access)
        for sink in run.record.sinks:
            overflows.check_value(sink.value, sink.flow, 1, sink.site, None)
    except limits.LimitExceeded as error:
        run.unread.append((Site(run.definition.text.main), f"the values that it stores: {error}"))
    return overflows.issues


def _eager_wraps_too(becomes: str, origin: Provenance, _: Storage | None) -> str:
    surely_int64 = origin.index_types and not origin.casts_to_int32
    asked_for_int32 = "int32" in origin.index_types or (becomes == "float" and not surely_int64)
    return "if the program itself computes this in int32, it wraps in eager mode too" if asked_for_int32 else ""


def _is_clearer(issue: Issue, other: Issue) -> bool:
    """It comes at smaller sizes; or two lines compute the same offset, and only its pointer is on the one to blame."""
    mine, theirs = (
        math.prod(values.values()) if isinstance(values := (each.witness or {}).get("sizes"), dict) else 1
        for each in (issue, other)
    )
    words = re.findall(r"\w+", issue.site.statement.text) if issue.site and issue.site == other.site else []
    is_own_line = mine == theirs and issue.parameter in words and other.parameter not in words
    return bool(issue.severity == other.severity and (mine < theirs or is_own_line))


class _Overflows:
    """One launch's wraps. They share a root cause, the choice of 32 bits, so they make one finding."""

    def __init__(self, run: KernelRun) -> None:
        self.run = run
        self.issues: list[Issue] = []
        self._safe: set[tuple[Term, Conditions]] = set()

    def check_access(self, access: MemoryAccess, pointer: Address, conditions: Conditions) -> KernelOutcome:
        """The first wrap that changes the access; else the first that could not be ruled out."""
        doubt: KernelOutcome = PROVED
        first: KernelOutcome | None = None
        for hazard, given, replay in self._obligations(access, pointer, conditions):
            outcome = self._decide(hazard, given, replay, access.flow, (*conditions, pointer.offset), pointer)
            if outcome.is_violated and hazard in access.flow.counters and self.run.scenario.symbols:
                # Any loop over a count within one block of 2^31 has this, so it is no news about the kernel.
                outcome = Outcome.unknown("a loop counter wraps for counts just below 2^31")
            if found := outcome.counterexample:
                self._report(hazard, found, access.site, access, access.flow)
                first = first or outcome
                if not self._may_come_sooner(found):
                    return outcome
            doubt = outcome if doubt is PROVED else doubt
        return first or doubt

    def _may_come_sooner(self, outcome: Counterexample) -> bool:
        """An outer operation may wrap at smaller sizes than its operand."""
        return outcome.severity == "warning" and bool(self.run.scenario.symbols)

    def _obligations(
        self, access: MemoryAccess, pointer: Address, conditions: Conditions
    ) -> Iterator[tuple[Term, Conditions, Replay]]:
        address = build.add(pointer.offset, pointer.shift)

        def moves_address(point: Point) -> bool:
            return holds_on_machine(point, conditions) and differs_on_machine(point, address)

        def changes_liveness(point: Point) -> bool:
            exact = Evaluator(point)
            return all(map(exact, conditions)) != all(map(Evaluator(point, machine=True), conditions))

        for hazard, given in hazards_in(address, conditions):
            yield hazard, given, moves_address
        for hazard, given in hazards_in_conditions(conditions):
            yield hazard, given, changes_liveness
        for counter in access.flow.counters:
            for hazard, given in hazards_in(counter, build.conjuncts(access.flow.path)):
                yield hazard, given, lambda point: True

    def check_value(self, value: Expr, flow: Flow, mask: Expr, site: Site, access: MemoryAccess | None) -> None:
        """A value that comes from an index and is widened, or divided by zero, on its way to a store or a reduction."""
        run = self.run
        if not flags(value) & HAZARD:
            return
        conditions = build.conjuncts((*conditions_of(run, flow, mask), *(axis.live for axis in flow.active_axes())))

        for marked, becomes in ((run.record.widened, "int64"), (run.record.made_float, "float")):
            for hazard, given in hazards_in(value, conditions, partial(self._counts, marked)):
                outcome = self._decide(hazard, given, partial(holds_on_machine, conditions=given), flow, ())
                if found := outcome.counterexample:
                    hazard, found = uncancelled(value, marked, hazard, found, given)
                    self._report(hazard, found, site, access, flow, becomes)
                    if not self._may_come_sooner(found):
                        return

    def _counts(self, marked: set[Expr], term: Term) -> bool:
        divides_by_zero = term.op in ("div", "mod") and term.args[1] == 0
        return (term in marked or divides_by_zero) and not self.run.space.mentions(term, Kind.DATA, Kind.UNKNOWN)

    def _decide(
        self,
        hazard: Term,
        given: Conditions,
        replay: Replay,
        flow: Flow,
        observed: tuple[Expr, ...],
        pointer: Address | None = None,
    ) -> KernelOutcome:
        if (hazard, given) in self._safe:
            return PROVED
        if hazard.op != "wrap":
            replay, observed = partial(holds_on_machine, conditions=given), ()

        def shows(point: Point) -> bool:
            """The interval alone may say that it fails, and the witness must still have its value."""
            Evaluator(point)(hazard.args[0])
            return replay(point)

        query = Query(given, failure(hazard), shows if hazard.op == "wrap" else replay, (*observed, hazard))
        outcome = search(self.run, query, flow.asserts, trust_block_masks=True)
        if outcome is PROVED:
            self._safe.add((hazard, given))
        elif pointer and outcome.is_unknown:
            outcome = wraps_for_valid_data(self.run, pointer, hazard, query) or outcome
        return outcome

    def _report(
        self,
        hazard: Term,
        outcome: Counterexample,
        site: Site,
        access: MemoryAccess | None,
        flow: Flow,
        becomes: str = "",
    ) -> None:
        run, witness = self.run, Witness(self.run, outcome.point)
        if hazard in run.record.unfit_arguments:
            return  # signature-type reports it
        if hazard.op != "wrap":
            if all(issue.rule != invalid_operation.NAME for issue in self.issues):
                self.issues.append(invalid_operation.zero_division(witness, outcome, hazard, site, access))
            return
        origin = self._root(hazard, witness) or run.record.origins.get(hazard)
        issue = self._issue(hazard, origin, witness, outcome, site, access, flow)
        if run.meta.is_generated:
            kind = "position" if becomes else "data" if run.space.mentions(hazard, Kind.DATA) else "address"
            issue.help = f"{_IN_THE_MODEL[kind]} In the kernel: {_WIDEN.lower()}"
        issue.doubt = partial(_eager_wraps_too, becomes) if becomes and not (origin and origin.narrows) else None
        earlier = next((each for each in self.issues if each.rule == issue.rule), None)
        if earlier is None:
            self.issues.append(issue)
        elif outranks(issue.severity, earlier.severity) or _is_clearer(issue, earlier):
            self.issues[self.issues.index(earlier)] = issue
        elif issue.site:
            earlier.also(issue.site, "this wraps too")

    def _root(self, hazard: Term, witness: Witness) -> Origin | None:
        """The first operation whose exact result leaves the range."""
        origins, (low, high) = self.run.record.origins, limits_of(hazard)
        expr: Expr | None = hazard.args[0]
        found = None
        while expr is not None:
            if expr in origins and (origins[expr].dtype.low, origins[expr].dtype.high) == (low, high):
                found = origins[expr]
            operands = expr.args[:2] if isinstance(expr, Term) and expr.op in _RING_OPS else ()
            if isinstance(expr, Term) and expr.op == "where":
                operands = (expr.args[1 if witness.number(expr.args[0]) else 2],)
            expr = next((each for each in operands if not low <= (witness.number(each) or 0) <= high), None)
        return found

    def _live(self, term: Expr, access: MemoryAccess | None, flow: Flow, witness: Witness) -> Conditions:
        """What holds in the witness's lane, which a wrap in a mask may have let through."""
        real = (axis.live for axis in flow.active_axes())
        conditions = build.conjuncts((*conditions_of(self.run, flow, access.mask if access else 1, term), *real))
        return tuple(each for each in conditions if witness.number(each))

    def _name_of(self, origin: Origin, is_counter: bool) -> str | None:
        """Its variable's; or its own text, if a person may have written it and it is short."""
        name = self.run.record.names.get(origin.exact)
        if name or self.run.meta.is_generated or origin.narrows:
            return name
        if is_counter:
            return "the loop's counter"
        statement, span = origin.site.statement, origin.site.span
        whole = statement.span(-1)
        if span == whole or span.line != span.end_line or span.end_column - span.column > _LONGEST_QUOTE:
            return None
        first_column = whole.column if span.line == whole.line else 1
        line = statement.text.split("\n")[span.line - whole.line]
        return f"`{line[span.column - first_column : span.end_column - first_column]}`"

    def _issue(
        self,
        hazard: Term,
        origin: Origin | None,
        witness: Witness,
        outcome: Counterexample,
        site: Site,
        access: MemoryAccess | None,
        flow: Flow,
    ) -> Issue:
        from tritonlint.rules.base.quoted_bounds import quote

        term = origin.exact if origin else hazard.args[0]
        exact, reach = (
            witness.value(term),
            quote(witness, term, self._live(term, access, flow, witness), *limits_of(hazard)),
        )
        machine = witness.number(hazard, machine=True) if hazard.args[3] else wrapped(exact, *limits_of(hazard))
        dtype = origin.dtype if origin else "its type"
        name = (origin and self._name_of(origin, hazard in flow.counters)) or "the value"
        verb = "is narrowed" if origin and origin.narrows else "wraps"
        root = origin.site if origin else site
        issue = Issue(
            NAME,
            outcome.severity,
            root,
            f"{exact} does not fit {dtype}",
            witness.sentence(
                f"{name} is {exact} and {verb} to {machine}{origin.consequence if origin else ''}",
                outcome,
                bound=f"its bounds are {reach.text}"
                if reach.text and not (reach.low == reach.high and reach.condition is None)
                else "",
            ),
            _WIDEN,
            Wrap(witness.scene(root, witness.instance(site, access)), limits_of(hazard)[1] >= 2**32),
            access.pointer.param if access and access.pointer else None,
            witness.as_json(value=exact, wraps_to=machine),
            bound=reach.condition,
            consequence=of_wrong_arithmetic(access, witness),
        )
        issue.also(site, f"it reaches this {access.kind if access else 'operation'}")
        return issue
