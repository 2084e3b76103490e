"""The values that a loop carries from round to round, as lists of terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tritonlint.analysis.symbolic import shapes
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import UNKNOWN, Pointer, Shape, Tile, Value, Window
from tritonlint.core.graph.dtypes import I64, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Term, Var, flags, free, interval, opaque


class CarriedTerm(NamedTuple):
    """A term in a value that a loop may change. `dtype` is None for an offset."""

    term: Expr
    dtype: DType | None
    shape: Shape


def slots_of(value: Value) -> list[CarriedTerm]:
    if isinstance(value, Tile):
        return [CarriedTerm(value.term, value.dtype, value.shape)]
    if isinstance(value, Pointer):
        return [CarriedTerm(value.offset, None, value.shape or ())]
    if isinstance(value, Window):
        return [CarriedTerm(offset, None, ()) for offset in value.offsets or ()]
    return [slot for each in value for slot in slots_of(each)] if isinstance(value, tuple) else []


def with_terms(value: Value, terms: Iterable[Expr]) -> Value:
    return _filled(value, iter(terms))


def _filled(value: Value, terms: Iterator[Expr]) -> Value:
    if isinstance(value, Tile):
        return Tile(value.dtype, value.shape, next(terms))
    if isinstance(value, Pointer):
        return replace(value, offset=next(terms))
    if isinstance(value, Window) and value.offsets:
        return replace(value, offsets=tuple([next(terms) for _ in value.offsets]))
    return tuple([_filled(each, terms) for each in value]) if isinstance(value, tuple) else UNKNOWN


def keeps_its_base(before: Value, after: Value) -> bool:
    """Whether `after` differs from `before` in its slots alone."""
    if isinstance(before, Tile):
        return isinstance(after, Tile)
    if isinstance(before, tuple):
        return isinstance(after, tuple) and len(before) == len(after) and all(map(keeps_its_base, before, after))
    blank = [0] * len(slots_of(before))
    is_alike = type(before) is type(after) and len(slots_of(after)) == len(blank)
    return is_alike and with_terms(before, blank) == with_terms(after, blank)


def placeholder(state: State, slot: CarriedTerm, low: Expr | None = None, high: Expr | None = None) -> Term:
    """A slot's value in some round."""
    dtype = slot.dtype or I64
    if not dtype.is_integer:
        return opaque("carried")
    ends = dtype.low if low is None else low, dtype.high if high is None else high
    return state.unknown_integer("a value that the loop changes", *ends, slot.shape)


def increment(update: Expr, before: Term) -> Expr | None:
    """`step`, if `update` is `before + step`."""
    if update is before:
        return 0
    if not isinstance(update, Term) or not isinstance(before, Var) or update.op not in ("add", "sub"):
        return None
    left, right = update.args
    if update.op == "add" and free(right) & before.bit:
        left, right = right, left
    inner = None if free(right) & before.bit else increment(left, before)
    return None if inner is None else build.build(update.op, inner, right)


def growth(update: Expr, before: Term, depth: int = 6) -> tuple[int, int] | None:
    """The least and the most that one round adds, if it only ever adds."""
    if update is before:
        return 0, 0
    if not isinstance(update, Term) or not depth:
        return None
    if update.op == "where":
        a, b = (growth(side, before, depth - 1) for side in update.args[1:])
        return (min(a[0], b[0]), max(a[1], b[1])) if a and b else None
    for rest, step in {"add": (update.args, update.args[::-1]), "sub": (update.args,)}.get(update.op, ()):
        if not flags(step) and (inner := growth(rest, before, depth - 1)):
            low, high = interval(step if update.op == "add" else build.sub(0, step))
            return inner[0] + low, inner[1] + high
    return None


def check_carried(state: State, name: str, before: Value, after: Value) -> None:
    if (
        not isinstance(before, Tile | Pointer)
        or not isinstance(after, Tile | Pointer)
        or type(before) is not type(after)
    ):
        return
    old, new = shapes.shape_of(before), shapes.shape_of(after)
    if (setting := shapes.differing_setting(state, old, new)) is not None:
        shapes.refuse_shapes(state, f"the loop changes the shape of `{name}` from {{}} to {{}}", [old, new], setting)
    if before.dtype is not after.dtype and "?" not in (before.dtype.kind, after.dtype.kind):
        state.refuse(f"the loop changes the type of `{name}` from {before.dtype} to {after.dtype}")
