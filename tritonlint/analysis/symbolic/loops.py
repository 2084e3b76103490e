"""Runs a loop's body for an arbitrary round, and works out what the loop leaves behind.

    p = base
    for i in range(n):
        tl.load(p)
        p += 4

The first pass gives `p` a placeholder P, and finds that a round makes it P + 4. The second pass therefore runs with
`base + 4 * number`, and after the loop `p` is `base + 4 * n`. A value that changes unevenly gets bounds instead: from
what each round may add, from a table that it follows (`jumps.py`), or from what every round preserves
(`invariants.py`). Failing all these it keeps its placeholder, of which nothing is known.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tritonlint.analysis.symbolic import carried, invariants, jumps
from tritonlint.analysis.symbolic.record import Accumulated, Sink
from tritonlint.analysis.symbolic.rounds import Stepping, rounds_of_range, rounds_of_while, unknown_rounds
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import BOOL
from tritonlint.core.language.builder import Loop, LoopResult
from tritonlint.core.language.values import UNKNOWN, Block, Condition, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Term, Var, fits, flags, free, opaque


def term_of(condition: Condition) -> Expr:
    if isinstance(condition, bool):
        return int(condition)
    return condition.handle if isinstance(condition, Block) else condition


def run_loop(state: State, loop: Loop) -> LoopResult:
    return _LoopRun(state, loop).run()


@dataclass
class _Part:
    """One term of a carried value, and what is known of how it changes. At most one of the last four fields is set."""

    initial: carried.CarriedTerm
    placeholder: Term  # what stood for it in the first pass
    in_round: Term | None = None  # what stood for it in the second pass
    update: Expr | None = None  # what the first pass made of it
    step: Expr | None = None
    growth: tuple[int, int] | None = None
    bounds: tuple[Expr | None, Expr | None] | None = None
    walk: jumps.Walk | None = None

    @property
    def is_understood(self) -> bool:
        return self.step is not None or bool(self.growth or self.bounds or self.walk)


class _LoopRun:
    def __init__(self, state: State, loop: Loop) -> None:
        self._state, self._loop, self._before = state, loop, loop.initial
        self._rounds = rounds_of_range(state, loop.bounds) if loop.bounds else unknown_rounds(state)
        self._outer = state.flow
        self._test: Expr = 1  # of a `while`
        self._parts: dict[str, list[_Part]] = {}
        self._kept: dict[str, list[_Part]] = {}  # the parts of the values that keep their buffer and their structure

    def run(self) -> LoopResult:
        state, before = self._state, self._before
        checkpoint, first_new_bit = state.record.checkpoint(), 1 << len(state.space.variables)
        polls = state.polls
        after = self._first_pass()
        state.record.waits |= self._loop.is_while and state.polls > polls
        number = self._rounds.number
        # What the pass has made, other than lanes, may be different in each round.
        changing = (-first_new_bit & ~state.space.bits[Kind.LANE]) | (number.bit if isinstance(number, Var) else 0)
        self._study([part for parts in self._kept.values() for part in parts], changing)
        if self._needs_second_pass(checkpoint[0]):
            state.record.roll_back(checkpoint)
            self._loop.forget()
            after = self._run_body({name: self._in_a_round(name) for name in before})
        results: dict[str, Value] = dict.fromkeys(before, UNKNOWN)
        for name in self._kept:
            if carried.keeps_its_base(before[name], after[name]):
                results[name] = self._result(name, after[name])
        state.flow = self._outer._replace(axes=state.flow.axes)
        return LoopResult(results, self._counter_afterwards())

    def _first_pass(self) -> dict[str, Value]:
        values = {}
        for name, value in self._before.items():
            parts = [_Part(term, carried.placeholder(self._state, term)) for term in carried.terms_of(value)]
            self._parts[name], values[name] = parts, carried.with_terms(value, (part.placeholder for part in parts))
        after = self._run_body(values)
        for name, parts in self._parts.items():
            if carried.keeps_its_base(self._before[name], after[name]):
                self._kept[name] = parts
                for part, updated in zip(parts, carried.terms_of(after[name]), strict=True):
                    part.update = updated.term
        return after

    def _run_body(self, values: Mapping[str, Value]) -> dict[str, Value]:
        state, rounds, outer = self._state, self._rounds, self._outer
        state.flow = outer
        self._test = term_of(self._loop.start_round(values, rounds.counter))
        running = build.both(rounds.running, self._test)
        state.flow = outer._replace(path=(*outer.path, running), counters=(*outer.counters, *rounds.next_counter))
        return self._loop.run_body()

    def _study(self, parts: list[_Part], changing: int) -> None:
        """Finds out how each term changes, and from that how often a `while` goes round."""
        stepping = []
        for part in parts:
            step = None if part.update is None else carried.increment(part.update, part.placeholder)
            if step is not None and not free(step) & changing:
                part.step, (term, dtype, shape) = step, part.initial
                if dtype and dtype.is_integer and not shape:
                    stepping.append(Stepping(part.placeholder, dtype, term, step))
        if self._loop.is_while:
            self._rounds = rounds_of_while(self._state, self._test, stepping, changing) or self._rounds
        if not self._state.meta.tiled:  # what a generator's loops carry is data
            self._study_uneven([part for part in parts if part.step is None], changing)

    def _study_uneven(self, parts: list[_Part], changing: int) -> None:
        state, rounds = self._state, self._rounds
        unbounded, tables = [], dict[Var, jumps.BlockList]()
        for part in parts:
            dtype, update = part.initial.dtype, part.update
            if update is None or not isinstance(part.placeholder, Var) or dtype is BOOL:
                continue
            part.walk = jumps.walk_of(state, carried.increment(update, part.placeholder) or 0, rounds, changing, tables)
            if part.walk:
                continue
            growth = None if flags(rounds.count) else carried.growth(update, part.placeholder)
            if growth and self._stays_within_its_type(part.initial, growth):
                part.growth = growth
            elif dtype:
                unbounded.append(invariants.Uneven(part.placeholder, dtype, part.initial.term, update))
        if unbounded:
            bounds = invariants.kept_bounds(state, unbounded, (*self._outer.path, self._test), changing)
            for part in parts:
                part.bounds = bounds.get(part.placeholder)

    def _stays_within_its_type(self, initial: carried.CarriedTerm, growth: tuple[int, int]) -> bool:
        if initial.dtype is None:
            return True
        ends = (build.add(initial.term, build.mul(self._rounds.count, step)) for step in growth)
        return all(fits(end, initial.dtype.low, initial.dtype.high) and not flags(end) for end in ends)

    def _needs_second_pass(self, first_access: int) -> bool:
        """Tells whether the first pass can be bettered, or rests on a placeholder that the body has shown wrong."""
        everything = [part for parts in self._parts.values() for part in parts]
        if any(part.is_understood for part in everything):
            return True
        if any(parts and self._is_lost(name) for name, parts in self._parts.items()):
            return True
        bits = sum(part.placeholder.bit for part in everything if isinstance(part.placeholder, Var))
        accesses = self._state.record.accesses[first_access:]
        return any(access.pointer and free(access.pointer.offset) & bits for access in accesses)

    def _is_lost(self, name: str) -> bool:
        """Tells whether no placeholder can stand for a value, as for a pointer that moves to another buffer."""
        return name not in self._kept and not isinstance(self._before[name], Block)

    def _in_a_round(self, name: str) -> Value:
        if self._is_lost(name):
            return UNKNOWN
        number, terms = self._rounds.number, []
        for part in self._parts[name]:
            term = self._after_rounds(part, number) if part.is_understood else part.placeholder
            if part.step is None and not part.walk and isinstance(part.placeholder, Var):
                term = build.where(build.eq(number, 0), part.initial.term, term)  # the first round is known exactly
            terms.append(term)
            part.in_round = term if isinstance(term, Term) else None
        return carried.with_terms(self._before[name], terms)

    def _after_rounds(self, part: _Part, count: Expr) -> Expr:
        state, initial = self._state, part.initial
        if part.step is not None:
            return build.add(initial.term, build.mul(count, part.step))
        if part.walk and (count is self._rounds.number or part.walk.table.ends_on_an_entry):
            return build.add(initial.term, part.walk.distance(state, count))
        if part.growth:
            least, most = (build.mul(count, step) for step in part.growth)
            return build.add(initial.term, carried.placeholder(state, initial, least, most))
        return carried.placeholder(state, initial, *part.bounds or ())

    def _result(self, name: str, after: Value) -> Value:
        """Returns a carried value after the loop. An accumulator keeps its history, which some rules follow."""
        state, before, parts = self._state, self._before[name], self._parts[name]
        finals = [self._after_rounds(part, self._rounds.count) for part in parts]
        if isinstance(before, Block) and isinstance(after, Block) and parts[0].step is None:
            site, in_round = self._loop.assignment_of(name), parts[0].in_round or parts[0].placeholder
            history = Accumulated(site, before.handle, in_round, after.handle, state.flow, self._rounds.number)
            if flags(after.handle) & HAZARD:
                state.record.sinks.append(Sink(site, after.handle, state.flow))
            if not before.dtype.is_integer:
                finals[0] = accumulated = opaque("accumulated", source=history)
                accumulated.free = free(after.handle)
            elif isinstance(finals[0], Var) and finals[0] is not before.handle:
                finals[0].source = history
        return carried.with_terms(before, finals)

    def _counter_afterwards(self) -> Value:
        counter = self._rounds.counter
        if not isinstance(counter, Block) or self._loop.is_static:
            return UNKNOWN
        dtype = counter.dtype
        return Block(dtype, (), self._state.unknown_integer("a loop's counter after its loop", dtype.low, dtype.high))
