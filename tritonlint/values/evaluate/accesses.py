"""Loads, stores and atomics, through pointers, block pointers and tensor descriptors."""

from __future__ import annotations

import numpy as np

from tritonlint.core.graph.dtypes import BOOL, I64
from tritonlint.values.evaluate import layouts
from tritonlint.values.evaluate.arithmetic import binary, cast, constant, selected
from tritonlint.values.evaluate.batch import Batch, Written
from tritonlint.values.evaluate.blocks import (
    THROUGH_MEMORY,
    Aperture,
    Block,
    Pointers,
    Unusable,
    Value,
    either,
    if_any,
    listed,
)
from tritonlint.values.evaluate.failures import Crash, Unevaluated
from tritonlint.values.evaluate.folds import lanes_along
from tritonlint.values.evaluate.numbers import Array

ATOMICS = {
    "add": np.add, "max": np.maximum, "min": np.minimum,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip


def _as_pointers(value: Value) -> Pointers:
    if not isinstance(value, Pointers):
        raise Unevaluated("a pointer is not modelled")
    return value


def _aimed(batch: Batch, pointer: Pointers, mask: Value, *others: Block) -> tuple[Pointers, list[Block]]:
    """The pointers, then the mask and the others, all in one shape."""
    offset, *rest = layouts.broadcast(batch, pointer.offset, cast(batch, True if mask is None else mask, BOOL), *others)
    return pointer._replace(offset=offset), rest


def _live(batch: Batch, mask: Block) -> Array:
    return mask.data if batch.active is None else mask.data & batch.live(len(mask.shape))


def _outside(batch: Batch, pointer: Pointers, live: Array) -> Array | None:
    """The live lanes that miss their storage."""
    offset = pointer.offset
    stray = if_any(offset.data.view(np.uint64) >= batch.heap.extent(pointer.storage, pointer.dtype))
    stray = None if stray is None else if_any(stray & live if offset.poison is None else stray & live & ~offset.poison)
    if stray is not None and batch.circumstances.blames(offset.sources):
        raise Crash("an index is out of bounds", batch.site, offset.sources)
    return stray


def load(
    batch: Batch,
    pointer: Value,
    mask: Value = None,
    other: Value = None,
    boundary_check: Value = (),
    *_: object,
    **options: Value,
) -> Block:
    """A masked lane without `other` reads as zero, as Triton compiles it."""
    if isinstance(pointer, Aperture):
        pointer, mask = _lanes_of(batch, pointer, pointer.offsets, boundary_check)
        other = float("nan") if options.get("padding_option") == "nan" else None
    pointer, (test,) = _aimed(batch, _as_pointers(pointer), mask)
    offset, live = pointer.offset, _live(batch, test)
    lost = either(_outside(batch, pointer, live), offset.poison)
    reads = live if lost is None else live & ~lost
    if reads.any():
        cells = offset.data
        if not reads.all():
            cells, reads = np.broadcast_arrays(cells, reads)
            cells = np.where(reads, cells, cells.flat[reads.argmax()])
        data, poison = batch.heap.read(pointer.storage, pointer.dtype, cells)
    else:
        data, poison = constant(batch, 0, pointer.dtype, len(pointer.shape)).data, None
    batch.circumstances.work.spend(3 * data.size)
    value = batch.block(pointer.dtype, pointer.shape, data, either(poison, lost), [(offset, None)])
    value.sources |= THROUGH_MEMORY | batch.heap.sources(pointer.storage)
    if value.making:
        value.making = value.making._replace(read=(pointer, live))
    if mask is None:
        return value
    fill = constant(batch, other or 0, pointer.dtype) if not isinstance(other, Block) else other
    return selected(batch, test, value, cast(batch, fill, pointer.dtype))


def _writes(
    batch: Batch, pointer: Pointers, given: Value, mask: Value, accumulates: bool
) -> tuple[Array, Array, Array | None]:
    """For the live lanes: the cells, the values and their poison."""
    pointer, (test, value) = _aimed(batch, pointer, mask, cast(batch, given, pointer.dtype))
    offset, programs, live = pointer.offset, len(batch.programs), _live(batch, test)
    if test.poison is not None:
        live = live | (test.poison & batch.live(len(test.shape)))
    batch.heap.taint(pointer.storage, value.sources | offset.sources | test.sources)
    if batch.tape:
        whole = batch.lanewise(value.dtype, value.shape, value.data, value, offset)
        batch.tape.stores.append(Written(next(batch.tape.orders), batch.site, pointer, live, whole, accumulates))
    if offset.poison is not None and (offset.poison & live).any():
        batch.heap.spoil(pointer.storage)
        live = np.zeros_like(live)
    if (stray := _outside(batch, pointer, live)) is not None:
        batch.circumstances.stray_store = batch.circumstances.stray_store or batch.site
        live = live & ~stray
    lanes = None if live.all() else offset.spread(live, programs)

    def flat(array: Array) -> Array:
        whole = offset.spread(array, programs)
        return np.asarray(whole.reshape(-1) if lanes is None else whole[lanes])

    poison, cells = either(value.poison, test.poison), flat(offset.data)
    batch.widest = max(batch.widest, len(cells) // programs)
    batch.circumstances.work.spend(5 * len(cells))
    return cells, flat(value.data), None if poison is None else if_any(flat(poison))


def _unequal(a: Array, b: Array) -> Array:
    return np.asarray((a != b) & ((a == a) | (b == b)))


def store(
    batch: Batch, pointer: Value, value: Value, mask: Value = None, boundary_check: Value = (), *_: object, **__: object
) -> None:
    """A cell that two lanes give different values is poison: either may win."""
    if isinstance(pointer, Aperture):
        pointer, mask = _lanes_of(batch, pointer, pointer.offsets, boundary_check)
    pointer = _as_pointers(pointer)
    cells, values, poison = _writes(batch, pointer, value, mask, False)
    if not len(cells):
        return
    heap, place = batch.heap, (pointer.storage, pointer.dtype)
    if pointer.offset.sources:
        hit = batch.scattered.get(key := (batch.site, *place), cells[:0])
        if (again := np.isin(cells, hit)).any():
            old, was_poison = heap.read(*place, cells)
            poison = either(poison, again & (_unequal(old, values) | (False if was_poison is None else was_poison)))
        batch.circumstances.work.spend(len(hit))
        batch.scattered[key] = np.concatenate([hit, cells[~again]])
    heap.write(*place, cells, values, poison)
    if not (cells[1:] > cells[:-1]).all():
        lost = _unequal(heap.read(*place, cells)[0], values)
        lost = lost if poison is None else lost | poison
        if lost.any():
            heap.write(*place, cells[lost], values[lost], lost[lost])


def atomic(batch: Batch, op: str, pointer: Value, val: Value, mask: Value = None, *_: object, **__: object) -> Unusable:
    """What it returns depends on the order of the lanes, and is not modelled."""
    pointer = _as_pointers(pointer)
    cells, values, poison = _writes(batch, pointer, val, mask, True)
    if len(cells):
        distinct, slots = np.unique(cells, return_inverse=True)
        totals, spoilt = batch.heap.read(pointer.storage, pointer.dtype, distinct)
        ATOMICS[op].at(totals, slots, values)
        spoilt = either(spoilt, None if poison is None else np.bincount(slots, poison) > 0)
        batch.heap.write(pointer.storage, pointer.dtype, distinct, totals, spoilt)
        batch.circumstances.work.spend(30 * len(cells))
    return Unusable()


def make_block_ptr(
    batch: Batch, base: Value, shape: Value, strides: Value, offsets: Value, block_shape: Value, order: object
) -> Aperture:
    return make_descriptor(batch, base, shape, strides, block_shape)._replace(offsets=listed(offsets))


def make_descriptor(
    batch: Batch, base: Value, shape: Value, strides: Value, block_shape: Value, **_: object
) -> Aperture:
    return Aperture(_as_pointers(base), listed(shape), listed(strides), layouts.extents(listed(block_shape)))


def advance(batch: Batch, base: Aperture, offsets: Value) -> Aperture:
    steps = zip(listed(base.offsets), listed(offsets), strict=True)
    return base._replace(offsets=tuple(binary(batch, "+", old, step) for old, step in steps))


def descriptor_load(batch: Batch, descriptor: Aperture, offsets: Value, *_: object, **__: object) -> Block:
    return load(batch, *_lanes_of(batch, descriptor, offsets, tuple(range(len(descriptor.block)))))


def descriptor_store(
    batch: Batch, descriptor: Aperture, offsets: Value, value: Value, *_: object, **__: object
) -> None:
    pointer, mask = _lanes_of(batch, descriptor, offsets, tuple(range(len(descriptor.block))))
    store(batch, pointer, value, mask)


def _lanes_of(batch: Batch, aperture: Aperture, offsets: Value, checked: Value) -> tuple[Value, Value]:
    """The pointers and mask that it stands for. Its arithmetic is 64 bits wide."""
    pointer: Value = aperture.base
    mask: Value = None
    for axis, (start, size, stride) in enumerate(zip(listed(offsets), aperture.sizes, aperture.strides, strict=True)):
        index = binary(batch, "+", cast(batch, start, I64), lanes_along(batch, aperture.block, axis))
        pointer = binary(batch, "+", pointer, binary(batch, "*", index, cast(batch, stride, I64)))
        if axis in listed(checked):
            inside = binary(batch, "&", binary(batch, ">=", index, 0), binary(batch, "<", index, size))
            mask = inside if mask is None else binary(batch, "&", mask, inside)
    return pointer, mask
