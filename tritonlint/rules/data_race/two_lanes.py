"""Asks the prover for two lanes of one launch that meet at an address.

The first lane has the run's own variables. The second has a copy of each that can differ within a launch, so the two
share only the sizes and the block sizes. For a store to `x + 1` and a load from `x`, the query is
`x + 1 == x'` with `x != x'`, under both masks.
"""

from __future__ import annotations

from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.symbolic.record import Loaded, MemoryAccess
from tritonlint.analysis.symbolic.search import KernelOutcome, search, usual_block_sizes
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import Expr, Kind, Var, free
from tritonlint.rules.base.addresses import within_buffer
from tritonlint.rules.base.kernel_context import KernelContext
from tritonlint.rules.base.lane_values import determinants
from tritonlint.verdicts import Outcome


class TwoLanes:
    def __init__(self, context: KernelContext) -> None:
        self._context = context
        self._run = context.run
        self._space = context.run.space
        self._shared = self._space.bits[Kind.SIZE] | self._space.bits[Kind.BLOCK]
        self._copies: dict[Expr, Expr] = {}

    def in_second(self, expr: Expr) -> Expr:
        """Return a term as the second lane computes it."""
        return build.substitute(expr, ~self._shared, self._copy, self._copies)

    def _copy(self, var: Var) -> Var:
        depends = 0
        for earlier in self._space.among(var.free & ~var.bit):
            depends |= free(self.in_second(earlier))
        copy = self._space.variable(var.name, var.kind, self.in_second(var.low), self.in_second(var.high), depends)
        copy.range = var.range
        if var.covers:
            count, block = var.covers
            copy.covers = self.in_second(count), block
        if isinstance(var.source, Loaded):
            copy.source = var.source._replace(offset=self.in_second(var.source.offset))
        return copy

    def split(self, point: Point) -> tuple[Point, Point]:
        """Return the point of each lane, both in the original variables."""
        original_of = {copy: var for var, copy in self._copies.items() if isinstance(var, Var)}
        first = {var: value for var, value in point.items() if var not in original_of}
        shared = {var: value for var, value in first.items() if var.bit & self._shared}
        second = {original_of[var]: value for var, value in point.items() if var in original_of}
        return first, {**shared, **second}

    def meeting(self, write: Reach, other: Reach, also_along: int = 0) -> Query:
        """Make the query for two different lanes that touch one byte. An overrun has its own finding.

        `also_along` has further lane variables that tell two lanes apart.
        """
        first, second = write.access, other.access
        are_different = self._are_different(write, other, also_along)
        conditions = build.conjuncts(
            (*write.conditions, *map(self.in_second, other.conditions), within_buffer(self._context, first))
        )
        address = self.in_second(other.address)
        touch = build.eq(write.address, address)
        if write.width != other.width:
            end_of_write, end_of_other = build.add(write.address, write.width), build.add(address, other.width)
            touch = build.both(build.lt(address, end_of_write), build.lt(write.address, end_of_other))
        meet = build.both(touch, are_different)
        store_one_term = first.kind == second.kind == "store" and first.value is second.value
        indices = list(determinants(first.value or 0)) if store_one_term else []

        def replay(point: Point) -> bool:
            if store_one_term and self._agree_on(indices, first, point):
                return False
            return holds_on_machine(point, (*conditions, meet))

        return Query(conditions, meet, replay)

    def _are_different(self, write: Reach, other: Reach, also_along: int) -> Expr:
        """Return the condition that nothing orders the two lanes. A barrier orders the lanes of one program."""
        first, second = write.access, other.access
        telling = [program for program in self._run.programs if isinstance(program, Var)]
        if first.barriers == second.barriers:
            if first.kind == second.kind == "store":
                lanes = first.lanes & second.lanes
            else:
                lanes = free(write.address) & free(other.address)
            if first is second and self._run.meta.tiled:
                lanes &= free(write.address) | free(first.value or 0)  # along any other, the store is only repeated
            telling += self._space.among((lanes | also_along) & self._space.bits[Kind.LANE])
        return build.fold(build.either, (build.negate(build.eq(var, self.in_second(var))) for var in telling), 0)

    def _agree_on(self, indices: list[Expr], store: MemoryAccess, point: Point) -> bool:
        """Whether both lanes agree on the indices that a stored value follows from, and so store the same."""
        zeros = {var: 0 for var in self._space.variables if var.kind in (Kind.LANE, Kind.STEP)}
        first, second = ({**zeros, **own} for own in self.split(point))
        # A load keeps its lanes when its block is reshaped, so such an index tells only about equal lanes.
        same_lanes = self._run.meta.tiled or all(first[var] == second[var] for var in zeros if var.kind is Kind.LANE)
        foreign_lanes = 0 if same_lanes else self._space.bits[Kind.LANE] & ~store.lanes
        indices = [index for index in indices if not free(index) & foreign_lanes]
        return list(map(Evaluator(first), indices)) == list(map(Evaluator(second), indices))

    def search(self, query: Query, write: Reach, other: Reach) -> KernelOutcome:
        """Decide a query from `meeting`. A race at the usual block sizes is the most telling, so those come first."""
        asserts_of_other = (
            asserted
            for asserted in other.access.flow.asserts
            if asserted in other.conditions or free(asserted) & free(other.address)
        )
        asserts = (*write.access.flow.asserts, *map(self.in_second, asserts_of_other))
        usual = usual_block_sizes(self._run)
        outcome = search(self._run, query, asserts, fixed=usual)
        if usual and outcome.is_proved:
            outcome = search(self._run, query, asserts)
        needs_data = self._space.mentions(query.goal, Kind.DATA) and write.address is other.address
        if (found := outcome.counterexample) and found.severity == "error" and needs_data:
            return Outcome.violated(found.assuming("this needs an index that is repeated"))
        return outcome
