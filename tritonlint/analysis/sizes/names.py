"""Says what a size symbol stands for: which dimension of which input, and the user's name for it.

The wrapper shows that `s77` is dimension 0 of `arg1_1`. The user's name is known if `tritonlint run` noted it. If not,
it can be guessed: from 2.8, torch numbers a symbol by a hash of its source, here of `L['x'].size()[0]`. So the
variables on the model's lines are hashed in turn, and if `x` alone gives 77, it is probably `x`.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor

_DIMENSION = re.compile(r"(.+)\.(?:shape\[(-?\d{1,3})\]|size\((-?\d{1,3})\)|size\(\)\[(-?\d{1,3})\])")
_LAST_KEY = re.compile(r".*\['(\w+)'\]")
_PRINTED_CODE = re.compile(r" *#.{0,2000}?, code: (.*)")
_VARIABLE = re.compile(
    r"""(?<![\w.'"])(?!(?:self|torch|F|def|return)\b)[^\W\d]\w*\b(?!\(| ?=[^=])(?:\[['"]\w+['"]\])*"""
)
_HASHES = 100


class Place(NamedTuple):
    """A dimension of a tensor, or a number that is an argument of its own."""

    variable: str
    dimension: int | None = None

    @classmethod
    def parse(cls, spelling: str) -> Place:
        """Read `x.shape[0]`, `x.size(0)` or a plain name."""
        found = _DIMENSION.fullmatch(spelling := spelling.replace('"', "'"))
        return cls(found[1], int(found[2] or found[3] or found[4])) if found else cls(spelling)

    @property
    def spelling(self) -> str:
        return self.variable if self.dimension is None else f"{self.variable}.shape[{self.dimension}]"

    def describe(self, article: str = "") -> str:
        name = article + self.variable
        return name if self.dimension is None else f"dimension {self.dimension} of {name}"


class Meaning(NamedTuple):
    """What is known of one symbol."""

    in_wrapper: Place | None = None  # where it stands alone among the wrapper's inputs
    known: tuple[Place, ...] = ()  # the user's names for it, the best first
    guess: Place | None = None


class Resolved(NamedTuple):
    symbol: str
    is_guess: bool = False


class SizeNames:
    """`printed_graph` is the FX graph with the model's lines, and `recorded` has the user's names by symbol."""

    def __init__(
        self, graph: Graph, printed_graph: str = "", recorded: Iterable[tuple[str, tuple[str, ...]]] = ()
    ) -> None:
        self._graph = graph
        self._printed = printed_graph
        self._recorded = {symbol: tuple(map(Place.parse, names)) for symbol, names in recorded}
        self._meanings: dict[str, Meaning] = {}

    @cached_property
    def _places(self) -> dict[str, list[Place]]:
        """For each symbol, the places where it stands alone, dimensions first."""
        places = defaultdict[str, list[Place]](list)
        for event in sorted(self._graph.all(Input), key=lambda given: not isinstance(given.value, Tensor)):
            value = event.value
            own_sizes = enumerate(value.shape or ()) if isinstance(value, Tensor) else [(None, value)]
            for dimension, size in own_sizes:
                if name := sizes.name_of(size):
                    places[name].append(Place(event.name, dimension))
        return dict(places)

    @cached_property
    def in_order(self) -> list[str]:
        """The symbols in the order of the inputs' dimensions, so that the batch tends to come first."""
        return list(dict.fromkeys([*self._places, *self._graph.symbols]))

    def is_dimension(self, symbol: str) -> bool:
        return symbol in self._places and self._places[symbol][0].dimension is not None

    def meaning(self, symbol: str) -> Meaning:
        if symbol not in self._meanings:
            places = self._places.get(symbol, [])
            if self._recorded:
                self._meanings[symbol] = Meaning(next(iter(places), None), self._recorded.get(symbol, ()))
            else:
                self._meanings[symbol] = self._from_hashes(symbol, places)
        return self._meanings[symbol]

    def spelling(self, symbol: str) -> str:
        """Return the clearest name that `--size` surely takes for this symbol."""
        in_wrapper, known, _ = self.meaning(symbol)
        place = known[0] if known else in_wrapper
        return place.spelling if place and (known or place.dimension is not None) else symbol

    def dim_name(self, symbol: str) -> str | None:
        """Return the name that an export's `Dim` gave this size, if that is known."""
        known = self.meaning(symbol).known
        return known[0].variable if self._graph.exported and known and known[0].dimension is None else None

    def explanation(self, symbol: str) -> str:
        """Describe a symbol for a message, as in "dimension 0 of x". The text is empty if nothing is known."""
        in_wrapper, known, guess = self.meaning(symbol)
        if self.dim_name(symbol) and len(known) > 1:
            dimension = next((place for place in known if place.dimension is not None), known[1])
            return f"{known[0].variable}, {dimension.describe()}"
        if known:
            return known[0].describe()
        if guess:
            return f"probably {guess.describe()}"
        if in_wrapper and in_wrapper.spelling != symbol:
            return in_wrapper.describe("the input ")
        return "a size that comes from data" if self._graph.symbols[symbol].example is None else ""

    def resolve(self, spelling: str) -> Resolved | None:
        """Find the symbol that `s0`, `x.shape[0]`, `x.size(0)`, a `Dim`'s name or an integer argument stands for."""
        wanted = Place.parse(spelling)
        for symbol in self._graph.symbols:
            if wanted in self._aliases(symbol, self.meaning(symbol).known):
                return Resolved(symbol)
        if spelling in self._graph.symbols:
            return Resolved(spelling)
        for symbol, places in self._places.items():
            if wanted in self._aliases(symbol, places):
                return Resolved(symbol)
        for symbol in self._places:
            if (guess := self.meaning(symbol).guess) and wanted in self._aliases(symbol, [guess]):
                return Resolved(symbol, is_guess=True)
        # A backward graph has the forward graph's symbols, under other inputs. Before torch 2.8 they count from s0.
        is_hashed = not self._recorded and any(re.fullmatch(r"s\d\d+", symbol) for symbol in self._graph.symbols)
        if is_hashed and wanted.dimension is not None and (symbol := _symbol_for(wanted)) in self._graph.symbols:
            return None if self.meaning(symbol).known else Resolved(symbol, is_guess=True)
        return None

    def _aliases(self, symbol: str, places: Iterable[Place]) -> Iterator[Place]:
        """Yield each place, also counted from the end, and also as `ids` for `kwargs['ids']`."""
        for variable, dimension in places:
            ranks = {self._ranks[own.variable] for own in self._places.get(symbol, ()) if own.dimension == dimension}
            key = _LAST_KEY.fullmatch(variable)
            for name in (variable, key[1]) if key else (variable,):
                yield Place(name, dimension)
                if dimension is not None and (rank := self._ranks.get(name) or (len(ranks) == 1 and min(ranks))):
                    yield Place(name, dimension - rank)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        inputs = self._graph.all(Input)
        return {given.name: len(given.value.shape or ()) if isinstance(given.value, Tensor) else 0 for given in inputs}

    def _from_hashes(self, symbol: str, places: list[Place]) -> Meaning:
        """Look for the user's name among the variables on the model's lines.

        A hash has only 100 values. So it takes two signs to make a guess: a size whose hash fits, and another such size
        or a line that uses both the variable and the input. Three signs are taken as certain.
        """
        # torch passes each dimension as a number too, whose name is not the user's.
        for place in [place for place in places if place.dimension is not None] or places:
            signs = {
                variable: self._sizes_that_fit(variable, place.variable)
                + (place == places[0] and place.variable in inputs)
                for variable, inputs in self._variables.items()
                if _symbol_for(Place(variable, place.dimension)) == symbol
            }
            names = [variable for variable, count in signs.items() if count > 1]
            if len(names) == 1:
                found = Place(names[0], place.dimension)
                return Meaning(place, known=(found,)) if signs[names[0]] > 2 else Meaning(place, guess=found)
        return Meaning(next(iter(places), None))

    def _sizes_that_fit(self, variable: str, input_name: str) -> int:
        return sum(
            place.variable == input_name and _symbol_for(Place(variable, place.dimension)) == symbol
            for symbol, places in self._places.items()
            for place in places
        )

    @cached_property
    def _variables(self) -> dict[str, set[str]]:
        """The variables on the model's lines, each with the inputs that those lines use."""
        inputs = {place.variable for places in self._places.values() for place in places}
        variables = defaultdict[str, set[str]](set)
        on_line: list[str] = []
        # A subgraph, which is printed as a nested class, has inputs of the same names that are other tensors.
        for line in re.split(r"\n +class ", self._printed, maxsplit=1)[0].split("\n"):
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
def _symbol_for(place: Place) -> str:
    """Return the name that torch gives to a size of this variable, as its `_generate_unique_id` does."""
    name, bracket, keys = place.variable.partition("[")
    source = f"L['{name}']{bracket}{keys}" + ("" if place.dimension is None else f".size()[{place.dimension}]")
    return f"s{int(hashlib.sha256(source.encode(errors='replace')).hexdigest(), 16) % _HASHES}"
