"""Runs a kernel's statements for a batch of programs in step. Where they part ways, each way runs under a mask."""

from __future__ import annotations

from collections.abc import Callable

from tritonlint import limits
from tritonlint.analysis.symbolic.values import Helper, Unsupported
from tritonlint.core.graph.dtypes import BOOL, I32, I64
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement, branches
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.places import Site
from tritonlint.values.evaluate import arithmetic
from tritonlint.values.evaluate.blocks import Aperture, Block, Pointers, Unusable, Value, expect, is_tuple, listed
from tritonlint.values.evaluate.expressions import ExpressionValues, Names
from tritonlint.values.evaluate.failures import Crash, Unevaluated
from tritonlint.values.evaluate.numbers import Array

# Rules take operands as they come. What they cannot digest is reported like anything else that is not modelled.
_INDIGESTIBLE = (Unsupported, TypeError, ValueError, AttributeError, LookupError, ArithmeticError)
Way = tuple[Names, Array]  # the names where a branch ends, and the programs that get there
_STATEMENT_COST = 2000
_MOST_ROUNDS_FROM_INPUTS = 256


class StatementRunner(ExpressionValues):
    depth = 0
    result: Value = None

    def run_block(self, block: list[Statement]) -> bool:
        """Returns whether any program reaches its end."""
        for at, statement in enumerate(block):
            self.batch.site = Site(statement)
            try:
                self.batch.circumstances.work.spend(_STATEMENT_COST)
                if statement.word == "if":
                    chain = branches(block, at)
                    if (reached := self._branches(chain, block[at + len(chain) :])) is not None:
                        return reached
                elif statement.word not in ("elif", "else") and not all(
                    self._run(node, statement) for node in statement.nodes
                ):
                    return False
            except (Unevaluated, Unparsable, *_INDIGESTIBLE) as error:
                plain = isinstance(error, Unevaluated)
                failure = error if isinstance(error, Unevaluated) else Unevaluated("this statement is not modelled")
                failure.site = failure.site or self.batch.site
                raise failure from (None if plain else error)
        return True

    def _run(self, node: Node, statement: Statement) -> bool:
        kind, args = node.kind, node.args
        if kind == "assign":
            value = self.evaluate(args[-1])
            for target in args[:-1]:
                self._assign(target, value)
        elif kind == "annotated" and args[1].dotted().endswith("constexpr"):
            self.names[args[0].name] = self.evaluate(args[2])
        elif kind == "annotated":
            self._assign(args[0], self.evaluate(args[2]))
        elif kind == "augmented":
            self._assign(args[0], self.evaluate(Node("binary", node.value, args, node.mark)))
        elif kind == "expr":
            self.evaluate(args[0])
        elif kind == "return":
            self._return(self.evaluate(args[0]))
            return False
        elif kind == "for":
            self._for(args[0].name, args[1], statement)
        elif kind == "while":
            self._repeat(lambda: self.evaluate(args[0]), lambda: self.run_block(statement.body))
        elif kind not in ("pass", "assert"):
            raise Unevaluated("this statement is not modelled")
        return True

    def _assign(self, target: Node, value: Value) -> None:
        if target.kind == "name":
            self.names[target.name] = (
                arithmetic.as_block(self.batch, value) if isinstance(value, int | float) else value
            )
        elif target.kind == "tuple":  # Triton 3.0 unpacks a lone block too
            for each, item in zip(target.args, listed(value), strict=True):
                self._assign(each, item)
        else:
            raise Unevaluated("this assignment is not modelled")

    def _return(self, value: Value) -> None:
        self.result = value if self.result is None else self._merged(self.batch.live(0), value, self.result)

    def _only(self, programs: Array | bool, action: Callable[[], bool]) -> Way:
        """The names as the action leaves them for those programs, and which of them go on."""
        batch = self.batch
        saved, self.names = (self.names, batch.active), dict(self.names)
        batch.active = batch.active if programs is True else batch.live(0) & programs
        goes_on = action()
        outcome = self.names, batch.live(0) & goes_on
        self.names, batch.active = saved
        return outcome

    def _merged(self, picks: Array, a: Value, b: Value) -> Value:
        """Values that Triton could not merge either become unusable."""
        if a is b or (isinstance(a, int | float) and a == b):
            return a
        if is_tuple(a) and is_tuple(b) and len(a) == len(b):
            return tuple([self._merged(picks, x, y) for x, y in zip(a, b, strict=True)])
        if isinstance(a, Aperture) and isinstance(b, Aperture):
            return self._merged_apertures(picks, a, b)
        a, b = (arithmetic.as_block(self.batch, each) if isinstance(each, int | float) else each for each in (a, b))
        if isinstance(a, Pointers) and isinstance(b, Pointers):
            alike = a.storage is b.storage and (a.dtype, a.shape) == (b.dtype, b.shape)
        else:
            alike = isinstance(a, Block) and isinstance(b, Block) and (a.dtype, a.shape) == (b.dtype, b.shape)
        return arithmetic.where(self.batch, Block(BOOL, (), picks), a, b) if alike else Unusable()

    def _merged_apertures(self, picks: Array, a: Aperture, b: Aperture) -> Aperture | Unusable:
        base, sizes, strides, block, offsets = (self._merged(picks, x, y) for x, y in zip(a, b, strict=True))
        if not isinstance(base, Pointers) or block != a.block:
            return Unusable()
        return Aperture(base, listed(sizes), listed(strides), a.block, None if offsets is None else listed(offsets))

    def _join(self, picks: Array, chosen: Names, others: Names) -> None:
        both = {name: self._merged(picks, chosen[name], others[name]) for name in chosen if name in others}
        self.names = {**others, **chosen, **both}

    def _ways(self, chain: list[Statement]) -> list[Way]:
        """Runs an `if` with its `elif`s and `else`: how each branch that some program takes ends."""
        if not chain:
            return [(self.names, self.batch.live(0))]
        head = chain[0]
        self.batch.site = Site(head)
        holds = head.word == "else" or self.truth(self.evaluate(head.nodes[0].args[0]))
        if holds is False:
            return self._ways(chain[1:])
        taken = self._only(holds, lambda: self.run_block(head.body))
        if holds is True:
            return [taken]
        outer, self.batch.active = self.batch.active, self.batch.live(0) & ~holds
        others = self._ways(chain[1:])
        self.batch.active = outer
        return [taken, *others]

    def _branches(self, chain: list[Statement], rest: list[Statement]) -> bool | None:
        """None if the rest of the block is still to be run; else whether any program reaches its end."""
        ways = [way for way in self._ways(chain) if way[1].any()]
        pointers = {(name, each.storage) for names, _ in ways for name, each in names.items() if type(each) is Pointers}
        runs_rest = len(pointers) > len(dict(pointers))
        if runs_rest:  # each branch has picked its own buffers for the code that follows
            for at, (self.names, programs) in enumerate(ways):
                ways[at] = self._only(programs, lambda: self.run_block(rest))
            ways = [way for way in ways if way[1].any()]
        if not ways:
            return False
        self.names, going_on = ways[0]
        for names, programs in ways[1:]:
            self._join(programs, names, self.names)
            going_on = going_on | programs
        self.batch.active = None if going_on.all() else going_on
        return runs_rest or None

    def _repeat(self, condition: Callable[[], Value], body: Callable[[], bool]) -> None:
        while (holds := self.truth(condition())) is not False:
            if holds is True:
                finished = body()
            else:
                names, going_on = self._only(holds, body)
                finished = bool((going_on == holds & self.batch.live(0)).all())
                self._join(holds, names, self.names)
            if not finished:
                raise Unevaluated("a return from within a loop is not modelled")

    def _for(self, name: str, iterable: Node, statement: Statement) -> None:
        batch, function = self.batch, iterable.args[0].dotted() if iterable.kind == "call" else ""
        if not function.endswith("range"):
            raise Unevaluated("this loop is not modelled")
        bounds = [self.evaluate(arg) for arg in iterable.args[1:] if arg.kind != "keyword"]
        steps = [
            self.evaluate(arg.args[0]) for arg in iterable.args[1:] if (arg.kind, arg.value) == ("keyword", "step")
        ]
        bounds = [*[0][len(bounds) - 1 :], *bounds, *steps, 1][:3]
        if function.endswith("static_range"):
            for self.names[name] in range(*(expect(int, each) for each in bounds)):
                self.run_block(statement.body)
            return
        # The loop's test is signed whatever its bounds are, and Triton 2.0 always counts in 32 bits.
        is_wide = batch.dialect.newest > (2, 0) and any(arithmetic.type_of(each).bits == 64 for each in bounds)
        counter, stop, step = (arithmetic.cast(batch, each, I64 if is_wide else I32) for each in bounds)
        rounds = int(((stop.data - counter.data) // step.data * batch.live(0)).max())
        if batch.circumstances.blames(stop.sources) and rounds > _MOST_ROUNDS_FROM_INPUTS:
            raise Crash("an input makes a loop very long", batch.site, stop.sources)

        def one_round() -> bool:
            nonlocal counter, rounds
            self.names[name], counter = counter, arithmetic.blockwise(batch, "+", counter, step)
            work, rounds = batch.circumstances.work, rounds - 1
            left, finished = work.left, self.run_block(statement.body)
            work.foresee((left - work.left) * rounds // 2)
            return finished

        self._repeat(lambda: arithmetic.binary(batch, "<" if step.data.min() >= 0 else ">", counter, stop), one_round)

    def call_helper(self, helper: Helper, *args: Value, **keywords: Value) -> Value:
        if self.depth >= limits.CALL_DEPTH:
            raise Unevaluated(f"calls are nested more than {limits.CALL_DEPTH} deep")
        batch, params = self.batch, helper.definition.nodes[0].args
        inner = StatementRunner(
            self.text, batch, {**dict(zip((p.name for p in params), args, strict=False)), **keywords}
        )
        inner.depth, saved = self.depth + 1, (batch.site, batch.active)
        for param in params:
            if param.name not in inner.names:
                inner.names[param.name] = inner.evaluate(param.args[1])
        inner.run_block(helper.definition.body)
        batch.site, batch.active = saved
        return inner.result
