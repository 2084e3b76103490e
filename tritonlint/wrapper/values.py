"""The values in a wrapper, and the record of what it does."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..syntax.kernels import KernelText
from ..syntax.outline import Site
from . import sizes
from .dtypes import DType
from .facts import LaunchFacts, Symbol
from .metadata import KernelMeta
from .sizes import Size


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


@dataclass(eq=False)
class Tensor:
    """A view of a storage. With no shape, it stands for any value that is not known."""

    storage: Storage = field(default_factory=Storage)
    shape: tuple[Size, ...] | None = None
    strides: tuple[Size, ...] | None = None
    offset: Size = 0  # in elements
    dtype: DType | None = None
    descriptor: tuple[tuple[Size, ...], ...] | None = None

    def declare(self, shape: Any, strides: Any, site: Site) -> None:
        """Take a size assert's word for the layout."""
        if self.storage.allocated or not is_layout(shape, strides):
            return
        if self.shape is None or (self.storage.from_example and self.storage.site and self.offset == 0):
            self.storage.extent, self.storage.site, self.storage.from_example = sizes.reach(shape, strides), site, False
        self.shape, self.strides = tuple(shape), tuple(strides)


def is_layout(shape: Any, strides: Any) -> bool:
    return isinstance(shape, tuple | list) and isinstance(strides, tuple | list) and len(shape) == len(strides)


@dataclass(frozen=True)
class Named:
    """A module, function or constant from outside the wrapper."""

    path: str


@dataclass(frozen=True)
class Stream:
    index: int | None
    site: Site


@dataclass(frozen=True)
class GridCall:
    """A call of one of the grid functions of torch 2.6 and earlier."""

    function: str
    args: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass(frozen=True)
class MultiKernel:
    kernels: tuple[Kernel, ...]
    slices: dict[Any, Any] | None


@dataclass(frozen=True, eq=False)
class Kernel:
    text: KernelText
    meta: KernelMeta


@dataclass(frozen=True)
class Guard:
    device: Device
    site: Site
    sets_device: bool = False


@dataclass(frozen=True)
class Argument:
    value: Any
    site: Site
    storage_site: Site | None = None


@dataclass(frozen=True, eq=False)
class Launch:
    kernel: Kernel
    site: Site
    arguments: dict[str, Argument]
    # (given, expected), if they differ. Nothing then says which argument is which.
    miscount: tuple[int, int] | None
    variants: tuple[LaunchFacts, ...]  # one for each configuration that changes more than block sizes
    guard: Guard | None
    stream: Stream | None
    conditions: tuple[Size, ...]  # the wrapper's own checks of sizes, so far
    at_example_only: bool


class NameFault(NamedTuple):
    name: str
    site: Site
    deleted_at: Site | None


@dataclass
class Trace:
    launches: list[Launch] = field(default_factory=list)
    launch_count: int = 0
    name_faults: list[NameFault] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)
    integer_inputs: list[str] = field(default_factory=list)  # the backed ones' symbols, in order
    storages: list[Storage] = field(default_factory=list)  # those that launches use, and the inputs'
    unread: list[tuple[int, str]] = field(default_factory=list)  # a line, and why it was lost
