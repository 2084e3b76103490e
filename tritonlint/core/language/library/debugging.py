"""Asserts, barriers, and hints to the compiler."""

from __future__ import annotations

import operator
from functools import partial

from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language import casts, operators
from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table
from tritonlint.core.language.refusals import Pruned, Refused
from tritonlint.core.language.values import Unsupported, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Term, Var, flags, interval

TL = Table("tl")


@TL.entry()
def device_assert(context: Context, cond: Value, msg: Value = "", mask: Value = None) -> None:
    if not context.meta.checks_asserts:
        return
    try:
        test = casts.cast(context, cond, BOOL)
        if mask is not None:
            test = operators.on_blocks(context, "|", test, operators.unary(context, "not", mask))
    except Unsupported:
        context.policy.give_up("this assert")
    else:
        context.control.device_assert(test)


@TL.entry()
def static_assert(context: Context, cond: Value, msg: Value = "") -> None:
    """One that fails at some settings of the block sizes removes those, since no launch can have them."""
    if not isinstance(cond, int | Term) or flags(cond) & OPAQUE or not context.control.is_surely_compiled():
        return
    holds = build.negate(build.eq(cond, 0))
    if holds == 1:
        return
    # Triton compiles both sides of a branch at run time, so only one on block sizes can skip an assert.
    reached = build.fold(build.both, context.control.constexpr_conditions(), 1)
    fact = build.either(build.negate(reached), holds)
    if context.tuning.allows(fact):
        if not context.meta.drops_failed_asserts:
            context.refuse_where(operator.not_, fact, lambda _: "this static assert fails", Refused.OPERATION)
        context.tuning.asserted += [fact, *_orderings(fact)]
        return
    if len(context.meta.without_launch) > 1 and context.meta.drops_failed_asserts:
        raise Pruned
    context.refuse(f"this static assert fails{' at every block size' if isinstance(fact, Term) else ''}")


def _orderings(fact: Expr) -> list[Expr]:
    """Restates each `A % B == 0` of positive sizes as `B <= A`, which intervals can use."""
    orderings = []
    for test in build.conjuncts([fact]):
        if isinstance(test, Term) and test.op == "eq" and test.args[1] == 0:
            remainder = test.args[0]
            if isinstance(remainder, Term) and remainder.op == "floormod" and all(map(_is_positive, remainder.args)):
                whole, divisor = remainder.args
                orderings.append(build.le(divisor, whole))
    return orderings


def _is_positive(size: Expr) -> bool:
    return isinstance(size, int | Var) and interval(size)[0] > 0


@TL.entry()
def debug_barrier(context: Context) -> None:
    context.control.barrier("program")


@TL.entry("extra.cuda.gdc_wait")
def _wait_for_launch(context: Context) -> None:
    context.control.barrier("wait for launch")


@TL.entry("extra.cuda.gdc_launch_dependents")
def _release_launch(context: Context) -> None:
    context.control.barrier("release launch")


def _hinted(name: str, context: Context, input: Value, *values: Value, **options: Value) -> Value:
    """Returns its first argument. Nothing checks a hint at run time, so no proof of safety rests on one."""
    context.policy.hint(name, input, values, tuple(options.items()))
    return input


for _name in ("multiple_of", "max_contiguous", "max_constancy", "expect_zero", "condition"):
    TL.add(_name, partial(_hinted, _name))


@TL.entry()
def assume(context: Context, cond: Value) -> None:
    context.policy.hint("assume", cond)
