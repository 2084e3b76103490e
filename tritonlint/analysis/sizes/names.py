"""Says what a size symbol stands for: which dimension of which input, and the user's name for that input.

The wrapper shows that `s77` is dimension 0 of `arg1_1`. From 2.8, torch numbers a symbol by a hash of its source, here
of `L['x'].size()[0]`. So the variables on the model's lines are hashed in turn, and if `x` alone gives 77, it is `x`.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor

_DIMENSION = re.compile(r"(.+)\.(?:shape\[(-?\d{1,3})\]|size\((-?\d{1,3})\)|size\(\)\[(-?\d{1,3})\])")
_PRINTED_CODE = re.compile(r" *#.{0,2000}?, code: (.*)")
_VARIABLE = re.compile(r"""(?<![\w.'"])(?!(?:self|torch|F|def|return)\b)[^\W\d]\w*\b(?!\()(?:\[['"]\w+['"]\])*""")
_HASHES = 100


class Meaning(NamedTuple):
    """One place where a symbol stands alone among a graph's inputs."""

    input: str  # as the wrapper calls it
    dimension: int | None  # None where the size is an argument of its own
    user_name: str | None = None

    @property
    def spelling(self) -> str:
        """The name that `--size` takes for it."""
        name = self.user_name or self.input
        return name if self.dimension is None else f"{name}.shape[{self.dimension}]"

    def __str__(self) -> str:
        name = self.user_name or f"the input {self.input}"
        return name if self.dimension is None else f"dimension {self.dimension} of {name}"


class SizeNames:
    def __init__(self, graph: Graph, printed_graph: str = "") -> None:
        self._graph = graph
        self._printed = printed_graph

    @cached_property
    def _places(self) -> dict[str, list[Meaning]]:
        """For each symbol, the places where it stands alone, dimensions first."""
        places = defaultdict[str, list[Meaning]](list)
        for event in sorted(self._graph.all(Input), key=lambda given: not isinstance(given.value, Tensor)):
            value = event.value
            own_sizes = enumerate(value.shape or ()) if isinstance(value, Tensor) else [(None, value)]
            for dimension, size in own_sizes:
                if name := sizes.name_of(size):
                    places[name].append(Meaning(event.name, dimension))
        return dict(places)

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        return {symbol: self._named(symbol, places) or places[0] for symbol, places in self._places.items()}

    def is_dimension(self, symbol: str) -> bool:
        return symbol in self._places and self._places[symbol][0].dimension is not None

    def explanation(self, symbol: str) -> str:
        """Describe a symbol for a message, as in "dimension 0 of x". The text is empty if nothing is known."""
        if symbol in self.meanings:
            return str(self.meanings[symbol])
        return "a size that comes from data" if self._graph.symbols[symbol].example is None else ""

    def resolve(self, spelling: str) -> str | None:
        """Return the symbol that `s0`, `x.shape[0]`, `x.size(0)` or an integer argument's name stands for."""
        if spelling in self._graph.symbols:
            return spelling
        found = _DIMENSION.fullmatch(spelling)
        name, dimension = (found[1], int(found[2] or found[3] or found[4])) if found else (spelling, None)
        inputs = {meaning.user_name: meaning.input for meaning in self.meanings.values() if meaning.user_name}
        for event in self._graph.all(Input):
            if event.name == inputs.get(name, name):
                shape = event.value.shape or () if isinstance(event.value, Tensor) else ()
                if dimension is None:
                    return sizes.name_of(event.value)
                return sizes.name_of(shape[dimension]) if -len(shape) <= dimension < len(shape) else None
        # A backward graph has the forward graph's symbols, under other inputs. Before torch 2.8 they count from s0.
        is_hashed = any(re.fullmatch(r"s\d\d+", symbol) for symbol in self._graph.symbols)
        symbol = _symbol_for(name, dimension)
        return symbol if found and is_hashed and symbol in self._graph.symbols else None

    def _named(self, symbol: str, places: list[Meaning]) -> Meaning | None:
        """Find the user's name for a symbol's input.

        A hash has only 100 values, so a variable must also be used with that input, or fit two of its sizes.
        """
        for place in places:
            names = [
                variable
                for variable, inputs in self._variables.items()
                if _symbol_for(variable, place.dimension) == symbol
                and (place.input in inputs or self._sizes_that_fit(variable, place.input) > 1)
            ]
            if len(names) == 1:
                return place._replace(user_name=names[0])
        return None

    def _sizes_that_fit(self, variable: str, input_name: str) -> int:
        return sum(
            place.input == input_name and _symbol_for(variable, place.dimension) == symbol
            for symbol, places in self._places.items()
            for place in places
        )

    @cached_property
    def _variables(self) -> dict[str, set[str]]:
        """The variables on the model's lines, each with the inputs that those lines use."""
        inputs = {place.input for places in self._places.values() for place in places}
        variables = defaultdict[str, set[str]](set)
        on_line: list[str] = []
        for line in self._printed.split("\n"):
            if code := _PRINTED_CODE.match(line):
                on_line = [name.replace('"', "'") for name in _VARIABLE.findall(code[1][:500])]
            elif line.lstrip().startswith(("#", "def ")):
                on_line = []
            elif on_line:
                used = inputs.intersection(re.findall(r"\w+", line))
                for variable in on_line:
                    variables[variable] |= used
        return variables


@lru_cache(maxsize=4096)
def _symbol_for(variable: str, dimension: int | None) -> str:
    """Return the name that torch gives to a size of this variable, as its `_generate_unique_id` does."""
    name, bracket, keys = variable.replace('"', "'").partition("[")
    source = f"L['{name}']{bracket}{keys}" + ("" if dimension is None else f".size()[{dimension}]")
    return f"s{int(hashlib.sha256(source.encode(errors='replace')).hexdigest(), 16) % _HASHES}"
