"""`x.shape`, `p.dtype.element_ty` and their like."""

from __future__ import annotations

from tritonlint.analysis.symbolic import layout, shapes
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import (
    UNKNOWN,
    BlockType,
    Pointer,
    PointerType,
    Tile,
    Value,
    Window,
    is_constexpr_number,
)
from tritonlint.core.graph.dtypes import ANY, DType


def attribute(state: State, base: Value, name: str) -> Value:
    if isinstance(base, (Tile, Pointer)):
        return _of_block(state, base, name)
    if isinstance(base, Window):
        return _of_window(base, name)
    if isinstance(base, BlockType):
        return {"element_ty": base.element, "scalar": base.element, "shape": base.shape}.get(name, UNKNOWN)
    if isinstance(base, PointerType):
        return base.element if name == "element_ty" else base if name == "scalar" else UNKNOWN
    if isinstance(base, DType) and base is not ANY:
        widths = {"primitive_bitwidth": base.bits, "int_bitwidth": base.bits, "itemsize": base.bits // 8}
        return base if name in ("scalar", "value") else widths.get(name, UNKNOWN)
    return base if name == "value" and (is_constexpr_number(base) or isinstance(base, str)) else UNKNOWN


def _of_block(state: State, block: Tile | Pointer, name: str) -> Value:
    if name in ("dtype", "type"):
        dtype = block.dtype if isinstance(block, Tile) else PointerType(block.dtype)
        return dtype if name == "dtype" or block.shape == () else BlockType(dtype, shapes.shape_of(block))
    if name == "shape":
        return shapes.shape_of(block)
    if name == "numel":
        return layout.count_of(block)
    return layout.permute(state, block) if name == "T" else UNKNOWN


def _of_window(window: Window, name: str) -> Value:
    element = window.base.dtype
    if window.offsets is not None:
        # Kernels ask a block pointer's type only for what to cast a value to.
        return PointerType(element) if name in ("dtype", "type") else UNKNOWN
    known: dict[str, Value] = {
        "dtype": element,
        "block_shape": window.block,
        "block_type": BlockType(element, window.block),
    }
    return known.get(name, UNKNOWN)
