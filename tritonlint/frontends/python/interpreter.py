"""Runs a wrapper's statements: the module's top level, then `call` on the benchmark's example inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ... import limits
from ...graph import sizes
from ...graph.builder import LARGEST_SIZE
from ...graph.events import DeviceGuard, Free, Input, Return, UnboundName
from ...graph.graph import Graph
from ...graph.memory import Device, Tensor
from ...inductor import arithmetic
from ...inductor.guards import read_guards
from ...inductor.kernels import GeneratedKernel
from ...kernel.text import scope_of
from ...places import Site
from ...syntax.nodes import Node
from ...syntax.outline import KERNEL_STRING, Statement, branches
from ...syntax.parse import Unparsable
from .expressions import WrapperExpressions
from .values import Closure, Deleted, Imported, Inputs, Value, same_value

_ALIAS = re.compile(r"(\w+) = (torch\.[\w.]+)")
_ASSIGNMENT = re.compile(r"(\w+) = ")
_SYMBOL = re.compile(r"[su]\d+")
_SYMBOL_BINDING = re.compile(r"([su]\d+) = (\w+)")
_GUARD = re.compile(r"torch\.(\w+)\.(?:_DeviceGuard|device)")
_BENCHMARKS = ("get_args", "benchmark_compiled_module")


class _Return(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


def entry_point(block: list[Statement]) -> Statement | None:
    """The wrapper's `call`. A kernel's own benchmark has one too, which is not a wrapper's."""
    methods = [each for top in block if top.word == "class" and top.name == "Runner" for each in top.body]
    entry = next((each for each in (*methods, *block) if each.word == "def" and each.name == "call"), None)
    return None if entry is None or any(".run(*args" in each.text for each in entry.walk()) else entry


def interpret(
    lines: list[str],
    block: list[Statement],
    entry: Statement,
    kernels: Iterable[GeneratedKernel],
    guards: Sequence[str | None],
    damaged: bool,
) -> Graph:
    interpreter = _WrapperInterpreter(lines, block, entry, damaged)
    try:
        interpreter.run_module(block, kernels)
    except (limits.LimitExceeded, Unparsable) as error:
        interpreter.skip(f"the rest of the wrapper: {error}")
    graph = interpreter.builder.graph
    inputs = (sizes.name_of(each.value) for each in graph.all(Input))
    backed = [graph.symbols[name] for name in inputs if name and name[0] != "u"]
    graph.guards = [read_guards(expression, backed) for expression in guards]
    return graph


class _WrapperInterpreter(WrapperExpressions):
    def __init__(self, lines: list[str], block: list[Statement], entry: Statement, damaged: bool) -> None:
        super().__init__(damaged)
        self.lines = lines
        self.last_assigned = ""
        self.entry = entry
        self.depth = 0
        self.steps = limits.Steps(sum(1 for top in block if top.word != KERNEL_STRING for _ in top.walk()))
        benchmarks = [top for top in block if top.name in _BENCHMARKS or top.text.startswith("if __name__")]
        assignments = ((_ASSIGNMENT.match(each.text), each) for top in benchmarks for each in top.body)
        self.examples = {found[1]: each for found, each in assignments if found}
        bindings = (_SYMBOL_BINDING.fullmatch(each.text) for each in entry.walk())
        self.symbol_names = {found[2]: found[1] for found in reversed(list(bindings)) if found}

    def run_module(self, block: list[Statement], kernels: Iterable[GeneratedKernel]) -> None:
        scope = scope_of(block, False)
        self.globals.update({name: Imported(name) for name in scope.imported})
        self.globals.update({top.text: Tensor() for top in block if top.word == KERNEL_STRING})
        self.globals.update({top.name: Closure(top, {}) for top in block if top.word == "def"})
        self.globals.update({each.kernel.name: each for each in kernels})
        for top in block:
            if alias := _ALIAS.fullmatch(top.text):
                self.globals[alias[1]] = Imported(alias[2] if ".ops.aten" in alias[2] else alias[1])
            elif assignment := _ASSIGNMENT.match(top.text):
                self.define_global(assignment[1], top)
        graph = self.builder.graph
        graph.events = [each for each in graph.events if not isinstance(each, UnboundName)]
        # A name can be called undefined only if the module's head is there, and nothing hides definitions.
        hidden = "_star_" in scope.imported or any(top.word in ("try", "for", "with") for top in block)
        self.has_imports = {"torch", "AsyncCompile"} <= scope.imported and not hidden
        params = [param.name for param in self.entry.nodes[0].args]
        given = {"self": self.globals.get("runner"), "args": Inputs()}
        args = [given[name] if name in given else self.input(name) for name in params]
        result = self.call_function(Closure(self.entry, {}), args)
        self.builder.add(Return, Site(self.statement), result if isinstance(result, list | tuple) else [result])

    def define_global(self, name: str, top: Statement) -> None:
        self.statement = top
        if top.text.endswith(" = None"):
            self.globals[name] = self.input(name, is_constant=True)
        elif "async_compile" in top.text and ".multi_kernel(" not in top.text:
            self.globals[name] = Imported(name)
        elif top.text.startswith("runner = Runner("):
            options = top.nodes[0].args[-1].args[1:]
            self.globals[name] = {each.value: self.evaluate(each.args[0]) for each in options if each.kind == "keyword"}
        else:
            self.run_block([top])

    def input(self, name: str, is_constant: bool = False) -> Value:
        example = self.example(name)
        value: Tensor | sizes.Size = Tensor()
        if isinstance(example, Tensor) and name not in self.symbol_names:
            value = example
            value.storage.from_example &= not is_constant
        elif isinstance(example, Tensor) or type(example) is int:
            symbol = self.symbol_names.get(name, name)
            value = self.new_symbol(name if symbol in self.builder.graph.symbols else symbol, example, False)
        self.builder.add(Input, Site(self.statement), name, value, is_constant)
        return value

    def example(self, name: str) -> Value:
        if name not in self.examples:
            return Tensor()
        outer, damaged = self.statement, self.damaged
        self.statement, self.damaged = self.examples[name], True  # the benchmark's names are not the wrapper's
        try:
            return self.evaluate(self.statement.nodes[0].args[-1])
        except Unparsable:
            self.skip(f"the example for {name}")
            return Tensor()
        finally:
            self.statement, self.damaged = outer, damaged

    def new_symbol(self, name: str, given: Value, is_length: bool) -> sizes.Symbolic:
        example = given if type(given) is int and name[0] != "u" else None
        natural = is_length or (name[0] == "s" if example is None else example >= 0)
        return self.builder.symbol(name, example, 0 if natural else -LARGEST_SIZE - 1)

    def call_function(self, function: Closure, args: list[Value]) -> Value:
        if self.depth >= limits.CALL_DEPTH:
            raise limits.LimitExceeded(f"calls are nested more than {limits.CALL_DEPTH} deep")
        saved = self.locals, self.statement
        params = [param.name for param in function.definition.nodes[0].args]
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
                self.skip(f"a statement of the wrapper: {error}")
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
                    self.delete(target)
        elif kind == "return":
            raise _Return(self.evaluate(args[0]))
        elif kind == "with":
            self.run_with(node, statement)
        elif kind == "def":
            self.locals[node.value] = Closure(statement, self.locals if self.locals is not self.globals else {})
        elif kind in ("while", "for"):
            self.run_loop(node, statement)
        elif kind == "import":
            self.locals.update(
                {each.dotted().partition(".")[0]: Imported(each.dotted().partition(".")[0]) for each in args}
            )
        elif kind in ("augmented", "annotated"):
            self.assign(args[0], self.evaluate(args[-1]) if kind == "annotated" else Tensor())

    def assign(self, target: Node, value: Value) -> None:
        if target.kind == "name":
            name = target.value
            if _SYMBOL.fullmatch(name) and not sizes.is_symbolic(value):
                value = self.new_symbol(name, value, "size" in self.statement.text or "stride" in self.statement.text)
            self.locals[name], self.last_assigned = value, name
        elif target.kind == "tuple":
            for at, each in enumerate(target.args):
                if isinstance(value, Inputs):
                    self.assign(each, self.input(each.name))
                else:
                    self.assign(each, value[at] if isinstance(value, list | tuple) and at < len(value) else Tensor())
        elif target.kind == "index":
            base, key = map(self.evaluate, target.args)
            if isinstance(base, list) and isinstance(key, int) and key in range(len(base)):
                base[key] = value

    def delete(self, target: Node) -> None:
        old, heir = self.look_up(target), self.locals.get(self.last_assigned)
        self.locals[target.name] = Deleted(self.site(target))
        if not isinstance(old, Tensor):
            return
        last_line = self.lines[self.statement.line + self.statement.text.count("\n") - 1]
        if isinstance(heir, Tensor) and heir.storage is old.storage and "# reuse" in last_line:
            self.locals[self.last_assigned] = self.builder.reuse(Site(self.statement), old, heir)
        else:
            self.builder.add(Free, self.site(target), old)

    def run_with(self, node: Node, statement: Statement) -> None:
        builder, outer = self.builder, self.builder.scope.guard
        for item in node.args:
            if item.kind == "call" and (found := _GUARD.fullmatch(item.args[0].dotted())) and len(item.args) == 2:
                index = self.evaluate(item.args[1])
                device = Device(found[1], index if isinstance(index, int) else None)
                guard = DeviceGuard(
                    device, self.site(item), bool(outer and outer.sets_device and outer.device == device)
                )
                builder.scope = builder.scope._replace(guard=guard)
        for name in re.findall(r" as (\w+)", statement.text):
            self.locals[name] = Tensor()
        try:
            self.run_block(statement.body)
        finally:
            builder.scope = builder.scope._replace(guard=outer)

    def run_loop(self, node: Node, statement: Statement) -> None:
        """Once is enough: a graph's loop carries tensors of fixed layouts. Numbers that it changes are forgotten."""
        self.evaluate(node.args[-1])
        if node.kind == "for":
            self.assign(node.args[0], Tensor())
        for each in statement.walk():
            if (changed := re.match(r"(\w+) [-+*]?= ", each.text)) and isinstance(self.locals.get(changed[1]), int):
                self.locals[changed[1]] = Tensor()
        scope = self.builder.scope
        with self.builder.within(scope._replace(loops=(*scope.loops, Site(statement)))):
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
            self.builder.require(opposite)
            return
        before, scope, outcomes, returned = self.locals, self.builder.scope, [], None
        for taken, holds in ((True, test), (False, opposite)):
            self.locals = {name: list(value) if type(value) is list else value for name, value in before.items()}
            with self.builder.within(scope._replace(branches=(*scope.branches, (Site(head), taken)))):
                self.builder.require(holds if sizes.is_symbolic(holds) else None)
                try:
                    self.run_side(chain, taken)
                    outcomes.append(self.locals)
                except _Return as done:
                    returned = done
        self.locals = before
        if not outcomes and returned:
            raise _Return(Tensor())
        for name in {**outcomes[0], **outcomes[-1]}:
            sides = [each[name] for each in outcomes if name in each]
            before[name] = self.merged(sides[0], sides[-1], Site(head))

    def merged(self, a: Value, b: Value, site: Site) -> Value:
        if same_value(a, b) or isinstance(b, Deleted):
            return a
        if isinstance(a, Deleted):
            return b
        if isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
            return [self.merged(x, y, site) for x, y in zip(a, b, strict=True)]
        merged = Tensor()
        if isinstance(a, Tensor) and isinstance(b, Tensor) and a.shape and (a.shape, a.strides) == (b.shape, b.strides):
            merged.dtype = merged.storage.unit = a.dtype if a.dtype is b.dtype else None
            if a.strides:
                self.builder.declare(site, merged, a.shape, a.strides)
        return merged
