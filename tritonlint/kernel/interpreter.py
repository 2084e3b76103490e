"""Runs a kernel's statements: assignments, branches, loops, and calls of its helpers."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any, NamedTuple

from .. import limits
from ..places import Site
from ..prove import build
from ..prove.terms import Kind
from ..syntax.nodes import Node
from ..syntax.outline import Statement, branches
from ..syntax.parse import Unparsable
from . import casts, loops, memory
from .expressions import Expressions
from .loop_body import Loop
from .record import Flow
from .state import State
from .text import ACCESS, KernelText
from .values import UNKNOWN, Helper, Pointer, Tile, Unsupported, is_constexpr_number


class _End(NamedTuple):
    """How a branch ends."""

    names: dict[str, Any]
    flow: Flow


def _choose_pointers(ends: list[_End]) -> bool:
    chosen = ((name, value.param) for name, value in ends[0].names.items() if isinstance(value, Pointer))
    others = ((end.names.get(name), param) for name, param in chosen for end in ends[1:])
    return any(isinstance(value, Pointer) and value.param != param for value, param in others)


class Interpreter(Expressions):
    def __init__(self, kernel: KernelText, state: State) -> None:
        super().__init__(kernel, state)
        self.depth = 0
        self.steps = limits.Steps(len(kernel.statements()))
        self.returned: list[Any] = []
        self.unread: list[tuple[Statement, str]] = []
        self._constants: dict[str, Any] = {}

    def run_block(self, block: list[Statement]) -> bool:
        """Returns whether the end of the block can be reached."""
        for at, statement in enumerate(block):
            self.steps.take()
            self.state.statement = statement
            try:
                if statement.word == "if":
                    chain = branches(block, at)
                    if (reached := self.run_branches(chain, block[at + len(chain) :])) is not None:
                        return reached
                elif statement.word not in ("elif", "else") and not all(
                    self.run(node, statement) for node in statement.nodes
                ):
                    return False
            except Unparsable as error:
                self.lose(self.state.statement, str(error))
        return True

    def lose(self, statement: Statement, reason: str) -> None:
        self.unread.append((statement, reason))
        self.damaged = True
        for each in statement.walk():
            self.locals.update(
                dict.fromkeys(re.findall(r"\w+", each.text.partition("=")[0] if "=" in each.text else ""), UNKNOWN)
            )
            if ACCESS.search(each.text):
                self.state.statement, self.state.mark = each, -1
                memory.record_access(self.state, "call", "", None, reason=f"its statement cannot be read: {reason}")

    def run(self, node: Node, statement: Statement) -> bool:
        kind, args = node.kind, node.args
        if kind == "assign":
            value = self.evaluate(args[-1])
            for target in args[:-1]:
                self.assign(target, value)
        elif kind == "annotated" and args[1].dotted().endswith("constexpr"):
            self.locals[str(args[0].value)] = self.evaluate(args[2])
        elif kind == "annotated":
            self.assign(args[0], self.evaluate(args[2]))
        elif kind == "augmented":
            self.assign(args[0], self.evaluate(Node("binary", node.value, args, node.mark)))
        elif kind == "expr":
            self.evaluate(args[0])
        elif kind == "return":
            self.returned.append(self.evaluate(args[0]))
            return False
        elif kind in ("for", "while"):
            self.run_loop(node, statement)
        elif kind == "with":
            return self.run_block(statement.body)
        elif kind not in ("pass", "import", "assert", "global"):
            self.lose(statement, "Triton has no such statement")
        return True

    def assign(self, target: Node, value: Any) -> None:
        if target.kind == "tuple":
            fits = type(value) is tuple and len(value) == len(target.args)
            for at, each in enumerate(target.args):
                self.assign(each, value[at] if fits else UNKNOWN)
            return
        name, state = str(target.value), self.state
        if is_constexpr_number(value):
            try:
                value = casts.to_tensor(value)
            except Unsupported:
                value = UNKNOWN
        if isinstance(value, Tile) and value.dtype.is_integer:
            value = state.habits.assigned(state, name, self.locals.get(name), value)
            if (
                value.term in state.record.origins
                and state.record.origins[value.term].site.statement is state.statement
            ):
                state.record.names.setdefault(value.term, name)
        self.locals[name] = value
        self.assigned_at[name] = Site(state.statement)
        if not self.depth:
            state.habits.after_assignment(state, name)

    def run_branches(self, chain: list[Statement], rest: list[Statement]) -> bool | None:
        """None if the caller is to go on with `rest`; else whether its end was reached here."""
        state = self.state
        if len(chain) > limits.BRANCHES:
            raise limits.LimitExceeded(f"an `if` has more than {limits.BRANCHES} branches")
        before, outer, ends = dict(self.locals), state.flow, list[_End]()
        untaken = outer
        for head in (*chain, None):
            state.statement, state.flow = head or chain[0], untaken
            condition = self.truth(self.evaluate(head.nodes[0].args[0])) if head and head.word != "else" else 1
            if condition == 0:
                continue
            state.flow = untaken._replace(path=(*untaken.path, condition)) if condition != 1 else untaken
            if self.run_block(head.body if head else []):
                ends.append(_End(dict(self.locals), state.flow))
            self.enter(_End(before, outer))
            if condition == 1:
                break
            untaken = untaken._replace(path=(*untaken.path, build.negate(condition)))
        if len(ends) < 2:
            self.enter(ends[0] if ends else _End(before, outer))
            return None if ends else False
        if not _choose_pointers(ends):
            self.join(ends, outer)
            return None
        # Each branch picks its own buffers for the code that follows, so that code runs once for each.
        finished = []
        for end in ends:
            self.enter(end)
            if self.run_block(rest):
                finished.append(_End(dict(self.locals), state.flow))
        if finished:
            self.join(finished, outer)
        return bool(finished)

    def enter(self, end: _End) -> None:
        self.locals.clear()
        self.locals.update(end.names)
        self.state.flow = end.flow

    def join(self, ends: list[_End], outer: Flow) -> None:
        state = self.state
        reached = [build.fold(build.both, end.flow.path[len(outer.path) :], 1) for end in ends]
        # Only a return leaves fewer lanes running than came in.
        anywhere = build.fold(build.either, reached, 0) if self.returned else 1
        self.enter(_End({}, outer._replace(path=(*outer.path, anywhere)) if anywhere != 1 else outer))
        at_run_time = any(state.space.mentions(each, Kind.PROGRAM, Kind.STEP, Kind.DATA) for each in reached)
        for name in {name: None for end in ends for name in end.names}:
            sides = [(test, end.names[name]) for test, end in zip(reached, ends, strict=True) if name in end.names]
            if len(sides) < len(ends) and at_run_time:
                self.out_of_scope[name] = "a branch"
                continue
            value = sides[-1][1]
            for test, other in sides[-2::-1]:
                value = self.merged(test, other, value)
            self.locals[name] = value

    def run_loop(self, node: Node, statement: Statement) -> None:
        state, iterable = self.state, node.args[-1]
        function = iterable.args[0].dotted() if node.kind == "for" and iterable.kind == "call" else ""
        bounds = [self.evaluate(arg) for arg in iterable.args[1:] if arg.kind != "keyword"] if function else []
        named = {arg.value: arg.args[0] for arg in iterable.args[1:] if arg.kind == "keyword"}
        if named.keys() & {"arg1", "arg2"}:
            bounds = []
        elif "step" in named:
            bounds = [*[0][len(bounds) - 1 :], *bounds, self.evaluate(named["step"])]
        if (
            function.endswith("static_range")
            and 1 <= len(bounds) <= 3
            and all(isinstance(each, int) for each in bounds)
        ):
            values = range(*bounds) if bounds[2:] != [0] else range(0)
            if not values[limits.UNROLLED_ITERATIONS :]:
                for value in values:
                    self.locals[str(node.args[0].value)] = value
                    self.run_block(statement.body)
                return
        state.mark = iterable.mark
        try:
            rounds = loops.rounds_of(state, bounds if function.endswith("range") else [])
        except Unsupported:
            rounds = loops.unknown_rounds(state)
        Loop(self, node, statement, rounds).run(keeps_names=function.endswith("static_range"))

    def call_helper(self, helper: Helper, args: list[Any], keywords: dict[str, Any]) -> Any:
        state, definition = self.state, helper.definition
        if definition.name in self.kernel.recursive_helpers or self.depth >= limits.CALL_DEPTH:
            memory.record_access(
                state, "call", definition.name, None, reason=f"{definition.name} is recursive, or nested too deeply"
            )
            return UNKNOWN
        params = definition.nodes[0].args
        saved = self.locals, self.returned, self.out_of_scope, state.statement, state.flow
        given = {**dict(zip((param.value for param in params), args, strict=False)), **keywords}
        self.locals, self.returned, self.out_of_scope = {}, [], {}
        state.statement = definition
        for param in params:
            default = (
                UNKNOWN if param.args[1].kind == "absent" or param.value in given else self.evaluate(param.args[1])
            )
            self.locals[param.value] = given.get(param.value, default)
        self.steps.take()
        self.depth += 1
        self.run_block(definition.body)
        self.depth -= 1
        results, inner = self.returned, state.flow
        self.locals, self.returned, self.out_of_scope, state.statement, state.flow = saved
        if len(results) <= 1 and inner.path == state.flow.path:
            state.flow = inner
            return results[0] if results else None
        return UNKNOWN

    def module_constant(self, name: str) -> Any:
        if name not in self._constants:
            self._constants[name] = UNKNOWN
            saved = self.locals, self.damaged
            self.locals, self.damaged = {}, True
            with suppress(Unparsable):
                self._constants[name] = self.evaluate(self.kernel.scope.constants[name].nodes[0].args[-1])
            self.locals, self.damaged = saved
        return self._constants[name]
