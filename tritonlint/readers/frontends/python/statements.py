"""A wrapper's statements and functions."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import LARGEST_SIZE
from tritonlint.core.graph.events import Bind, DeviceGuard, Free
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement, branches
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.places import Site
from tritonlint.readers.frontends.python.control import Control, Leaves
from tritonlint.readers.frontends.python.values import (
    Closure,
    Deleted,
    Imported,
    Inputs,
    Launcher,
    Measured,
    Names,
    Queue,
    Value,
)

_SYMBOL = re.compile(r"[su]\d+")
_GUARD = re.compile(r"torch\.(\w+)\.(?:_DeviceGuard|device)")
_HANDED_ON = re.compile(r"# (reuse|alloc)\b")
_WORD = re.compile(r"[A-Za-z_]\w*")


class Statements(Control):
    def __init__(self, lines: list[str], statements: int, damaged: bool) -> None:
        super().__init__(statements, damaged)
        self._lines = lines
        self._last_assigned = ""
        self._returns: list[list[Value]] = []  # what each running function has returned on its paths so far

    def input(self, name: str) -> Value:
        raise NotImplementedError

    def new_symbol(self, name: str, given: Value, is_length: bool) -> sizes.Symbolic:
        example = int(given) if type(given) in (int, Measured) and isinstance(given, int) and name[0] != "u" else None
        natural = is_length or (name[0] == "s" if example is None else example >= 0)
        return self.builder.symbol(name, example, 0 if natural else -LARGEST_SIZE - 1)

    def call_function(self, function: Closure, args: list[Value], keywords: Names) -> Value:
        if len(self._returns) >= limits.CALL_DEPTH:
            raise limits.LimitExceeded(f"calls are nested more than {limits.CALL_DEPTH} deep")
        self.steps.take()
        saved = self.locals, self.statement, self.class_name
        self.locals = {} if function.enclosing is self.globals else dict(function.enclosing)
        self.statement, self.class_name = function.definition, function.class_name
        returned: list[Value] = []
        self._returns.append(returned)
        try:
            params = function.expression.args[:-1] if function.expression else function.definition.nodes[0].args
            self._bind(params, list(args), dict(keywords))
            with suppress(Leaves):
                if function.expression:
                    return self.evaluate(function.expression.args[-1])
                self.run_block(function.definition.body)
                returned.append(None)
            return self.merged(returned or [Tensor()], Site(function.definition))
        finally:
            self._returns.pop()
            self.locals, self.class_name = saved[0], saved[2]
            self.statement = saved[1] if self._returns else self.statement

    def _bind(self, params: tuple[Node, ...], args: list[Value], keywords: Names) -> None:
        for param in params:
            if param.kind == "varargs":
                self.locals[param.name], args = tuple(args), []
            elif param.kind == "varkeywords":
                self.locals[param.name] = {name: keywords[name] for name in keywords}
            elif args or param.name in keywords:
                self.locals[param.name] = args.pop(0) if args else keywords.pop(param.name)
            else:
                # A default was computed when the function was defined, so only a literal is known.
                self.locals[param.name] = self.evaluate(param.args[1]) if param.args[1].kind == "const" else Tensor()

    def run_block(self, block: list[Statement]) -> None:
        at = 0
        while at < len(block):
            statement = self.statement = block[at]
            chain = branches(block, at) if statement.word == "if" else [statement]
            at += len(chain)
            self.steps.take()
            self.launch_calls.setdefault(statement, set())
            try:
                self._run_statement(statement, chain, block[at : at + 1])
            except Unparsable as error:
                self.skip(f"a statement of the wrapper: {error}")
                self.damaged = True
                self._forget(statement)
            except Leaves:
                rest = block[at:]
                if statement.word not in ("try", "except") or not rest or rest[0].word not in ("except", "finally"):
                    self.rule_out(rest)
                    raise

    def _run_statement(self, statement: Statement, chain: list[Statement], following: list[Statement]) -> None:
        word, body = statement.word, partial(self.run_block, statement.body)
        if word == "if":
            self.run_branches(chain)
        elif word == "try" and following and following[0].word == "except":
            self._run_interruptible(statement)
        elif word in ("try", "finally"):
            body()
        elif word in ("else", "elif", "except"):
            self.locals.update(dict.fromkeys(re.findall(r" as (\w+)", statement.text), Tensor()))
            self.run_either(statement, [body, None])
        elif word == "class":
            self.locals[statement.name] = Imported(statement.name)
        elif word != KERNEL_STRING:
            for node in statement.nodes:
                self.run(node, statement)

    def _run_interruptible(self, attempt: Statement) -> None:
        """A handler may start from the names as they are after any of the statements."""
        states = [self.snapshot()]
        try:
            for each in attempt.body:
                if each.word not in ("elif", "else") or each is attempt.body[0]:
                    self.run_block(branches(attempt.body, attempt.body.index(each)) if each.word == "if" else [each])
                    states.append(self.snapshot())
        finally:
            self.join(states, Site(attempt))

    def _forget(self, statement: Statement) -> None:
        """All that a statement which is not understood may bind or touch."""
        texts = [each.text for each in statement.walk()]
        unknown = self.give_up_on(_WORD.findall(" ".join(texts)))
        bound = _WORD.findall(" ".join(text.partition("=")[0] for text in texts if "=" in text))
        self.locals.update({name: unknown for name in bound if not isinstance(self.globals.get(name), Imported)})

    def run(self, node: Node, statement: Statement) -> None:
        kind, args = node.kind, node.args
        if kind in ("assign", "annotated"):
            value = self.evaluate(args[-1])
            # A memory planner hands a place on without deleting the old name.
            if isinstance(value, Tensor) and len(statement.nodes) == 1 and _HANDED_ON.search(self._last_line()):
                value = self.builder.reuse(Site(statement), value, value)
            for target in args[: -1 if kind == "assign" else int(args[-1].kind != "absent")]:
                self.assign(target, value)
        elif kind == "expr":
            self.evaluate(args[0])
        elif kind == "del":
            for target in args[0].args if args[0].kind == "tuple" else args:
                self._delete(target)
        elif kind == "with":
            self._run_with(node, statement)
        elif kind == "def":
            self._define(node, statement)
        elif kind in ("while", "for"):
            self.run_loop(node, statement)
        elif kind == "import":
            self.locals.update({name: Imported(name) for each in args if (name := each.dotted().partition(".")[0])})
        elif kind == "augmented":
            old, operand = self.evaluate(args[0]), self.evaluate(args[1])
            self.assign(
                args[0], self.binary(node.name, old, operand) if sizes.is_size(old) else self.give_up(old, operand)
            )
        elif kind == "assert":
            test = self.evaluate(args[0])
            self.builder.require(test if sizes.is_symbolic(test) else None)
        elif kind in ("return", "raise", "break", "continue"):
            if kind == "return" and self._returns:
                self._returns[-1].append(self.evaluate(args[0]))
            elif kind != "raise":
                self.jumps.append(self.snapshot())
            raise Leaves
        elif kind != "pass":
            raise Unparsable("it is of a kind that is not modelled")

    def _define(self, node: Node, statement: Statement) -> None:
        for param in node.args:
            self.evaluate(param.args[1])  # for what it may change
        function = Closure(statement, self.locals, None, self.class_name)
        self.locals[node.name] = self.give_up(function) if statement.decorators else function

    def assign(self, target: Node, value: Value) -> None:
        if target.kind == "name":
            name = self.mangled(target.name)
            if isinstance(value, Measured) or (_SYMBOL.fullmatch(name) and not sizes.is_symbolic(value)):
                source, text = value, self.statement.text
                value = self.new_symbol(name, source, "size" in text or "stride" in text)
                if isinstance(source, Tensor):
                    self.builder.add(Bind, Site(self.statement), str(value), source)
            elif isinstance(value, Launcher):
                self.launcher_names.add(name)
            self.locals[name], self._last_assigned = value, name
        elif target.kind == "tuple":
            starred = any(each.kind == "star" for each in target.args)
            for at, each in enumerate(target.args):
                if starred:
                    self.assign(each.args[0] if each.kind == "star" else each, self.unknown(value))
                else:
                    self.assign(
                        each, self.input(each.name) if isinstance(value, Inputs) else self.item(each, value, at)
                    )
        else:
            base, key = (*map(self.evaluate, target.args), None, None)[:2]
            if isinstance(base, list) and isinstance(key, int) and -len(base) <= key < len(base):
                base[key] = value
            elif isinstance(base, dict) and isinstance(key, str | int):
                base.update({key: value})
            else:
                self.give_up(base, value)

    def _delete(self, target: Node) -> None:
        if target.kind != "name":
            self.give_up(*map(self.evaluate, target.args[:1]))
            return
        old, heir = self.look_up(target), self.locals.get(self._last_assigned)
        self.locals[self.mangled(target.name)] = Deleted(self.site(target))
        if not isinstance(old, Tensor):
            return
        # A formatter leaves the comment on the `del`.
        if isinstance(heir, Tensor) and heir.storage is old.storage and "# reuse" in self._last_line():
            self.locals[self._last_assigned] = self.builder.reuse(Site(self.statement), old, heir)
        else:
            self.builder.add(Free, self.site(target), old)

    def _last_line(self) -> str:
        """With its comment."""
        return self._lines[self.statement.line + self.statement.text.count("\n") - 1]

    def _run_with(self, node: Node, statement: Statement) -> None:
        builder, outer, has_stream = self.builder, self.builder.scope, False
        for item in node.args:
            if item.kind == "call" and (found := _GUARD.fullmatch(item.args[0].dotted())) and len(item.args) == 2:
                index = self.evaluate(item.args[1])
                device = Device(found[1], index if isinstance(index, int) else None)
                is_set = bool(outer.guard and outer.guard.sets_device and outer.guard.device == device)
                builder.scope = builder.scope._replace(guard=DeviceGuard(device, self.site(item), is_set))
            elif isinstance(value := self.evaluate(item), Queue):
                builder.scope, has_stream = builder.scope._replace(queue=value.key), True
        self.locals.update(dict.fromkeys(re.findall(r" as (\w+)", statement.text), Tensor()))
        try:
            self.run_block(statement.body)
        finally:
            builder.scope = builder.scope._replace(
                guard=outer.guard, queue=(outer if has_stream else builder.scope).queue
            )
