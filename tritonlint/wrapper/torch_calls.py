"""What the torch functions and tensor methods that wrappers use do to sizes. A new one is one table entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..syntax.outline import Site
from . import sizes
from .dtypes import BY_TORCH_NAME, DType
from .sizes import compute
from .values import Device, Guard, Kernel, MultiKernel, Named, Storage, Stream, Tensor, is_layout


@dataclass(frozen=True)
class Where:
    """The call's place, and the device guard around it."""

    site: Site
    guard: Guard | None


def _dtype(value: Any) -> DType | None:
    return BY_TORCH_NAME.get(value.path.rpartition(".")[2]) if isinstance(value, Named) else None


def _device(value: Any, guard: Guard | None) -> Device | None:
    if isinstance(value, str):
        kind, _, index = value.partition(":")
        value = Device(kind, int(index) if index.isdecimal() and len(index) < 6 else None)
    if not isinstance(value, Device):
        return None
    return guard.device if value.index is None and guard and guard.device.type == value.type else value


def _empty_strided(at: Where, size: Any, stride: Any, dtype: Any = None, device: Any = None, **_: Any) -> Tensor:
    if not is_layout(size, stride):
        return Tensor()
    storage = Storage(at.site, True, sizes.reach(size, stride), _dtype(dtype), _device(device, at.guard))
    return Tensor(storage, tuple(size), tuple(stride), 0, storage.unit)


def _empty(at: Where, size: Any, **options: Any) -> Tensor:
    return _empty_strided(at, size, sizes.contiguous_strides(size), **options) if is_layout(size, size) else Tensor()


def _empty_on(device: str) -> Callable[..., Tensor]:
    return lambda at, size, stride, dtype, *_, **__: _empty_strided(at, size, stride, dtype, device)


def _example(at: Where, size: Any, stride: Any, **options: Any) -> Tensor:
    tensor = _empty_strided(at, size, stride, **options)
    tensor.storage.allocated, tensor.storage.from_example = False, True
    return tensor


def _view(base: Any, size: Any, stride: Any, offset: Any) -> Tensor:
    if not isinstance(base, Tensor) or not is_layout(size, stride):
        return Tensor()
    storage = base.storage
    if not storage.allocated and base.dtype is storage.unit:
        spare = compute("sub", storage.extent, compute("add", offset, sizes.reach(size, stride)))
        storage.stretched |= isinstance(spare, int) and spare < 0
    return Tensor(storage, tuple(size), tuple(stride), offset, base.dtype)


def _reinterpret(at: Where, base: Any, size: Any, stride: Any, offset: Any = 0) -> Tensor:
    return _view(base, size, stride, compute("add", getattr(base, "offset", None), offset))


def _as_strided(at: Where, base: Any, size: Any, stride: Any, offset: Any = None) -> Tensor:
    return _view(base, size, stride, getattr(base, "offset", None) if offset is None else offset)


def _from_pool(at: Where, pool: Any, offset: Any, dtype: Any, size: Any, stride: Any) -> Tensor:
    element = _dtype(dtype)
    if not isinstance(pool, Tensor) or not element or not is_layout(size, stride):
        return Tensor()
    return Tensor(pool.storage, tuple(size), tuple(stride), compute("floordiv", offset, element.size), element)


def _view_method(at: Where, base: Any, *shape: Any) -> Tensor:
    if not isinstance(base, Tensor) or not shape:
        return Tensor()
    if element := _dtype(shape[0]):
        if base.dtype is None:
            return Tensor(Storage(unit=element), dtype=element)
        offset = (
            compute("floordiv", compute("mul", base.offset, base.dtype.size), element.size)
            if base.offset
            else base.offset
        )
        same = element.size == base.dtype.size
        return Tensor(base.storage, base.shape if same else (), base.strides if same else (), offset, element)
    shape = tuple(shape[0]) if isinstance(shape[0], tuple | list) else shape
    if not all(map(sizes.is_size, shape)) or -1 in shape:
        return replace(base, shape=(), strides=()) if base.shape is not None else Tensor()
    if base.shape is not None:
        return replace(base, shape=shape, strides=())
    return _result(at, shape, None)


def _result(at: Where, shape: tuple[Any, ...], dtype: DType | None) -> Tensor:
    result = Tensor(Storage(unit=dtype), dtype=dtype)
    result.declare(shape, sizes.contiguous_strides(shape), at.site)
    return result


def _reduce_rows(at: Where, base: Tensor, dim: Any = None) -> Tensor:
    """The last step of a mix-order reduction."""
    return _result(at, base.shape[1:], None) if dim == 0 and base.shape else Tensor()


def _converted(at: Where, base: Tensor, dtype: Any) -> Tensor:
    dense = base.shape and base.strides == sizes.contiguous_strides(base.shape)
    return _result(at, base.shape, _dtype(dtype)) if dense and base.shape else Tensor()


def _assert_layout(at: Where, tensor: Any, size: Any, stride: Any, *rest: Any) -> None:
    if isinstance(tensor, Tensor):
        if rest and tensor.dtype is None and (dtype := _dtype(rest[0])):
            tensor.dtype = tensor.storage.unit = dtype
        tensor.declare(size, stride, at.site)


def _assert_layouts(at: Where, tensors: Any, shapes: Any, strides: Any, *_: Any) -> None:
    if is_layout(tensors, shapes) and is_layout(tensors, strides):
        for each in zip(tensors, shapes, strides, strict=True):
            _assert_layout(at, *each)


def _measure(field: str) -> Callable[..., Any]:
    def method(at: Where, tensor: Tensor, dim: Any = None) -> Any:
        values = getattr(tensor, field)
        if not values:
            return Tensor()
        return values if dim is None else values[dim] if dim in range(-len(values), len(values)) else None

    return method


def _descriptor(at: Where, base: Any, shape: Any, strides: Any, block_shape: Any, **_: Any) -> Tensor:
    parts = (shape, strides, block_shape)
    if isinstance(base, Tensor) and all(is_layout(shape, part) and all(map(sizes.is_size, part)) for part in parts):
        return replace(base, descriptor=tuple(map(tuple, parts)))
    return Tensor()


def _multi_kernel(at: Where, name: Any, kernels: Any, *_: Any, arg_index: Any = None, **__: Any) -> Any:
    if not isinstance(kernels, list) or not all(isinstance(kernel, Kernel) for kernel in kernels):
        return Tensor()
    return MultiKernel(tuple(kernels), arg_index if isinstance(arg_index, dict) else None)


def _same(at: Where, tensor: Any, *_: Any, **__: Any) -> Any:
    return tensor


def _stream(at: Where, index: Any = None) -> Stream:
    return Stream(index if isinstance(index, int) else None, at.site)


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "empty_strided": _empty_strided,
    "empty": _empty,
    "zeros": _empty,
    **{f"empty_strided_{device}": _empty_on(device) for device in ("cuda", "cpu", "xpu", "mtia")},
    "empty_strided_cpu_pinned": _empty_on("pinned"),
    "empty_strided_p2p": _empty_on("cuda"),
    "rand_strided": _example,
    "reinterpret_tensor": _reinterpret,
    "as_strided": _as_strided,
    "alloc_from_pool": _from_pool,
    "assert_size_stride": _assert_layout,
    "assert_tensor_metadata": _assert_layout,
    "assert_size_stride_grouped": _assert_layouts,
    "copy_if_misaligned": _same,
    "copy_misaligned": _same,
    "get_raw_stream": _stream,
    "get_cuda_stream": _stream,
    "multi_kernel": _multi_kernel,
    "TensorDescriptor": _descriptor,
    "from_tensor": lambda at, base, block: _descriptor(
        at, base, getattr(base, "shape", 0), getattr(base, "strides", 0), block
    ),
    "device": lambda at, type, index=None: Device(type, index) if isinstance(index, int) else _device(type, None),
    "slice": lambda at, *ends: slice(*ends) if all(end is None or isinstance(end, int) for end in ends) else None,
    "list": lambda at, items: list(items) if isinstance(items, list | tuple) else Tensor(),
}
METHODS: dict[str, Callable[..., Any]] = {
    "size": _measure("shape"),
    "stride": _measure("strides"),
    "as_strided": _as_strided,
    "view": _view_method,
    "to": _converted,
    **dict.fromkeys(("sum", "prod", "amax", "amin"), _reduce_rows),
    "copy_": _same,
    "zero_": _same,
    "fill_": _same,
}
# These give a tensor another storage, or its storage another size.
RESIZING = frozenset({"set_", "resize_", "resize_storage_bytes_", "resize_as_"})
