"""Runs a loop: unrolled where Triton does so, else for an arbitrary round, working out what it leaves behind."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from tritonlint import limits
from tritonlint.analysis.symbolic import carried, choices, invariants, jumps, loops
from tritonlint.analysis.symbolic.expressions import Expressions
from tritonlint.analysis.symbolic.record import Accumulated, Sink
from tritonlint.analysis.symbolic.values import UNKNOWN, Named, Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import BOOL, I64
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import HAZARD, Expr, Kind, Term, Var, fits, flags, free, opaque
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.places import Site

_RANGES = ("range", "tl.range", "tl.static_range")
_BOUNDS = (("arg1", "start"), ("arg2", "end"), ("step",))


def run_loop(interpreter: Expressions, node: Node, statement: Statement) -> bool:
    """Returns whether the code after the loop can be reached."""
    state = interpreter.state
    if node.kind == "while":
        if interpreter.in_python and (reached := _in_python(interpreter, node.args[0], statement)) is not None:
            return reached
        _run_once(interpreter, node, statement, loops.unknown_rounds(state), False)
        return True
    function, bounds = _iterated(interpreter, node.args[1])
    is_static = function == "tl.static_range" or interpreter.in_python
    numbers = [each for each in bounds if isinstance(each, int)]
    if is_static and 1 <= len(numbers) == len(bounds) <= 3 and numbers[2:] != [0]:
        values = range(*numbers)
        if not values[limits.UNROLLED_ITERATIONS :]:
            interpreter.census.rule_out(statement.body)
            for value in values:
                interpreter.assign(node.args[0], value, is_constexpr=True)
                if not interpreter.run_block(statement.body):
                    return False
            return True
    state.mark = node.args[1].mark
    try:
        rounds = loops.rounds_of(state, bounds)
    except Unsupported:
        rounds = loops.unknown_rounds(state)
    _run_once(interpreter, node, statement, rounds, is_static)
    return True


def _run_once(
    interpreter: Expressions, node: Node, statement: Statement, rounds: loops.Rounds, is_static: bool
) -> None:
    was_in_loop = interpreter.in_loop
    # Bounds that are not understood may belong to an iterator that Triton unrolls.
    is_range = node.kind == "while" or rounds.counter is not UNKNOWN
    interpreter.in_loop |= is_range and not (is_static or interpreter.in_python)
    _Loop(interpreter, node, statement, rounds).run(is_static)
    interpreter.in_loop = was_in_loop


def _in_python(interpreter: Expressions, test: Node, statement: Statement) -> bool | None:
    for _ in range(limits.UNROLLED_ITERATIONS):
        interpreter.state.statement = statement
        if (holds := choices.truth(interpreter.state, interpreter.evaluate(test))) != 1:
            return True if holds == 0 else None
        if not interpreter.run_block(statement.body):
            return False
    return None


def _iterated(interpreter: Expressions, iterable: Node) -> tuple[str, list[Value]]:
    """Which kind of range it is, and its bounds; none if it is anything else."""
    callee = interpreter.evaluate(iterable.args[0]) if iterable.kind == "call" and iterable.args[0].dotted() else None
    if not isinstance(callee, Named) or callee.path not in _RANGES:
        interpreter.evaluate(iterable)
        return "", []
    bounds, is_whole = interpreter.items([arg for arg in iterable.args[1:] if arg.kind != "keyword"])
    named = {arg.value: interpreter.evaluate(arg.args[0]) for arg in iterable.args[1:] if arg.kind == "keyword"}
    bounds += [next((named[name] for name in names if name in named), None) for names in _BOUNDS[len(bounds) :]]
    start, end, step = bounds[:3]
    start, end = (0, start) if end is None else (start, end)
    return callee.path, [start, end, 1 if step is None else step] if is_whole else []


@dataclass
class _Part:
    """One term of a carried value, and what is known of how it changes."""

    slot: carried.CarriedTerm
    holder: Term
    in_round: Term | None = None  # what stood for it in the second pass
    update: Expr | None = None  # in terms of the holders
    step: Expr | None = None
    growth: tuple[int, int] | None = None
    bounds: tuple[Expr | None, Expr | None] | None = None
    walk: jumps.Walk | None = None

    @property
    def is_understood(self) -> bool:
        return self.step is not None or bool(self.growth or self.bounds or self.walk)


class _Loop:
    """The body runs once with a placeholder for each carried value, and again if that shows how they change."""

    def __init__(self, interpreter: Expressions, node: Node, statement: Statement, rounds: loops.Rounds) -> None:
        self.interpreter, self.state = interpreter, interpreter.state
        self.node, self.statement, self.rounds = node, statement, rounds
        self.before = dict(interpreter.locals)
        self.flow = self.state.flow
        self.test: Expr = 1
        self.counters = _names_in(node.args[:1]) if node.kind == "for" else []
        self.carried = [name for name in _assigned_in(statement) if name in self.before and name not in self.counters]

    def run(self, keeps_names: bool) -> None:
        state, before = self.state, self.before
        first_new_bit, checkpoint = 1 << len(state.space.variables), state.record.checkpoint()
        entered = len(self.interpreter.census.entered)
        parts = {
            name: [_Part(slot, carried.placeholder(state, slot)) for slot in carried.slots_of(before[name])]
            for name in self.carried
        }
        after = self.run_body(
            {name: carried.with_terms(before[name], (p.holder for p in parts[name])) for name in parts}
        )
        kept = {name: parts[name] for name in parts if carried.keeps_its_base(before[name], after[name])}
        for name in kept:
            for part, slot in zip(kept[name], carried.slots_of(after[name]), strict=True):
                part.update = slot.term
        number = self.rounds.number
        changing = -first_new_bit & ~state.space.bits[Kind.LANE] | (number.bit if isinstance(number, Var) else 0)
        self.study([part for each in kept.values() for part in each], changing)
        if self.needs_second_pass(parts, kept, checkpoint[0]):
            state.record.roll_back(checkpoint)
            self.interpreter.census.roll_back(entered)
            after = self.run_body({name: self.in_a_round(name, parts[name], name in kept) for name in parts})
        inner_flow, results = state.flow, {}
        state.statement, state.mark = self.statement, -1
        for name in self.carried:
            with suppress(Unsupported):
                carried.check_carried(state, name, before[name], after[name])
            is_kept = name in kept and carried.keeps_its_base(before[name], after[name])
            results[name] = self.result(name, parts[name], after[name]) if is_kept else UNKNOWN
        state.flow = self.flow._replace(axes=inner_flow.axes)
        self.leave(results, keeps_names)

    def leave(self, results: dict[str, Value], keeps_names: bool) -> None:
        state, scope, counter = self.state, self.interpreter.locals, self.rounds.counter
        for name in [name for name in scope if name not in self.before]:
            scope[name] = UNKNOWN
            if not keeps_names and name not in self.counters:
                del scope[name]
                self.interpreter.out_of_scope[name] = "a loop"
        scope.update(results)
        for name in self.counters:
            scope[name] = UNKNOWN
            if isinstance(counter, Tile) and not keeps_names:
                left = state.unknown_integer("a loop's counter after its loop", counter.dtype.low, counter.dtype.high)
                scope[name] = Tile(counter.dtype, (), left)

    def study(self, parts: list[_Part], changing: int) -> None:
        state = self.state
        for part in parts:
            step = None if part.update is None else carried.increment(part.update, part.holder)
            part.step = None if step is None or free(step) & changing else step
        if self.node.kind == "while":
            state.statement, state.mark = self.statement, -1
            stepping = [
                loops.Stepping(part.holder, Tile(dtype, (), part.slot.term), part.step)
                for part in parts
                if part.step is not None and (dtype := part.slot.dtype) and dtype.is_integer and not part.slot.shape
            ]
            self.rounds = loops.rounds_while(state, self.test, stepping, changing) or self.rounds
        if state.meta.tiled:
            return  # what a generator's loops carry is data
        uneven, tables = [], dict[Var, jumps.BlockList]()
        for part in parts:
            dtype, update = part.slot.dtype, part.update
            if part.step is None and update is not None and isinstance(part.holder, Var) and dtype is not BOOL:
                increment = carried.increment(update, part.holder) or 0
                if walk := jumps.walk_of(state, increment, self.rounds, changing, tables):
                    part.walk = walk
                    continue
                part.growth = None if flags(self.rounds.count) else carried.growth(update, part.holder)
                if part.growth and dtype and not self.stays_within_its_type(part):
                    part.growth = None
                if dtype and not part.growth:
                    uneven.append(invariants.Uneven(part.holder, dtype, part.slot.term, update))
        if uneven:
            bounds = invariants.kept_bounds(state, uneven, (*self.flow.path, self.test), changing)
            for part in parts:
                part.bounds = bounds.get(part.holder)

    def stays_within_its_type(self, part: _Part) -> bool:
        dtype = part.slot.dtype or I64
        ends = (build.add(part.slot.term, build.mul(self.rounds.count, step)) for step in part.growth or ())
        return all(fits(end, dtype.low, dtype.high) and not flags(end) for end in ends)

    def needs_second_pass(self, parts: dict[str, list[_Part]], kept: dict[str, list[_Part]], first_access: int) -> bool:
        everything = [part for each in parts.values() for part in each]
        if any(part.is_understood for part in everything):
            return True
        if any(name not in kept and parts[name] and not isinstance(self.before[name], Tile) for name in parts):
            return True
        bits = sum(part.holder.bit for part in everything if isinstance(part.holder, Var))
        return any(
            each.pointer and free(each.pointer.offset) & bits for each in self.state.record.accesses[first_access:]
        )

    def run_body(self, values: dict[str, Value]) -> dict[str, Value]:
        interpreter, rounds, flow = self.interpreter, self.rounds, self.flow
        interpreter.locals.clear()
        interpreter.locals.update({**self.before, **values})
        self.state.statement, self.state.flow = self.statement, flow
        if self.node.kind == "for":
            is_single = self.node.args[0].kind == "name"
            interpreter.locals.update(dict.fromkeys(self.counters, rounds.counter if is_single else UNKNOWN))
        else:
            self.test = choices.truth(self.state, interpreter.evaluate(self.node.args[0]))
        running = build.both(rounds.running, self.test)
        self.state.flow = flow._replace(path=(*flow.path, running), counters=(*flow.counters, *rounds.next_counter))
        interpreter.run_block(self.statement.body)
        return {name: interpreter.locals.get(name, UNKNOWN) for name in self.carried}

    def in_a_round(self, name: str, parts: list[_Part], is_kept: bool) -> Value:
        number, terms = self.rounds.number, []
        if not is_kept and not isinstance(self.before[name], Tile):
            return UNKNOWN
        for part in parts:
            term = self.after_rounds(part, number) if part.is_understood else part.holder
            if part.step is None and not part.walk and isinstance(part.holder, Var):
                term = build.where(build.eq(number, 0), part.slot.term, term)
            terms.append(term)
            part.in_round = term if isinstance(term, Term) else None
        return carried.with_terms(self.before[name], terms)

    def after_rounds(self, part: _Part, count: Expr) -> Expr:
        if part.step is not None:
            return build.add(part.slot.term, build.mul(count, part.step))
        if part.walk and (count is self.rounds.number or part.walk.table.ends_on_an_entry):
            return build.add(part.slot.term, part.walk.distance(self.state, count))
        if part.growth:
            least, most = (build.mul(count, step) for step in part.growth)
            return build.add(part.slot.term, carried.placeholder(self.state, part.slot, least, most))
        return carried.placeholder(self.state, part.slot, *part.bounds or ())

    def result(self, name: str, parts: list[_Part], after: Value) -> Value:
        state, value = self.state, self.before[name]
        finals = [self.after_rounds(part, self.rounds.count) for part in parts]
        if isinstance(value, Tile) and isinstance(after, Tile) and parts[0].step is None:
            site = Site(self.interpreter.assigned_at.get(name, state.statement))
            before = parts[0].in_round or parts[0].holder
            history = Accumulated(site, value.term, before, after.term, state.flow, self.rounds.number)
            if flags(after.term) & HAZARD:
                state.record.sinks.append(Sink(site, after.term, state.flow))
            if not value.dtype.is_integer:
                finals[0] = accumulated = opaque("accumulated", source=history)
                accumulated.free = free(after.term)
            elif isinstance(finals[0], Var):
                finals[0].source = history
        return carried.with_terms(value, finals)


def _names_in(targets: tuple[Node, ...]) -> list[str]:
    return [each.name for target in targets for each in target.walk() if each.kind == "name"]


def _assigned_in(loop: Statement) -> list[str]:
    names: list[str] = []
    for statement in (each for top in loop.body for each in top.walk() if each.word != "else"):
        with suppress(Unparsable):
            for node in statement.nodes:
                if node.kind in ("assign", "augmented", "annotated", "for"):
                    names += _names_in(node.args[:-1] if node.kind == "assign" else node.args[:1])
    return list(dict.fromkeys(names))
