"""Finds the wraps and divisions that a value rests on, each with the conditions under which it counts.

In `where(x < 10, wrap(x * y), 0)` the product may wrap freely in the lanes where `x >= 10`, since those drop it. So the
hazard is that `wrap`, under `x < 10`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tritonlint import limits
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import DIVISIONS, HAZARD, OPAQUE, Expr, Term, fits, flags, interval, limits_of

Conditions = tuple[Expr, ...]
_MOST_VISITS = 5000


def has_hazard(expr: Expr) -> bool:
    return isinstance(expr, Term) and expr.flags & HAZARD != 0


def hazards_in(
    expr: Expr, conditions: Conditions, starts: Callable[[Term], bool] | None = None
) -> Iterator[tuple[Term, Conditions]]:
    """Yield each hazard with its conditions, inner ones first. With `starts`, only those in a term that it accepts."""
    seen: set[tuple[Term, Conditions, bool]] = set()
    # A term is visited twice: to push its operands, and once they are done, to be yielded.
    pending: list[tuple[Expr, Conditions, bool, bool]] = [(expr, conditions, starts is None, False)]
    while pending:
        term, given, counts, are_operands_done = pending.pop()
        if not isinstance(term, Term):
            continue
        if are_operands_done:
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
        for operand, is_used in reversed(_operands_with_conditions(term)):
            if has_hazard(operand):
                pending.append((operand, given if is_used == 1 else build.conjuncts((*given, is_used)), counts, False))


def _operands_with_conditions(term: Term) -> list[tuple[Expr, Expr]]:
    """Pair each operand with the condition under which its value is used."""
    if term.operation == "where" and not flags(term.args[0]) & OPAQUE:
        test, then, otherwise = term.args
        return [(test, 1), (then, test), (otherwise, build.negate(test))]
    return [(operand, 1) for operand in term.args]


def _may_fail(term: Term) -> bool:
    if term.op == "wrap":
        return not fits(term.args[0], *limits_of(term))
    return term.op in DIVISIONS and interval(term.args[1])[0] <= 0 <= interval(term.args[1])[1]


def hazards_in_conditions(conditions: Conditions) -> Iterator[tuple[Term, Conditions]]:
    """Yield the hazards of a mask. Each part must be right wherever the parts that are already trusted hold."""
    trusted = tuple(condition for condition in conditions if not has_hazard(condition))
    for condition in conditions:
        if has_hazard(condition):
            yield from hazards_in(condition, trusted)
            trusted += (condition,)


def failure(hazard: Term) -> Expr:
    """Return the condition under which a hazard fails: the value leaves its range, or the divisor is zero."""
    if hazard.op == "wrap":
        return build.negate(build.between(hazard.args[1], hazard.args[0], hazard.args[2]))
    return build.eq(hazard.args[1], 0)
