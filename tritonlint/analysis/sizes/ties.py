"""Works out which sizes must move when others do, because a guard says that two formulas are equal.

A loss flattens its logits and its labels, so torch guards `s0*s1 == s2*s3`. If `s0` grows and the others stay at their
examples, the guard fails at once, though torch would run a larger batch. `s2` has the same example as `s0`, so it is
taken to be the same size, and the guard holds again. Where no size matches, the guard is solved for one: under
`s4 == 2*s0`, moving `s4` makes `s0` follow as `s4 // 2`.

These formulas only choose which sizes to check. The guards stay among the conditions, so a poor choice proves less,
and nothing wrong.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import sympy

from tritonlint.analysis.bounds.size_algebra import TooComplex, applied, exact_quotient
from tritonlint.core.graph import sizes
from tritonlint.core.graph.formulas import Sympy, from_sympy
from tritonlint.core.graph.sizes import Size

_QUOTIENT = sympy.Function("floordiv")
_MOST_OPERATIONS = 200  # in one guard that is solved


def followers(ties: Sequence[Size], examples: Mapping[str, int], leaders: Collection[str]) -> dict[str, Size]:
    """Return a formula in the `leaders` for each size that has to move with them to keep these equalities."""
    solver = _Solver(examples, leaders)
    pending = list(ties)
    while touched := [tie for tie in pending if sizes.names_in(tie) & solver.moving.keys()]:
        # The guard that leaves the fewest choices goes first, so that another does not take its only one.
        tie = min(touched, key=lambda tie: len(sizes.names_in(tie) - solver.moving.keys()))
        pending.remove(tie)
        solver.keep(*map(sympy.sympify, sizes.taken_apart(tie)[1]))
    return {name: from_sympy(formula) for name, formula in solver.moving.items() if name not in leaders}


class _Solver:
    def __init__(self, examples: Mapping[str, int], leaders: Collection[str]) -> None:
        self._examples = examples
        self.moving: dict[str, Sympy] = {name: sympy.Symbol(name) for name in leaders}

    def keep(self, left: Sympy, right: Sympy) -> None:
        """Add the followers that keep the two sides equal."""
        gap = left - right
        if sympy.count_ops(gap) > _MOST_OPERATIONS or self._along(gap) == 0:
            return
        if len(self._resting(gap)) > 1:
            self._pair_equal_examples(left, right)
            self._pair_equal_examples(right, left)
        if self._along(gap) == 0:
            return
        solutions = [(name, solved) for name in self._resting(gap) if (solved := self._solved(gap, name)) is not None]
        if solutions:  # one without a division leaves no gaps between the sizes
            name, formula = min(solutions, key=lambda solution: len(solution[1].atoms(_QUOTIENT)))
            self.moving[name] = formula

    def _resting(self, size: Sympy) -> list[str]:
        names = _names_in(size)
        return [name for name in self._examples if name in names and name not in self.moving]

    def _pair_equal_examples(self, side: Sympy, other: Sympy) -> None:
        """Let each moving size of one side take along a size of the other side that has the same example."""
        unmatched = [self.moving[name] for name in self._examples if name in _names_in(side) & self.moving.keys()]
        for name in _names_in(other) & self.moving.keys():
            if self.moving[name] in unmatched:
                unmatched.remove(self.moving[name])
        for formula in unmatched:
            example = sizes.Terms(self._examples)(from_sympy(formula))
            if alike := [name for name in self._resting(other) if self._examples[name] == example]:
                self.moving[alike[0]] = formula

    def _along(self, size: Sympy, free: str = "") -> Sympy:
        """Write a size in the leaders and in `free`, with the sizes that do not move at their examples."""
        names = _names_in(size) - {free}
        values = {sympy.Symbol(name): self.moving.get(name, sympy.Integer(self._examples[name])) for name in names}
        return sympy.expand(_folded(size.xreplace(values)))

    def _solved(self, gap: Sympy, name: str) -> Sympy | None:
        """Solve `gap == 0` for one size, if it is linear in that size."""
        unknown, at_example = sympy.Symbol(name), sizes.Terms(self._examples)
        gap = self._along(gap, free=name)
        # A quotient is undone by keeping the remainder that it has at the example.
        while quotients := [part for part in gap.atoms(_QUOTIENT) if part.has(unknown) and part.args[1].is_Integer]:
            outermost = max(quotients, key=sympy.count_ops)
            dividend, divisor = outermost.args
            remainder = at_example(from_sympy(applied("floormod", dividend, divisor)))
            gap = sympy.expand(gap.xreplace({outermost: (dividend - remainder) / divisor}) * divisor)
        slope = gap.coeff(unknown)
        rest = sympy.expand(slope * unknown - gap)
        has_fractions = any(not number.is_Integer for number in gap.atoms(sympy.Number))
        if slope == 0 or slope.has(unknown) or rest.has(unknown) or has_fractions:
            return None
        if slope.could_extract_minus_sign():
            slope, rest = -slope, -rest
        if (exact := exact_quotient(rest, slope)) is not None:
            return exact
        try:
            return applied("floordiv", rest, slope)
        except TooComplex:
            return None


def _names_in(size: Sympy) -> set[str]:
    return {symbol.name for symbol in size.free_symbols}


def _folded(size: Sympy) -> Sympy:
    """Work out the operations whose operands have all become numbers, which sympy leaves as they are."""
    for part in size.atoms(sympy.Function):
        if not part.free_symbols and isinstance(value := sizes.Terms({})(from_sympy(part)), int):
            size = size.xreplace({part: sympy.Integer(value)})
    return size
