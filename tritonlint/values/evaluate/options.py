"""What one run of a graph is asked to do, and what its launches notice on the way."""

from __future__ import annotations

from dataclasses import dataclass, field

from tritonlint.places import Site
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.inputs import InputRanges


@dataclass
class RunOptions:
    """In the fields that are keyed by sources, a key has one bit for each input that a value depends on."""

    work: Budget
    style: int = 0  # picks block sizes, configurations and the order of programs
    noise: int = 0  # if not 0, it seeds an error in every rounded float, to see how far rounding can move a result
    draws_singly: bool = False  # `rand4x` gives the numbers of `tl.rand`, which on a GPU it does not
    # Every float is rounded to its declared type, as on a GPU. Otherwise what depends on an input stays a float64.
    rounds_floats: bool = False
    # An access outside its storage stops the run. Otherwise such a load gives poison, and such a store is dropped.
    stops_out_of_bounds: bool = False
    # If given, an integer input that sends an access out of bounds is taken to be invalid, and stops the run.
    ranges: InputRanges | None = None
    shared_literals: set[float] = field(default_factory=set)  # both sides have them, so neither has rounded them

    bounds: dict[int, int] = field(default_factory=dict)  # by sources, the least size that an assert held them to
    singled_out: dict[int, int] = field(default_factory=dict)  # by sources, a constant that they were compared with
    stand_ins: dict[str, Site] = field(default_factory=dict)  # the elementwise functions that were made up
    stray_store: Site | None = None  # the first one that was out of bounds

    def blames(self, sources: int) -> bool:
        """Tells whether a fault in a value with these sources may be due to an invalid integer input."""
        return bool(self.ranges and sources & self.ranges.integers)
