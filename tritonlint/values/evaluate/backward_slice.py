"""Follows one element back through the steps that made it, to the input elements that it was computed from.

It goes through a run's steps from the last to the first, with a list of the cells that are wanted. A launch that may
write some of them is run again with a tape. For `out[i] = a[i] + b[i % 45]` and the wanted cell out[50], the tape leads
from the store's lane 50 to the sum, and on to the loads, which make a[50] and b[5] wanted in place of out[50].
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field

import numpy as np

from tritonlint import limits
from tritonlint.core.aten import calls, shapes
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import Event
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.places import Site
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.kernel.batch import Batch, Tape, Written
from tritonlint.values.evaluate.kernel.lanes import Addresses, Lanes, spread
from tritonlint.values.evaluate.machine import ExternStep, GraphRun, LaunchStep
from tritonlint.values.evaluate.numbers import Array, any_along, distinct
from tritonlint.values.evaluate.strided import Strided, row_major

Plane = tuple[Storage, DType]
_KEPT_VALUES, _KEPT_WHILE_THERE_IS_ROOM = 2**13, 2**17  # of one operation
_POISON, _NAN = 3e38, 2e38  # they stand for these, so that they can be sorted and are equal to themselves


@dataclass(eq=False)
class Link:
    """An operation on the way, with the values of it that were used."""

    order: tuple[int, int]  # its step, and its place within that
    event: Event | None
    site: Site | None
    values: Array | None = None  # None if there are too many to keep
    is_bool: bool = False
    is_position: bool = False  # it is made of positions and constants, and of nothing that is read
    operands: list[Link] = field(default_factory=list)


class Trail:
    """The operations behind one element of a view. `end` stands for the element, and its operands for its writers."""

    def __init__(self, run: GraphRun, view: Strided, element: int) -> None:
        self._run, self._room = run, Budget(limits.TRACED_BYTES, "an element depends on too much to follow")
        self.end = Link((len(run.steps or ()), 0), None, None)
        self.links: list[Link] = []
        self.stores: set[Site] = set()
        self._wanted: dict[Plane, list[tuple[Array, Link]]] = {}
        self._want((view.storage, view.dtype), view.cells(np.array([element])), self.end)
        for at, step in reversed(list(enumerate(run.steps or ()))):
            if isinstance(step, LaunchStep):
                self._launch(at, step)
            else:
                self._extern(at, step)

    def left(self, storage: Storage) -> Array:
        """Returns the cells that were read and that no step wrote."""
        return distinct(*(self._asked(plane) for plane in self._wanted if plane[0] is storage))

    def _want(self, plane: Plane, cells: Array, reader: Link) -> None:
        self._room.spend(cells.nbytes)
        self._wanted.setdefault(plane, []).append((cells, reader))

    def _asked(self, plane: Plane) -> Array:
        return np.concatenate([np.zeros(0, np.int64), *(cells for cells, _ in self._wanted.get(plane, ()))])

    def _served(self, plane: Plane, written: Array, writer: Link, accumulates: bool) -> None:
        """Links the readers of these cells to their writer. After an atomic, the earlier value is still wanted."""
        remaining = []
        for cells, reader in self._wanted.get(plane, ()):
            if (met := np.isin(cells, written)).any():
                reader.operands.append(writer)
            if accumulates or not met.all():
                remaining.append((cells if accumulates else cells[~met], reader))
        self._wanted[plane] = remaining

    def _link(self, order: tuple[int, int], event: Event, site: Site, values: Array, poison: Array | None) -> Link:
        most = _KEPT_WHILE_THERE_IS_ROOM if self._room.spent < limits.TRACED_BYTES // 8 else _KEPT_VALUES
        # Of many values, it is enough to know that one is poison.
        if len(values) > most and poison is not None and poison.any():
            values, poison = values[:1], np.ones(1, bool)
        kept = None
        if len(values) <= most:
            kept = np.where(False if poison is None else poison, _POISON, np.where(values != values, _NAN, values))
        self._room.spend(200 + (0 if kept is None else kept.nbytes))
        self.links.append(Link(order, event, site, kept, values.dtype == bool))
        return self.links[-1]

    def _extern(self, at: int, step: ExternStep) -> None:
        links, wanted = [], []
        for view in step.writes:
            plane, asked = (view.storage, view.dtype), self._asked((view.storage, view.dtype))
            if len(cells := asked[view.coordinates(asked)[1]]):
                links.append(self._link((at, 1), step.event, step.event.site, *step.heap.read(*plane, cells)))
                self._served(plane, cells, links[-1], False)
                wanted.append(distinct(view.elements(cells)))
        for view in step.reads if links else ():
            elements = self._used(step, view, wanted[0])
            operand = self._link((at, 0), step.event, step.event.site, *step.heap.elements(view, elements))
            self._want((view.storage, view.dtype), view.cells(elements), operand)
            for link in links:
                link.operands.append(operand)

    def _used(self, step: ExternStep, operand: Strided, results: Array) -> Array:
        """Returns the elements of an operand that these of the result come from. Most operators may use them all."""
        row, shape = calls.row_of(step.event), step.writes[0].shape
        factors = [
            self._run.bindings.view(factor) for factor in calls.factors_of(step.event) if isinstance(factor, Tensor)
        ]
        is_elementwise = row.results in (shapes.elementwise, shapes.predicate) or row.values in ("converted", "source")
        if (
            len(step.writes) > 1
            or not (factors or is_elementwise)
            or not 0 < len(operand.shape) <= len(shape)
            or factors.count(operand) > 1
        ):
            self._room.foresee(24 * operand.size)
            return np.arange(operand.size)
        index = list(np.unravel_index(results[:, None], shape))
        if operand in factors:
            inner = -1 if operand == factors[0] else -2
            self._room.foresee(24 * len(results) * operand.shape[inner])
            index[inner] = np.arange(operand.shape[inner])
        steps = zip(index[::-1], operand.shape[::-1], row_major(operand.shape)[::-1], strict=False)
        return distinct(sum((along % length * step for along, length, step in steps), 0 * results[:, None]))

    def _launch(self, at: int, step: LaunchStep) -> None:
        planes = [plane for plane, asked in self._wanted.items() if asked and plane[0] in step.dispatch.storages]
        options, programs = self._run.options, None
        if step.writers:
            planes = [plane for plane in planes if plane in step.writers.stores]
            found = [step.writers.of(*plane, self._asked(plane), options.work) for plane in planes]
            programs = distinct(*found)
        heap = step.heap.fork(step.dispatch.storages)
        if planes:
            for batch in step.dispatch.run(heap, options, programs, lambda: Tape(Budget(self._room.left, ""))):
                if batch.tape:
                    self._batch(at, step.event, batch, batch.tape)

    def _batch(self, at: int, event: Event, batch: Batch, tape: Tape) -> None:
        """Goes from a batch's last operation to its first, each with the lanes of it that matter."""
        needed: dict[Lanes, tuple[Array, list[Link]]] = {}
        queue: list[tuple[int, Written | Lanes]] = [(-store.order, store) for store in tape.stores]
        heapq.heapify(queue)
        programs = len(batch.programs)

        def need(value: Lanes, lanes: Array, user: Link) -> None:
            if value.making and lanes.any():
                was_broadcast = tuple(axis + 1 for axis, extent in enumerate(value.shape) if extent == 1)
                lanes = spread(any_along(lanes, was_broadcast), value.shape, programs)
                if value not in needed:
                    heapq.heappush(queue, (-value.making.order, value))
                earlier, users = needed.get(value, (lanes, []))
                needed[value] = earlier | lanes, [*users, user]

        while queue:
            order, item = heapq.heappop(queue)
            if isinstance(item, Written):
                plane, cells = _plane_of(item.address), spread(item.address.offset.data, item.value.shape, programs)
                if len(asked := self._asked(plane)) and (lanes := np.isin(cells, asked) & item.live).any():
                    link = self._link((at, -order), event, item.site, *_values_in(item.value, lanes))
                    self._served(plane, cells[lanes], link, item.accumulates)
                    self.stores.add(item.site)
                    need(item.value, lanes, link)
                continue
            (lanes, users), making = needed.pop(item), item.making
            assert making  # only values that have one are queued
            link = self._link((at, -order), event, making.site, *_values_in(item, lanes))
            link.is_position = not item.sources
            for user in users:
                user.operands.append(link)
            if making.read:
                address, live = making.read
                self._want(_plane_of(address), spread(address.offset.data, item.shape, programs)[lanes & live], link)
            for operand, dependence in making.operands:
                need(operand, dependence(lanes) if dependence else lanes, link)


def _plane_of(address: Addresses) -> Plane:
    assert address.storage  # or the access would have failed
    return address.storage, address.dtype


def _values_in(value: Lanes, lanes: Array) -> tuple[Array, Array | None]:
    """Returns the numbers and the poison of some lanes."""
    poison = None if value.poison is None else spread(value.poison, value.shape, len(lanes))[lanes]
    return spread(value.data, value.shape, len(lanes))[lanes], poison
