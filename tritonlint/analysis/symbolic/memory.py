"""Loads, stores and atomics, and the calls that may hide one."""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.symbolic import casts, contents, shapes, windows
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import UNKNOWN, Pointer, Tile, Unsupported, Value, Window
from tritonlint.core.graph.dtypes import ANY, BOOL, DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, free, opaque


def record_access(
    state: State, kind: str, operation: str, pointer: Value, mask: Expr = 1, value: Expr | None = None, reason: str = ""
) -> None:
    if not isinstance(pointer, Pointer) or pointer.param is None:
        pointer, reason = None, reason or "its pointer is not modelled"
    lanes = state.lane_bits(pointer.shape or ()) if pointer else 0
    state.record.accesses.append(
        MemoryAccess(state.site, kind, operation, pointer, mask, value, state.flow, lanes, state.barriers, reason)
    )


def pointers_in(state: State, value: Value, sure: bool = False) -> list[Pointer | None]:
    """With None for what may be a pointer to anything. `sure` leaves out the values of which nothing is known."""
    if isinstance(value, tuple):
        return [pointer for each in value for pointer in pointers_in(state, each, sure)]
    if isinstance(value, Pointer | Window):
        return [value.base if isinstance(value, Window) else value]
    is_address = isinstance(value, Tile) and free(value.term) & state.addresses
    return [None] if is_address or (value is UNKNOWN and not sure) else []


def record_call(state: State, name: str, arguments: Value, reason: str) -> None:
    """Code that is not modelled may do anything with each buffer that it is given."""
    given = {pointer and pointer.param: pointer for pointer in pointers_in(state, arguments)}
    for pointer in list(given.values()) or [None]:
        record_access(state, "call", name, pointer, reason=reason)


def address_of(state: State, pointer: Pointer, dtype: DType) -> Tile:
    if not dtype.is_integer:
        raise Unsupported
    shape = shapes.shape_of(pointer)
    address = state.unknown_integer("an address", dtype.low, dtype.high, shape, Kind.DATA)
    state.addresses |= address.bit
    return Tile(dtype, shape, address)


def _mask(state: State, mask: Value) -> Tile:
    if mask is None:
        return Tile(BOOL, (), 1)
    if not isinstance(mask, (Tile, int)):
        return Tile(BOOL, (), state.unknown_integer("a mask that is not modelled", 0, 1))
    if isinstance(mask, Tile) and mask.dtype not in (BOOL, ANY) and state.dialect.checks_operand_types:
        state.refuse(f"a mask must be int1, not {mask.dtype}")
    return casts.cast(state, casts.to_tensor(mask), BOOL)


def _require_pointer(state: State, pointer: Value) -> None:
    if isinstance(pointer, Tile) and pointer.dtype is not ANY:
        state.refuse(f"memory is reached through a pointer, and this is {pointer.dtype}")


def load(
    state: State,
    pointer: Value,
    mask: Value = None,
    other: Value = None,
    boundary_check: Value = (),
    *_: Value,
    **__: Value,
) -> Value:
    if isinstance(pointer, Window):
        pointer, mask = windows.block_lanes(state, pointer, boundary_check)
    elif isinstance(mask, tuple):
        raise Unsupported
    elif other is not None and other is not UNKNOWN and mask is None and state.dialect.oldest >= (2, 1):
        state.refuse("`other` is given without a mask")
    _require_pointer(state, pointer)
    live = _mask(state, mask)
    if not isinstance(pointer, Pointer) or pointer.shape is None:
        record_access(state, "load", "load", pointer, live.term)
        return UNKNOWN
    casts.require_supported(state, pointer.dtype)
    fill = None if other is None or other is UNKNOWN else casts.to_tensor(other)
    if state.dialect.loads_widen_pointers and pointer.shape:
        shape = shapes.common(state, pointer, live, *filter(None, [fill]))
        pointer = pointer if shape is pointer.shape else replace(pointer, shape=shape)
    shape = shapes.shape_of(pointer)
    for what, operand in (("mask", live), ("`other`", fill)):
        if operand and operand.shape and operand.shape != shape:
            complaint = f"a {what} of shape {{}} does not fit a pointer of shape {{}}"
            shapes.expand_to(state, operand, shape, complaint, not state.dialect.loads_widen_pointers)
    record_access(state, "load", "load", pointer, live.term)
    value, dtype = contents.read(state, pointer, live.term), pointer.dtype
    if fill is not None and not (dtype.is_fp8 and fill.dtype.is_integer):
        return state.tensor(dtype, shape, build.where(live.term, value, casts.cast(state, fill, dtype).term))
    if not dtype.is_integer:
        return Tile(dtype, shape, build.where(live.term, value, opaque("undefined")))
    if live.term != 1 and pointer.param in state.known_contents:
        # What a masked lane is left with need not lie in the buffer's range.
        junk = state.unknown_integer("what a masked load leaves", dtype.low, dtype.high, shape, Kind.DATA)
        value = build.where(live.term, value, junk)
    return Tile(dtype, shape, value)


def store(
    state: State, pointer: Value, value: Value, mask: Value = None, boundary_check: Value = (), *_: Value, **__: Value
) -> None:
    if isinstance(pointer, Window):
        pointer, mask = windows.block_lanes(state, pointer, boundary_check)
    _write(state, "store", "store", pointer, value, mask)


def atomic(
    operation: str, state: State, pointer: Value, val: Value, mask: Value = None, *_: Value, **__: Value
) -> Value:
    dtype = pointer.dtype if isinstance(pointer, Pointer) and operation not in ("cas", "load", "store") else ANY
    too_narrow = dtype.bits < 32 and (dtype.is_integer or (dtype.kind == "float" and operation != "add"))
    if too_narrow and state.dialect.checks_operand_types:
        state.refuse(f"Triton has no atomic_{operation} on {dtype}")
    _write(state, "atomic", operation, pointer, UNKNOWN if operation == "load" else val, mask)
    return state.data(pointer.dtype, shapes.shape_of(pointer), "unknown") if isinstance(pointer, Pointer) else UNKNOWN


def _write(state: State, kind: str, operation: str, pointer: Value, value: Value, mask: Value) -> None:
    if isinstance(value, tuple):
        raise Unsupported  # a descriptor's offsets, so this is no pointer
    _require_pointer(state, pointer)
    live = _mask(state, mask)
    stored: Expr = opaque("unknown")
    if isinstance(pointer, Pointer) and pointer.shape is not None:
        casts.require_supported(state, pointer.dtype)
        strict = state.dialect.stores_need_equal_ranks
        if isinstance(value, (Tile, int, float)):
            complaint = "a value of shape {} cannot be stored through a pointer of shape {}"
            tensor = shapes.expand_to(state, casts.to_tensor(value), pointer.shape, complaint, strict)
            stored = tensor.term if pointer.dtype is ANY else casts.cast(state, tensor, pointer.dtype).term
        shapes.expand_to(state, live, pointer.shape, "a mask of shape {} does not fit a pointer of shape {}", strict)
    record_access(state, kind, operation, pointer, live.term, stored)


def descriptor_load(state: State, desc: Value, offsets: Value, *_: Value, **__: Value) -> Value:
    return load(state, *windows.descriptor_lanes(state, desc, offsets))


def descriptor_store(state: State, desc: Value, offsets: Value, value: Value, *_: Value, **__: Value) -> None:
    pointer, mask = windows.descriptor_lanes(state, desc, offsets)
    _write(state, "store", "store", pointer, value, mask)


def descriptor_atomic(operation: str, state: State, desc: Value, offsets: Value, value: Value) -> None:
    pointer, mask = windows.descriptor_lanes(state, desc, offsets)
    _write(state, "atomic", operation, pointer, value, mask)


def descriptor_gather(state: State, desc: Value, rows: Value, column: Value) -> Value:
    return load(state, *windows.row_lanes(state, desc, rows, column))


def descriptor_scatter(state: State, desc: Value, value: Value, rows: Value, column: Value) -> None:
    pointer, mask = windows.row_lanes(state, desc, rows, column)
    _write(state, "store", "store", pointer, value, mask)
