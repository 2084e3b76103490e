"""One pass over a wrapper: where it has got to, the graph so far, and the way out for what is not modelled."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import lru_cache
from inspect import signature
from typing import Generic, TypeVar

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.events import Input, Opaque
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Anchor, Site
from tritonlint.readers.inductor.guards import read_guards

_Statement = TypeVar("_Statement", bound=Anchor)
# AOTAutograd's names for what the user's code passes in. A tensor that was saved for the backward pass keeps the name
# of the node that made it, and only such a one is ever donated.
_USERS_INPUT = re.compile(r"arg\d+_\d+|(?:primals|tangents)_\d+")


class Reading(Generic[_Statement]):
    def __init__(self, first: _Statement, statement_count: int, is_damaged: bool) -> None:
        self.builder = Builder()
        self.steps = limits.Steps(statement_count)
        self.statement = first  # the one that is running
        # Some of the text is missing or was not understood. It may have bound any name, so none is called undefined.
        self.is_damaged = is_damaged

    def site(self, node: Node | None = None) -> Site:
        """Returns the place of a node in the running statement, or of that whole statement."""
        return Site(self.statement, node.mark if node else -1)

    @contextmanager
    def at(self, statement: _Statement) -> Iterator[None]:
        """Goes to a statement, and afterwards back to the one that is running."""
        running, self.statement = self.statement, statement
        try:
            yield
        finally:
            self.statement = running

    def unknown(self, sources: Iterable[Tensor] = ()) -> Tensor:
        """Makes a value that is not known, and may be or view any of `sources`."""
        result = Tensor()
        self.builder.may_view(result, sources)
        return result

    def give_up(self, what: str, touched: Sequence[Tensor] = (), is_confined: bool = False) -> Tensor:
        """Counts a skip, spoils the tensors that it may have resized or replaced, and returns its unknown result.

        It `is_confined` if it can reach no other tensors, as a call of a function from outside cannot. Otherwise it
        may have written any buffer, as a launch that was lost may.
        """
        self.builder.add(Opaque, self.site(), what, is_confined)
        self.builder.spoil(self.site(), touched)
        return self.unknown(touched)

    def note_donated_inputs(self) -> None:
        """A backward graph may reuse the tensors that were saved for it. The text does not say which of them."""
        inputs = self.builder.graph.all(Input)
        if any(given.name.startswith("tangents_") for given in inputs):
            saved = (
                given.value for given in inputs if not given.is_constant and not _USERS_INPUT.fullmatch(given.name)
            )
            self.builder.graph.donated = {value.storage for value in saved if isinstance(value, Tensor)}

    def attach_guards(self, expressions: Sequence[str | None], bound_symbols: Set[str]) -> None:
        """Reads the guards of the cache entries that name this wrapper, in terms of the inputs that are sizes."""
        graph = self.builder.graph
        inputs = [graph.symbols[name] for given in graph.all(Input) if (name := sizes.name_of(given.value))]
        unnamed = {symbol.name for symbol in inputs} - bound_symbols
        graph.guards = [guards for expression in expressions for guards in read_guards(expression, inputs, unnamed)]


@lru_cache(maxsize=1024)
def takes(model: Callable[..., object], count: int, keywords: tuple[str, ...] = ()) -> bool:
    """Whether the function that models a call takes this many positional arguments, and these keywords."""
    try:
        signature(model).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True
