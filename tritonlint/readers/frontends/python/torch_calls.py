"""What the torch functions and tensor methods that wrappers use do to the graph. A new one is one table entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from tritonlint.core.aten import calls, table
from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.dtypes import BY_TORCH_NAME, DType
from tritonlint.core.graph.events import AssertLayout, View
from tritonlint.core.graph.memory import Device, Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import compute
from tritonlint.places import Site
from tritonlint.readers.frontends.python.values import Imported, Launcher, Measured, Value, as_layout, as_sizes

_KEEP_CONTIGUOUS = ("aten.to", "aten.clone", "aten.sum", "aten.prod", "aten.amax", "aten.amin")


class Where(NamedTuple):
    builder: Builder
    site: Site


def _dtype(value: Value) -> DType | None:
    return BY_TORCH_NAME.get(value.path.rpartition(".")[2]) if isinstance(value, Imported) else None


def operand(value: Value, depth: int = 2) -> object:
    """As an event holds it."""
    if isinstance(value, Imported):
        return _dtype(value) or value.path
    if isinstance(value, list | tuple) and depth:
        return [operand(each, depth - 1) for each in value]
    return value if isinstance(value, Tensor | str | Device | None) or sizes.is_size(value) else Tensor()


def _named_device(value: Value) -> Device | None:
    if not isinstance(value, str):
        return value if isinstance(value, Device) else None
    kind, _, index = value.partition(":")
    return Device(kind, int(index) if index.isdecimal() and len(index) < 6 else None)


def _device(at: Where, value: Value) -> Device | None:
    device, guard = _named_device(value), at.builder.scope.guard
    return guard.device if device and device.index is None and guard and guard.device.type == device.type else device


def _empty_strided(
    at: Where, size: Value, stride: Value, dtype: Value = None, device: Value = None, **options: Value
) -> Tensor:
    layout, device = as_layout(size, stride), "pinned" if options.get("pin_memory") is True else device
    return at.builder.allocate(at.site, *layout, _dtype(dtype), _device(at, device)) if layout else Tensor()


def _empty(at: Where, size: Value, **options: Value) -> Tensor:
    return _empty_strided(at, size, sizes.contiguous_strides(as_sizes(size) or ()), **options)


def _zeros(at: Where, size: Value, **options: Value) -> Value:
    tensor = _empty(at, size, **options)
    return calls.add_call(at.builder, at.site, "aten.zero_", table.resolve("aten.zero_", [tensor], {}), tensor)


def _empty_on(device: str) -> Callable[..., Tensor]:
    return lambda at, size, stride, dtype, *_, **__: _empty_strided(at, size, stride, dtype, device)


def _example(at: Where, size: Value, stride: Value, dtype: Value = None, device: Value = None, **_: Value) -> Tensor:
    if not (layout := as_layout(size, stride)):
        return Tensor()
    storage = Storage(at.site, False, sizes.reach(*layout), _dtype(dtype), _device(at, device), from_example=True)
    return Tensor(storage, *layout, 0, storage.unit)


def _as_strided(at: Where, base: Value, size: Value, stride: Value, offset: Value = None) -> Tensor:
    if not isinstance(base, Tensor) or not (layout := as_layout(size, stride)):
        return Tensor()
    return at.builder.view(at.site, base, *layout, base.offset if offset is None else compute("add", offset, 0))


def _reinterpret(at: Where, base: Value, size: Value, stride: Value, offset: Value = 0) -> Tensor:
    if not isinstance(base, Tensor) or not (layout := as_layout(size, stride)):
        return Tensor()
    return at.builder.view(at.site, base, *layout, compute("add", base.offset, offset))


def _from_pool(at: Where, pool: Value, offset: Value, dtype: Value, size: Value, stride: Value) -> Tensor:
    element, layout = _dtype(dtype), as_layout(size, stride)
    if not isinstance(pool, Tensor) or not element or not layout:
        return Tensor()
    return at.builder.from_pool(at.site, pool, *layout, compute("floordiv", offset, element.size), element)


def _view(at: Where, base: Value, *given: Value) -> Tensor:
    if not isinstance(base, Tensor) or not given:
        return Tensor()
    if element := _dtype(given[0]):
        if base.dtype is None:
            at.builder.add(View, at.site, base, apart := Tensor(Storage(unit=element), dtype=element))
            return apart
        offset = base.offset and compute("floordiv", compute("mul", base.offset, base.dtype.size), element.size)
        retyped = replace(base, offset=offset, dtype=element)
        return retyped if element.size == base.dtype.size else replace(retyped, shape=(), strides=None)
    shape = as_sizes(given[0] if isinstance(given[0], tuple | list) else given) or ()
    if None in shape or -1 in shape:
        return replace(base, shape=(), strides=None) if base.shape is not None else Tensor()
    if base.shape is None:
        return _result(at, shape, None, base)
    is_contiguous = base.strides == sizes.contiguous_strides(base.shape)
    return replace(base, shape=shape, strides=sizes.contiguous_strides(shape) if is_contiguous else None)


def sliced(at: Where, base: Tensor, key: slice) -> Tensor | None:
    """A stretch of a workspace."""
    length = base.shape[0] if base.shape and base.strides == (1,) else None
    if not isinstance(length, int) or key.step is not None:
        return None
    kept = range(length)[key]
    return at.builder.view(at.site, base, (len(kept),), (1,), compute("add", base.offset, kept.start))


def _result(at: Where, shape: Sizes, dtype: DType | None, *viewed: Tensor) -> Tensor:
    result = Tensor(Storage(unit=dtype), dtype=dtype)
    at.builder.declare(at.site, result, shape, sizes.contiguous_strides(shape))
    at.builder.may_alias(result, viewed)
    return result


def result_of_method(at: Where, bound: table.BoundCall) -> Tensor:
    """Wrappers finish a mix-order reduction with `.sum(dim=0).to(dtype)`, and assert nothing of these results."""
    base, operator = bound.arguments.get("self"), table.operator_of(bound.row_name)
    if operator not in _KEEP_CONTIGUOUS or not isinstance(base, Tensor) or bound.arguments.get("memory_format"):
        return Tensor()
    if base.shape is None or base.strides != sizes.contiguous_strides(base.shape):
        return Tensor()
    row = table.ROWS["aten.clone.default" if bound.row_name == "aten.to.dtype" else bound.row_name]
    known = calls.result_of(row, bound.arguments, 0)
    return _result(at, tuple(known.shape), known.dtype) if known else Tensor()


def _assert_layout(at: Where, tensor: Value, size: Value, stride: Value, *rest: Value) -> None:
    if isinstance(tensor, Tensor):
        dtype = _dtype(rest[0]) if rest else None
        if dtype and tensor.dtype is None:
            tensor.dtype = tensor.storage.unit = dtype
        if layout := as_layout(size, stride):
            at.builder.add(AssertLayout, at.site, replace(tensor), tensor, *layout, dtype)
            at.builder.declare(at.site, tensor, *layout)


def _assert_layouts(at: Where, tensors: Value, shapes: Value, strides: Value, *_: Value) -> None:
    columns = [each for each in (tensors, shapes, strides) if isinstance(each, list | tuple)]
    if len(columns) == 3 and len(set(map(len, columns))) == 1:
        for each in zip(*columns, strict=True):
            _assert_layout(at, *each)


def _measured(tensor: Tensor, values: Sizes | None, dim: Value) -> Value:
    if values and tensor.storage.from_example:
        values = tuple(Measured(each) if type(each) is int else each for each in values)
    if values and dim is None:
        return values
    return values[dim] if values and isinstance(dim, int) and -len(values) <= dim < len(values) else Tensor()


def _descriptor(at: Where, base: Value, shape: Value, strides: Value, block_shape: Value, **_: Value) -> Tensor:
    outer, inner = as_layout(shape, strides), as_layout(shape, block_shape)
    if not isinstance(base, Tensor) or not outer or not inner or None in (*outer[0], *outer[1], *inner[1]):
        return Tensor()
    return replace(base, descriptor=(*outer, inner[1]))


def _tma_descriptor(at: Where, base: Value, *given: Value) -> Tensor:
    """Triton's first form takes the sizes, the block's sizes and the element's width."""
    shape, block = as_sizes(given[: len(given) // 2]) or (), given[len(given) // 2 : -1]
    fits = isinstance(base, Tensor) and base.dtype and given and given[-1] == base.dtype.size
    return _descriptor(at, base, shape, sizes.contiguous_strides(shape), block) if fits else Tensor()


def _multi_kernel(at: Where, name: Value, kernels: Value, *_: Value, arg_index: Value = None, **__: Value) -> Launcher:
    listed = list(kernels.values()) if isinstance(kernels, dict) else kernels if isinstance(kernels, list) else []
    known = tuple(each.kernels[0] for each in listed if isinstance(each, Launcher) and len(each.kernels) == 1)
    return Launcher(
        str(name), known if len(known) == len(listed) else (), arg_index if isinstance(arg_index, dict) else None
    )


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "empty_strided": _empty_strided,
    "empty": _empty,
    "zeros": _zeros,
    **{f"empty_strided_{device}": _empty_on(device) for device in ("cuda", "cpu", "xpu", "mtia")},
    "empty_strided_cpu_pinned": _empty_on("pinned"),
    "tracked_empty_strided": _empty_strided,
    "empty_strided_p2p": lambda at, size, stride, dtype, device, *_, **__: _empty_strided(
        at, size, stride, dtype, device
    ),
    "rand_strided": _example,
    "reinterpret_tensor": _reinterpret,
    "as_strided": _as_strided,
    "alloc_from_pool": _from_pool,
    **dict.fromkeys(("assert_size_stride", "assert_tensor_metadata"), _assert_layout),
    "assert_size_stride_grouped": _assert_layouts,
    **dict.fromkeys(("copy_if_misaligned", "copy_misaligned"), lambda at, tensor, *_: tensor),
    "c_void_p": lambda at, address: address,
    **dict.fromkeys(("multi_kernel", "size_hint_multi_kernel"), _multi_kernel),
    **dict.fromkeys(("create_1d_tma_descriptor", "create_2d_tma_descriptor"), _tma_descriptor),
    "TensorDescriptor": _descriptor,
    "from_tensor": lambda at, base, block: _descriptor(
        at, base, getattr(base, "shape", 0), getattr(base, "strides", 0), block
    ),
    "device": lambda at, type, index=None: Device(type, index) if isinstance(index, int) else _named_device(type),
    "slice": lambda at, *ends: slice(*ends) if all(end is None or isinstance(end, int) for end in ends) else None,
    "len": lambda at, items: len(items) if isinstance(items, list | tuple) else Tensor(),
    "tuple": lambda at, items: tuple(items) if isinstance(items, list | tuple) else Tensor(),
    "list": lambda at, items: list(items) if isinstance(items, list | tuple) else Tensor(),
}
# Methods that move no data.
VIEWS: dict[str, Callable[..., Value]] = {
    "size": lambda at, tensor, dim=None: _measured(tensor, tensor.shape, dim),
    "stride": lambda at, tensor, dim=None: _measured(tensor, tensor.strides, dim),
    "element_size": lambda at, tensor: tensor.dtype.size if tensor.dtype else Tensor(),
    "data_ptr": lambda at, tensor: tensor,
    "as_strided": _as_strided,
    "view": _view,
    **dict.fromkeys(("numel", "dim", "storage_offset", "untyped_storage", "storage"), lambda at, tensor: Tensor()),
}
