"""Runs a C++ wrapper's statements."""

from __future__ import annotations

from collections.abc import Mapping

from tritonlint.core.graph.events import DeviceGuard
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp import numbers, ownership
from tritonlint.readers.frontends.cpp.assignments import declare
from tritonlint.readers.frontends.cpp.expressions import Expressions
from tritonlint.readers.frontends.cpp.launches import Launches
from tritonlint.readers.frontends.cpp.parse import CppStatement
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.wrapper.flow import Block, Condition
from tritonlint.readers.inductor.kernels import GeneratedKernel


class Statements:
    def __init__(self, state: CppState, kernels: Mapping[str, GeneratedKernel]) -> None:
        self._state, self._reading = state, state.reading
        self.launches = Launches(state, kernels, self.run_block)
        self._evaluate = Expressions(state, self.launches).evaluate
        self._last_guard: DeviceGuard | None = None
        self._open_loops = 0

    def run_block(self, block: list[CppStatement]) -> None:
        frame = self._state.frame
        frame.names = frame.names.new_child()
        try:
            for statement in block:
                self._reading.steps.take()
                self._reading.statement = statement
                self._run(statement)
        finally:
            for variable in frame.names.maps[0].values():
                if variable.is_owner:
                    ownership.delete(self._state, variable, self._reading.site())
            frame.names = frame.names.parents

    def _run(self, statement: CppStatement) -> None:
        kind, state = statement.kind, self._state
        if kind == "simple":
            for node in statement.nodes:
                if node.kind == "declare":
                    declare(state, node, self._evaluate(node.args[0]) if node.args else None)
                else:
                    self._evaluate(node)
        elif kind == "block":
            if not _only_imports(statement):
                self.run_block(statement.body)
        elif kind == "if":
            self._run_if(statement)
        elif kind == "while":
            self._run_while(statement)
        elif kind == "break" and self._open_loops:
            state.flow.jump()
        elif kind == "switch" and "config_index" in statement.words:  # it picks the grid that the kernel declares
            state.frame.is_tuned = True
        elif kind in ("return", "throw"):  # what follows is checked as if it ran
            self._reading.give_up(f"a `{kind}` before the wrapper's end")
        else:
            state.give_up_on_statement("a statement of the wrapper")

    def _run_if(self, statement: CppStatement) -> None:
        if self._is_bookkeeping(statement):
            return
        test, words = self._evaluate(statement.nodes[0]), statement.words
        holds = numbers.truth(test) if is_size(test) else None
        if isinstance(holds, int):
            self.run_block(statement.body if holds else statement.otherwise)
            return
        fails = numbers.unary("!", holds)
        if "throw" in words and not statement.otherwise and _last_statement(statement.body).kind == "throw":
            self._state.builder.require(fails)
        elif "aoti_torch_clone_preserve_strides" in words and "AOTI_TORCH_WARN" in words and _does_no_work(statement):
            self.run_block(statement.body)  # an aligned copy stands for an input that is not aligned
        else:
            condition = Condition(test, holds, fails, self._equality(statement.nodes[0]))
            self._last_guard = self._state.builder.scope.guard
            first, second = self._keeping_guard(statement.body), self._keeping_guard(statement.otherwise)
            self._state.flow.branch(Site(statement), condition, first, second)
            self._take_up_last_guard()

    def _run_while(self, statement: CppStatement) -> None:
        body = self._keeping_guard(statement.body)

        def one_round() -> None:
            self._reading.statement = statement
            self._evaluate(statement.nodes[0])
            body()

        self._last_guard = self._state.builder.scope.guard
        self._open_loops += 1
        try:
            self._state.flow.loop(Site(statement), one_round)
        finally:
            self._open_loops -= 1
        self._take_up_last_guard()

    def _keeping_guard(self, block: list[CppStatement]) -> Block:
        """Before torch 2.16 only the first subgraph declares a device guard, and all later code relies on it."""

        def run() -> None:
            self._take_up_last_guard()
            try:
                self.run_block(block)
            finally:
                self._last_guard = self._state.builder.scope.guard

        return run

    def _take_up_last_guard(self) -> None:
        builder = self._state.builder
        builder.scope = builder.scope._replace(guard=self._last_guard)

    def _is_bookkeeping(self, statement: CppStatement) -> bool:
        """Whether an `if` only loads a kernel on the first call, or leaves a launcher because its grid is empty."""
        test, words = statement.nodes[0], statement.words
        only = None if statement.otherwise else _only_statement(statement.body)
        if only and only.kind == "return" and self._asks_for_empty_grid(test):
            return True
        compares_with_null = test.kind == "binary" and test.name == "==" and test.args[1].name == "nullptr"
        return compares_with_null and "loadKernel" in words and "launchKernel" not in words

    def _asks_for_empty_grid(self, test: Node) -> bool:
        if test.kind != "binary":
            return False
        if test.name == "||":
            return all(map(self._asks_for_empty_grid, test.args))
        count = self._state.frame.names.get(test.args[0].name)
        return test.name == "==" and test.args[1].value == 0 and count is not None and count.type == "uint32_t"

    def _equality(self, test: Node) -> tuple[Tensor, int] | None:
        """Reads a test such as `selector == 1`, where `selector` comes from data."""
        names = self._state.frame.names
        if test.kind != "binary" or test.name != "==" or test.args[0].name not in names:
            return None
        value, number = names[test.args[0].name].value, test.args[1].value
        return (value, number) if isinstance(value, Tensor) and isinstance(number, int) else None


def _only_imports(block: CppStatement) -> bool:
    """Whether it is the block that fetches the Python function through which custom operators are called."""
    is_innermost = not any(statement.kind in ("block", "while") for statement in block.body)
    words = block.words if is_innermost else ()
    return "PyImport_ImportModule" in words and "PyObject_CallObject" not in words and _does_no_work(block)


def _does_no_work(statement: CppStatement) -> bool:
    """Whether it neither launches nor allocates, as a subgraph would."""
    return not any(word.startswith(("call_", "aoti_torch_empty", "aoti_torch_assign")) for word in statement.words)


def _last_statement(block: list[CppStatement]) -> CppStatement:
    last = block[-1]
    return _last_statement(last.body) if last.kind == "block" and last.body else last


def _only_statement(block: list[CppStatement]) -> CppStatement | None:
    if len(block) != 1:
        return None
    return _only_statement(block[0].body) if block[0].kind == "block" else block[0]
