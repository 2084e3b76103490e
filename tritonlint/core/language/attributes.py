"""The attributes of tensors and types, such as `x.shape` and `p.dtype.element_ty`."""

from __future__ import annotations

from tritonlint.core.graph.dtypes import ANY, I32, I64, DType
from tritonlint.core.language import casts, shapes
from tritonlint.core.language.context import Context
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    BlockPointer,
    BlockType,
    Class,
    Instance,
    Pointer,
    PointerType,
    Tensor,
    TensorDescriptor,
    Value,
    is_constexpr_number,
)


def attribute(context: Context, owner: Value, name: str) -> Value:
    if isinstance(owner, (Block, Pointer)):
        return _of_tensor(context, owner, name)
    known: dict[str, Value] = {}
    if isinstance(owner, Instance):
        known = dict(zip(owner.kind.fields, owner, strict=True))
    elif isinstance(owner, Class):
        known = dict(owner.members)
    elif isinstance(owner, TensorDescriptor):
        element, block_shape = owner.base.dtype, owner.block_shape
        known = {"dtype": element, "block_shape": block_shape, "block_type": BlockType(element, block_shape)}
        if name in ("shape", "strides"):  # the hardware holds sizes in 32 bits, and strides in 64
            parts, dtype = (owner.sizes, I32) if name == "shape" else (owner.strides, I64)
            return tuple(casts.cast(context, part, dtype) for part in parts)
    elif isinstance(owner, BlockPointer):
        # Kernels ask a block pointer's type only for what to cast a value to.
        known = dict.fromkeys(("dtype", "type"), PointerType(owner.tensor.base.dtype))
    elif isinstance(owner, BlockType):
        known = {"element_ty": owner.element, "scalar": owner.element, "shape": owner.shape}
    elif isinstance(owner, PointerType):
        known = {"element_ty": owner.element, "scalar": owner}
    elif isinstance(owner, DType) and owner is not ANY:
        widths = {"primitive_bitwidth": owner.bits, "int_bitwidth": owner.bits, "itemsize": owner.bits // 8}
        known = {"scalar": owner, "value": owner, **widths}
    elif is_constexpr_number(owner) or isinstance(owner, str):
        known = {"value": owner}
    return known.get(name, UNKNOWN)


def _of_tensor(context: Context, tensor: Tensor, name: str) -> Value:
    if name in ("dtype", "type"):
        dtype = tensor.dtype if isinstance(tensor, Block) else PointerType(tensor.dtype)
        return dtype if name == "dtype" or tensor.shape == () else BlockType(dtype, shapes.shape_of(tensor))
    if name == "shape":
        return shapes.shape_of(tensor)
    if name == "numel":
        return shapes.count_of(shapes.shape_of(tensor))
    return shapes.permute(context, tensor) if name == "T" else UNKNOWN
