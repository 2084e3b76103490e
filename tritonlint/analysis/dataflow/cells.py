"""Makes an address linear by cutting its lanes into cells. This finds the footprints that `digits.py` cannot.

A *cell* is a box of lanes with a few *coordinates*, each running from 0 up to its count. In it, a term is evaluated
to a constant plus a multiple of each coordinate. Where a term is not linear, the cell raises `Cut` with smaller ones.

Take the address `10*(x // 4) + x % 4` for `x` from 0 to 9, with `x` as the one coordinate. `x // 4` is not linear, so
the cell is cut in two: one with `x = a + 4*b` for `a < 4` and `b < 2`, and one with `x = 8 + a` for `a < 2`. In the
first the address is `a + 10*b`, in the second `20 + a`, and each of these is a strided box.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import msgspec

from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.operations import apply
from tritonlint.core.prove.ranges import Ranges
from tritonlint.core.prove.terms import DIVISIONS, OPAQUE, Expr, Kind, Term, Var, interval, parts_of_tile

_MOST_PARTS = 64


class Linear(msgspec.Struct, frozen=True):
    """A constant plus a multiple of each coordinate."""

    constant: Any  # a float only where there are no factors
    factors: dict[int, int]  # by coordinate

    def plus(self, other: Linear, scale: int = 1) -> Linear:
        factors = dict(self.factors)
        for coordinate, factor in other.factors.items():
            factors[coordinate] = factors.get(coordinate, 0) + scale * factor
        nonzero = {coordinate: factor for coordinate, factor in factors.items() if factor}
        return Linear(self.constant + scale * other.constant, nonzero)


def _number(value: Any) -> Linear:
    return Linear(value, {})


_ZERO = _number(0)


class Cut(Exception):
    """The cell must be replaced by these parts, which together have its lanes."""

    def __init__(self, parts: list[Cell]) -> None:
        self.parts = parts


class NeedsBlock(Exception):
    """The answer differs between the values of this block size."""

    def __init__(self, block: Var) -> None:
        self.block = block


class NotLinear(Exception):
    """No cut that is worth making would make the term linear."""


class Cell:
    """Each coordinate runs from 0 up to its count, independently of the others."""

    def __init__(self, setting: dict[Var, int], conditions: Iterable[Expr], ranges: Ranges) -> None:
        self.counts: list[int] = []
        # The terms that are given in coordinates directly. All others are computed from these.
        self.roots: dict[Term, Linear] = {block: _number(size) for block, size in setting.items()}
        self.conditions = list(conditions)  # those that are not yet known to hold
        self.absorbed = 0  # the variables that only live on as part of a root
        self.is_exact = True  # otherwise some term is taken to have any value in its range
        self.is_tight = True  # otherwise a condition that could not be followed is taken to hold
        self._ranges = ranges
        self._values: dict[Term, Linear] = {}

    def span(self, value: Linear) -> tuple[int, int]:
        """Returns the lowest and the highest value that it takes in this cell."""
        reaches = [factor * (self.counts[at] - 1) for at, factor in value.factors.items()]
        down, up = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return value.constant + down, value.constant + up

    def meets_conditions(self) -> bool:
        """Whether its lanes are live. It is cut until they all are or none is."""
        while self.conditions:
            try:
                if not self.holds(self.conditions[0]):
                    return False
            except NotLinear:
                self.is_tight = False
            del self.conditions[0]
        return True

    def require_whole_tiles(self) -> None:
        """Raises NeedsBlock if the cell has lanes past a tile's count, since the block size decides how many."""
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
        """Evaluates a term in this cell. Raises Cut, NeedsBlock or NotLinear."""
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
                # A new coordinate stands for the term, and takes every value in its range.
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
        if op == "not":
            return _number(int(not self.holds(args[0])))
        if op in ("and", "or"):
            combine = all if op == "and" else any
            return _number(int(combine(map(self.holds, args))))
        operands = [self.value(arg) for arg in args]
        if not any(operand.factors for operand in operands) and op != "wrap":
            try:
                return _number(apply(op, *(operand.constant for operand in operands)))
            except Undefined:
                raise NotLinear from None
        if any(isinstance(operand.constant, float) for operand in operands):
            raise NotLinear
        return self._operation(term, *operands)

    def _operation(self, term: Term, a: Linear, b: Linear = _ZERO, c: Linear = _ZERO, *_: Linear) -> Linear:
        op = term.op
        if op in ("add", "tile", "sub"):
            return a.plus(b, -1 if op == "sub" else 1)
        if op == "mul":
            # The factor with the fewer values is cut to a constant.
            a, b = sorted((a, b), key=lambda factor: self.span(factor)[0] - self.span(factor)[1])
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
        if low.factors or high.factors:  # the coordinate covers the widest bounds, and this trims it
            self.conditions.append(build.between(var.low, var, var.high))
        return self.roots[var]

    def _tile(self, term: Term) -> Linear:
        """Gives `program * block + lane` one coordinate, which runs as far as the largest block would take it."""
        number, lane, block, count = parts_of_tile(term)
        bits, largest = number.bit | lane.bit, block.range[1]
        if bits & self.absorbed or not isinstance(count, int):
            raise NeedsBlock(block)
        self.absorbed |= bits
        self.roots[term] = self._coordinate(0, -(-count // largest) * largest)
        return self.roots[term]

    def _division(self, term: Term, dividend: Linear, divisor: int) -> Linear:
        """A quotient is linear if what the divisor does not divide evenly stays between two of its multiples."""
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
                parts = [self._part(at, 0, [(period, 1), (rounds, period)])]
                if left:
                    parts.append(self._part(at, rounds * period, [(left, 1)]))
                raise Cut(parts)
        if (high - low) // divisor > _MOST_PARTS:
            raise NotLinear
        self._is_natural(rest.plus(_number((low // divisor + 1) * divisor), -1))
        raise AssertionError("a value that crosses a multiple is cut there")

    def _absorb(self, term: Expr) -> None:
        """Replaces the coordinates of a sum such as `program * 64 + lane` by one, along which it divides evenly."""
        while isinstance(term, Term) and term.op in ("wrap", "within"):
            term = term.args[0]
        value, count = self.value(term), 1
        for at, factor in sorted(value.factors.items(), key=lambda item: item[1]):
            if factor != count:
                return
            count *= self.counts[at]
        parts = [root for root, linear in self.roots.items() if linear.factors.keys() & value.factors.keys()]
        if isinstance(term, Term) and len(parts) > 1 and all(isinstance(part, Var) for part in parts):
            whole = self._part(-1, 0, [])
            for part in parts:
                del whole.roots[part]
                whole.absorbed |= getattr(part, "bit", 0)
            whole.counts = [1 if at in value.factors else length for at, length in enumerate(self.counts)]
            whole.roots[term] = whole._coordinate(value.constant, count)
            raise Cut([whole])

    def _fixed(self, value: Linear) -> Any:
        """Returns a constant's value. For anything else, cuts the shortest coordinate into its single values."""
        if not value.factors:
            return value.constant
        at = min(value.factors, key=self.counts.__getitem__)
        if self.counts[at] > _MOST_PARTS:
            raise NotLinear
        raise Cut([self._part(at, first, []) for first in range(self.counts[at])])

    def _is_natural(self, value: Linear) -> bool:
        """Whether the value is at least 0. If its sign varies, cuts the coordinate with the fewest values in doubt."""
        low, high = self.span(value)
        if low >= 0 or high < 0:
            return low >= 0
        doubts = []
        for at, factor in value.factors.items():
            count, reach = self.counts[at], factor * (self.counts[at] - 1)
            others = low - min(reach, 0), high - max(reach, 0)
            # Where along this coordinate the sign turns, when the others are at their lowest and their highest.
            turns = [-(rest // factor) if factor > 0 else rest // -factor + 1 for rest in others]
            first, last = sorted(min(max(turn, 0), count) for turn in turns)
            doubts.append((last - first, at, first, last))
        width, at, first, last = min(doubts)
        if width > _MOST_PARTS:
            raise NotLinear
        edges = sorted({0, *range(first, last + 1), self.counts[at]})
        raise Cut([self._part(at, start, [(end - start, 1)]) for start, end in pairwise(edges)])

    def _part(self, at: int, first: int, steps: list[tuple[int, int]]) -> Cell:
        """Copies the cell, with coordinate `at` set to `first` plus new coordinates, given as counts and steps."""
        part = Cell({}, self.conditions, self._ranges)
        part.absorbed, part.is_exact, part.is_tight = self.absorbed, self.is_exact, self.is_tight
        part.counts = [1 if other == at else count for other, count in enumerate(self.counts)]
        change = Linear(first, {at: -1})
        for count, step in steps:
            change = change.plus(part._coordinate(0, count), step)
        part.roots = {
            root: value.plus(change, value.factors[at]) if at in value.factors else value
            for root, value in self.roots.items()
        }
        return part
