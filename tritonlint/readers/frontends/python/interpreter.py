"""Runs a wrapper: the module's top level, then `call` on the benchmark's example inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input, Opaque, Return, UnboundName
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.language.text import scope_of
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.core.syntax.tokens import running_code
from tritonlint.places import Site
from tritonlint.readers.frontends.python.control import Leaves
from tritonlint.readers.frontends.python.statements import Statements
from tritonlint.readers.frontends.python.values import Closure, Imported, Inputs, Launcher, Value
from tritonlint.readers.inductor.guards import read_guards
from tritonlint.readers.inductor.kernels import GeneratedKernel

_ALIAS = re.compile(r"(\w+) = \(?\s*(torch\.[\w.]+)\s*\)?")
_OPERATORS = re.compile(r"torch\.ops\.(?:aten\..*|\w+)")
_ASSIGNMENT = re.compile(r"(\w+) = ")
_SYMBOL_BINDING = re.compile(r"([su]\d+) = (\w+)")
_BENCHMARKS = ("get_args", "benchmark_compiled_module")
_CALLEE = re.compile(r"(\.run)\s*\(|(?<![\w.])(\w+)\s*[(\[]")
_NOT_GENERATED = "which Inductor did not generate; `tritonlint run` records such launches"


def entry_point(block: list[Statement]) -> Statement | None:
    """The wrapper's `call`. A kernel's own benchmark has one too, which is not a wrapper's."""
    methods = [each for top in block if top.word == "class" and top.name == "Runner" for each in top.body]
    entry = next((each for each in (*methods, *block) if each.word == "def" and each.name == "call"), None)
    in_benchmark = entry is not None and entry in block and any(top.name == "benchmark_all_configs" for top in block)
    is_kernels = entry is not None and any(".run(*args" in each.text for each in entry.walk())
    return None if is_kernels and (in_benchmark or not any(top.word == KERNEL_STRING for top in block)) else entry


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
        interpreter.run_module(list(kernels))
        interpreter.count_launches_not_reached()
    except (limits.LimitExceeded, Unparsable) as error:
        interpreter.skip(f"the rest of the wrapper: {error}")
    graph = interpreter.builder.graph
    inputs = [graph.symbols[name] for each in graph.all(Input) if (name := sizes.name_of(each.value))]
    unbound = {each.name for each in inputs} - set(interpreter.symbol_names.values())
    graph.guards = [each for expression in guards for each in read_guards(expression, inputs, unbound)]
    return graph


def _is_benchmark(top: Statement) -> bool:
    return top.name in _BENCHMARKS or top.text.startswith("if __name__")


class _WrapperInterpreter(Statements):
    def __init__(self, lines: list[str], block: list[Statement], entry: Statement, damaged: bool) -> None:
        super().__init__(lines, sum(1 for top in block if top.word != KERNEL_STRING for _ in top.walk()), damaged)
        self._block, self._entry, self._scope = block, entry, scope_of(block, False)
        assignments = (
            (_ASSIGNMENT.match(each.text), each) for top in filter(_is_benchmark, block) for each in top.body
        )
        self._examples = {found[1]: each for found, each in assignments if found}
        self._in_example = 0
        bindings = (_SYMBOL_BINDING.fullmatch(each.text) for each in entry.walk())
        self.symbol_names = {found[2]: found[1] for found in reversed(list(bindings)) if found}

    def run_module(self, kernels: list[GeneratedKernel]) -> None:
        block, scope, graph = self._block, self._scope, self.builder.graph
        self.globals.update({name: Imported(name) for name in scope.imported})
        self.globals.update({top.name: Closure(top, self.globals) for top in block if top.word == "def"})
        self.globals.update({name: Launcher(name, unread_because=_NOT_GENERATED) for name in scope.functions})
        self.globals.update({top.text: Launcher(top.text) for top in block if top.word == KERNEL_STRING})
        self.globals.update({each.kernel.name: Launcher(each.kernel.name, (each,)) for each in kernels})
        for top in block:
            if alias := _ALIAS.fullmatch(top.text):
                self.globals[alias[1]] = Imported(alias[2] if _OPERATORS.fullmatch(alias[2]) else alias[1])
            elif assignment := _ASSIGNMENT.match(top.text):
                self._define_global(assignment[1], top)
        graph.events = [each for each in graph.events if not isinstance(each, UnboundName)]
        for kernel in kernels:
            for name, site in kernel.undefined_names():
                self.builder.add(UnboundName, site, name, None)
        # A name can be called undefined only if the module's head is there, and nothing hides definitions.
        hidden = "_star_" in scope.imported or any(top.word in ("try", "for", "with") for top in block)
        self.has_imports = {"torch", "AsyncCompile"} <= scope.imported and not hidden
        self.statement = self._entry
        given = {"self": self.globals.get("runner"), "args": Inputs()}
        args = [given[each.name] if each.name in given else self.input(each.name) for each in self._entry.nodes[0].args]
        result = self.call_function(
            Closure(self._entry, self.globals, None, "" if self._entry in block else "Runner"), args, {}
        )
        self.builder.add(Return, Site(self.statement), result if isinstance(result, list | tuple) else [result])

    def _define_global(self, name: str, top: Statement) -> None:
        self.statement = top
        if top.text.endswith(" = None"):
            self.globals[name] = self.input(name, is_constant=True)
        elif "async_compile" in top.text and "multi_kernel(" not in top.text:
            self.globals[name] = Imported(f"cpu_kernel.{name}" if "async_compile.cpp" in top.text else name)
        elif top.text.startswith("runner = Runner("):
            options = top.nodes[0].args[-1].args[1:]
            self.globals[name] = {each.name: self.evaluate(each.args[0]) for each in options if each.kind == "keyword"}
        elif " = runner." not in top.text:
            with suppress(Leaves):
                self.run_block([top])

    def input(self, name: str, is_constant: bool = False) -> Value:
        example = self._example(name)
        value: Tensor | sizes.Size = Tensor()
        if isinstance(example, Tensor) and name not in self.symbol_names:
            value = example
            if example.storage.from_example and example.shape is not None and example.strides is not None:
                # An example that views a larger storage stands for the view alone.
                reach = sizes.reach(example.shape, example.strides)
                example.storage.stretched, example.storage.extent = reach != example.storage.extent, reach
            value.storage.from_example &= not is_constant
        elif isinstance(example, Tensor) or type(example) is int:
            symbol = self.symbol_names.get(name, name)
            value = self.new_symbol(name if symbol in self.builder.graph.symbols else symbol, example, False)
        self.builder.add(Input, Site(self.statement), name, value, is_constant)
        return value

    def look_up(self, node: Node) -> Value:
        """The benchmark has names of its own. Each example is made anew, since it does not say where views start."""
        return self._example(node.name) if self._in_example and node.name in self._examples else super().look_up(node)

    def _example(self, name: str) -> Value:
        if name not in self._examples or self._in_example > 1:
            return Tensor()
        saved, checkpoint = (self.statement, self.damaged), self.builder.checkpoint()
        self.statement, self.damaged = self._examples[name], True
        self._in_example += 1
        try:
            return self.evaluate(self.statement.nodes[0].args[-1])
        except Unparsable:
            self.skip(f"the example for {name}")
            return Tensor()
        finally:
            self.builder.take_back(checkpoint, self.builder.checkpoint(), keep=Opaque)
            self.statement, self.damaged = saved
            self._in_example -= 1

    def count_launches_not_reached(self) -> None:
        """Holds the launches against the text: whatever may be one, and was neither run nor ruled out, is a skip."""
        launchers = self.launcher_names | {name for name, value in self.globals.items() if isinstance(value, Launcher)}
        skipped = {each.site.statement for each in self.builder.graph.all(Opaque)}
        for statement in self._host_statements():
            self.statement, code = statement, running_code(statement.text)
            if statement in self.launch_calls:
                spelled = sum(bool(run) or name in launchers for run, name in _CALLEE.findall(code))
                lost = spelled > len(self.launch_calls[statement])
            elif statement in self.ruled_out:
                lost = False
            else:
                lost = ".run(" in code or (not launchers.isdisjoint(re.findall(r"\w+", code)) and "(" in code)
            if lost and statement not in skipped:
                self.skip("a launch in code that is not followed")

    def _host_statements(self) -> Iterator[Statement]:
        for top in self._block:
            if top.word != KERNEL_STRING and not _is_benchmark(top) and top.name not in self._scope.functions:
                yield from (part for each in top.walk() for part in (*each.decorators, each))
