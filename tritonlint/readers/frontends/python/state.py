"""What the parts of the Python interpreter share: the names, and Python's side of giving up."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tritonlint.core.graph.events import Miscount, UnboundName
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Site
from tritonlint.readers.frontends.python.census import LaunchCensus
from tritonlint.readers.frontends.python.values import Closure, Imported, Launcher, Names, Value, leaves, tensors_in
from tritonlint.readers.frontends.wrapper.flow import ControlFlow, Deleted, Values
from tritonlint.readers.frontends.wrapper.reading import Reading
from tritonlint.readers.frontends.wrapper.tensors import Place, drop_references

# Names that only Inductor's wrappers give, so that no import can have bound them.
_GENERATED_VALUE = re.compile(r"(?:\w+_)?(?:buf\d+|arg\d+_\d+|primals_\d+|tangents_\d+|p?[su]\d+|stream\d+|\w+numel)")


@dataclass
class Frame:
    """One running function, or the module's top level."""

    names: Names
    class_name: str = ""  # of the class whose method it is
    depth: int = 0  # how many calls are running; 0 outside of `call`
    returned: list[Value] = field(default_factory=list)  # what it has returned, on each of its paths so far
    # Only in the benchmark's code, which has names of its own. It gives None for any other name.
    example_named: Callable[[str], Value] | None = None


class PythonState:
    def __init__(self, statement_count: int, is_damaged: bool) -> None:
        self.reading = Reading(Statement("", 1, 0, ""), statement_count, is_damaged)
        self.builder = self.reading.builder
        self.flow = ControlFlow(self.reading, self)
        self.census = LaunchCensus()
        self.globals: Names = {}
        self.frame = Frame(self.globals)
        self.foreign: set[str] = set()  # what is imported from other packages than those whose functions are modelled
        self.has_imports = False  # the module's head is there, so a name that it does not bind is undefined

    @contextmanager
    def entered(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def get_all(self) -> Values:
        return self.frame.names

    def set_all(self, values: Values) -> None:
        """Keeps the frame's dict itself, which its closures hold."""
        self.frame.names.clear()
        self.frame.names.update(values)

    def bind(self, name: str, value: Value) -> None:
        self.frame.names[self.mangled(name)] = value

    def drop(self, value: Value, site: Site) -> None:
        """Notes that a name or a list no longer keeps the tensors in this value alive."""
        if isinstance(value, Tensor):
            drop_references(Place(self.builder, site), [value])
        elif isinstance(value, list | tuple):
            held = (leaf.otherwise if isinstance(leaf, Deleted) else leaf for leaf in leaves(value))
            drop_references(Place(self.builder, site), (leaf for leaf in held if isinstance(leaf, Tensor)))

    def look_up(self, node: Node) -> Value:
        """A name that is not bound gets an event, since the program raises there, and then stands for anything."""
        frame, name = self.frame, self.mangled(node.value) if "__" in node.value else node.value
        if frame.example_named and (example := frame.example_named(name)) is not None:
            return example
        if name not in frame.names and name not in self.globals:
            is_generated = _GENERATED_VALUE.fullmatch(name)
            may_be_bound = self.reading.is_damaged or frame.example_named is not None
            if not may_be_bound and (is_generated or (self.has_imports and not hasattr(builtins, name))):
                self.builder.add(UnboundName, self.reading.site(node), name, None)
            frame.names[name] = self.globals.get(node.name) or (Tensor() if is_generated else Imported(name))
        value = frame.names[name] if name in frame.names else self.globals[name]
        if isinstance(value, Deleted):
            value = frame.names[name] = value.used(self.reading, self.reading.site(node), name)
        return value

    def values_of(self, names: list[str]) -> list[Value]:
        """Looks names up without any event. One that is not bound gives None."""
        return [self.frame.names.get(name, self.globals.get(name)) for name in names]

    def mangled(self, name: str) -> str:
        """Within a class, Python reads `__x` as `_Class__x`."""
        is_private = self.frame.class_name and name.startswith("__") and not name.endswith("__")
        return f"_{self.frame.class_name.lstrip('_')}{name}" if is_private else name

    def miscount(self, what: str) -> None:
        """Notes that the program raises here. After damage to the text, values may only seem to be missing."""
        if self.reading.is_damaged:
            self.give_up(what)
        else:
            self.builder.add(Miscount, self.reading.site(), what)

    def unknown(self, *sources: Value) -> Tensor:
        """Makes a value that is not known, and may be or view any tensor among `sources`."""
        self.lose_code(sources)
        return self.reading.unknown(tensors_in(sources))

    def give_up(self, what: str, *touched: Value, is_confined: bool = True) -> Tensor:
        """Gives up on something that is done with these values. It may have resized, replaced or launched them."""
        result = self.reading.give_up(what, tensors_in(touched), is_confined)
        self.lose_code(touched)
        for value in touched:
            if isinstance(value, list):
                value[:] = [result] * len(value)
            elif isinstance(value, dict):
                value.update(dict.fromkeys(value, result))
        return result

    def lose_code(self, values: Value) -> None:
        """Gives up on each kernel and function among the values, which go where they are not followed."""
        for value in leaves(values):
            if isinstance(value, Launcher):
                self.reading.give_up(
                    f"{value.name} is used in a way that is not modelled, so a launch of it may be missed"
                )
            elif isinstance(value, Closure):
                self.reading.give_up("a function of the wrapper is handed to code that is not modelled")
