"""The steps that a wrapper takes on the host. A graph is a list of these events.

No event is ever changed. They are not frozen, since that would triple the cost of making one.
"""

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
    """A `with torch.cuda._DeviceGuard(0):` block, or its C++ form."""

    device: Device
    site: Site
    sets_device: bool = False  # `set_device` has been called inside it


@dataclass(frozen=True)
class Stream:
    """The raw handle of a stream, as a launch is given it."""

    device: int | None
    site: Site
    queue: Hashable = 0  # identifies the stream; 0 is the one that is current on its device when the wrapper is called


class Scope(NamedTuple):
    """What holds where an event happens."""

    guard: DeviceGuard | None = None
    conditions: tuple[Size, ...] = ()  # the program's own checks of sizes, so far
    branches: tuple[tuple[Site, bool], ...] = ()  # the undecided `if`s around it, each with its side
    loops: tuple[Site, ...] = ()
    queue: Hashable = 0  # the current stream


@dataclass(eq=False)
class Event:
    site: Site
    scope: Scope


@dataclass(eq=False)
class Input(Event):
    """The program is given a tensor or a number."""

    name: str
    value: Tensor | Size
    is_constant: bool  # a weight or table that belongs to the program
    slot: int | None = None  # its index in a C++ wrapper's array of inputs or of constants


@dataclass(eq=False)
class Allocate(Event):
    """The program makes a buffer, whose bytes are not written yet."""

    tensor: Tensor


class Argument(NamedTuple):
    """One argument of a launch."""

    value: Tensor | Size
    site: Site
    storage_site: Site | None = None  # where its storage's extent was stated


class Slot(NamedTuple):
    """How a C++ wrapper hands an argument to the driver, which copies its bytes unchecked."""

    dtype: DType | None  # None for an address
    named: str  # the parameter that the launching function calls it, or ""


@dataclass(eq=False)
class Launch(Event):
    """The program starts a Triton kernel."""

    kernel: Kernel
    arguments: Mapping[str, Argument]
    variants: tuple[LaunchFacts, ...]  # one for each configuration that changes more than block sizes
    stream: Stream | None = None
    # (given, expected), if they differ. Nothing then says which argument is which.
    miscount: tuple[int, int] | None = None
    at_example_only: bool = False  # an argument's extent is known only from the benchmark's example
    is_alternative: bool = False  # a tuner may run it instead of the launch before
    packing: Mapping[str, Slot] | None = None  # only in a C++ wrapper


@dataclass(eq=False)
class ExternCall(Event):
    """The program calls an operator of torch or of a library. `core/aten` says what that does."""

    operator: str  # as the wrapper spells it, without `torch.ops.`
    row_name: str  # its row in the operator table; empty if it has none
    # With a row: by parameter, in the row's order, with the defaults filled in and any `out=` last. Without: by
    # position, then by keyword. A value is a tensor, a number, a dtype, a device, a string, None, or a list of these.
    arguments: Mapping[str | int, object]
    result: Tensor  # if it returns several, `Item` events take them out of this


@dataclass(eq=False)
class Item(Event):
    """The program takes `result = source[key]`, where `source` is an operator's results or is not known."""

    source: Tensor
    key: int | str
    result: Tensor


@dataclass(eq=False)
class View(Event):
    """The program makes a view, as with `reinterpret_tensor`."""

    base: Tensor
    view: Tensor
    from_pool: bool = False  # a new buffer, whatever the pool held there
    asked: Sizes | DType | None = None  # what `Tensor.view` was given, which torch checks against the base


@dataclass(eq=False)
class AssertLayout(Event):
    """The program checks a tensor's sizes and strides, as with `assert_size_stride`."""

    known: Tensor  # a copy of `tensor` as it was known before
    tensor: Tensor
    shape: Sizes
    strides: Sizes
    dtype: DType | None = None


@dataclass(eq=False)
class Bind(Event):
    """The program reads a size from data, as in `u0 = buf0.item()`, and a symbol comes to stand for it."""

    symbol: str
    source: Tensor


@dataclass(eq=False)
class Branch(Event):
    """An `if` may go either way. The events of both sides follow, with its site among their scope's branches."""

    test: Tensor | Size
    equals: tuple[Tensor, int] | None = None  # if the test is whether a value from data is this number


@dataclass(eq=False)
class Merge(Event):
    """`result` is one of `sources`, by the branch that was taken or the round of a loop."""

    sources: Sequence[Tensor]
    result: Tensor


@dataclass(eq=False)
class Spoil(Event):
    """Something that is not modelled may have read, written or resized these storages."""

    storages: Sequence[Storage]


@dataclass(eq=False)
class Reuse(Event):
    """A buffer's storage is handed on to a new buffer, as in `buf1 = buf0; del buf0  # reuse`."""

    old: Tensor
    new: Tensor


@dataclass(eq=False)
class Free(Event):
    """One reference is dropped, as by `del` or at the end of a function. The last one frees the storage."""

    tensor: Tensor


@dataclass(eq=False)
class Signal(Event):
    """The current stream records a CUDA event, which `token` identifies."""

    token: Hashable
    device: int | None = None  # of the stream, where the wrapper tells it


@dataclass(eq=False)
class Wait(Event):
    """The current stream waits for all that came before the last Signal of `token`."""

    token: Hashable
    device: int | None = None  # of the stream, where the wrapper tells it


@dataclass(eq=False)
class HostWait(Event):
    """The host waits for all that came before the last Signal of `token`; with None, for all work on one device."""

    token: Hashable
    device: Device | None = None  # None if it is not known; with no index, it is the current one


@dataclass(eq=False)
class Return(Event):
    """The wrapper returns its outputs."""

    values: Sequence[object]


@dataclass(eq=False)
class UnboundName(Event):
    """The program raises here, because it uses a name that was never bound or has been deleted."""

    name: str
    deleted_at: Site | None
    how: str = "deleted"  # or, for a handle in C++, "moved from" or "released"


@dataclass(eq=False)
class PerhapsUnbound(Event):
    """The program uses a name that one side of an earlier branch, or an earlier round of a loop, has deleted."""

    name: str
    deleted_at: Site
    how: str


@dataclass(eq=False)
class Miscount(Event):
    """The program raises here, because it has more or fewer values than it takes, as from a partition."""

    what: str


@dataclass(eq=False)
class Opaque(Event):
    """The front end gave up on something. Each of these is counted, and reported as a skip."""

    what: str
    # It can reach only the storages that were spoiled for it. Otherwise it may write any, as a lost launch may.
    is_confined: bool = False
