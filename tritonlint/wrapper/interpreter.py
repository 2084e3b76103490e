"""Runs a wrapper's statements: the module's top level, then `call` on the benchmark's example inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .. import limits
from ..syntax.kernels import scope_of
from ..syntax.nodes import Node
from ..syntax.outline import KERNEL_STRING, Site, Statement, branches
from ..syntax.parse import Unparsable
from . import arithmetic, sizes
from .expressions import Deleted, Expressions, Function, same_value
from .facts import Symbol
from .values import Device, Guard, Kernel, Named, Tensor, Trace

_ALIAS = re.compile(r"(\w+) = (torch\.[\w.]+)")
_ASSIGNMENT = re.compile(r"(\w+) = ")
_SYMBOL = re.compile(r"[su]\d+")
_SYMBOL_BINDING = re.compile(r"([su]\d+) = (\w+)")
_GUARD = re.compile(r"torch\.(\w+)\.(?:_DeviceGuard|device)")
_BENCHMARKS = ("get_args", "benchmark_compiled_module")
_LARGEST_SIZE = 2**63 - 1
_INPUTS = object()


class _Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


def entry_point(block: list[Statement]) -> Statement | None:
    """The wrapper's `call`. A kernel's own benchmark has one too, which is not a wrapper's."""
    methods = [each for top in block if top.word == "class" and top.name == "Runner" for each in top.body]
    entry = next((each for each in (*methods, *block) if each.word == "def" and each.name == "call"), None)
    return None if entry is None or any(".run(*args" in each.text for each in entry.walk()) else entry


def interpret(block: list[Statement], entry: Statement, kernels: Iterable[Kernel], damaged: bool) -> Trace:
    interpreter = _Interpreter(block, entry)
    interpreter.damaged = damaged
    try:
        interpreter.run_module(block, kernels)
    except (limits.LimitExceeded, Unparsable) as error:
        interpreter.trace.unread.append((interpreter.statement.line, f"the rest of the wrapper: {error}"))
    return interpreter.trace


class _Interpreter(Expressions):
    def __init__(self, block: list[Statement], entry: Statement) -> None:
        super().__init__()
        self.entry = entry
        self.depth = 0
        self.steps = limits.Steps(sum(1 for top in block if top.word != KERNEL_STRING for _ in top.walk()))
        benchmarks = [top for top in block if top.name in _BENCHMARKS or top.text.startswith("if __name__")]
        assignments = ((_ASSIGNMENT.match(each.text), each) for top in benchmarks for each in top.body)
        self.examples = {found[1]: each for found, each in assignments if found}
        bindings = (_SYMBOL_BINDING.fullmatch(each.text) for each in entry.walk())
        self.symbol_names = {found[2]: found[1] for found in reversed(list(bindings)) if found}

    def run_module(self, block: list[Statement], kernels: Iterable[Kernel]) -> None:
        scope = scope_of(block, False)
        self.globals.update({name: Named(name) for name in scope.imported})
        self.globals.update({top.text: Tensor() for top in block if top.word == KERNEL_STRING})
        self.globals.update({top.name: Function(top, {}) for top in block if top.word == "def"})
        self.globals.update({kernel.text.name: kernel for kernel in kernels})
        for top in block:
            if alias := _ALIAS.fullmatch(top.text):
                self.globals[alias[1]] = Named(alias[2] if ".ops.aten" in alias[2] else alias[1])
            elif assignment := _ASSIGNMENT.match(top.text):
                self.define_global(assignment[1], top)
        self.trace.name_faults.clear()
        # A name can be called undefined only if the module's head is there, and nothing hides definitions.
        hidden = "_star_" in scope.imported or any(top.word in ("try", "for", "with") for top in block)
        self.has_imports = {"torch", "AsyncCompile"} <= scope.imported and not hidden
        params = [param.value for param in self.entry.nodes[0].args]
        given = {"self": self.globals.get("runner"), "args": _INPUTS}
        self.call_function(Function(self.entry, {}), [given[p] if p in given else self.input(p) for p in params])

    def define_global(self, name: str, top: Statement) -> None:
        self.statement = top
        if top.text.endswith(" = None"):
            self.globals[name] = self.input(name)
            if isinstance(constant := self.globals[name], Tensor):
                constant.storage.from_example = False
        elif "async_compile" in top.text and ".multi_kernel(" not in top.text:
            self.globals[name] = Named(name)
        elif top.text.startswith("runner = Runner("):
            options = top.nodes[0].args[-1].args[1:]
            self.globals[name] = {each.value: self.evaluate(each.args[0]) for each in options if each.kind == "keyword"}
        else:
            self.run_block([top])

    def input(self, name: str) -> Any:
        example: Any = Tensor()
        if name in self.examples:
            outer, self.statement = self.statement, self.examples[name]
            faults = len(self.trace.name_faults)
            try:
                example = self.evaluate(self.statement.nodes[0].args[-1])
            except Unparsable:
                self.trace.unread.append((self.statement.line, f"the example for {name}"))
            self.statement = outer
            del self.trace.name_faults[faults:]
        if isinstance(example, Tensor) and name not in self.symbol_names:
            self.trace.storages.append(example.storage)
            return example
        if isinstance(example, Tensor) or type(example) is int:
            symbol = self.symbol_names.get(name, name)
            if symbol in self.trace.symbols or (symbol != name and not _SYMBOL.fullmatch(symbol)):
                symbol = name
            if symbol[0] != "u":
                self.trace.integer_inputs.append(symbol)
            return self.new_symbol(symbol, example, False)
        return Tensor()

    def new_symbol(self, name: str, example: Any, is_length: bool) -> Any:
        known = type(example) is int and name[0] != "u"
        low = 0 if is_length or (known and example >= 0) or (not known and name[0] == "s") else -_LARGEST_SIZE - 1
        while name in self.trace.symbols:
            name += "'"
        self.trace.symbols[name] = Symbol(name, example if known else None, low, _LARGEST_SIZE)
        return sizes.symbol(name)

    def call_function(self, function: Function, args: list[Any]) -> Any:
        if self.depth >= limits.CALL_DEPTH:
            raise limits.LimitExceeded(f"calls are nested more than {limits.CALL_DEPTH} deep")
        saved = self.locals, self.statement
        params = [param.value for param in function.definition.nodes[0].args]
        self.locals = {
            **function.enclosing,
            **{p: args[at] if at < len(args) else Tensor() for at, p in enumerate(params)},
        }
        self.steps.take()
        self.depth += 1
        try:
            self.run_block(function.definition.body)
        except _Return as done:
            return done.value
        finally:
            self.depth -= 1
            self.locals = saved[0]
            self.statement = saved[1] if self.depth else self.statement
        return None

    def run_block(self, block: list[Statement]) -> None:
        for at, statement in enumerate(block):
            self.steps.take()
            self.statement = statement
            try:
                if statement.word == "if":
                    self.run_branches(branches(block, at))
                elif statement.word in ("try", "finally"):
                    self.run_block(statement.body)
                elif statement.word not in ("elif", "else", "except", "class", KERNEL_STRING):
                    for node in statement.nodes:
                        self.run(node, statement)
            except Unparsable as error:
                self.trace.unread.append((self.statement.line, f"a statement of the wrapper: {error}"))
                self.damaged = True
                if assignment := _ASSIGNMENT.match(statement.text):
                    self.locals[assignment[1]] = Tensor()

    def run(self, node: Node, statement: Statement) -> None:
        kind, args = node.kind, node.args
        if kind == "assign":
            value = self.evaluate(args[-1])
            for target in args[:-1]:
                self.assign(target, value)
        elif kind == "expr":
            self.evaluate(args[0])
        elif kind == "del":
            for target in args[0].args if args[0].kind == "tuple" else args:
                if target.kind == "name":
                    self.look_up(target)
                    self.locals[target.value] = Deleted(self.site(target))
        elif kind == "return":
            raise _Return(self.evaluate(args[0]))
        elif kind == "with":
            self.run_with(node, statement)
        elif kind == "def":
            self.locals[node.value] = Function(statement, self.locals if self.locals is not self.globals else {})
        elif kind in ("while", "for"):
            self.run_loop(node, statement)
        elif kind == "import":
            self.locals.update(
                {each.dotted().partition(".")[0]: Named(each.dotted().partition(".")[0]) for each in args}
            )
        elif kind in ("augmented", "annotated"):
            self.assign(args[0], self.evaluate(args[-1]) if kind == "annotated" else Tensor())

    def assign(self, target: Node, value: Any) -> None:
        if target.kind == "name":
            name = target.value
            if _SYMBOL.fullmatch(name) and not sizes.is_symbolic(value):
                value = self.new_symbol(name, value, "size" in self.statement.text or "stride" in self.statement.text)
            self.locals[name] = value
        elif target.kind == "tuple":
            for at, each in enumerate(target.args):
                if value is _INPUTS:
                    self.assign(each, self.input(str(each.value)))
                else:
                    self.assign(each, value[at] if isinstance(value, list | tuple) and at < len(value) else Tensor())
        elif target.kind == "index":
            base, key = map(self.evaluate, target.args)
            if isinstance(base, list) and key in range(len(base)):
                base[key] = value

    def run_with(self, node: Node, statement: Statement) -> None:
        outer = self.guard
        for item in node.args:
            if item.kind == "call" and (guard := _GUARD.fullmatch(item.args[0].dotted())) and len(item.args) == 2:
                index = self.evaluate(item.args[1])
                device = Device(guard[1], index if isinstance(index, int) else None)
                self.guard = Guard(
                    device, self.site(item), bool(outer and outer.sets_device and outer.device == device)
                )
        for name in re.findall(r" as (\w+)", statement.text):
            self.locals[name] = Tensor()
        try:
            self.run_block(statement.body)
        finally:
            self.guard = outer

    def run_loop(self, node: Node, statement: Statement) -> None:
        """Once is enough: a graph's loop carries tensors of fixed layouts. Numbers that it changes are forgotten."""
        self.evaluate(node.args[-1])
        if node.kind == "for":
            self.assign(node.args[0], Tensor())
        for each in statement.walk():
            if (changed := re.match(r"(\w+) [-+*]?= ", each.text)) and isinstance(self.locals.get(changed[1]), int):
                self.locals[changed[1]] = Tensor()
        self.run_block(statement.body)

    def run_side(self, chain: list[Statement], taken: bool) -> None:
        if taken:
            self.run_block(chain[0].body)
        elif chain[1:]:
            self.run_branches(chain[1:])

    def run_branches(self, chain: list[Statement]) -> None:
        head = self.statement = chain[0]
        test = self.evaluate(head.nodes[0].args[0]) if head.word != "else" else True
        if isinstance(test, int):
            self.run_side(chain, bool(test))
            return
        opposite = arithmetic.unary("not", test)
        if len(chain) == 1 and head.body and head.body[0].word == "raise":
            self.conditions += () if opposite is None else (opposite,)
            return
        before, conditions, outcomes, returned = self.locals, self.conditions, [], None
        for taken, holds in ((True, test), (False, opposite)):
            self.locals = {name: list(value) if type(value) is list else value for name, value in before.items()}
            self.conditions = (*conditions, holds) if sizes.is_symbolic(holds) else conditions
            try:
                self.run_side(chain, taken)
                outcomes.append(self.locals)
            except _Return as done:
                returned = done
        self.locals, self.conditions = before, conditions
        if not outcomes and returned:
            raise _Return(Tensor())
        for name in {**outcomes[0], **outcomes[-1]}:
            sides = [each[name] for each in outcomes if name in each]
            before[name] = _merged(sides[0], sides[-1], Site(head))


def _merged(a: Any, b: Any, site: Site) -> Any:
    if same_value(a, b) or isinstance(b, Deleted):
        return a
    if isinstance(a, Deleted):
        return b
    if isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        return [_merged(x, y, site) for x, y in zip(a, b, strict=True)]
    merged = Tensor()
    if isinstance(a, Tensor) and isinstance(b, Tensor) and a.shape and (a.shape, a.strides) == (b.shape, b.strides):
        merged.dtype = merged.storage.unit = a.dtype if a.dtype is b.dtype else None
        merged.declare(a.shape, a.strides, site)
    return merged
