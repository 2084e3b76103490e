"""What the arguments of one of torch's operators tell of its results: their shapes, and the range of their integers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from tritonlint.analysis.dataflow import operators
from tritonlint.core.graph import result_shapes as shapes
from tritonlint.core.graph.events import ExternCall, Item
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.core.graph.result_shapes import MISFITS, Operands, ResultShape, Shapes
from tritonlint.core.graph.sizes import Size, compute, is_size, product

Span = tuple[Size, Size]  # both ends included


class _Operator(NamedTuple):
    parameters: str  # the leading ones, in order
    shapes: Shapes | None = None
    integers: tuple[int, Callable[[Operands], Span]] | None = None  # which result holds them
    may_be_padded: bool = False


def _below(count: Size) -> Span:
    return 0, compute("sub", count, 1)


def _along_axis(given: Operands) -> Span:
    return _below(product(given["self"].shape) if given["dim"] is None else given["self"].shape[given["dim"]])


def _gradients(given: Operands) -> list[ResultShape]:
    weight = given["weight"]
    channels = compute("mul", weight.shape[1], given["groups"]) if given["transposed"] else weight.shape[0]
    return [*(ResultShape(given[name].shape, None) for name in ("input", "weight")), ResultShape([channels], None)]


def _attention(given: Operands) -> list[ResultShape]:
    return [*shapes.attention(given), ResultShape(given["query"].shape[:-1], None)]


def _rows_by_group(operation: str) -> Shapes:
    def result(given: Operands) -> list[ResultShape]:
        rows, *rest = given["self"].shape
        return [ResultShape([compute(operation, rows, given["group_size"]), *rest], None)]

    return result


def _longest_side(given: Operands) -> Span:
    return _below(reduce(lambda a, b: compute("max", a, b), given["self"].shape))


_CONVOLUTION = "stride padding dilation transposed output_padding groups"
_WINDOW = "self kernel_size stride padding"
_POOLS = ("avg_pool{}d", "max_pool{}d_with_indices", "_adaptive_avg_pool{}d", "adaptive_max_pool{}d")
_PLACES = (1, _along_axis)
_DEFAULTS = {
    "dim": -1, "keepdim": False, "stride": [], "padding": [0], "dilation": [1], "ceil_mode": False, "dtype": None,
    "out_int32": False,
}  # fmt: skip
_OPERATORS = {
    "convolution": _Operator(f"input weight bias {_CONVOLUTION}", shapes.convolution),
    "convolution_backward": _Operator(f"grad input weight bias_sizes {_CONVOLUTION}", _gradients),
    **{
        f"_scaled_dot_product_{kind}_attention{way}": _Operator(parameters, results, may_be_padded=True)
        for kind in ("flash", "efficient", "cudnn")
        for way, parameters, results in (
            ("", "query key value", _attention),
            ("_backward", "grad query key value", shapes.like("query", "key", "value")),
        )
    },
    **{
        name.format(axes): operator
        for axes in (2, 3)
        for name, operator in {
            "avg_pool{}d": _Operator(f"{_WINDOW} ceil_mode", shapes.pooling(axes)),
            "max_pool{}d_with_indices": _Operator(f"{_WINDOW} dilation ceil_mode", shapes.pooling(axes)),
            "_adaptive_avg_pool{}d": _Operator("self output_size", shapes.adaptive_pooling),
            "adaptive_max_pool{}d": _Operator("self output_size", shapes.adaptive_pooling),
            **dict.fromkeys(
                (f"{pool}_backward" for pool in _POOLS),
                _Operator("grad self", shapes.like("self")),
            ),
        }.items()
    },
    **dict.fromkeys(("sort", "cummax", "cummin"), _Operator("self dim", shapes.ordered, _PLACES)),
    "topk": _Operator("self k dim", shapes.ordered, _PLACES),
    "kthvalue": _Operator("self k dim keepdim", shapes.selected, _PLACES),
    "mode": _Operator("self dim keepdim", shapes.selected, _PLACES),
    **dict.fromkeys(("cumsum", "cumprod"), _Operator("self dim", shapes.accumulated)),
    "all_gather_into_tensor": _Operator("self group_size", _rows_by_group("mul")),
    "reduce_scatter_tensor": _Operator("self reduce_op group_size", _rows_by_group("floordiv")),
    "nonzero": _Operator("self", None, (0, _longest_side)),
    "randperm": _Operator("n", shapes.drawn, (0, lambda given: _below(given["n"]))),
    "searchsorted": _Operator("sequence self", shapes.searched, (0, lambda given: (0, given["sequence"].shape[-1]))),
    "bucketize": _Operator("self sequence", shapes.searched, (0, lambda given: (0, given["sequence"].shape[-1]))),
}


class Results:
    def __init__(self, graph: Graph) -> None:
        self._sources: dict[Storage, tuple[ExternCall, int, Tensor]] = {}
        self._operands: dict[ExternCall, Operands] = {}
        for event in graph.events:
            if isinstance(event, ExternCall) and operators.is_torchs_own(event):
                if operators.named(event)[1] in _OPERATORS and "out" not in event.keywords:
                    self._sources[event.result.storage] = event, 0, event.result
            elif isinstance(event, Item) and event.source.storage in self._sources and isinstance(event.key, int):
                self._sources[event.result.storage] = self._sources[event.source.storage][0], event.key, event.result
        # In order, so that a long chain of results without asserts needs no recursion.
        for call, _, _ in self._sources.values():
            if call not in self._operands:
                self._operands[call] = self._bound(call)

    def extent(self, storage: Storage) -> tuple[Size, bool]:
        """The elements that it has at least, and whether it has no more."""
        shape = self.shape(storage)
        if shape is None:
            return None, False
        return product(shape), not _OPERATORS[operators.named(self._sources[storage][0])[1]].may_be_padded

    def integers(self, storage: Storage) -> Span | None:
        with suppress(*MISFITS):
            call, position, _ = self._sources[storage]
            known = _OPERATORS[operators.named(call)[1]].integers
            if known and known[0] == position and all(map(is_size, span := known[1](self._operands[call]))):
                return span
        return None

    def shape(self, storage: Storage) -> tuple[Size, ...] | None:
        with suppress(*MISFITS):
            call, position, _ = self._sources[storage]
            infer = _OPERATORS[operators.named(call)[1]].shapes
            result = infer(self._operands[call])[position] if infer else None
            return tuple(result.shape) if result else None
        return None

    def _bound(self, call: ExternCall) -> Operands:
        names = _OPERATORS[operators.named(call)[1]].parameters.split()
        given = {name: _DEFAULTS[name] for name in (*names, "dtype", "out_int32") if name in _DEFAULTS}
        return {
            name: self._with_shape(value) if isinstance(value, Tensor) else value
            for name, value in {**given, **dict(zip(names, call.args, strict=False)), **call.keywords}.items()
        }

    def _with_shape(self, tensor: Tensor) -> Tensor:
        if tensor.shape is not None:
            return tensor if tensor.strides is not None else replace(tensor, shape=None)
        return replace(tensor, shape=self.shape(tensor.storage))
