"""Block shapes: broadcasting by Triton's rules, and moving values between axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NoReturn, TypeVar

from tritonlint.analysis.symbolic.record import Accumulated, Loaded, Refused
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Block, Pointer, Shape, Tile, Unsupported, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import OPAQUE, Expr, Term, Var, flags, free, interval, opaque

B = TypeVar("B", Tile, Pointer, Block)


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


def shape_of(value: Value) -> Shape:
    if not isinstance(value, (Tile, Pointer)) or value.shape is None:
        raise Unsupported
    return value.shape


def unpacked(items: Value) -> tuple[Value, ...]:
    """Triton takes `f(x, 2, 4)` and `f(x, (2, 4))` alike."""
    given = items if isinstance(items, tuple) else (items,)
    return given[0] if len(given) == 1 and isinstance(given[0], tuple) else given


def axis_of(axis: Value, rank: int) -> int:
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise Unsupported
    return axis % rank


def as_shape(state: State, extents: Value) -> Shape:
    """A shape argument, refused if Triton cannot make such a block."""
    given = unpacked(extents)
    shape = tuple([extent for extent in given if isinstance(extent, (int, Term))])
    if len(shape) < len(given) or len(shape) > 16:
        if any(isinstance(extent, Tile) for extent in given):
            state.refuse("a block's extents must be constexprs, and one is a value at run time", Refused.SHAPE)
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


def broadcast(state: State, *values: Tile) -> tuple[Shape, Sequence[Tile]]:
    """The shape that the values broadcast to, and the values with their lanes lined up for it."""
    if len(values) == 2 and values[0].shape == values[1].shape:
        return values[0].shape, values
    shape = common(state, *values)
    if state.dialect.newest == (2, 0):
        return shape, [lined_up(state, value, len(shape)) for value in values]
    return shape, values


def lined_up(state: State, value: B, rank: int) -> B:
    """Triton 2.0 adds the missing axes at the end, and later releases at the start."""
    own = shape_of(value)
    if 0 < len(own) < rank and state.dialect.newest == (2, 0) and state.conventions.appends_axes:
        return reshape(state, value, own + (1,) * (rank - len(own)))
    return value


def common(state: State, *values: Block) -> Shape:
    shape = shape_of(values[0] if values else None)
    for value in values[1:]:
        if value.shape != shape and (other := shape_of(value)):
            if shape:
                break
            shape = other
    else:
        return shape
    key = tuple(map(shape_of, values))
    if state.dialect.newest == (2, 0):
        key = tuple([shape_of(lined_up(state, value, max(map(len, key)))) for value in values])
    if key not in state.broadcasts or state.flow.path != state.broadcasts[key][1]:
        state.broadcasts[key] = checked_size(state, reduce(lambda a, b: _joined(state, a, b), key)), state.flow.path
    return state.broadcasts[key][0]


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


def expand_to(state: State, value: B, shape: Shape, complaint: str, equal_ranks: bool) -> B:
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


def with_shape(value: B, shape: Shape) -> B:
    return Tile(value.dtype, shape, value.term) if isinstance(value, Tile) else replace(value, shape=shape)


def reshape(state: State, value: B, shape: Shape) -> B:
    own = shape_of(value)
    old = [(lane, extent) for lane, extent in zip(state.lanes(own), own, strict=True) if lane != 0]
    new = [(lane, extent) for lane, extent in zip(state.lanes(shape), shape, strict=True) if lane != 0]
    if [state.extent_key(extent) for _, extent in old] == [state.extent_key(extent) for _, extent in new]:
        return moved(state, value, shape, {a: b for (a, _), (b, _) in zip(old, new, strict=True)})
    totals = [(build.fold(build.mul, each, 1),) for each in (own, shape)]
    if (setting := differing_setting(state, *totals)) is not None:
        refuse_shapes(state, "a block of shape {} cannot be reshaped to {}", [own, shape], setting)
    flat: Expr = 0
    for lane, extent in new:
        flat = build.add(build.mul(flat, extent), lane)
    moves = {}
    for lane, extent in old[::-1]:
        moves[lane], flat = build.floormod(flat, extent), build.floordiv(flat, extent)
    return moved(state, value, shape, moves)


def permute(state: State, value: B, order: Sequence[int]) -> B:
    own = shape_of(value)
    if sorted(order) != list(range(len(own))):
        raise Unsupported
    shape = tuple(own[axis] for axis in order)
    old = state.lanes(own)
    return moved(state, value, shape, {old[axis]: lane for axis, lane in zip(order, state.lanes(shape), strict=True)})


def moved(state: State, value: B, shape: Shape, moves: Mapping[Expr, Expr]) -> B:
    """The block of that shape in which each of the old lanes is the given position."""
    bits = sum(lane.bit for lane, target in moves.items() if isinstance(lane, Var) and lane is not target)
    if not bits:
        return with_shape(value, shape)
    done: dict[Expr, Expr] = {}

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
        low, high = (end if not free(end) & bits else interval(end)[at] for at, end in enumerate((var.low, var.high)))
        copy = state.unknown_integer(var.name, low, high, shape, var.kind)
        if isinstance(var.source, Loaded):
            copy.source = var.source._replace(offset=move(var.source.offset))
            copy.free |= free(copy.source.offset)
            copy.table = var.table and var.table._replace(position=move(var.table.position))
        elif not isinstance(var.source, Accumulated):
            copy.source = var.source
        state.addresses |= copy.bit if var.bit & state.addresses else 0
        return copy

    if isinstance(value, Tile):
        result: B = Tile(value.dtype, shape, move(value.term))
    else:
        result = Pointer(value.dtype, shape, value.param, move(value.offset), move(value.shift))
    record = state.record
    for old, new in done.items():
        if old in record.origins:
            record.origins.setdefault(new, record.origins[old]._replace(exact=done.get(record.origins[old].exact, new)))
        if old in record.widened and isinstance(new, Term):
            record.widened.add(new)
    return result
