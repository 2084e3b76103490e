"""Runs a loop. One that Triton unrolls is unrolled here; any other is described to the builder, which runs its body.

total = 0
for i in range(n):        the bounds are 0, n and 1, in the counter's type
    x = tl.load(p + i)    x is not defined after the loop
    total += x            total is carried from round to round, and must keep its type and shape
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from tritonlint import limits
from tritonlint.core.graph.dtypes import ANY, I32, I64, U32
from tritonlint.core.language import casts, conditions, shapes
from tritonlint.core.language.branches import RunBlock
from tritonlint.core.language.builder import Bounds
from tritonlint.core.language.context import Context, Frame
from tritonlint.core.language.expressions import evaluate, evaluate_all
from tritonlint.core.language.values import UNKNOWN, Block, Condition, Named, Pointer, Unsupported, Value
from tritonlint.core.language.variables import bind, names_it_may_assign
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.places import Site

_RANGES = ("range", "tl.range", "tl.static_range")
# The keywords for a range's start, stop and step.
_BOUND_NAMES = (("arg1", "start"), ("arg2", "end"), ("step",))


def run_while(frame: Frame, node: Node, statement: Statement, run_block: RunBlock) -> bool:
    """Returns whether the code after the loop can be reached."""
    for _ in range(limits.UNROLLED_ITERATIONS if frame.in_python else 0):
        frame.cursor.statement = statement
        holds = conditions.truth(frame.context, evaluate(frame, node.args[0]))
        if holds is False:
            return True
        if holds is not True:
            break
        if not run_block(frame, statement.body):
            return False
    _RunTimeLoop(frame, node, statement, run_block).run()
    return True


def run_for(frame: Frame, node: Node, statement: Statement, run_block: RunBlock) -> bool:
    """Returns whether the code after the loop can be reached."""
    context, (target, iterable) = frame.context, node.args
    function, arguments = _range_arguments(frame, iterable)
    is_static = function == "tl.static_range" or frame.in_python
    numbers = [argument for argument in arguments if isinstance(argument, int)]
    if is_static and len(numbers) == 3 and numbers[2] != 0 and not range(*numbers)[context.policy.most_unrolled :]:
        context.census.rule_out(statement.body)
        for number in range(*numbers):
            bind(frame, target, number, is_constexpr=True)
            if not run_block(frame, statement.body):
                return False
        return True
    frame.cursor.mark = iterable.mark
    bounds = None
    with suppress(Unsupported):
        bounds = _bounds(context, arguments)
    _RunTimeLoop(frame, node, statement, run_block, bounds, is_static).run()
    return True


def _range_arguments(frame: Frame, iterable: Node) -> tuple[str, list[Value]]:
    """Returns which kind of range it is, with its start, stop and step; or nothing, for anything else."""
    # A callee without a call in it can be evaluated twice, as it is if it turns out to be no range.
    is_plain_call = iterable.kind == "call" and all(node.kind != "call" for node in iterable.args[0].walk())
    callee = evaluate(frame, iterable.args[0]) if is_plain_call else None
    if not isinstance(callee, Named) or callee.path not in _RANGES:
        evaluate(frame, iterable)
        return "", []
    given, is_whole = evaluate_all(frame, [arg for arg in iterable.args[1:] if arg.kind != "keyword"])
    keywords = {arg.value: evaluate(frame, arg.args[0]) for arg in iterable.args[1:] if arg.kind == "keyword"}
    for names in _BOUND_NAMES[len(given) :]:
        given.append(next((keywords[name] for name in names if name in keywords), None))
    start, stop, step = given[:3]
    if stop is None:
        start, stop = 0, start
    return callee.path, [start, stop, 1 if step is None else step] if is_whole else []


def _bounds(context: Context, arguments: Sequence[Value]) -> Bounds:
    blocks = [casts.to_block(context, argument) for argument in arguments]
    if any(block.dtype.kind == "float" for block in blocks) and context.all_refuse(
        lambda release: release.checks_operand_types
    ):
        context.refuse("a loop's bounds must be integers")
    if not blocks or any(block.shape or not block.dtype.is_integer for block in blocks):
        raise Unsupported
    # The loop's test is signed whatever its bounds are, and Triton 2.0 always counts in 32 bits.
    is_wide = context.dialect.newest > (2, 0) and any(block.dtype.bits == 64 for block in blocks)
    start, stop, step = (casts.cast(context, block, I64 if is_wide else I32) for block in blocks)
    is_descending = isinstance(arguments[2], int) and arguments[2] < 0
    return Bounds(start, stop, step, is_descending, was_unsigned=blocks[1].dtype is U32)


class _RunTimeLoop:
    """The `Loop` that a builder is given."""

    def __init__(
        self,
        frame: Frame,
        node: Node,
        statement: Statement,
        run_block: RunBlock,
        bounds: Bounds | None = None,
        is_static: bool = False,
    ) -> None:
        self._frame, self._node, self._statement, self._run_block = frame, node, statement, run_block
        self.bounds, self.is_static, self.is_while = bounds, is_static, node.kind == "while"
        self._before, self._declared = dict(frame.names), frame.declared
        self._entered = len(frame.context.census.entered)
        self._counters = [] if self.is_while else _names_in(node.args[:1])
        carried = [name for name in _assigned_in(statement) if name in self._before and name not in self._counters]
        self.initial: Mapping[str, Value] = {name: self._before[name] for name in carried}

    def run(self) -> None:
        frame, was_in_loop = self._frame, self._frame.in_loop
        # Bounds that are not understood may belong to an iterator that Triton unrolls.
        if (self.is_while or self.bounds) and not (self.is_static or frame.in_python):
            frame.in_loop = True
        result = frame.context.control.loop(self)
        frame.in_loop, frame.declared = was_in_loop, self._declared
        inner = [name for name in _assigned_in(self._statement) if name not in self._before]
        frame.restore({**self._before, **result.values})
        if self.is_static or not (self.is_while or self.bounds):
            frame.names.update(dict.fromkeys((*inner, *self._counters), UNKNOWN))
        else:
            frame.out_of_scope.update(dict.fromkeys(inner, "a loop"))
            frame.names.update(dict.fromkeys(self._counters, result.counter))

    def start_round(self, values: Mapping[str, Value], counter: Value = None) -> Condition:
        frame, first = self._frame, self._node.args[0]
        frame.restore({**self._before, **values})
        frame.cursor.statement, frame.declared = self._statement, set(self._declared)
        if self.is_while:
            return conditions.truth(frame.context, evaluate(frame, first))
        frame.names.update(dict.fromkeys(self._counters, counter if first.kind == "name" else UNKNOWN))
        return True

    def run_body(self) -> dict[str, Value]:
        frame = self._frame
        self._run_block(frame, self._statement.body)
        frame.cursor.statement, frame.cursor.mark = self._statement, -1
        after = {name: frame.names.get(name, UNKNOWN) for name in self.initial}
        for name, value in after.items():
            with suppress(Unsupported):
                _check_carried(frame.context, name, self.initial[name], value)
        return after

    def forget(self) -> None:
        self._frame.context.census.roll_back(self._entered)

    def merged(self, condition: Condition, a: Value, b: Value) -> Value:
        return conditions.merged(self._frame.context, condition, a, b)

    def assignment_of(self, name: str) -> Site:
        if self._frame.is_ours:
            return self._frame.context.cursor.site
        return Site(self._frame.assigned_at.get(name, self._statement))


def _check_carried(context: Context, name: str, before: Value, after: Value) -> None:
    """Refuses a variable whose type or shape the loop changes."""
    if not isinstance(before, Block | Pointer) or not isinstance(after, type(before)):
        return
    old, new = shapes.shape_of(before), shapes.shape_of(after)
    if (setting := shapes.differing_setting(context, old, new)) is not None:
        shapes.refuse_shapes(context, f"the loop changes the shape of `{name}` from {{}} to {{}}", [old, new], setting)
    if before.dtype is not after.dtype and ANY not in (before.dtype, after.dtype):
        context.refuse(f"the loop changes the type of `{name}` from {before.dtype} to {after.dtype}")


def _names_in(targets: tuple[Node, ...]) -> list[str]:
    return [node.name for target in targets for node in target.walk() if node.kind == "name"]


@lru_cache(maxsize=16)
def _assigned_in(loop: Statement) -> list[str]:
    """Returns the names that a loop's body may assign, in the order of the text."""
    names: list[str] = []
    for statement in (inner for top in loop.body for inner in top.walk() if inner.word != "else"):
        try:
            nodes = statement.nodes
            if " for " in statement.text:  # a comprehension assigns too, since Triton gives it no scope of its own
                nodes = tuple(node for top in nodes for node in top.walk())
        except Unparsable:
            names += names_it_may_assign(statement)
            continue
        for node in nodes:
            if node.kind in ("assign", "augmented", "annotated", "for"):
                names += _names_in(node.args[:-1] if node.kind == "assign" else node.args[:1])
    return list(dict.fromkeys(names))
