"""Copies the inputs of a call, so that a graph can run on them again without touching the program's tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tritonlint.capture.no_gpu import unknown


class NotComparable(Exception):
    """A call cannot be compared with eager mode. The message tells the user why."""


class _Layout(NamedTuple):
    """A tensor without its memory."""

    storage: int
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    requires_grad: bool
    is_leaf: bool


class Copies(NamedTuple):
    values: list[Any]
    leaves: dict[int, torch.Tensor]  # by the input's position: what to take its gradient for


class Snapshot:
    """The inputs of a call as they were before it. Tensors that share memory still do in its copies."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self._bytes: dict[int, torch.Tensor] = {}
        layouts = {id(value): self._keep(value) for value in inputs}
        self._inputs = [layouts[id(value)] for value in inputs]

    def _keep(self, value: Any) -> Any:
        if value is None or isinstance(value, (bool, int, float)):
            return value
        require_plain(value, "an input")
        storage = value.untyped_storage()
        if storage._cdata not in self._bytes:
            self._bytes[storage._cdata] = _cloned(torch.empty(0, dtype=torch.uint8, device=value.device).set_(storage))
        geometry = value.storage_offset(), tuple(value.shape), value.stride()
        return _Layout(storage._cdata, value.dtype, *geometry, value.requires_grad, value.is_leaf)

    def shares_memory(self, position: int) -> bool:
        """Tell whether another input is a view of the same storage."""
        own = self._inputs[position]
        layouts = (other for other in self._inputs if isinstance(other, _Layout) and other is not own)
        return any(other.storage == own.storage for other in layouts)

    def copies(self, *, in_float64: bool = False) -> Copies:
        """Return fresh inputs, which a run may overwrite."""
        storages: dict[int, torch.Tensor] = {}
        made: dict[int, torch.Tensor] = {}
        result = Copies([], {})
        for position, layout in enumerate(self._inputs):
            if not isinstance(layout, _Layout):
                result.values.append(layout)
                continue
            if id(layout) not in made:
                made[id(layout)] = self._copy(layout, storages, in_float64)
                if layout.requires_grad:
                    result.leaves[position] = _leaf_of(made[id(layout)], layout)
            result.values.append(made[id(layout)])
        return result

    def _copy(self, layout: _Layout, storages: dict[int, torch.Tensor], in_float64: bool) -> torch.Tensor:
        kept, dtype = self._bytes[layout.storage], layout.dtype
        widens = in_float64 and is_inexact(dtype)
        if layout.storage not in storages:
            if widens:
                whole_elements = kept[: len(kept) - len(kept) % dtype.itemsize].view(dtype)
                storages[layout.storage] = whole_elements.to(widest(dtype), copy=True)
            else:
                storages[layout.storage] = _cloned(kept)
        memory = storages[layout.storage]
        if memory.dtype != (widest(dtype) if widens else torch.uint8):
            raise NotComparable("inputs of different types share memory")
        empty = torch.empty(0, dtype=memory.dtype if widens else dtype, device=memory.device)
        return empty.set_(memory.untyped_storage(), layout.offset, layout.shape, layout.strides)


def _cloned(data: torch.Tensor) -> torch.Tensor:
    """Copy bytes in words as wide as possible, since the mock GPU limits how many elements a tensor may have."""
    word = next(
        dtype for dtype in (torch.int64, torch.int32, torch.int16, torch.uint8) if not len(data) % dtype.itemsize
    )
    return data.view(word).clone().view(torch.uint8) if len(data) else data.clone()


def _leaf_of(copy: torch.Tensor, layout: _Layout) -> torch.Tensor:
    """Make a copy require a gradient. Like its original it may have to allow in-place updates, which no leaf does."""
    if layout.is_leaf or 0 in layout.strides:
        return copy.requires_grad_()
    leaf = copy.clone().requires_grad_()
    with torch.enable_grad():
        copy.copy_(leaf)
    return leaf


def is_inexact(dtype: torch.dtype) -> bool:
    """Tell whether arithmetic rounds to this type. Floats of 8 bits are only stored, and are left as they are."""
    return bool(dtype.is_complex or (dtype.is_floating_point and dtype.itemsize > 1))


def widest(dtype: torch.dtype) -> torch.dtype:
    return torch.complex128 if dtype.is_complex else torch.float64


def require_plain(value: Any, role: str) -> None:
    """Raise NotComparable unless this is an ordinary tensor whose values are known."""
    if type(value) not in (torch.Tensor, torch.nn.Parameter):
        raise NotComparable(f"{role} is a {type(value).__name__}")
    is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor(value) or value.is_conj() or value.is_neg()
    if is_wrapped or value.layout != torch.strided or value.is_nested or value.is_quantized or value.is_meta:
        raise NotComparable(f"{role} is not a plain dense tensor")
    if cause := unknown.why_unknown(value):
        raise NotComparable(f"the mock GPU did not compute {role}: {cause}")
