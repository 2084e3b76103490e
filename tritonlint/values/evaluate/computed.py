"""Runs an operator's model on the contents of its operands, with poison, rounding and noise as in a kernel."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.dtypes import FP32, DType
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.evaluate import numbers, undefined
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import Crash, OverBudget
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array, either, if_any
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.operators import Model
from tritonlint.values.evaluate.options import RunOptions


def contents_of(operands: Operands, heap: Heap, options: RunOptions) -> dict[Tensor, Contents]:
    count = sum(view.size for view in {operands.views[tensor] for tensor in operands.read})
    if count > (most := limits.OPERAND_CELLS * options.scale):
        raise OverBudget(f"the operands of {operands.call.operator} have more than {most:,} elements")
    options.work.spend(10 * count)
    return {tensor: heap.tensor(operands.views[tensor]) for tensor in dict.fromkeys(operands.read)}


def computed(
    operands: Operands, model: Model, contents: Mapping[Tensor, Contents], options: RunOptions
) -> dict[int, Contents] | None:
    """Returns the results by position, or None if the model does not cover these arguments.

    Poison travels through floats as NaN; in an integer operand it poisons every result.
    """
    arrays, poisoned = {}, []
    for tensor, (values, poison) in contents.items():
        arrays[tensor] = values
        if poison is not None:
            arrays[tensor] = np.where(poison, values.dtype.type(np.nan if values.dtype.kind == "f" else 0), values)
            poisoned.append(values)
    try:
        returned = model(operands.for_model(arrays))
    except (ValueError, OverflowError, TypeError):  # numpy refuses some mixes of types that torch promotes
        return None
    except IndexError:
        call = operands.call
        raise Crash(f"an index of {call.operator} is out of bounds", call.site, operands.sources) from None
    results: dict[int, Contents] = {}
    for position, result in enumerate(returned):
        if result is not None:
            values = np.asarray(result)
            poison = _poison_of(values, poisoned)
            if options.is_strict and (marked := _undefined(result, list(arrays.values()))) is not None:
                poison, options.has_met_undefined = either(poison, marked), True
            results[position] = values, poison
    return results


def _poison_of(result: Array, poisoned_operands: list[Array]) -> Array | None:
    if not poisoned_operands:
        return None
    is_traceable = all(array.dtype.kind == "f" for array in (result, *poisoned_operands))
    return np.isnan(result) if is_traceable else np.ones(result.shape, bool)


def _undefined(result: Array, operands: list[Array]) -> Array | None:
    """Marks what the model says is unspecified, and each NaN or infinity that may come of an infinity."""
    marked = np.ma.getmaskarray(result) if np.ma.isMaskedArray(result) else None
    if result.dtype.kind == "f" and any(np.isinf(operand).any() for operand in operands):
        marked = either(marked, ~np.isfinite(result))
    return if_any(marked)


def stored(contents: Contents, dtype: DType, options: RunOptions) -> Contents:
    """Converts a result to its tensor's type. An operator on 16-bit floats computes in float32, and then casts."""
    values, poison = contents
    marked = None
    if dtype.kind != "float":
        if values.dtype.kind == "f" and dtype.kind != "bool":
            marked = undefined.in_cast(values, dtype)
        values = numbers.converted(values, dtype)
    else:
        exact, is_whole = numbers.converted(values, dtype), values.dtype.kind != "f"
        values, wide = exact, FP32 if dtype.bits < 32 else dtype
        if is_whole or options.rounds_data(wide, is_cast=False):
            values = numbers.rounded(values, wide)
        elif options.noise:
            values = numbers.with_zeros_signed(numbers.inexact(values, options.noise), options.noise)
        if dtype is not wide and options.rounds_data(dtype, is_cast=True):
            values = numbers.rounded(numbers.saturated(values, dtype), dtype)
        marked = np.isinf(values) & np.isfinite(exact) if options.is_strict else None
    if options.is_strict and (marked := if_any(marked)) is not None:
        poison, options.has_met_undefined = either(poison, marked), True
    return values, poison
