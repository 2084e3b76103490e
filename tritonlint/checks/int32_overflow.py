"""int32-overflow: integer arithmetic wraps, or is narrowed, where it is observed.

A division by zero is found on the same walk, and reported as an invalid-operation.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..kernel.record import Access, Flow, Origin
from ..kernel.run import KernelRun
from ..prove import build
from ..prove.arithmetic import wrapped
from ..prove.decide import Query, holds_on_machine
from ..prove.evaluate import Evaluator, Point
from ..prove.terms import HAZARD, Expr, Kind, Term, flags
from ..syntax.outline import Site
from . import invalid_operation
from .hazards import Conditions, failure, hazards_in, hazards_in_conditions
from .issue import Issue
from .search import SAFE, Outcome, Replay, conditions_of, search
from .witness import Witness, differs_on_machine

_RING_OPS = ("add", "sub", "mul", "tile", "where", "within")
_HELP = (
    "Widen an operand with `.to(tl.int64)` before this operation. Without touching the generated code: use a newer "
    "torch, pass int64 indices, or split the tensor so that no offset or index value reaches 2^31."
)


class Overflows:
    """One launch's wraps. They share a root cause, the choice of 32 bits, so they make one finding."""

    def __init__(self, run: KernelRun) -> None:
        self.run = run
        self.issues: list[Issue] = []
        self._safe: set[tuple[Term, Conditions]] = set()

    def check_access(self, access: Access, conditions: Conditions) -> Outcome:
        """The first wrap that changes the access; else the first that could not be ruled out."""
        doubt = SAFE
        for hazard, given, replay in self._obligations(access, conditions):
            outcome = self._decide(hazard, given, replay, access.flow, (*conditions, access.pointer.offset))  # type: ignore[union-attr]
            if outcome.point is not None and hazard in access.flow.counters and self.run.scenario.symbols:
                # Any loop over a count within one block of 2^31 has this, so it is no news about the kernel.
                outcome = Outcome(reason="a loop counter wraps for counts just below 2^31")
            if outcome.point is not None:
                self._report(hazard, outcome, access.site, access)
                return outcome
            doubt = doubt if outcome.safe or not doubt.safe else outcome
        return doubt

    def _obligations(self, access: Access, conditions: Conditions) -> Iterator[tuple[Term, Conditions, Replay]]:
        assert access.pointer is not None
        address = build.add(access.pointer.offset, access.pointer.shift)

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

    def check_value(self, value: Expr, flow: Flow, mask: Expr, site: Site, access: Access | None) -> None:
        """A value that comes from an index and is widened, or divided by zero, on its way to a store or a reduction."""
        run = self.run
        if not flags(value) & HAZARD:
            return
        conditions = build.conjuncts((*conditions_of(run, flow, mask), *(axis.live for axis in flow.active_axes())))

        for marked, becomes in ((run.record.widened, "int64"), (run.record.made_float, "float")):
            for hazard, given in hazards_in(value, conditions, partial(self._counts, marked)):
                outcome = self._decide(hazard, given, partial(holds_on_machine, conditions=given), flow, ())
                if outcome.point is not None:
                    self._report(hazard, outcome, site, access, becomes)
                    return

    def _counts(self, marked: set[Expr], term: Term) -> bool:
        divides_by_zero = term.op in ("div", "mod") and term.args[1] == 0
        return (term in marked or divides_by_zero) and not self.run.space.mentions(term, Kind.DATA, Kind.UNKNOWN)

    def _decide(
        self, hazard: Term, given: Conditions, replay: Replay, flow: Flow, observed: tuple[Expr, ...]
    ) -> Outcome:
        if (hazard, given) in self._safe:
            return SAFE
        if hazard.op != "wrap":
            replay, observed = partial(holds_on_machine, conditions=given), ()

        def shows(point: Point) -> bool:
            """The interval alone may say that it fails, and the witness must still have its value."""
            Evaluator(point)(hazard.args[0])
            return replay(point)

        query = Query(given, failure(hazard), shows if hazard.op == "wrap" else replay, (*observed, hazard))
        outcome = search(self.run, query, flow.asserts, trust_block_masks=True)
        if outcome.safe:
            self._safe.add((hazard, given))
        return outcome

    def _report(self, hazard: Term, outcome: Outcome, site: Site, access: Access | None, becomes: str = "") -> None:
        run, witness = self.run, Witness(self.run, outcome.point)
        if hazard in run.record.unfit_arguments:
            return  # signature-type reports it
        if hazard.op != "wrap":
            if all(issue.rule != "invalid-operation" for issue in self.issues):
                self.issues.append(invalid_operation.zero_division(witness, outcome, hazard, site, access))
            return
        origin = self._root(hazard, witness) or run.record.origins.get(hazard)
        issue = self._issue(hazard, origin, witness, outcome, site, access)
        issue.value_becomes = becomes if not (origin and origin.narrows) else ""
        earlier = next((each for each in self.issues if each.rule == issue.rule), None)
        if earlier is None:
            self.issues.append(issue)
        elif (earlier.severity, issue.severity) == ("warning", "error"):
            self.issues[self.issues.index(earlier)] = issue
        elif issue.site:
            earlier.also(issue.site, "this wraps too")

    def _root(self, hazard: Term, witness: Witness) -> Origin | None:
        """The first operation whose exact result leaves the range."""
        origins, (expr, low, high, _) = self.run.record.origins, hazard.args
        found = None
        while expr is not None:
            if expr in origins and (origins[expr].dtype.low, origins[expr].dtype.high) == (low, high):
                found = origins[expr]
            operands: Any = expr.args[:2] if isinstance(expr, Term) and expr.op in _RING_OPS else ()
            if operands and expr.op == "where":
                operands = [expr.args[1 if witness.number(expr.args[0]) else 2]]
            expr = next((each for each in operands if not low <= (witness.number(each) or 0) <= high), None)
        return found

    def _issue(
        self, hazard: Term, origin: Origin | None, witness: Witness, outcome: Outcome, site: Site, access: Access | None
    ) -> Issue:
        exact = witness.number(origin.exact if origin else hazard.args[0])
        machine = witness.number(hazard, machine=True) if hazard.args[3] else wrapped(exact, *hazard.args[1:3])
        dtype = origin.dtype if origin else "its type"
        name = self.run.record.names.get(origin.exact if origin else None, "the value")
        verb = "is narrowed" if origin and origin.narrows else "wraps"
        root = origin.site if origin else site
        issue = Issue(
            "int32-overflow",
            outcome.severity,
            root,
            f"{exact} does not fit {dtype}",
            witness.sentence(
                f"{name} is {exact} and {verb} to {machine}{origin.consequence if origin else ''}", outcome
            ),
            _HELP,
            parameter=access.pointer.param if access and access.pointer else None,
            witness=witness.as_json(value=exact, wraps_to=machine),
            evidence=witness.evidence(
                "wrap",
                root,
                [witness.instance(site, access)],
                exact=exact,
                machine=machine,
                dtype=getattr(dtype, "name", None),
            ),
        )
        issue.also(site, f"it reaches this {access.kind if access else 'operation'}")
        return issue
