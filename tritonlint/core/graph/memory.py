"""Storages, and the tensors that view them."""

from __future__ import annotations

from dataclasses import dataclass, field

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Contents, Descriptor
from tritonlint.core.graph.sizes import Size
from tritonlint.places import Site

Sizes = tuple[Size, ...]


@dataclass(frozen=True)
class Device:
    type: str
    index: int | None = None

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"


@dataclass(eq=False)
class Storage:
    site: Site | None = None  # where its extent is stated
    allocated: bool = False
    extent: Size = None  # in units of `unit`
    unit: DType | None = None  # None until something names the type: then each kernel's signature does
    device: Device | None = None
    from_example: bool = False  # the extent is that of the benchmark's input, and holds for no other size
    stretched: bool = False  # some view reaches past the extent
    spoiled: bool = False  # something that is not modelled may have resized it, or moved its views


@dataclass(eq=False)
class Tensor:
    """A view of a storage. With no shape, it stands for any value that is not known."""

    storage: Storage = field(default_factory=Storage)
    shape: Sizes | None = None
    strides: Sizes | None = None
    offset: Size = 0  # in elements
    dtype: DType | None = None
    descriptor: Descriptor | None = None
    tenancy: int = 0  # which of the buffers it views that have the storage in turn, or share it as a pool
    contents: Contents | None = None  # of its whole storage, where a launch was recorded

    def is_laid_out_like(self, other: Tensor) -> bool:
        alike = (self.shape, self.strides, self.dtype) == (other.shape, other.strides, other.dtype)
        known = self.shape is not None and len(self.shape) == len(self.strides or ()) and self.strides is not None
        return alike and known and None not in (self.storage.extent, other.storage.extent)
