"""Reads an address as a sum of digits of the iteration indices. Nearly every store of Inductor's has this form.

With `xindex` from 0 to 5999, a kernel that computes `x0 = xindex % 30` and `x1 = xindex // 30` has split it into two
*digits*, of radix 30 and 200. They vary independently, so the address `x0 + 32*x1` covers 200 rows of 30 elements, 32
apart. No two rows overlap and the digits determine `xindex`, so no two lanes share an address. Had the stride been 30,
the store would fill 6000 elements without a gap. All this holds at any block size, and the counts may be dynamic.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import combinations
from typing import Any, NamedTuple

from tritonlint.analysis.dataflow.amounts import Amount, Measure, magnitude, quotient
from tritonlint.core.prove import build
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import Expr, Kind, Term, Var, free, interval

_MOST_TERMS = 200
_COUNTERS = (Kind.PROGRAM, Kind.STEP, Kind.LANE)


class Index(NamedTuple):
    """An iteration index, which takes each value from 0 up to `length` and determines the variables in `bits`."""

    name: Hashable  # equal for two loops that deal the same elements to the same lanes
    length: Amount
    bits: int


class Digit(NamedTuple):
    """The value `(index // divisor) % radix`, where `divisor * radix` divides the index's length."""

    of: Index
    divisor: Amount
    radix: Amount


class Form(NamedTuple):
    """An address in bytes, as a constant plus each digit times its stride."""

    constant: Amount
    width: int  # the bytes at each address
    strides: dict[Digit, Amount]  # the digits vary independently
    is_exact: bool  # otherwise the conditions may leave out some of these addresses
    told_apart: int  # the variables that are equal wherever the addresses are

    @property
    def solid_length(self) -> Amount | None:
        """The number of bytes that it covers, if they leave no gaps."""
        length: Amount = self.width
        radices = {stride: digit.radix for digit, stride in self.strides.items()}
        for _ in self.strides:
            if length not in radices:
                return None
            length *= radices.pop(length)
        return length


class _NotDigits(Exception):
    """The address does not have the form."""


def form_of(address: Expr, width: int, conditions: tuple[Expr, ...], prover: Prover) -> Form | None:
    """Returns the form of an address in the lanes where `conditions` hold, if it has one. Raises LimitExceeded."""
    try:
        return _DigitReader(width, conditions, prover).form(address)
    except _NotDigits:
        return None


def _bare(term: Any) -> Any:
    """Strips the wraps from a term, since whether a value wraps is a claim of its own."""
    while isinstance(term, Term) and term.op in ("wrap", "within"):
        term = term.args[0]
    return term


def _blocked(term: Term) -> tuple[Var, Expr, Var] | None:
    """Takes `counter * block + lane` apart, in either order. The counter is a program id or a loop's round."""
    if term.op not in ("tile", "add"):
        return None
    first, second = term.args[:2]
    for origin, lane in ((first, second), (second, first)):
        if isinstance(lane, Var) and lane.kind is Kind.LANE and isinstance(origin, Term) and origin.op == "mul":
            counter, block = origin.args
            fits = term.op == "tile" or (isinstance(block, int) and lane.high == block - 1)
            if fits and isinstance(counter, Var) and counter.kind in (Kind.PROGRAM, Kind.STEP) and counter.low == 0:
                return counter, block, lane
    return None


def _spilled(term: Term) -> tuple[Var, Var, Expr, Var] | None:
    """Takes `(y + z * rows) * block + lane` apart, where a grid has `rows` programs on y and the rest on z."""
    origin, lane = term.args if term.op == "add" else (None, None)
    if not (isinstance(lane, Var) and lane.kind is Kind.LANE and isinstance(origin, Term) and origin.op == "mul"):
        return None
    counter, block = _bare(origin.args[0]), origin.args[1]
    row, layers = counter.args if isinstance(counter, Term) and counter.op == "add" else (None, None)
    layers = _bare(layers)
    layer, rows = layers.args if isinstance(layers, Term) and layers.op == "mul" else (None, None)
    if not all(isinstance(var, Var) and var.kind is Kind.PROGRAM and var.low == 0 for var in (row, layer)):
        return None
    assert isinstance(row, Var) and isinstance(layer, Var) and rows is not None
    is_whole = row is not layer and row.high == build.sub(rows, 1) and lane.high == build.sub(block, 1)
    return (row, layer, block, lane) if is_whole and lane.low == 0 else None


class _DigitReader:
    def __init__(self, width: int, conditions: tuple[Expr, ...], prover: Prover) -> None:
        self._width = width
        self._conditions, self._prover, self._measure = conditions, prover, Measure(prover)
        self._indices: dict[Term, Index] = {}
        self._unexplained = set(conditions)  # those that no index's length accounts for
        self._is_padded = False  # an index has no mask, so the block size decides how far it runs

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
            elif term.op in ("add", "sub") and not (_blocked(term) or _spilled(term)):
                pending += [(term.args[0], scale), (term.args[1], scale if term.op == "add" else -1 * scale)]
            elif term.op == "mul":
                left, right = map(self._measure, term.args)
                factor, other = (left, term.args[1]) if right is None else (right, term.args[0])
                if factor is None:
                    break
                pending.append((other, scale * factor))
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
            bits = counter.bit | lane.bit
            whole = term.args[3] if term.op == "tile" else build.mul(build.add(counter.high, 1), block)
            if counter.kind is Kind.STEP:  # a loop's rounds run one after another, so they need no telling apart
                name, bits = lane, lane.bit
                self._unexplained -= {test for test in self._conditions if _keeps_looping(test, counter, block)}
        elif spilled := _spilled(term):
            row, layer, block, lane = spilled
            bits = row.bit | layer.bit | lane.bit
            whole = build.mul(build.mul(build.add(row.high, 1), build.add(layer.high, 1)), block)
        elif isinstance(term, Var) and term.kind in _COUNTERS and term.low == 0:
            bits = 0 if term.kind is Kind.STEP else term.bit
            whole = build.add(term.high, 1)
        else:
            raise _NotDigits
        if any(bits & other.bits for other in self._indices.values()):
            raise _NotDigits
        index = self._indices[term] = Index(name, self._count(term, whole), bits)
        return index

    def _count(self, term: Term, whole: Expr) -> Amount:
        """Finds how far an index runs. Its variables take it up to `whole`, or past that in a last block."""
        reached = self._measure(whole)
        for condition in self._conditions:
            is_mask = isinstance(condition, Term) and condition.op == "lt" and _bare(condition.args[0]) is term
            if isinstance(condition, Term) and is_mask and (bound := self._measure(condition.args[1])) is not None:
                if bound == reached or self._is_within(condition.args[1], whole):
                    self._unexplained.remove(condition)
                return bound
        if reached is not None and (term.op != "tile" or self._prover.proves(build.lt(term, whole), self._conditions)):
            return reached
        self._is_padded = True
        return int(interval(term)[1]) + 1

    def _is_within(self, count: Expr, whole: Expr) -> bool:
        """Whether an index that runs up to `whole` reaches every value below `count`."""
        bound, reached = self._measure(count), self._measure(whole)
        if bound is not None and reached is not None:
            return self._measure.at_most(bound, reached)
        # A grid over two axes reaches further than its count by an amount that depends on the block size.
        is_fixed = not free(whole) & ~(self._prover.space.bits[Kind.SIZE] | self._prover.space.bits[Kind.BLOCK])
        return is_fixed and self._prover.proves(build.le(count, whole))

    def _finished(self, constant: Amount, strides: dict[Digit, Amount]) -> Form:
        for a, b in combinations(strides, 2):  # two digits of one index must not overlap
            if a.of == b.of and not any(quotient(y.divisor, x.divisor * x.radix) for x, y in ((a, b), (b, a))):
                raise _NotDigits
        told_apart = 0
        for index in self._indices.values() if self._never_overlap(strides) else ():
            values: Amount = 1
            for digit in strides:
                if digit.of == index:
                    values *= digit.radix
            if values == index.length:  # the address has all of this index's digits
                told_apart |= index.bits
        is_exact = not self._is_padded and all(map(self._leaves_nothing_out, self._unexplained))
        return Form(constant, self._width, strides, is_exact, told_apart)

    def _never_overlap(self, strides: dict[Digit, Amount]) -> bool:
        """Whether each stride steps over all that the smaller ones reach."""
        reach: Amount = self._width
        steps = ((abs(stride) if isinstance(stride, int) else stride, digit) for digit, stride in strides.items())
        for stride, digit in sorted(steps, key=lambda step: magnitude(step[0])):
            if not self._measure.at_most(reach, stride):
                return False
            reach += stride * (digit.radix + -1)
        return True

    def _leaves_nothing_out(self, condition: Expr) -> bool:
        """Whether a condition on sizes holds wherever there is a lane, as `0 < xnumel` does."""
        if not isinstance(condition, Term) or condition.free & ~self._prover.space.bits[Kind.SIZE]:
            return False
        counts = [index.length for index in self._indices.values()]
        if condition.op == "lt" and condition.args[0] == 0 and self._measure(condition.args[1]) in counts:
            return True
        masks = tuple(mask for mask in self._conditions if mask not in self._unexplained)
        return self._prover.proves(condition, masks)


def _keeps_looping(condition: Expr, counter: Var, block: Expr) -> bool:
    """Whether a condition is the test of the loop that `counter` counts, which its bounds already imply."""
    if not isinstance(condition, Term) or condition.op != "lt":
        return False
    start, stop = map(_bare, condition.args)
    last = (build.sub(build.ceildiv(end, block), 1) for end in (stop, condition.args[1]))
    return start is build.mul(counter, block) and counter.high in last


def _merged(strides: dict[Digit, Amount]) -> dict[Digit, Amount]:
    """Joins neighbouring digits at contiguous strides, so that two spellings of an index compare equal."""
    merged: list[tuple[Digit, Amount]] = []
    for digit, stride in sorted(strides.items(), key=lambda item: magnitude(item[0].divisor)):
        for at, (low, step) in enumerate(merged):
            if (digit.of, digit.divisor, stride) == (low.of, low.divisor * low.radix, step * low.radix):
                merged[at] = low._replace(radix=low.radix * digit.radix), step
                break
        else:
            if digit.radix != 1 and stride != 0:
                merged.append((digit, stride))
    result: dict[Digit, Amount] = {}
    for digit, stride in merged:
        result[digit] = result.get(digit, 0) + stride
    return result
