"""What every operation in a kernel may need: where it stands, what holds there, and where to record facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Any, NoReturn

from ..graph.dtypes import DType
from ..places import Site
from ..prove import build
from ..prove.evaluate import Evaluator
from ..prove.terms import HAZARD, OPAQUE, Expr, Kind, Space, Term, Var, flags, free, opaque
from ..syntax.outline import Statement
from .definition import Definition
from .record import CompileError, Flow, Record, Refused, Sink
from .values import Shape, Tile, Unsupported

_MOST_BLOCK_SETTINGS = 3000


class State:
    def __init__(self, definition: Definition, space: Space) -> None:
        _, self.meta, self.dialect, self.habits = definition
        self.space = space
        self.record = Record()
        self.statement: Statement = definition.text.main
        self.mark = -1
        self.flow = Flow()
        self.barriers = 0
        self.unmodelled_conditions = 0  # their variables' bits
        self.programs: list[Expr] = []
        self.grid: list[Expr] = []
        self.kernel_locals: dict[str, Any] = {}
        self.broadcasts: dict[
            tuple[Shape, ...], tuple[Shape, tuple[Expr, ...]]
        ] = {}  # the result, and under which path
        self._lanes: dict[tuple[int, Any], Var] = {}
        self._extents: dict[Term, Any] = {}

    @property
    def site(self) -> Site:
        return Site(self.statement, self.mark)

    def refuse(self, message: str, kind: Refused = Refused.OPERATION, blocks: dict[Var, int] | None = None) -> NoReturn:
        # Triton skips the side that a constexpr rules out, and a condition that is not modelled may be one.
        if not any(free(condition) & self.unmodelled_conditions for condition in self.flow.path):
            self.record.refusals.append(CompileError(kind, self.site, message, blocks or {}))
        raise Unsupported

    def block_settings(self, *exprs: Expr) -> Iterator[dict[Var, int]]:
        """Each choice of the block sizes that `exprs` mention, and that reaches this statement; the usual one first."""
        blocks = self.space.bits[Kind.BLOCK]
        reached = [condition for condition in self.flow.path if not free(condition) & ~blocks and free(condition)]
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

    def setting_where(self, test: Callable[..., Any], *exprs: Expr) -> dict[Var, int] | None:
        return next((each for each in self.block_settings(*exprs) if test(*map(Evaluator(each), exprs))), None)

    def extent_key(self, extent: Expr) -> Any:
        """Equal for two spellings of one block extent."""
        if not isinstance(extent, Term):
            return extent
        if extent not in self._extents:
            variables = list(self.space.among(extent.free))
            if any(not var.choices for var in variables) or extent.flags:
                raise Unsupported
            settings = islice(product(*(var.choices for var in variables)), _MOST_BLOCK_SETTINGS)
            values = tuple(Evaluator(dict(zip(variables, each, strict=True)))(extent) for each in settings)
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
        return sum(lane.bit for lane in self.lanes(shape) if isinstance(lane, Var))

    def unknown_integer(self, name: str, low: Expr, high: Expr, shape: Shape = (), kind: Kind = Kind.UNKNOWN) -> Var:
        depends = 0
        for lane in self.lanes(shape):
            depends |= free(lane)
        return self.space.variable(name, kind, low, high, depends)

    def tensor(self, dtype: DType, shape: Shape, term: Expr) -> Tile:
        """An integer that comes from data becomes a variable, so that what is done to it next is understood."""
        if dtype.is_integer and flags(term) & OPAQUE:
            if flags(term) & HAZARD:
                self.record.sinks.append(Sink(self.site, term, self.flow))
            term = self.unknown_integer("a computed value", dtype.low, dtype.high, shape, Kind.DATA)
        return Tile(dtype, shape, term)

    def data(self, dtype: DType, shape: Shape, name: str, *inputs: Expr) -> Tile:
        return self.tensor(dtype, shape, opaque(name, *inputs))
