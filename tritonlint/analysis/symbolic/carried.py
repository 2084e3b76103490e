"""The values that a loop carries from round to round, taken apart into the terms that may change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import I64, DType
from tritonlint.core.language.values import INDEX, UNKNOWN, Block, BlockPointer, Pointer, Shape, Value, as_carried
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Term, Var, flags, free, interval, opaque


class CarriedTerm(NamedTuple):
    """A term in a value that a loop may change. `dtype` is None for an offset, which is taken never to wrap."""

    term: Expr
    dtype: DType | None
    shape: Shape


def terms_of(value: Value) -> list[CarriedTerm]:
    if isinstance(value, Block):
        return [CarriedTerm(value.handle, value.dtype, value.shape)]
    if isinstance(value, Pointer):
        return [CarriedTerm(value.handle.offset, None, value.shape or ())]
    if isinstance(value, BlockPointer):
        return [CarriedTerm(offset.handle, None, ()) for offset in value.offsets]
    return [term for item in value for term in terms_of(item)] if isinstance(value, tuple) else []


def with_terms(value: Value, terms: Iterable[Expr]) -> Value:
    """Returns the value with other terms in the places that `terms_of` lists."""
    return _filled(value, iter(terms))


def _filled(value: Value, terms: Iterator[Expr]) -> Value:
    if isinstance(value, Block):
        return Block(value.dtype, value.shape, next(terms))
    if isinstance(value, Pointer):
        return Pointer(value.dtype, value.shape, replace(value.handle, offset=next(terms)))
    if isinstance(value, BlockPointer):
        return BlockPointer(value.tensor, tuple([Block(INDEX, (), next(terms)) for _ in value.offsets]))
    return as_carried(value, lambda item: _filled(item, terms)) if isinstance(value, tuple) else UNKNOWN


def keeps_its_base(before: Value, after: Value) -> bool:
    """Tells whether `after` differs from `before` in its terms alone, and not in its buffer or its structure."""
    if isinstance(before, Block):
        return isinstance(after, Block)
    if isinstance(before, tuple):
        return isinstance(after, tuple) and len(before) == len(after) and all(map(keeps_its_base, before, after))
    blank = [0] * len(terms_of(before))
    is_alike = type(before) is type(after) and len(terms_of(after)) == len(blank)
    return is_alike and with_terms(before, blank) == with_terms(after, blank)


def placeholder(state: State, carried: CarriedTerm, low: Expr | None = None, high: Expr | None = None) -> Term:
    """Returns a new variable for a term's value in some round, with the given bounds or else those of its type."""
    dtype = carried.dtype or I64
    if not dtype.is_integer:
        return opaque("carried")
    low, high = dtype.low if low is None else low, dtype.high if high is None else high
    return state.unknown_integer("a value that the loop changes", low, high, carried.shape)


def increment(update: Expr, before: Term) -> Expr | None:
    """Returns `step` if `update` is `before + step`, and otherwise None."""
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
    """Returns the least and the most that one round adds, if all that it does is to add."""
    if update is before:
        return 0, 0
    if not isinstance(update, Term) or not depth or update.op not in ("where", "add", "sub"):
        return None
    if update.op == "where":
        a, b = (growth(side, before, depth - 1) for side in update.args[1:])
        return (min(a[0], b[0]), max(a[1], b[1])) if a and b else None
    left, right = update.args
    for rest, step in ((left, right), (right, left)) if update.op == "add" else ((left, build.sub(0, right)),):
        if not flags(step) and (inner := growth(rest, before, depth - 1)):
            low, high = interval(step)
            return inner[0] + low, inner[1] + high
    return None
