"""Storages, and the tensors that view them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Contents, Descriptor
from tritonlint.core.graph.sizes import Size
from tritonlint.places import Site

Sizes = tuple[Size, ...]


class Device(msgspec.Struct, frozen=True):
    type: str  # as torch names it, or "pinned" for pinned host memory
    index: int | None = None

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"


class Storage(msgspec.Struct, eq=False):
    """One allocation. What the wrapper says of it later, as in an assert, is written into the same object."""

    site: Site | None = None  # where its extent is stated
    allocated: bool = False  # by the wrapper itself; otherwise it is an input's or an operator's
    extent: Size = None  # in units of `unit`
    unit: DType | None = None  # None until something names the type: then each kernel's signature does
    device: Device | None = None
    from_example: bool = False  # the extent is that of the benchmark's input, and holds for no other size
    stretched: bool = False  # some view reaches past the extent
    spoiled: bool = False  # something that is not modelled may have resized it, or moved its views


@dataclass(eq=False, slots=True)
class Tensor:
    """A view of a storage. With no shape, it stands for any value that is not known."""

    storage: Storage = field(default_factory=Storage)
    shape: Sizes | None = None
    strides: Sizes | None = None
    offset: Size = 0  # in elements
    dtype: DType | None = None
    descriptor: Descriptor | None = None
    # Buffers have a storage in turn, or share it as a pool. This numbers them, and says which one it views.
    generation: int = 0
    contents: Contents | None = None  # of its whole storage, where a launch was recorded

    @property
    def known_shape(self) -> Sizes | None:
        """Its shape, if that can be relied on. A view whose shape was lost has `()` and no strides."""
        is_lost = self.shape == () and self.strides is None
        return None if is_lost or self.storage.spoiled else self.shape

    def is_laid_out_like(self, other: Tensor) -> bool:
        """Whether both have the same known shape, strides and type."""
        alike = (self.shape, self.strides, self.dtype) == (other.shape, other.strides, other.dtype)
        known = self.shape is not None and len(self.shape) == len(self.strides or ()) and self.strides is not None
        return alike and known and None not in (self.storage.extent, other.storage.extent)


def tensors_in(value: object) -> Iterator[Tensor]:
    """Yields the tensors in an argument or an output, from left to right, however its lists are nested."""
    pending = [value]
    seen: set[int] = set()  # a wrapper can make a list that holds itself
    while pending:
        item = pending.pop()
        if isinstance(item, Tensor):
            yield item
        elif isinstance(item, list | tuple) and id(item) not in seen:
            seen.add(id(item))
            pending += reversed(item)
