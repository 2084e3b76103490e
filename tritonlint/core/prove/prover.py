"""Proves claims under assumptions, cheapest method first: intervals, polynomials, then case splits.

For example, `where(i < 0, i + n, i) >= 0` for `i >= -n` needs a split: once under `i < 0`, once under `i >= 0`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tritonlint import limits
from tritonlint.core.prove import build
from tritonlint.core.prove.algebra import Algebra
from tritonlint.core.prove.ranges import Ranges
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Space, Term, free, subterms

_SPLIT_DEPTH = 4
_SPLIT_CASES = 48


class Context:
    """What follows from a set of assumptions."""

    def __init__(self, space: Space, assumptions: tuple[Expr, ...], root: Context | None) -> None:
        self.assumptions = assumptions
        if root is None:
            self.ranges: Ranges = Ranges()
        else:
            self.ranges = Ranges(root.ranges) if root._space is space else root.ranges.branch()
        self.ranges.assume(assumptions)
        self._space: Space = space
        self._root = root
        self._algebra: Algebra | None = None
        self._tried: dict[Expr, bool] = {}

    @property
    def algebra(self) -> Algebra:
        if self._algebra is None:
            algebra = Algebra(self._space, self.ranges, self._root.algebra if self._root else None)
            for condition, truth in self.ranges.comparisons:
                algebra.assume(condition, truth)
            self._algebra = algebra
        return self._algebra

    def proves(self, claim: Expr) -> bool:
        if self.ranges.impossible or self.ranges.of(claim) == (1, 1):
            return True
        if claim not in self._tried:
            try:
                self._tried[claim] = self.algebra.proves(claim)
            except limits.LimitExceeded:
                return False
        return self._tried[claim]


class Prover:
    def __init__(self, space: Space, axioms: Iterable[Expr] = (), base: Prover | None = None) -> None:
        """With a `base`, the space is a copy of that prover's, whose axioms hold too and are not worked out again."""
        self.space = space
        own = build.conjuncts(axioms)
        self.axioms: tuple[Expr, ...] = tuple(dict.fromkeys((*base.axioms, *own))) if base else own
        self._root: Context = Context(space, own, base._root if base else None)
        self._contexts: dict[tuple[Expr, ...], Context] = {}
        self._cases_left = 0

    def context(self, assumptions: tuple[Expr, ...] = ()) -> Context:
        if (known := self._contexts.get(assumptions)) is None:
            known = self._contexts[assumptions] = Context(self.space, assumptions, self._root)
        return known

    def proves(self, claim: Expr, assumptions: tuple[Expr, ...] = ()) -> bool:
        """Try to prove a claim by intervals and polynomials alone."""
        return claim == 1 or self.context(assumptions).proves(claim)

    def proves_by_cases(self, claim: Expr, assumptions: tuple[Expr, ...] = ()) -> bool:
        for part in build.conjuncts([claim]):
            self._cases_left = _SPLIT_CASES
            if not self._split(part, assumptions, _SPLIT_DEPTH, self.context(assumptions)):
                return False
        return True

    def _split(self, claim: Expr, assumptions: tuple[Expr, ...], depth: int, context: Context) -> bool:
        if context.proves(claim):
            return True
        cases = next(self._splits(claim, context), ()) if depth and not self.space.is_spent else ()
        self._cases_left -= len(cases)
        if not cases or self._cases_left < 0:
            return False
        # Each case starts afresh, since atoms that other claims left in a context change the order of the search.
        narrowed = ((*assumptions, case) for case in cases)
        return all(self._split(claim, given, depth - 1, Context(self.space, given, self._root)) for given in narrowed)

    def _splits(self, claim: Expr, context: Context) -> Iterator[tuple[Expr, ...]]:
        """Yield ways to divide the problem, the most promising first."""
        ranges = context.ranges
        tests: list[Expr] = []
        for term in reversed(list(subterms(claim, lambda term: not term.flags & OPAQUE))):
            if term.op == "where":
                tests.append(term.args[0])
            elif term.op == "abs":
                tests.append(build.lt(term.args[0], 0))
        tests += [term.args[0] for term, _ in ranges.undecided if term.free & free(claim)]
        for test in tests:
            if isinstance(test, Term) and ranges.of(test) == (0, 1):
                yield test, build.negate(test)
        for block in self.space.among(free(claim) & self.space.bits[Kind.BLOCK]):
            low, high = ranges.of(block)
            if low < high and block.choices:
                yield tuple(build.eq(block, size) for size in sorted(block.choices, reverse=True))
