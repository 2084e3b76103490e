"""What running a launch on numbers finds, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint.core.graph.dtypes import DType
from tritonlint.places import Site

Program = tuple[int, int, int]


class Lane(NamedTuple):
    """One lane of one access."""

    site: Site
    kind: str  # load, store or atomic
    program: Program
    lane: tuple[int, ...]
    shape: tuple[int, ...]  # of the block
    pointer: str | None  # the parameter whose storage it reaches; None for a storage that only a table points to
    offset: int  # in elements, from where that parameter points or else from the storage's start
    dtype: DType


class Overrun(NamedTuple):
    """A live lane outside its storage, whose valid offsets run from `first` up to `end`."""

    at: Lane
    first: int
    end: int
    address: int | None  # of the storage, if a table points to it


class Wrap(NamedTuple):
    """A live lane whose offset went through a type that cannot hold it. `at` has the exact offset."""

    at: Lane
    site: Site  # where the value was widened or added to a pointer
    dtype: DType
    value: int  # the exact value that did not fit there


class Race(NamedTuple):
    """Two accesses to one address, of which `write` is a store or an atomic, and which nothing orders."""

    write: Lane
    other: Lane
    # A flag or a lock does put them in order, but its memory order or its scope does not publish the data.
    is_weakly_ordered: bool = False


class BrokenHint(NamedTuple):
    program: Program
    value: int | None  # what was hinted, if that is one number


class Read(NamedTuple):
    """Integers that one load of one program took from a recorded storage."""

    site: Site
    pointer: str | None  # as for a lane
    size: int  # of the block, in lanes
    lanes: list[int]  # those that were live, counted in one row
    offsets: list[int]
    values: list[int]


@dataclass
class Findings:
    """What one run has seen at each site. A site that it does not name was never reached, or is safe."""

    met: set[Site] = field(default_factory=set)
    faults: dict[Site, Overrun | Wrap] = field(default_factory=dict)
    doubts: dict[Site, str] = field(default_factory=dict)  # why an access or a hint is not decided
    broken_hints: dict[Site, BrokenHint] = field(default_factory=dict)
    # By hint, the accesses that it reaches and that would go wrong if they were made 16 bytes at a time.
    misled: dict[Site, dict[Site, int]] = field(default_factory=dict)  # each with the lanes of its block
    stopped: str = ""  # why not every program ran to its end. Its faults are real, but it proves nothing
    rests_on: str = ""  # a parameter whose recorded values it read
    has_hashed: bool = False  # a signed integer may have wrapped on its way into a remainder, and was followed
