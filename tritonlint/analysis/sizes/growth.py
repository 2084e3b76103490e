"""Follows one size as it grows or shrinks. The sizes that guards tie to it move along, and the others stay put.

Under the guards `s0*s1 <= 1000` and `s0 % 4 == 0`, with the examples `s0 = 12` and `s1 = 34`, the growth of `s0` runs
from 4 to 28 in steps of 4. Its ends are found by evaluating the guards, since they only choose what to check.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set

from tritonlint.analysis.sizes.scenarios import Planner
from tritonlint.core.graph import sizes
from tritonlint.core.graph.facts import Guards
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove.corners import last_true
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import DIVISIONS, Kind, Space

Values = dict[str, int]  # a number for each size that has an example
_LONGEST_WALK = 128  # sizes that are tried one by one, before going in strides


class Growth:
    """The values that one size may take. `entries` replace the planner's conditions, and `limits` add to them."""

    def __init__(
        self, planner: Planner, name: str, limits: Sequence[Size] = (), entries: Sequence[Guards] = ()
    ) -> None:
        self.planner, self.name, self.example = planner, name, planner.examples[name]
        self._entries = [_UnderOneEntry(planner, name, guards, limits) for guards in entries or planner.entries()]
        self.least = min(entry.end(planner.symbols[name].low) for entry in self._entries)
        self.most = max(entry.end(planner.symbols[name].high) for entry in self._entries)
        self.moving = frozenset([name]).union(*(entry.followers for entry in self._entries))

    def leads(self, name: str) -> bool:
        """Whether another size grows when this one does."""
        return name in self.moving and self.sizes_at(self.most)[name] > self.sizes_at(self.least)[name]

    def sizes_at(self, value: int) -> Values:
        """Return all the sizes when this one has that value."""
        *others, last = self._entries
        return next((entry for entry in others if entry.admits(value)), last).sizes_at(value)

    def nearest(self, start: int, end: int, step: int = 1) -> int | None:
        """Return the first value that is admitted on the way from `start` to `end`. With a `step` of -1, go down."""
        found = [value for entry in self._entries if (value := entry.nearest(start, end, step)) is not None]
        return min(found, key=lambda value: value * step, default=None)

    def what_ends_it(self) -> list[Size]:
        """List the conditions that rule out the value after the largest."""
        return [broken for entry in self._entries for broken in entry.broken_by(self.most + entry.stride)]

    def last_meeting(self, conditions: Sequence[Size], first: int, last: int) -> int:
        """Return a value up to which the conditions are proved to hold from `first` on, or `first - 1`."""
        return min(entry.last_meeting(conditions, first, last) for entry in self._entries)


def independent_growths(planner: Planner, names: Set[str], limits: Sequence[Size] = ()) -> list[Growth]:
    """Make growths that between them move each of these sizes. A size that follows an earlier one gets none."""
    growths: list[Growth] = []
    for name in planner.names.in_order:
        if name in planner.examples and not any(growth.leads(name) for growth in growths):
            moving = {name}.union(*(planner.followers((name,), guards) for guards in planner.entries()))
            if moving & names:
                growths.append(Growth(planner, name, limits))
    return growths


class _UnderOneEntry:
    def __init__(self, planner: Planner, name: str, guards: Guards, limits: Sequence[Size]) -> None:
        self._name, self._examples = name, planner.examples
        self.followers = planner.followers((name,), guards)
        moving = {name, *self.followers}
        self._conditions = [
            condition
            for condition in dict.fromkeys((*guards.conditions, *limits))
            if sizes.names_in(condition) & moving and sizes.names_in(condition) <= self._examples.keys()
        ]
        self._periodic = [condition for condition in self._conditions if sizes.taken_apart(condition)[0] == "eq"]
        formulas = [*self.followers.values(), *self._periodic]
        self.stride = math.lcm(*(divisor for formula in formulas for divisor in divisors_in(formula)))

    def sizes_at(self, value: int) -> Values:
        number = sizes.Terms({self._name: value})
        followed = {name: number(formula) for name, formula in self.followers.items()}
        # A formula that divides by zero has no value, and the guard behind it then fails.
        moved = {name: size for name, size in followed.items() if isinstance(size, int)}
        return {**self._examples, self._name: value, **moved}

    def _holds(self, condition: Size, value: int) -> bool:
        return sizes.Terms(self.sizes_at(value))(condition) == 1

    def broken_by(self, value: int) -> Iterator[Size]:
        number = sizes.Terms(self.sizes_at(value))
        return (condition for condition in self._conditions if number(condition) != 1)

    def admits(self, value: int) -> bool:
        return next(self.broken_by(value), None) is None

    def nearest(self, start: int, end: int, step: int) -> int | None:
        values = range(start, end + step, step)
        # The remainders that the guards ask for come round again after one stride.
        in_step_with_example = values[(self._examples[self._name] - start) * step % self.stride :: self.stride]
        tried = {*values[: min(self.stride + 2, _LONGEST_WALK)], *in_step_with_example[:2]}
        return next(filter(self.admits, sorted(tried, reverse=step < 0)), None)

    def end(self, farthest: int) -> int:
        """Return the admitted value that is nearest to `farthest`, on the way there from the example."""
        example = self._examples[self._name]
        step = 1 if farthest >= example else -1
        for condition in self._conditions:
            # A condition that fails here and there, as `s0 % 8 == 0` and `s0 != 5` do, sets no end.
            stride = step * (self.stride if condition in self._periodic else 1)
            last = farthest - (farthest - example) % stride
            if last != example and not self._holds(condition, last) and not self._holds(condition, last - stride):
                farthest = self._last_holding(condition, example, last, stride)
        found = self.nearest(farthest, example, -step)
        return example if found is None else found

    def _last_holding(self, condition: Size, good: int, bad: int, stride: int = 1) -> int:
        """Return a value between the two at which the condition holds, and one stride further does not."""

        def holds(strides: int) -> bool:
            return self._holds(condition, good + strides * stride)

        # Most guards are linear in any one size, so a line through two values saves some sixty halvings.
        first, second = (self._slack(condition, value) for value in (good, good + stride))
        count = (bad - good) // stride
        for guess in (first // (first - second) - back for back in (0, 1)) if first != second else ():
            if 0 <= guess < count and holds(guess) and not holds(guess + 1):
                return good + guess * stride
        return good + last_true(holds, 0, count) * stride

    def _slack(self, condition: Size, value: int) -> int:
        """Return the difference between the two sides of an inequality, or 0 for any other condition."""
        operation, operands = sizes.taken_apart(condition)
        if operation == "not":
            return self._slack(operands[0], value)
        sides = list(map(sizes.Terms(self.sizes_at(value)), operands)) if operation == "lt" else [0, 0]
        return sides[1] - sides[0] if isinstance(sides[0], int) and isinstance(sides[1], int) else 0

    def last_meeting(self, conditions: Sequence[Size], first: int, last: int) -> int:
        if not conditions:
            return last
        for condition in conditions:
            if not sizes.names_in(condition) <= self._examples.keys() or not self._holds(condition, first):
                return first - 1
            if not self._holds(condition, last):
                last = self._last_holding(condition, first, last)
        # The search took each condition to hold between two values at which it holds, and that needs a proof.
        space = Space()
        leader = space.variable(self._name, Kind.SIZE, first, last)
        in_leader = sizes.Terms({self._name: leader})
        followed = {name: in_leader(formula) for name, formula in self.followers.items()}
        as_term, prover = sizes.Terms({**self._examples, self._name: leader, **followed}), Prover(space)
        return last if all(prover.proves(as_term(condition)) for condition in conditions) else first - 1


def divisors_in(size: Size, of_sums: bool = True) -> Iterator[int]:
    """Yield the positive numbers by which a size or a condition divides. Without `of_sums`, not the 2 of `(s+1)//2`."""
    operation, operands = sizes.taken_apart(size)
    if operation in DIVISIONS and not sizes.names_in(operands[1]):
        divisor = sizes.Terms({})(operands[1])
        if isinstance(divisor, int) and divisor > 0 and (of_sums or sizes.taken_apart(operands[0])[0] != "Add"):
            yield divisor
    for operand in operands:
        yield from divisors_in(operand, of_sums)
