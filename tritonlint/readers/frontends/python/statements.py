"""Runs a Python wrapper's statements and functions."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import DeviceGuard
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement, branches
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.core.syntax.tokens import running_code, without_strings
from tritonlint.places import Site
from tritonlint.readers.frontends.python.expressions import Expressions
from tritonlint.readers.frontends.python.state import Frame, PythonState
from tritonlint.readers.frontends.python.values import Closure, Imported, Names, Queue, Value
from tritonlint.readers.frontends.wrapper.flow import Condition, Deleted, PathEnds
from tritonlint.readers.inductor import arithmetic
from tritonlint.results import counted

_DEVICE_GUARD = re.compile(r"torch\.(\w+)\.(?:_DeviceGuard|device)")
_HANDED_ON = re.compile(r"# (reuse|alloc)\b")
_WORD = re.compile(r"[A-Za-z_]\w*")
_AS_NAME = re.compile(r" as (\w+)")


class Statements:
    def __init__(self, state: PythonState, lines: list[str]) -> None:
        self._state, self._reading, self._lines = state, state.reading, lines
        self.expressions = Expressions(state, self.call_function)
        self._evaluate = self.expressions.evaluate

    def call_function(self, function: Closure, args: list[Value], keywords: Names) -> Value:
        with self._reading.at(function.definition):
            return self.run_function(function, args, keywords)

    def run_function(self, function: Closure, args: list[Value], keywords: Names) -> Value:
        """Runs a function, and leaves the reading at the last statement that ran."""
        state = self._state
        if state.frame.depth >= limits.CALL_DEPTH:
            raise limits.LimitExceeded(f"calls are nested more than {limits.CALL_DEPTH} deep")
        self._reading.steps.take()
        names = {} if function.enclosing is state.globals else dict(function.enclosing)
        frame = Frame(names, function.class_name, state.frame.depth + 1)
        with state.entered(frame):
            if function.expression:
                self._bind_parameters(function.expression.args[:-1], list(args), dict(keywords))
                return self._evaluate(function.expression.args[-1])
            misfit = self._bind_parameters(function.definition.nodes[0].args, list(args), dict(keywords))
            if misfit:
                state.miscount(f"`{function.definition.name}` cannot be called: {misfit}")
            with suppress(PathEnds):
                self.run_block(function.definition.body)
                frame.returned.append(None)
            merged: Value = state.flow.merged(frame.returned or [Tensor()], Site(function.definition))
            state.drop(list(frame.names.values()), self._reading.site())
            return merged

    def _bind_parameters(self, parameters: tuple[Node, ...], args: list[Value], keywords: Names) -> str:
        """Returns what is wrong with the arguments, for which Python raises, or "" if they fit."""
        names, missing = self._state.frame.names, []
        for parameter in parameters:
            if parameter.kind == "varargs":
                names[parameter.name], args = tuple(args), []
            elif parameter.kind == "varkeywords":
                names[parameter.name] = {name: keywords[name] for name in keywords}
            elif args:
                names[parameter.name] = args.pop(0)
            elif parameter.name in keywords:
                names[parameter.name] = keywords.pop(parameter.name)
            else:  # the default was computed when the function was defined, so only a literal is known
                default = parameter.args[1]
                if default.kind == "absent":
                    missing.append(parameter.name)
                names[parameter.name] = self._evaluate(default) if default.kind == "const" else Tensor()
        if missing:
            return f"it is given no value for `{missing[0]}`"
        return f"it is given {counted(len(args), 'argument')} too many" if args else ""

    def run_block(self, block: list[Statement]) -> None:
        """Raises PathEnds if the path does not reach the block's end."""
        position = 0
        while position < len(block):
            statement = self._reading.statement = block[position]
            chain = branches(block, position) if statement.word == "if" else [statement]
            position += len(chain)
            next_word = block[position].word if position < len(block) else ""
            self._reading.steps.take()
            self._state.census.note_run(statement)
            try:
                if "{" in statement.text:
                    self._check_format_strings(statement.text)
                self._run_statement(chain, next_word)
            except Unparsable as error:
                self._give_up_on(statement, f"a statement of the wrapper: {error}")
            except PathEnds:
                goes_on_in_a_handler = statement.word in ("try", "except") and next_word in ("except", "finally")
                if not goes_on_in_a_handler:
                    self._state.census.rule_out(block[position:])
                    raise

    def _run_statement(self, chain: list[Statement], next_word: str) -> None:
        """`chain` is an `if` with its `elif`s and its `else`, or any other statement alone."""
        state, statement = self._state, chain[0]
        word = statement.word
        if word == "if":
            self._run_if(chain)
        elif word == "try" and next_word == "except":
            state.flow.interruptible(
                Site(statement), [partial(self.run_block, part) for part in _split(statement.body)]
            )
        elif word in ("try", "finally"):
            self.run_block(statement.body)
        elif word in ("else", "elif", "except"):  # an `else` here belongs to a loop or a `try`
            self._bind_as_names(statement)
            state.flow.maybe(Site(statement), partial(self.run_block, statement.body))
        elif word == "class":
            state.frame.names[statement.name] = Imported(statement.name)
        elif word != KERNEL_STRING:
            for node in statement.nodes:
                self._run_node(node, statement)

    def _run_node(self, node: Node, statement: Statement) -> None:
        kind, args, state = node.kind, node.args, self._state
        if kind in ("assign", "annotated"):
            self._run_assignment(node, statement)
        elif kind == "expr":
            self._evaluate(args[0])
        elif kind == "del":
            for target in args[0].args if args[0].kind == "tuple" else args:
                self._delete(target)
        elif kind == "with":
            self._run_with(node, statement)
        elif kind == "def":
            self._define(node, statement)
        elif kind in ("while", "for"):
            self._run_loop(node, statement)
        elif kind == "import":
            packages = (module.dotted().partition(".")[0] for module in args)
            state.frame.names.update({package: Imported(package) for package in packages if package})
        elif kind == "augmented":
            self._run_augmented(node)
        elif kind == "assert":
            test = self._evaluate(args[0])
            state.builder.require(test if sizes.is_symbolic(test) else None)
        elif kind in ("break", "continue"):
            state.flow.jump()
        elif kind in ("return", "raise"):
            if kind == "return":
                state.frame.returned.append(self._evaluate(args[0]))
            raise PathEnds
        elif kind != "pass":
            raise Unparsable("it is of a kind that is not modelled")

    def _give_up_on(self, statement: Statement, what: str) -> None:
        """Gives up on all that a statement may touch, and makes all that it may bind unknown."""
        state, texts = self._state, [inner.text for inner in statement.walk()]
        self._reading.is_damaged = True
        unknown = state.give_up(what, *state.values_of(_WORD.findall(" ".join(texts))), is_confined=False)
        bound = _WORD.findall(" ".join(text.partition("=")[0] for text in texts if "=" in text))
        state.frame.names.update({name: unknown for name in bound if not isinstance(state.globals.get(name), Imported)})

    def _check_format_strings(self, text: str) -> None:
        """An f-string is parsed as plain text, so a call in one of its fields is given up on."""
        with_fields = running_code(text)
        if with_fields.count("(") > without_strings(text).count("("):
            self._state.give_up("a call inside an f-string", *self._state.values_of(_WORD.findall(with_fields)))

    def _run_if(self, chain: list[Statement]) -> None:
        state, (head, *rest) = self._state, chain
        self._reading.statement = head
        state.census.note_run(head)
        test = True if head.word == "else" else self._evaluate(head.nodes[0].args[0])
        first = partial(self.run_block, head.body)
        second = partial(self._run_if, rest) if rest else None
        if isinstance(test, int):
            state.census.rule_out(rest if test else head.body)
            if taken := first if test else second:
                taken()
            return
        fails = arithmetic.unary("not", test)
        if not rest and head.body and head.body[0].word == "raise":  # a check of a size
            state.builder.require(fails)
            return
        equals = self.expressions.equalities.get(test) if isinstance(test, Tensor) else None
        state.flow.branch(
            Site(head), Condition(test, test if sizes.is_size(test) else None, fails, equals), first, second
        )

    def _run_loop(self, node: Node, statement: Statement) -> None:
        state, site = self._state, Site(statement)
        items = self._evaluate(node.args[-1])
        if node.kind == "for" and isinstance(items, list | tuple) and not items:
            state.census.rule_out(statement.body)
            return

        def one_round() -> None:
            self._reading.statement = statement
            if node.kind == "while":
                self._evaluate(node.args[0])  # each round runs the test again
            elif isinstance(items, list | tuple) and items:
                self.expressions.assign(node.args[0], state.flow.merged(items, site))
            else:
                self.expressions.assign(node.args[0], state.unknown(items))
            self.run_block(statement.body)

        state.flow.loop(site, one_round)

    def _run_assignment(self, node: Node, statement: Statement) -> None:
        if node.args[-1].kind == "absent":  # `x: int`
            return
        value = self._evaluate(node.args[-1])
        # A memory planner hands a place on without deleting the old name.
        if isinstance(value, Tensor) and _HANDED_ON.search(self._last_line()) and len(statement.nodes) == 1:
            value = self._state.builder.reuse(Site(statement), value, value)
        for target in node.args[:-1] if node.kind == "assign" else node.args[:1]:
            self.expressions.assign(target, value)

    def _run_augmented(self, node: Node) -> None:
        old, operand = self._evaluate(node.args[0]), self._evaluate(node.args[1])
        if sizes.is_size(old):
            new = self.expressions.binary(node.name, old, operand)
        else:
            new = self._state.give_up(f"`{node.name}=` on a value that is no size", old, operand)
        self.expressions.assign(node.args[0], new)

    def _define(self, node: Node, statement: Statement) -> None:
        state = self._state
        for parameter in node.args:
            self._evaluate(parameter.args[1])  # the default, for what it may change
        function = Closure(statement, state.frame.names, None, state.frame.class_name)
        state.frame.names[node.name] = state.unknown(function) if statement.decorators else function

    def _delete(self, target: Node) -> None:
        state = self._state
        if target.kind != "name":
            state.give_up("the deletion of an item or an attribute", *map(self._evaluate, target.args[:1]))
            return
        heir_name = self.expressions.last_assigned
        old, heir = state.look_up(target), state.frame.names.get(heir_name)
        state.bind(target.name, Deleted(self._reading.site(target)))
        # In `buf1 = buf0; del buf0  # reuse`, a formatter leaves the comment on the `del`.
        if (
            isinstance(old, Tensor)
            and isinstance(heir, Tensor)
            and heir.storage is old.storage
            and "# reuse" in self._last_line()
        ):
            state.frame.names[heir_name] = state.builder.reuse(self._reading.site(), old, heir)
        else:
            state.drop(old, self._reading.site(target))

    def _last_line(self) -> str:
        """Returns the running statement's last line, with its comment."""
        statement = self._reading.statement
        return self._lines[statement.line + statement.text.count("\n") - 1]

    def _run_with(self, node: Node, statement: Statement) -> None:
        builder = self._state.builder
        outer, has_stream = builder.scope, False
        for item in node.args:
            if (
                item.kind == "call"
                and (guard := _DEVICE_GUARD.fullmatch(item.args[0].dotted()))
                and len(item.args) == 2
            ):
                index = self._evaluate(item.args[1])
                device = Device(guard[1], index if isinstance(index, int) else None)
                is_set = bool(outer.guard and outer.guard.sets_device and outer.guard.device == device)
                builder.scope = builder.scope._replace(guard=DeviceGuard(device, self._reading.site(item), is_set))
            elif isinstance(value := self._evaluate(item), Queue):
                builder.scope, has_stream = builder.scope._replace(queue=value.key), True
        self._bind_as_names(statement)
        try:
            self.run_block(statement.body)
        finally:
            queue = outer.queue if has_stream else builder.scope.queue
            builder.scope = builder.scope._replace(guard=outer.guard, queue=queue)

    def _bind_as_names(self, statement: Statement) -> None:
        self._state.frame.names.update(dict.fromkeys(_AS_NAME.findall(statement.text), Tensor()))


def _split(block: list[Statement]) -> list[list[Statement]]:
    """Splits a block into its statements, keeping each with the `else` or the handlers that belong to it."""
    parts: list[list[Statement]] = []
    for statement in block:
        if parts and statement.word in ("elif", "else", "except", "finally"):
            parts[-1].append(statement)
        else:
            parts.append([statement])
    return parts
