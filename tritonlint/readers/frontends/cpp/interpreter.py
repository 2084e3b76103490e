"""Runs a C++ wrapper's entry point, with the functions that launch its kernels."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input, Launch, Return, Stream
from tritonlint.core.graph.graph import Graph
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.blocks import divisors_in
from tritonlint.readers.frontends.cpp.example_sizes import Hint, declare_sizes
from tritonlint.readers.frontends.cpp.launches import LaunchFunction, add_launch
from tritonlint.readers.frontends.cpp.parse import CppFunction, CppStatement, parse_function
from tritonlint.readers.frontends.cpp.statements import CppStatements
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.cpp.values import Address, Members, Passed, Value, Variable, tensors_in
from tritonlint.readers.inductor.guards import read_guards
from tritonlint.readers.inductor.kernels import GeneratedKernel

_ENTRY_POINTS = ("run_impl", "inductor_entry_impl")
_FOLDS_CONSTANTS = "_const_run_impl"
_LAUNCH = re.compile(r"(?<!void )\b(?:call_\w+|launchKernel|cuLaunchKernel)\s*\(")
_LAUNCH_ARGUMENTS = 8


def entry_point(source: CppText) -> str | None:
    return next((name for name in _ENTRY_POINTS if name in source.functions), None)


def interpret(
    source: CppText, entry: str, kernels: Mapping[str, GeneratedKernel], guards: Sequence[str | None], is_damaged: bool
) -> Graph:
    interpreter = _CppInterpreter(source, kernels, is_damaged)
    try:
        interpreter.run_model(entry)
    except limits.LimitExceeded as error:
        interpreter.skip(f"the rest of the wrapper: {error}")
    interpreter.inputs.settle()
    graph = interpreter.builder.graph
    graph.exported = entry == "run_impl"
    if graph.exported:
        checks = dict.fromkeys(check for launch in graph.all(Launch) for check in launch.scope.conditions)
        declare_sizes(graph, interpreter.inputs.ranges, interpreter.hints, list(checks))
    else:
        inputs = [graph.symbols[name] for each in graph.all(Input) if (name := sizes.name_of(each.value))]
        unbound = {each.name for each in inputs} - set(interpreter.aliases.values())
        graph.guards = [each for expression in guards for each in read_guards(expression, inputs, unbound)]
    return graph


class _CppInterpreter(CppStatements):
    def __init__(self, source: CppText, kernels: Mapping[str, GeneratedKernel], is_damaged: bool) -> None:
        super().__init__(source, kernels, is_damaged)
        self.aliases = {}
        self.hints: list[Hint] = []
        self._launchers: dict[str, tuple[CppFunction, dict[str, int]]] = {}
        self._launcher: LaunchFunction | None = None
        self._launched = 0

    def run_model(self, entry: str) -> None:
        for name in (_FOLDS_CONSTANTS, entry):
            if region := self.source.functions.get(name):
                self.statement = CppStatement(self.source, region.start, region.end)
                function = parse_function(self.source, region)
                self.aliases = {**_copies(function.body), **self.aliases}
                outputs, stream = Members(), Stream(None, Site(self.statement))
                self.names = ChainMap({"output_handles": Variable(outputs), "stream": Variable(stream)})
                self.run_block(function.body)
                self._count_launches_not_reached(region.start, region.end)
        count = max(
            (at + 1 for at in outputs.members if isinstance(at, int) and at < limits.SEQUENCE_LENGTH), default=0
        )
        returned = [outputs.members[at].value if at in outputs.members else None for at in range(count)]
        if not self.source.functions[entry].is_cut_off:
            self.builder.add(Return, Site(self.statement), returned)

    def _count_launches_not_reached(self, start: int, end: int) -> None:
        """Holds the launches against the text: one that was neither run nor counted is a skip."""
        statement = self.statement
        for found in _LAUNCH.finditer(self.source.tokens, start, end):
            if found.start() not in self.reached:
                self.reached.add(found.start())
                self.statement = CppStatement(self.source, found.start(), found.end())
                self.skip("a launch in code that is not followed")
        self.statement = statement

    def call_defined(self, name: str, node: Node) -> bool:
        is_launcher = name.startswith("call_") and name in self.source.functions and self._launcher is None
        if not is_launcher and name != "launchKernel":
            return False
        self.inputs.settle()
        self.reached.add(self.statement.offsets[node.mark][0])
        args = [self.evaluate(arg) for arg in node.args[1:]]
        self._run_launcher(name, node, args) if is_launcher else self._launch(node, args)
        return True

    def _run_launcher(self, name: str, call: Node, args: list[Value]) -> None:
        region = self.source.functions[name]
        if name not in self._launchers:
            function = parse_function(self.source, region)
            self._launchers[name] = function, divisors_in(function)
        function, divisors = self._launchers[name]
        # Only the last parameter, the folder of the cubins, has a default.
        if len(function.params) - len(args) not in (0, 1):
            self.give_up(f"{name} is called with {len(args)} arguments, and takes {len(function.params)}", args)
            return
        parameters = {
            param.name: Variable(value, param.type, Passed(param.name, self.site(arg)))
            for param, value, arg in zip(function.params, args, call.args[1:], strict=False)
        }
        saved, launched = (self.names, self.statement), self._launched
        self._launcher, self.is_tuned = LaunchFunction(self.site(call.args[0]), parameters, divisors), False
        self.names = ChainMap(dict(parameters))
        try:
            self.run_block(function.body)
            self._count_launches_not_reached(region.start + len("void call_"), region.end)
        finally:
            (self.names, self.statement), self._launcher = saved, None
        if self._launched == launched:
            self.give_up(f"{name}, in which no launch could be made out", args)

    def _launch(self, call: Node, args: list[Value]) -> None:
        self._launched += 1
        launcher = self._launcher or LaunchFunction(self.site(call.args[0]), {}, {})
        name = call.args[1].name if len(args) >= _LAUNCH_ARGUMENTS else ""
        slots = args[6] if name else None
        addresses = [each.variable for each in slots if isinstance(each, Address)] if isinstance(slots, list) else []
        if not isinstance(slots, list) or len(addresses) < len(slots) or name not in self.kernels:
            cause = "whose source is missing" if name and name not in self.kernels else "whose arguments are not known"
            inner, self.statement = self.statement, launcher.site.statement  # type: ignore[assignment]
            touched: list[Value] = [*args, *(each.value for each in launcher.parameters.values())]
            self.give_up(f"the launch of {name or 'a kernel'}, {cause}", tensors_in(touched))
            self.statement = inner
            return
        kernel = self.kernels[name]
        counts = tuple(each if sizes.is_size(each) else None for each in args[1:4])
        stream = args[7] if isinstance(args[7], Stream) else None
        add_launch(self.builder, kernel, launcher._replace(is_tuned=self.is_tuned), counts, addresses, stream)
        for prefix, hint in kernel.decorator.size_hints.items():
            count = launcher.parameters.get(f"{prefix}numel")
            if count and sizes.is_symbolic(count.value):
                self.hints.append((count.value, hint))


def _copies(body: list[CppStatement]) -> dict[str, str]:
    """From `int64_t s0 = arg0_1;`."""
    declarations = (node for statement in reversed(body) for node in statement.nodes if node.kind == "declare")
    return {each.args[0].name: each.value.name for each in declarations if each.args and each.args[0].kind == "name"}
