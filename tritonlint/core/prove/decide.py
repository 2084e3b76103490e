"""Decides a query: a proof that no point answers it, a counterexample that was replayed, or neither.

Take "can `pid * 128 + lane` reach 1000, with 8 programs?". Intervals cannot rule it out, so corners are tried, and
pid 7 with lane 127 reaches it. The caller's `replay` accepts that point, which is then shrunk to lane 104, the first
that fails. With dynamic sizes the same search runs at a few candidate sizes, and z3 comes last.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from tritonlint import limits
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.corners import corner_points, last_true, ordered_variables
from tritonlint.core.prove.evaluate import Evaluator, Point, admitted
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import DIVISIONS, Expr, Kind, Var, free, subterms
from tritonlint.verdicts import PROVED, Outcome

_REPLAYS = 12
_SOLVED_SIZES = 2


@dataclass(frozen=True)
class Query:
    """Is there a point that meets `conditions` and `goal`, and that `replay` accepts?"""

    conditions: tuple[Expr, ...]
    goal: Expr
    replay: Callable[[Point], bool] = lambda point: True
    # Further terms whose variables the point must cover.
    observed: tuple[Expr, ...] = ()
    is_replayable: bool = True  # False if `replay` is sure to refuse every point


OUT_OF_BUDGET: Outcome[Point] = Outcome.unknown("the budget for proofs is spent")
NOT_DECIDED: Outcome[Point] = Outcome.unknown("neither a proof nor a counterexample was found")


class Decider:
    """Answers the queries about one launch, within one budget."""

    def __init__(self, prover: Prover) -> None:
        self.prover = prover
        self.space = prover.space
        self._sizes = list(self.space.among(self.space.bits[Kind.SIZE]))
        self._size_axioms = [axiom for axiom in prover.axioms if not free(axiom) & ~self.space.bits[Kind.SIZE]]
        self._hard_queries = limits.HARD_QUERIES
        self._fruitless: set[Expr] = set()  # goals that a search over sizes has already missed
        self.gives_up_early = False  # after one query that stays undecided, only the easy ones are answered

    def assuming(self, axioms: Sequence[Expr]) -> Decider:
        return Decider(Prover(self.space, (*self.prover.axioms, *axioms)))

    def branch(self, axioms: Sequence[Expr]) -> Decider:
        """Return a decider for a new problem, which starts with these variables and axioms and has further ones."""
        return Decider(Prover(self.space.copy(), axioms, self.prover))

    def decide(self, query: Query, fixed: Mapping[Var, int] | None = None, refine: bool = True) -> Outcome[Point]:
        """Prove that no point answers the query, or return one as the counterexample.

        With `fixed` values, a proof speaks of those values alone. Without `refine`, only corners are tried.
        """
        self.space.renew()
        outcome = self._decide(query, fixed or {}, refine)
        self.space.renew()
        return outcome

    def _decide(self, query: Query, fixed: Mapping[Var, int], refine: bool) -> Outcome[Point]:
        assumptions = (*query.conditions, *(build.eq(var, value) for var, value in fixed.items()))
        claim = build.negate(query.goal)
        if self.prover.proves(claim, assumptions):
            return PROVED
        if self._sizes and query.goal in self._fruitless:
            return PROVED if self.prover.proves_by_cases(claim, assumptions) else NOT_DECIDED
        try:
            outcome = self._decide_hard(query, fixed, assumptions, refine)
        except limits.LimitExceeded:
            return OUT_OF_BUDGET
        if outcome.is_unknown and not fixed:
            self._fruitless.add(query.goal)
            self._hard_queries = 0 if self.gives_up_early else self._hard_queries
        return outcome

    def _decide_hard(
        self, query: Query, fixed: Mapping[Var, int], assumptions: tuple[Expr, ...], refine: bool
    ) -> Outcome[Point]:
        self._hard_queries -= 1
        if self._hard_queries < 0:
            return OUT_OF_BUDGET
        variables = ordered_variables(self.space, (*query.conditions, query.goal, *query.observed))
        reachable = False
        # Where no witness would count, the search serves only to spare a hopeless proof.
        for sizes in self._size_candidates[: None if query.is_replayable else _SOLVED_SIZES]:
            for point in self._corners(variables, query, {**fixed, **sizes}):
                if not query.is_replayable:
                    return NOT_DECIDED
                if _accepts(query, point):
                    return Outcome.violated(self._shrunk(variables, query, point, fixed))
                reachable = True
        if reachable or not refine:
            return NOT_DECIDED
        if self._size_candidates and (found := self._at_an_extreme_element(variables, query, fixed)):
            return Outcome.violated(found)
        if self.prover.proves_by_cases(build.negate(query.goal), assumptions):
            return PROVED
        if self._sizes and (self.gives_up_early or not query.is_replayable):  # z3 could only find a witness
            return NOT_DECIDED
        for sizes in self._size_candidates[:_SOLVED_SIZES]:
            outcome = self._solve(variables, query, {**fixed, **sizes})
            if outcome.counterexample or not self._sizes:
                return outcome
        return NOT_DECIDED

    def _at_an_extreme_element(self, variables: list[Var], query: Query, fixed: Mapping[Var, int]) -> Point | None:
        """Try the lanes that read a table's largest and smallest element, which may stand anywhere in it."""
        for var in variables:
            if not var.table or not var.bit & free(query.goal):
                continue
            values, position = var.table
            for value in (end for end in dict.fromkeys(var.range[::-1]) if end in values):
                there = replace(query, conditions=(*query.conditions, build.eq(position, values.index(value))))
                if point := self._solve(
                    variables, there, {**fixed, **self._size_candidates[0], var: value}
                ).counterexample:
                    return point
        return None

    def _corners(self, variables: list[Var], query: Query, fixed: Mapping[Var, int]) -> Iterator[Point]:
        conditions = (*self.prover.axioms, *query.conditions)
        return islice(corner_points(self.space, variables, conditions, query.goal, fixed), _REPLAYS)

    def _solve(self, variables: list[Var], query: Query, fixed: Mapping[Var, int]) -> Outcome[Point]:
        pinned = tuple(build.eq(var, value) for var, value in fixed.items())
        if pinned and self.prover.proves(build.negate(query.goal), (*query.conditions, *pinned)):
            return PROVED
        from tritonlint.core.prove import solver

        conditions = (*self.prover.axioms, *query.conditions, query.goal)
        try:
            point = solver.solve(variables, conditions, fixed, self.prover.context(pinned).ranges)
        except solver.GaveUp:
            return OUT_OF_BUDGET
        if point is None:
            return PROVED
        if not self._meets(query, point):
            return NOT_DECIDED
        return Outcome.violated(self._shrunk(variables, query, point, fixed))

    def _meets(self, query: Query, point: Point) -> bool:
        conditions = (*self.prover.axioms, *query.conditions, query.goal)
        return admitted(point) and Evaluator(point).holds(conditions) and _accepts(query, point)

    def _admits(self, sizes: Point) -> bool:
        return admitted(sizes) and Evaluator(sizes).holds(self._size_axioms)

    @cached_property
    def _size_candidates(self) -> list[Point]:
        """The sizes to search at: the smallest, the example and its neighbours, and each as large as it can be."""
        if not self._sizes:
            return [{}]
        ranges = self.prover.context().ranges
        spans = {var: ranges.of(var) for var in self._sizes}
        example = {
            var: min(max(2 if var.example is None else var.example, low), high) for var, (low, high) in spans.items()
        }
        smallest = {var: low for var, (low, _) in spans.items()}
        candidates = [smallest, *({**example, var: example[var] + 1} for var in self._sizes), example]
        for start in filter(self._admits, (example, smallest)):
            for var, (_, high) in spans.items():
                top = self._edge(var, lambda value: self._admits({**start, var: value}), start[var], high + 1)  # noqa: B023
                candidates.append({**start, var: top})
        return [sizes for at, sizes in enumerate(candidates) if sizes not in candidates[:at] and self._admits(sizes)]

    def _edge(self, size: Var, holds: Callable[[int], bool], good: int, bad: int) -> int:
        """Bisects a size, first in strides that keep the remainders that the axioms speak of."""
        terms = (term for axiom in self._size_axioms for term in subterms(axiom, lambda term: term.free & size.bit))
        divisors = [term.args[1] for term in terms if term.op in DIVISIONS and isinstance(term.args[1], int)]
        stride = (math.lcm(*divisors) or 1) * (1 if bad > good else -1)
        good += stride * last_true(lambda count: holds(good + stride * count), 0, -((good - bad) // stride))
        return last_true(holds, good, good + min(stride, bad - good, key=abs))

    def _shrunk(self, variables: list[Var], query: Query, point: Point, fixed: Mapping[Var, int]) -> Point:
        """Move a witness toward small numbers, which are easier to believe and to reproduce."""
        pinned = {var: value for var, value in fixed.items() if var.kind is not Kind.SIZE}
        ranges = self.prover.context().ranges

        def resized(var: Var, value: int) -> bool:
            nonlocal point
            sizes = {**{size: point[size] for size in self._sizes}, var: value}
            points = self._corners(variables, query, {**pinned, **sizes}) if self._admits(sizes) else ()
            found = next((corner for corner in points if _accepts(query, corner)), None)
            point = found or point
            return found is not None

        def moved(var: Var, value: int) -> bool:
            nonlocal point
            better = self._meets(query, {**point, var: value})
            point = {**point, var: value} if better else point
            return better

        # The size that is furthest from its example is the one to blame: bring the others home first.
        for var in sorted(self._sizes, key=lambda var: point[var] / max(var.example or 1, 1)):
            home = ranges.of(var)[0] if var.example is None else var.example
            if point[var] > home and not resized(var, home):
                self._edge(var, lambda value: resized(var, value), point[var], home)  # noqa: B023
        for var in variables:
            if var.kind > Kind.BLOCK and var not in fixed and point[var] > 0 and not moved(var, 0):
                last_true(lambda value: moved(var, value), point[var], 0)  # noqa: B023
        return point


def _accepts(query: Query, point: Point) -> bool:
    try:
        return query.replay(point)
    except Undefined:
        return False


def holds_on_machine(point: Point, conditions: Sequence[Expr]) -> bool:
    """Whether the conditions hold in the machine's arithmetic, whichever way the hardware rounds."""
    return all(Evaluator(point, machine=True, lean=lean).holds(conditions) for lean in (0, 1, -1))
