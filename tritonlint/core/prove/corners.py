"""Looks for a point where conditions hold, at the corners of the variables' ranges and the conditions' edges.

Variables get their values one at a time. For a lane in 0..127 under the mask `lane < 100`, the candidates are 0, which
meets the mask, and 99, found by bisecting toward 127, which does not. Indices are mostly monotone, so a fault that
exists tends to show at one of these.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter

from tritonlint import limits
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.evaluate import Evaluator, Extended, Point, element_of
from tritonlint.core.prove.terms import Expr, Kind, Space, Var, free


def last_true(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """Bisect from a value where `holds` is true toward one where it is not."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def ordered_variables(space: Space, exprs: Sequence[Expr]) -> list[Var]:
    """List the variables in `exprs`, and all that define a launch, each after those that it depends on."""
    bits = space.bits[Kind.SIZE] | space.bits[Kind.BLOCK] | space.bits[Kind.PROGRAM]
    for expr in exprs:
        bits |= free(expr)
    for var in space.among(bits):
        bits |= var.free
    return sorted(space.among(bits), key=lambda var: (var.rank, var.bit))


def corner_points(
    space: Space, variables: list[Var], conditions: Sequence[Expr], goal: Expr, fixed: Mapping[Var, int]
) -> Iterator[Point]:
    """Yield points that meet the conditions and the goal: at the usual block sizes, then the largest and smallest."""
    blocks = [var for var in variables if var.choices and var not in fixed]
    usual, largest, smallest = ({var: pick(var.choices) for var in blocks} for pick in (itemgetter(0), max, min))
    tried: list[Point] = []
    for chosen in (usual, *({**usual, var: largest[var]} for var in blocks), largest, smallest):
        if chosen not in tried:
            tried.append(chosen)
            yield from _Search(space, variables, conditions, goal, {**fixed, **chosen}).extend({}, Evaluator({}), 0)


class _Search:
    def __init__(
        self, space: Space, variables: list[Var], conditions: Sequence[Expr], goal: Expr, fixed: Mapping[Var, int]
    ) -> None:
        self.space = space
        self.variables = variables
        self.goal = goal
        self.fixed = fixed
        self.relevant = free(goal)
        self.budget = limits.CORNER_POINTS
        # Each condition is tested as soon as its last variable has a value.
        self.due: list[list[Expr]] = [[] for _ in range(len(variables) + 1)]
        for condition in conditions:
            self.relevant |= free(condition)
            last = max((at for at, var in enumerate(variables) if free(condition) & var.bit), default=-1)
            self.due[last].append(condition)

    def extend(self, point: Point, here: Evaluator, at: int) -> Iterator[Point]:
        self.budget -= 1
        if at == len(self.variables):
            if here.holds([*self.due[-1], self.goal]):
                yield point
            return
        for value in self._candidates(point, here, at):
            if self.budget < 0:
                return
            var = self.variables[at]
            yield from self.extend({**point, var: value}, Extended(here, var, value), at + 1)

    def _candidates(self, point: Point, here: Evaluator, at: int) -> list[int]:
        var, due = self.variables[at], self.due[at]

        def holds(value: int) -> bool:
            self.space.spend()
            return not due or Extended(here, var, value).holds(due)

        try:
            low, high = here(var.low), here(var.high)
        except Undefined:
            return []
        if var in self.fixed:
            return [value for value in [self.fixed[var]] if low <= value <= high and holds(value)]
        if var.table and (stored := element_of(var.table, point)) is not None:
            return [stored] if low <= stored <= high and holds(stored) else []
        if low > high:
            return []
        start = min(max(0, low), high)
        if not var.bit & self.relevant:
            return [start]
        ends = list(dict.fromkeys((start, high, low)))
        good = [value for value in ends if holds(value)]
        if good:
            good += [last_true(holds, good[0], value) for value in ends if value not in good]
        elif var.kind is Kind.LANE:
            good = [value for value in range(low + 1, min(high, low + 8)) if holds(value)][:2]
        return list(dict.fromkeys(good))
