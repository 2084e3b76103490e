"""Computes the operators that have no CPU kernel, or that only Inductor defines.

A function has the parameters of its operator's schema, and gets tensors whose floats are float64.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from tritonlint.values.reference.operators import attention, random_numbers
from tritonlint.values.reference.operators.tensors import TorchTensor

_Sizes = Sequence[int]


def _iota(length: int, start: int, step: int, dtype: Any, device: Any, requires_grad: bool = False) -> TorchTensor:
    return (torch.arange(length) * step + start).to(dtype)


def _convert_element_type(a: TorchTensor, dtype: Any) -> TorchTensor:
    return a.to(dtype, copy=True)


def _device_put(a: TorchTensor, device: Any, non_blocking: bool = False) -> TorchTensor:
    return a.clone()


def _force_stride_order(input: TorchTensor, stride: _Sizes) -> TorchTensor:
    order = sorted(range(input.dim()), key=lambda axis: -stride[axis])
    return torch.empty_permuted(input.shape, order, dtype=input.dtype).copy_(input)


def _rev(a: TorchTensor, dims: _Sizes) -> TorchTensor:
    """The first call of one of torch's own prims takes two seconds of imports."""
    return a.flip(dims)


def _fma(a: TorchTensor, b: TorchTensor, c: TorchTensor) -> TorchTensor:
    return a * b + c


def _prepare_softmax(a: TorchTensor, dim: int) -> list[TorchTensor]:
    peak = a.amax(dim, keepdim=True)
    return [peak, (a - peak).exp().sum(dim, keepdim=True)]


def _view(self: TorchTensor, size: _Sizes = (), stride: _Sizes = (), dtype: Any = None) -> TorchTensor:
    """Inductor takes every view for a reshape, since it picks the strides itself."""
    return self.reshape(size)


def _index_put_in_place(self: TorchTensor, indices: Any, values: TorchTensor, accumulate: bool = False) -> TorchTensor:
    return torch.ops.aten.index_put_(self, indices, values.clone(), accumulate)


def _copy_in_place(self: TorchTensor, src: TorchTensor, non_blocking: bool = False) -> TorchTensor:
    """A graph is functional, so its source is read whole before anything is written."""
    return self.copy_(src.clone())


def _window_starts(pooled: TorchTensor, axis: int, stride: _Sizes, padding: _Sizes) -> TorchTensor:
    """`axis` counts from the end."""
    return (torch.arange(pooled.shape[axis]) * stride[axis] - padding[axis]).reshape(-1, *[1] * (-1 - axis))


def _max_pool_with_offsets(
    self: TorchTensor, kernel_size: _Sizes, stride: _Sizes, padding: _Sizes, dilation: _Sizes, ceil_mode: bool
) -> list[TorchTensor]:
    """An offset numbers the places of one window in row-major order."""
    rank = len(kernel_size)
    pool = torch.ops.aten.max_pool2d_with_indices if rank == 2 else torch.ops.aten.max_pool3d_with_indices
    values, indices = pool(self, kernel_size, stride, padding, dilation, ceil_mode)
    offsets, step = torch.zeros_like(indices), 1
    for axis in range(-1, -rank - 1, -1):
        offsets += (indices % self.shape[axis] - _window_starts(values, axis, stride, padding)) // dilation[axis] * step
        indices, step = indices // self.shape[axis], step * kernel_size[axis]
    return [values, offsets.to(torch.int8)]


def _offsets_to_indices(
    self: TorchTensor, kernel_size: _Sizes, input_size: _Sizes, stride: _Sizes, padding: _Sizes, dilation: _Sizes
) -> TorchTensor:
    offsets = self.long()
    indices, step = torch.zeros_like(offsets), 1
    for axis in range(-1, -len(kernel_size) - 1, -1):
        indices += (_window_starts(self, axis, stride, padding) + offsets % kernel_size[axis] * dilation[axis]) * step
        offsets, step = offsets // kernel_size[axis], step * input_size[axis]
    return indices


def _offsets_to_indices_2d(
    self: TorchTensor, kernel_w: int, input_w: int, stride: _Sizes, padding: _Sizes, dilation: _Sizes = (1, 1)
) -> TorchTensor:
    """Up to torch 2.7 only the widths are given. No offset reaches the height that is put in."""
    return _offsets_to_indices(self, (128, kernel_w), (1, input_w), stride, padding, dilation)


def _scaled_mm(
    self: TorchTensor,
    mat2: TorchTensor,
    scale_a: TorchTensor,
    scale_b: TorchTensor,
    bias: TorchTensor | None = None,
    scale_result: TorchTensor | None = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> TorchTensor:
    are_by_row = scale_a.shape == (len(self), 1) and scale_b.shape == (1, mat2.shape[1])
    if scale_result is not None or not (are_by_row or scale_a.numel() == scale_b.numel() == 1):
        raise NotImplementedError("only scales by tensor and by row are evaluated")
    product = (self * scale_a) @ (mat2 * scale_b)
    return product if bias is None else product + bias


def _mm(self: TorchTensor, mat2: TorchTensor, out_dtype: Any = None) -> TorchTensor:
    return self @ mat2


def _int_mm(self: TorchTensor, mat2: TorchTensor) -> TorchTensor:
    return (self.double() @ mat2.double()).long().int()


def _no_check(
    a: Any, size: Any = None, stride: Any = None, dtype: Any = None, device: Any = None, layout: Any = None
) -> None:
    """The types and devices here are not the graph's."""


STAND_INS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("aten.view", "aten._unsafe_view", "aten._reshape_alias"), _view),
    **dict.fromkeys(("aten.index_put_", "prims._unsafe_index_put_"), _index_put_in_place),
    "aten.copy_": _copy_in_place,
    "aten.mm": _mm,
    "aten.bmm": _mm,
    "aten._int_mm": _int_mm,
    "aten._scaled_mm": _scaled_mm,
    "aten._assert_tensor_metadata": _no_check,
    "prims.iota": _iota,
    "prims.convert_element_type": _convert_element_type,
    "prims.device_put": _device_put,
    "prims.inductor_force_stride_order": _force_stride_order,
    "prims.copy_strided": _force_stride_order,
    "prims.rev": _rev,
    "prims.fma": _fma,
    "prims.prepare_softmax_online": _prepare_softmax,
    "prims._low_memory_max_pool_with_offsets": _max_pool_with_offsets,
    "prims._low_memory_max_pool2d_with_offsets": _max_pool_with_offsets,
    "prims._low_memory_max_pool_offsets_to_indices": _offsets_to_indices,
    "prims._low_memory_max_pool2d_offsets_to_indices": _offsets_to_indices_2d,
    **attention.STAND_INS,
    **random_numbers.STAND_INS,
}
