"""The functions of `triton_helpers` that access memory themselves."""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.symbolic import casts, operators, shapes
from tritonlint.analysis.symbolic.memory import load, record_access
from tritonlint.analysis.symbolic.record import GRID_BARRIER
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Pointer, Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Kind


def look_back(
    slots: int, state: State, scratch_base: Value, block_value: Value, index: Value, *_: Value, **__: Value
) -> Value:
    """A split scan's program writes its own slots and reads those of the programs before it."""
    state.barriers += 1
    if not isinstance(scratch_base, Pointer) or not casts.to_tensor(index).dtype.is_integer:
        raise Unsupported
    last = build.add(build.mul(casts.observed(state, casts.to_tensor(index)), slots), slots - 1)
    slot = state.space.variable("slot", Kind.STEP, 0, last)
    record_access(state, "atomic", "exchange", replace(scratch_base, offset=build.add(scratch_base.offset, slot)))
    value = casts.to_tensor(block_value)
    return state.data(value.dtype, value.shape, "unknown")


def grid_barrier(state: State, sem: Value) -> None:
    state.barriers += GRID_BARRIER
    record_access(state, "atomic", "barrier", sem)


def bucketize(state: State, values: Value, boundaries: Value, *rest: Value) -> Tile:
    """A binary search, whose probes data decides."""
    if len(rest) >= 3 and isinstance(rest[0], DType):  # torch 2.5 and earlier
        rest = (rest[2], rest[2], 1, 0, rest[0], rest[1], None, None, None)
    if len(rest) < 9 or not isinstance(dtype := rest[4], DType):
        raise Unsupported
    size, numel, stride, start, _, _, sorter, sorter_stride, sorter_start = rest[:9]
    shape, count = shapes.shape_of(values), casts.observed(state, casts.to_tensor(size))

    def apply(op: str, a: Value, b: Value) -> Value:
        return operators.binary(state, op, a, b)

    def position(name: str) -> Tile:
        anywhere = state.unknown_integer(name, 0, dtype.high, shape)
        return Tile(dtype, shape, build.minimum(anywhere, build.maximum(count, 0)))

    # Before any load, so that the sorter's cannot stand for one that is not modelled.
    row = apply("+", boundaries, start)
    probe: Value = position("where a binary search looks")
    mask = apply("&", apply("<", apply("+", apply("*", probe, stride), start), numel), apply("<", probe, size))
    if sorter is not None and sorter_stride is not None:
        probe = load(state, apply("+", apply("+", sorter, sorter_start), apply("*", sorter_stride, probe)), mask, 0)
    load(state, apply("+", row, apply("*", stride, probe)), mask, 0)
    return position("the result of a binary search")
