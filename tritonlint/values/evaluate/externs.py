"""Evaluates a graph's extern calls, and puts their results where the graph expects them.

An operator that has a model (`operators.py`) is computed, and one that only views its operand is followed (`views.py`).
Any other is an *unknown call*, whose results are made up (`made_up.py`).
"""

from __future__ import annotations

import numpy as np

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Sync
from tritonlint.core.aten.signatures import has_declared_types
from tritonlint.core.graph.dtypes import BOOL, BY_TORCH_NAME, I64, DType
from tritonlint.core.graph.events import ExternCall, Item
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.values.evaluate import deferred_calls, views
from tritonlint.values.evaluate.computed import computed, contents_of, stored
from tritonlint.values.evaluate.element_stores import Cells, Contents
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.made_up import MadeUpCalls
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.operators import MAY_REFUSE_VALUES, Model, model_of
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided, row_major
from tritonlint.values.evaluate.tensors import Bindings, tensors_of


class ExternCalls:
    def __init__(self, graph: Graph, bindings: Bindings, heap: Heap, made_up: MadeUpCalls, options: RunOptions) -> None:
        self._bindings, self._heap, self._made_up, self._options = bindings, heap, made_up, options
        self._items: dict[Tensor, list[Item]] = {}
        for item in graph.all(Item):
            self._items.setdefault(item.source, []).append(item)
        events = (event for event in graph.events if not isinstance(event, Item))
        self._used = {tensor.storage for event in events for tensor in tensors_of(event)}

    def run(self, call: ExternCall) -> tuple[list[Strided], list[Strided]]:
        """Returns what the call read, and what it wrote."""
        row = calls.row_of(call)
        if calls.is_cpu_kernel(call):
            raise Unevaluated(f"the CPU kernel {call.operator.partition('.')[2]} is not evaluated")
        if row.sync is Sync.AWAITS_COLLECTIVE:
            self._made_up.note_wait(call)
        if row.sync is Sync.AWAITS_COLLECTIVE or row.values == "nothing":
            return [], []
        operands = Operands.of(call, self._results(call), self._bindings, self._heap)
        is_understood = _is_understood(call)
        if is_understood and (viewed := views.viewed(operands)):
            self._bindings.placed |= {tensor.storage: view for tensor, view in viewed.items()}
            return [], []
        model = self._options.library(operands) if self._options.library else None
        if model is None and is_understood:
            model = self._model(operands)
        reads = list(dict.fromkeys(operands.views[tensor] for tensor in operands.read))
        if model and self._heap.is_sparse and reads and self._can_wait(operands):
            return reads, self._defer(operands, model)
        contents = contents_of(operands, self._heap, self._options)
        results = (computed(operands, model, contents, self._options) if model else None) or {}
        written = [self._put(operands, tensor, results[at]) for at, tensor in operands.results if at in results]
        # Besides its result, attention returns what its back end saves.
        rest = [(at, tensor) for at, tensor in operands.results if at not in results]
        if not results or (row.values == "attention" and any(tensor.storage in self._used for _, tensor in rest)):
            written += self._made_up.run(operands, contents, rest)
        return reads, written

    def _results(self, call: ExternCall) -> list[tuple[int, Tensor]]:
        """Lists the results that the wrapper takes, each with its position."""
        items = self._items.get(call.result, ())
        return [(item.key, item.result) for item in items if isinstance(item.key, int)] or [(0, call.result)]

    def _model(self, operands: Operands) -> Model | None:
        row, model = calls.row_of(operands.call), model_of(operands.call.row_name)
        types = [operands.arguments.get("dtype"), *(tensor.dtype for _, tensor in operands.results)]
        has_complex = any(view.is_complex for view in operands.views.values())
        if has_complex or any(isinstance(dtype, DType) and dtype.kind == "?" for dtype in types):
            return None
        # The back end decides the layout of attention, and type promotion that of an elementwise result.
        needs_layout = row.values == "attention" or not row.values
        is_unstated = any(at == 0 and tensor.shape is None for at, tensor in operands.results)
        return None if needs_layout and is_unstated else model

    def _can_wait(self, operands: Operands) -> bool:
        """Whether the results can be laid out now, and computed when they are read."""
        if calls.row_of(operands.call).values in MAY_REFUSE_VALUES:
            return False
        return all(
            tensor.shape is not None and self._bindings.type_of(tensor) and self._bindings.knows(tensor.shape)
            for _, tensor in operands.results
        )

    def _defer(self, operands: Operands, model: Model) -> list[Strided]:
        outs = {at: self._placed(operands, tensor, (), operands.float_type) for at, tensor in operands.results}
        deferred_calls.defer(operands, model, outs, self._heap, self._options)
        return list(outs.values())

    def _placed(self, operands: Operands, tensor: Tensor, shape: tuple[int, ...], presumed: DType) -> Strided:
        """Returns the view of a result, giving it a storage first if it has none. `shape` is what was computed."""
        bindings = self._bindings
        if bindings.placed.get(tensor.storage, tensor).storage not in self._heap.holdings:
            bindings.learn_shape(tensor, shape)
            if tensor.shape is None:
                view = Strided(tensor.storage, bindings.type_of(tensor) or presumed, shape, row_major(shape))
                bindings.guessed.add(tensor.storage)
            else:
                view = operands.laid_out(tensor, presumed)
            bindings.placed[tensor.storage] = view
            self._heap.place(view.storage, Holding(view.reach * view.dtype.size, {}))
            asked = operands.arguments.get("device")
            devices = [asked] if asked else [bindings.device_of(view.storage) for view in operands.views.values()]
            # A scalar on the host goes with tensors on any device.
            if known := [device for device in devices if isinstance(device, Device)]:
                bindings.devices[view.storage] = max(known, key=lambda device: device.type not in ("cpu", "pinned"))
        return bindings.view(tensor)

    def _put(self, operands: Operands, tensor: Tensor, contents: Contents) -> Strided:
        heap, asked = self._heap, operands.arguments.get("dtype")
        # torch computes an integer result in its own type, whereas numpy promotes otherwise.
        integer = BY_TORCH_NAME.get(contents[0].dtype.name, I64) if self._options.library else I64
        presumed = {"f": operands.float_type, "b": BOOL}.get(contents[0].dtype.kind, integer)
        view = self._placed(operands, tensor, contents[0].shape, asked if isinstance(asked, DType) else presumed)
        values, poison = stored(contents, view.dtype, self._options)
        if values.size == view.size:
            values, poison = values.reshape(view.shape), None if poison is None else poison.reshape(view.shape)
        elif not _broadcasts(values.shape, view.shape):
            raise Unevaluated("an operator's result does not have the shape that the wrapper expects")
        heap.taint(view.storage, operands.sources)
        if view.size <= heap.most_held:
            heap.assign(view, values, poison)
        elif values.size == 1 and view.size == heap.extent(view.storage, view.dtype):  # a fill needs no memory
            value = values.reshape(())
            heap.replace(view, Cells(lambda cells: (np.full(cells.shape, value), None)), operands.sources)
        else:
            raise OverBudget("the result of an extern call is too large")
        return view


def _is_understood(call: ExternCall) -> bool:
    """torch also takes a number for the second tensor of an operator such as `mul.Tensor`."""
    row, given = calls.row_of(call), call.arguments
    if not call.row_name:
        return False
    takes_number = is_size(given.get("other")) and has_declared_types(row, {**given, "other": Tensor()})
    return takes_number or has_declared_types(row, given)


def _broadcasts(shape: tuple[int, ...], onto: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], onto[::-1], strict=False)
    return len(shape) <= len(onto) and all(size in (1, wanted) for size, wanted in pairs)
