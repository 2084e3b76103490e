"""The prover's branches. A path is a Flow: both sides of a branch run, each under its condition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tritonlint.analysis.symbolic import loops
from tritonlint.analysis.symbolic.record import Flow
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.builder import Loop, LoopResult
from tritonlint.core.language.values import Block, Condition
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Term, free


class SymbolicControl:
    def __init__(self, state: State) -> None:
        self._state = state
        self._unknown_conditions = 0  # the bits of their variables

    def truth(self, test: Block) -> bool | None:
        return None if isinstance(test.handle, Term) else bool(test.handle)

    def unknown_condition(self) -> Block:
        condition = self._state.unknown_integer("a condition that is not modelled", 0, 1)
        self._unknown_conditions |= condition.bit
        return Block(BOOL, (), condition)

    def here(self) -> Flow:
        return self._state.flow

    def go_to(self, path: Flow) -> None:
        self._state.flow = path

    def narrowed(self, path: Flow, condition: Condition, holds: bool) -> Flow:
        test = loops.term_of(condition)
        return path._replace(path=(*path.path, test if holds else build.negate(test)))

    def rejoined(self, outer: Flow, ends: Sequence[Flow]) -> Flow:
        anywhere = build.fold(build.either, (_added(outer, end) for end in ends), 0)
        return outer if anywhere == 1 else outer._replace(path=(*outer.path, anywhere))

    def since(self, outer: Flow, inner: Flow) -> Condition:
        test = _added(outer, inner)
        if not isinstance(test, Term):
            return bool(test)
        return test if self._is_constexpr(test) else Block(BOOL, (), test)

    def _is_constexpr(self, test: Expr) -> bool:
        return bool(free(test)) and not free(test) & ~self._state.space.bits[Kind.BLOCK]

    def differs_at_run_time(self, condition: Condition) -> bool:
        return self._state.space.mentions(loops.term_of(condition), Kind.PROGRAM, Kind.STEP, Kind.DATA)

    def constexpr_conditions(self) -> list[Expr]:
        return [test for test in self._state.flow.path if self._is_constexpr(test)]

    def is_surely_compiled(self) -> bool:
        return not any(free(test) & self._unknown_conditions for test in self._state.flow.path)

    @contextmanager
    def speculating(self, reason: str) -> Iterator[None]:
        state = self._state
        outer, recorded = state.flow, len(state.record.accesses)
        state.flow = self.narrowed(outer, self.unknown_condition(), True)
        yield
        for access in state.record.accesses[recorded:]:
            access.unknown_because = reason
        state.flow = outer

    def loop(self, loop: Loop) -> LoopResult:
        return loops.run_loop(self._state, loop)

    def device_assert(self, test: Block) -> None:
        flow = self._state.flow
        self._state.flow = flow._replace(asserts=(*flow.asserts, test.handle))

    def barrier(self, kind: str) -> None:
        if kind == "program":
            self._state.barriers += 1


def _added(outer: Flow, inner: Flow) -> Expr:
    """Returns the conjunction of the conditions that one path has beyond another."""
    return build.fold(build.both, inner.path[len(outer.path) :], 1)
