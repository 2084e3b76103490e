"""All that a front end hands over to have a kernel run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from tritonlint.analysis.symbolic.values import Tile, Value
from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.names import SYNONYMS
from tritonlint.core.language.text import KernelText
from tritonlint.core.prove.terms import Expr

if TYPE_CHECKING:
    from tritonlint.analysis.symbolic.state import State

# Its first argument is the State, and the others are the kernel's.
Function = Callable[..., Value]


class HostDescriptor(NamedTuple):
    """What a launcher makes of a tensor argument, as expressions in the kernel's parameters."""

    shape: tuple[str, ...]
    strides: tuple[str, ...]
    block: tuple[str, ...]


@dataclass(frozen=True)
class Conventions:
    """What a generator adds to plain Triton. These defaults are for kernels that people write."""

    @property
    def is_generated(self) -> bool:
        return False

    @property
    def synonyms(self) -> Mapping[str, str]:
        """Other spellings of modules."""
        return SYNONYMS

    @property
    def functions(self) -> Mapping[str, Function]:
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

    def host_descriptor(self, parameter: str) -> HostDescriptor | None:
        return None

    def assigned(self, state: State, old: Value, new: Tile) -> Tile:
        """What an integer variable holds from here on."""
        return new

    def valid_contents(self, state: State, parameter: str) -> tuple[Expr, Expr] | None:
        """The range that a buffer's integers are taken to lie in."""
        return None


class Definition(NamedTuple):
    text: KernelText
    meta: KernelMeta
    dialect: Dialect
    conventions: Conventions = Conventions()

    @property
    def identity(self) -> Hashable:
        """Equal for kernels that run alike."""
        text = self.text
        unfinished = text.at_the_end and bool(text.unfinished)
        imports = text.scope.complete, text.presumed, *text.scope.origins.items()
        return text.digest, imports, unfinished, self.dialect, self.conventions
