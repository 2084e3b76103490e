"""The facts that interpreting a kernel leaves for the checks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import msgspec

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.language.refusals import CompileError
from tritonlint.core.prove.terms import Expr, Term, Var
from tritonlint.places import Site

# What a barrier across programs adds to an access's count of barriers; one within a program adds 1.
GRID_BARRIER = 1 << 32


class Axis(msgspec.Struct, frozen=True, eq=False):
    """An axis over which a generator laid the lanes. A lane past its count is padding."""

    prefix: str
    index: Expr
    count: Expr
    live: Expr
    lanes: int  # the bits of its lane variables
    path: tuple[Expr, ...]


class Flow(NamedTuple):
    """What holds where a statement runs."""

    path: tuple[Expr, ...] = ()  # of branches and loops
    asserts: tuple[Expr, ...] = ()
    counters: tuple[Expr, ...] = ()  # each enclosing loop's next value, which must not wrap
    axes: tuple[Axis, ...] = ()

    def active_axes(self) -> list[Axis]:
        """Returns the axes, without those of loops that have ended."""
        return [axis for axis in self.axes if self.path[: len(axis.path)] == axis.path]


@dataclass(slots=True)
class Address:
    """Where one lane of a pointer points. This is the handle of every pointer."""

    dtype: DType  # of what it points to
    param: str | None  # the parameter that it was derived from, if that is known
    offset: Expr = 0  # in elements
    shift: Expr = 0  # bytes that were added before it was re-typed


class Descriptor(NamedTuple):
    """A tensor descriptor that the kernel makes."""

    base: Address
    strides: tuple[Expr, ...]  # in elements


class BlockPlace(NamedTuple):
    """Where an access through a tensor descriptor starts."""

    site: Site
    base: Address
    offsets: tuple[Expr, ...]  # in elements
    width: Expr  # of the block's last dimension
    is_write: bool
    flow: Flow


class MemoryAccess(msgspec.Struct, eq=False):
    """One load, store or atomic, in an arbitrary lane."""

    site: Site
    kind: str  # load, store, atomic, or "call" for an unknown function that is given a pointer
    operation: str
    pointer: Address | None
    mask: Expr
    value: Expr | None
    flow: Flow
    lanes: int  # the bits of its pointer's lane variables
    barriers: int  # how many came before it
    unknown_because: str = ""
    rests_on: str = ""  # a parameter whose recorded contents bound the address or the mask
    scope: str = "gpu"  # of an atomic
    overhang: Expr = 0  # the mask of the lanes that a descriptor also writes, past the end of a row


class Promise(msgspec.Struct, eq=False):
    """A hint to the compiler in the kernel's text, such as `tl.multiple_of`."""

    site: Site
    name: str
    holds: Expr | None  # None if it is not modelled
    flow: Flow
    number: Expr | None  # what is hinted, if that is one integer, or one pointer's distance into its storage
    is_of_pointer: bool
    rests_on: str = ""  # as for an access

    @property
    def is_of_block(self) -> bool:
        return self.number is None and self.name != "tl.assume"


class Sink(msgspec.Struct, frozen=True, eq=False):
    """A value that leaves its lane, other than by a store: into a reduction, a loop's next round, or data."""

    site: Site
    value: Expr
    flow: Flow
    reduction: str = ""  # sum, prod, max, min
    dtype: DType | None = None
    lanes: int = 0  # those that are reduced


class Loaded(NamedTuple):
    """The source of a variable that is read from memory."""

    site: Site
    param: str
    offset: Expr
    assumed_valid: bool  # any value in its range may be taken to occur, under a stated assumption


class Accumulated(NamedTuple):
    """A loop-carried value: `update` is one round's result, in terms of `before`."""

    site: Site
    initial: Expr
    before: Term
    update: Expr
    flow: Flow
    round: Expr = 0  # the variable that numbers the rounds


class Position(NamedTuple):
    """The source of a variable that says where along an axis the extreme lies. Data decides it."""

    reduction: str  # max or min
    last: Expr


class NarrowedPosition(NamedTuple):
    """A cast that gives such a position a narrower type."""

    site: Site
    position: Position
    dtype: DType


class WidenedReduction(NamedTuple):
    """A reduction of integers whose result passed through 32 bits, and goes on in a wider type."""

    site: Site  # where it came to have 32 bits
    sink: Sink


class Origin(NamedTuple):
    """The operation that computes a value that may not fit its type."""

    site: Site
    dtype: DType
    exact: Expr
    narrows: bool = False
    consequence: str = ""


class _Growing(Protocol):
    def __len__(self) -> int: ...
    def __delitem__(self, at: slice, /) -> None: ...


class Record(msgspec.Struct):
    """All that one run of a kernel has noted."""

    accesses: list[MemoryAccess] = []
    sinks: list[Sink] = []
    descriptors: list[tuple[Site, Descriptor, Flow]] = []
    block_places: list[BlockPlace] = []
    promises: list[Promise] = []
    refusals: list[CompileError] = []
    origins: dict[Expr, Origin] = {}
    names: dict[Expr, str] = {}  # the variables that such values were assigned to
    # Wraps that the program cannot have meant: of an index that goes on in 64 bits, or of a size.
    widened: set[Expr] = set()
    made_float: set[Expr] = set()  # wraps in 32 bits that were then cast to a float
    narrowed_positions: list[NarrowedPosition] = []
    widened_reductions: list[WidenedReduction] = []
    unfit_arguments: dict[Term, str] = {}  # wraps of scalars into their declared types
    lane_axes: dict[Var, int] = {}  # counted from a block's last axis
    # If set, the lanes are not modelled exactly, so a counterexample may not be real.
    imprecise: bool = False
    waits: bool = False  # a `while` polls memory, so its programs may order each other

    def checkpoint(self) -> list[int]:
        """Returns a mark to roll back to, for a loop whose body is run again."""
        return [len(facts) for facts in self._lists()]

    def roll_back(self, checkpoint: list[int]) -> None:
        for facts, length in zip(self._lists(), checkpoint, strict=True):
            del facts[length:]

    def _lists(self) -> tuple[_Growing, ...]:
        casts = self.narrowed_positions, self.widened_reductions
        return self.accesses, self.sinks, self.descriptors, self.block_places, self.promises, self.refusals, *casts
