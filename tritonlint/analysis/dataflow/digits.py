"""An address as a sum of digits of the iteration indices. Nearly every store has this form, at any size and block size,
and it shows at a glance which addresses the store covers and that no two lanes share one."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import combinations
from typing import Any, NamedTuple

from tritonlint.analysis.dataflow.amounts import Amount, Measure, magnitude, quotient
from tritonlint.core.prove import build
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import Expr, Kind, Term, Var, interval

_MOST_TERMS = 200
_COUNTERS = (Kind.PROGRAM, Kind.STEP, Kind.LANE)


class Index(NamedTuple):
    """It takes each value from 0 up to `length`, and tells the variables in `bits` apart."""

    name: Hashable  # equal for two loops that deal the same elements to the same lanes
    length: Amount
    bits: int


class Digit(NamedTuple):
    """`(index // divisor) % radix`, where `divisor * radix` divides the index's length."""

    of: Index
    divisor: Amount
    radix: Amount


class Form(NamedTuple):
    constant: Amount
    width: int  # the bytes at each address
    strides: dict[Digit, Amount]  # the digits vary independently
    is_exact: bool  # otherwise the conditions may leave out some of these addresses
    told_apart: int  # the variables that are equal wherever the addresses are

    @property
    def solid_length(self) -> Amount | None:
        """If the addresses leave no gaps."""
        length: Amount = self.width
        radices = {stride: digit.radix for digit, stride in self.strides.items()}
        for _ in self.strides:
            if length not in radices:
                return None
            length *= radices.pop(length)
        return length


class _NotDigits(Exception):
    pass


def form_of(address: Expr, width: int, conditions: tuple[Expr, ...], prover: Prover) -> Form | None:
    """Raises LimitExceeded."""
    try:
        return _DigitReader(width, conditions, prover).form(address)
    except _NotDigits:
        return None


def _bare(term: Any) -> Any:
    """Whether a value wraps is a claim of its own."""
    while isinstance(term, Term) and term.op in ("wrap", "within"):
        term = term.args[0]
    return term


def _blocked(term: Term) -> tuple[Var, Expr, Var] | None:
    """The parts of `counter * block + lane`."""
    for origin, lane in (term.args[:2], term.args[1::-1]) if term.op in ("tile", "add") else ():
        if isinstance(lane, Var) and lane.kind is Kind.LANE and isinstance(origin, Term) and origin.op == "mul":
            counter, block = origin.args
            fits = term.op == "tile" or (isinstance(block, int) and lane.high == block - 1)
            if fits and isinstance(counter, Var) and counter.kind in (Kind.PROGRAM, Kind.STEP) and counter.low == 0:
                return counter, block, lane
    return None


class _DigitReader:
    def __init__(self, width: int, conditions: tuple[Expr, ...], prover: Prover) -> None:
        self._width = width
        self._conditions, self._prover, self._measure = conditions, prover, Measure(prover)
        self._indices: dict[Term, Index] = {}
        self._unexplained = set(conditions)
        self._is_padded = False

    def form(self, address: Expr) -> Form:
        constant: Amount = 0
        strides: dict[Digit, Amount] = {}
        pending: list[tuple[Expr, Amount]] = [(address, 1)]
        for _ in range(_MOST_TERMS):
            if not pending:
                return self._finished(constant, _merged(strides))
            given, scale = pending.pop()
            term = _bare(given)
            if (amount := self._measure(term)) is not None:
                constant += scale * amount
            elif not isinstance(term, Term):
                break
            elif term.op in ("add", "sub") and not _blocked(term):
                pending += [(term.args[0], scale), (term.args[1], scale if term.op == "add" else -1 * scale)]
            elif term.op == "mul":
                left, right = map(self._measure, term.args)
                factor = left if right is None else right
                if factor is None:
                    break
                pending.append((term.args[right is None], scale * factor))
            else:
                digit = self._digit(term)
                strides[digit] = strides.get(digit, 0) + scale
        raise _NotDigits

    def _digit(self, term: Any) -> Digit:
        if not isinstance(term, Term):
            raise _NotDigits
        if term.op not in ("div", "mod", "floordiv", "floormod"):
            index = self._index(term)
            return Digit(index, 1, index.length)
        inner, by = self._digit(_bare(term.args[0])), self._measure(term.args[1])
        rest = None if by is None else quotient(inner.radix, by)
        if by is None or rest is None:
            raise _NotDigits
        return Digit(inner.of, inner.divisor, by) if "mod" in term.op else Digit(inner.of, inner.divisor * by, rest)

    def _index(self, term: Term) -> Index:
        if term in self._indices:
            return self._indices[term]
        name: Hashable = term
        if parts := _blocked(term):
            counter, block, lane = parts
            bits, is_step = counter.bit | lane.bit, counter.kind is Kind.STEP
            name, bits = (lane, lane.bit) if is_step else (term, bits)
            whole = term.args[3] if term.op == "tile" else build.mul(build.add(counter.high, 1), block)
            if is_step:
                self._unexplained -= {each for each in self._conditions if _keeps_looping(each, counter, block)}
        elif isinstance(term, Var) and term.kind in _COUNTERS and term.low == 0:
            bits, whole = term.bit * (term.kind is not Kind.STEP), build.add(term.high, 1)
        else:
            raise _NotDigits
        if any(bits & other.bits for other in self._indices.values()):
            raise _NotDigits
        index = self._indices[term] = Index(name, self._count(term, whole), bits)
        return index

    def _count(self, term: Term, whole: Expr) -> Amount:
        """How far the index runs, given that its variables take it up to `whole`, or past that in a last block."""
        reached = self._measure(whole)
        for condition in self._conditions:
            is_mask = isinstance(condition, Term) and condition.op == "lt" and _bare(condition.args[0]) is term
            if isinstance(condition, Term) and is_mask and (bound := self._measure(condition.args[1])) is not None:
                if bound == reached or (reached is not None and self._measure.at_most(bound, reached)):
                    self._unexplained.remove(condition)
                return bound
        if reached is not None and (term.op != "tile" or self._prover.proves(build.lt(term, whole), self._conditions)):
            return reached
        self._is_padded = True
        return int(interval(term)[1]) + 1

    def _finished(self, constant: Amount, strides: dict[Digit, Amount]) -> Form:
        for a, b in combinations(strides, 2):
            if a.of == b.of and not any(quotient(y.divisor, x.divisor * x.radix) for x, y in ((a, b), (b, a))):
                raise _NotDigits
        told_apart = 0
        for index in self._indices.values() if self._never_overlap(strides) else ():
            values: Amount = 1
            for digit in strides:
                values *= digit.radix if digit.of == index else 1
            told_apart |= index.bits * (values == index.length)
        is_exact = not self._is_padded and all(map(self._leaves_nothing_out, self._unexplained))
        return Form(constant, self._width, strides, is_exact, told_apart)

    def _never_overlap(self, strides: dict[Digit, Amount]) -> bool:
        reach: Amount = self._width
        steps = ((abs(stride) if isinstance(stride, int) else stride, digit) for digit, stride in strides.items())
        for stride, digit in sorted(steps, key=lambda step: magnitude(step[0])):
            if not self._measure.at_most(reach, stride):
                return False
            reach += stride * (digit.radix + -1)
        return True

    def _leaves_nothing_out(self, condition: Expr) -> bool:
        """An axis that has no elements has no lanes."""
        if not isinstance(condition, Term) or condition.free & ~self._prover.space.bits[Kind.SIZE]:
            return False
        counts = [index.length for index in self._indices.values()]
        if condition.op == "lt" and condition.args[0] == 0 and self._measure(condition.args[1]) in counts:
            return True
        masks = tuple(each for each in self._conditions if each not in self._unexplained)
        return self._prover.proves(condition, masks)


def _keeps_looping(condition: Expr, counter: Var, block: Expr) -> bool:
    """The test of the loop that `counter` counts, which its bounds already imply."""
    if not isinstance(condition, Term) or condition.op != "lt":
        return False
    start, stop = map(_bare, condition.args)
    last = (build.sub(build.ceildiv(each, block), 1) for each in (stop, condition.args[1]))
    return start is build.mul(counter, block) and counter.high in last


def _merged(strides: dict[Digit, Amount]) -> dict[Digit, Amount]:
    """Neighbouring digits at contiguous strides are one, so that two spellings of an index compare equal."""
    merged: list[tuple[Digit, Amount]] = []
    for digit, stride in sorted(strides.items(), key=lambda item: magnitude(item[0].divisor)):
        for at, (low, step) in enumerate(merged):
            if (digit.of, digit.divisor, stride) == (low.of, low.divisor * low.radix, step * low.radix):
                merged[at] = low._replace(radix=low.radix * digit.radix), step
                break
        else:
            merged += [(digit, stride)] * (digit.radix != 1 and stride != 0)
    result: dict[Digit, Amount] = {}
    for digit, stride in merged:
        result[digit] = result.get(digit, 0) + stride
    return result
