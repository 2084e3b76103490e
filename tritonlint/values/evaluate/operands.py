"""An extern call as one run meets it: its operands with their layouts, and the results that the wrapper takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import FP32, DType
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Tensor, tensors_in
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.tensors import Bindings


class Operands(NamedTuple):
    call: ExternCall
    bindings: Bindings
    arguments: dict[str | int, object]  # without any `out=`
    read: list[Tensor]  # those whose contents it may use, in order and with repeats
    views: dict[Tensor, Strided]  # of every tensor among `arguments`
    sources: int  # the inputs that the read tensors depend on, one bit each
    results: list[tuple[int, Tensor]]  # each with its position

    @classmethod
    def of(cls, call: ExternCall, results: list[tuple[int, Tensor]], bindings: Bindings, heap: Heap) -> Operands:
        outputs, roles = calls.outputs_of(calls.row_of(call), call.arguments), calls.roles_by_parameter(call)
        arguments = {name: value for name, value in call.arguments.items() if name not in outputs}
        # A scatter in place leaves the elements that it misses, so they count as read here.
        read = list(tensors_in([arguments[name] for name in arguments if roles[name] not in (Role.IGNORE, Role.FILL)]))
        views = {tensor: bindings.view(tensor) for tensor in tensors_in(list(arguments.values()))}
        sources = 0
        for tensor in read:
            sources |= heap.sources(views[tensor].storage)
        return cls(call, bindings, arguments, read, views, sources, results)

    @property
    def name(self) -> str:
        """The operator's name without its library and its overload."""
        return (*self.call.operator.split("."), "")[1]

    @property
    def float_type(self) -> DType:
        """The type that a float result is taken to have where the wrapper does not say."""
        asked = self.arguments.get("dtype") or self.arguments.get("out_dtype")
        types = [asked, *(view.dtype for view in self.views.values())]
        return next((dtype for dtype in types if isinstance(dtype, DType) and dtype.kind == "float"), FP32)

    def evaluated(self, value: object, tensors: Mapping[Tensor, object]) -> object:
        """Replaces the sizes in an argument by numbers, and its tensors by what stands for them."""
        if isinstance(value, list | tuple):
            return [self.evaluated(item, tensors) for item in value]
        if isinstance(value, Tensor):
            return tensors[value]
        return self.bindings.number(value) if sizes.is_symbolic(value) else value

    def for_model(self, read: Mapping[Tensor, Array]) -> dict[str | int, object]:
        """Makes a model's arguments. A tensor that is not read only gives its shape."""
        arrays = {tensor: np.broadcast_to(0.0, view.shape) for tensor, view in self.views.items()} | dict(read)
        return {name: self.evaluated(value, arrays) for name, value in self.arguments.items()}

    def laid_out(self, result: Tensor, presumed: DType) -> Strided:
        is_transposed = calls.is_call_of(self.call, "aten.nonzero")
        return self.bindings.laid_out(result, presumed, list(self.views.values()), is_transposed)
