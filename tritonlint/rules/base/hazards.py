"""Finds the wraps and divisions that a value rests on, each with the conditions under which it counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tritonlint import limits
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import DIVISIONS, HAZARD, Expr, Term, fits, flags, interval, limits_of

Conditions = tuple[Expr, ...]
_MOST_VISITS = 5000


def hazards_in(
    expr: Expr, conditions: Conditions, starts: Callable[[Term], bool] | None = None
) -> Iterator[tuple[Term, Conditions]]:
    """Inner ones first. With `starts`, only those at or below a term that it accepts."""
    seen: set[tuple[Term, Conditions, bool]] = set()
    pending: list[tuple[Expr, Conditions, bool, bool]] = [(expr, conditions, starts is None, False)]
    while pending:
        term, given, counts, ready = pending.pop()
        if not isinstance(term, Term):
            continue
        if ready:
            yield term, given
            continue
        if not term.flags & HAZARD or (term, given, counts) in seen:
            continue
        seen.add((term, given, counts))
        if len(seen) > _MOST_VISITS:
            raise limits.LimitExceeded("a value rests on too many operations that may wrap")
        counts = counts or (starts is not None and starts(term))
        if counts and _may_fail(term):
            pending.append((term, given, counts, True))
        args = term.args
        extra: list[Expr] = [1] * len(args)
        if term.operation == "where" and not flags(args[0]) & ~HAZARD:
            extra[1:] = args[0], build.negate(args[0])
        for arg, condition in reversed(list(zip(args, extra, strict=True))):
            if flags(arg) & HAZARD:
                pending.append((arg, given if condition == 1 else build.conjuncts((*given, condition)), counts, False))


def _may_fail(term: Term) -> bool:
    if term.op == "wrap":
        return not fits(term.args[0], *limits_of(term))
    return term.op in DIVISIONS and interval(term.args[1])[0] <= 0 <= interval(term.args[1])[1]


def hazards_in_conditions(conditions: Conditions) -> Iterator[tuple[Term, Conditions]]:
    """A condition's arithmetic must be right wherever the conditions that are already trusted let a lane through."""
    trusted = tuple(each for each in conditions if not flags(each) & HAZARD)
    for condition in conditions:
        if flags(condition) & HAZARD:
            yield from hazards_in(condition, trusted)
            trusted += (condition,)


def failure(hazard: Term) -> Expr:
    if hazard.op == "wrap":
        return build.negate(build.between(hazard.args[1], hazard.args[0], hazard.args[2]))
    return build.eq(hazard.args[1], 0)
