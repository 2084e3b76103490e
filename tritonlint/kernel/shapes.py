"""Block shapes: broadcasting by Triton's rules, and moving values between axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NoReturn, TypeVar

from ..prove import build
from ..prove.evaluate import Evaluator
from ..prove.terms import OPAQUE, Expr, Term, Var, flags, free, interval, opaque
from .record import Loaded, Position, Refused
from .state import State
from .values import Pointer, Shape, Tile, Unsupported

Block = TypeVar("Block", Tile, Pointer)


def describe(shape: Shape, setting: dict[Var, int] | None = None) -> str:
    def extent(expr: Expr) -> str:
        if isinstance(expr, Term) and not isinstance(expr, Var):
            return str(Evaluator({**{v: v.choices[0] for v in _blocks_in(expr)}, **(setting or {})})(expr))
        return str(expr)

    return f"[{', '.join(map(extent, shape))}]"


def _blocks_in(expr: Expr) -> list[Var]:
    if isinstance(expr, Var):
        return [expr]
    return [var for arg in expr.args for var in _blocks_in(arg)] if isinstance(expr, Term) else []


def refuse_shapes(state: State, template: str, shapes: Sequence[Shape], setting: dict[Var, int] | None) -> NoReturn:
    state.refuse(template.format(*(describe(shape, setting) for shape in shapes)), Refused.SHAPE, setting)


def shape_of(value: Any) -> Shape:
    if not isinstance(value, Tile | Pointer) or value.shape is None:
        raise Unsupported
    return value.shape


def as_shape(state: State, extents: Any) -> Shape:
    """A shape argument, refused if Triton cannot make such a block."""
    shape = extents if type(extents) is tuple else (extents,)
    if len(shape) == 1 and type(shape[0]) is tuple:
        shape = shape[0]
    if any(isinstance(extent, Tile) for extent in shape):
        state.refuse("a block's extents must be constexprs, and one is a value at run time", Refused.SHAPE)
    if not all(isinstance(extent, int | Term) for extent in shape) or len(shape) > 16:
        raise Unsupported
    for extent in shape:
        if isinstance(extent, Var) or (isinstance(extent, int) and extent > 0 and not extent & (extent - 1)):
            continue
        setting = state.setting_where(lambda size: size <= 0 or size & (size - 1), extent)
        if setting is not None:
            refuse_shapes(state, "the block shape {} has an extent that is no power of two", [shape], setting)
    return checked_size(state, shape)


def checked_size(state: State, shape: Shape) -> Shape:
    """Heuristics keep the product of tunable blocks small, so only the smallest choice counts."""
    elements, largest = 1, state.dialect.largest_block
    for extent in shape:
        elements *= interval(extent)[0]
    if largest and elements > largest:
        setting = {var: min(var.choices) for extent in shape for var in _blocks_in(extent)}
        refuse_shapes(
            state, f"a block of shape {{}} has {elements} elements, past Triton's limit of {largest}", [shape], setting
        )
    return shape


def differing_setting(state: State, a: Shape, b: Shape) -> dict[Var, int] | None:
    if a == b:
        return None
    if len(a) != len(b):
        return {}
    return next(
        (s for x, y in zip(a, b, strict=True) if (s := state.setting_where(lambda m, n: m != n, x, y)) is not None),
        None,
    )


def broadcast(state: State, *values: Any) -> tuple[Shape, list[Any]]:
    """The shape that the values broadcast to, and the values with their lanes lined up for it."""
    shape = shape_of(values[0] if values else None)
    for value in values[1:]:
        if (other := shape_of(value)) and other != shape:
            if shape:
                break
            shape = other
    else:
        return shape, list(values)
    rank = max(len(value.shape) for value in values)
    if state.dialect.newest == (2, 0) and state.habits.appends_axes:
        values = tuple(reshape(state, v, v.shape + (1,) * (rank - len(v.shape))) if v.shape else v for v in values)
    key = tuple([value.shape for value in values])
    if key not in state.broadcasts or state.flow.path != state.broadcasts[key][1]:
        state.broadcasts[key] = checked_size(state, reduce(lambda a, b: _joined(state, a, b), key)), state.flow.path
    return state.broadcasts[key][0], list(values)


def _joined(state: State, a: Shape, b: Shape) -> Shape:
    rank = max(len(a), len(b))
    joined = []
    for x, y in zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b, strict=True):
        if x == 1 or y == 1 or x == y or state.extent_key(x) == state.extent_key(y):
            joined.append(y if x == 1 else x)
            continue
        setting = state.setting_where(lambda m, n: m != n and 1 not in (m, n), x, y)
        if setting is not None:
            refuse_shapes(state, "blocks of shape {} and {} do not broadcast", [a, b], setting)
        state.record.imprecise = True
        joined.append(build.maximum(x, y))
    return tuple(joined)


def expand_to(state: State, value: Block, shape: Shape, complaint: str, equal_ranks: bool) -> Block:
    """`value` broadcast one way only. `complaint` has a place for each of the two shapes."""
    own = shape_of(value)
    if own and own != shape:
        if len(own) > len(shape) or (equal_ranks and len(own) < len(shape)):
            refuse_shapes(state, complaint, [own, shape], None)
        for have, want in zip(own[::-1], shape[::-1], strict=False):
            if have != 1 and have != want and state.extent_key(have) != state.extent_key(want):
                setting = state.setting_where(lambda m, n: m not in (1, n), have, want)
                if setting is not None:
                    refuse_shapes(state, complaint, [own, shape], setting)
                state.record.imprecise = True
    return with_shape(value, shape)


def with_shape(value: Block, shape: Shape) -> Block:
    return Tile(value.dtype, shape, value.term) if isinstance(value, Tile) else replace(value, shape=shape)


def reshape(state: State, value: Block, shape: Shape) -> Block:
    own = shape_of(value)
    old = [(lane, extent) for lane, extent in zip(state.lanes(own), own, strict=True) if lane != 0]
    new = [(lane, extent) for lane, extent in zip(state.lanes(shape), shape, strict=True) if lane != 0]
    if [state.extent_key(extent) for _, extent in old] == [state.extent_key(extent) for _, extent in new]:
        return _moved(state, value, shape, {a: b for (a, _), (b, _) in zip(old, new, strict=True)})
    totals = [(build.fold(build.mul, each, 1),) for each in (own, shape)]
    if (setting := differing_setting(state, *totals)) is not None:
        refuse_shapes(state, "a block of shape {} cannot be reshaped to {}", [own, shape], setting)
    flat: Expr = 0
    for lane, extent in new:
        flat = build.add(build.mul(flat, extent), lane)
    moves = {}
    for lane, extent in old[::-1]:
        moves[lane], flat = build.floormod(flat, extent), build.floordiv(flat, extent)
    return _moved(state, value, shape, moves)


def permute(state: State, value: Block, order: Sequence[int]) -> Block:
    own = shape_of(value)
    if sorted(order) != list(range(len(own))):
        raise Unsupported
    shape = tuple(own[axis] for axis in order)
    old = state.lanes(own)
    return _moved(state, value, shape, {old[axis]: lane for axis, lane in zip(order, state.lanes(shape), strict=True)})


def _moved(state: State, value: Block, shape: Shape, moves: dict[Any, Expr]) -> Block:
    bits = sum(lane.bit for lane, target in moves.items() if isinstance(lane, Var) and lane is not target)
    done: dict[Any, Expr] = {}

    def move(expr: Expr) -> Expr:
        if not free(expr) & bits:
            return expr
        if flags(expr) & OPAQUE:
            return opaque("moved", expr)
        return build.substitute(expr, bits, variable, done)

    def variable(var: Var) -> Expr:
        if var in moves:
            return moves[var]
        # Data in one lane says nothing of the data in another.
        copy = state.unknown_integer(var.name, *var.range, shape, var.kind)
        if isinstance(var.source, Loaded):
            copy.source = var.source._replace(offset=move(var.source.offset))
            copy.free |= free(copy.source.offset)
        elif isinstance(var.source, Position):
            copy.source = var.source
        return copy

    if isinstance(value, Tile):
        moved: Any = Tile(value.dtype, shape, move(value.term))
    else:
        moved = Pointer(value.dtype, shape, value.param, move(value.offset), move(value.shift))
    record = state.record
    for old, new in done.items():
        if old in record.origins:
            record.origins.setdefault(new, record.origins[old]._replace(exact=done.get(record.origins[old].exact, new)))
        if old in record.widened and isinstance(new, Term):
            record.widened.add(new)
    return moved  # type: ignore[no-any-return]
