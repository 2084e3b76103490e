"""The variables of a running C++ wrapper, and the one way out for what is not modelled."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from tritonlint import limits
from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.events import Opaque
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.inputs import ModelInputs
from tritonlint.readers.frontends.cpp.parse import CppStatement
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.cpp.values import Address, Value, Variable, reachable
from tritonlint.readers.inductor.kernels import GeneratedKernel

_LAUNCHER_FACTOR = 5  # one statement that launches runs one for each of the kernel's arguments
Changes = dict[Variable, Value]


class CppState:
    def __init__(self, source: CppText, kernels: Mapping[str, GeneratedKernel], is_damaged: bool) -> None:
        self.source, self.kernels, self.is_damaged = source, kernels, is_damaged
        self.builder = Builder()
        self.inputs = ModelInputs(source, self.builder)
        self.names = ChainMap[str, Variable]()
        self.statement = CppStatement(source, 0, 0)
        self.steps = limits.Steps(_LAUNCHER_FACTOR * source.tokens.count(";"))
        self.reached: set[int] = set()  # the offsets of the calls that were run, or counted as skips
        self._undo: Changes = {}

    def site(self, node: Node) -> Site:
        return Site(self.statement, node.mark)

    def variable(self, name: str) -> Variable:
        """One that no statement has declared belongs to the model's class or to torch's headers."""
        if name not in self.names:
            self.names.maps[-1][name] = Variable()
        return self.names[name]

    def store(self, variable: Variable, value: Value) -> None:
        self._undo.setdefault(variable, variable.value)
        variable.value = value

    @contextmanager
    def tentatively(self) -> Iterator[Changes]:
        """Afterwards all variables are as before, and the result holds what they had become."""
        outer, self._undo, changes = self._undo, {}, Changes()
        try:
            yield changes
        finally:
            for variable, old in self._undo.items():
                changes[variable], variable.value = variable.value, old
            self._undo = outer

    def skip(self, what: str) -> None:
        self.builder.add(Opaque, Site(self.statement), what)

    def give_up(self, what: str, touched: Iterable[Value]) -> Tensor:
        self.skip(what)
        found = list(reachable(list(touched)))
        self.inputs.settle()
        self.builder.spoil(Site(self.statement), [each for each in found if isinstance(each, Tensor)])
        for variable in found:
            if isinstance(variable, Variable):
                self.store(variable, Tensor())
        return Tensor()

    def give_up_on_statement(self, what: str) -> None:
        self.is_damaged = True  # it may have set a handle again
        words = dict.fromkeys(self.statement.words)
        self.give_up(what, [Address(self.names[word]) for word in words if word in self.names])
