"""What the parts of the C++ interpreter share: the variables, and C++'s side of giving up."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint.core.graph.memory import Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.inputs import ModelInputs
from tritonlint.readers.frontends.cpp.parse import CppStatement
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.cpp.values import Address, Handles, Members, Value, Variable, reachable
from tritonlint.readers.frontends.wrapper.flow import ControlFlow, Deleted, Values
from tritonlint.readers.frontends.wrapper.reading import Reading

_LAUNCHER_FACTOR = 5  # one statement that launches runs one more for each of the kernel's arguments


class Launcher(NamedTuple):
    """One call of a launcher. torch 2.6 has none, and calls `launchKernel` from the entry point."""

    site: Site
    parameters: Mapping[str, Variable]
    divisors: Mapping[str, int]  # the block sizes that it divides by


@dataclass
class Frame:
    """One running function: the entry point, or a launcher."""

    names: ChainMap[str, Variable] = field(default_factory=ChainMap)  # one map for each open block, innermost first
    launcher: Launcher | None = None
    is_tuned: bool = False  # it has read block sizes that a tuner picks at the first call
    has_launched: bool = False


class CppState:
    def __init__(self, source: CppText, is_damaged: bool) -> None:
        self.source = source
        self.reading = Reading(CppStatement(source, 0, 0), _LAUNCHER_FACTOR * source.tokens.count(";"), is_damaged)
        self.builder = self.reading.builder
        self.flow = ControlFlow(self.reading, self)
        self.inputs = ModelInputs(source, self.builder)
        self.frame = Frame()
        self.moved_inputs: dict[Handles, Site] = {}

    @contextmanager
    def entered(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            with self.reading.at(self.reading.statement):
                yield
        finally:
            self.frame = outer

    def variable(self, name: str) -> Variable:
        """One that no statement has declared belongs to the model's class or to torch's headers."""
        names = self.frame.names
        if name not in names:
            names.maps[-1][name] = Variable()
        return names[name]

    def _visible(self) -> list[Variable]:
        """Lists the variables of all open blocks, and the members of those that are structs or arrays."""
        variables = [variable for block in self.frame.names.maps for variable in block.values()]
        nested: list[Value] = [variable.value for variable in variables if isinstance(variable.value, Members)]
        return [*variables, *(member for member in reachable(nested) if isinstance(member, Variable))]

    def get_all(self) -> Values:
        return {variable: variable.value for variable in self._visible() if variable.value is not None}

    def set_all(self, values: Values) -> None:
        for variable in self._visible():
            variable.value = None
        for variable, value in values.items():
            variable.value = value

    def use_deleted(self, deleted: Deleted, site: Site, name: str) -> Value:
        """Notes the use of a null or deleted handle, unless a statement that was not read may have set it again."""
        value: Value = Tensor() if self.reading.is_damaged else deleted.used(self.reading, site, name)
        return value

    def give_up(self, what: str, touched: Iterable[Value], is_confined: bool = False) -> Tensor:
        """Gives up on something that is done with these values. It may set any variable whose address it has."""
        found = list(reachable(list(touched)))
        self.inputs.settle()
        result = self.reading.give_up(what, [item for item in found if isinstance(item, Tensor)], is_confined)
        for item in found:
            if isinstance(item, Variable):
                item.value = Tensor()
        return result

    def give_up_on_statement(self, what: str) -> Tensor:
        """Gives up on every variable that the running statement names."""
        self.reading.is_damaged = True  # it may have set a handle again
        names, words = self.frame.names, dict.fromkeys(self.reading.statement.words)
        return self.give_up(what, [Address(names[word]) for word in words if word in names])
