"""All that a reader hands over to have a kernel run."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import msgspec

from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.names import SYNONYMS
from tritonlint.core.language.text import KernelText
from tritonlint.core.language.values import Function


class HostDescriptor(NamedTuple):
    """The descriptor that a launcher makes of a tensor argument, as expressions in the kernel's parameters."""

    shape: tuple[str, ...]
    strides: tuple[str, ...]
    block: tuple[str, ...]


class Conventions(msgspec.Struct, frozen=True):
    """What a generator adds to plain Triton. These defaults are for kernels that people write."""

    @property
    def is_generated(self) -> bool:
        return False

    @property
    def synonyms(self) -> Mapping[str, str]:
        """Maps other spellings of modules to their canonical names."""
        return SYNONYMS

    @property
    def functions(self) -> Mapping[str, Function]:
        """Holds the functions of the generator's own library, by dotted name."""
        return {}

    @property
    def appends_axes(self) -> bool:
        """Tells whether a kernel may rely on Triton 2.0's way of broadcasting."""
        return True

    def accesses_memory(self, function: str) -> bool:
        """Tells whether a call of one of its functions counts as an access even if it cannot be followed."""
        return False

    def presumed_type(self, parameter: str) -> str:
        """Returns a parameter's type where there is no signature: "*" for a pointer, an integer's type, or nothing."""
        return ""

    def host_descriptor(self, parameter: str) -> HostDescriptor | None:
        return None


class Definition(NamedTuple):
    text: KernelText
    meta: KernelMeta
    dialect: Dialect
    conventions: Conventions = Conventions()

    @property
    def identity(self) -> Hashable:
        """Returns a key that is equal only for kernels that run alike."""
        text = self.text
        unfinished = text.at_the_end and bool(text.unfinished)
        imports = text.scope.complete, text.presumed, *text.scope.origins.items()
        return text.digest, imports, unfinished, self.dialect, self.conventions
