"""How the prover takes what is not a plain operation. It never stops at a gap: the census counts what that costs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tritonlint import limits
from tritonlint.analysis import hints
from tritonlint.analysis.symbolic import generated
from tritonlint.analysis.symbolic.axes import AxisFinder
from tritonlint.analysis.symbolic.record import Address, Promise
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.summaries import SUMMARIES
from tritonlint.core.graph.dtypes import ANY, DType
from tritonlint.core.language.context import Context
from tritonlint.core.language.refusals import CompileError, Refused
from tritonlint.core.language.shapes import shape_of
from tritonlint.core.language.values import INDEX, Block, Function, Pointer, Unsupported, Value
from tritonlint.core.prove import build


class SymbolicPolicy:
    most_unrolled = limits.UNROLLED_ITERATIONS

    def __init__(self, state: State, statements: int) -> None:
        self._state = state
        self._axes = AxisFinder(state) if state.meta.tiled else None
        self._steps = limits.Steps(statements)

    def step(self) -> None:
        self._steps.take()

    def refuse(self, error: CompileError) -> None:
        # Only some operations fail in a later stage. Anything else that Triton has accepted is a gap in the model.
        if error.kind is Refused.OPERATION or not self._state.is_accepted:
            self._state.record.refusals.append(error)

    def give_up(self, what: str) -> None:
        """The result is unknown, and so is every access that depends on it."""

    def open_type(self, by_release: Sequence[DType], latest: DType) -> DType:
        return ANY

    def hint(self, name: str, *values: Value) -> None:
        """Notes how an access is ordered. Nothing checks a hint at run time, so no proof rests on one."""
        if name == "ordering" or (name == "volatile" and values[-1]):
            self._state.polls += 1
        if name == "ordering" and len(values) == 2 and values[1] is not None:
            self._state.scope = values[1] if isinstance(values[1], str) else "cta"  # the narrowest, if it is not known

    def named(self, name: str, old: Value, block: Block) -> Block:
        state = self._state
        if self._axes:
            self._axes.follow(block)
            generated.note_narrowed_position(state, old, block)
        if state.is_generated:
            block = generated.with_meant_wrap(state, block)
        origin = state.record.origins.get(block.handle)
        if origin and origin.site.statement is state.cursor.statement:
            state.record.names.setdefault(block.handle, name)
        return block

    def intrinsic(self, name: str) -> Function | None:
        if name in SUMMARIES:
            return partial(SUMMARIES[name], self._state)
        return partial(self._promised, name) if name in hints.NAMES and not self._state.meta.is_generated else None

    def _promised(self, name: str, context: Context, *args: Value, **options: Value) -> Value:
        """Records a hint of an author's, for a rule to prove."""
        state = self._state
        result, holds, number = hints.read(name, context, self._bytes_of, *args, **options)
        test, hinted = (block.handle if block else None for block in (holds, number))
        state.record.promises.append(
            Promise(state.site, name, test, state.flow, hinted, isinstance(result, Pointer), state.folded)
        )
        return result

    def _bytes_of(self, pointer: Pointer) -> Block:
        address: Address = pointer.handle
        if address.param not in self._state.view_starts:
            raise Unsupported
        start = build.add(self._state.view_starts[address.param], address.shift)
        return Block(INDEX, shape_of(pointer), build.add(start, build.mul(address.offset, address.dtype.size)))
