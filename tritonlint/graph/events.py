"""What a program does, one step at a time."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..places import Site
from .facts import LaunchFacts
from .kernels import Kernel
from .memory import Device, Tensor
from .sizes import Size


class DeviceGuard(NamedTuple):
    device: Device
    site: Site
    sets_device: bool = False


@dataclass(frozen=True)
class Stream:
    device: int | None
    site: Site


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


@dataclass(frozen=True, eq=False)
class ExternCall(Event):
    """An operator of torch or of a library. Its operands are tensors, numbers, strings and sequences of them."""

    operator: str
    args: Sequence[object]
    keywords: Mapping[str, object]
    result: Tensor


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
