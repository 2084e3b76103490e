"""Branches and loops of a wrapper. A name that they may or may not change keeps only what holds either way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Branch, Merge, Spoil
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.limits import LimitExceeded
from tritonlint.places import Site
from tritonlint.readers.frontends.python.expressions import WrapperExpressions
from tritonlint.readers.frontends.python.values import Deleted, Names, Value, same_value
from tritonlint.readers.inductor import arithmetic

_MOST_ROUNDS = 12


class Leaves(Exception):
    """This path ends here: it has returned, raised, or jumped to the head or the end of its loop."""


def _copied(value: Value, copies: dict[int, Value]) -> Value:
    """Containers only, and those that were one stay one."""
    if isinstance(value, list | dict) and id(value) not in copies:
        copies[id(value)] = copy = value.copy()
        if isinstance(copy, list):
            copy[:] = [_copied(each, copies) for each in copy]
    return copies.get(id(value), value)


class Control(WrapperExpressions):
    def __init__(self, statements: int, damaged: bool) -> None:
        super().__init__(statements, damaged)
        self.jumps: list[Names] = []  # the names at each `break` and `continue` of the running loop
        self._vague: set[Tensor] = set()  # those that already stand for several

    def run_block(self, block: list[Statement]) -> None:
        raise NotImplementedError

    def snapshot(self) -> Names:
        copies: dict[int, Value] = {}
        return {name: _copied(value, copies) for name, value in self.locals.items()}

    def rule_out(self, statements: Iterable[Statement]) -> None:
        self.ruled_out.update(each for statement in statements for each in statement.walk())

    def run_branches(self, chain: list[Statement]) -> None:
        head = self.statement = chain[0]
        self.launch_calls.setdefault(head, set())
        test = self.evaluate(head.nodes[0].args[0]) if head.word != "else" else True
        sides = [partial(self.run_block, head.body), partial(self.run_branches, chain[1:]) if chain[1:] else None]
        if isinstance(test, int):
            self.rule_out(chain[1:] if test else head.body)
            if side := sides[not test]:
                side()
            return
        opposite = arithmetic.unary("not", test)
        if len(chain) == 1 and head.body and head.body[0].word == "raise":
            self.builder.require(opposite)
        else:
            self.builder.add(
                Branch,
                Site(head),
                test if isinstance(test, Tensor) or sizes.is_size(test) else None,
                self.equalities.get(test) if isinstance(test, Tensor) else None,
            )
            self.run_either(head, sides, (test, opposite))

    def run_either(
        self, head: Statement, sides: Sequence[Callable[[], None] | None], tests: Sequence[Value] = (None, None)
    ) -> None:
        before, scope, outcomes = self.locals, self.builder.scope, []
        for taken, side, holds in zip((True, False), sides, tests, strict=True):
            self.locals = before
            self.locals = self.snapshot()
            with self.builder.within(scope._replace(branches=(*scope.branches, (Site(head), taken)))):
                self.builder.require(holds if sizes.is_symbolic(holds) else None)
                try:
                    if side:
                        side()
                    outcomes.append(self.locals)
                except Leaves:
                    pass
        self.locals = before
        if not outcomes:
            raise Leaves
        self.join(outcomes, Site(head))

    def join(self, outcomes: Sequence[Names], site: Site) -> bool:
        """Returns whether a name that was bound has changed."""
        changed = False
        for name in dict.fromkeys(name for each in outcomes for name in each):
            value = self.merged([each[name] for each in outcomes if name in each], site)
            old = self.locals.get(name, value)
            changed |= not same_value(old, value)
            if (
                isinstance(old, list)
                and isinstance(value, list)
                and all(each.get(name) is not old for each in outcomes)
            ):
                old[:] = value  # a caller may hold it too
            else:
                self.locals[name] = value
        return changed

    def merged(self, values: Sequence[Value], site: Site) -> Value:
        return reduce(lambda a, b: self._either(a, b, site), values)

    def _either(self, a: Value, b: Value, site: Site) -> Value:
        self.steps.take()
        if same_value(a, b) or isinstance(b, Deleted):
            return a
        if isinstance(a, Deleted):
            return b
        if isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
            return [self._either(x, y, site) for x, y in zip(a, b, strict=True)]
        alike = (
            isinstance(a, Tensor)
            and isinstance(b, Tensor)
            and a.is_laid_out_like(b if a.dtype else replace(b, dtype=None))
        )
        merged = self.unknown(a, b)
        if isinstance(a, Tensor) and a in self._vague and (alike or a.shape is None):
            self.builder.may_alias(a, [merged])
            merged = a
        elif alike and isinstance(a, Tensor) and a.shape is not None and a.strides is not None:
            merged.dtype = merged.storage.unit = a.dtype
            self.builder.declare(site, merged, a.shape, a.strides)
        self._vague.add(merged)
        self.builder.add(
            Merge, site, [each for each in (a, b) if isinstance(each, Tensor) and each is not merged], merged
        )
        return merged

    def run_loop(self, node: Node, statement: Statement) -> None:
        """The body is tried until a round changes nothing. That round stands for all, and only its events are kept."""
        builder, site, outer = self.builder, Site(statement), self.jumps
        items = self.evaluate(node.args[-1])
        if node.kind == "for" and isinstance(items, list | tuple) and not items:
            self.rule_out(statement.body)
            return
        for _ in range(_MOST_ROUNDS):
            start, self.jumps, checkpoint, spoiled = self.snapshot(), [], builder.checkpoint(), builder.spoiled
            with builder.within(builder.scope._replace(loops=(*builder.scope.loops, site))):
                try:
                    self.statement = statement
                    if node.kind == "for":
                        each = self.merged(items, site) if isinstance(items, list | tuple) else self.unknown(items)
                        self.assign(node.args[0], each)
                    else:
                        self.evaluate(node.args[0])  # each round runs the test again
                    self.run_block(statement.body)
                    self.jumps.append(self.snapshot())
                except Leaves:
                    pass
            done = builder.checkpoint()
            self.locals.clear()
            self.locals.update(start)
            if not self.join([self.snapshot(), *self.jumps], site) and spoiled == builder.spoiled:
                self.jumps = outer
                return
            builder.take_back(checkpoint, done, keep=Spoil)
            for name in self.locals.keys() - start.keys():
                del self.locals[name]
        raise LimitExceeded(f"a loop's values still change after {_MOST_ROUNDS} rounds")
