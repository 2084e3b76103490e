"""Block pointers and tensor descriptors, and the pointers and masks that they stand for."""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.symbolic import casts, shapes
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Pointer, Shape, Tile, Unsupported, Value, Window
from tritonlint.core.graph.dtypes import ANY, BOOL
from tritonlint.core.prove import build
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import Expr

_NARROWEST_DESCRIPTOR_BYTES = 16


def integers(state: State, values: Value) -> tuple[Expr, ...]:
    tensors = [casts.to_tensor(each) for each in (values if isinstance(values, tuple) else (values,))]
    if any(each.shape or not each.dtype.is_integer for each in tensors):
        raise Unsupported
    return tuple(casts.observed(state, each) for each in tensors)


def window(state: State, base: Value, shape: Value, strides: Value, block_shape: Value) -> Window:
    block, sizes, steps = shapes.as_shape(state, block_shape), integers(state, shape), integers(state, strides)
    if not isinstance(base, Pointer) or base.shape != () or not 0 < len(block) == len(sizes) == len(steps):
        raise Unsupported
    return Window(base, sizes, steps, block)


def make_block_ptr(
    state: State, base: Value, shape: Value, strides: Value, offsets: Value, block_shape: Value, order: Value
) -> Window:
    return replace(window(state, base, shape, strides, block_shape), offsets=integers(state, offsets))


def make_descriptor(
    state: State, base: Value, shape: Value, strides: Value, block_shape: Value, padding_option: Value = "zero"
) -> Window:
    made = window(state, base, shape, strides, block_shape)
    if isinstance(strides, tuple) and isinstance(strides[-1], int) and strides[-1] != 1:
        state.refuse(f"a descriptor's last stride must be 1, not {strides[-1]}")
    if made.base.dtype is not ANY:
        _require_wide_block(state, made.block, made.base.dtype.size)
    state.record.descriptors.append((state.site, made, state.flow))
    return made


def _require_wide_block(state: State, block: Shape, element_bytes: int) -> None:
    """A tuner drops a block size that does not compile, so one that is wide enough will do."""
    if state.setting_where(lambda last: last * element_bytes >= _NARROWEST_DESCRIPTOR_BYTES, block[-1]) is not None:
        return
    if (setting := next(state.block_settings(block[-1]), None)) is not None:
        width = Evaluator(setting)(block[-1]) * element_bytes
        complaint = f"a descriptor's block {{}} has {width} bytes in its last dimension, and Triton needs 16"
        shapes.refuse_shapes(state, complaint, [block], setting)


def advance(state: State, base: Value, offsets: Value) -> Window:
    steps = integers(state, offsets)
    if not isinstance(base, Window) or base.offsets is None or len(steps) != len(base.offsets):
        raise Unsupported
    return replace(base, offsets=tuple(map(build.add, base.offsets, steps)))


def block_lanes(state: State, pointer: Window, boundary_check: Value) -> tuple[Pointer, Tile]:
    checked = boundary_check if isinstance(boundary_check, tuple) else (boundary_check,)
    if pointer.offsets is None or not all(axis is None or isinstance(axis, int) for axis in checked):
        raise Unsupported
    return _lanes(state, pointer, pointer.offsets, checked)


def descriptor_lanes(state: State, descriptor: Value, offsets: Value) -> tuple[Pointer, Tile]:
    if not isinstance(descriptor, Window):
        raise Unsupported
    return _lanes(state, descriptor, integers(state, offsets), tuple(range(len(descriptor.block))))


def row_lanes(state: State, descriptor: Value, rows: Value, column: Value) -> tuple[Pointer, Tile]:
    """Of a gather or a scatter: one row of the block at each of `rows`."""
    picked = casts.to_tensor(rows)
    if not isinstance(descriptor, Window) or len(picked.shape) != 1 or not picked.dtype.is_integer:
        raise Unsupported
    picked = shapes.reshape(state, picked, (*picked.shape, 1))
    pointer, mask = _lanes(state, descriptor, (casts.observed(state, picked), *integers(state, column)), (0, 1))
    shape = (picked.shape[0], descriptor.block[1])
    return shapes.with_shape(pointer, shape), shapes.with_shape(mask, shape)


def _lanes(state: State, view: Window, offsets: tuple[Expr, ...], checked: tuple[Value, ...]) -> tuple[Pointer, Tile]:
    """A window's own arithmetic is 64 bits wide."""
    if len(offsets) != len(view.block):
        raise Unsupported
    total = view.base.offset
    mask: Expr = 1
    for axis, lane in enumerate(state.lanes(view.block)):
        index = build.add(offsets[axis], lane)
        total = build.add(total, build.mul(index, view.strides[axis]))
        if axis in checked:
            mask = build.both(mask, build.both(build.le(0, index), build.lt(index, view.sizes[axis])))
    return replace(view.base, shape=view.block, offset=total), Tile(BOOL, view.block, mask)
