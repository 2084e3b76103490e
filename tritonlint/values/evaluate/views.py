"""Follows the operators that only view their operand. `mode="lite"` leaves all of them to torch.

The wrapper asserts the shape and the strides of each result, so only its offset has to be worked out.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Arguments
from tritonlint.core.aten.table import operator_of
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.strided import Strided

_CHECKED_ELEMENTS = 4096
_KEEP_THE_START = (
    "alias detach lift_fresh t squeeze unsqueeze view _unsafe_view _reshape_alias expand permute transpose unfold "
    "view_as_real view_as_complex"
)


def _along(base: Strided, dim: int, index: int) -> int:
    """Returns the step to an index on one axis. A negative one counts from the end."""
    length = base.shape[dim]
    return base.strides[dim] * min(max(index + length if index < 0 else index, 0), length)


def _diagonal(base: Strided, given: Arguments, position: int) -> int:
    return _along(base, given["dim2" if given["offset"] >= 0 else "dim1"], abs(given["offset"]))


# How far from its operand's start the result at a position starts, in the operand's elements.
STEPS: dict[str, Callable[[Strided, Arguments, int], int]] = {
    **{f"aten.{name}": lambda *_: 0 for name in _KEEP_THE_START.split()},
    "aten.select": lambda base, given, _: _along(base, given["dim"], given["index"]),
    "aten.slice": lambda base, given, _: _along(base, given["dim"], given["start"] or 0),
    "aten.narrow": lambda base, given, _: _along(base, given["dim"], given["start"]),
    "aten.diagonal": _diagonal,
    "aten.unbind": lambda base, given, position: _along(base, given["dim"], position),
    "aten.split": lambda base, given, position: _along(base, given["dim"], position * given["split_size"]),
    "aten.split_with_sizes": lambda base, given, at: _along(base, given["dim"], sum(given["split_sizes"][:at])),
    "aten.as_strided": lambda base, given, _: 0 if (start := given["storage_offset"]) is None else start - base.offset,
}


def may_be_viewed(call: ExternCall) -> list[Tensor]:
    return calls.viewed_by_results(call) if _step_of(call) else []


def _step_of(call: ExternCall) -> Callable[[Strided, Arguments, int], int] | None:
    operator = operator_of(call.row_name)
    return STEPS.get("aten.view" if operator == "aten.reshape" else operator)


def viewed(operands: Operands) -> dict[Tensor, Strided] | None:
    """Returns each result as a view of the operand's storage, or None if it is none or its layout is not stated."""
    operator, step = operator_of(operands.call.row_name), _step_of(operands.call)
    first = calls.first_operand(operands.call)
    if step is None or not isinstance(first, Tensor):
        return None
    base, found = operands.views[first], {}
    given = {name: operands.evaluated(value, operands.views) for name, value in operands.arguments.items()}
    changes_type = operator in ("aten.view_as_real", "aten.view_as_complex") or "dtype" in given
    for position, tensor in operands.results:
        is_stated = tensor.shape is not None and tensor.strides is not None and None not in tensor.strides
        if not is_stated or (changes_type and tensor.dtype is None) or (base.is_complex and not changes_type):
            return None
        layout = operands.bindings.view(tensor, base.dtype)
        try:
            start = (base.offset + step(base, given, position)) * base.dtype.size // layout.dtype.size
        except IndexError:
            return None
        found[tensor] = layout._replace(storage=base.storage, offset=start)
    if operator == "aten.reshape" and not all(_has_the_same_cells(base, view) for view in found.values()):
        return None  # it is a copy
    return found


def _has_the_same_cells(a: Strided, b: Strided) -> bool:
    elements = np.arange(0, a.size, a.size // _CHECKED_ELEMENTS | 1)
    return a.size == b.size and (not a.size or np.array_equal(a.cells(elements), b.cells(elements)))
