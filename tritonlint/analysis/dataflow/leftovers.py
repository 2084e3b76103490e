"""Follows unwritten bytes that are only copied or looked at, to show that no result depends on them.

Circular padding starts from a `torch.empty`. One kernel copies all of it to a second buffer, with the input in its
middle, and so passes the unwritten border on. The next reads only the middle, to fill the border of a third. The
*leftovers* in the second buffer are the store's footprint in the lanes that copy unwritten bytes. No later load keeps
a value from there, so they reach no result.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tritonlint.analysis.dataflow.boxes import EVERYTHING, Box, Region, first_outside, first_shared, union
from tritonlint.analysis.dataflow.coverage import earlier_writers, holder_of, surely_written
from tritonlint.analysis.dataflow.history import BufferLifetime, History, Use, is_implied
from tritonlint.analysis.dataflow.selection import selection_of
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role, Sync
from tritonlint.core.graph.events import Bind, Branch, Event, ExternCall, Item, Launch, Merge, Return, Spoil, View
from tritonlint.core.graph.memory import Storage, tensors_in
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr
from tritonlint.limits import LimitExceeded
from tritonlint.places import Site

_MOST_COPIES = 100  # that are followed from one load
_MOST_BOXES = 24


class _Leftover(NamedTuple):
    """Bytes that hold a copy of unwritten ones."""

    store: Use
    region: Region


class Leftovers:
    def __init__(self, history: History) -> None:
        self._history = history
        self.were_static = True  # whether all that `reach_no_result` last looked at is the same at all sizes

    def reach_no_result(self, load: Use) -> bool:
        """Whether the unwritten bytes that a kernel loads are only copied, to places that nothing goes on to use."""
        self.were_static = True
        try:
            pending = list(self._copies(load, EVERYTHING, self._written(holder_of(load), load)))
            for leftover in pending:
                if len(pending) > _MOST_COPIES:
                    return False
                pending += self._copies_of(leftover)
        except (_Reached, LimitExceeded):
            return False
        return True

    def _written(self, lifetime: BufferLifetime, read: Use, since: int = -1) -> Region:
        """Returns what is surely written after the step `since` and before the read."""
        writers = [
            write
            for write in earlier_writers(lifetime, read)
            if since < write.step < read.step
            and write.role is Role.FILL
            and is_implied(write.event.scope, read.event.scope)
        ]
        self.were_static &= all(map(self._history.is_static, (read, *writers)))
        return surely_written(self._history, writers)

    def _copies_of(self, leftover: _Leftover) -> Iterator[_Leftover]:
        """Yields the further copies that later steps make. Raises _Reached if one may do anything else."""
        history, (store, region) = self._history, leftover
        storage = store.tensor.storage
        if not storage.allocated or history.gaps or history.unbound:
            raise _Reached
        for use in history.uses[storage]:
            is_later = use.step > store.step or (use.step == store.step and use.position > store.position)
            if not (use.reads or use.role is Role.UNKNOWN) or not is_later or self.is_only_looked_at(use):
                continue
            if store.lifetime not in (use.lifetime, holder_of(use)) and holder_of(use).step > store.step:
                continue  # a later buffer has begun anew, and has its own claims
            written = self._written(store.lifetime, use, since=store.step)
            if first_shared(region, history.footprint(use).most) and first_outside(region, written):
                yield from self._copies(use, region, written)

    def _copies(self, load: Use, region: Region, written: Region) -> Iterator[_Leftover]:
        """Yields what a load copies from the bytes in `region` that are not `written`."""
        way = load.execution
        reach = way.reach(load.position) if way and not load.is_indirect and not load.event.scope.loops else None
        if not (way and reach and reach.is_followed and reach.access.kind == "load" and reach.run.meta.tiled):
            raise _Reached
        selection = selection_of(reach.run.record, reach.access)
        if not selection.is_complete:
            raise _Reached
        kept = reach.under((*reach.conditions, selection.condition)).footprint.most
        if not first_shared(kept, region) or not first_outside(kept, written):
            return
        if selection.copied_to is None or len(region) + len(written) > _MOST_BOXES:
            raise _Reached
        is_leftover = build.fold(build.either, [_may_hold(box, reach.address, reach.width) for box in region], 0)
        is_unwritten = [build.negate(_holds(box, reach.address, reach.width)) for box in written if _is_nested(box)]
        stores = {use.position: use for use in self._history.uses_of(load.event) if use.execution is way}
        for position, condition in selection.copied_to.items():
            target = way.reach(position)
            if target is None or not target.is_followed or position not in stores:
                raise _Reached
            lanes = (*target.conditions, *reach.conditions, condition, is_leftover, *is_unwritten)
            if copied := target.under(lanes).footprint.most:
                yield _Leftover(stores[position], union([copied]))

    def is_only_looked_at(self, use: Use) -> bool:
        """Whether an operator reads it for a result that nothing uses, as in `print(buf0.sum())`."""
        return isinstance(use.event, ExternCall) and use.event in self._unused_calls

    @cached_property
    def _unused_calls(self) -> set[ExternCall]:
        graph = self._history.graph
        used: set[Storage] = set()
        branches: set[Site] = set()  # those that choose between steps which matter
        unused: set[ExternCall] = set()
        for event in reversed(graph.events):
            if isinstance(event, ExternCall) and _only_computes(event) and event.result.storage not in used:
                unused.add(event)
                continue
            if isinstance(event, ExternCall | Launch | Spoil | Merge):
                branches.update(site for site, _ in event.scope.branches)
            pending = _needed_by(event, used, branches)
            for storage in pending:
                if storage not in used:
                    used.add(storage)
                    pending += [tensor.storage for tensor in graph.made_from.get(storage, ())]
        return unused


class _Reached(Exception):
    """The leftovers may reach a result."""


def _only_computes(call: ExternCall) -> bool:
    writes = any(role.writes for _, role in calls.roles(call))
    return bool(call.row_name) and not writes and calls.row_of(call).sync is not Sync.STARTS_COLLECTIVE


def _needed_by(event: Event, used: set[Storage], branches: set[Site]) -> list[Storage]:
    needed: object = None
    if isinstance(event, Spoil):
        return list(event.storages)
    if isinstance(event, Launch):
        needed = [argument.value for argument in event.arguments.values()]
    elif isinstance(event, ExternCall):
        needed = list(event.arguments.values())
    elif isinstance(event, Return | Merge):
        needed = event.values if isinstance(event, Return) else event.sources
    elif isinstance(event, Bind) or (isinstance(event, Item) and event.result.storage in used):
        needed = event.source
    elif isinstance(event, View) and event.view.storage in used:
        needed = event.base
    elif isinstance(event, Branch) and (event.site in branches or event.scope.loops):
        needed = event.test
    return [tensor.storage for tensor in tensors_in(needed)]


def _is_nested(box: Box) -> bool:
    """Whether each of its rows ends before the next begins, so that an address has one place in it."""
    return all(Box(0, box.run, box.dimensions[:axis]).end <= stride for axis, (_, stride) in enumerate(box.dimensions))


def _holds(box: Box, address: Expr, width: int) -> Expr:
    """Returns the condition under which a nested box holds all of the `width` bytes at an address."""
    rest = build.sub(address, box.start)
    conditions = [build.between(0, rest, box.end - box.start - width)]
    for _, stride in reversed(box.dimensions):
        rest = build.floormod(rest, stride)
        inner = Box(0, box.run, tuple(dimension for dimension in box.dimensions if dimension[1] < stride))
        conditions.append(build.between(0, rest, inner.end - width))
    return build.fold(build.both, conditions, 1)


def _may_hold(box: Box, address: Expr, width: int) -> Expr:
    """Returns a condition that holds if the box has any of the `width` bytes at an address."""
    if (box,) == EVERYTHING:
        return 1
    is_aligned = not any(number % width for number in (box.start, box.run, *(stride for _, stride in box.dimensions)))
    if is_aligned and _is_nested(box):
        return _holds(box, address, width)
    return build.between(box.start - width + 1, address, box.end - 1)
