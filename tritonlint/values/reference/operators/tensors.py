"""A tensor of the graph. Its floats are held as float64, with the type that the graph gives them beside them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from tritonlint.core.graph.dtypes import BY_TORCH_NAME, FP32, DType
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array

TorchTensor = Any  # torch is an extra, so its types are not checked
_PARTS_OF_COMPLEX = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
# The evaluator holds these as bytes, and torch's CPU kernels compute next to nothing with them.
_PACKED = ("float8_e8m0fnu", "float4_e2m1fn_x2")


@dataclass(eq=False)
class Memory:
    """What a tensor shares with its views."""

    sources: int = 0  # the inputs that it depends on, one bit each
    poison: TorchTensor | None = None  # in a strict run, a flag for each element of the storage
    is_changed: bool = False


@dataclass(frozen=True, eq=False)
class Value:
    tensor: TorchTensor
    dtype: DType  # of a complex tensor, that of its parts
    memory: Memory
    is_opaque: bool = False  # only the back end that made it knows what it holds

    @property
    def array(self) -> Array:
        """Its elements. A complex tensor has a last axis for the real and the imaginary part."""
        return as_array(self.tensor)

    @property
    def poison(self) -> TorchTensor | None:
        """Which of its elements no specification fixes, if any may be such."""
        flags, tensor = self.memory.poison, self.tensor
        if flags is None:
            return None
        if len(flags) != _storage_length(tensor):  # it is viewed as a type of another size
            return flags.any().expand(tensor.shape)
        return flags.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def set_poison(self, flags: TorchTensor | None) -> None:
        if self.memory.poison is None and flags is not None:
            self.memory.poison = torch.zeros(_storage_length(self.tensor), dtype=torch.bool)
        if (own := self.poison) is not None:
            own.copy_(torch.tensor(False) if flags is None else flags.clone())


def _storage_length(tensor: TorchTensor) -> int:
    return int(tensor.untyped_storage().nbytes() // tensor.element_size())


def as_array(tensor: TorchTensor) -> Array:
    plain = tensor.resolve_conj().resolve_neg()
    return np.asarray((torch.view_as_real(plain) if plain.is_complex() else plain).numpy())


def as_tensor(array: Array, is_complex: bool = False) -> TorchTensor:
    """Shares the array's memory, which the caller must copy before anything writes to it."""
    tensor = torch.from_numpy(array if min(array.strides, default=0) >= 0 else array.copy())
    return torch.view_as_complex(tensor.contiguous()) if is_complex else tensor


def holds_floats(tensor: TorchTensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def own_type(dtype: Any) -> DType:
    """Translates one of torch's types. A complex one gives the type of its parts."""
    name = str(dtype).removeprefix("torch.")
    if name in _PACKED or name not in BY_TORCH_NAME:
        raise Unevaluated(f"values of type {name} are not evaluated")
    return BY_TORCH_NAME[_PARTS_OF_COMPLEX.get(name, name)]


def torch_type(dtype: DType) -> Any:
    names = (name for name, known in BY_TORCH_NAME.items() if known is dtype and name not in _PACKED)
    return next(getattr(torch, name) for name in names if isinstance(getattr(torch, name, None), torch.dtype))


def widest(dtype: Any) -> Any:
    """Returns the type in which values of one of torch's types are held."""
    if dtype.is_complex:
        return torch.complex128
    return torch.float64 if dtype.is_floating_point else dtype


def arithmetic_type(dtype: DType) -> DType:
    """torch and Inductor both compute with narrower floats in float32."""
    return FP32 if dtype.bits < 32 else dtype
