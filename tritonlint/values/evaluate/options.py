"""What one run of a graph is asked to do, and what its launches notice on the way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.places import Site
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.operators import Model
from tritonlint.values.evaluate.valid_values import InputRanges, InputUses

Library = Callable[[Operands], Model | None]


class Rounding(Enum):
    """Where floats that depend on an input are rounded. A cast to an 8-bit float always rounds: no fusion drops it."""

    EXACT = "nowhere else: they stay float64"
    FUSED = "in each operation, to its type, but not where a fused kernel would leave out a cast or a store"
    DECLARED = "in each operation and each cast, as on a GPU"


@dataclass
class RunOptions:
    work: Budget
    style: int = 0  # picks block sizes, configurations and the order of programs
    rounding: Rounding = Rounding.EXACT
    # If not 0, it seeds an error in every inexact float, to see how far rounding can move a result. The opposite seed
    # gives the opposite errors.
    noise: int = 0
    is_strict: bool = False  # a value that no specification fixes becomes poison (`undefined.py`)
    forbids_overflow: bool = False  # so does a signed integer that overflows
    draws_singly: bool = False  # `rand4x` gives the numbers of `tl.rand`, which on a GPU it does not
    # An access outside its storage stops the run. Otherwise such a load gives poison, and such a store is dropped.
    stops_out_of_bounds: bool = False
    finds_races: bool = False  # what one lane writes and another reads or writes is poison (`races.py`)
    # An atomic returns what it would if the lanes took turns. Otherwise that is not known.
    picks_an_order: bool = False
    # Where each storage lies. Otherwise no pointer is made of an integer, nor an integer of a pointer.
    addresses: dict[Storage, int] = field(default_factory=dict)
    # If given, an integer input that sends an access out of bounds is taken to be invalid, and stops the run.
    ranges: InputRanges | None = None
    # Both sides have these, so neither has rounded them: numbers in the text, and those that data is compared with.
    shared_literals: set[float] = field(default_factory=set)
    shared_thresholds: set[float] = field(default_factory=set)
    stand_in_source: int = 0  # the bit that marks all that is computed from a made-up elementwise function
    library: Library | None = None  # is asked for an extern call's model before the evaluator's own are
    scale: int = 1  # a run may hold so many times as many elements as `limits` says

    uses: InputUses = field(default_factory=InputUses)
    float_types: set[DType] = field(default_factory=set)  # those whose rounding of data no fusion would spare
    casts_to_half: bool = False  # data is cast to a 16-bit float
    stand_ins: dict[str, Site] = field(default_factory=dict)  # the elementwise functions that were made up
    stray_store: Site | None = None  # the first one that was out of bounds
    stray_load: Site | None = None  # likewise
    has_met_undefined: bool = False  # being strict has made some poison

    def blames(self, sources: int) -> bool:
        """Tells whether a fault in a value with these sources may be due to an invalid integer input."""
        return bool(self.ranges and sources & self.ranges.integers)

    def rounds_data(self, dtype: DType, is_cast: bool) -> bool:
        """Tells whether the result of an operation or a cast is rounded to this float type, and notes the type."""
        if dtype.is_fp8:
            return True
        if is_cast:
            self.casts_to_half |= dtype.bits == 16
            return self.rounding is Rounding.DECLARED
        self.float_types.add(dtype)
        return self.rounding is not Rounding.EXACT
