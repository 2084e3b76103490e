"""The operations that work lane by lane.

A sum, a difference and a product are exact, as in the prover. A value meets the limits of its type only where it is
observed, so one that wraps and wraps back is right.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tritonlint.analysis.concrete.lanes import (
    NO_STORAGE,
    TRUE,
    Addresses,
    Array,
    Lanes,
    collapsed,
    fits_within,
    if_any,
    lanes_of,
    uniform,
)
from tritonlint.analysis.concrete.state import FLOAT, WRAPS, State, Stopped, hints_of
from tritonlint.core.graph.dtypes import BOOL, I32, DType
from tritonlint.core.language.builder import Assembly
from tritonlint.core.language.values import Block, Pointer, Shape, Tensor, Unsupported
from tritonlint.core.prove.terms import Expr, Term

Rule = Callable[[Array, Array], Array]


def _truncated_quotient(a: Array, b: Array) -> Array:
    return np.asarray((a - np.fmod(a, b)) // b)


_COMPARISONS: dict[str, Rule] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
_DIVISIONS: dict[str, Rule] = {"//": _truncated_quotient, "%": np.fmod, "floordiv": np.floor_divide, "floormod": np.mod}
_SHIFTS: dict[str, Rule] = {"<<": np.left_shift, ">>": np.right_shift}
_BITWISE: dict[str, Rule] = {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}
_RULES: dict[str, Rule] = {**_DIVISIONS, **_SHIFTS, **_BITWISE, "min": np.minimum, "max": np.maximum}
# Whoever lets a value wrap on its way into one of these is hashing it, or working on its bits.
_MEANT_TO_WRAP = {*_SHIFTS, *_BITWISE, "%", "floormod"}


def wrapped(array: Array, dtype: DType) -> Array:
    """Returns the values as the machine holds them. Those of 64 bits have wrapped already, and stay int64."""
    return array if dtype.bits == 64 else ((array - dtype.low) & (2**dtype.bits - 1)) + dtype.low


def in_order(array: Array, dtype: DType) -> Array:
    """Returns a view that numpy compares and divides as the type does."""
    return array.view(np.uint64) if dtype.bits == 64 and dtype.kind == "uint" else array


class ConcreteArithmetic:
    def __init__(self, state: State) -> None:
        self._state = state

    def constant(self, value: Expr, dtype: DType, is_operand: bool = False) -> Lanes:
        if isinstance(value, Term):
            raise Unsupported
        if dtype is BOOL:
            return Lanes((uniform(bool(value), np.bool_),))
        is_whole = isinstance(value, int) or value.is_integer()
        if not is_whole:
            return self._state.not_known(dtype, FLOAT, repr(value))
        data = uniform((int(value) + 2**63) % 2**64 - 2**63)
        return Lanes((data,), None if dtype.is_integer else self._state.cause(FLOAT))

    def fits(self, lanes: Lanes, dtype: DType) -> bool:
        """Tells whether the ends of the parts show at once that no lane is outside a type."""
        if dtype.bits == 64 or lanes.is_mask:
            return True
        low = high = 0
        for part in lanes.parts:
            if part.size == 1:
                low, high = low + part.item(), high + part.item()
            else:
                self._state.budget.spend(part.size)
                low, high = low + int(part.min()), high + int(part.max())
        return dtype.low <= low and high <= dtype.high

    def on_machine(self, lanes: Lanes, dtype: DType) -> Lanes:
        """Returns a value whose wrap is meant."""
        if self.fits(lanes, dtype):
            return lanes
        data = self._state.compute(lambda array: wrapped(array, dtype), self._state.whole(lanes))
        return Lanes((data,), self._state.inexact(lanes.unknown), lanes.hints)

    def observed(self, lanes: Lanes, dtype: DType, *, is_index: bool = False) -> Lanes:
        """Returns a value that is not known in the lanes where it wraps. That of an index keeps the exact number."""
        if self.fits(lanes, dtype):
            return lanes
        state, data = self._state, self._state.whole(lanes)
        wraps = state.compute(lambda array: (array < dtype.low) | (array > dtype.high), data)
        if not wraps.any():
            return Lanes((data,), lanes.unknown, lanes.hints)
        cause = state.cause_of_wrap(dtype, data, wraps) if is_index else state.cause(WRAPS)
        return Lanes((data,), state.either(lanes.unknown, wraps * cause), lanes.hints)

    def operand(self, block: Block, *, may_wrap: bool = False) -> Lanes:
        """Returns an integer as an operation other than a sum or a product sees it, in int64."""
        lanes, dtype = lanes_of(block), block.dtype
        if lanes.is_mask:
            may_hold = self._state.whole(lanes)
            unknown = (
                None if lanes.unknown is None else if_any(self._state.compute(np.multiply, lanes.unknown, may_hold))
            )
            return Lanes((may_hold.astype(np.int64),), unknown, lanes.hints)
        return self.on_machine(lanes, dtype) if may_wrap or dtype.kind == "uint" else self.observed(lanes, dtype)

    def cast(self, block: Block, dtype: DType, is_explicit: bool) -> Lanes:
        state, source, lanes = self._state, block.dtype, lanes_of(block)
        if not (source.is_integer and dtype.is_integer):
            if state.is_schedule and not dtype.is_integer and not lanes.is_mask:
                return Lanes(lanes.parts, state.cause(FLOAT))  # so that 0 and 0.0 are stored as one value
            return state.not_known(dtype, FLOAT, "cast", lanes)
        if dtype is BOOL:
            lanes = self.operand(block, may_wrap=True)
            return state.result(state.compute(lambda array: array != 0, state.whole(lanes)), lanes)
        if source is BOOL:
            return self.operand(block)
        if dtype.bits > source.bits:
            is_index = source.kind == dtype.kind == "int"
            return self.observed(lanes, source, is_index=True) if is_index else self.on_machine(lanes, source)
        # Nobody casts to a byte or to an unsigned type by accident. An int64 that is cut to int32 stays exact.
        is_cut = dtype is I32 and source.bits == 64
        return lanes if is_cut or source.bits == dtype.bits == 64 else self.on_machine(lanes, dtype)

    def bitcast(self, block: Block, dtype: DType) -> Lanes:
        if block.dtype.is_integer and dtype.is_integer:
            return self.on_machine(lanes_of(block), dtype)
        return self._state.not_known(dtype, FLOAT, "bitcast", lanes_of(block))

    def unary(self, op: str, block: Block) -> Lanes:
        state, lanes = self._state, lanes_of(block)
        if block.dtype is BOOL:
            return state.negated(lanes)
        if not block.dtype.is_integer:
            return state.not_known(block.dtype, FLOAT, op, lanes)
        lanes = self.operand(block, may_wrap=True)
        return self.on_machine(state.result(state.compute(np.invert, state.whole(lanes)), lanes), block.dtype)

    def binary(self, op: str, a: Block, b: Block) -> Lanes:
        state, dtype, x, y = self._state, a.dtype, lanes_of(a), lanes_of(b)
        if not dtype.is_integer:
            return state.not_known(dtype, FLOAT, op, x, y)
        if dtype is BOOL:
            return self._on_masks(op, x, y)
        if lost := state.lost(x, y):
            return lost
        if op == "+":
            return self.added(x, y)
        if op == "-":
            return self.added(x, self.scaled(y, -1))
        if op == "*":
            return self._multiplied(x, y)
        if op not in _RULES:
            return state.not_known(dtype, f"it depends on {op}, which is not computed", op, x, y)
        if op in ("%", "floormod") and dtype.kind == "int" and not self.fits(x, dtype):
            state.findings.has_hashed = True
        x, y = (self.operand(block, may_wrap=op in _MEANT_TO_WRAP) for block in (a, b))
        if op == "%":
            x = self._without_multiples(x, y)
        left, right = (in_order(state.whole(lanes), dtype) for lanes in (x, y))
        result = state.result(state.compute(_RULES[op], left, right).view(np.int64), x, y)
        if op in _DIVISIONS or op in _SHIFTS:
            is_undefined = right == 0 if op in _DIVISIONS else (right < 0) | (right >= dtype.bits)
            cause = state.cause("a divisor is zero" if op in _DIVISIONS else "a shift is too long")
            result.unknown = state.either(result.unknown, if_any(is_undefined * cause))
        return result

    def _without_multiples(self, x: Lanes, divisor: Lanes) -> Lanes:
        """Leaves out the parts that add nothing to a remainder, as the rows of an aligned tile do."""
        if (
            len(x.parts) == 1
            or len(divisor.parts) > 1
            or divisor.parts[0].size > 1
            or any(part.min() < 0 for part in x.parts)
        ):
            return x
        self._state.budget.spend(5 * sum(part.size for part in x.parts))
        kept = tuple(part for part in x.parts if (part % divisor.parts[0]).any() or divisor.parts[0] <= 0)
        return Lanes(kept or (uniform(0),), x.unknown, x.hints)

    def _on_masks(self, op: str, x: Lanes, y: Lanes) -> Lanes:
        state = self._state
        if op in ("&", "*"):
            return state.both(x, y)
        if op == "|":
            return state.one_of(x, y)
        if op in ("^", "+", "-"):
            return state.result(state.compute(np.not_equal, state.whole(x), state.whole(y)), x, y)
        return state.not_known(BOOL, f"it depends on {op} of masks, which is not computed")

    def added(self, x: Lanes, y: Lanes) -> Lanes:
        state = self._state
        total = Lanes(state.merged(x.parts, y.parts), state.either(x.unknown, y.unknown), x.hints | y.hints)
        if total.hints:
            unhinted = (part for side in (x, y) for part in (side.unhinted if side.hints else side.parts))
            total.unhinted = state.merged([uniform(0)], unhinted)
        return total

    def scaled(self, lanes: Lanes, factor: int) -> Lanes:
        if factor == 1:
            return lanes
        self._state.budget.spend(sum(part.size for part in lanes.parts))
        parts, unhinted = (tuple(part * factor for part in arrays) for arrays in (lanes.parts, lanes.unhinted))
        return Lanes(parts, lanes.unknown, lanes.hints, unhinted)

    def _multiplied(self, x: Lanes, y: Lanes) -> Lanes:
        """A factor that is no wider than any part of the other operand is multiplied into each."""
        state = self._state
        unknown, hints = state.either(x.unknown, y.unknown), hints_of(x, y)
        for terms, factor in ((x, y), (y, x)):
            if len(factor.parts) == 1 and all(fits_within(factor.parts[0], part) for part in terms.parts):
                state.budget.spend(sum(part.size for part in terms.parts))
                return Lanes(tuple(part * factor.parts[0] for part in terms.parts), unknown, hints)
        return Lanes((state.compute(np.multiply, state.whole(x), state.whole(y)),), unknown, hints)

    def compare(self, op: str, a: Block, b: Block) -> Lanes:
        state = self._state
        if not a.dtype.is_integer:
            return state.not_known(BOOL, FLOAT)
        if lost := state.lost(lanes_of(a), lanes_of(b)):
            return Lanes(TRUE.parts, lost.unknown)
        x, y = (self.operand(block, may_wrap=op in ("==", "!=")) for block in (a, b))
        left, right = (in_order(state.whole(lanes), a.dtype) for lanes in (x, y))
        return state.result(collapsed(state.compute(_COMPARISONS[op], left, right)), x, y)

    def select(self, test: Block, a: Tensor, b: Tensor) -> Lanes | Addresses:
        state, picks = self._state, lanes_of(test)
        if not isinstance(a, Pointer):
            if lanes_of(a).is_lost and (lost := state.lost(lanes_of(b))):
                return lost
            if a.dtype.is_integer or state.is_schedule:
                return state.selected(picks, lanes_of(a), lanes_of(b))
            return state.not_known(a.dtype, FLOAT)
        storage = a.handle.storage
        if storage is not b.handle.storage:
            chosen = state.selected(picks, Lanes((storage,)), Lanes((b.handle.storage,)))
            storage = state.whole(chosen)
            storage = storage if chosen.unknown is None else np.where(chosen.unknown, NO_STORAGE, storage)
        return Addresses(storage, state.selected(picks, lanes_of(a), lanes_of(b)))

    def math(self, name: str, operands: Sequence[Block], dtype: DType) -> Lanes:
        state = self._state
        if name == "abs" and dtype.kind == "int":
            lanes = self.operand(operands[0])
            return state.result(state.compute(np.abs, state.whole(lanes)), lanes)
        return state.not_known(dtype, FLOAT, name, *map(lanes_of, operands))

    def assembly(self, code: Assembly, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> list[Lanes]:
        if self._state.is_schedule and code.is_pure is not True:
            raise Stopped("inline assembly may order its programs")
        reason, given = "it depends on inline assembly", list(map(lanes_of, operands))
        return [self._state.not_known(dtype, reason, f"{code.text} {at}", *given) for at, dtype in enumerate(dtypes)]

    def opaque(self, dtype: DType, shape: Shape, what: str) -> Lanes:
        return self._state.not_known(dtype, f"it depends on {what}")

    def unknown(self, dtype: DType, shape: Shape, what: str) -> Lanes:
        return self.opaque(dtype, shape, what)
