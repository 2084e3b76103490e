"""Constructors for terms, which simplify as they build.

They recognise what Inductor prints. For example, `pid * XBLOCK + lane` becomes a `tile`, whose interval ends at the
padded count and not at the product of two maxima, and `where(a < b, a, b)` becomes `min(a, b)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce

from tritonlint.core.prove.operations import (
    TESTS,
)
from tritonlint.core.prove.terms import (
    HAZARD,
    Expr,
    Kind,
    Term,
    Var,
    fits,
    flags,
    interval,
    limits_of,
    make,
    opaque,
    subterms,
    unwrapped,
)


def add(a: Expr, b: Expr) -> Expr:
    if not isinstance(a, Term):
        a, b = b, a
    if not isinstance(b, Term):
        return a if b == 0 else make("add", a, b)
    assert isinstance(a, Term)
    if "where" in (a.op, b.op) and (first := _gated(a)) and (second := _gated(b)) and negate(first[0]) is second[0]:
        # Inductor prints max(a, b) as `a*(a >= b) + b*(b > a)`.
        return where(first[0], first[1], second[1])
    return _tile(a, b) or _tile(b, a) or make("add", a, b)


def _gated(term: Term) -> tuple[Expr, Expr] | None:
    """Return (test, value) if the term is `value * test`."""
    if term.op == "where" and term.args[2] == 0:
        return term.args[0], term.args[1]
    return (term, 1) if term.op in ("lt", "eq", "not") else None


def _tile(origin: Term, lane: Term) -> Expr | None:
    """Recognise `counter * block + lane`, where the counter numbers the blocks that cover some count."""
    if isinstance(lane, Var) and lane.kind is Kind.LANE and origin.op == "mul":
        counter, block = origin.args
        if isinstance(counter, Var) and counter.covers and counter.covers[1] is block and lane.high is sub(block, 1):
            return make("tile", origin, lane, block, counter.covers[0])
    return None


def sub(a: Expr, b: Expr) -> Expr:
    if isinstance(a, Term) and a.op == "add" and isinstance(b, int) and a.args[1] == b and not a.flags:
        return a.args[0]
    return a if b == 0 else make("sub", a, b)


def mul(a: Expr, b: Expr) -> Expr:
    if not isinstance(a, Term) or (isinstance(b, Var) and b.covers):
        a, b = b, a
    if b == 0 and isinstance(b, int):
        return 0
    if b == 1:
        return a
    for test, value in ((a, b), (b, a)):
        if isinstance(test, Term) and test.op in ("lt", "eq", "not"):
            return where(test, value, 0)
    product = make("mul", a, b)
    if isinstance(a, Var) and a.covers and a.covers[1] is b and isinstance(product, Term):
        product.range = (0, max(0, min(product.range[1], interval(a.covers[0])[1] - 1)))
    return product


def div(a: Expr, b: Expr) -> Expr:
    return a if b == 1 else make("div", a, b)


def mod(a: Expr, b: Expr) -> Expr:
    return a if _below(a, b) else make("mod", a, b)


def floordiv(a: Expr, b: Expr) -> Expr:
    return a if b == 1 else make("floordiv", a, b)


def floormod(a: Expr, b: Expr) -> Expr:
    return a if _below(a, b) else make("floormod", a, b)


def _below(a: Expr, b: Expr) -> bool:
    return not flags(a) | flags(b) and fits(a, 0, interval(b)[0] - 1)


def ceildiv(a: Expr, b: Expr) -> Expr:
    """Divide by a positive `b`, rounding up. `b` occurs once in the result, which keeps the interval exact."""
    return a if b == 1 else add(floordiv(sub(a, 1), b), 1)


def minimum(a: Expr, b: Expr) -> Expr:
    ordered = _ordered(a, b)
    return ordered[0] if ordered else make("min", a, b)


def maximum(a: Expr, b: Expr) -> Expr:
    ordered = _ordered(a, b)
    return ordered[1] if ordered else make("max", a, b)


def _ordered(a: Expr, b: Expr) -> tuple[Expr, Expr] | None:
    """Return the smaller and the larger, if their intervals tell which is which."""
    if flags(a) | flags(b):
        return None
    if a is b or interval(a)[1] <= interval(b)[0]:
        return a, b
    return (b, a) if interval(b)[1] <= interval(a)[0] else None


def is_test(expr: Expr) -> bool:
    return isinstance(expr, Term) and expr.op in TESTS


def lt(a: Expr, b: Expr) -> Expr:
    return 0 if a is b and not flags(a) else make("lt", a, b)


def le(a: Expr, b: Expr) -> Expr:
    return negate(lt(b, a))


def eq(a: Expr, b: Expr) -> Expr:
    if is_test(a) and b in (0, 1):
        return a if b else negate(a)
    return 1 if a is b and isinstance(a, Term) and not a.flags else make("eq", a, b)


def negate(a: Expr) -> Expr:
    return a.args[0] if isinstance(a, Term) and a.op == "not" else make("not", a)


def both(a: Expr, b: Expr) -> Expr:
    if not isinstance(a, Term):
        a, b = b, a
    if not isinstance(b, Term):
        return a if b else 0
    return a if a is b else make("and", a, b)


def either(a: Expr, b: Expr) -> Expr:
    if not isinstance(a, Term):
        a, b = b, a
    if not isinstance(b, Term):
        return 1 if b else a
    return a if a is b else make("or", a, b)


def between(low: Expr, value: Expr, high: Expr) -> Expr:
    return both(le(low, value), le(value, high))


def where(test: Expr, a: Expr, b: Expr) -> Expr:
    if not isinstance(test, Term):
        return a if test else b
    if a is b:
        return a
    if test.op == "not" and b != 0:
        test, a, b = test.args[0], b, a
    if isinstance(test, Term) and test.op == "lt":
        compared = tuple(map(unwrapped, test.args))
        if (a, b) in (test.args, compared):
            return minimum(*test.args)
        if (b, a) in (test.args, compared):
            return maximum(*test.args)
    return make("where", test, a, b)


def wrap(value: Expr, low: int, high: int, saturates: bool = False) -> Expr:
    """A value behind a hazard may be anything on the machine, so it is wrapped even if its interval fits."""
    if isinstance(value, Term) and value.op == "wrap" and all(low <= end <= high for end in limits_of(value)):
        return value
    if fits(value, low, high) and not flags(value) & HAZARD:
        return value
    return make("wrap", value, low, high, int(saturates))


def modular(value: Expr, low: int, high: int) -> Expr:
    return value if fits(value, low, high) else make("modular", value, low, high)


def within(value: Expr, low: int, high: int) -> Expr:
    return value if fits(value, low, high) else make("within", value, low, high)


def fold(operation: Callable[[Expr, Expr], Expr], items: Iterable[Expr], start: Expr) -> Expr:
    return reduce(operation, items, start)


def conjuncts(conditions: Iterable[Expr]) -> tuple[Expr, ...]:
    """Split the conditions at `and`, keeping their order and dropping repeats and constant truths."""
    found: dict[Expr, None] = {}
    split: set[Term] = set()
    pending = list(conditions)[::-1]
    while pending:
        condition = pending.pop()
        if not isinstance(condition, Term) or condition.op != "and":
            found[condition] = None
        elif condition not in split:
            split.add(condition)
            pending += condition.args[::-1]
    found.pop(1, None)
    return tuple(found)


# An operation that is not here is built as it stands.
_SIMPLIFYING: dict[str, Callable[..., Expr]] = {
    "add": add, "sub": sub, "mul": mul, "div": div, "mod": mod, "floordiv": floordiv, "floormod": floormod,
    "min": minimum, "max": maximum, "lt": lt, "eq": eq, "not": negate, "and": both, "or": either, "where": where,
    "wrap": wrap, "modular": modular, "within": within,
    "tile": lambda origin, lane, block, count: add(origin, lane),
}  # fmt: skip


def build(op: str, *args: Expr) -> Expr:
    """Build any operation by its name in `operations.OPERATIONS`."""
    return _SIMPLIFYING[op](*args) if op in _SIMPLIFYING else make(op, *args)


def substitute(expr: Expr, bits: int, replace: Callable[[Var], Expr], done: dict[Expr, Expr]) -> Expr:
    """Replace each variable of `expr` that depends on `bits`. `done` maps old terms to new, across calls."""
    for term in subterms(expr, lambda term: term.free & bits and term not in done):
        if isinstance(term, Var):
            done[term] = replace(term)
        else:
            operands = (done.get(arg, arg) if isinstance(arg, Term) else arg for arg in term.args)
            is_opaque = term.op == "opaque"
            done[term] = (
                opaque(term.operation, *operands, source=term.source) if is_opaque else build(term.op, *operands)
            )
    return done.get(expr, expr) if isinstance(expr, Term) else expr
