"""Gives a wrapper's extern calls to torch, so that an operator means the same on both sides of a comparison."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Arguments
from tritonlint.core.aten.table import operator_of
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.fx import leaves
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.made_up import draws_seeds
from tritonlint.values.evaluate.numbers import Array, holder
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.operators import Model
from tritonlint.values.reference.operators import allowed, attention, random_numbers
from tritonlint.values.reference.operators.binding import bind, bind_by_name, why_refused
from tritonlint.values.reference.operators.computing import Computer, Refused
from tritonlint.values.reference.operators.tensors import Memory, Value, as_array, as_tensor, torch_type, widest

# A model gets the elements of its operands, and neither their memory nor their strides.
_NEED_MEMORY = allowed.UNWRITTEN | {"aten.as_strided", "aten.as_strided_scatter", "aten.as_strided_copy"}
_BY_NAME = {"memory_format": torch.contiguous_format, "layout": torch.strided}


class TorchLibrary:
    """Serves one run of a wrapper."""

    def __init__(self) -> None:
        self._computer = Computer()

    def __call__(self, operands: Operands) -> Model | None:
        call = operands.call
        if draws_seeds(call):
            shape = operands.bindings.view(call.result).shape
            return lambda given: [as_array(random_numbers.seeds(int(np.prod(shape)))).reshape(shape)]
        target = call.row_name.partition("@")[0] or call.operator
        operator = operator_of(target)
        row = calls.row_of(call)
        # The evaluator's own products are as fast, and its fills, copies and views need no memory.
        is_left = row.values in ("zeros", "source") or row.factors or operator in allowed.VIEWS - {"aten.reshape"}
        is_complex = any(view.is_complex for view in operands.views.values())
        if why_refused(operator) or operator in _NEED_MEMORY or (is_left and not is_complex):
            return None
        return partial(self._results, operands, target)

    def _results(self, operands: Operands, target: str, given: Arguments) -> list[Array | None]:
        """Raises what a model does: ValueError if it cannot tell, and IndexError where torch would stop."""
        arguments = {name: _for_torch(name, operands.arguments[name], value, operands) for name, value in given.items()}
        operator = operator_of(target)
        named = {name: value for name, value in arguments.items() if isinstance(name, str)}
        try:
            if operands.call.row_name:
                call = bind_by_name(operator, target[len(operator) + 1 :] or "default", named)
            else:
                call = bind(target, [value for name, value in arguments.items() if isinstance(name, int)], named)
            if call is None:
                raise ValueError("the installed torch has no overload for these arguments")
            results = self._computer.results(call)
        except Refused:
            raise IndexError from None
        except (RuntimeError, LookupError, AttributeError, Unevaluated) as error:
            raise ValueError(error) from None
        if call.is_foreach and call.is_in_place:
            raise ValueError("it has several operands for results")
        arrays = [_for_the_evaluator(result) for result in leaves(results)]
        if operator in allowed.SAVING:
            for at, tensor in operands.results:
                if at and tensor.shape is not None and (saved := arrays[at]) is not None:
                    arrays[at] = attention.fitted(saved, operands.bindings.integers(tensor.shape))
        return arrays


def _for_torch(name: object, spelled: Any, value: Any, operands: Operands) -> Any:
    """`spelled` is an argument as the wrapper has it, and `value` the same with its numbers and elements."""
    if isinstance(spelled, list | tuple):
        return [_for_torch(name, *pair, operands) for pair in zip(spelled, value, strict=True)]
    if isinstance(spelled, Tensor):
        view = operands.views[spelled]
        return Value(as_tensor(np.array(value, holder(view.dtype), order="C"), view.is_complex), view.dtype, Memory())
    if isinstance(value, DType):
        return torch_type(value)
    if value is not None and (isinstance(value, Device) or name == "device"):
        return torch.device("cpu")
    return _BY_NAME[str(name)] if name in _BY_NAME and value is not None else value


def _for_the_evaluator(result: Any) -> Array | None:
    if isinstance(result, torch.Tensor):
        return as_array(result.to(widest(result.dtype)))
    return None if result is None else np.asarray(result)
