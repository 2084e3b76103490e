"""An extern call of a large graph is computed only when its result is read, and a matrix product only that far."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from tritonlint import limits
from tritonlint.core.aten import calls
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.computed import computed, contents_of, stored
from tritonlint.values.evaluate.element_stores import Contents
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.operators import Model
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided, row_major

# Gives a result's elements at some coordinates, of which there is one array for each axis.
_Elements = Callable[[list[Array]], Contents]


def defer(operands: Operands, model: Model, outs: Mapping[int, Strided], heap: Heap, options: RunOptions) -> None:
    """Puts a layer over each result's storage, which reads the operands as they are now."""
    earlier = heap.fork(operands.views[tensor].storage for tensor in operands.read)

    @cache
    def results() -> dict[int, Contents]:
        return computed(operands, model, contents_of(operands, earlier, options), options) or {}

    def of_whole(position: int, coordinates: list[Array]) -> Contents:
        if position not in results():
            raise Unevaluated(f"{operands.call.operator} is not modelled for these arguments")
        values, poison = results()[position]
        shape, index = outs[position].shape, tuple(coordinates)

        def picked(array: Array) -> Array:
            whole = array.reshape(shape) if array.size == outs[position].size else np.broadcast_to(array, shape)
            return np.asarray(whole[index]).reshape(-1)

        return picked(values), None if poison is None else picked(poison)

    for position, out in outs.items():
        is_product = calls.row_of(operands.call).factors
        elements = (
            partial(_of_product, operands, model, earlier, options) if is_product else partial(of_whole, position)
        )
        _cover(out, elements, heap, options)
        heap.taint(out.storage, operands.sources)
        heap.fork([out.storage])  # so that a later write gets a layer of its own


def _cover(out: Strided, elements: _Elements, heap: Heap, options: RunOptions) -> None:
    def produce(cells: Array) -> None:
        cells = numbers.distinct(cells)
        coordinates, holds = out.coordinates(cells)
        if holds.any():
            wanted = [np.broadcast_to(along, cells.shape)[holds] for along in coordinates]
            layer.write(cells[holds], *stored(elements(wanted), out.dtype, options))

    layer = heap.on_demand(out.storage, out.dtype, produce, lambda cell: bool(out.coordinates(cell)[1].any()))


def _of_product(
    operands: Operands, model: Model, earlier: Heap, options: RunOptions, coordinates: list[Array]
) -> Contents:
    """Makes each element a product of its own, of a 1 by k and a k by 1 matrix. Any addend is 1 by 1."""
    left, right = calls.row_of(operands.call).factors
    tensors = {name: value for name, value in operands.arguments.items() if isinstance(value, Tensor)}
    views = {name: operands.views[tensor] for name, tensor in tensors.items() if tensor in operands.read}
    *batch, row, column = (along[:, None, None] for along in coordinates)
    inner = np.arange(views[left].shape[-1])
    options.work.spend(100 * len(row) * len(inner))
    if len(row) * len(inner) * 4 > limits.OPERAND_CELLS:
        raise OverBudget(f"an element needs too much of the result of {operands.call.operator}")
    indices = {left: [*batch, row, inner], right: [*batch, inner[:, None], column]}
    given, poison = operands.for_model({}), np.zeros(len(row), bool)
    for name, view in views.items():
        index = indices.get(str(name), [*batch, row, column])
        steps = zip(index[::-1], view.shape[::-1], row_major(view.shape)[::-1], strict=False)
        values, lost = earlier.elements(view, sum((at % length * step for at, length, step in steps), 0 * row))
        given[name] = values
        if lost is not None:
            poison |= lost.any((1, 2))
        if options.is_strict:
            poison |= np.isinf(values).any((1, 2))
    return np.asarray(model(given)[0]).reshape(-1), poison
