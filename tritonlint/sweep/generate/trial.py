"""Runs a chain in eager mode on the CPU, to see whether it is valid and whether its results hang on rounding."""

from __future__ import annotations

import functools
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

import torch

from tritonlint.sweep.generate.program import HELPERS, Chain

Tensors = dict[str, Any]

_MOST_ELEMENTS = 6_000_000
_NARROW_FLOAT = re.compile(r"torch\.(float32|float16|bfloat16)\b")
# These steps look at how a number is stored, so they have no counterpart in float64.
_SEES_BITS = re.compile(r"\.view\(torch\.|nextafter|float8")
_TOLERANCE = {torch.float16: 2e-3, torch.bfloat16: 2e-2}


def tensors_of(chain: Chain) -> Tensors | None:
    """Return the chain's tensors by name, or None if it is no fair test of a compiler.

    It is none if it raises, or if it gives other results in float64: Inductor may round less often than eager mode.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tensors = _run(chain, widen=False)
            if any(tensor.numel() > _MOST_ELEMENTS for tensor in tensors.values()):
                return None
            first = next((place for place, line in enumerate(chain.lines) if _SEES_BITS.search(line)), None)
            if first is None:
                return tensors if _agree(tensors, _run(chain, widen=True), exactly=False) else None
            before = Chain(chain.inputs, chain.lines[:first])
            return tensors if _agree(_run(before, widen=False), _run(before, widen=True), exactly=True) else None
    except Exception:  # whatever torch refuses a step with
        return None


def _run(chain: Chain, *, widen: bool) -> Tensors:
    """Return the tensors that the chain names, and the gradients of its inputs."""
    scope = dict(_helpers())
    if widen:
        scope |= {name: _widening(scope[name]) for name in ("normal", "coarse", "edges")}
    exec("\n".join(f"{name} = {value}" for name, value in chain.inputs.items()), scope)
    body = "\n".join(chain.lines)
    exec(_NARROW_FLOAT.sub("torch.float64", body) if widen else body, scope)
    tensors = {name: value for name, value in scope.items() if isinstance(value, torch.Tensor)}
    if ends := [tensors[name] for name in chain.outputs if tensors[name].requires_grad]:
        torch.autograd.backward(ends, [scope["coarse"](end.shape, end.dtype, 0) for end in ends])
        tensors |= {f"{name}.grad": tensors[name].grad for name in chain.inputs if tensors[name].grad is not None}
    return tensors


@functools.cache
def _helpers() -> dict[str, Any]:
    scope = {"torch": torch, "F": torch.nn.functional, "math": math, "device": "cpu"}
    for helper in HELPERS.values():
        exec(re.sub(r"^@.*", "", helper), scope)  # as a plain function, since a program registers its own operators
    return scope


def _widening(make: Callable[..., Any]) -> Callable[..., Any]:
    def widened(*arguments: object) -> Any:
        tensor = make(*arguments)
        return tensor.double() if tensor.is_floating_point() else tensor

    return widened


def _agree(narrow: Tensors, wide: Tensors, *, exactly: bool) -> bool:
    tolerance = 0 if exactly else max(_TOLERANCE.get(tensor.dtype, 2e-5) for tensor in narrow.values())
    for name, tensor in narrow.items():
        mine, other = tensor.detach(), wide[name].detach()
        if mine.shape != other.shape:
            return False
        if not mine.is_floating_point():
            if not torch.equal(mine, other):
                return False
            continue
        mine, other = mine.double(), other if exactly else other.to(mine.dtype)
        typical = float(mine.nan_to_num(0, 0, 0).abs().mean()) if mine.numel() else 0
        if not torch.allclose(mine, other.double(), tolerance, tolerance * typical, equal_nan=True):
            return False
    return True


def shares_memory(first: Any, second: Any) -> bool:
    return bool(first.untyped_storage().data_ptr() == second.untyped_storage().data_ptr())


def overlaps_itself(tensor: Any) -> bool:
    """Whether two elements may be at one address, as after `expand` or `unfold`."""
    extent = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and stride < extent:
            return True
        extent += stride * (size - 1)
    return False
