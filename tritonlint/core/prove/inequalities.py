"""Proves that a polynomial is not negative, by cancelling leading monomials against facts until its sign is plain.

Atoms are ordered so that each one's bounds mention only lower ones: sizes, then block sizes, then everything that
varies within a launch. Every step lowers the leading monomial, so the search ends.

To prove `n*m - 1 - (m*x + y) >= 0` from `x <= n - 1` and `y <= m - 1`: cancelling `y` leaves `n*m - m - m*x`, and
cancelling `m*x` leaves 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from tritonlint import limits
from tritonlint.core.prove import polynomials as poly
from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.operations import (
    TRANSFER,
)
from tritonlint.core.prove.polynomials import Monomial, Poly
from tritonlint.core.prove.samples import Known, Samples

LEVEL = 1 << 20
_HIGHEST_SHIFTED_DEGREE = 7
_multiply = TRANSFER["mul"]


class Atom(NamedTuple):
    """An integer that polynomials treat as a variable. Facts are polynomials that are never negative."""

    range: Interval
    bounds: tuple[Poly, ...] = ()
    # Exact, but they bring in more atoms, so they are tried last.
    expansions: tuple[Poly, ...] = ()
    # The atom always equals one of these.
    cases: tuple[Poly, ...] = ()
    # (numerator, denominator), if the atom is their floored quotient.
    quotient_of: tuple[Poly, Poly] | None = None
    # Its value in the example, if it is a dynamic size.
    example: int | None = None


class Inequalities:
    def __init__(
        self, floor_of: Callable[[Poly, Poly], Poly], spend: Callable[[], None], parent: Inequalities | None
    ) -> None:
        self.atoms: dict[int, Atom] = dict(parent.atoms) if parent else {}
        self._assumed: dict[int, tuple[Poly, ...]] = dict(parent._assumed) if parent else {}
        self._size_caps: tuple[Poly, ...] = parent._size_caps if parent else ()
        self._floor_of = floor_of
        self._spend = spend
        self._facts: dict[int, list[tuple[Monomial, Poly]]] = {}
        self._proved: set[frozenset[tuple[Monomial, int]]] = set()
        self._steps = 0
        self._samples: Samples | None = None
        self._sampled = 0  # how many atoms the samples have taken in

    def assume(self, fact: Poly) -> None:
        if fact and (lead := max(fact)):
            self._assumed[lead[0]] = (poly.tightened(fact), *self._assumed.get(lead[0], ()))
            if lead[0] < LEVEL and fact[lead] < 0 and (len(lead) > 1 or len(fact) > 2):
                self._size_caps += (fact,)
            self._facts.clear()
            self._samples = None

    def range_of(self, value: Poly) -> Interval:
        low = high = 0
        for monomial, coefficient in value.items():
            least = most = 1
            for atom in monomial:
                first, last = self.atoms[atom].range
                if least >= 0 and first >= 0:
                    least, most = least * first, most * last
                else:
                    least, most = _multiply((least, most), (first, last))
            if coefficient < 0:
                least, most = most, least
            low += coefficient * least
            high += coefficient * most
        return low, high

    def nonnegative(self, goal: Poly, steps: int = limits.REDUCTION_STEPS) -> bool:
        outer, self._steps = self._steps, steps
        try:
            return self._search(goal, set(), True)
        finally:
            self._steps = outer

    def _search(self, goal: Poly, failed: set[frozenset[tuple[Monomial, int]]], use_caps: bool) -> bool:
        low, high = self.range_of(goal)
        if low >= 0:
            return True
        self._steps -= 1
        self._spend()
        if high < 0 or self._steps < 0 or len(goal) > limits.POLYNOMIAL_TERMS:
            return False
        goal = poly.tightened(goal)
        key = frozenset(goal.items())
        if key in self._proved or key in failed:
            return key in self._proved
        failed.add(key)
        lead = max(goal)
        cases = self.atoms[lead[0]].cases
        of_sizes = lead[0] < LEVEL
        if of_sizes and self._fails_at_a_sample(goal):
            return False

        def follows(rest: Poly) -> bool:
            return self._search(rest, failed, use_caps)

        proved = (
            (of_sizes and any(map(self._grows_from_its_least, (goal, *self._capped(goal)))))
            # An integer above -1 is not negative, which gives back what a scale would lose.
            or any(follows(poly.shifted(poly.plus(rest, scale), -1)) for rest, scale in self._reduce(goal))
            or (cases and all(follows(poly.replaced(goal, lead[0], case)) for case in cases))
            or (use_caps and of_sizes and any(self._search(rest, failed, False) for rest in self._capped(goal)))
        )
        if proved:
            self._proved.add(key)
        return bool(proved)

    def _fails_at_a_sample(self, goal: Poly) -> bool:
        """Whether a polynomial in the sizes is negative at some sizes that meet all facts."""
        if self._samples is None:
            self._samples, self._sampled = Samples(), 0
        for number, atom in islice(self.atoms.items(), self._sampled, None):
            if number < LEVEL:
                facts = (*self._assumed.get(number, ()), *atom.bounds, *atom.expansions)
                is_free = not (atom.expansions or atom.cases)
                self._samples.add(number, Known(atom.range, facts, atom.cases, is_free, atom.example))
        self._sampled = len(self.atoms)
        return self._samples.refute(goal)

    def _grows_from_its_least(self, goal: Poly) -> bool:
        """Whether no coefficient is negative once each atom is counted from its lower bound."""
        if not any(goal):
            return goal.get((), 0) >= 0
        if goal[max(goal)] < 0 or max(map(len, goal)) > _HIGHEST_SHIFTED_DEGREE:
            return False
        # The constant coefficient alone refutes most goals, and costs no expansion.
        constant = 0
        for monomial, coefficient in goal.items():
            for atom in monomial:
                coefficient *= self.atoms[atom].range[0]
            constant += coefficient
        if constant < 0:
            return False
        total: Poly = {}
        for monomial, coefficient in goal.items():
            parts: list[tuple[Monomial, int]] = [((), coefficient)]
            for atom in monomial:
                least = self.atoms[atom].range[0]
                parts = [((*rest, atom), value) for rest, value in parts] + [
                    (rest, value * least) for rest, value in parts if least
                ]
            for rest, value in parts:
                total[rest] = total.get(rest, 0) + value
        return min(total.values()) >= 0

    def _reduce(self, goal: Poly) -> Iterator[tuple[Poly, Poly]]:
        """Each (rest, scale) has scale * goal >= rest for a positive scale, and has lost the leading monomial."""
        lead = max(goal)
        coefficient = goal[lead]
        later = []
        for atom in dict.fromkeys(lead) if lead[0] < LEVEL else lead[:1]:
            for fact_lead, fact in self._facts_on(atom):
                if (fact[fact_lead] > 0) != (coefficient > 0):
                    continue
                factor, scale = poly.cofactor(lead, fact_lead), abs(fact[fact_lead])
                if factor is None:
                    later.append((fact_lead, fact))
                elif all(self.atoms[other].range[0] >= 0 for other in factor):
                    yield poly.plus(poly.scaled(goal, scale), fact, -abs(coefficient), factor), {(): scale}
        for fact_lead, fact in later:
            extra = poly.cofactor(fact_lead, lead)
            if (
                extra
                and extra[0] < lead[0]
                and lead[0] >= LEVEL
                and all(self.atoms[other].range[0] > 0 for other in extra)
            ):
                scale = abs(fact[fact_lead])
                yield poly.plus(poly.plus({}, goal, scale, extra), fact, -abs(coefficient)), {extra: scale}

    def _capped(self, goal: Poly) -> Iterator[Poly]:
        """A cap on `a*b*c` also caps `a*b`, though its monomial does not divide that one."""
        lead = max(goal)
        if goal[lead] > 0:
            return
        for cap in self._size_caps:
            for monomial, coefficient in cap.items():
                if coefficient < 0 and (others := poly.cofactor(monomial, lead)) is not None:
                    yield poly.plus(goal, cap, -1)
                    least = math.prod(max(self.atoms[atom].range[0], 1) for atom in others)
                    if coefficient * least != goal[lead]:
                        yield poly.plus(poly.scaled(goal, -coefficient * least), cap, goal[lead])
                    break

    def _facts_on(self, number: int) -> list[tuple[Monomial, Poly]]:
        if (facts := self._facts.get(number)) is None:
            atom = self.atoms[number]
            itself: Poly = {(number,): 1}
            ends = (poly.shifted(itself, -atom.range[0]), poly.plus(poly.constant(atom.range[1]), itself, -1))
            first, last = (*self._assumed.get(number, ()), *atom.bounds), (*ends, *atom.expansions)
            self._facts[number] = [(max(fact), fact) for fact in (*first, *last)]
            derived = [poly.plus(top, itself, -1) for top in self._quotient_tops(number, atom)]
            facts = self._facts[number] = [(max(fact), fact) for fact in (*first, *derived, *last)]
        return facts

    def _quotient_tops(self, number: int, atom: Atom) -> list[Poly]:
        """`x < a*b` gives `x // a <= b - 1`, which cancelling `a * (x // a)` cannot reach."""
        if atom.quotient_of is None or number < LEVEL or max(atom.quotient_of[1]) >= (LEVEL,):
            return []
        numerator, denominator = atom.quotient_of
        tops: list[Poly] = []
        pending = [(poly.scaled(numerator, -1), 1)]
        for _ in range(24):
            if not pending or len(tops) == 2:
                break
            negated, scale = pending.pop()
            if negated and max(negated) >= (LEVEL,):
                pending += [(rest, scale * step[()]) for rest, step in self._reduce(negated) if () in step][::-1]
            elif any(negated):
                tops.append(self._floor_of(poly.scaled(negated, -1), poly.scaled(denominator, scale)))
        return tops
