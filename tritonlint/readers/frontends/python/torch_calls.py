"""Models the functions of Inductor's runtime, and the tensor methods that move no data.

Each model takes the call's `Place` and then its arguments, and a new one is one entry in `FUNCTIONS` or `METHODS`.
Operators are not here, but in `core/aten`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tritonlint import limits
from tritonlint.core.aten import calls, table
from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import LARGEST_SIZE, Builder
from tritonlint.core.graph.dtypes import BY_TORCH_NAME, DType
from tritonlint.core.graph.events import View
from tritonlint.core.graph.formulas import Formula
from tritonlint.core.graph.memory import Device, Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import compute
from tritonlint.readers.frontends.python.values import Imported, Launcher, Measured, Queue, Value, as_layout, as_sizes
from tritonlint.readers.frontends.wrapper import tensors
from tritonlint.readers.frontends.wrapper.tensors import Place

_KEEP_CONTIGUOUS = ("aten.to", "aten.clone", "aten.sum", "aten.prod", "aten.amax", "aten.amin")


def new_symbol(builder: Builder, name: str, given: Value, is_length: bool) -> Formula:
    """Makes the symbol for a name, with `given` as its example. A size from data, such as `u0`, has none."""
    example = int(given) if type(given) in (int, Measured) and isinstance(given, int) and name[0] != "u" else None
    is_natural = is_length or (name[0] == "s" if example is None else example >= 0)
    return builder.symbol(name, example, 0 if is_natural else -LARGEST_SIZE - 1)


def _dtype(value: Value) -> DType | None:
    return BY_TORCH_NAME.get(value.path.rpartition(".")[2]) if isinstance(value, Imported) else None


def operand(value: Value, depth: int = 2) -> object:
    """Brings an operator's argument to the form that an event holds. Anything else becomes an unknown tensor."""
    if isinstance(value, Imported):
        return _dtype(value) or value.path
    if isinstance(value, Queue):
        return value.key
    if isinstance(value, list | tuple) and depth:
        return [operand(item, depth - 1) for item in value]
    return value if table.is_operand(value) else Tensor()


def named_device(value: Value) -> Device | None:
    if not isinstance(value, str):
        return value if isinstance(value, Device) else None
    kind, _, index = value.partition(":")
    return Device(kind, int(index) if index.isdecimal() and len(index) < 6 else None)


def _device(place: Place, value: Value) -> Device | None:
    """Up to torch 2.2 an allocation names no index, and the device guard decides it."""
    device, guard = named_device(value), place.builder.scope.guard
    return guard.device if device and device.index is None and guard and guard.device.type == device.type else device


def _empty_strided(
    place: Place, size: Value, stride: Value, dtype: Value = None, device: Value = None, **options: Value
) -> Tensor:
    layout = as_layout(size, stride)
    if options.get("pin_memory") is True:
        device = "pinned"
    return place.builder.allocate(place.site, *layout, _dtype(dtype), _device(place, device)) if layout else Tensor()


def _empty(place: Place, size: Value, **options: Value) -> Tensor:
    strides = sizes.contiguous_strides(as_sizes(size) or ())
    dtype, device, is_pinned = (options.get(name) for name in ("dtype", "device", "pin_memory"))
    return _empty_strided(place, size, strides, dtype, device, pin_memory=is_pinned)


def _zeros(place: Place, size: Value, **options: Value) -> Value:
    return tensors.call_on(place, "aten.zero_", _empty(place, size, **options))


def _empty_on(device: str) -> Callable[..., Tensor]:
    return lambda place, size, stride, dtype, *_, **__: _empty_strided(place, size, stride, dtype, device)


def _example(place: Place, size: Value, stride: Value, dtype: Value = None, device: Value = None, **_: Value) -> Tensor:
    if not (layout := as_layout(size, stride)):
        return Tensor()
    storage = Storage(place.site, False, sizes.reach(*layout), _dtype(dtype), _device(place, device), from_example=True)
    return Tensor(storage, *layout, 0, storage.unit)


def _as_strided(place: Place, base: Value, size: Value, stride: Value, offset: Value = None) -> Tensor:
    """Its offset counts from the start of the storage, unlike that of `reinterpret_tensor`."""
    if not isinstance(base, Tensor) or not (layout := as_layout(size, stride)):
        return Tensor()
    return place.builder.view(place.site, base, *layout, base.offset if offset is None else compute("add", offset, 0))


def _reinterpret(place: Place, base: Value, size: Value, stride: Value, offset: Value = 0) -> Tensor:
    if not isinstance(base, Tensor) or not (layout := as_layout(size, stride)):
        return Tensor()
    return tensors.reinterpreted(place, base, layout, offset)


def _from_pool(place: Place, pool: Value, offset: Value, dtype: Value, size: Value, stride: Value) -> Tensor:
    element, layout = _dtype(dtype), as_layout(size, stride)
    if not isinstance(pool, Tensor) or not element or not layout:
        return Tensor()
    return tensors.from_pool(place, pool, offset, element, layout)


def _view(place: Place, base: Value, *given: Value) -> Tensor:
    if not isinstance(base, Tensor) or not given:
        return Tensor()
    if element := _dtype(given[0]):
        return tensors.retyped(place, base, element)
    asked = as_sizes(given[0] if isinstance(given[0], tuple | list) else given) or ()
    view = _reshaped(place, base, asked)
    place.builder.add(View, place.site, base, view, asked=asked)
    return view


def _reshaped(place: Place, base: Tensor, asked: Sizes) -> Tensor:
    count = None if base.known_shape is None else sizes.product(base.known_shape)
    inferred = compute("floordiv", count, sizes.product([size for size in asked if size != -1]))
    shape = tuple(inferred if size == -1 else size for size in asked)
    if None in shape:
        return replace(base, shape=(), strides=None) if base.shape is not None else Tensor()
    if base.shape is None:
        return _result(place, shape, None, base)
    is_contiguous = base.strides == sizes.contiguous_strides(base.shape)
    return replace(base, shape=shape, strides=sizes.contiguous_strides(shape) if is_contiguous else None)


def sliced(place: Place, base: Tensor, key: slice) -> Tensor | None:
    """Models `workspace[a:b]`, and returns None for any other slice."""
    length = base.shape[0] if base.shape and base.strides == (1,) else None
    if not isinstance(length, int) or key.step is not None:
        return None
    kept = range(length)[key]
    return place.builder.view(place.site, base, (len(kept),), (1,), compute("add", base.offset, kept.start))


def _result(place: Place, shape: Sizes, dtype: DType | None, *viewed: Tensor) -> Tensor:
    """Makes a contiguous tensor with a storage of its own, which may really be that of one of `viewed`."""
    result = Tensor(Storage(unit=dtype), dtype=dtype)
    place.builder.declare(place.site, result, shape, sizes.contiguous_strides(shape))
    place.builder.may_alias(result, viewed)
    return result


def result_of_method(place: Place, bound: table.BoundCall) -> Tensor:
    """Wrappers finish a mix-order reduction with `.sum(dim=0).to(dtype)`, and assert nothing of these results."""
    base, operator = bound.arguments.get("self"), table.operator_of(bound.row_name)
    if operator not in _KEEP_CONTIGUOUS or not isinstance(base, Tensor) or bound.arguments.get("memory_format"):
        return Tensor()
    if base.shape is None or base.strides != sizes.contiguous_strides(base.shape):
        return Tensor()
    row = table.ROWS["aten.clone.default" if bound.row_name == "aten.to.dtype" else bound.row_name]
    known = calls.result_of(row, bound.arguments, 0)
    return _result(place, tuple(known.shape), known.dtype) if known else Tensor()


def _assert_layout(place: Place, tensor: Value, size: Value, stride: Value, *rest: Value) -> None:
    if isinstance(tensor, Tensor):
        tensors.assert_layout(place, tensor, as_layout(size, stride), _dtype(rest[0]) if rest else None)


def _assert_layouts(place: Place, listed: Value, shapes: Value, strides: Value, *_: Value) -> None:
    columns = [column for column in (listed, shapes, strides) if isinstance(column, list | tuple)]
    if len(columns) == 3 and len(set(map(len, columns))) == 1:
        for row in zip(*columns, strict=True):
            _assert_layout(place, *row)


def _measured(tensor: Tensor, values: Sizes | None, dim: Value) -> Value:
    """Models `size()` and `stride()`."""
    if values and tensor.storage.from_example:
        values = tuple(Measured(size) if type(size) is int else size for size in values)
    if values and dim is None:
        return values
    return values[dim] if values and isinstance(dim, int) and -len(values) <= dim < len(values) else Tensor()


def _descriptor(place: Place, base: Value, shape: Value, strides: Value, block_shape: Value, **_: Value) -> Tensor:
    outer, inner = as_layout(shape, strides), as_layout(shape, block_shape)
    if not isinstance(base, Tensor) or not outer or not inner or None in (*outer[0], *outer[1], *inner[1]):
        return Tensor()
    return replace(base, descriptor=(*outer, inner[1]))


def _tma_descriptor(place: Place, base: Value, *given: Value) -> Tensor:
    """Triton's first form takes the sizes, the block's sizes and the element's width."""
    shape, block = as_sizes(given[: len(given) // 2]) or (), given[len(given) // 2 : -1]
    fits = isinstance(base, Tensor) and base.dtype and given and given[-1] == base.dtype.size
    return _descriptor(place, base, shape, sizes.contiguous_strides(shape), block) if fits else Tensor()


def _multi_kernel(
    place: Place, name: Value, kernels: Value, *_: Value, arg_index: Value = None, **__: Value
) -> Launcher:
    if isinstance(kernels, dict):
        kernels = list(kernels.values())
    listed = kernels if isinstance(kernels, list) else []
    known = tuple(one.kernels[0] for one in listed if isinstance(one, Launcher) and len(one.kernels) == 1)
    return Launcher(
        str(name), known if len(known) == len(listed) else (), arg_index if isinstance(arg_index, dict) else None
    )


def _range(place: Place, *bounds: Value) -> Value:
    """A short range is a list, so that a comprehension over it has a known length."""
    if len(bounds) == 1 and type(bounds[0]) is int and bounds[0] <= limits.UNROLLED_ITERATIONS:
        return list[Value](range(bounds[0]))
    return Tensor()


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "empty_strided": _empty_strided,
    "empty": _empty,
    "zeros": _zeros,
    **{f"empty_strided_{device}": _empty_on(device) for device in ("cuda", "cpu", "xpu", "mtia")},
    "empty_strided_cpu_pinned": _empty_on("pinned"),
    "tracked_empty_strided": _empty_strided,
    "empty_strided_p2p": lambda place, size, stride, dtype, device, *_, **__: _empty_strided(
        place, size, stride, dtype, device
    ),
    "rand_strided": _example,
    "reinterpret_tensor": _reinterpret,
    "as_strided": _as_strided,
    "alloc_from_pool": _from_pool,
    **dict.fromkeys(("assert_size_stride", "assert_tensor_metadata"), _assert_layout),
    "assert_size_stride_grouped": _assert_layouts,
    **dict.fromkeys(("copy_if_misaligned", "copy_misaligned"), lambda place, tensor, *_: tensor),
    "c_void_p": lambda place, address: address,
    **dict.fromkeys(("multi_kernel", "size_hint_multi_kernel"), _multi_kernel),
    **dict.fromkeys(("create_1d_tma_descriptor", "create_2d_tma_descriptor"), _tma_descriptor),
    "TensorDescriptor": _descriptor,
    "from_tensor": lambda place, base, block: _descriptor(
        place, base, getattr(base, "shape", 0), getattr(base, "strides", 0), block
    ),
    "device": lambda place, type, index=None: Device(type, index) if isinstance(index, int) else named_device(type),
    "slice": lambda place, *ends: slice(*ends) if all(end is None or isinstance(end, int) for end in ends) else None,
    "range": _range,
    "len": lambda place, items: len(items) if isinstance(items, list | tuple) else Tensor(),
    "tuple": lambda place, items: tuple(items) if isinstance(items, list | tuple) else Tensor(),
    "list": lambda place, items: list(items) if isinstance(items, list | tuple) else Tensor(),
}
METHODS: dict[str, Callable[..., Value]] = {
    "size": lambda place, tensor, dim=None: _measured(tensor, tensor.shape, dim),
    "stride": lambda place, tensor, dim=None: _measured(tensor, tensor.strides, dim),
    "element_size": lambda place, tensor: tensor.dtype.size if tensor.dtype else Tensor(),
    "data_ptr": lambda place, tensor: tensor,
    "as_strided": _as_strided,
    "view": _view,
    **dict.fromkeys(("numel", "dim", "storage_offset", "untyped_storage", "storage"), lambda place, tensor: Tensor()),
}
