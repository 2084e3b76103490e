"""Makes a call with every float as a float64, and says which type the graph gives its float results.

Holding floats so widely must not change what the graph means. So a number such as 0.1 is first rounded to float32, as
torch rounds it, and so is an integer that meets a float32.
"""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Callable, Set
from typing import Any

import numpy as np
import torch

from tritonlint.core.graph.dtypes import BOOL, FP32, FP64, DType
from tritonlint.core.graph.fx import leaves
from tritonlint.core.language.library import bessel
from tritonlint.values.evaluate import numbers
from tritonlint.values.reference.operators import allowed, indices
from tritonlint.values.reference.operators.binding import Call
from tritonlint.values.reference.operators.tensors import (
    TorchTensor,
    Value,
    arithmetic_type,
    as_tensor,
    holds_floats,
    own_type,
    torch_type,
    widest,
)

# What they give depends on the bits of a float, or on the largest one of its type.
_NEED_THEIR_OWN_TYPE = ("aten.nextafter", "aten.nan_to_num")
# Their own mean is 1e-17 where it should be 0. Noise is relative, so it would not show that as an error of rounding.
_WITH_A_RUNNING_MEAN = ("aten.var_mean", "aten.std_mean")
_BESSEL = {
    f"aten.special_bessel_{letter}{order}": (kind, order)
    for letter, kind in (("j", bessel.first_kind), ("y", bessel.second_kind))
    for order in (0, 1)
}
_ERROR_OF_BESSEL = 1e-5
INTEGER_DIVISIONS = ("aten.div", "aten.floor_divide", "aten.remainder", "aten.fmod", "prims.div")
_PROMOTING = allowed.POINTWISE | {"aten.cat", "aten.stack"}
_KEEP_INTEGERS = ("aten.masked_fill", "aten.ldexp")
_FLOAT32_ROUNDING = 2.0**-24


class Refused(Exception):
    """Eager mode would stop at this call, because of the values that it is given."""

    def __init__(self, what: str, sources: int) -> None:
        super().__init__(what)
        self.sources = sources


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Applies a function to all that an argument or a result holds, however its lists are nested."""
    if isinstance(value, list | tuple):
        return [mapped(item, change) for item in value]
    return change(value)


def float_type(call: Call) -> DType:
    """Follows torch's type promotion, in which a tensor with no axes counts only if no other holds floats."""
    asked = call.arguments.get("dtype") or call.arguments.get("out_dtype")
    if isinstance(asked, torch.dtype) and widest(asked) in (torch.float64, torch.complex128):
        return own_type(asked)
    floats = [operand for operand in call.operands if operand.dtype.kind == "float"]
    if not floats or call.arguments.get("half_to_float"):
        return FP32
    if call.name not in _PROMOTING or call.is_in_place or call.name in ("aten.copy", "aten.masked_fill"):
        return floats[0].dtype
    types = {operand.dtype for operand in [operand for operand in floats if operand.tensor.dim()] or floats}
    if len(types) == 1:
        return types.pop()
    return FP64 if FP64 in types else FP32


def is_bitcast(call: Call) -> bool:
    return call.name == "aten.view" and any(isinstance(value, torch.dtype) for value in call.arguments.values())


class Computer:
    """Makes the calls of one run. With `noise`, a number that had to be rounded is off by a rounding more.

    `literals` are the floats in the wrapper's kernels.
    """

    def __init__(self, noise: int = 0, literals: Set[float] = frozenset()) -> None:
        self._noise, self._literals = noise, literals
        self._draws = Counter[object]()

    def results(self, call: Call) -> Any:
        """Returns what the operator does, with floats of any width. Raises Refused, and what torch raises."""
        if index := indices.out_of_range(call):
            raise Refused(f"an index of {call.operator} is out of bounds", index.memory.sources)
        if not indices.are_bags_in_order(call):
            raise Refused(f"the offsets of {call.operator} are not in order", call.arguments["offsets"].memory.sources)
        if is_bitcast(call):
            dtype = next(value for value in call.arguments.values() if isinstance(value, torch.dtype))
            return _in_own_type(call.first).view(dtype)
        if call.name in _NEED_THEIR_OWN_TYPE and not call.is_in_place:
            return call.overload.function(**{name: _in_own_type(value) for name, value in call.arguments.items()})
        given = self._arguments(call)
        if call.name in allowed.RANDOM:
            return self._drawn(call, given)
        results = self._called(call, given)
        if call.name in _BESSEL:
            return _refined(results, given["self"], *_BESSEL[call.name])
        if call.name in allowed.UNWRITTEN:
            torch.empty(0, dtype=results.dtype).set_(results.untyped_storage()).zero_()
        return results

    def number(self, value: Any, call: Call) -> Any:
        """Rounds an argument that is a float. Releases differ in whether that is to a 16-bit type, so kernels tell."""
        if not isinstance(value, float) or not math.isfinite(value) or (dtype := float_type(call)) is FP64:
            return value
        exact = np.array([value])
        rounded = numbers.rounded(exact, FP32)
        if dtype.bits == 16 and (call.name in allowed.COMPARISONS or abs(value) not in self._literals):
            narrow = numbers.rounded(exact, dtype)
            rounded = narrow if narrow.item() and abs(narrow.item()) in self._literals else rounded
        if self._noise and not call.is_exact:
            rounded = numbers.shaken(rounded, rounded != value, _FLOAT32_ROUNDING, self._noise)
        return rounded.item()

    def _called(self, call: Call, given: dict[str, Any]) -> Any:
        results = call.overload.function(**given)
        if call.name in _WITH_A_RUNNING_MEAN:
            return results[0], given["self"].mean(given.get("dim"), given.get("keepdim", False))
        # torch has picked its default type, as for the sine of integers.
        if isinstance(results, torch.Tensor) and results.dtype is torch.float32:
            if "dtype" in call.overload.parameters:
                return call.overload.function(**{**given, "dtype": torch.float64})
            if call.name in allowed.POINTWISE:
                return call.overload.function(**{name: _as_float(value, FP32) for name, value in given.items()})
        return results

    def _drawn(self, call: Call, given: dict[str, Any]) -> Any:
        """The n-th call of an operator on some shapes draws the same on both sides, whatever comes between."""
        shapes = [tuple(operand.tensor.shape) for operand in call.operands]
        signature = repr((call.name, shapes, given.get("size")))
        self._draws[signature] += 1
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(zlib.crc32(signature.encode()) + self._draws[signature])
            plain = {name: mapped(value, _contiguous) for name, value in given.items()}
            results = self._called(call, plain)
        return call.first.tensor.copy_(results) if call.is_in_place else results

    def _arguments(self, call: Call) -> dict[str, Any]:
        given = {name: mapped(value, _widened) for name, value in call.arguments.items() if name != "pin_memory"}
        if "device" in given:
            given["device"] = torch.device("cpu")
        if given.get("half_to_float"):
            given["half_to_float"] = False
        if call.name in ("aten.full", "aten.scalar_tensor") and given.get("dtype") in (None, torch.float64):
            return {name: self.number(value, call) for name, value in given.items()}
        dtype = arithmetic_type(float_type(call))
        if call.name not in allowed.POINTWISE or call.is_foreach:
            # A sum with `dtype=` first casts its integers to that type, which rounds the large ones.
            casts_first = given.get("dtype") is torch.float64 and "self" in given
            return {**given, "self": _as_float(given["self"], dtype)} if casts_first else given
        if call.name in allowed.CASTS:
            source = "src" if "src" in given else call.overload.parameters[0]
            target = given["self"].dtype if source == "src" else given.get("dtype")
            return {**given, source: _as_float(given[source], dtype)} if target is torch.float64 else given
        if any(isinstance(value, float) or _is_float_tensor(value) for value in leaves(given)):
            given = {name: self.number(value, call) for name, value in given.items()}
            promotes = (
                call.name not in _KEEP_INTEGERS and not call.is_in_place and any(map(_is_float_tensor, given.values()))
            )
            return {name: _as_float(value, dtype) for name, value in given.items()} if promotes else given
        if call.name in INTEGER_DIVISIONS and given.get("rounding_mode", call.name != "aten.div"):
            return _with_safe_divisor(given, call)
        return given


def _refined(results: TorchTensor, operand: TorchTensor, kind: Callable[..., Any], order: int) -> TorchTensor:
    """Gives a Bessel function its last digits. torch's own are off by up to 1e-6 even in float64."""
    accurate = as_tensor(np.asarray(kind(order, np, _as_float(operand, FP32).double().numpy())))
    return torch.where((accurate - results).abs() < _ERROR_OF_BESSEL, accurate, results)


def _widened(value: Any) -> Any:
    if isinstance(value, Value):
        return value.tensor
    return widest(value) if isinstance(value, torch.dtype) else value


def _contiguous(value: Any) -> Any:
    return value.clone(memory_format=torch.contiguous_format) if isinstance(value, torch.Tensor) else value


def _is_float_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and holds_floats(value)


def _in_own_type(value: Any) -> Any:
    if not isinstance(value, Value):
        return value
    dtype = torch_type(value.dtype)
    return value.tensor.to(dtype.to_complex() if value.tensor.is_complex() else dtype)


def _as_float(value: Any, dtype: DType) -> Any:
    """Converts a tensor of integers. One of booleans may be a mask, and torch converts it exactly where it is not."""
    if isinstance(value, torch.Tensor) and not holds_floats(value) and own_type(value.dtype) is not BOOL:
        return value.to(torch_type(dtype)).double()
    return value


def division_faults(dividend: Any, divisor: Any) -> TorchTensor:
    """Marks where a division of integers has no result. A GPU gives some value there, and a CPU stops."""
    dividend, divisor = torch.as_tensor(dividend), torch.as_tensor(divisor)
    dtype = torch.result_type(dividend, divisor)
    lowest = 0 if dtype is torch.bool else torch.iinfo(dtype).min
    return (divisor == 0) | (divisor == -1) & (dividend == lowest)


def _with_safe_divisor(given: dict[str, Any], call: Call) -> dict[str, Any]:
    dividend, divisor = call.overload.parameters[:2]
    faults = division_faults(given[dividend], given[divisor])
    if not faults.any():
        return given
    if isinstance(given[divisor], torch.Tensor):
        return {**given, divisor: torch.where(faults, 1, given[divisor])}
    return (
        {**given, divisor: 1} if given[divisor] == 0 else {**given, dividend: torch.where(faults, 0, given[dividend])}
    )
