"""What Inductor's kernels mean beyond plain Triton."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tritonlint.analysis.symbolic.definition import Conventions, Function, HostDescriptor
from tritonlint.analysis.symbolic.record import Loaded, NarrowedPosition, Position
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Tile, Value
from tritonlint.core.graph.dtypes import I32
from tritonlint.core.language.names import SYNONYMS
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Var, free
from tritonlint.core.syntax.literals import as_mapping, as_sequence
from tritonlint.readers.inductor import axes, helpers
from tritonlint.readers.inductor.metadata import Decorator
from tritonlint.readers.inductor.releases import Releases

SYNONYMS_OF_HELPERS = {
    **SYNONYMS,
    **dict.fromkeys(("torch._inductor.triton_helpers", "torch._inductor.runtime.triton_helpers"), "triton_helpers"),
    **dict.fromkeys(("triton_helpers.libdevice", "torch._inductor.runtime.triton_compat.libdevice"), "libdevice"),
    "triton_helpers.math": "tl.math",
}
_BLOCK_MASK_TABLE = re.compile(r"arg_(?:FULL_)?(KV|Q)_(IDX|NUM_BLKS)")


@dataclass(frozen=True)
class InductorConventions(Conventions):
    releases: Releases
    heuristic: str
    descriptors: tuple[tuple[str, HostDescriptor], ...] = ()

    @property
    def is_template(self) -> bool:
        return self.heuristic == "template"

    @property
    def is_generated(self) -> bool:
        return self.heuristic != "user_autotune"

    @property
    def synonyms(self) -> Mapping[str, str]:
        return SYNONYMS_OF_HELPERS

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

    def host_descriptor(self, parameter: str) -> HostDescriptor | None:
        return dict(self.descriptors).get(parameter)

    def assigned(self, state: State, old: Value, new: Tile) -> Tile:
        if state.meta.tiled:
            axes.follow(state, new)
            # Each operation of the program gets a new temporary, so a cast in place is Inductor's own.
            if isinstance(old, Tile) and new.dtype.bits < old.dtype.bits:
                position = old.term.source if isinstance(old.term, Var) else None
                if isinstance(position, Position) and free(new.term) & free(old.term):
                    state.record.narrowed_positions.append(NarrowedPosition(state.site, position, new.dtype))
        if self.is_generated and state.is_data(new.term) and not _is_index(state, new.term):
            # The user's own integer data, which wraps in eager mode too.
            return Tile(new.dtype, new.shape, build.modular(new.term, new.dtype.low, new.dtype.high))
        return new

    def valid_contents(self, state: State, parameter: str) -> tuple[Expr, Expr] | None:
        """Flex attention's block mask is taken to name blocks that exist."""
        if not (self.is_template and (table := _BLOCK_MASK_TABLE.fullmatch(parameter))):
            return None
        length, block = map(state.kernel_locals.get, (f"{table[1]}_LEN", f"SPARSE_{table[1]}_BLOCK_SIZE"))
        if not isinstance(length, Tile) or not length.dtype.is_integer or not isinstance(block, int) or block <= 0:
            return None
        return 0, build.sub(build.ceildiv(length.term, block), int(table[2] == "IDX"))


def _is_index(state: State, term: Expr) -> bool:
    """Whether all the data in it has passed an assert, or is known to be valid."""
    data = free(term) & state.space.bits[Kind.DATA]
    for check in state.flow.asserts:
        data &= ~free(check)
    return all(isinstance(var.source, Loaded) and var.source.assumed_valid for var in state.space.among(data))


def habits_of(decorator: Decorator) -> InductorConventions:
    descriptors = []
    for name, entry in as_mapping(decorator.inductor.get("host_tma_descriptor_args")).items():
        parts = (as_sequence(as_mapping(entry).get(key)) for key in ("shape", "strides", "block_shape"))
        descriptors.append((str(name), HostDescriptor(*(tuple(map(str, part)) for part in parts))))
    kind = decorator.heuristic if not decorator.is_tiled else "tiled"
    return InductorConventions(decorator.releases, kind, tuple(descriptors))
