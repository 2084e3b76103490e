"""What the operator table tells of the results in one graph: their shapes, and the range of their integers."""

from __future__ import annotations

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Result, Returns, Span
from tritonlint.core.graph.events import ExternCall, Item
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size, product


class Results:
    """Answers by the result's storage. An operand that no assert describes gets the shape that its own maker tells."""

    def __init__(self, graph: Graph) -> None:
        self._makers: dict[Storage, tuple[ExternCall, int]] = {}  # the call, and the result's position
        self._results: dict[Storage, Result | None] = {}
        self._whole: dict[Tensor, ExternCall] = {}
        # In order, so that a long chain of results without asserts needs no recursion.
        for event in graph.events:
            if isinstance(event, ExternCall) and _makes_new_tensors(event):
                self._whole[event.result] = event
                self._note(event.result, event, 0)
            elif isinstance(event, Item) and event.source in self._whole and isinstance(event.key, int):
                self._note(event.result, self._whole[event.source], event.key)

    def _note(self, tensor: Tensor, call: ExternCall, position: int) -> None:
        self._makers[tensor.storage] = call, position
        self._results[tensor.storage] = calls.result_of(calls.row_of(call), call.arguments, position, self._shape_of)

    def _shape_of(self, operand: Tensor) -> Sizes | None:
        return self.shape(operand.storage) if operand.shape is None and not operand.storage.spoiled else None

    def shape(self, storage: Storage) -> Sizes | None:
        result = self._results.get(storage)
        return tuple(result.shape) if result and not result.may_be_padded else None

    def extent(self, storage: Storage) -> tuple[Size, bool]:
        """Returns how many elements the storage has at least, and whether it surely has no more."""
        result = self._results.get(storage)
        return (product(result.shape), not result.may_be_padded) if result else (None, False)

    def integers(self, storage: Storage) -> Span | None:
        if storage not in self._makers:
            return None
        call, position = self._makers[storage]
        return calls.integers_of(calls.row_of(call), call.arguments, position, self._shape_of)


def _makes_new_tensors(call: ExternCall) -> bool:
    row = calls.row_of(call)
    return row.returns in (Returns.NEW, Returns.UNWRITTEN) and not calls.outputs_of(row, call.arguments)
