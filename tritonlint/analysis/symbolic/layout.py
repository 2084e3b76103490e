"""The prover's operations that move values between lanes.

A value's term mentions lane variables, so moving it is a substitution. If `x` has shape [8] and is `3 * lane0`, then

    x[:, None]              is 3 * lane1
    tl.flip(x)              is 3 * (7 - lane0)
    tl.reshape(x, (2, 4))   is 3 * (4 * lane1 + lane0)

Broadcasting changes no term, since lane variables are counted from the last axis.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tritonlint.analysis.symbolic.arithmetic import selected_address
from tritonlint.analysis.symbolic.casts import observed
from tritonlint.analysis.symbolic.record import Accumulated, Address, Loaded
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.language.shapes import shape_of
from tritonlint.core.language.values import Block, Handle, Pointer, Shape, Tensor, Unsupported
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Term, Var, flags, free, interval, opaque


class SymbolicLayout:
    def __init__(self, state: State) -> None:
        self._state = state

    def positions(self, shape: Shape, axis: int) -> Expr:
        return self._state.lane(len(shape) - 1 - axis, shape[axis])

    def broadcast(self, tensor: Tensor, shape: Shape) -> Handle:
        return tensor.handle

    def reshape(self, tensor: Tensor, shape: Shape) -> Handle:
        old, new = self._long_axes(shape_of(tensor)), self._long_axes(shape)
        if old == new:
            return tensor.handle
        key = self._state.tuning.extent_key
        if [key(extent) for _, extent in old] == [key(extent) for _, extent in new]:
            return self._moved(tensor, shape, {a: b for (a, _), (b, _) in zip(old, new, strict=True)})
        flat: Expr = 0
        for lane, extent in new:
            flat = build.add(build.mul(flat, extent), lane)
        moves = {}
        for lane, extent in reversed(old):
            moves[lane], flat = build.floormod(flat, extent), build.floordiv(flat, extent)
        return self._moved(tensor, shape, moves)

    def _long_axes(self, shape: Shape) -> list[tuple[Expr, Expr]]:
        """Returns the lane variable and the extent of each axis that is longer than 1."""
        return [(lane, extent) for lane, extent in zip(self._state.lanes(shape), shape, strict=True) if lane != 0]

    def permute(self, tensor: Tensor, order: Sequence[int]) -> Handle:
        own = shape_of(tensor)
        old, shape = self._state.lanes(own), tuple(own[axis] for axis in order)
        moves = {old[axis]: lane for axis, lane in zip(order, self._state.lanes(shape), strict=True)}
        return self._moved(tensor, shape, moves)

    def flip(self, tensor: Tensor, axis: int) -> Handle:
        shape = shape_of(tensor)
        lane = self._state.lanes(shape)[axis]
        return self._moved(tensor, shape, {lane: build.sub(build.sub(shape[axis], 1), lane)})

    def join(self, a: Tensor, b: Tensor) -> Handle:
        shape = shape_of(a)
        first, second = (self.reshape(half, (*shape, 1)) for half in (a, b))
        is_first = build.eq(self._state.lane(0, 2), 0)
        if isinstance(a, Pointer):
            return selected_address(is_first, first, second)
        return self._state.result(a.dtype, (*shape, 2), build.where(is_first, first, second))

    def split(self, tensor: Tensor) -> list[Handle]:
        shape = shape_of(tensor)
        old, kept = self._state.lanes(shape), self._state.lanes(shape[:-1])
        return [self._moved(tensor, shape[:-1], dict(zip(old, (*kept, half), strict=True))) for half in (0, 1)]

    def gather(self, tensor: Tensor, index: Block, axis: int) -> Handle:
        state, shape = self._state, shape_of(tensor)
        lane = observed(state, index.handle, index.dtype)
        if not flags(lane) and state.prover.proves(build.between(0, lane, build.sub(shape[axis], 1)), state.flow.path):
            return self._moved(tensor, index.shape, {state.lanes(shape)[axis]: lane})
        if isinstance(tensor, Pointer):
            raise Unsupported
        return state.result(tensor.dtype, index.shape, opaque("unknown", lane, tensor.handle))

    def _moved(self, tensor: Tensor, shape: Shape, moves: Mapping[Expr, Expr]) -> Handle:
        """Returns the value of a block of the new shape, in which each old lane variable has the given value."""
        bits = sum(lane.bit for lane, target in moves.items() if isinstance(lane, Var) and lane is not target)
        if not bits:
            return tensor.handle
        move = _Move(self._state, shape, moves, bits)
        if isinstance(tensor, Pointer):
            old: Address = tensor.handle
            result: Expr | Address = Address(old.dtype, old.param, move(old.offset), move(old.shift))
        else:
            result = move(tensor.handle)
        move.hand_on_origins()
        return result


class _Move:
    """One substitution of lane variables."""

    def __init__(self, state: State, shape: Shape, moves: Mapping[Expr, Expr], bits: int) -> None:
        self._state, self._shape, self._moves, self._bits = state, shape, moves, bits
        self._done: dict[Expr, Expr] = {}

    def __call__(self, expr: Expr) -> Expr:
        if not free(expr) & self._bits:
            return expr
        if flags(expr) & OPAQUE:
            return opaque("moved", expr)
        return build.substitute(expr, self._bits, self._variable, self._done)

    def _variable(self, var: Var) -> Expr:
        if var in self._moves:
            return self._moves[var]
        # Data in one lane says nothing of the data in another, so it becomes a new variable.
        low = interval(var.low)[0] if free(var.low) & self._bits else var.low
        high = interval(var.high)[1] if free(var.high) & self._bits else var.high
        copy = self._state.unknown_integer(var.name, low, high, self._shape, var.kind)
        if isinstance(var.source, Loaded):
            copy.source = var.source._replace(offset=self(var.source.offset))
            copy.free |= free(copy.source.offset)
            copy.table = var.table and var.table._replace(position=self(var.table.position))
        elif not isinstance(var.source, Accumulated):
            copy.source = var.source
        if var.bit & self._state.addresses:
            self._state.addresses |= copy.bit
        return copy

    def hand_on_origins(self) -> None:
        """Tells the record that each new term comes from where its old one did, so that a finding points there."""
        record = self._state.record
        for old, new in self._done.items():
            if origin := record.origins.get(old):
                record.origins.setdefault(new, origin._replace(exact=self._done.get(origin.exact, new)))
            if old in record.widened and isinstance(new, Term):
                record.widened.add(new)
