"""Shows that two accesses cannot race, in the ways that need no search."""

from __future__ import annotations

import math

from tritonlint.analysis.dataflow.boxes import first_shared
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.terms import Expr, Kind, Term
from tritonlint.rules.base.kernel_context import KernelContext

_FEW_ACCESSES = 8  # so few are compared pair by pair sooner than they are sorted


def is_placed(run: KernelRun, access: MemoryAccess) -> bool:
    """Whether it is known which bytes of its storage an access's offset stands for."""
    pointer = access.pointer
    if pointer is None or access.kind == "call" or access.unknown_because or pointer.dtype.kind == "?":
        return False
    return pointer.param not in run.buffers or run.buffers[pointer.param].offset is not None


def neighbours_of(context: KernelContext, accesses: list[MemoryAccess]) -> dict[MemoryAccess, list[MemoryAccess]]:
    """Group the accesses to one storage into stretches whose spans overlap, and map each to its group.

    A `cat` of 300 pieces then makes 300 groups of one, and not 45,000 pairs. A group keeps the kernel's order.
    """
    if len(accesses) <= _FEW_ACCESSES or not all(is_placed(context.run, access) for access in accesses):
        return dict.fromkeys(accesses, accesses)
    spans = {access: _span(context.reach(access)) for access in accesses}
    group_of: dict[MemoryAccess, list[MemoryAccess]] = {}
    group: list[MemoryAccess] = []
    end_of_group = -math.inf
    for access in sorted(accesses, key=spans.__getitem__):
        start, end = spans[access]
        if start >= end_of_group:
            group = []
        group_of[access] = group
        end_of_group = max(end_of_group, end)
    for access in accesses:
        group_of[access].append(access)
    return group_of


def are_apart(write: Reach, other: Reach) -> bool:
    """Whether no two lanes can race in these accesses, which may be the same one. The cheapest tests come first."""
    if write.has_one_to_one_form and write.form and other.form and write.form[:3] == other.form[:3]:
        return True  # each address belongs to one lane, in both
    # An author may not have meant two programs to store to one place, even if they store the same.
    if write is other and constant_of(write.access.value) is not None and not write.run.meta.is_recorded:
        return True
    if write is not other and _spans_differ(write, other):
        return True
    if any(write.run.space.mentions(reach.address, Kind.DATA, Kind.UNKNOWN) for reach in (write, other)):
        return False
    if write.address == other.address and write.width == other.width:
        shared = tuple(condition for condition in write.conditions if condition in other.conditions)
        either = write if write is other else write.under(shared)
        if all(image.is_one_to_one for image in either.footprint.images):
            return True
    return write is not other and not first_shared(write.footprint.most, other.footprint.most)


def constant_of(value: Expr | None) -> float | None:
    """Return the number that a store writes in every lane, if there is one."""
    while isinstance(value, Term) and value.operation == "cast" and len(value.args) == 1:
        value = value.args[0]
    return None if isinstance(value, Term) else value


def _span(reach: Reach) -> Interval:
    """Return the first byte that an access may touch, and the one after its last."""
    low, high = reach.run.decider.prover.context(reach.conditions).ranges.of(reach.address)
    return low, high + reach.width


def _spans_differ(a: Reach, b: Reach) -> bool:
    (a_start, a_end), (b_start, b_end) = _span(a), _span(b)
    return bool(a_end <= b_start or b_end <= a_start)
