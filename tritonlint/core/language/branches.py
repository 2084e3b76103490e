"""Runs an `if` with its `elif`s and `else`.

    if pid < 4:        each branch runs on its own part of the path, starting from the same variables
        x = a
    else:
        x = b          afterwards x is where(pid < 4, a, b)

A test that is decided skips the other branches. Where the branches point a variable into different buffers, no one
pointer can stand for both, so the rest of the block runs once for each branch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tritonlint import limits
from tritonlint.core.language import conditions
from tritonlint.core.language.builder import Path
from tritonlint.core.language.context import Context, Frame
from tritonlint.core.language.expressions import evaluate
from tritonlint.core.language.values import Block, Condition, Value, base_of
from tritonlint.core.syntax.outline import Statement

# Runs some statements, and returns whether their end can be reached.
RunBlock = Callable[[Frame, list[Statement]], bool]


class _End(NamedTuple):
    """The variables and the path at the end of a branch."""

    names: dict[str, Value]
    path: Path


def run_branches(frame: Frame, chain: list[Statement], rest: list[Statement], run_block: RunBlock) -> bool | None:
    """Returns None if the caller is to go on with `rest`, and otherwise whether the end of `rest` was reached."""
    if len(chain) > limits.BRANCHES:
        raise limits.LimitExceeded(f"an `if` has more than {limits.BRANCHES} branches")
    outer = frame.context.control.here()
    ends = _run_each(frame, chain, run_block)
    if len(ends) > 1 and _choose_buffers(frame.context, ends):
        finished = []
        for end in ends:
            _enter(frame, end)
            if _run_scoped(frame, rest, run_block):
                finished.append(_End(dict(frame.names), frame.context.control.here()))
        if finished:
            _join(frame, finished, outer)
        return bool(finished)
    if len(ends) > 1:
        _join(frame, ends, outer)
    elif ends:
        _enter(frame, ends[0])
    return None if ends else False


def _run_each(frame: Frame, chain: list[Statement], run_block: RunBlock) -> list[_End]:
    """Runs each branch that may be taken, and returns the ends of those that do not return."""
    context, control, census = frame.context, frame.context.control, frame.context.census
    # All tests are read first, so that a damaged one costs the whole statement and not half of it.
    tests = [None if head.word == "else" else head.nodes[0].args[0] for head in chain]
    ends, untaken, is_constexpr = list[_End](), control.here(), True
    for at, (head, test) in enumerate(zip(chain, tests, strict=True)):
        frame.cursor.statement = head
        census.entered[head] = None
        value = evaluate(frame, test) if test else True
        condition = conditions.truth(context, value)
        is_constexpr &= isinstance(condition, bool) and not isinstance(value, Block)
        if condition is False:
            census.rule_out(head.body)
            continue
        if condition is True:
            census.rule_out(chain[at + 1 :])
            reached = run_block(frame, head.body) if is_constexpr else _run_scoped(frame, head.body, run_block)
            return [*ends, _End(dict(frame.names), control.here())] if reached else ends
        before = dict(frame.names)
        control.go_to(control.narrowed(untaken, condition, True))
        if _run_scoped(frame, head.body, run_block):
            ends.append(_End(dict(frame.names), control.here()))
        untaken = control.narrowed(untaken, condition, False)
        _enter(frame, _End(before, untaken))
    return [*ends, _End(dict(frame.names), control.here())]


def _run_scoped(frame: Frame, block: list[Statement], run_block: RunBlock) -> bool:
    """Runs statements whose constexprs belong to them alone, so that another branch may declare the same ones."""
    declared = set(frame.declared)
    reached = run_block(frame, block)
    frame.declared = declared
    return reached


def _enter(frame: Frame, end: _End) -> None:
    frame.restore(end.names)
    frame.context.control.go_to(end.path)


def _choose_buffers(context: Context, ends: list[_End]) -> bool:
    """Tells whether some variable points into different buffers at these ends."""
    for name, value in ends[0].names.items():
        if base_of(value):
            bases = filter(None, (base_of(end.names.get(name)) for end in ends))
            if len({context.memory.buffer_of(base) for base in bases} - {None}) > 1:
                return True
    return False


def _join(frame: Frame, ends: list[_End], outer: Path) -> None:
    control = frame.context.control
    reached = [control.since(outer, end.path) for end in ends]
    # Only a return leaves fewer programs running than came in.
    _enter(frame, _End({}, control.rejoined(outer, [end.path for end in ends]) if frame.returned else outer))
    at_run_time = any(map(control.differs_at_run_time, reached))
    for name in {name: None for end in ends for name in end.names}:
        sides = [(test, end.names[name]) for test, end in zip(reached, ends, strict=True) if name in end.names]
        if len(sides) < len(ends) and at_run_time:
            frame.out_of_scope[name] = "a branch"
        else:
            frame.names[name] = one_of(frame.context, sides)


def one_of(context: Context, sides: Sequence[tuple[Condition, Value]]) -> Value:
    """Returns the value of the first side whose condition holds. The last one's is taken to hold if no other does."""
    value = sides[-1][1]
    for condition, other in reversed(sides[:-1]):
        value = conditions.merged(context, condition, other, value)
    return value
