"""Computes torch's operators on arrays. A row of `core/aten` names its function here, in its field `values`.
Where several operators share a row, as the elementwise ones do, the function goes by the operator instead.

Each function takes the bound arguments, with an array for each tensor, and returns its results in order. It raises
ValueError for arguments that it does not model, and IndexError where torch would fail on an index. Where torch
leaves some elements of a result unspecified, that is a masked array.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from tritonlint.core.aten.row import Arguments
from tritonlint.core.aten.table import ROWS, operator_of
from tritonlint.values.evaluate import convolutions, elementwise, numbers, undefined
from tritonlint.values.evaluate.attention import attention
from tritonlint.values.evaluate.numbers import Array

Model = Callable[[Arguments], Sequence[Array | None]]


def _operand(given: Arguments) -> Array:
    """Returns the first operand, cast to `dtype=` if there is one. torch does that before it reduces or scans."""
    first: Array = next(iter(given.values()))
    return numbers.converted(first, given["dtype"]) if given.get("dtype") else first


def _matrix_product(a: Array, b: Array) -> Array:
    return np.asarray(a.astype(np.float64, copy=False) @ b.astype(np.float64, copy=False))


def _added_product(given: Arguments) -> list[Array]:
    addend, a, b, *_ = given.values()
    product = given["alpha"] * _matrix_product(a, b)
    return [product + given["beta"] * addend if given["beta"] else product]


def _reduction(ufunc: np.ufunc) -> Model:
    def reduce(given: Arguments) -> list[Array]:
        dim = given.get("dim")
        axes = (tuple(dim) or None) if isinstance(dim, list) else dim  # an empty list means all of them
        return [np.asarray(ufunc.reduce(_operand(given), axes, keepdims=given.get("keepdim", False)))]

    return reduce


def _mean(given: Arguments) -> list[Array]:
    (total,) = _reduction(np.add)(given)
    assert total is not None
    return [total / np.float64(given["self"].size / max(total.size, 1))]


def _log_softmax(given: Arguments) -> Array:
    shifted = given["self"] - given["self"].max(given["dim"], keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(given["dim"], keepdims=True)))


def _sorted(x: Array, dim: int, descending: bool, stable: bool) -> list[Array]:
    """As in a kernel, ties come out backwards unless the sort is stable."""
    if not -x.ndim <= dim < x.ndim:
        raise ValueError("it has no such dimension")
    if stable:
        order = numbers.sorting_order(x, dim, descending)
    else:
        order = x.shape[dim] - 1 - numbers.sorting_order(np.flip(x, dim), dim, descending)
    values = np.take_along_axis(x, order, dim)
    return [values, order if stable else np.ma.masked_array(order, undefined.in_ties(values, dim))]


def _topk(given: Arguments) -> list[Array]:
    if not given["sorted"]:
        raise ValueError("the order of the results is up to the back end")
    everything = _sorted(given["self"], given["dim"], given["largest"], stable=False)
    contenders = np.moveaxis(everything[0], given["dim"], 0)[: given["k"] + 1]
    if undefined.in_ties(contenders, 0).any():
        raise ValueError("which of two equal values comes first is up to the back end")
    return [np.take(np.asarray(result), range(given["k"]), given["dim"]) for result in everything]


def _subscript(given: Arguments) -> Any:
    return tuple(slice(None) if index is None else index for index in given["indices"])


def _index_put(given: Arguments) -> list[Array]:
    result, where, values = given["self"].copy(), _subscript(given), given["values"]
    if given["accumulate"]:
        np.add.at(result, where, values)
        return [result]
    result[where] = values
    if numbers.unequal(result[where], values).any():
        raise ValueError("an index occurs twice, and either value may stay")
    return [result]


def _padding(mode: Literal["constant", "edge", "reflect"]) -> Model:
    def pad(given: Arguments) -> list[Array]:
        x, widths, *_ = given.values()
        # torch lists the widths in pairs, from the last dimension backwards.
        pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + list(zip(widths[-2::-2], widths[::-2], strict=True))
        if not pairs:
            return [x]
        if mode == "constant":
            return [np.pad(x, pairs, mode, constant_values=given["value"])]
        return [np.pad(x, pairs, mode)]

    return pad


MODELS: dict[str, Model] = {
    "nothing": lambda given: [],
    "converted": lambda given: [_operand(given)],
    "source": lambda given: [np.asarray(given["src"] if "src" in given else given["value"])],
    "zeros": lambda given: [np.zeros(())],
    "matrix_product": lambda given: [_matrix_product(given["self"], given["mat2"])],
    "added_product": _added_product,
    "two_products": lambda given: [_matrix_product(given["a"], given["b"]) + _matrix_product(given["c"], given["d"])],
    "convolution": convolutions.forward,
    "convolution_backward": convolutions.backward,
    "attention": attention,
    "total": _reduction(np.add),
    "product": _reduction(np.multiply),
    "largest": _reduction(np.maximum),
    "smallest": _reduction(np.minimum),
    "running_total": lambda given: [np.cumsum(_operand(given), given["dim"])],
    "running_product": lambda given: [np.cumprod(_operand(given), given["dim"])],
    "sort": lambda given: _sorted(given["self"], given["dim"], given["descending"], bool(given.get("stable"))),
    "topk": _topk,
    "nonzero": lambda given: [np.argwhere(given["self"])],
    "index": lambda given: [np.asarray(given["self"][_subscript(given)])],
    "index_put": _index_put,
    "flip": lambda given: [np.flip(given["self"], given["dims"])],
    "constant_pad": _padding("constant"),
    "reflection_pad": _padding("reflect"),
    "replication_pad": _padding("edge"),
}
_BY_OPERATOR: dict[str, Model] = {
    "reshape": MODELS["converted"],  # where it cannot be a view
    "mean": _mean,
    "_softmax": lambda given: [np.exp(_log_softmax(given))],
    "_log_softmax": lambda given: [_log_softmax(given)],
    "cat": lambda given: [np.concatenate(given["tensors"], given["dim"])],
}
# These raise ValueError for some values of their operands, and not only for some of their options.
MAY_REFUSE_VALUES = frozenset({"attention", "topk", "index_put"})


def model_of(row_name: str) -> Model | None:
    if row_name not in ROWS:
        return None
    if ROWS[row_name].values:
        return MODELS[ROWS[row_name].values]
    library, _, name = operator_of(row_name).partition(".")
    if library != "aten":
        return None
    if name in _BY_OPERATOR:
        return _BY_OPERATOR[name]
    function = elementwise.FUNCTIONS.get(name.removesuffix("_"))
    return (lambda given: [np.asanyarray(function(*given.values()))]) if function else None
