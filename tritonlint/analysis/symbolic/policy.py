"""How the prover takes what is not a plain operation. It never stops at a gap: the census counts what that costs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tritonlint import limits
from tritonlint.analysis.symbolic import generated
from tritonlint.analysis.symbolic.axes import AxisFinder
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.summaries import SUMMARIES
from tritonlint.core.graph.dtypes import ANY, DType
from tritonlint.core.language.refusals import CompileError
from tritonlint.core.language.values import Block, Function, Value


class SymbolicPolicy:
    most_unrolled = limits.UNROLLED_ITERATIONS

    def __init__(self, state: State, statements: int) -> None:
        self._state = state
        self._axes = AxisFinder(state) if state.meta.tiled else None
        self._steps = limits.Steps(statements)

    def step(self) -> None:
        self._steps.take()

    def refuse(self, error: CompileError) -> None:
        self._state.record.refusals.append(error)

    def give_up(self, what: str) -> None:
        """The result is unknown, and so is every access that depends on it."""

    def open_type(self, by_release: Sequence[DType], latest: DType) -> DType:
        return ANY

    def hint(self, name: str, *values: Value) -> None:
        """Nothing checks a hint at run time, so no proof rests on one."""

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
        return partial(SUMMARIES[name], self._state) if name in SUMMARIES else None
