"""The facts that interpreting a kernel leaves for the checks."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol

from tritonlint.analysis.symbolic.values import Pointer, Window
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.prove.terms import Expr, Term, Var
from tritonlint.places import Site

# What a barrier across programs adds to an access's count of barriers; one within a program adds 1.
GRID_BARRIER = 1 << 32


@dataclass(frozen=True, eq=False)
class Axis:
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
        """Without those of loops that have ended."""
        return [axis for axis in self.axes if self.path[: len(axis.path)] == axis.path]


@dataclass(eq=False, slots=True)
class MemoryAccess:
    site: Site
    kind: str  # load, store, atomic, or "call" for an unknown function that is given a pointer
    operation: str
    pointer: Pointer | None
    mask: Expr
    value: Expr | None
    flow: Flow
    lanes: int
    barriers: int  # how many came before it
    unknown_because: str = ""
    rests_on: str = ""  # a parameter whose recorded contents bound the address or the mask


@dataclass(frozen=True, eq=False)
class Sink:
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


class Refused(Enum):
    OPERATION = "an operation that these operands do not have"
    SHAPE = "blocks that do not fit each other, or Triton's limits"
    NAME = "a name that is not defined"
    LITERAL = "a literal too large for 32 or 64 bits"
    ARGUMENT = "a constexpr parameter without a value"


class CompileError(NamedTuple):
    """Something that Triton will not compile."""

    kind: Refused
    site: Site
    message: str
    blocks: dict[Var, int]


class _Growing(Protocol):
    def __len__(self) -> int: ...
    def __delitem__(self, at: slice, /) -> None: ...


@dataclass
class Record:
    accesses: list[MemoryAccess] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)
    descriptors: list[tuple[Site, Window, Flow]] = field(default_factory=list)
    refusals: list[CompileError] = field(default_factory=list)
    origins: dict[Expr, Origin] = field(default_factory=dict)
    names: dict[Expr, str] = field(default_factory=dict)
    # Wraps that the program cannot have meant: of an index that goes on in 64 bits, or of a size.
    widened: set[Expr] = field(default_factory=set)
    made_float: set[Expr] = field(default_factory=set)
    narrowed_positions: list[NarrowedPosition] = field(default_factory=list)
    widened_reductions: list[WidenedReduction] = field(default_factory=list)
    unfit_arguments: dict[Term, str] = field(default_factory=dict)  # wraps of scalars into their declared types
    lane_axes: dict[Var, int] = field(default_factory=dict)  # counted from a block's last axis
    # The lanes are then not modelled exactly, so a counterexample may not be real.
    imprecise: bool = False

    def checkpoint(self) -> list[int]:
        return [len(each) for each in self._lists()]

    def roll_back(self, checkpoint: list[int]) -> None:
        for each, length in zip(self._lists(), checkpoint, strict=True):
            del each[length:]

    def _lists(self) -> tuple[_Growing, ...]:
        casts = self.narrowed_positions, self.widened_reductions
        return self.accesses, self.sinks, self.descriptors, self.refusals, *casts
