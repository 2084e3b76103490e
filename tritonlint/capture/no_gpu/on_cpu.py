"""Runs an ATen operator's CPU kernel on tensors of the mock GPU, through CPU tensors over the same bytes."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from tritonlint.capture.no_gpu.stand_ins import stand_in_for

_CPU = torch.device("cpu")
_WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
_WIDEST = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
# Their results depend on the width of the type, or they only move values.
_NOT_WIDENED = frozenset(
    {"copy_", "fill_", "zero_", "nextafter", "nextafter_", "_foreach_copy_", "isin", "hash_tensor"}
)
# Batch norm updates these, although some of its schemas do not say so.
_STATISTICS = ("running_mean", "running_var")


class Operator:
    """What the schema and the tags of one overload say. Arguments are handled as a dict by name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.base, _, overload = name.removeprefix("aten::").partition(".")
        self.function = getattr(getattr(torch.ops.aten, self.base), overload or "default")
        parameters, tags = self.function._schema.arguments, self.function.tags
        self.names = [parameter.name for parameter in parameters]
        self.tensors = [parameter.name for parameter in parameters if "Tensor" in str(parameter.type)]
        self.outs = [parameter.name for parameter in parameters if parameter.is_out]
        self.written = [
            parameter.name
            for parameter in parameters
            if (parameter.alias_info and parameter.alias_info.is_write)
            or (parameter.name in _STATISTICS and "backward" not in name and "no_update" not in name)
        ]
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.is_pointwise = torch.Tag.pointwise in tags
        fills_self = self.base in ("copy_", "fill_", "zero_", "_foreach_copy_", "_foreach_zero_") or (
            self.is_random and self.base.endswith("_") and "rrelu" not in name
        )
        self.only_written = [*self.outs, *(["self"] if fills_self else [])]
        self.read = [name for name in self.tensors if name not in self.only_written]

    @functools.cached_property
    def cpu_kernel(self) -> Callable[..., Any] | None:
        has_own = torch._C._dispatch_has_computed_kernel_for_dispatch_key(self.name, "CPU")
        return stand_in_for(self.function, has_own) or (self.function if has_own else None)

    def call(self, kernel: Callable[..., Any], arguments: dict[str, Any], positional: int) -> Any:
        """Call a kernel with the first so many arguments by position, and a tensor wherever the schema has one."""
        for name in self.tensors:
            if type(arguments.get(name)) in _WIDEST:
                arguments = {**arguments, name: _as_tensor(arguments[name], tensors_in(arguments, self.read))}
        items = list(arguments.items())
        return kernel(*[value for _, value in items[:positional]], **dict(items[positional:]))


def tensors_in(arguments: dict[str, Any], names: Sequence[str]) -> list[Any]:
    return [tensor for name in names for tensor in flattened(arguments.get(name)) if tensor is not None]


def flattened(value: object) -> list[Any]:
    """List the tensors in an argument or a result, with None for anything else, so that two such lists line up."""
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in flattened(item)]
    return [value if isinstance(value, torch.Tensor) else None]


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to each tensor in an argument or a result."""
    if isinstance(value, list | tuple):
        items = [mapped(change, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value) if isinstance(value, torch.Tensor) else value


def _as_tensor(number: Any, others: list[Any]) -> Any:
    """Return a tensor that takes part in type promotion as a Python number does.

    The dispatcher hands a Python kernel the 2 of `x * 2` as a number, but takes it back only as a tensor.
    """
    is_unsigned = type(number) is int and number >= 2**63
    wide = torch.tensor(number, dtype=torch.uint64 if is_unsigned else _WIDEST[type(number)])
    if not others or torch.result_type(others[-1], wide) == (promoted := torch.result_type(others[-1], number)):
        return wide
    return wide.to(promoted)


def alias(tensor: Any) -> Any:
    """Return a CPU tensor over the same bytes. It is valid only while the given one is alive."""
    if not tensor.is_cuda:
        return tensor
    if not tensor.numel():
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
    if tensor._is_zerotensor():  # autograd's zeros, which have no memory
        return torch.zeros((), dtype=tensor.dtype).expand(tensor.shape)
    storage = tensor.untyped_storage()
    same_bytes = torch._C._construct_storage_from_data_pointer(storage.data_ptr(), _CPU, storage.nbytes())
    view = torch.empty(0, dtype=tensor.dtype).set_(same_bytes, tensor.storage_offset(), tensor.shape, tensor.stride())
    if tensor.is_conj() or tensor.is_neg():
        torch._C._set_conj(view, tensor.is_conj())
        torch._C._set_neg(view, tensor.is_neg())
    return view


def run(operator: Operator, arguments: dict[str, Any], positional: int, *, keeps_width: bool) -> Any:
    """Run the CPU kernel on arguments whose tensors are on the CPU, and return its results.

    CUDA kernels compute 16-bit floats in 32 bits and round once. CPU kernels often do not, so they are given 32 bits.
    """
    assert operator.cpu_kernel
    keeps_width |= operator.base in _NOT_WIDENED or (operator.is_random and not operator.read)
    given = {name: _CPU if isinstance(value, torch.device) else value for name, value in arguments.items()}
    if "generator" in given:
        given["generator"] = None
    if not keeps_width:
        for name in operator.tensors:
            if name in given:
                given[name] = mapped(_widened, given[name])
        if given.get("half_to_float"):
            given["half_to_float"] = False
        for name in ("dtype", "input_dtype"):
            if given.get(name) in _WIDER:
                given[name] = _WIDER[given[name]]
    results = operator.call(operator.cpu_kernel, given, positional)
    for narrow, wide in zip(*(tensors_in(side, operator.written) for side in (arguments, given)), strict=True):
        if narrow is not wide:
            narrow.resize_(wide.shape).copy_(wide)  # to its own shape, that changes nothing
    return results


def _widened(tensor: Any) -> Any:
    return tensor.to(_WIDER[tensor.dtype]) if tensor.dtype in _WIDER else tensor


def seed_for(arguments: dict[str, Any], tensors: list[Any]) -> int:
    """Return a seed that stands for the state of the CUDA generator which this call draws from.

    So `manual_seed`, `fork_rng` and a checkpoint's replay repeat their numbers, which are not those of a real GPU.
    """
    index = next((tensor.device.index for tensor in tensors if tensor.is_cuda), None)
    default = torch.cuda.default_generators[torch.cuda.current_device() if index is None else index]
    state = (arguments.get("generator") or default).get_state()
    return int.from_bytes(hashlib.sha256(bytes(state.tolist())).digest()[:4], "little")


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Let the block draw from the CPU's generator with this seed, and leave the program's stream as it is."""
    if seed is None:
        yield
        return
    state = torch.default_generator.get_state()
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        torch.default_generator.set_state(state)
