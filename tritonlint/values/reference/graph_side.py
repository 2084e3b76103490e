"""An ATen graph as the first side of a comparison: torch runs it on the CPU, on the wrapper's own inputs."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.fx import FxGraph, FxNode
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.values.compare.interface import saves_for_backward
from tritonlint.values.compare.sides import Case, Mode, Output, OutputTensor, Returned, Run, SizeValues
from tritonlint.values.evaluate.element_stores import Contents, DenseCells
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array, if_any
from tritonlint.values.evaluate.strided import Strided, row_major
from tritonlint.values.evaluate.valid_values import bit_of
from tritonlint.values.reference import nodes
from tritonlint.values.reference.compilation import Compilation
from tritonlint.values.reference.operators.allowed import is_in_place
from tritonlint.values.reference.operators.tensors import Memory, Value, as_tensor
from tritonlint.values.reference.rounded_calls import RoundedCalls
from tritonlint.values.reference.statistics import saved_statistics

Observer = Callable[[FxNode, Any], None]
_COPIED_ANYWAY = 2**20  # elements of an input


@dataclass(eq=False)
class GraphSide:
    compilation: Compilation
    graph: FxGraph
    # For each set of sizes, the numbers that a forward graph has saved for this one, by their positions.
    saved_numbers: dict[tuple[tuple[str, int], ...], dict[int, int | float]] = field(default_factory=dict)

    def run(self, case: Case, mode: Mode, observe: Observer | None = None) -> GraphRun:
        return GraphRun(self, case, mode, observe)

    @cached_property
    def may_be_written(self) -> set[str]:
        """The nodes whose memory an in-place operator may reach. A view's base is always its first operand."""
        found: set[str] = set()
        for node in reversed(self.graph.nodes):
            if is_in_place(node.operator) or node.name in found:
                found.update(node.operands if "._foreach_" in node.operator else node.operands[:1])
        return found

    @cached_property
    def saved_statistics(self) -> set[int]:
        return saved_statistics(self.graph) if saves_for_backward(self.compilation.names) else set()

    def numbers_at(self, sizes: SizeValues) -> dict[int, int | float]:
        return self.saved_numbers.setdefault(tuple(sizes.items()), {})


class GraphRun(Run):
    def __init__(self, side: GraphSide, case: Case, mode: Mode, observe: Observer | None) -> None:
        compilation = side.compilation
        self.random_source = bit_of(len(compilation.inputs))
        self.inlined_source = self.random_source << 1
        self._calls = RoundedCalls(mode, case, compilation.literals, self.random_source)
        views = compilation.views(case.sizes)
        names = (node.name for node in side.graph.nodes if node.kind == "placeholder")
        written = {
            given for given, name in zip(compilation.arguments, names, strict=True) if name in side.may_be_written
        }
        self.input_values = [
            _input(case, number, view, given in written or given.is_constant)
            for number, (given, view) in enumerate(zip(compilation.inputs, views, strict=True))
        ]
        saved = side.numbers_at(case.sizes)
        arguments = [
            self.input_values[compilation.numbers[given]]
            if isinstance(given.value, Tensor)
            else saved.get(at, compilation.number_for(given, case.sizes))
            for at, given in enumerate(compilation.arguments)
        ]
        constants: dict[str, Any] = dict(compilation.subgraphs)
        for known, sources in ((compilation.stored, 0), (compilation.inlined, self.inlined_source)):
            constants |= {name: _viewing(view, cells.copy(), sources) for name, (view, cells) in known.items()}
        taken = zip(compilation.inputs, self.input_values, strict=True)
        constants |= {given.name: value for given, value in taken if given.is_constant}
        with torch.no_grad():
            self.outputs = nodes.evaluate(side.graph, arguments, constants, self._calls, observe)
        self.inputs = [OutputTensor(view) for view in views]
        self.returned = [_described(value) for value in self.outputs]
        self._saved_statistics = side.saved_statistics
        self._flattened: tuple[Output, Contents] | None = None

    def tensor_of(self, output: Output) -> Any:
        return (self.input_values if output.is_input else self.outputs)[output.number]

    def read(self, output: Output, elements: Array) -> Contents:
        if not self._flattened or self._flattened[0] != output:
            value = self.tensor_of(output)
            flags = value.poison
            if not output.is_input and output.number in self._saved_statistics:
                flags = value.tensor.isnan() if flags is None else flags | value.tensor.isnan()
            if flags is not None and value.tensor.is_complex():
                flags = flags[..., None].expand(*flags.shape, 2)
            self._flattened = output, (value.array.reshape(-1), None if flags is None else flags.numpy().reshape(-1))
        values, poison = self._flattened[1]
        return values[elements], None if poison is None else if_any(poison[elements])

    def changes(self, output: Output) -> bool:
        return not output.is_input or bool(self.tensor_of(output).memory.is_changed)

    def sources_of(self, output: Output) -> int:
        value = self.tensor_of(output) if output.is_input or output.number < len(self.outputs) else None
        return value.memory.sources if isinstance(value, Value) else 0

    @property
    def work(self) -> int:
        return self._calls.work

    @property
    def float_types(self) -> Set[DType]:
        return self._calls.float_types

    @property
    def has_met_undefined(self) -> bool:
        return self._calls.has_met_undefined


def _input(case: Case, number: int, view: Strided, may_be_written: bool) -> Value:
    """A large input that the graph only reads shares its memory with the wrapper's."""
    drawn = case.sample.cells(number, view)
    cells = drawn.whole()
    if cells is None:
        cells = DenseCells(view.dtype, view.reach, drawn).values
    elif may_be_written or len(cells) <= _COPIED_ANYWAY:
        cells = cells.copy()
    return _viewing(view, cells, bit_of(number))


def _viewing(view: Strided, cells: Array, sources: int) -> Value:
    tensor = as_tensor(cells).as_strided(view.shape, view.strides, view.offset)
    return Value(torch.view_as_complex(tensor) if view.is_complex else tensor, view.dtype, Memory(sources))


def _described(value: Any) -> Returned:
    if value is None or isinstance(value, int | float):
        return value
    if not isinstance(value, Value):
        raise Unevaluated("an output of the graph is neither a tensor nor a number")
    is_complex = value.tensor.is_complex()
    shape = (*value.tensor.shape, 2) if is_complex else tuple(value.tensor.shape)
    view = Strided(Storage(), value.dtype, shape, row_major(shape), 0, is_complex)
    # A CPU kernel need not pick the strides that one for CUDA does.
    return OutputTensor(view, are_strides_known=False, is_opaque=value.is_opaque)
