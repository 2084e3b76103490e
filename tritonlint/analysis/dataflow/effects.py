"""Sums up what one launch does to its arguments. The summary holds no terms, so identical launches share it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint.analysis.dataflow.footprints import ANYWHERE, Footprint
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.dataflow.slabs import Slab
from tritonlint.places import Site


class Touch(NamedTuple):
    """One of a kernel's accesses, as far as the rest of the program cares."""

    site: Site
    kind: str  # load, store, atomic, or "call"
    operation: str  # for an atomic, which one
    parameter: str | None  # None if its pointer is not modelled
    is_in_loop: bool


@dataclass
class Effects:
    """A launch's accesses, in the order in which the kernel makes them."""

    touches: list[Touch] = field(default_factory=list)
    is_complete: bool = False  # otherwise the kernel may do more, to any argument
    is_pruned: bool = False  # a tuner never picks this configuration
    filling: frozenset[int] = frozenset()  # the positions of the stores that cover their whole storage
    overhanging: frozenset[int] = frozenset()  # and of the descriptors' writes that may go past the end of a row
    slabs: frozenset[tuple[str, Slab]] = frozenset()  # what the other stores cover, with their parameters
    stored: dict[str, tuple[int, int] | None] = field(default_factory=dict)  # the range of the integers, by parameter
    # By position among the touches. Few are ever asked for, so they are worked out then.
    footprints: dict[int, Footprint] = field(default_factory=dict)

    @property
    def filled(self) -> frozenset[str | None]:
        """The parameters whose whole storage is written."""
        return frozenset(self.touches[position].parameter for position in self.filling)

    @property
    def overhanging_sites(self) -> frozenset[Site]:
        return frozenset(self.touches[position].site for position in self.overhanging)


class Execution(NamedTuple):
    """One way in which a launch may run, at the example sizes."""

    effects: Effects
    reach: Callable[[int], Reach | None]  # runs the kernel again; None if the pointer is not known
    always_filled: frozenset[str | None] = frozenset()  # the parameters that are filled at every admitted size
    is_static: bool = True  # nothing in the launch depends on a dynamic size
    always_covered: frozenset[tuple[str, Slab]] = frozenset()  # the slabs that are written at every admitted size
    may_overhang: frozenset[Site] = frozenset()  # the writes that may go past the end of a row at some admitted size

    def footprint(self, position: int) -> Footprint:
        known = self.effects.footprints
        if position not in known:
            reach = self.reach(position)
            known[position] = reach.footprint if reach and reach.is_followed else ANYWHERE
        return known[position]
