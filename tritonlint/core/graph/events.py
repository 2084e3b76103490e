"""What a program does, one step at a time."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.core.graph.kernels import Kernel
from tritonlint.core.graph.memory import Device, Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size
from tritonlint.places import Site


class DeviceGuard(NamedTuple):
    device: Device
    site: Site
    sets_device: bool = False


@dataclass(frozen=True)
class Stream:
    device: int | None
    site: Site
    queue: Hashable = 0


class Scope(NamedTuple):
    """What holds where an event happens."""

    guard: DeviceGuard | None = None
    conditions: tuple[Size, ...] = ()  # the program's own checks of sizes, so far
    branches: tuple[tuple[Site, bool], ...] = ()  # the undecided `if`s around it, each with its side
    loops: tuple[Site, ...] = ()
    queue: Hashable = 0  # the current stream


@dataclass(frozen=True, eq=False)
class Event:
    site: Site
    scope: Scope


@dataclass(frozen=True, eq=False)
class Input(Event):
    name: str
    value: Tensor | Size
    is_constant: bool  # a weight or table that belongs to the program


@dataclass(frozen=True, eq=False)
class Allocate(Event):
    tensor: Tensor


class Argument(NamedTuple):
    value: Tensor | Size
    site: Site
    storage_site: Site | None = None


class Slot(NamedTuple):
    """How a C++ wrapper hands an argument to the driver, which copies its bytes unchecked."""

    dtype: DType | None  # None for an address
    named: str  # the parameter that the launching function calls it, or ""


@dataclass(frozen=True, eq=False)
class Launch(Event):
    kernel: Kernel
    arguments: Mapping[str, Argument]
    variants: tuple[LaunchFacts, ...]  # one for each configuration that changes more than block sizes
    stream: Stream | None = None
    # (given, expected), if they differ. Nothing then says which argument is which.
    miscount: tuple[int, int] | None = None
    at_example_only: bool = False
    is_alternative: bool = False  # a tuner may run it instead of the launch before
    packing: Mapping[str, Slot] | None = None


@dataclass(frozen=True, eq=False)
class ExternCall(Event):
    """An operator of torch or of a library. Its operands are tensors, numbers, types, strings or lists."""

    operator: str
    args: Sequence[object]
    keywords: Mapping[str, object]
    result: Tensor


@dataclass(frozen=True, eq=False)
class Item(Event):
    """`result = source[key]`, where `source` is an operator's tuple of results, or anything that is not known."""

    source: Tensor
    key: int | str
    result: Tensor


@dataclass(frozen=True, eq=False)
class View(Event):
    base: Tensor
    view: Tensor
    from_pool: bool = False  # a new buffer, whatever the pool held there


@dataclass(frozen=True, eq=False)
class AssertLayout(Event):
    known: Tensor  # a copy of `tensor` as it was known before
    tensor: Tensor
    shape: Sizes
    strides: Sizes
    dtype: DType | None = None


@dataclass(frozen=True, eq=False)
class Bind(Event):
    """A size from data gets its symbol."""

    symbol: str
    source: Tensor


@dataclass(frozen=True, eq=False)
class Branch(Event):
    """An undecided `if`. The events of its sides follow, with its site among their scope's branches."""

    test: Tensor | Size
    equals: tuple[Tensor, int] | None = None  # if the test is whether a value from data is this number


@dataclass(frozen=True, eq=False)
class Merge(Event):
    """`result` is one of `sources`, by the branch that was taken or the round of a loop."""

    sources: Sequence[Tensor]
    result: Tensor


@dataclass(frozen=True, eq=False)
class Spoil(Event):
    """Something that is not modelled may have read, written or resized these."""

    storages: Sequence[Storage]


@dataclass(frozen=True, eq=False)
class Reuse(Event):
    old: Tensor
    new: Tensor


@dataclass(frozen=True, eq=False)
class Free(Event):
    """One reference is dropped; others may keep the storage alive."""

    tensor: Tensor


@dataclass(frozen=True, eq=False)
class Signal(Event):
    token: Hashable


@dataclass(frozen=True, eq=False)
class Wait(Event):
    """The current stream waits for all that came before the last Signal of `token`."""

    token: Hashable


@dataclass(frozen=True, eq=False)
class HostWait(Event):
    """The host waits for all that came before the last Signal of `token`; with None, for the whole device."""

    token: Hashable


@dataclass(frozen=True, eq=False)
class Return(Event):
    values: Sequence[object]


@dataclass(frozen=True, eq=False)
class UnboundName(Event):
    """The program raises here."""

    name: str
    deleted_at: Site | None


@dataclass(frozen=True, eq=False)
class Opaque(Event):
    """Something that is not modelled, and is counted as a skip."""

    what: str
