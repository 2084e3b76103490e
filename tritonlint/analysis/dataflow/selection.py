"""Finds the lanes in which a loaded value counts. Inductor often loads too much, and drops the rest with `where`.

In `tl.store(out, tl.where(x < 5, tl.load(a + x), 0.0), xmask)` the load counts where `x < 5` and `xmask` hold. That is
found by working out, for each term that has an effect, the condition under which the loaded value flows into it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Accumulated, Loaded, MemoryAccess, Record
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Term, Var, flags, subterms

_COPIES = frozenset({"where", "cast", "float", "modular", "wrap", "load", "var"})
_UNTRACED = (Kind.DATA, Kind.UNKNOWN)


class Selection(NamedTuple):
    condition: Expr  # under which the value reaches a store, an address, a mask or a reduction
    is_complete: bool  # otherwise it may also count through a value whose operands were not kept
    is_only_merged: bool  # all that is done with it is to store it where another value was not chosen
    # If all that is done with it is to store it as it is: the condition for that, by the store's position.
    copied_to: dict[int, Expr] | None


def selection_of(record: Record, load: MemoryAccess, of_result: bool = False) -> Selection:
    """Follows what the load read from memory; with `of_result`, also what it gives in its masked-off lanes."""
    assert load.pointer is not None
    source = load.site, load.pointer.offset
    counts: dict[Term, Expr] = {}  # for each term, the condition under which the load flows into it
    condition: Expr = 0
    is_complete, is_only_copied, is_merged = True, True, False
    copied_to: dict[int, Expr] = {}
    pending = list(_uses(record))
    for value, given, store in pending:
        for term in subterms(value, lambda term: term not in counts):
            op, args, origin = term.operation, term.args, term.source
            reached = [counts.get(arg, 0) if isinstance(arg, Term) else 0 for arg in args]
            if isinstance(origin, Loaded):
                reached = [int((origin.site, origin.offset) == source)]
            elif isinstance(origin, Accumulated):
                pending += [(origin.initial, (), None), (origin.update, origin.flow.path, None)]
            elif of_result and op == "where" and _is_masked(args, load):
                reached = [1]
            elif op == "where" and not flags(args[0]) & OPAQUE:
                reached[1:] = build.both(args[0], reached[1]), build.both(build.negate(args[0]), reached[2])
            elif (
                origin is None and not args and (op == "unknown" or (isinstance(term, Var) and term.kind in _UNTRACED))
            ):
                is_complete = False
            counts[term] = build.fold(build.either, reached, 0)
            if counts[term] != 0:
                is_only_copied &= op in _COPIES
                is_merged |= op == "where" and args[0] is not load.mask
        if isinstance(value, Term) and counts[value] != 0:
            own = (test for test in given if not flags(test) & OPAQUE)
            has_effect = build.fold(build.both, own, counts[value])
            condition = build.either(condition, has_effect)
            if store is None:
                is_only_copied = False
            else:
                copied_to[store] = has_effect
    return Selection(condition, is_complete, is_only_copied and is_merged, copied_to if is_only_copied else None)


def _is_masked(operands: tuple[Expr, ...], load: MemoryAccess) -> bool:
    """Whether this `where` is the one that stands for the load's mask. A negated test has its sides swapped."""
    sources = (operand.source for operand in operands[1:] if isinstance(operand, Term))
    is_own = any(isinstance(source, Loaded) and source.site == load.site for source in sources)
    return is_own and load.mask in (operands[0], build.negate(operands[0]))


def _uses(record: Record) -> Iterator[tuple[Expr, tuple[Expr, ...], int | None]]:
    """Yields each value that has an effect, what holds there, and the store's position if it is just stored."""
    for position, access in enumerate(record.accesses):
        flow = access.flow
        live = (*flow.path, access.mask)
        yield from ((test, (), None) for test in (*live, *flow.asserts))
        if access.pointer:
            yield access.pointer.offset, live, None
        if access.value is not None:
            yield access.value, live, position if access.kind == "store" else None
    yield from ((sink.value, sink.flow.path, None) for sink in record.sinks)
