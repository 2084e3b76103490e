"""The evaluator's pointers, loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.graph.memory import Storage
from tritonlint.core.language.values import Block, Pointer, Tensor, TensorDescriptor, Unsupported
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.failures import OutOfBounds, Unevaluated
from tritonlint.values.evaluate.kernel.arithmetic import selected
from tritonlint.values.evaluate.kernel.batch import Batch, Written
from tritonlint.values.evaluate.kernel.in_turn import apply_in_turn
from tritonlint.values.evaluate.kernel.lanes import THROUGH_MEMORY, Addresses, Lanes, extents, lanes_of, spread
from tritonlint.values.evaluate.kernel.races import Accessors, WriteLog
from tritonlint.values.evaluate.numbers import Array, either, if_any, unequal

_LOGGED_LOADS = 64  # of one statement in one batch
_ON_NUMBERS: dict[str, np.ufunc] = {"add": np.add, "max": np.maximum, "min": np.minimum}
_ON_INTEGERS = {**_ON_NUMBERS, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


class _Writes(NamedTuple):
    """The live lanes of a store or an atomic, in one row."""

    storage: Storage
    cells: Array
    values: Array
    poison: Array | None
    lanes: Array | None  # which of the batch's they are; None for all


class NumpyMemory:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def add_offset(self, pointer: Pointer, offset: Block, as_signed: bool = False) -> Addresses:
        old: Addresses = pointer.handle
        step = lanes_of(offset)
        data = step.data.astype(np.int32) if as_signed else step.data
        total = np.add(old.offset.data, data, dtype=np.int64, casting="unsafe")
        return Addresses(old.storage, old.dtype, self._batch.lanewise(offset.shape, total, old.offset, step))

    def as_pointer(self, tensor: Tensor, element: DType) -> Addresses:
        if not isinstance(tensor, Pointer):
            return self._at_address(tensor, element)
        old: Addresses = tensor.handle
        in_bytes = old.offset.data * old.dtype.size
        if (in_bytes % element.size).any():
            raise Unevaluated("a misaligned pointer is not modelled")
        offset = self._batch.lanewise(extents(tensor.shape), in_bytes // element.size, old.offset)
        return Addresses(old.storage, element, offset)

    def _at_address(self, block: Block, element: DType) -> Addresses:
        """Returns a pointer into the storage that holds the address of the first active lane."""
        batch, lanes = self._batch, lanes_of(block)
        addresses, live = np.broadcast_arrays(lanes.data.astype(np.int64), batch.live(len(block.shape)))
        first = int(addresses.flat[live.argmax()])
        for storage, start in batch.options.addresses.items():
            offsets, size = addresses - start, batch.heap.extent(storage, element) * element.size
            if (
                0 <= first - start < size
                and not (live & ((offsets < 0) | (offsets >= size) | (offsets % element.size > 0))).any()
            ):
                return Addresses(storage, element, batch.lanewise(block.shape, offsets // element.size, lanes))
        raise Unevaluated("a pointer that is made of an integer is not evaluated")

    def as_integer(self, pointer: Pointer, dtype: DType) -> Lanes:
        batch, offset = self._batch, lanes_of(pointer)
        if (start := batch.options.addresses.get(pointer.handle.storage)) is None:
            raise Unevaluated("a pointer's address is not evaluated")
        addresses = numbers.converted(start + offset.data * pointer.dtype.size, dtype)
        return batch.lanewise(extents(pointer.shape), addresses, offset)

    def load(self, pointer: Pointer, mask: Block | None, other: Block | None) -> Lanes:
        """A masked lane without `other` reads as zero, as Triton compiles it."""
        batch, shape, dtype = self._batch, extents(pointer.shape), pointer.dtype
        storage, offset, live = _storage_of(pointer), lanes_of(pointer), self._live(pointer, mask)
        zeros = np.zeros((1,) * (len(shape) + 1), numbers.holder(dtype))
        if (stray := self._outside(pointer, live, is_load=True)) is not None:
            batch.options.stray_load = batch.options.stray_load or batch.site
        lost = either(stray, offset.poison)
        reads = live if lost is None else live & ~lost
        data, poison, cells = zeros, None, offset.data
        if reads.any():
            if not reads.all():
                # The other lanes read a cell that is read anyway.
                cells, reads = np.broadcast_arrays(cells, reads)
                cells = np.where(reads, cells, cells.flat[reads.argmax()])
            data, poison = batch.heap.read(storage, dtype, cells)
        batch.options.work.spend(3 * data.size)
        if batch.log and storage in batch.log.watched:
            lost = either(lost, self._racing_load(batch.log, pointer, reads))
        value = batch.made(shape, data, either(poison, lost), [(offset, None)])
        value.sources |= THROUGH_MEMORY | batch.heap.sources(storage)
        if value.making:
            value.making = value.making._replace(read=(pointer.handle, live))
        if mask is None:
            return value
        return selected(batch, shape, mask.handle, value, other.handle if other else Lanes(shape, zeros))

    def _racing_load(self, log: WriteLog, pointer: Pointer, reads: Array) -> Array | None:
        plane, cells = (_storage_of(pointer), pointer.dtype), lanes_of(pointer).data
        if log.is_open:
            cells, reads = np.broadcast_arrays(cells, reads)
            log.loaded.setdefault(plane, []).append(cells[reads][:: reads.size // _LOGGED_LOADS + 1])
            return None
        racing = log.racing(plane, cells, self._batch.accessors(extents(pointer.shape), is_atomic=False), None)
        return None if racing is None else racing & reads

    def _live(self, pointer: Pointer, mask: Block | None) -> Array:
        active = self._batch.live(len(extents(pointer.shape)))
        if mask is None:
            return active
        return lanes_of(mask).data if self._batch.active is None else lanes_of(mask).data & active

    def _outside(self, pointer: Pointer, live: Array, is_load: bool) -> Array | None:
        """Returns the live lanes that miss their storage."""
        batch, offset = self._batch, lanes_of(pointer)
        extent = batch.heap.extent(storage := _storage_of(pointer), pointer.dtype)
        # Read as unsigned, a negative offset is too large as well.
        stray = if_any(offset.data.view(np.uint64) >= extent)
        if stray is not None:
            stray = if_any(stray & live if offset.poison is None else stray & live & ~offset.poison)
        if stray is not None and (batch.options.stops_out_of_bounds or batch.options.blames(offset.sources)):
            cell = int(np.broadcast_to(offset.data, stray.shape).flat[stray.argmax()])
            raise OutOfBounds(batch.site, offset.sources, storage, cell, extent, is_load)
        return stray

    def _writes(self, pointer: Pointer, block: Block, mask: Block | None, accumulates: bool) -> _Writes:
        batch, shape, programs = self._batch, block.shape, len(self._batch.programs)
        storage, offset, value, live = (
            _storage_of(pointer),
            lanes_of(pointer),
            lanes_of(block),
            self._live(pointer, mask),
        )
        doubt = lanes_of(mask).poison if mask else None
        if doubt is not None:  # such a lane may write, so it leaves poison
            live = live | (doubt & batch.live(len(shape)))
        batch.heap.taint(storage, value.sources | offset.sources | (mask.handle.sources if mask else 0))
        if batch.tape:
            whole = batch.lanewise(shape, value.data, value, offset)
            batch.tape.stores.append(
                Written(next(batch.tape.orders), batch.site, pointer.handle, live, whole, accumulates)
            )
        if offset.poison is not None and (offset.poison & live).any():
            batch.heap.spoil(storage)
            live = np.zeros_like(live)
        if (stray := self._outside(pointer, live, is_load=False)) is not None:
            batch.options.stray_store = batch.options.stray_store or batch.site
            live = live & ~stray
        lanes = None if live.all() else spread(live, shape, programs)

        def flat(array: Array) -> Array:
            whole = spread(array, shape, programs)
            return np.asarray(whole.reshape(-1) if lanes is None else whole[lanes])

        poison, cells = either(value.poison, doubt), flat(offset.data)
        if batch.log and storage in batch.log.watched:
            by = batch.accessors(shape, is_atomic=accumulates)
            if offset.data.shape[1:] != shape:
                by = by._replace(width=0 * by.width)
            if batch.log.is_open:
                batch.log.add((storage, pointer.dtype), cells, flat(value.data), Accessors(*map(flat, by)))
            else:
                poison = either(poison, batch.log.racing((storage, pointer.dtype), offset.data, by, value.data))
        batch.widest = max(batch.widest, len(cells) // programs)
        batch.options.work.spend(5 * len(cells))
        return _Writes(storage, cells, flat(value.data), None if poison is None else if_any(flat(poison)), lanes)

    def store(self, pointer: Pointer, value: Block, mask: Block | None) -> None:
        self._overwrite(pointer, value, mask, may_collide=bool(lanes_of(pointer).sources))

    def _overwrite(self, pointer: Pointer, block: Block, mask: Block | None, may_collide: bool) -> None:
        """A cell that two lanes give different values is poison, since either may win.

        With `may_collide`, that also holds of lanes in different batches.
        """
        batch, heap, dtype = self._batch, self._batch.heap, pointer.dtype
        storage, cells, values, poison, _ = self._writes(pointer, block, mask, accumulates=False)
        if not len(cells):
            return
        if may_collide:
            hit = batch.scattered.get(key := (batch.site, storage, dtype), cells[:0])
            if (again := np.isin(cells, hit)).any():
                old, was_poison = heap.read(storage, dtype, cells)
                poison = either(
                    poison, again & unequal(old, values), None if was_poison is None else again & was_poison
                )
            batch.options.work.spend(len(hit))
            batch.scattered[key] = np.concatenate([hit, cells[~again]])
        heap.write(storage, dtype, cells, values, poison)
        if not (cells[1:] > cells[:-1]).all():
            lost = unequal(heap.read(storage, dtype, cells)[0], values)
            lost = lost if poison is None else lost | poison
            if lost.any():
                heap.write(storage, dtype, cells[lost], values[lost], lost[lost])

    def atomic(self, op: str, pointer: Pointer, operands: Sequence[Block], mask: Block | None) -> Lanes | None:
        """What a read-modify-write returns depends on the order of the lanes, so it is known only on request."""
        if op == "load":
            return self.load(pointer, mask, None)
        # What a sum of floats returns is seldom used, and its lanes often meet by the thousand.
        if self._batch.options.picks_an_order and op != "store" and (pointer.dtype.is_integer or op in ("xchg", "cas")):
            return self._in_turn(op, pointer, operands, mask)
        if op in ("store", "xchg"):
            self._overwrite(pointer, operands[0], mask, may_collide=True)
            return None
        batch, dtype = self._batch, pointer.dtype
        ufunc = (_ON_INTEGERS if dtype.is_integer else _ON_NUMBERS).get(op)
        if ufunc is None:
            raise Unsupported
        storage, cells, values, poison, _ = self._writes(pointer, operands[0], mask, accumulates=True)
        if len(cells):
            distinct, slots = np.unique(cells, return_inverse=True)
            totals, lost = batch.heap.read(storage, dtype, distinct)
            ufunc.at(totals, slots, values)
            # Eager mode's own atomics round as often, so in half precision this is no worse than a cast.
            if not dtype.is_integer and batch.options.rounds_data(dtype, is_cast=dtype.bits == 16):
                totals = numbers.rounded(totals, dtype)
            lost = either(lost, None if poison is None else np.bincount(slots, poison) > 0)
            batch.heap.write(storage, dtype, distinct, totals, lost)
            batch.options.work.spend(30 * len(cells))
        return None

    def _in_turn(self, op: str, pointer: Pointer, operands: Sequence[Block], mask: Block | None) -> Lanes:
        batch, shape, programs = self._batch, extents(pointer.shape), len(self._batch.programs)
        writes = [self._writes(pointer, operand, mask, accumulates=True) for operand in operands]
        storage, cells, _, _, taking_part = writes[0]
        given, poison = [write.values for write in writes], either(*(write.poison for write in writes))
        olds, lost = apply_in_turn(batch, op, storage, pointer.dtype, cells, given, poison)
        data, is_poison = np.zeros((programs, *shape), olds.dtype), np.ones((programs, *shape), bool)
        taking_part = np.ones_like(is_poison) if taking_part is None else taking_part
        data[taking_part], is_poison[taking_part] = olds, False if lost is None else lost
        result = batch.made(shape, data, if_any(is_poison), [(lanes_of(pointer), None)])
        result.sources |= THROUGH_MEMORY | batch.heap.sources(storage)
        return result

    def overhang(self, op: str, pointer: Pointer, value: Block, mask: Block) -> None:
        batch, offset, live = self._batch, lanes_of(pointer), lanes_of(mask)
        is_written = live.data & (offset.data < batch.heap.extent(_storage_of(pointer), pointer.dtype))
        if not is_written.any():
            return
        inside = Block(BOOL, value.shape, batch.lanewise(value.shape, is_written, live, offset))
        if op == "store":
            self.store(pointer, value, inside)
        else:
            self.atomic(op, pointer, [value], inside)

    def describe(self, descriptor: TensorDescriptor) -> None:
        """Its alignment changes no value."""

    def unknown_access(
        self, kind: str, operation: str, pointer: Pointer | None, mask: Block | None = None, reason: str = ""
    ) -> NoReturn:
        raise Unevaluated(reason or "a pointer is not modelled")

    def place_block(self, descriptor: TensorDescriptor, offsets: Sequence[Block], is_write: bool) -> None:
        """Whether the hardware takes the place changes no value."""

    def access_count(self) -> int:
        """An access that fails stops the evaluation, so none needs counting."""
        return 0

    def buffer_of(self, pointer: Pointer) -> Storage | None:
        addresses: Addresses = pointer.handle
        return addresses.storage

    def may_be_address(self, block: Block) -> bool:
        return False


def _storage_of(pointer: Pointer) -> Storage:
    addresses: Addresses = pointer.handle
    if addresses.storage is None:
        raise Unevaluated("which buffer this pointer points into is not known")
    return addresses.storage
