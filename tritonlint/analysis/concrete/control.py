"""Branches and loops. Where a test is not known, both ways run, and what they do is only possible and not sure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce

from tritonlint.analysis.concrete.arithmetic import ConcreteArithmetic
from tritonlint.analysis.concrete.lanes import TRUE, Addresses, Lanes, lanes_of
from tritonlint.analysis.concrete.memory import ConcreteMemory
from tritonlint.analysis.concrete.state import Path, State, Stopped
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.builder import Bounds, Loop, LoopResult
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    BlockPointer,
    Condition,
    Pointer,
    Value,
    as_carried,
    base_of,
)
from tritonlint.core.prove.terms import Expr

_NOT_MODELLED = "it depends on a condition that is not modelled"


class Blocked(Exception):
    """The one program that is running waits for another."""


class ConcreteControl:
    def __init__(self, state: State, memory: ConcreteMemory) -> None:
        self._state, self._memory, self._arithmetic = state, memory, ConcreteArithmetic(state)

    def _may_hold(self, mask: Lanes) -> bool:
        return bool(self._state.whole(self._state.both(self._state.path.live, mask)).any())

    def truth(self, test: Block) -> bool | None:
        if not self._may_hold(test.handle):
            return False
        return None if self._may_hold(self._state.negated(test.handle)) else True

    def unknown_condition(self) -> Block:
        return Block(BOOL, (), self._state.not_known(BOOL, _NOT_MODELLED))

    def here(self) -> Path:
        return self._state.path

    def go_to(self, path: Path) -> None:
        self._state.path = path

    def narrowed(self, path: Path, condition: Condition, holds: bool) -> Path:
        assert isinstance(condition, Block)  # any other is decided, since no block size is left open
        return self._within(path, condition.handle if holds else self._state.negated(condition.handle))

    def _within(self, path: Path, test: Lanes) -> Path:
        return Path((*path.conditions, test), self._state.both(path.live, test))

    def _added(self, outer: Path, inner: Path) -> Lanes:
        return reduce(self._state.both, inner.conditions[len(outer.conditions) :], TRUE)

    def rejoined(self, outer: Path, ends: Sequence[Path]) -> Path:
        return self._within(outer, reduce(self._state.one_of, (self._added(outer, end) for end in ends)))

    def since(self, outer: Path, inner: Path) -> Condition:
        test = self._added(outer, inner)
        return True if test is TRUE else Block(BOOL, (), test)

    def differs_at_run_time(self, condition: Condition) -> bool:
        """The prover has refused a name that only one branch defines, so here it may keep its value."""
        return False

    def constexpr_conditions(self) -> list[Expr]:
        return []

    def is_surely_compiled(self) -> bool:
        """What Triton refuses is the prover's to report, so nothing is refused or pruned here."""
        return False

    @contextmanager
    def speculating(self, reason: str) -> Iterator[None]:
        raise Stopped("an expression is not modelled")
        yield

    def device_assert(self, test: Block) -> None:
        """A launch ends at an assert that fails. One on values that are not known is taken to pass."""
        state = self._state
        fails = state.both(state.path.live, state.negated(test.handle))
        if (state.whole(fails) & (True if fails.unknown is None else fails.unknown == 0)).any():
            raise Stopped("a device assert fails")

    def barrier(self, kind: str) -> None:
        if kind == "program":
            self._state.barriers += 1

    def loop(self, loop: Loop) -> LoopResult:
        """Goes round until the last program is done. One that is done earlier keeps its values from then on."""
        state, outer, values, bounds = self._state, self._state.path, loop.initial, loop.bounds
        if not loop.is_while and (bounds is None or loop.is_static):
            raise Stopped("a loop is not modelled")
        counter, running, watched = bounds.start if bounds else None, TRUE, None
        while True:
            polls = len(self._memory.polls)
            test = self._is_within(counter, bounds) if counter and bounds else loop.start_round(values)
            if isinstance(test, Block) and (reason := self._doubt(test.handle)):
                values = self._any_number_of_rounds(loop, values, counter, reason, polls)
                break
            if test is False:
                break
            if isinstance(test, Block):
                running = Lanes((state.whole(state.both(running, test.handle)),))
                state.path = self._within(outer, running)
            values = self._run_round(loop, values, counter, running)
            if counter and bounds:
                counter = Block(counter.dtype, (), self._arithmetic.binary("+", counter, bounds.step))
            elif (polled := self._memory.polls[polls:]) and polled == watched:
                raise Blocked
            else:
                watched = polled
        state.path = outer
        return LoopResult(values, UNKNOWN)

    def _is_within(self, counter: Block, bounds: Bounds) -> Condition:
        test = Block(BOOL, (), self._arithmetic.compare(">" if bounds.is_descending else "<", counter, bounds.stop))
        decided = self.truth(test)
        return test if decided is None else decided

    def _doubt(self, test: Lanes) -> str:
        """Says why it is not known whether some running program goes round again, or returns ""."""
        if test.unknown is None:
            return ""
        state = self._state
        cause = int((test.unknown * state.whole(state.both(state.path.live, test))).max())
        return state.reason(cause) if cause else ""

    def _run_round(
        self, loop: Loop, values: Mapping[str, Value], counter: Block | None, running: Lanes
    ) -> Mapping[str, Value]:
        path = self._state.path
        if counter:
            loop.start_round(values, counter)
        after = loop.run_body()
        self._state.path = path
        if running is TRUE:
            return after
        return {name: loop.merged(Block(BOOL, (), running), after[name], values[name]) for name in values}

    def _any_number_of_rounds(
        self, loop: Loop, values: Mapping[str, Value], counter: Block | None, reason: str, polls: int
    ) -> Mapping[str, Value]:
        """Runs the body once for all the rounds that may follow, with nothing known of what the loop changes."""
        state = self._state
        state.path = self._within(state.path, state.not_known(BOOL, reason))
        forgotten = {name: self._forgotten(value, reason) for name, value in values.items()}
        with self._memory.repeating():
            loop.start_round(forgotten, self._forgotten(counter, reason))
            after = loop.run_body()
        if state.is_schedule and len(self._memory.polls) > polls:
            raise Stopped("a program waits on memory whose values were not recorded")
        if not all(self._keeps_its_storage(forgotten[name], after[name]) for name in values):
            raise Stopped("a loop of unknown length moves a pointer to another tensor")
        return forgotten

    def _forgotten(self, value: Value, reason: str) -> Value:
        """Returns a value of the same form, of which nothing is known but the storages that it points into."""
        if isinstance(value, Block):
            return Block(value.dtype, value.shape, self._state.not_known(value.dtype, reason))
        if isinstance(value, Pointer):
            offset = Lanes(lanes_of(value).parts, self._state.cause(reason))
            return Pointer(value.dtype, value.shape, Addresses(value.handle.storage, offset))
        if isinstance(value, BlockPointer):
            base = self._forgotten(value.tensor.base, reason)
            assert isinstance(base, Pointer)
            return BlockPointer(replace(value.tensor, base=base), value.offsets)
        if isinstance(value, tuple):
            return as_carried(value, lambda item: self._forgotten(item, reason))
        return UNKNOWN

    def _keeps_its_storage(self, before: Value, after: Value) -> bool:
        if isinstance(before, tuple):
            is_alike = isinstance(after, tuple) and len(before) == len(after)
            return is_alike and isinstance(after, tuple) and all(map(self._keeps_its_storage, before, after))
        old, new = base_of(before), base_of(after)
        return old is None or (new is not None and self._memory.buffer_of(old) == self._memory.buffer_of(new))
