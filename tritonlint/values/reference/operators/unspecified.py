"""Finds the elements of a call's results that no specification fixes. A strict run makes them poison.

They arise among ties, where an index occurs twice in a scatter, in memory that `empty` gave, and in all the ways of
`evaluate/undefined.py`. They spread to whatever is computed from them. Where that is hard to follow, more is marked.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import torch

from tritonlint.core.graph.dtypes import BOOL, FP64
from tritonlint.core.graph.fx import leaves
from tritonlint.values.evaluate import numbers, undefined
from tritonlint.values.reference.operators import allowed
from tritonlint.values.reference.operators.binding import Call
from tritonlint.values.reference.operators.computing import (
    INTEGER_DIVISIONS,
    Computer,
    division_faults,
    is_bitcast,
    mapped,
)
from tritonlint.values.reference.operators.tensors import Memory, TorchTensor, Value, as_tensor, holds_floats

Flags = TorchTensor | None
_ALL = torch.tensor(True)
_SELECTORS = ("index", "indices", "mask", "repeats", "target")  # parameters that say where values go
_OSCILLATING = {f"aten.special_bessel_{kind}" for kind in ("j0", "j1", "y0", "y1")}
_PHASE_IS_LOST = 2**20  # their formulas subtract a fraction of pi from the operand
_SCALED_PRODUCTS = ("aten.addmm", "aten.baddbmm", "aten.addbmm", "aten.addmv")
_BOUNDARIES = {"aten.bucketize": "boundaries", "aten.searchsorted": "sorted_sequence"}
_SUMS = ("aten.sum", "aten.mean", "aten.cumsum", "aten.nansum")
_LARGE_TERMS = 2.0**40  # beside these, even a float64 loses the digits of a number near 1
_CANCELLED = 2.0**-30  # a sum that is less than this share of its terms
_ON_INTEGERS = {
    "aten.add": "+", "aten.sub": "-", "aten.mul": "*", "aten.bitwise_left_shift": "<<", "aten.__lshift__": "<<",
    "aten.bitwise_right_shift": ">>", "aten.__rshift__": ">>",
}  # fmt: skip


def inherited(call: Call) -> list[Flags] | Flags:
    """Returns the poison that the results get from the operands: for each result, or one for all.

    This is asked before the call is made, since that may change an operand.
    """
    read = [call.arguments["src"]] if call.name == "aten.copy" else call.operands
    marked = [flags for operand in read if (flags := operand.poison) is not None and flags.any()]
    if not marked or call.name in allowed.FACTORIES:
        return None
    if is_bitcast(call):
        dtype = next(value for value in call.arguments.values() if isinstance(value, torch.dtype))
        return marked[0] if call.first.dtype.size == dtype.itemsize else _ALL
    if call.name == "aten.where" and len(read) == 3:
        test, a, b = (~_ALL if operand.poison is None else operand.poison for operand in read)
        return test | torch.where(read[0].tensor, a, b)
    if call.name in allowed.POINTWISE and not call.is_foreach:
        return reduce(torch.logical_or, marked)
    selectors = [
        value for value in leaves([call.arguments.get(name) for name in _SELECTORS]) if isinstance(value, Value)
    ]
    if call.name not in allowed.ORDERINGS and not any(_has_poison(selector) for selector in selectors):
        with suppress(RuntimeError, TypeError):
            return _probed(call)
    return _ALL


def _has_poison(value: Value) -> bool:
    return value.poison is not None and bool(value.poison.any())


def _probed(call: Call) -> list[Flags]:
    """Makes the call with a NaN for each poisoned element, and sees where those go."""

    def probe(value: Any) -> Any:
        if not isinstance(value, Value):
            return value
        ones = torch.ones_like(value.tensor, dtype=torch.complex128 if value.tensor.is_complex() else torch.float64)
        return Value(ones if value.poison is None else ones.masked_fill_(value.poison, math.nan), FP64, Memory())

    probes = {name: value if name in _SELECTORS else mapped(value, probe) for name, value in call.arguments.items()}
    results = Computer().results(replace(call, arguments=probes))
    tensors = [result for result in leaves(results) if isinstance(result, torch.Tensor)]
    return [result.isnan() if holds_floats(result) else _ALL for result in tensors]


def arising(call: Call, results: Sequence[Value], forbids_overflow: bool) -> list[Flags]:
    """Returns the poison that the call itself gives each result. Its operands must be as they were before it."""
    if call.name in allowed.UNWRITTEN:
        return [_ALL]
    if call.name in ("aten.signbit", "prims.signbit", "aten.copysign") or is_bitcast(call):
        is_nan = call.operands[-1].tensor.isnan()  # the sign and the other bits of a NaN may be any
        fits = not is_bitcast(call) or is_nan.shape == results[0].tensor.shape
        return [is_nan if fits else is_nan.any()]
    if call.name in _OSCILLATING:
        return [call.operands[0].tensor.double().abs() > _PHASE_IS_LOST]
    if (name := _BOUNDARIES.get(call.name)) and call.arguments[name].tensor.isnan().any():
        # Such boundaries are not in order, and only a NaN has a sure place among them: the last.
        return [~torch.as_tensor(_tensor_of(call.arguments["self"])).isnan()]
    if call.name in allowed.ORDERINGS:
        return [_among_ties(call, result, is_last=result is results[-1]) for result in results]
    if (
        call.name in allowed.MOVES
        and len(results) == 2
        and results[1].dtype.is_integer
        and holds_floats(results[0].tensor)
    ):
        return [None, ~results[0].tensor.isfinite()]  # which of several NaNs or infinities a maximum has picked
    if call.is_exact and call.name in (*allowed.SCATTERS, "aten.index_copy"):
        return [_written_twice(call, results[0])]
    if call.name in _SCALED_PRODUCTS and call.arguments.get("alpha") == 0:
        # One library multiplies a NaN among the factors by that 0, and another leaves the product out.
        return [None if all(factor.tensor.isfinite().all() for factor in call.operands[1:]) else _ALL]
    marked = [_in_arithmetic(call, result, forbids_overflow) for result in results]
    if call.name in _SUMS and (cancelled := _cancelled(call, results[0])) is not None:
        return [cancelled if marked[0] is None else cancelled | marked[0]]
    return marked


def _cancelled(call: Call, result: Value) -> Flags:
    """Marks the sums in which large terms cancel, so that their order decides what is left of the small ones."""
    if not result.tensor.is_floating_point() or call.first.tensor.is_complex():
        return None
    sizes = call.first.tensor.double().abs()
    if not (sizes > _LARGE_TERMS).any():
        return None
    bound = Computer().results(replace(call, arguments={**call.arguments, "self": Value(sizes, FP64, Memory())}))
    return (bound > _LARGE_TERMS) & bound.isfinite() & (result.tensor.abs() < bound * _CANCELLED)


def _has_nan_term(call: Call) -> TorchTensor:
    """Marks the sums that are NaN in any order, whatever infinities their other terms hold."""
    if call.name not in _SUMS or call.is_in_place or call.first.tensor.is_complex():
        return ~_ALL
    nans = torch.where(call.first.tensor.isnan(), math.nan, 0.0).double()
    return Computer().results(replace(call, arguments={**call.arguments, "self": Value(nans, FP64, Memory())})).isnan()


def _among_ties(call: Call, result: Value, is_last: bool) -> Flags:
    given, tensor = call.arguments, call.first.tensor
    if given.get("sorted") is False:
        return _ALL
    gives_indices = call.name == "aten.argsort" or (is_last and ("dim" in call.overload.parameters))
    if not gives_indices or given.get("stable") or not tensor.dim():
        return None
    axis = given.get("dim", -1)
    ordered, order = tensor.sort(dim=axis)
    is_tied = torch.zeros(tensor.shape, dtype=torch.bool)
    is_tied.scatter_(axis, order, as_tensor(undefined.in_ties(ordered.numpy(), axis)))
    picks = result.tensor if result.tensor.dim() == tensor.dim() else result.tensor.unsqueeze(axis)
    return is_tied.gather(axis, picks).reshape(result.tensor.shape)


def _written_twice(call: Call, result: Value) -> Flags:
    """Marks the places that get several values, of which any may stay."""
    source = next((name for name in ("values", "src", "source") if isinstance(call.arguments.get(name), Value)), None)
    if source is None:
        return None
    given = {name: mapped(value, _tensor_of) for name, value in call.arguments.items()}
    counts, ones = torch.zeros(result.tensor.shape), torch.ones(given[source].shape)
    if call.name == "aten.scatter":
        counts.scatter_add_(given["dim"], given["index"], ones)
    elif call.name == "aten.index_copy":
        counts.index_add_(given["dim"], given["index"], ones)
    elif call.name == "aten.put":
        counts.put_(given["index"], ones, accumulate=True)
    else:
        torch.ops.aten.index_put_(counts, given["indices"], ones, True)
    return counts > 1


def _tensor_of(value: Any) -> Any:
    return value.tensor if isinstance(value, Value) else value


def _in_arithmetic(call: Call, result: Value, forbids_overflow: bool) -> Flags:
    operands = [call.arguments["src"]] if call.name == "aten.copy" else call.operands
    floats = [operand.tensor for operand in operands if operand.dtype.kind == "float"]
    is_pointwise = call.name in allowed.POINTWISE and not call.is_foreach
    if result.dtype.kind == "float":
        if call.is_exact or not result.memory.sources or result.tensor.isfinite().all():
            return None
        if is_pointwise and floats and not any(tensor.is_complex() for tensor in (*floats, result.tensor)):
            return as_tensor(undefined.in_floats(result.array, [tensor.numpy() for tensor in floats]))
        if not any(tensor.isinf().any() for tensor in floats):
            return result.tensor.isinf()
        return ~result.tensor.isfinite() & ~_has_nan_term(call)
    if result.dtype is BOOL or call.name == "aten.frexp":  # whose exponent is no cast
        return None
    if not is_pointwise:
        # A sum or a scan with `dtype=` casts its floats first.
        casts = floats and "dtype" in call.arguments and call.name not in allowed.FACTORIES
        return _ALL if casts and undefined.in_cast(floats[0].real.numpy(), result.dtype).any() else None
    if floats:
        return as_tensor(undefined.in_cast(floats[0].real.numpy(), result.dtype))
    if call.name not in INTEGER_DIVISIONS and call.name not in _ON_INTEGERS:
        return None
    a, b = (_tensor_of(call.arguments[name]) for name in call.overload.parameters[:2])
    if call.name in INTEGER_DIVISIONS:
        return division_faults(a, b)
    a, b = (np.atleast_1d(np.asarray(operand)).astype(numbers.holder(result.dtype)) for operand in (a, b))
    marked = undefined.in_integers(_ON_INTEGERS[call.name], a, b, result.dtype, forbids_overflow)
    return None if marked is None else as_tensor(marked if result.tensor.dim() else marked.reshape(()))
