"""Runs a kernel's statements: assignments, branches, loops, and calls of its helpers."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

from tritonlint import limits
from tritonlint.analysis.symbolic import assertions, casts, choices, memory
from tritonlint.analysis.symbolic.expressions import Expressions
from tritonlint.analysis.symbolic.loop_body import run_loop
from tritonlint.analysis.symbolic.record import Flow, MemoryAccess
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import (
    UNKNOWN,
    Helper,
    Pointer,
    Tile,
    Unsupported,
    Value,
    Window,
    is_constexpr_number,
    is_tensor,
)
from tritonlint.core.language.text import KernelText
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement, branches
from tritonlint.core.syntax.parse import Unparsable


class _End(NamedTuple):
    """How a branch ends."""

    names: dict[str, Value]
    flow: Flow


def _buffer_of(value: Value) -> str | None:
    return value.param if isinstance(value, Pointer) else value.base.param if isinstance(value, Window) else None


def _choose_buffers(ends: list[_End]) -> bool:
    chosen = ((name, param) for name, value in ends[0].names.items() if (param := _buffer_of(value)))
    return any(_buffer_of(end.names.get(name)) not in (None, param) for name, param in chosen for end in ends[1:])


class Interpreter(Expressions):
    def __init__(self, kernel: KernelText, state: State) -> None:
        super().__init__(kernel, state)
        self.depth = 0
        self.returned: list[tuple[Flow, Value]] = []
        self.unread: list[tuple[Statement, str]] = []
        self._constants: dict[str, Value] = {}

    def run_kernel(self) -> None:
        self.surely_bound = set(self.locals)
        self.run_block(self.kernel.main.body)
        reasons = {each: f"its statement cannot be read: {why}" for top, why in self.unread for each in top.walk()}
        for site in self.census.missed(self.state.record.accesses):
            assert isinstance(site.statement, Statement)
            reason = reasons.get(site.statement, "it stands in code that is not modelled")
            self.state.record.accesses.append(MemoryAccess(site, "call", "", None, 1, None, Flow(), 0, 0, reason))

    def run_block(self, block: list[Statement]) -> bool:
        """Returns whether the end of the block can be reached."""
        state, census = self.state, self.census
        for at, statement in enumerate(block):
            if statement.word in ("elif", "else") and at and block[at - 1].word in ("if", "elif"):
                continue
            census.steps.take()
            census.entered[statement] = None
            state.statement, flow = statement, state.flow
            chain = branches(block, at) if statement.word == "if" else None
            try:
                if chain:
                    reached = self.run_branches(chain, block[at + len(chain) :])
                else:
                    reached = None if all(map(self.run, statement.nodes, repeat(statement))) else False
            except Unparsable as error:
                state.flow = flow
                self.lose(chain or [statement], str(error))
                continue
            if reached is not None:
                census.rule_out(block[at + len(chain or [statement]) :])
                return reached
        return True

    def lose(self, statements: list[Statement], reason: str) -> None:
        self.unread.append((self.state.statement, reason))
        self.damaged = True
        for each in (inner for top in statements for inner in top.walk()):
            before_sign = each.text.partition(" in " if each.word == "for" else "=")
            self.locals.update(dict.fromkeys(re.findall(r"\w+", before_sign[0]) if before_sign[1] else (), UNKNOWN))

    def run(self, node: Node, statement: Statement) -> bool:
        kind, args = node.kind, node.args
        if kind == "assign":
            value = self.evaluate(args[-1])
            for target in args[:-1]:
                self.assign(target, value)
        elif kind == "expr":
            self.evaluate(args[0])
        elif kind == "annotated":
            if args[2].kind != "absent":
                value, is_constexpr = self.evaluate(args[2]), args[1].dotted().endswith("constexpr")
                if is_constexpr and args[0].name in self.surely_bound and not self.in_python:
                    self.note_refusal(args[0], f"`{args[0].name}` is already defined, so it cannot become a constexpr")
                self.assign(args[0], value, is_constexpr)
                if not self.state.flow.path:
                    self.surely_bound.add(args[0].name)
        elif kind == "augmented":
            self.assign(args[0], self.evaluate(Node("binary", node.value, args, node.mark)))
        elif kind == "assert":
            assertions.device_assert(self.state, self.evaluate(args[0]), self.evaluate(args[1]))
        elif kind == "return":
            value = self.evaluate(args[0])
            if self.in_loop:
                self.note_refusal(node, "Triton has no `return` inside a loop, other than `tl.static_range`")
            self.returned.append((self.state.flow, value))
            return False
        elif kind in ("for", "while"):
            return run_loop(self, node, statement)
        elif kind == "with":
            self.items(args)
            return self.run_block(statement.body)
        elif kind in ("break", "continue") and not self.in_python and self.state.is_surely_compiled():
            self.note_refusal(node, f"Triton has no `{kind}`; put the rest of the loop under a condition")
        elif kind not in ("pass", "import", "global"):
            self.lose([statement], "Triton has no such statement")
        return True

    def assign(self, target: Node, value: Value, is_constexpr: bool = False) -> None:
        if target.kind != "name":
            self.assign_parts(target, value, is_constexpr)
            return
        name, state = target.value, self.state
        if not isinstance(value, Tile) and is_constexpr_number(value) and not (is_constexpr or self.in_python):
            try:
                value = casts.to_tensor(value)
            except Unsupported:
                value = UNKNOWN
        if isinstance(value, Tile) and value.dtype.is_integer:
            value = state.conventions.assigned(state, self.locals.get(name), value)
            origin = state.record.origins.get(value.term)
            if origin and origin.site.statement is state.statement:
                state.record.names.setdefault(value.term, name)
        self.locals[name] = value
        self.assigned_at[name] = state.statement

    def assign_parts(self, target: Node, value: Value, is_constexpr: bool) -> None:
        if target.kind == "tuple":
            is_plain = all(each.kind != "star" for each in target.args)
            items = value if isinstance(value, tuple) and is_plain and len(value) >= len(target.args) else None
            for at, each in enumerate(target.args):
                self.assign(each, UNKNOWN if items is None else items[at], is_constexpr)
            return
        whole = UNKNOWN if target.kind != "index" else self.evaluate(target.args[0])
        place = self.evaluate(target.args[1]) if target.kind == "index" else None
        changed: Value = UNKNOWN
        if is_tensor(whole):
            self.note_refusal(target, "a tensor's elements cannot be assigned; make a new one with `tl.where`")
        if isinstance(whole, tuple) and isinstance(place, int) and 0 <= place < len(whole):
            changed = (*whole[:place], value, *whole[place + 1 :])
        if target.args:
            self.assign(target.args[0], changed)

    def run_branches(self, chain: list[Statement], rest: list[Statement]) -> bool | None:
        """None if the caller is to go on with `rest`; else whether its end was reached here."""
        state = self.state
        if len(chain) > limits.BRANCHES:
            raise limits.LimitExceeded(f"an `if` has more than {limits.BRANCHES} branches")
        tests = [None if head.word == "else" else head.nodes[0].args[0] for head in chain]
        before, outer, ends = None, state.flow, list[_End]()
        untaken = outer
        for at, (head, test) in enumerate((*zip(chain, tests, strict=True), (None, None))):
            state.statement, state.flow = head or chain[0], untaken
            self.census.entered[state.statement] = None
            condition = choices.truth(state, self.evaluate(test)) if test else 1
            body = head.body if head else []
            if condition == 0:
                self.census.rule_out(body)
                continue
            if condition == 1:
                self.census.rule_out(chain[at + 1 :])
                if before is None:
                    return None if self.run_block(body) else False
            before = dict(self.locals) if before is None else before
            state.flow = untaken._replace(path=(*untaken.path, condition)) if condition != 1 else untaken
            if self.run_block(body):
                ends.append(_End(dict(self.locals), state.flow))
            self.enter(_End(before, outer))
            if condition == 1:
                break
            untaken = untaken._replace(path=(*untaken.path, build.negate(condition)))
        if len(ends) < 2:
            if ends:
                self.enter(ends[0])
            return None if ends else False
        if not _choose_buffers(ends):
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
        reached = [_since(outer, end.flow) for end in ends]
        # Only a return leaves fewer lanes running than came in.
        anywhere = build.fold(build.either, reached, 0) if self.returned else 1
        self.enter(_End({}, outer._replace(path=(*outer.path, anywhere)) if anywhere != 1 else outer))
        at_run_time = any(state.space.mentions(each, Kind.PROGRAM, Kind.STEP, Kind.DATA) for each in reached)
        for name in {name: None for end in ends for name in end.names}:
            sides = [(test, end.names[name]) for test, end in zip(reached, ends, strict=True) if name in end.names]
            if len(sides) < len(ends) and at_run_time:
                self.out_of_scope[name] = "a branch"
            else:
                self.locals[name] = self.one_of(sides)

    def one_of(self, sides: list[tuple[Expr, Value]]) -> Value:
        value = sides[-1][1]
        for test, other in sides[-2::-1]:
            value = choices.merged(self.state, test, other, value)
        return value

    def call_helper(self, helper: Helper, args: list[Value], keywords: dict[str, Value], is_whole: bool) -> Value:
        state, definition = self.state, helper.definition
        if definition.name in self.kernel.recursive_helpers or self.depth >= limits.CALL_DEPTH:
            reason = f"{definition.name} is recursive, or nested too deeply"
            memory.record_access(state, "call", definition.name, None, reason=reason)
            return UNKNOWN
        params, flow, context = definition.nodes[0].args, state.flow, (self.in_python, self.in_loop)
        saved = self.locals, self.returned, self.out_of_scope, self.valueless, state.statement
        self.locals, self.returned, self.out_of_scope, self.valueless = {}, [], {}, set()
        state.statement = definition
        self.locals = self.bound_parameters(params, args, keywords) if is_whole else {p.name: UNKNOWN for p in params}
        self.in_python = any("constexpr_function" in line.text for line in definition.decorators)
        self.in_loop = False
        outer_bound, self.surely_bound = self.surely_bound, set(self.locals)
        self.census.steps.take()
        self.depth += 1
        if self.run_block(definition.body):
            self.returned.append((state.flow, None))
        self.depth -= 1
        self.surely_bound = outer_bound
        ends, (self.in_python, self.in_loop) = self.returned, context
        self.locals, self.returned, self.out_of_scope, self.valueless, state.statement = saved
        state.flow = ends[0][0] if len(ends) == 1 and ends[0][0].path == flow.path else flow
        return self.one_of([(_since(flow, end), value) for end, value in ends])

    def bound_parameters(
        self, params: tuple[Node, ...], args: list[Value], keywords: dict[str, Value]
    ) -> dict[str, Value]:
        names: dict[str, Value] = {}
        for param in params:
            if param.kind == "varargs":
                names[param.name], args = tuple(args), []
            elif args and param.kind == "param":
                names[param.name], *args = args
            elif param.name in keywords:
                names[param.name] = keywords[param.name]
            else:
                names[param.name] = UNKNOWN if param.args[1].kind == "absent" else self.evaluate(param.args[1])
        return names

    def module_constant(self, name: str) -> Value:
        if name not in self._constants:
            self._constants[name] = UNKNOWN
            saved = self.locals, self.damaged
            self.locals, self.damaged = {}, True
            with suppress(Unparsable):
                self._constants[name] = self.evaluate(self.kernel.scope.constants[name].nodes[0].args[-1])
            self.locals, self.damaged = saved
        return self._constants[name]


def _since(outer: Flow, inner: Flow) -> Expr:
    return build.fold(build.both, inner.path[len(outer.path) :], 1)
