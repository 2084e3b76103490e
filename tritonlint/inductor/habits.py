"""What Inductor's kernels mean beyond plain Triton."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..graph.dtypes import I32
from ..kernel import casts
from ..kernel.definition import Habits
from ..kernel.library import Function
from ..kernel.record import Axis, NarrowedPosition, Position
from ..kernel.state import State
from ..kernel.values import Tile
from ..prove import build
from ..prove.terms import Expr, Kind, Var, free
from . import helpers
from .releases import Releases

_AXIS_MASK = re.compile(r"([xyzr]|[rz]\d+_)mask")
_BLOCK_MASK_TABLE = re.compile(r"arg_(?:FULL_)?(KV|Q)_(IDX|NUM_BLKS)")


@dataclass(frozen=True)
class InductorHabits(Habits):
    releases: Releases
    is_template: bool

    @property
    def functions(self) -> Mapping[str, Function]:
        return helpers.FUNCTIONS[self.releases.newest.select_one_narrows]

    @property
    def appends_axes(self) -> bool:
        """A template does not tell torch 2.0 from the nightlies after it, and those of 2.0 never rely on this."""
        return not self.is_template

    def accesses_memory(self, function: str) -> bool:
        return function in helpers.ACCESSES

    def presumed_type(self, parameter: str) -> str:
        if "ptr" in parameter or parameter.startswith("arg_"):
            return "*"
        return "i64" if parameter.startswith("ks") else I32.name if parameter.endswith("numel") else ""

    def assigned(self, state: State, name: str, old: object, new: Tile) -> Tile:
        # Each operation of the program gets a new temporary, so a cast in place is Inductor's own.
        if isinstance(old, Tile) and new.dtype.bits < old.dtype.bits and state.meta.tiled:
            position = old.term.source if isinstance(old.term, Var) else None
            if isinstance(position, Position) and free(new.term) & free(old.term):
                state.record.narrowed_positions.append(NarrowedPosition(state.site, position, new.dtype))
        if name.startswith(("tmp", "_tmp")) and state.space.mentions(new.term, Kind.DATA):
            # The user's own integer data, which wraps in eager mode too.
            return Tile(new.dtype, new.shape, build.modular(new.term, new.dtype.low, new.dtype.high))
        return new

    def after_assignment(self, state: State, name: str) -> None:
        if not (name.endswith("mask") and state.meta.tiled and (mask := _AXIS_MASK.fullmatch(name))):
            return
        index, count = (state.kernel_locals.get(mask[1] + part) for part in ("index", "numel"))
        count = casts.to_tensor(count) if isinstance(count, int) else count
        if isinstance(index, Tile) and isinstance(count, Tile) and index.dtype.is_integer and count.dtype.is_integer:
            lanes, flow = free(index.term) & state.space.bits[Kind.LANE], state.flow
            axis = Axis(mask[1], index.term, count.term, build.lt(index.term, count.term), lanes, flow.path)
            state.flow = flow._replace(axes=(*(each for each in flow.axes if each.prefix != axis.prefix), axis))

    def valid_contents(self, state: State, parameter: str) -> tuple[Expr, Expr] | None:
        """Flex attention's block mask is taken to name blocks that exist."""
        if not (self.is_template and (table := _BLOCK_MASK_TABLE.fullmatch(parameter))):
            return None
        length, block = map(state.kernel_locals.get, (f"{table[1]}_LEN", f"SPARSE_{table[1]}_BLOCK_SIZE"))
        if not isinstance(length, Tile) or not length.dtype.is_integer or not isinstance(block, int) or block <= 0:
            return None
        return 0, build.sub(build.ceildiv(length.term, block), int(table[2] == "IDX"))
