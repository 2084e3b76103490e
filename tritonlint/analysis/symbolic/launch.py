"""The terms that one launch gives a kernel: its block sizes, its arguments, and its programs."""

from __future__ import annotations

from typing import NamedTuple

from tritonlint.analysis.symbolic.casts import observed
from tritonlint.analysis.symbolic.record import Address
from tritonlint.analysis.symbolic.state import KnownContents, State
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import ANY, I32, DType
from tritonlint.core.graph.facts import MOST_PROGRAMS, Buffer, Count, GridTerms, LaunchFacts
from tritonlint.core.language.values import UNKNOWN, Block, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term, Var, flags, interval, opaque


class Memory(NamedTuple):
    """A tensor argument, with terms for its sizes in bytes; None where the program does not say."""

    storage: int
    offset: Expr | None
    extent: Expr | None
    dtype: DType | None


class SymbolicLaunch:
    """The front end asks for each parameter once. The public fields keep the answers for the rules."""

    def __init__(self, state: State, facts: LaunchFacts, terms: sizes.Terms) -> None:
        self._state, self._facts, self._terms = state, facts, terms
        self._arguments, self._constants = dict(facts.arguments), dict(facts.constants)
        self._counts: list[Expr] = []
        self.blocks: dict[str, Value] = {}  # each constexpr parameter's value
        self.types: dict[str, str] = {}  # of the parameters, as a signature spells them
        self.scalars: dict[str, Expr] = {}
        self.buffers: dict[str, Memory] = {}
        self.programs: list[Expr] = []  # the program's position on each axis of the grid
        for name in state.meta.params:
            if name in self._constants and not isinstance(self._arguments.get(name), Buffer):
                constant = self._constants[name]
                self.blocks[name] = terms(constant) if sizes.is_size(constant) else constant
            elif name in state.meta.constexprs:
                self.blocks[name] = UNKNOWN  # until `tuned` is asked, so that the order is that of the parameters

    def tuned(self, name: str) -> Value:
        choices = self._state.meta.choices.get(name, ())
        if len(choices) > 1:
            self.blocks[name] = var = self._state.space.variable(name, Kind.BLOCK, min(choices), max(choices))
            var.choices = choices
        elif choices:
            self.blocks[name] = choices[0]
        return self.blocks[name]

    def size(self, size: sizes.Size) -> Expr:
        return self._terms(size)

    def pointer(self, name: str, dtype: DType) -> Address:
        if dtype is not ANY:
            self.types[name] = f"*{dtype.name}"
        given = self._arguments.get(name)
        if isinstance(given, Buffer):
            offset, extent = (None if size is None else self._terms(size) for size in (given.offset, given.extent))
            if (flags(offset or 0) | flags(extent or 0)) & OPAQUE:
                offset = extent = None
            self.buffers[name] = Memory(given.storage, offset, extent, given.dtype)
            if offset is not None:
                self._state.view_starts[name] = offset
            if offset is not None and given.dtype is dtype and dtype.is_integer:
                self._note_contents(name, given, dtype, offset)
        return Address(dtype, name)

    def _note_contents(self, name: str, given: Buffer, dtype: DType, offset: Expr) -> None:
        if given.contents is None:
            return
        low, high = self._terms(given.contents.low), self._terms(given.contents.high)
        if not flags(low) | flags(high):
            low, high = build.maximum(low, dtype.low), build.minimum(high, dtype.high)
            first = build.floordiv(offset, dtype.size)
            self._state.known_contents[name] = KnownContents(dtype, low, high, given.contents, first)

    def scalar(self, name: str, dtype: DType) -> Expr:
        state, size = self._state, self._arguments.get(name)
        self.types[name] = dtype.name
        if not dtype.is_integer:
            return opaque("load")
        given = None if size is None or isinstance(size, Buffer) else self._terms(size)
        if given is None or not _is_modelled_integer(given):
            return state.unknown_integer(f"the argument {name}", dtype.low, dtype.high)
        self.scalars[name] = given
        if type(given) is int and dtype.low <= given <= dtype.high:
            return given
        if state.prover.proves(build.between(dtype.low, given, dtype.high)):
            low, high = state.prover.context().ranges.of(given)
            if low < 1:
                low = next((least for least in (1, 0) if state.prover.proves(build.le(least, given))), low)
            return build.within(given, max(low, dtype.low), min(high, dtype.high))
        term = observed(state, given, dtype)
        if isinstance(term, Term):
            state.record.unfit_arguments[term] = name
        return term

    def program_id(self, axis: int) -> Expr:
        return self.programs[axis]

    def num_programs(self, axis: int) -> Expr:
        return self._counts[axis]

    def bind_programs(self) -> list[Count] | None:
        """Makes the program ids, once the parameters are bound. Returns the grid, or None if it is not known."""
        state, grid = self._state, self._grid()
        for axis, most in enumerate(MOST_PROGRAMS):
            count, covers = (
                grid[axis] if grid else Count(state.unknown_integer("the grid, which is not known", 1, most))
            )
            program: Expr = 0
            if interval(count)[1] > 1:
                program = state.space.variable("xyz"[axis], Kind.PROGRAM, 0, build.sub(count, 1))
                program.covers = covers
                program.range = (0, min(program.range[1], I32.high - 1))  # a larger grid is not launched at all
            self.programs.append(program)
            self._counts.append(build.within(count, 0, I32.high) if isinstance(count, Term) else count)
        return grid

    def _grid(self) -> list[Count] | None:
        grid = self._facts.grid
        if grid is None:
            return None
        try:
            known = {name: self._grid_size(name, size) for name, size in grid.sizes}
            return grid.formula(GridTerms(known, dict(grid.options), self._block_size))
        except KeyError:
            return None

    def _block_size(self, name: str) -> Expr:
        value = self.blocks.get(name, self._state.meta.stated.get(name, 1 if name == "XBLOCK" else None))
        if not isinstance(value, int | Var) or value == 0:
            raise KeyError(name)
        return value

    def _grid_size(self, name: str, size: sizes.Size) -> Expr:
        """Returns the argument's own term where they are equal, so that the mask and the grid are seen to share it."""
        given, passed = self._terms(size), self._state.kernel_names.get(name)
        if not _is_modelled_integer(given):
            raise KeyError(name)
        if self.scalars.get(name) is given and isinstance(passed, Block):
            term: Expr = passed.handle
            return given if term in self._state.record.unfit_arguments else term
        return given


def _is_modelled_integer(term: Expr) -> bool:
    return not flags(term) & OPAQUE and not isinstance(interval(term)[0], float)
