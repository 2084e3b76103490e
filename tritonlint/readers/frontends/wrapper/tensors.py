"""The operations on tensors and streams that wrappers of both languages do through torch's runtime."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

import msgspec

from tritonlint.core.aten import calls, table
from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import AssertLayout, Free, HostWait, Signal, Stream, View, Wait
from tritonlint.core.graph.memory import Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.places import Site

Layout = tuple[Sizes, Sizes]  # a shape and its strides


class Place(msgspec.Struct, frozen=True):
    """Where the events of one call go."""

    builder: Builder
    site: Site


def reinterpreted(place: Place, base: Tensor, layout: Layout, offset: object) -> Tensor:
    """Models `reinterpret_tensor`, which adds its offset to the base's and checks no bounds."""
    return place.builder.view(place.site, base, *layout, compute("add", base.offset, offset))


def from_pool(place: Place, pool: Tensor, byte_offset: object, dtype: DType, layout: Layout) -> Tensor:
    return place.builder.from_pool(place.site, pool, *layout, compute("floordiv", byte_offset, dtype.size), dtype)


def retyped(place: Place, base: Tensor, dtype: DType) -> Tensor:
    """Models `view(dtype)`."""
    view = _with_type(place, base, dtype)
    place.builder.add(View, place.site, base, view, asked=dtype)
    return view


def _with_type(place: Place, base: Tensor, dtype: DType) -> Tensor:
    """If the element size changes, so does the length of the last axis."""
    if base.dtype is None:  # its offset and extent cannot be converted, so the view gets a storage of its own
        view = Tensor(Storage(unit=dtype), dtype=dtype)
        place.builder.may_alias(view, [base])
        return view
    offset = base.offset and compute("floordiv", compute("mul", base.offset, base.dtype.size), dtype.size)
    view = replace(base, offset=offset, dtype=dtype)
    if dtype.size == base.dtype.size:
        return view
    if not base.shape or not base.strides or base.strides[-1] != 1:
        return replace(view, shape=(), strides=None)
    old_size = base.dtype.size

    def scaled(count: Size) -> Size:
        if old_size > dtype.size:
            return compute("mul", count, old_size // dtype.size)
        return compute("floordiv", count, dtype.size // old_size)

    shape, strides = (*base.shape[:-1], scaled(base.shape[-1])), (*map(scaled, base.strides[:-1]), 1)
    return replace(view, shape=shape, strides=strides)


def assert_layout(place: Place, tensor: Tensor, layout: Layout | None, dtype: DType | None) -> None:
    """Models `assert_size_stride`. From here on the tensor is known to have that layout and type."""
    if dtype and tensor.dtype is None:
        tensor.dtype = tensor.storage.unit = dtype
    if layout:
        place.builder.add(AssertLayout, place.site, replace(tensor), tensor, *layout, dtype)
        place.builder.declare(place.site, tensor, *layout)


def call_on(place: Place, operator: str, tensor: Tensor) -> Tensor:
    """Adds a call of an operator that takes just one tensor."""
    return calls.add_call(place.builder, place.site, operator, table.resolve(operator, [tensor], {}), Tensor())


def drop_references(place: Place, tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        place.builder.add(Free, place.site, tensor)


def on_stream(place: Place, stream: Stream, kind: type[Signal | Wait], token: Hashable) -> None:
    """Lets a stream record a CUDA event, or wait for one."""
    with place.builder.within(place.builder.scope._replace(queue=stream.queue)):
        place.builder.add(kind, place.site, token, stream.device)


def synchronize_stream(place: Place, stream: Stream) -> None:
    """Lets the host wait for all that a stream has been given."""
    token = object()
    on_stream(place, stream, Signal, token)
    place.builder.add(HostWait, place.site, token)
