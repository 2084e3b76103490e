"""Terms over bounded variables. Equal terms are one object, and each knows its interval.

Arithmetic is on unbounded integers. Where the machine's differs, a term says so:
  wrap     a value that is meant to fit a range. Reasoning sees through it, so whoever relies on a term must prove
           the hazards in it; replay wraps (or saturates) it.
  modular  a value that is meant to wrap.
  within   a value that is known, from outside, to lie in a range.
  tile     `origin + lane`, where origins step by a power-of-two block through a count.
  opaque   data that is not modelled. It keeps its operation and operands, for the checks that follow values.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple, cast

from tritonlint import limits
from tritonlint.core.prove.arithmetic import Number, Undefined
from tritonlint.core.prove.intervals import UNBOUNDED, Interval
from tritonlint.core.prove.operations import (
    OPERATIONS,
    TRANSFER,
    apply,
)

HAZARD = 1  # holds a wrap, or a division whose divisor may be zero
OPAQUE = 2  # holds an opaque
DIVISIONS = tuple(name for name, operation in OPERATIONS.items() if operation.divides)


class Kind(IntEnum):
    """What a variable stands for. A search gives variables their values in this order."""

    SIZE = 0
    BLOCK = 1
    PROGRAM = 2
    DATA = 3  # a value that is loaded from memory
    UNKNOWN = 4  # a value that is not modelled
    STEP = 5  # the round of a loop
    LANE = 6


_NO_BITS = dict.fromkeys(Kind, 0)


class Term:
    """An operation on operands. Make one with `build` or `make`, so that equal terms are one object."""

    __slots__ = ("args", "depth", "flags", "free", "op", "operation", "range", "source", "users")

    def __init__(self, op: str, args: tuple[Expr, ...], interval: Interval, free: int, flags: int, depth: int) -> None:
        self.op = op
        self.operation = op  # also of an opaque, whose `op` says only that
        self.source: object = None  # the caller's note on where a variable or an opaque comes from
        self.args = args
        self.range = interval
        self.free = free  # one bit for each variable that the value depends on
        self.flags = flags
        self.depth = depth
        self.users: dict[tuple[str | Expr, ...], Expr] | None = None

    def __repr__(self) -> str:
        return f"{self.operation}{self.args}" if self.depth < 8 else f"{self.operation}(...)"


Expr = int | float | Term


class Table(NamedTuple):
    """A variable that is `values[position]`, wherever there is such an element."""

    values: tuple[int, ...]
    position: Expr


class Var(Term):
    """An integer from `low` to `high`, which are terms over earlier variables."""

    __slots__ = ("bit", "choices", "covers", "example", "high", "kind", "low", "name", "rank", "table")

    def __init__(self, space: Space, name: str, kind: Kind, low: Expr, high: Expr, depends: int) -> None:
        self.bit = 1 << len(space.variables)
        depends |= free(low) | free(high)
        first = interval(low)[0]
        super().__init__("var", (), (first, max(first, interval(high)[1])), self.bit | depends, 0, 0)
        self.name, self.kind, self.low, self.high = name, kind, low, high
        self.rank: int = max([kind, *(var.rank for var in space.among(depends))]) if depends else kind
        self.choices: tuple[int, ...] = ()  # the only values, most usual first
        self.covers: tuple[Expr, Term] | None = None  # (count, block): this counts the blocks that cover the count
        self.table: Table | None = None
        self.example: int | None = None  # of a size, the value that it was compiled with

    def __repr__(self) -> str:
        return self.name


class Space:
    """The variables of one problem, and its budget."""

    def __init__(self) -> None:
        self.variables: list[Var] = []
        self.bits = dict(_NO_BITS)
        self._reserve = limits.PROOF_STEPS
        self._steps_left = 0
        self.renew()

    def copy(self) -> Space:
        """Return a space that starts with these variables, and has a whole budget."""
        space = Space()
        space.variables, space.bits = list(self.variables), dict(self.bits)
        return space

    @property
    def is_spent(self) -> bool:
        return self._steps_left < 0

    def renew(self) -> None:
        """Starts a claim's allowance, so that one which spent its own does not cost the next."""
        self._reserve += max(self._steps_left, 0)
        self._steps_left = max(min(self._reserve, limits.CLAIM_STEPS), limits.SPARE_CLAIM_STEPS)
        self._reserve -= self._steps_left

    def spend(self) -> None:
        """Counts a step of the methods that can take many."""
        self._steps_left -= 1
        if self._steps_left < 0:
            raise limits.LimitExceeded("the budget for proofs is spent")

    def variable(self, name: str, kind: Kind, low: Expr, high: Expr, depends: int = 0) -> Var:
        if len(self.variables) >= limits.VARIABLES:
            raise limits.LimitExceeded(f"the kernel needs more than {limits.VARIABLES:,} variables")
        var = Var(self, name, kind, low, high, depends)
        self.variables.append(var)
        self.bits[kind] |= var.bit
        return var

    def among(self, bits: int) -> Iterator[Var]:
        while bits:
            lowest = bits & -bits
            yield self.variables[lowest.bit_length() - 1]
            bits ^= lowest

    def mentions(self, expr: Expr, *kinds: Kind) -> bool:
        return bool(free(expr) & sum(map(self.bits.__getitem__, kinds)))


def interval(expr: Expr) -> Interval:
    return expr.range if isinstance(expr, Term) else (expr, expr)


def free(expr: Expr) -> int:
    return expr.free if isinstance(expr, Term) else 0


def flags(expr: Expr) -> int:
    return expr.flags if isinstance(expr, Term) else 0


def is_op(expr: Expr, op: str) -> bool:
    return isinstance(expr, Term) and expr.op == op


def limits_of(term: Term) -> tuple[int, int]:
    """Return the range that a wrap, a modular or a within names."""
    low, high = term.args[1:3]
    assert isinstance(low, int) and isinstance(high, int)
    return low, high


def parts_of_tile(term: Term) -> tuple[Var, Var, Var, Expr]:
    """Return the variable that numbers the blocks, the lane, the block size, and the count that the blocks cover."""
    origin, lane, block, count = term.args
    number = origin.args[0] if isinstance(origin, Term) else None
    assert isinstance(number, Var) and isinstance(lane, Var) and isinstance(block, Var)
    return number, lane, block, count


def unwrapped(expr: Expr) -> Expr:
    return expr.args[0] if isinstance(expr, Term) and expr.op == "wrap" else expr


def fits(expr: Expr, low: int, high: int) -> bool:
    first, last = expr.range if isinstance(expr, Term) else (expr, expr)
    return low <= first and last <= high


def opaque(name: str, *args: Expr, source: object = None) -> Term:
    bits = marks = 0
    for arg in args:
        if isinstance(arg, Term):
            bits |= arg.free
            marks |= arg.flags
    term = Term("opaque", args, UNBOUNDED, bits, marks | OPAQUE, 0)
    term.operation, term.source = name, source
    return term


def make(op: str, *args: Expr) -> Expr:
    """Return the term for `op`, or a constant if it can have only one value, or an opaque if it is not modelled."""
    owner: Term | None = None
    bits = marks = depth = floating = 0
    for arg in args:
        if isinstance(arg, Term):
            if owner is None or arg.free > owner.free:
                owner = arg
            bits |= arg.free
            marks |= arg.flags
            if arg.depth > depth:
                depth = arg.depth
        elif type(arg) is float:
            floating = True
    if owner is None:
        return _constant(op, args)
    if marks & OPAQUE or depth >= limits.TERM_DEPTH:
        return opaque(op, *args)
    # Each term is filed under its operand with the latest variable, so that no table outlives a problem.
    key = (op, floating, *args)
    if owner.users is None:
        owner.users = {}
    elif (known := owner.users.get(key)) is not None:
        return known
    if floating and any(map(operator.ne, args, args)):  # a NaN
        return opaque(op, *args)
    result = owner.users[key] = _new_term(op, args, bits, marks, depth + 1)
    return result


def _constant(op: str, args: tuple[Expr, ...]) -> Expr:
    numbers = cast("tuple[Number, ...]", args)
    if op == "wrap" or (op in DIVISIONS and args[1] == 0):
        return opaque(op, *args) if any(map(operator.ne, args, args)) else _new_term(op, args, 0, 0, 1)
    if op in ("fmuladd", "fdiv_approximate") and all(map(math.isfinite, numbers)):
        return _new_term(op, args, 0, 0, 1)
    try:
        value = apply(op, *numbers)
    except Undefined:
        return opaque(op, *args)
    return opaque(op) if isinstance(value, int) and value.bit_length() > limits.INTEGER_BITS else value


_SMALLEST, _LARGEST = -(2**limits.TERM_BITS), 2**limits.TERM_BITS


def _new_term(op: str, args: tuple[Expr, ...], bits: int, marks: int, depth: int) -> Expr:
    operands = [arg.range if isinstance(arg, Term) else (arg, arg) for arg in args]
    try:
        low, high = TRANSFER[op](*operands)
    except (ArithmeticError, ValueError):
        return opaque(op, *args)
    if not _SMALLEST < low <= high < _LARGEST:
        return opaque(op, *args)
    if op == "wrap" or (op in DIVISIONS and operands[1][0] <= 0 <= operands[1][1]):
        marks |= HAZARD
    if low == high and not marks:
        only: Expr = low
        return only
    return Term(op, args, (low, high), bits, marks, depth)


def subterms(expr: Expr, enter: Callable[[Term], object] = lambda term: True) -> Iterator[Term]:
    """Yield each term in `expr` for which `enter` holds, once, operands first."""
    seen: set[Term] = set()
    pending: list[tuple[Expr, bool]] = [(expr, False)]
    while pending:
        term, ready = pending.pop()
        if not isinstance(term, Term):
            continue
        if ready:
            yield term
        elif term not in seen and enter(term):
            seen.add(term)
            pending.append((term, True))
            pending.extend((arg, False) for arg in reversed(term.args))
