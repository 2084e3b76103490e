"""What the parts of the prover's builder share: the variables, what holds at the current statement, and the record."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Flow, Record, Sink
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Contents
from tritonlint.core.language.context import Cursor
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.tuning import Tuning
from tritonlint.core.language.values import Block, Shape, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import HAZARD, OPAQUE, Expr, Kind, Term, Var, free, opaque
from tritonlint.places import Site


class KnownContents(NamedTuple):
    """The integers behind a pointer argument. Its element 0 is `contents.values[first]`."""

    dtype: DType
    low: Expr
    high: Expr
    contents: Contents
    first: Expr


class State:
    def __init__(self, definition: Definition, prover: Prover) -> None:
        self.meta = definition.meta
        self.is_generated = definition.conventions.is_generated
        self.is_accepted = definition.text.is_accepted
        self.prover = prover
        self.space = prover.space
        self.cursor = Cursor(definition.text.main)
        self.tuning = Tuning()
        self.record = Record()
        self.flow = Flow()
        self.barriers = 0  # how many have been passed
        self.polls = 0  # how many atomics and volatile loads have been met
        self.scope = "gpu"  # of the next atomic
        # A parameter from which one recorded number was read. Terms fold it, so whatever follows may rest on it.
        self.folded = ""
        self.view_starts: dict[str, Expr] = {}  # by parameter, in bytes from the start of its storage
        self.addresses = 0  # the bits of the variables that are pointers cast to integers
        self.known_contents: dict[str, KnownContents] = {}
        self.kernel_names: Mapping[str, Value] = {}  # the kernel's own variables, as they are now
        self._lanes: dict[tuple[int, Hashable], Var] = {}
        self._lanes_of_shapes: dict[Shape, list[Expr]] = {}
        self._lane_bits: dict[Shape, int] = {}

    @property
    def site(self) -> Site:
        return Site(self.cursor.statement, self.cursor.mark)

    def lane(self, axis: int, extent: Expr) -> Expr:
        """Returns the position along an axis, counted from a block's last. Blocks that broadcast together share it."""
        key = (axis, self.tuning.extent_key(extent))
        if key[1] == 1:
            return 0
        if key not in self._lanes:
            self._lanes[key] = self.space.variable(f"lane{axis}", Kind.LANE, 0, build.sub(extent, 1))
            self.record.lane_axes[self._lanes[key]] = axis
        return self._lanes[key]

    def lanes(self, shape: Shape) -> Sequence[Expr]:
        if shape not in self._lanes_of_shapes:
            self._lanes_of_shapes[shape] = [self.lane(len(shape) - 1 - at, extent) for at, extent in enumerate(shape)]
        return self._lanes_of_shapes[shape]

    def lane_bits(self, shape: Shape) -> int:
        if shape not in self._lane_bits:
            self._lane_bits[shape] = sum(lane.bit for lane in self.lanes(shape) if isinstance(lane, Var))
        return self._lane_bits[shape]

    def unknown_integer(self, name: str, low: Expr, high: Expr, shape: Shape = (), kind: Kind = Kind.UNKNOWN) -> Var:
        """Returns a new variable, which may have another value in each lane of a block of that shape."""
        depends = 0
        for lane in self.lanes(shape):
            depends |= free(lane)
        return self.space.variable(name, kind, low, high, depends)

    def is_data(self, term: Expr) -> bool:
        return bool(free(term) & self.space.bits[Kind.DATA])

    def result(self, dtype: DType, shape: Shape, term: Expr) -> Expr:
        """Returns an operation's result. An opaque integer becomes a variable, so that what follows is understood."""
        if isinstance(term, Term) and term.flags & OPAQUE and dtype.is_integer:
            if term.flags & HAZARD:
                self.record.sinks.append(Sink(self.site, term, self.flow))
            return self.unknown_integer("a computed value", dtype.low, dtype.high, shape, Kind.DATA)
        return term

    def data(self, dtype: DType, shape: Shape, name: str, *operands: Block) -> Expr:
        """Returns the result of an operation that is not modelled. A float keeps its operands, for the dataflow."""
        return self.result(dtype, shape, opaque(name, *[operand.handle for operand in operands]))
