"""All that a front end hands over to have a kernel run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..graph.kernels import KernelMeta
from ..prove.terms import Expr
from .dialect import Dialect
from .text import KernelText
from .values import Tile

if TYPE_CHECKING:
    from .state import State


@dataclass(frozen=True)
class Habits:
    """What a generator adds to plain Triton. These defaults are for kernels that people write."""

    @property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        """Of its own library, by dotted name."""
        return {}

    @property
    def appends_axes(self) -> bool:
        """Whether it may rely on Triton 2.0's way of broadcasting."""
        return True

    def accesses_memory(self, function: str) -> bool:
        return False

    def presumed_type(self, parameter: str) -> str:
        """Where there is no signature: "*" for a pointer, else an integer's type or nothing."""
        return ""

    def assigned(self, state: State, name: str, old: object, new: Tile) -> Tile:
        """What an integer variable holds from here on."""
        return new

    def after_assignment(self, state: State, name: str) -> None:
        """In the kernel itself, and not in its helpers."""

    def valid_contents(self, state: State, parameter: str) -> tuple[Expr, Expr] | None:
        """The range that a buffer's integers are taken to lie in."""
        return None


class Definition(NamedTuple):
    text: KernelText
    meta: KernelMeta
    dialect: Dialect
    habits: Habits = Habits()

    @property
    def identity(self) -> Hashable:
        """Equal for kernels that run alike."""
        text = self.text
        unfinished = text.at_the_end and bool(text.unfinished)
        return text.digest, text.scope.complete, unfinished, text.presumed, self.dialect, self.habits
