"""What the comparison needs of the two things that it compares. It knows nothing else of them.

A `Side` is anything that gives outputs for a sample of inputs, in a `Mode`. A wrapper is one (`wrapper_side.py`). The
modes are how the comparison learns what rounding may do to a result:

    Mode()                                     all floats are float64: what the code means
    Mode(noise=3)                              the same, with a small seeded error on each inexact float
    Mode(Rounding.FUSED)                       each operation rounds to its type, and no cast to 16 bits does
    Mode(Rounding.DECLARED)                    all of them round, as on a GPU
    Mode(Rounding.DECLARED, is_strict=True)    and what no specification fixes, such as the order of ties, is poison

Only the first side is ever strict. `Run` and `Pair` have defaults for all that a simple side does not need.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Device
from tritonlint.values.compare.verdicts import Difference, Parting
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.inputs import Sample
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.valid_values import Flavour, InputRanges, InputUses

SizeValues = dict[str, int]


class Mode(NamedTuple):
    rounding: Rounding = Rounding.EXACT
    noise: int = 0  # the seed `-n` gives the opposite errors of `n`
    is_strict: bool = False


@dataclass(frozen=True, eq=False)
class Case:
    """One sample of inputs, which both sides run on in every mode."""

    sizes: SizeValues  # the dynamic ones, as the first side names them
    sample: Sample  # `sample.cells(number, view)` has the contents of an input
    style: int = 0  # picks among ways to run that should all give the same, such as block sizes
    is_sparse: bool = False  # few elements will be read, so a side should compute only what they depend on
    finds_races: bool = False
    uses: tuple[InputUses, InputUses] = field(default_factory=lambda: (InputUses(), InputUses()))  # each side fills one


class OutputTensor(NamedTuple):
    """All that a caller sees of a tensor besides its values. Tensors that share memory have one `view.storage`."""

    view: Strided
    device: Device | None = None  # None if it is not known
    is_type_known: bool = True
    are_strides_known: bool = True
    made_up_from: int | None = None  # equal if one result of an operator that is not modelled has given its memory
    is_opaque: bool = False  # it is what a back end saves for itself, and is not compared


Returned = OutputTensor | int | float | str | None  # text describes a tensor of which nothing else is known


class Output(NamedTuple):
    """A returned value, or an input that either side changes."""

    name: str
    is_input: bool
    number: int


class Stop(Exception):
    """A side would stop with an error on these inputs."""

    def __init__(self, side: int, what: str, located: str, sources: int, parting: Parting | None = None) -> None:
        super().__init__(located)
        self.side, self.what, self.parting = side, what, parting
        self.sources = sources  # the inputs that the failed check depends on, one bit each
        self.made_up: str | None = None  # why the check means nothing, if it depends on a made-up value


class Run(ABC):
    """One side's results. Reading them may raise all that running does, since a sparse run computes them only then."""

    inputs: Sequence[OutputTensor]
    returned: Sequence[Returned]

    @abstractmethod
    def read(self, output: Output, elements: Array) -> Contents:
        """Returns elements by their row-major numbers: any float as a float64, and poison where there is no value."""

    @abstractmethod
    def changes(self, output: Output) -> bool:
        """Tells whether the run wrote to an output's memory at all."""

    def value(self, output: Output) -> Returned:
        return (self.inputs if output.is_input else self.returned)[output.number]

    def view(self, output: Output) -> Strided:
        value = self.value(output)
        assert isinstance(value, OutputTensor)
        return value.view

    @property
    def work(self) -> int:
        """How many array elements it has computed so far."""
        return 0

    @property
    def float_types(self) -> Set[DType]:
        """The types that its operations on data round to."""
        return frozenset()

    @property
    def has_met_undefined(self) -> bool:
        """Whether a strict run has made any poison, even if no output has it."""
        return False

    def may_write(self, output: Output, element: int) -> bool:
        """Tells whether anything gives an element a value, without computing that."""
        return True

    def written(self, output: Output) -> Array:
        """Returns some elements of a large output that a sparse run happens to have written."""
        return np.zeros(0, np.int64)


class Side(Protocol):
    def run(self, case: Case, mode: Mode) -> Run:
        """Raises Stop, OverBudget if a sparse case might do better, and Unevaluated with a reason for the user."""


@dataclass(eq=False)
class Pair:
    """Two sides that take the same inputs. The first one says what is right."""

    sides: tuple[Side, Side]
    input_names: list[str]
    sizes: list[SizeValues] = field(default_factory=lambda: [{}])  # those to try; the first gets every flavour
    ranges: InputRanges = field(default_factory=InputRanges)
    landmarks: list[int] = field(default_factory=list)  # integers at which a mask or an index may turn
    side_names: tuple[str, str] = ("before", "after")
    # The first side is no mere earlier version, so it is no loss if the second one is more precise or better defined,
    # or lets its outputs share memory otherwise.
    has_reference: bool = False
    # How many of the first outputs surely mean the same on both sides, if not all. The others may be saved values.
    fixed_outputs: int | None = None
    has_fixed_count: bool = True  # both sides should return as many values
    may_reorder: bool = False  # they may list the same outputs in different orders
    saves: bool = False  # outputs past the first may be saved for a backward graph
    scratch: Set[int] = frozenset()  # the inputs that a side is free to overwrite
    takes_saved_offsets: bool = False  # integer inputs may be offsets into a padded window
    can_be_sparse: bool = True  # both sides can compute a few elements of an output without the others

    def sample(self, sizes: SizeValues, flavour: Flavour, seed: int) -> Sample:
        return Sample(seed, flavour, self.ranges)

    def doubts_between(self, runs: Sequence[Run], case: Case, mode: Mode) -> Iterator[str]:
        """Yields the reasons why it would mean nothing if these two runs' outputs agreed."""
        return iter(())

    def made_up_in(self, runs: Sequence[Run], output: Output) -> str | None:
        """Says why a difference in an output would mean nothing: it may rest on something that is not modelled."""
        return None

    def has_lone_calls(self, runs: Sequence[Run]) -> bool:
        """Tells whether one of the runs has made up the results of a call that the other has computed, or lacks."""
        return False

    def final_doubts(self) -> Iterator[str]:
        """Yields what all runs together have left untried."""
        return iter(())

    def explained(self, found: Difference, case: Case, output: Output | None, mode: Mode, suspect: int) -> Difference:
        """Adds where a difference comes from. It showed in this mode, and `suspect` is the side to look at first."""
        return found
