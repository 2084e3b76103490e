"""The values of torch's operators that wrappers call, on arrays. Any other is an unknown function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.values.evaluate import convolutions, numbers
from tritonlint.values.evaluate.numbers import Array, sorting_order

Operator = Callable[..., Array | tuple[Array | None, ...]]


def _product(a: Array, b: Array) -> Array:
    return np.asarray(a.astype(np.float64, copy=False) @ b.astype(np.float64, copy=False))


def _added_product(bias: Array, a: Array, b: Array, *, alpha: float = 1, beta: float = 1) -> Array:
    return np.asarray(alpha * _product(a, b) + (beta * bias if beta else 0))


def _reduction(ufunc: np.ufunc) -> Callable[..., Array]:
    def reduce(x: Array, dim: list[int] | int | None = None, keepdim: bool = False, *, dtype: object = None) -> Array:
        axes = tuple(dim) or None if isinstance(dim, list) else dim
        return np.asarray(ufunc.reduce(x, axes, keepdims=bool(keepdim)))

    return reduce


def _sort(x: Array, dim: int = -1, descending: bool = False, *, stable: bool | None = None) -> tuple[Array, Array]:
    """As in a kernel, ties come out backwards unless the sort is stable."""
    order = sorting_order(x if stable else np.flip(x, dim), dim, descending)
    order = order if stable else x.shape[dim] - 1 - order
    return np.take_along_axis(x, order, dim), order


def _converted(x: Array, dtype: DType) -> Array:
    if not isinstance(dtype, DType):
        raise TypeError
    return numbers.converted(x, dtype)


def _index(x: Array, indices: Sequence[Array | None]) -> Array:
    return np.asarray(x[tuple(slice(None) if each is None else each for each in indices)])


def _accumulated_at(x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False) -> Array:
    where = tuple(slice(None) if each is None else each for each in indices)
    result = x.copy()
    if accumulate:
        np.add.at(result, where, values)  # type: ignore[arg-type]
    else:
        result[where] = values
        if (result[where] != values).any():
            raise TypeError  # an index occurs twice, and either value may stay
    return result


def _padded(mode: Literal["constant", "edge", "reflect"]) -> Callable[..., Array]:
    def pad(x: Array, widths: list[int], value: float = 0) -> Array:
        pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + list(zip(widths[-2::-2], widths[::-2], strict=True))
        return np.pad(x, pairs, mode, constant_values=value) if mode == "constant" else np.pad(x, pairs, mode)

    return pad


# By name, without library and overload. A TypeError or ValueError says that these operands are not modelled.
OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(("mm", "bmm", "_int_mm", "mm_dtype", "bmm_dtype"), lambda a, b, out_dtype=None: _product(a, b)),
    **dict.fromkeys(("addmm", "baddbmm", "bias_addmm"), _added_product),
    "_mm_plus_mm": lambda a, b, c, d: _product(a, b) + _product(c, d),
    "convolution": convolutions.forward,
    "conv1x1_via_mm": lambda x, weight: convolutions.forward(x, weight),
    "convolution_backward": convolutions.backward,
    "sum": _reduction(np.add),
    "prod": _reduction(np.multiply),
    "amax": _reduction(np.maximum),
    "amin": _reduction(np.minimum),
    "cumsum": lambda x, dim, *, dtype=None: np.cumsum(x, dim),
    "cumprod": lambda x, dim, *, dtype=None: np.cumprod(x, dim),
    "sort": _sort,
    "nonzero": np.argwhere,
    "index": _index,
    "index_put_": _accumulated_at,
    "to": _converted,
    **dict.fromkeys(("clone", "item"), lambda x: x),
    **{f"replication_pad{rank}d": _padded("edge") for rank in "123"},
    **{f"reflection_pad{rank}d": _padded("reflect") for rank in "123"},
    "constant_pad_nd": _padded("constant"),
}
# These do not read what their first operand held.
OVERWRITING: dict[str, Operator] = {
    "copy_": lambda source, non_blocking=False: np.asarray(source),
    "fill_": np.asarray,
    "zero_": lambda: np.zeros(()),
}
