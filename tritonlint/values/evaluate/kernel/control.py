"""The evaluator's branches and loops. A path says which programs of the batch are active, and is None if all are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NoReturn

import numpy as np

from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.builder import Bounds, Loop, LoopResult
from tritonlint.core.language.values import UNKNOWN, Block, Condition, Value
from tritonlint.core.prove.terms import Expr
from tritonlint.values.evaluate.failures import Crash, Unevaluated
from tritonlint.values.evaluate.kernel.arithmetic import NumpyArithmetic
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.kernel.lanes import Lanes, lanes_of
from tritonlint.values.evaluate.numbers import Array

_MOST_ROUNDS_FROM_INPUTS = 256


class NumpyControl:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._arithmetic = batch, NumpyArithmetic(batch)

    def truth(self, test: Block) -> bool | None:
        lanes, active = lanes_of(test), self._batch.live(0)
        if lanes.poison is not None and (lanes.poison & active).any():
            raise Unevaluated("a branch depends on memory that nothing has written")
        if not (lanes.data & active).any():
            return False
        return True if (lanes.data | ~active).all() else None

    def unknown_condition(self) -> NoReturn:
        raise Unevaluated("a condition is not modelled")

    def here(self) -> Array | None:
        return self._batch.active

    def go_to(self, path: Array | None) -> None:
        self._batch.active = path

    def narrowed(self, path: Array | None, condition: Condition, holds: bool) -> Array:
        assert isinstance(condition, Block)  # any other is decided, since no block size is left open
        programs = lanes_of(condition).data == holds
        return np.asarray(programs if path is None else path & programs)

    def rejoined(self, outer: Array | None, ends: Sequence[Array | None]) -> Array | None:
        parts = [end for end in ends if end is not None]
        together = reduce(np.logical_or, parts) if len(parts) == len(ends) else None
        return None if together is None or together.all() else together

    def since(self, outer: Array | None, inner: Array | None) -> Condition:
        return True if inner is None or inner is outer else Block(BOOL, (), Lanes((), inner))

    def differs_at_run_time(self, condition: Condition) -> bool:
        return isinstance(condition, Block)

    def constexpr_conditions(self) -> list[Expr]:
        return []

    def is_surely_compiled(self) -> bool:
        return True

    def speculating(self, reason: str) -> NoReturn:
        raise Unevaluated("this expression is not evaluated")

    def loop(self, loop: Loop) -> LoopResult:
        """Goes round until the last program is done. One that is done earlier keeps its values from then on."""
        batch, outer, values = self._batch, self._batch.active, loop.initial
        if loop.is_while:
            while self._keep_running(loop.start_round(values)):
                values = self._run_round(loop, values, outer)
        elif loop.bounds is None or loop.is_static:
            raise Unevaluated("this loop is not evaluated")
        else:
            bounds, counter, rounds = loop.bounds, loop.bounds.start, self._most_rounds(loop.bounds)
            while self._keep_running(self._is_within(counter, bounds)):
                left, rounds = batch.options.work.left, rounds - 1
                loop.start_round(values, counter)
                values = self._run_round(loop, values, outer)
                counter = Block(counter.dtype, (), self._arithmetic.binary("+", counter, bounds.step))
                batch.options.work.foresee((left - batch.options.work.left) * rounds // 2)
        batch.active = outer
        return LoopResult(values, UNKNOWN)

    def _is_within(self, counter: Block, bounds: Bounds) -> Condition:
        test = Block(BOOL, (), self._arithmetic.compare(">" if bounds.is_descending else "<", counter, bounds.stop))
        decided = self.truth(test)
        return test if decided is None else decided

    def _keep_running(self, test: Condition) -> bool:
        """Leaves only those programs active that pass a loop's test, and returns whether there are any."""
        if not isinstance(test, bool):
            self._batch.active = self.narrowed(self._batch.active, test, True)
        return test is not False

    def _run_round(self, loop: Loop, values: Mapping[str, Value], outer: Array | None) -> Mapping[str, Value]:
        running = self._batch.active
        for block in _floats_among(values):
            lanes_of(block).is_running_total = True
        after = loop.run_body()
        for lanes in map(lanes_of, _floats_among(after)):
            # Fusion may store a finished sum in half precision, but not one that goes on.
            if lanes.narrowed_to:
                self._batch.rounded(lanes, lanes.narrowed_to)
            lanes.is_running_total, lanes.narrowed_to = False, None
        self._batch.active = running
        if running is outer:
            return after
        is_running = self.since(outer, running)
        return {name: loop.merged(is_running, after[name], values[name]) for name in values}

    def _most_rounds(self, bounds: Bounds) -> int:
        batch, active = self._batch, self._batch.live(0)
        start, stop, step = (lanes_of(bound) for bound in (bounds.start, bounds.stop, bounds.step))
        if not bounds.is_descending and ((step.data <= 0) & active).any():
            raise Unevaluated("a loop's step is not positive, and is no constexpr")
        rounds = int(((stop.data - start.data) // step.data * active).max())
        if batch.options.blames(stop.sources) and rounds > _MOST_ROUNDS_FROM_INPUTS:
            raise Crash("an input makes a loop very long", batch.site, stop.sources)
        return rounds

    def device_assert(self, test: Block) -> None:
        batch, lanes, bounds = self._batch, lanes_of(test), self._batch.options.uses.bounds
        for sources, size in lanes.limits:
            bounds[sources] = min(bounds.get(sources, size), size)
        fails = ~lanes.data & batch.live(len(test.shape))
        if (fails if lanes.poison is None else fails & ~lanes.poison).any():
            raise Crash("a device assert fails", batch.site, lanes.sources)

    def barrier(self, kind: str) -> None:
        """All lanes of a program are at the same statement anyway, and launches run one after another."""
        self._batch.phase += 1


def _floats_among(values: Mapping[str, Value]) -> list[Block]:
    return [value for value in values.values() if isinstance(value, Block) and value.dtype.kind == "float"]
