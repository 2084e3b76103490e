"""Runs a Python wrapper: the module's top level, and then `call` on the benchmark's example inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input, Opaque, Return, UnboundName
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.language.text import scope_of
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.readers.frontends.python.state import Frame, PythonState
from tritonlint.readers.frontends.python.statements import Statements
from tritonlint.readers.frontends.python.torch_calls import new_symbol
from tritonlint.readers.frontends.python.values import Closure, Imported, Inputs, Launcher, Value
from tritonlint.readers.frontends.wrapper.flow import PathEnds
from tritonlint.readers.inductor.kernels import GeneratedKernel

_ALIAS = re.compile(r"(\w+) = \(?\s*(torch\.[\w.]+)\s*\)?")  # `aten = torch.ops.aten`
_OPERATORS = re.compile(r"torch\.ops\.(?:aten\..*|\w+)")
_ASSIGNMENT = re.compile(r"(\w+) = ")
_SYMBOL_BINDING = re.compile(r"([su]\d+) = (\w+)")
# Kernels in other languages than Triton are called as functions, and count as operators that have no row.
_OTHER_KERNELS = {
    "async_compile.cpp": "cpu_kernel",
    "async_compile.cuda(": "native_kernel",
    "async_compile.rocm(": "native_kernel",
}
_KNOWN_PACKAGES = ("torch", "triton", "math", "cmath", "ctypes", "sympy", "torchinductor", "torchdynamo")
_BENCHMARKS = ("get_args", "benchmark_compiled_module")
_NOT_GENERATED = "which Inductor did not generate; `tritonlint run` records such launches"


def entry_point(block: list[Statement]) -> Statement | None:
    """Finds the wrapper's `call`. A kernel's own benchmark has one too, which is not a wrapper's."""
    methods = [method for top in block if top.word == "class" and top.name == "Runner" for method in top.body]
    entry = next((found for found in (*methods, *block) if found.word == "def" and found.name == "call"), None)
    if entry is None or not any(".run(*args" in statement.text for statement in entry.walk()):
        return entry
    is_in_benchmark = entry in block and any(top.name == "benchmark_all_configs" for top in block)
    return None if is_in_benchmark or not any(top.word == KERNEL_STRING for top in block) else entry


def interpret(
    lines: list[str],
    block: list[Statement],
    entry: Statement,
    kernels: Iterable[GeneratedKernel],
    guards: Sequence[str | None],
    is_damaged: bool,
) -> Graph:
    statement_count = sum(len(top.walk()) for top in block if top.word != KERNEL_STRING)
    state = PythonState(statement_count, is_damaged)
    module = _Module(state, Statements(state, lines), block, entry)
    try:
        module.run_top_level(list(kernels))
        module.run_entry()
        module.count_lost_launches()
    except (limits.LimitExceeded, Unparsable) as error:
        state.reading.give_up(f"the rest of the wrapper: {error}")
    state.reading.note_donated_inputs()
    state.reading.attach_guards(guards, set(module.symbol_names.values()))
    return state.builder.graph


def _is_benchmark(top: Statement) -> bool:
    return top.name in _BENCHMARKS or top.text.startswith("if __name__")


class _Module:
    def __init__(self, state: PythonState, statements: Statements, block: list[Statement], entry: Statement) -> None:
        self._state, self._statements, self._block, self._entry = state, statements, block, entry
        self._scope = scope_of(block, False)
        benchmark = [statement for top in filter(_is_benchmark, block) for statement in top.body]
        self._constants = [statement for statement in benchmark if statement.text.startswith("global ")]
        self._examples = {
            found[1]: statement for statement in benchmark if (found := _ASSIGNMENT.match(statement.text))
        }
        # For an input that is a number, the symbol that it is first copied to, as in `s0 = arg0_1`.
        bindings = [_SYMBOL_BINDING.fullmatch(statement.text) for statement in entry.walk()]
        self.symbol_names = {found[2]: found[1] for found in reversed(bindings) if found}

    def run_top_level(self, kernels: list[GeneratedKernel]) -> None:
        state, block, scope = self._state, self._block, self._scope
        names, graph = state.globals, state.builder.graph
        names.update({name: Imported(name) for name in scope.imported})
        own = {top.name for top in block if top.word == "class"}
        packages = {name: scope.origins.get(name, name).partition(".")[0] for name in scope.imported - own}
        state.foreign = {name for name, package in packages.items() if package not in _KNOWN_PACKAGES}
        names.update({top.name: Closure(top, names) for top in block if top.word == "def"})
        names.update({name: Launcher(name, unread_because=_NOT_GENERATED) for name in scope.functions})
        names.update({top.text: Launcher(top.text) for top in block if top.word == KERNEL_STRING})
        names.update({read.kernel.name: Launcher(read.kernel.name, (read,)) for read in kernels})
        for top in block:
            if alias := _ALIAS.fullmatch(top.text):
                state.foreign.discard(alias[1])
                names[alias[1]] = Imported(alias[2] if _OPERATORS.fullmatch(alias[2]) else alias[1])
            elif assignment := _ASSIGNMENT.match(top.text):
                self._define_global(assignment[1], top)
        # torch sets every constant on the module as it loads it. A copy to the device has no placeholder in the text.
        for statement in self._constants:
            if (name := statement.text.removeprefix("global ").strip()) not in names and name in self._examples:
                state.reading.statement = statement
                names[name] = self._input(name, is_constant=True)
        # Only the assignments of the top level have run, so a name that seemed unbound there may not be.
        graph.events = [event for event in graph.events if not isinstance(event, UnboundName)]
        for kernel in kernels:
            for name, site in kernel.undefined_names():
                state.builder.add(UnboundName, site, name, None)
        may_hide_definitions = "_star_" in scope.imported or any(top.word in ("try", "for", "with") for top in block)
        state.has_imports = {"torch", "AsyncCompile"} <= scope.imported and not may_hide_definitions

    def _define_global(self, name: str, top: Statement) -> None:
        state, text = self._state, top.text
        state.reading.statement = top
        if text.endswith(" = None"):  # a placeholder that is filled in when the module is loaded
            state.globals[name] = self._input(name, is_constant=True)
        elif "async_compile" in text and "multi_kernel(" not in text:
            library = next((library for call, library in _OTHER_KERNELS.items() if call in text), None)
            state.globals[name] = Imported(f"{library}.{name}" if library else name)
        elif text.startswith("runner = Runner("):
            keywords = (arg for arg in top.nodes[0].args[-1].args[1:] if arg.kind == "keyword")
            state.globals[name] = {arg.name: self._statements.expressions.evaluate(arg.args[0]) for arg in keywords}
        elif " = runner." not in text:
            with suppress(PathEnds):
                self._statements.run_block([top])

    def run_entry(self) -> None:
        state, entry = self._state, self._entry
        state.reading.statement = entry
        special = {"self": state.globals.get("runner"), "args": Inputs(self._input)}
        parameters = (parameter.name for parameter in entry.nodes[0].args)
        args = [special[name] if name in special else self._input(name) for name in parameters]
        function = Closure(entry, state.globals, None, "" if entry in self._block else "Runner")
        result = self._statements.run_function(function, args, {})
        state.builder.add(Return, state.reading.site(), result if isinstance(result, list | tuple) else [result])

    def _input(self, name: str, is_constant: bool = False) -> Value:
        """Makes an input: a tensor that is laid out like its example, or a symbol if it is a number."""
        builder, example = self._state.builder, self._example(name)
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
            value = new_symbol(builder, name if symbol in builder.graph.symbols else symbol, example, is_length=False)
        builder.add(Input, self._state.reading.site(), name, value, is_constant)
        return value

    def _example(self, name: str, depth: int = 0) -> Value:
        """Evaluates the benchmark's assignment to a name, and keeps none of its events.

        An example may view another. That one is made anew each time, since the text does not say where views start.
        """
        state, statement = self._state, self._examples.get(name)
        if statement is None or depth > 1:
            return Tensor()
        checkpoint = state.builder.checkpoint()
        frame = Frame({}, example_named=partial(self._other_example, depth=depth + 1))
        with state.reading.at(statement), state.entered(frame):
            try:
                return self._statements.expressions.evaluate(statement.nodes[0].args[-1])
            except Unparsable:
                return state.reading.give_up(f"the example for {name}")
            finally:
                state.builder.take_back(checkpoint, state.builder.checkpoint(), keep=Opaque)

    def _other_example(self, name: str, depth: int) -> Value:
        return self._example(name, depth) if name in self._examples else None

    def count_lost_launches(self) -> None:
        state = self._state
        state.census.launcher_names.update(name for name, value in state.globals.items() if isinstance(value, Launcher))
        counted = {skip.site.statement for skip in state.builder.graph.all(Opaque) if not skip.is_confined}
        for statement in state.census.with_lost_launches(self._host_statements()):
            if statement not in counted:
                state.reading.statement = statement
                state.reading.give_up("a launch in code that is not followed")

    def _host_statements(self) -> Iterator[Statement]:
        """Yields all but the kernels and the benchmark, with the decorators."""
        for top in self._block:
            if top.word != KERNEL_STRING and not _is_benchmark(top) and top.name not in self._scope.functions:
                yield from (part for statement in top.walk() for part in (*statement.decorators, statement))
