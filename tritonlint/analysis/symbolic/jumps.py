"""A carried position that walks through blocks and jumps between them by a table, as in flex attention.

Each jump adds the difference of two neighbouring entries, so the sum telescopes: after any number of rounds the
position is the current entry's, plus the steps taken within that block.

With the table [0, 3, 4], blocks of 128 and steps of 64, the position goes 0, 64, 384, 448, 512: a round adds 64, or at
a block's end (following - current) * 128 - 64. In round 3 it is (3 - 0) * 128 + 64.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from tritonlint.analysis.symbolic.record import Loaded
from tritonlint.analysis.symbolic.rounds import Rounds
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.language.values import Block
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Term, Var, flags, free, subterms


@dataclass
class BlockList:
    """The entries that one loop reads."""

    current: Var  # in an arbitrary round
    period: int  # the rounds in each block
    jumps: Expr  # whether this round ends a block
    start: Expr  # the loop's counter in its first round
    number: Var
    ends_on_an_entry: bool  # otherwise the last round's jump may rest on a masked load
    _entries: dict[Expr, Var] = field(default_factory=dict)

    def entry(self, state: State, rounds: Expr) -> Var:
        """Returns the entry that is current after so many rounds. All that the loop carries shares it."""
        if rounds not in self._entries:
            source = self.current.source
            assert isinstance(source, Loaded)
            offset = _with(source.offset, {self.number: rounds})
            entry, current = _loaded_before(state, source, offset, self.number), self.current
            if entry is None:
                entry = state.space.variable(current.name, Kind.DATA, current.low, current.high, free(offset))
                entry.source = source._replace(offset=offset)
            self._entries[rounds] = entry
        return self._entries[rounds]


@dataclass
class Walk:
    """How one carried position follows a table."""

    table: BlockList
    scale: Expr  # of an entry
    step: Expr  # within a block

    def distance(self, state: State, rounds: Expr) -> Expr:
        """Returns how far the position has moved after so many rounds."""
        table = self.table
        entries = build.sub(table.entry(state, rounds), table.entry(state, 0))
        steps = build.sub(*(build.mod(build.add(table.start, count), table.period) for count in (rounds, 0)))
        return build.add(build.mul(entries, self.scale), build.mul(steps, self.step))


def walk_of(state: State, increment: Expr, rounds: Rounds, changing: int, tables: dict[Var, BlockList]) -> Walk | None:
    """Returns the walk that adds `increment` in each round, or None if it is no walk.

    `state.flow` is that of the loop's body, and `tables` holds those that the loop is already known to read.
    """
    entries = [
        term for term in subterms(increment) if isinstance(term, Var) and term.bit & changing and _is_entry(term)
    ]
    if len(entries) != 2 or flags(increment):
        return None
    current, following = sorted(entries, key=lambda var: var.bit)
    table = tables.get(current) or _table(state, increment, rounds, current, following)
    if table is None:
        return None
    tables[current] = table
    jump, step = (_with(increment, {table.jumps: taken}) for taken in (1, 0)) if table.period > 1 else (increment, 0)
    scale = build.sub(*(_with(jump, {current: 0, following: entry}) for entry in (1, 0)))
    expected = build.sub(build.mul(build.sub(following, current), scale), build.mul(step, table.period - 1))
    is_even = not (free(scale) | free(step)) & changing
    return Walk(table, scale, step) if is_even and _holds(state, build.eq(jump, expected)) else None


def _is_entry(var: Var) -> bool:
    """Tells whether a variable is read from a table whose range is known. No other is worth following."""
    return isinstance(var.source, Loaded) and var.source.assumed_valid


def _table(state: State, increment: Expr, rounds: Rounds, current: Var, following: Var) -> BlockList | None:
    """Returns the table if the two variables are neighbours in it, and the loop moves on by one in each block."""
    here, there, number = current.source, following.source, rounds.number
    if not (isinstance(here, Loaded) and isinstance(there, Loaded) and here.param == there.param):
        return None
    if not isinstance(number, Var) or not isinstance(rounds.counter, Block):
        return None
    counter = rounds.counter.handle
    start, periods = _with(counter, {number: 0}), [term.args[1] for term in subterms(increment) if term.op == "mod"]
    period = periods[0] if periods else 1
    if not isinstance(period, int) or period < 1:
        return None
    block, after = build.div(counter, period), build.add(counter, 1)
    jumps = build.eq(build.mod(after, period), 0)
    base = build.sub(_with(here.offset, {number: 0}), build.div(start, period))
    facts = (
        build.le(0, start),
        build.eq(counter, build.add(start, number)),
        build.eq(here.offset, build.add(base, block)),
        build.eq(there.offset, build.add(here.offset, 1)),
    )
    masks = {access.site: access.mask for access in state.record.accesses}
    mask = masks.get(there.site)
    if masks.get(here.site) != 1 or not all(_holds(state, fact) for fact in facts):
        return None
    # The following entry may be masked off in the last block, where no jump that counts is taken.
    is_read: Expr = int(mask == 1)
    if isinstance(mask, Term) and mask.op == "lt" and _holds(state, build.eq(mask.args[0], build.add(block, 1))):
        is_read = build.lt(after, build.mul(mask.args[1], period))
    if not _holds(state, is_read, build.lt(build.add(number, 1), rounds.count)):
        return None
    return BlockList(current, period, jumps, start, number, _holds(state, is_read))


def _loaded_before(state: State, source: Loaded, offset: Expr, number: Var) -> Var | None:
    """Returns the kernel's own load of this entry ahead of the loop, if there is one."""
    earlier = state.space.among((number.bit - 1) & state.space.bits[Kind.DATA])
    alike = (var for var in earlier if isinstance(var.source, Loaded) and var.source.param == source.param)
    unmasked = {access.site for access in state.record.accesses if access.mask == 1}
    for var in alike:
        assert isinstance(var.source, Loaded)
        if var.source.site in unmasked and state.prover.proves(build.eq(var.source.offset, offset)):
            return var
    return None


def _holds(state: State, claim: Expr, *given: Expr) -> bool:
    return state.prover.proves(claim, build.conjuncts((*state.flow.path, *given)))


def _with(expr: Expr, values: dict[Expr, Expr]) -> Expr:
    """Returns the expression with some of its terms replaced."""
    bits = 0
    for term in values:
        bits |= free(term)
    return build.substitute(expr, bits, lambda var: var, dict(values))
