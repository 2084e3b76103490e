"""Loads, stores and atomics, through pointers, block pointers and tensor descriptors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..graph.dtypes import ANY, BOOL
from ..prove import build
from ..prove.terms import Expr, Kind, free, opaque
from . import casts, shapes
from .record import Loaded, MemoryAccess
from .state import State
from .values import UNKNOWN, Pointer, Shape, Tile, Unsupported, Window


def record_access(
    state: State, kind: str, operation: str, pointer: Any, mask: Expr = 1, value: Expr | None = None, reason: str = ""
) -> None:
    if not isinstance(pointer, Pointer) or pointer.param is None:
        pointer, reason = None, reason or "its pointer is not modelled"
    lanes = state.lane_bits(pointer.shape or ()) if pointer else 0
    state.record.accesses.append(
        MemoryAccess(state.site, kind, operation, pointer, mask, value, state.flow, lanes, state.barriers, reason)
    )


def _mask(state: State, mask: Any) -> Tile:
    if mask is None:
        return Tile(BOOL, (), 1)
    if not isinstance(mask, Tile | int):
        return Tile(BOOL, (), state.unknown_integer("a mask that is not modelled", 0, 1))
    if isinstance(mask, Tile) and mask.dtype not in (BOOL, ANY) and state.dialect.checks_operand_types:
        state.refuse(f"a mask must be int1, not {mask.dtype}")
    return casts.cast(state, casts.to_tensor(mask), BOOL)


def load(
    state: State, pointer: Any, mask: Any = None, other: Any = None, boundary_check: Any = (), *_: Any, **__: Any
) -> Any:
    if isinstance(pointer, Window):
        pointer, mask = _lanes_of(state, pointer, pointer.offsets, boundary_check)
    elif other is not None and mask is None and state.dialect.oldest >= (2, 1):
        state.refuse("`other` is given without a mask")
    live = _mask(state, mask)
    if not isinstance(pointer, Pointer) or pointer.shape is None:
        record_access(state, "load", "load", pointer, live.term)
        return UNKNOWN
    casts.require_supported(state, pointer.dtype)
    fill = None if other is None or other is UNKNOWN else casts.to_tensor(other)
    if state.dialect.loads_widen_pointers and pointer.shape:
        pointer = replace(pointer, shape=shapes.broadcast(state, pointer, live, *filter(None, [fill]))[0])
    shape = shapes.shape_of(pointer)
    for what, operand in (("mask", live), ("`other`", fill)):
        if operand:
            complaint = f"a {what} of shape {{}} does not fit a pointer of shape {{}}"
            shapes.expand_to(state, operand, shape, complaint, not state.dialect.loads_widen_pointers)
    record_access(state, "load", "load", pointer, live.term)
    value = _contents(state, pointer)
    if fill is None or (pointer.dtype.is_fp8 and fill.dtype.is_integer):
        unspecified = value if pointer.dtype.is_integer else opaque("undefined")
        return Tile(pointer.dtype, shape, build.where(live.term, value, unspecified))
    return state.tensor(
        pointer.dtype, shape, build.where(live.term, value, casts.cast(state, fill, pointer.dtype).term)
    )


def _contents(state: State, pointer: Pointer) -> Expr:
    dtype = pointer.dtype
    if not dtype.is_integer:
        value = opaque("load", Loaded(state.site, pointer.param or "", pointer.offset, False))
        value.free = free(pointer.offset)
        return value
    valid = state.habits.valid_contents(state, pointer.param or "")
    low, high = valid or (dtype.low, dtype.high)
    var = state.space.variable(f"a value read from {pointer.param}", Kind.DATA, low, high, free(pointer.offset))
    var.source = Loaded(state.site, pointer.param, pointer.offset, bool(valid)) if pointer.param else None
    return var


def store(
    state: State, pointer: Any, value: Any, mask: Any = None, boundary_check: Any = (), *_: Any, **__: Any
) -> None:
    if isinstance(pointer, Window):
        pointer, mask = _lanes_of(state, pointer, pointer.offsets, boundary_check)
    _write(state, "store", "store", pointer, value, mask)


def atomic(state: State, operation: str, pointer: Any, val: Any, mask: Any = None, *_: Any, **__: Any) -> Any:
    dtype = pointer.dtype if isinstance(pointer, Pointer) and operation != "cas" else ANY
    too_narrow = dtype.bits < 32 and (dtype.is_integer or (dtype.kind == "float" and operation != "add"))
    if too_narrow and state.dialect.checks_operand_types:
        state.refuse(f"Triton has no atomic_{operation} on {dtype}")
    _write(state, "atomic", operation, pointer, val, None if operation == "cas" else mask)
    return state.data(pointer.dtype, shapes.shape_of(pointer), "unknown") if isinstance(pointer, Pointer) else UNKNOWN


def _write(state: State, kind: str, operation: str, pointer: Any, value: Any, mask: Any) -> None:
    live = _mask(state, mask)
    stored: Expr = opaque("unknown")
    if isinstance(pointer, Pointer) and pointer.shape is not None:
        casts.require_supported(state, pointer.dtype)
        strict = state.dialect.stores_need_equal_ranks
        if isinstance(value, Tile | int | float):
            complaint = "a value of shape {} cannot be stored through a pointer of shape {}"
            tensor = shapes.expand_to(state, casts.to_tensor(value), pointer.shape, complaint, strict)
            stored = tensor.term if pointer.dtype is ANY else casts.cast(state, tensor, pointer.dtype).term
        shapes.expand_to(state, live, pointer.shape, "a mask of shape {} does not fit a pointer of shape {}", strict)
    record_access(state, kind, operation, pointer, live.term, stored)


def _integers(state: State, values: Any) -> tuple[Expr, ...]:
    tensors = [casts.to_tensor(each) for each in (values if type(values) is tuple else (values,))]
    if any(each.shape or not each.dtype.is_integer for each in tensors):
        raise Unsupported
    return tuple(casts.observed(state, each) for each in tensors)


def _window(state: State, base: Any, shape: Any, strides: Any, block_shape: Any, offsets: Any) -> Window:
    block = shapes.as_shape(state, block_shape)
    window = Window(
        base,
        _integers(state, shape),
        _integers(state, strides),
        block,
        None if offsets is None else _integers(state, offsets),
    )
    if (
        not isinstance(base, Pointer)
        or base.shape != ()
        or len({len(window.sizes), len(window.strides), len(block)}) > 1
    ):
        raise Unsupported
    return window


def make_block_ptr(
    state: State, base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any
) -> Window:
    return _window(state, base, shape, strides, block_shape, offsets)


def make_descriptor(state: State, base: Any, shape: Any, strides: Any, block_shape: Any, **_: Any) -> Window:
    window = _window(state, base, shape, strides, block_shape, None)
    state.record.descriptors.append((state.site, window, state.flow))
    return window


def advance(state: State, base: Any, offsets: Any) -> Window:
    steps = _integers(state, offsets)
    if not isinstance(base, Window) or base.offsets is None or len(steps) != len(base.offsets):
        raise Unsupported
    return replace(base, offsets=tuple(map(build.add, base.offsets, steps)))


def descriptor_load(state: State, descriptor: Any, offsets: Any, *_: Any, **__: Any) -> Any:
    return load(state, *_descriptor_lanes(state, descriptor, offsets))


def descriptor_store(state: State, descriptor: Any, offsets: Any, value: Any, *_: Any, **__: Any) -> None:
    pointer, mask = _descriptor_lanes(state, descriptor, offsets)
    store(state, pointer, value, mask)


def _descriptor_lanes(state: State, descriptor: Any, offsets: Any) -> tuple[Any, Any]:
    if not isinstance(descriptor, Window):
        return UNKNOWN, None
    return _lanes_of(state, descriptor, _integers(state, offsets), tuple(range(len(descriptor.block))))


def _lanes_of(state: State, window: Window, offsets: Any, checked: Any) -> tuple[Pointer, Tile]:
    """The pointers and mask that the window stands for. Its arithmetic is 64 bits wide."""
    shape: Shape = window.block
    if offsets is None or len(offsets) != len(shape):
        raise Unsupported
    checked = checked if type(checked) is tuple else (checked,)
    total, mask = window.base.offset, 1
    for axis, lane in enumerate(state.lanes(shape)):
        index = build.add(offsets[axis], lane)
        total = build.add(total, build.mul(index, window.strides[axis]))
        if axis in checked:
            mask = build.both(mask, build.both(build.le(0, index), build.lt(index, window.sizes[axis])))  # type: ignore[assignment]
    return replace(window.base, shape=shape, offset=total), Tile(BOOL, shape, mask)
