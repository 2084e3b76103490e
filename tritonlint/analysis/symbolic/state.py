"""What every operation in a kernel may need: where it stands, what holds there, and where to record facts."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from itertools import islice, product
from typing import NamedTuple, NoReturn

from tritonlint.analysis.symbolic.definition import Definition
from tritonlint.analysis.symbolic.record import CompileError, Flow, Record, Refused, Sink
from tritonlint.analysis.symbolic.values import Shape, Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Contents
from tritonlint.core.prove import build
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import HAZARD, OPAQUE, Expr, Kind, Term, Var, free, opaque
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Site

_MOST_BLOCK_SETTINGS = 3000


class KnownContents(NamedTuple):
    """The integers behind a pointer argument. Its element 0 is `contents.values[first]`."""

    dtype: DType
    low: Expr
    high: Expr
    contents: Contents
    first: Expr


class State:
    def __init__(self, definition: Definition, prover: Prover) -> None:
        _, self.meta, self.dialect, self.conventions = definition
        self.prover = prover
        self.space = prover.space
        self.record = Record()
        self.statement: Statement = definition.text.main
        self.mark = -1
        self.flow = Flow()
        self.barriers = 0
        self.unmodelled_conditions = 0  # their variables' bits
        self.programs: list[Expr] = []
        self.grid: list[Expr] = []
        self.addresses = 0  # the bits of the variables that are pointers cast to integers
        self.known_contents: dict[str, KnownContents] = {}
        self.static_asserts: list[Expr] = []  # on the block sizes: no other setting is launched
        self.latest_index: Tile | None = None  # for a generator's conventions
        self.kernel_locals: dict[str, Value] = {}
        self.broadcasts: dict[tuple[Shape, ...], tuple[Shape, tuple[Expr, ...]]] = {}  # the result, and its path
        self._lanes: dict[tuple[int, Hashable], Var] = {}
        self._lane_bits: dict[Shape, int] = {}
        self._extents: dict[Term, Hashable] = {}

    @property
    def site(self) -> Site:
        return Site(self.statement, self.mark)

    def is_surely_compiled(self) -> bool:
        """Triton skips the side that a constexpr rules out, and a condition that is not modelled may be one."""
        return not any(free(condition) & self.unmodelled_conditions for condition in self.flow.path)

    def unmodelled_condition(self) -> Var:
        condition = self.unknown_integer("a condition that is not modelled", 0, 1)
        self.unmodelled_conditions |= condition.bit
        return condition

    def refuse(self, message: str, kind: Refused = Refused.OPERATION, blocks: dict[Var, int] | None = None) -> NoReturn:
        if self.is_surely_compiled():
            self.record.refusals.append(CompileError(kind, self.site, message, blocks or {}))
        raise Unsupported

    def block_settings(self, *exprs: Expr) -> Iterator[dict[Var, int]]:
        """Each choice of the block sizes that `exprs` mention, and that reaches this statement; the usual one first."""
        blocks = self.space.bits[Kind.BLOCK]
        reached = [condition for condition in self.flow.path if not free(condition) & ~blocks and free(condition)]
        reached += self.static_asserts
        bits = 0
        for expr in (*exprs, *reached):
            bits |= free(expr)
        if bits & ~blocks:
            raise Unsupported
        variables = list(self.space.among(bits))
        for values in islice(product(*(var.choices for var in variables)), _MOST_BLOCK_SETTINGS):
            setting = dict(zip(variables, values, strict=True))
            if Evaluator(setting).holds(reached):
                yield setting

    def has_a_setting(self, facts: list[Expr]) -> bool:
        """Whether some choice of the block sizes meets them all."""
        bits = 0
        for fact in facts:
            bits |= free(fact)
        variables = list(self.space.among(bits))
        if math.prod(len(var.choices) for var in variables) > _MOST_BLOCK_SETTINGS:
            raise Unsupported
        settings = product(*(var.choices for var in variables))
        return any(Evaluator(dict(zip(variables, each, strict=True))).holds(facts) for each in settings)

    def setting_where(self, test: Callable[..., object], *exprs: Expr) -> dict[Var, int] | None:
        return next((each for each in self.block_settings(*exprs) if test(*map(Evaluator(each), exprs))), None)

    def extent_key(self, extent: Expr) -> Hashable:
        """Equal for two spellings of one block extent."""
        if not isinstance(extent, Term):
            return extent
        if extent not in self._extents:
            variables = list(self.space.among(extent.free))
            if any(not var.choices for var in variables) or extent.flags:
                raise Unsupported
            settings = islice(product(*(var.choices for var in variables)), _MOST_BLOCK_SETTINGS)
            computed = (Evaluator(dict(zip(variables, each, strict=True)))(extent) for each in settings)
            values = variables[0].choices[:_MOST_BLOCK_SETTINGS] if variables == [extent] else tuple(computed)
            self._extents[extent] = values[0] if len(set(values)) == 1 else (extent.free, values)
        return self._extents[extent]

    def lane(self, axis: int, extent: Expr) -> Expr:
        """A position along a block's axis, counted from the last. Blocks that broadcast together share it."""
        key = (axis, self.extent_key(extent))
        if key[1] == 1:
            return 0
        if key not in self._lanes:
            self._lanes[key] = self.space.variable(f"lane{axis}", Kind.LANE, 0, build.sub(extent, 1))
            self.record.lane_axes[self._lanes[key]] = axis
        return self._lanes[key]

    def lanes(self, shape: Shape) -> list[Expr]:
        return [self.lane(len(shape) - 1 - at, extent) for at, extent in enumerate(shape)]

    def lane_bits(self, shape: Shape) -> int:
        if shape not in self._lane_bits:
            self._lane_bits[shape] = sum(lane.bit for lane in self.lanes(shape) if isinstance(lane, Var))
        return self._lane_bits[shape]

    def unknown_integer(self, name: str, low: Expr, high: Expr, shape: Shape = (), kind: Kind = Kind.UNKNOWN) -> Var:
        depends = 0
        for lane in self.lanes(shape):
            depends |= free(lane)
        return self.space.variable(name, kind, low, high, depends)

    def is_data(self, term: Expr) -> bool:
        return bool(free(term) & self.space.bits[Kind.DATA])

    def tensor(self, dtype: DType, shape: Shape, term: Expr) -> Tile:
        """An integer that comes from data becomes a variable, so that what is done to it next is understood."""
        if dtype.is_integer and isinstance(term, Term) and term.flags & OPAQUE:
            if term.flags & HAZARD:
                self.record.sinks.append(Sink(self.site, term, self.flow))
            term = self.unknown_integer("a computed value", dtype.low, dtype.high, shape, Kind.DATA)
        return Tile(dtype, shape, term)

    def data(self, dtype: DType, shape: Shape, name: str, *inputs: Expr) -> Tile:
        return self.tensor(dtype, shape, opaque(name, *inputs))
