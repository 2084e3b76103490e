"""Runs a loop's body for an arbitrary round, and works out what the loop leaves behind."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..prove import build
from ..prove.terms import HAZARD, Expr, Kind, Term, Var, flags, free, opaque
from ..syntax.nodes import Node
from ..syntax.outline import Statement
from ..syntax.parse import Unparsable
from . import loops
from .expressions import Expressions
from .record import Accumulated, Sink
from .values import UNKNOWN, Tile, Unsupported


class Loop:
    """The body runs once with a placeholder for each carried value, and again if that shows how they step."""

    def __init__(self, interpreter: Expressions, node: Node, statement: Statement, rounds: loops.Rounds) -> None:
        self.interpreter, self.state = interpreter, interpreter.state
        self.node, self.statement, self.rounds = node, statement, rounds
        self.before = dict(interpreter.locals)
        self.flow = self.state.flow
        self.counter = str(node.args[0].value) if node.kind == "for" else ""
        self.carried = [name for name in _assigned_in(statement) if name in self.before and name != self.counter]

    def run(self, keeps_names: bool) -> None:
        state, before, rounds = self.state, self.before, self.rounds
        first_new_bit, checkpoint = 1 << len(state.space.variables), state.record.checkpoint()
        holders = {
            name: [loops.placeholder(state, before[name]) for _ in loops.parts_of(before[name])]
            for name in self.carried
        }
        after = self.run_body({name: loops.with_parts(before[name], list(holders[name])) for name in self.carried})
        changing = -first_new_bit & ~state.space.bits[Kind.LANE] | getattr(rounds.number, "bit", 0)
        steps: dict[str, list[Expr | None]] = {}
        for name in self.carried:
            if loops.keeps_its_base(before[name], after[name]):
                found = map(loops.increment, loops.parts_of(after[name]), holders[name])
                steps[name] = [None if step is None or free(step) & changing else step for step in found]
        if self.needs_second_pass(holders, steps, checkpoint[0]):
            state.record.roll_back(checkpoint)
            after = self.run_body(
                {name: self.value_in(rounds.number, name, holders[name], steps.get(name)) for name in self.carried}
            )
        inner_flow, results = state.flow, {}
        state.statement, state.mark = self.statement, -1
        for name in self.carried:
            with suppress(Unsupported):
                loops.check_carried(state, name, before[name], after[name])
            results[name] = self.result(name, holders[name], steps.get(name), after[name])
        state.flow = self.flow._replace(axes=inner_flow.axes)
        scope = self.interpreter.locals
        for name in [name for name in scope if name not in before]:
            scope[name] = UNKNOWN
            if not keeps_names:
                del scope[name]
                self.interpreter.out_of_scope[name] = "a loop"
        scope.update(results)
        if self.counter in before:
            scope[self.counter] = UNKNOWN if keeps_names else before[self.counter]

    def needs_second_pass(
        self, holders: dict[str, list[Term]], steps: dict[str, list[Expr | None]], first_access: int
    ) -> bool:
        if any(step is not None for each in steps.values() for step in each):
            return True
        if any(
            name not in steps and holders[name] and not isinstance(self.before[name], Tile) for name in self.carried
        ):
            return True
        bits = sum(holder.bit for each in holders.values() for holder in each if isinstance(holder, Var))
        return any(
            each.pointer and free(each.pointer.offset) & bits for each in self.state.record.accesses[first_access:]
        )

    def run_body(self, carried: dict[str, Any]) -> dict[str, Any]:
        interpreter, rounds, flow = self.interpreter, self.rounds, self.flow
        interpreter.locals.clear()
        interpreter.locals.update({**self.before, **carried})
        self.state.statement = self.statement
        running = rounds.running
        if self.node.kind == "for":
            interpreter.locals[self.counter] = rounds.counter
        else:
            running = build.both(running, interpreter.truth(interpreter.evaluate(self.node.args[0])))
        self.state.flow = flow._replace(path=(*flow.path, running), counters=(*flow.counters, *rounds.next_counter))
        interpreter.run_block(self.statement.body)
        return {name: interpreter.locals.get(name, UNKNOWN) for name in self.carried}

    def value_in(self, number: Expr, name: str, holders: list[Term], steps: list[Expr | None] | None) -> Any:
        value = self.before[name]
        if steps is None and not isinstance(value, Tile):
            return UNKNOWN
        parts = []
        for initial, holder, step in zip(
            loops.parts_of(value), holders, [None] if steps is None else steps, strict=True
        ):
            if step is not None:
                parts.append(build.add(initial, build.mul(number, step)))
            else:
                parts.append(build.where(build.eq(number, 0), initial, holder) if isinstance(holder, Var) else holder)
        return loops.with_parts(value, parts)

    def result(self, name: str, holders: list[Term], steps: list[Expr | None] | None, after: Any) -> Any:
        state, value = self.state, self.before[name]
        if steps is None or not loops.keeps_its_base(value, after):
            return UNKNOWN
        if steps and all(step is not None for step in steps):
            return self.value_in(self.rounds.count, name, holders, steps)
        finals: list[Expr] = [loops.placeholder(state, value) for _ in holders]
        if isinstance(value, Tile):
            site = self.interpreter.assigned_at.get(name, state.site)
            history = Accumulated(site, value.term, holders[0], after.term, state.flow)
            if flags(after.term) & HAZARD:
                state.record.sinks.append(Sink(site, after.term, state.flow))
            if isinstance(finals[0], Var):
                finals[0].source = history
            else:
                finals[0] = accumulated = opaque("accumulated", history)
                accumulated.free = free(after.term)
        return loops.with_parts(value, finals)


def _assigned_in(loop: Statement) -> list[str]:
    names: dict[str, None] = {}
    for statement in (each for top in loop.body for each in top.walk() if each.word != "else"):
        with suppress(Unparsable):
            for node in statement.nodes:
                targets = {"assign": node.args[:-1], "augmented": node.args[:1], "annotated": node.args[:1]}.get(
                    node.kind, ()
                )
                names.update((each.value, None) for target in targets for each in target.walk() if each.kind == "name")
    return list(names)
