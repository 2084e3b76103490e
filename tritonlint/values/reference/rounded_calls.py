"""Makes the calls of one run of a graph in one `Mode`, by the rules that the evaluator has for kernels.

A float that depends on an input stays a float64 unless the mode rounds it. One that is made of positions and constants
may become an index, so it is always rounded to float32.
"""

from __future__ import annotations

import math
from collections.abc import Set
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import torch

from tritonlint.core.graph.dtypes import FP32, FP64, DType
from tritonlint.core.graph.fx import FxNode, leaves
from tritonlint.values.compare.sides import Case, Mode, Stop
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.reference.operators import allowed, indices, unspecified
from tritonlint.values.reference.operators.binding import Call, bind
from tritonlint.values.reference.operators.computing import Computer, Refused, float_type, is_bitcast, mapped
from tritonlint.values.reference.operators.tensors import (
    Memory,
    TorchTensor,
    Value,
    arithmetic_type,
    as_tensor,
    holds_floats,
    own_type,
    torch_type,
    widest,
)

_CHECKS = ("aten._assert_async", "aten._assert_scalar", "aten.sym_constrain_range", "aten.sym_constrain_range_for_size")
# Eager mode on CUDA keeps their running totals in a 16-bit tensor's own type, so a kernel that does is no less precise.
_NARROW_SCANS = ("aten.cumsum", "aten.cumprod")
_OUT_OF_MEMORY = "can't allocate memory"


class RoundedCalls:
    """`random_source` is the bit that marks all that comes from torch's generator."""

    def __init__(self, mode: Mode, case: Case, literals: Set[float], random_source: int) -> None:
        self._mode, self._uses, self._forbids_overflow = mode, case.uses[0], case.sample.flavour.is_extreme
        self._random_source = random_source
        self._computer = Computer(mode.noise, literals)
        self.work = 0
        self.float_types: set[DType] = set()
        self.has_met_undefined = False

    def __call__(self, node: FxNode, args: list[Any], kwargs: dict[str, Any]) -> Any:
        call = bind(node.target.removeprefix("torch.ops."), args, kwargs)
        sources = reduce(or_, (operand.memory.sources for operand in call.operands), 0)
        try:
            self._note_uses(call, sources)
            return self._values(call, sources)
        except Refused as refusal:
            raise Stop(0, str(refusal), f"the graph's node {node.name}: {refusal}", refusal.sources) from None
        except (RuntimeError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            said = str(error).strip().partition("\n")[0][:200]
            if _OUT_OF_MEMORY in said:
                raise MemoryError from None
            located = f"torch refuses the graph's node {node.name}, of {call.operator}: {said}"
            if isinstance(error, torch.linalg.LinAlgError) or call.name in _CHECKS or (sources and _has_counts(call)):
                raise Stop(0, said, located, sources | self._uses.sizes) from None  # other inputs may do
            raise Unevaluated(located) from None

    def _note_uses(self, call: Call, sources: int) -> None:
        """Notes what tells which inputs are valid, and which of their values the graph treats specially."""
        uses = self._uses
        for index, size in indices.indexed(call):
            if held := index.memory.sources:
                uses.bounds[held] = min(size, uses.bounds.get(held, size))
        if call.name == "aten._local_scalar_dense":
            uses.sizes |= sources
        if call.name in allowed.COMPARISONS and sources and not self._mode.noise and not call.is_foreach:
            dtype = call.operands[0].dtype
            for number in call.arguments.values():
                if isinstance(number, int | float) and math.isfinite(number):
                    uses.thresholds.add(self._computer.number(number, call))
                    if call.name in ("aten.eq", "aten.ne") and dtype.kind == "int" and isinstance(number, int):
                        uses.singled_out.setdefault(sources, number)

    def _values(self, call: Call, sources: int) -> Any:
        is_strict = self._mode.is_strict
        inherited = unspecified.inherited(call) if is_strict else None
        before = _with_copies(call) if is_strict and call.is_in_place else call
        results = self._computer.results(call)
        if call.name in allowed.FACTORIES and not call.is_in_place:
            sources = 0
        if call.name in allowed.RANDOM:
            sources |= self._random_source
        elif call.name in ("prims.inductor_seed", "prims.inductor_seeds"):
            sources = 1  # seeds are data, though of no input
        if call.is_in_place:
            returned, made = call.first, [value for value in leaves(call.first) if isinstance(value, Value)]
            for value in made:
                value.memory.sources |= sources
                value.memory.is_changed = True
        else:
            returned = self._described(call, results, sources)
            known = {operand.memory for operand in call.operands}
            made = [value for value in leaves(returned) if isinstance(value, Value) and value.memory not in known]
        for value in made:
            self.work += value.tensor.numel()
            if value.dtype.kind == "float":
                self._round(value, call)
        if is_strict and made:
            self._mark(before, made, inherited)
        return returned

    def _described(self, call: Call, results: Any, sources: int) -> Any:
        """Gives each tensor among the results its type and its memory."""
        dtype = float_type(call)
        viewed = call.operands[0] if call.name in allowed.VIEWS else None

        def described(result: Any, dtype: DType = dtype) -> Any:
            if not isinstance(result, torch.Tensor):
                return result
            if not holds_floats(result) or is_bitcast(call):
                dtype = own_type(result.dtype)
            tensor = result.to(widest(result.dtype))
            if viewed and tensor.untyped_storage()._cdata == viewed.tensor.untyped_storage()._cdata:
                return Value(tensor, dtype, viewed.memory, viewed.is_opaque)
            return Value(tensor, dtype, Memory(sources))

        if call.is_foreach and isinstance(call.first, list):
            return [described(result, float_type(call.item(at))) for at, result in enumerate(results)]
        if call.name in allowed.SAVING:
            saved = [described(result, FP32) for result in results[1:]]
            opaque = [replace(value, is_opaque=True) if isinstance(value, Value) else value for value in saved]
            return [described(results[0]), *opaque]
        return mapped(results, described)

    def _round(self, value: Value, call: Call) -> None:
        """Rounds a new value where it lies, so that it keeps its strides."""
        mode, dtype, is_data = self._mode, value.dtype, bool(value.memory.sources)
        if call.is_exact or (call.name in allowed.CASTS and _fits(call.operands[-1].dtype, dtype)):
            return
        if is_data and call.name not in allowed.CASTS:
            self.float_types.add(arithmetic_type(dtype))
        is_narrow_scan = mode.rounding is Rounding.FUSED and call.name in _NARROW_SCANS
        if dtype.is_fp8 or mode.rounding is Rounding.DECLARED or is_narrow_scan:
            target = dtype
        else:
            target = FP64 if is_data and mode.rounding is Rounding.EXACT else arithmetic_type(dtype)
        if target is FP64 and not mode.noise:
            return
        parts = torch.view_as_real(value.tensor) if value.tensor.is_complex() else value.tensor
        rounded = _rounded(parts, target)
        if mode.noise and is_data:
            rounded = as_tensor(numbers.inexact(rounded.numpy(), mode.noise))
        elif mode.noise:
            # Whether a constant is rounded to 16 bits depends on fusion.
            is_inexact, error = (parts != _rounded(parts, dtype)).numpy(), 2.0 ** -min(numbers.precision(dtype), 42)
            rounded = as_tensor(numbers.shaken(rounded.numpy(), is_inexact, error, mode.noise))
        parts.copy_(rounded)

    def _mark(self, call: Call, made: list[Value], inherited: Any) -> None:
        arising = unspecified.arising(call, made, self._forbids_overflow)
        for at, (value, own) in enumerate(zip(made, arising, strict=True)):
            self.has_met_undefined |= own is not None and bool(own.any()) and call.name not in allowed.UNWRITTEN
            given = inherited[at] if isinstance(inherited, list) else inherited
            marked = [flags for flags in (own, given) if flags is not None and flags.any()]
            value.set_poison(reduce(torch.logical_or, marked) if marked else None)


def _fits(old: DType, new: DType) -> bool:
    return old is new or (old.kind == "float" and old.bits < new.bits)


def _has_counts(call: Call) -> bool:
    """Whether torch may have refused a call for the values of integers, such as counts or classes."""
    has_integers = any(operand.dtype.kind in ("int", "uint") for operand in call.operands)
    return has_integers and call.name not in allowed.POINTWISE | allowed.VIEWS


def _with_copies(call: Call) -> Call:
    def copied(value: Any) -> Any:
        return replace(value, tensor=value.tensor.clone(), memory=Memory()) if isinstance(value, Value) else value

    return replace(call, arguments={**call.arguments, call.overload.parameters[0]: mapped(call.first, copied)})


def _rounded(tensor: TorchTensor, dtype: DType) -> TorchTensor:
    if dtype.is_fp8:
        return as_tensor(np.asarray(numbers.rounded(numbers.saturated(tensor.numpy(), dtype), dtype)))
    return tensor.to(torch_type(dtype)).double()
