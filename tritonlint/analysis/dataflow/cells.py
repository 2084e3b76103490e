"""A cell is a box of lanes in which every term is linear. Where one is not, the cell is cut until it is."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined, apply
from tritonlint.core.prove.ranges import Ranges
from tritonlint.core.prove.terms import DIVISIONS, OPAQUE, Expr, Kind, Term, Var, interval, parts_of_tile

_MOST_PARTS = 64


class Linear(NamedTuple):
    constant: Any  # a float only where there are no factors
    factors: dict[int, int]  # by coordinate

    def plus(self, other: Linear, scale: int = 1) -> Linear:
        factors = dict(self.factors)
        for coordinate, factor in other.factors.items():
            factors[coordinate] = factors.get(coordinate, 0) + scale * factor
        return Linear(self.constant + scale * other.constant, {at: each for at, each in factors.items() if each})


def _number(value: Any) -> Linear:
    return Linear(value, {})


_ZERO = _number(0)


class Cut(Exception):
    def __init__(self, parts: list[Cell]) -> None:
        self.parts = parts


class NeedsBlock(Exception):
    """The answer differs between the values of this block size."""

    def __init__(self, block: Var) -> None:
        self.block = block


class NotLinear(Exception):
    pass


class Cell:
    """Each coordinate runs from 0 up to its count, independently of the others."""

    def __init__(self, setting: dict[Var, int], conditions: Iterable[Expr], ranges: Ranges) -> None:
        self.counts: list[int] = []
        self.roots: dict[Term, Linear] = {block: _number(size) for block, size in setting.items()}
        self.conditions = list(conditions)  # those that are not yet known to hold
        self.absorbed = 0  # the variables that only live on as part of a root
        self.is_exact = True  # otherwise some term is taken to have any value in its range
        self.is_tight = True  # otherwise a condition that could not be followed is taken to hold
        self._ranges = ranges
        self._values: dict[Term, Linear] = {}

    def span(self, value: Linear) -> tuple[int, int]:
        reaches = [factor * (self.counts[at] - 1) for at, factor in value.factors.items()]
        return value.constant + sum(min(each, 0) for each in reaches), value.constant + sum(max(e, 0) for e in reaches)

    def meets_conditions(self) -> bool:
        while self.conditions:
            try:
                if not self.holds(self.conditions[0]):
                    return False
            except NotLinear:
                self.is_tight = False
            del self.conditions[0]
        return True

    def require_whole_tiles(self) -> None:
        """How many lanes lie past a tile's count depends on the block size."""
        for root, value in self.roots.items():
            if root.op == "tile":
                _, _, block, count = parts_of_tile(root)
                if block not in self.roots and self.span(value)[1] >= interval(count)[0]:
                    raise NeedsBlock(block)

    def accounts_for(self, var: Var) -> bool:
        """Whether the coordinates determine the variable."""
        if var in self.roots or var.bit & self.absorbed:
            return True
        try:
            return self.value(var.high) == self.value(var.low)
        except (Cut, NotLinear):
            return False

    def value(self, expr: Expr) -> Linear:
        """Raises Cut, NeedsBlock or NotLinear."""
        if not isinstance(expr, Term):
            return _number(expr)
        if (known := self.roots.get(expr) or self._values.get(expr)) is None:
            try:
                known = self._values[expr] = self._compute(expr)
            except NotLinear:
                low, high = self._ranges.of(expr)
                if (
                    expr.flags & OPAQUE
                    or not isinstance(low, int)
                    or not isinstance(high, int)
                    or (low, high) == (0, 1)
                ):
                    raise
                self.is_exact = False
                known = self.roots[expr] = self._coordinate(low, high - low + 1)
        return known

    def _coordinate(self, first: int, count: int) -> Linear:
        if count <= 0:
            raise Cut([])
        self.counts.append(count)
        return Linear(first, {len(self.counts) - 1: 1} if count > 1 else {})

    def _compute(self, term: Term) -> Linear:
        op, args = term.op, term.args
        if isinstance(term, Var):
            return self._variable(term)
        if term.flags & OPAQUE:
            raise NotLinear
        if op == "tile" and args[2] not in self.roots:
            return self._tile(term)
        if op == "where":
            return self.value(args[1] if self.holds(args[0]) else args[2])
        if op in ("and", "or", "not"):
            return _number(int({"and": all, "or": any}.get(op, lambda each: not all(each))(map(self.holds, args))))
        operands = [self.value(arg) for arg in args]
        if not any(each.factors for each in operands) and op != "wrap":
            try:
                return _number(apply(op, *(each.constant for each in operands)))
            except Undefined:
                raise NotLinear from None
        if any(isinstance(each.constant, float) for each in operands):
            raise NotLinear
        return self._operation(term, *operands)

    def _operation(self, term: Term, a: Linear, b: Linear = _ZERO, c: Linear = _ZERO, *_: Linear) -> Linear:
        op = term.op
        if op in ("add", "tile", "sub"):
            return a.plus(b, -1 if op == "sub" else 1)
        if op == "mul":
            a, b = sorted((a, b), key=lambda each: self.span(each)[0] - self.span(each)[1])
            return _ZERO.plus(a, self._fixed(b))
        if op in DIVISIONS:
            return self._division(term, a, self._fixed(b))
        if op == "lt":
            return _number(int(not self._is_natural(a.plus(b, -1))))
        if op == "eq":
            return _number(int(self._is_natural(a.plus(b, -1)) and self._is_natural(b.plus(a, -1))))
        if op in ("min", "max", "abs"):
            b = _ZERO.plus(a, -1) if op == "abs" else b
            return b if self._is_natural(a.plus(b, -1)) == (op == "min") else a
        # Whether a value wraps is a claim of its own.
        if op in ("wrap", "within") or (
            op == "modular" and b.constant <= self.span(a)[0] <= self.span(a)[1] <= c.constant
        ):
            return a
        raise NotLinear

    def holds(self, condition: Expr) -> bool:
        return bool(self._fixed(self.value(condition)))

    def _variable(self, var: Var) -> Linear:
        if var.kind is Kind.BLOCK:
            raise NeedsBlock(var)
        if var.kind not in (Kind.PROGRAM, Kind.STEP, Kind.LANE):
            raise NotLinear
        low, high = self.value(var.low), self.value(var.high)
        if var.bit & self.absorbed:
            raise NotLinear
        first = self.span(low)[0]
        self.roots[var] = self._coordinate(first, self.span(high)[1] - first + 1)
        self.conditions += [build.between(var.low, var, var.high)] * bool(low.factors or high.factors)
        return self.roots[var]

    def _tile(self, term: Term) -> Linear:
        """One coordinate stands for programs and lanes alike, as far as the largest block would take them."""
        number, lane, block, count = parts_of_tile(term)
        bits, largest = number.bit | lane.bit, block.range[1]
        if bits & self.absorbed or not isinstance(count, int):
            raise NeedsBlock(block)
        self.absorbed |= bits
        self.roots[term] = self._coordinate(0, -(-count // largest) * largest)
        return self.roots[term]

    def _division(self, term: Term, dividend: Linear, divisor: int) -> Linear:
        if divisor <= 0:
            raise NotLinear
        sign = 1 if term.op.startswith("floor") or self._is_natural(dividend) else -1
        dividend = _ZERO.plus(dividend, sign)
        whole = {at: factor // divisor for at, factor in dividend.factors.items() if factor % divisor == 0}
        rest = dividend.plus(Linear(0, whole), -divisor)
        low, high = self.span(rest)
        if low // divisor == high // divisor:
            quotient = Linear(low // divisor, whole)
            return _ZERO.plus(quotient if term.op.endswith("div") else dividend.plus(quotient, -divisor), sign)
        if len(rest.factors) > 1:
            self._absorb(term.args[0])
        for at, factor in rest.factors.items():
            if self.counts[at] > (period := divisor // math.gcd(factor, divisor)):
                rounds, left = divmod(self.counts[at], period)
                parts = [(0, [(period, 1), (rounds, period)]), (rounds * period, [(left, 1)])]
                raise Cut([self._part(at, first, steps) for first, steps in parts[: 1 + bool(left)]])
        if (high - low) // divisor > _MOST_PARTS:
            raise NotLinear
        self._is_natural(rest.plus(_number((low // divisor + 1) * divisor), -1))
        raise AssertionError("a value that crosses a multiple is cut there")

    def _absorb(self, term: Expr) -> None:
        """Gives `program * block + lane` one coordinate, along which it divides evenly."""
        while isinstance(term, Term) and term.op in ("wrap", "within"):
            term = term.args[0]
        value, count = self.value(term), 1
        for at, factor in sorted(value.factors.items(), key=lambda item: item[1]):
            if factor != count:
                return
            count *= self.counts[at]
        parts = [root for root, each in self.roots.items() if each.factors.keys() & value.factors.keys()]
        if isinstance(term, Term) and len(parts) > 1 and all(isinstance(part, Var) for part in parts):
            whole = self._part(-1, 0, [])
            for part in parts:
                del whole.roots[part]
                whole.absorbed |= getattr(part, "bit", 0)
            whole.counts = [1 if at in value.factors else each for at, each in enumerate(self.counts)]
            whole.roots[term] = whole._coordinate(value.constant, count)
            raise Cut([whole])

    def _fixed(self, value: Linear) -> Any:
        if not value.factors:
            return value.constant
        at = min(value.factors, key=self.counts.__getitem__)
        if self.counts[at] > _MOST_PARTS:
            raise NotLinear
        raise Cut([self._part(at, first, []) for first in range(self.counts[at])])

    def _is_natural(self, value: Linear) -> bool:
        """Cuts along the coordinate that leaves the fewest of its values in doubt."""
        low, high = self.span(value)
        if low >= 0 or high < 0:
            return low >= 0
        doubts = []
        for at, factor in value.factors.items():
            count, reach = self.counts[at], factor * (self.counts[at] - 1)
            others = low - min(reach, 0), high - max(reach, 0)
            turns = [-(each // factor) if factor > 0 else each // -factor + 1 for each in others]
            first, last = sorted(min(max(turn, 0), count) for turn in turns)
            doubts.append((last - first, at, first, last))
        width, at, first, last = min(doubts)
        if width > _MOST_PARTS:
            raise NotLinear
        edges = sorted({0, *range(first, last + 1), self.counts[at]})
        raise Cut([self._part(at, start, [(end - start, 1)]) for start, end in pairwise(edges)])

    def _part(self, at: int, first: int, steps: list[tuple[int, int]]) -> Cell:
        """A copy in which coordinate `at` is `first` plus new coordinates, each given as its count and its step."""
        part = Cell({}, self.conditions, self._ranges)
        part.absorbed, part.is_exact, part.is_tight = self.absorbed, self.is_exact, self.is_tight
        part.counts = [1 if each == at else count for each, count in enumerate(self.counts)]
        change = Linear(first, {at: -1})
        for count, step in steps:
            change = change.plus(part._coordinate(0, count), step)
        part.roots = {
            root: each.plus(change, each.factors[at]) if at in each.factors else each
            for root, each in self.roots.items()
        }
        return part
