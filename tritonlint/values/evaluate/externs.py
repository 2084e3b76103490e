"""Evaluates a graph's extern calls, and puts their results where the graph expects them.

An operator whose row names a model (`operators.py`) is computed. Any other is an *unknown call*: its results are made
up, and two calls whose operands agree get the same ones (`unknowns.py`).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tritonlint import limits
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role, Sync
from tritonlint.core.aten.signatures import has_declared_types
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import BOOL, FP16, FP32, I64, DType
from tritonlint.core.graph.events import ExternCall, Item
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Device, Storage, Tensor, tensors_in
from tritonlint.values.evaluate import numbers, unknowns
from tritonlint.values.evaluate.element_stores import Cells, Contents
from tritonlint.values.evaluate.failures import Crash, OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Sample, bit_of
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.operators import MODELS, Model
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided, row_major
from tritonlint.values.evaluate.tensors import Bindings, tensors_of
from tritonlint.values.evaluate.unknowns import Oracle, UnknownCall

# The bounds with which Inductor draws the seeds for its kernels, from torch 2.1 on and in 2.0.
_SEED_BOUNDS = ((-(2**63), 2**63 - 1), (0, 2**31))


class _Running(NamedTuple):
    """One call, with what is known of its operands."""

    call: ExternCall
    arguments: dict[str | int, object]  # without any `out=`
    read: list[Tensor]  # those whose contents it may use, in order and with repeats
    views: dict[Tensor, Strided]  # of every tensor among `arguments`
    sources: int  # the inputs that the read tensors depend on, one bit each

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


class ExternCalls:
    def __init__(
        self, graph: Graph, bindings: Bindings, heap: Heap, sample: Sample, oracle: Oracle, options: RunOptions
    ) -> None:
        self._bindings, self._heap, self._sample, self._oracle, self._options = bindings, heap, sample, oracle, options
        self._items: dict[Tensor, list[Item]] = {}
        for item in graph.all(Item):
            self._items.setdefault(item.source, []).append(item)
        events = (event for event in graph.events if not isinstance(event, Item))
        self._used = {tensor.storage for event in events for tensor in tensors_of(event)}
        self._draws = Counter[str]()  # how often each random operator has been called
        self.unknown: list[UnknownCall] = []
        self.shapeless: dict[Tensor, int] = {}  # results of unknown calls whose layout is never stated, by position
        self.made_up: dict[Storage, int] = {}  # the results of unknown calls, by their numbers

    def run(self, call: ExternCall) -> tuple[list[Strided], list[Strided]]:
        """Returns what the call read, and what it wrote."""
        row = calls.row_of(call)
        if calls.is_cpu_kernel(call):
            raise Unevaluated(f"the CPU kernel {call.operator.partition('.')[2]} is not evaluated")
        if row.sync is Sync.AWAITS_COLLECTIVE:  # it changes no value here, but the other side must wait as often
            self.unknown.append(UnknownCall(0, ("wait_tensor",), call.site))
            return [], []
        if row.values == "nothing":
            return [], []
        running, model = self._start(call), self._model(call)
        reads = list(dict.fromkeys(running.views[tensor] for tensor in running.read))
        if model and row.factors and self._heap.is_sparse and call.result.storage in self._heap.holdings:
            return reads, [self._defer_product(running, model)]
        count = sum(view.size for view in reads)
        if count > limits.OPERAND_CELLS:
            raise OverBudget(f"the operands of {call.operator} have more than {limits.OPERAND_CELLS:,} elements")
        self._options.work.spend(10 * count)
        contents = {tensor: self._heap.tensor(running.views[tensor]) for tensor in running.read}
        results = self._computed(running, model, contents) if model else None
        if results is None:
            return reads, self._make_up(running, contents)
        wanted = ((position, tensor) for position, tensor in self._results(call) if position in results)
        return reads, [self._put(running, tensor, *results[position]) for position, tensor in wanted]

    def _start(self, call: ExternCall) -> _Running:
        outputs, roles = calls.outputs_of(calls.row_of(call), call.arguments), calls.roles_by_parameter(call)
        arguments = {name: value for name, value in call.arguments.items() if name not in outputs}
        # A scatter in place leaves the elements that it misses, so they count as read here.
        read = list(tensors_in([arguments[name] for name in arguments if roles[name] not in (Role.IGNORE, Role.FILL)]))
        views = {tensor: self._bindings.view(tensor) for tensor in tensors_in(list(arguments.values()))}
        sources = 0
        for tensor in read:
            sources |= self._heap.sources(views[tensor].storage)
        return _Running(call, arguments, read, views, sources)

    def _model(self, call: ExternCall) -> Model | None:
        row = calls.row_of(call)
        if not row.values or not has_declared_types(row, call.arguments):
            return None
        if row.values == "attention":
            # Its other results, and a layout that is not stated, depend on the back end.
            used = [(position, tensor) for position, tensor in self._results(call) if tensor.storage in self._used]
            if any(position or tensor.shape is None for position, tensor in used):
                return None
        return MODELS[row.values]

    def _results(self, call: ExternCall) -> list[tuple[int, Tensor]]:
        """Lists the results that the wrapper takes, each with its position."""
        items = self._items.get(call.result, ())
        return [(item.key, item.result) for item in items if isinstance(item.key, int)] or [(0, call.result)]

    def _evaluated(self, value: object, tensors: Mapping[Tensor, object]) -> object:
        """Replaces the sizes in an argument by numbers, and its tensors by what stands for them."""
        if isinstance(value, list | tuple):
            return [self._evaluated(item, tensors) for item in value]
        if isinstance(value, Tensor):
            return tensors[value]
        return self._bindings.number(value) if sizes.is_symbolic(value) else value

    def _arrays(self, running: _Running, read: Mapping[Tensor, Array]) -> dict[str | int, object]:
        """Makes a model's arguments. A tensor that is not read only gives its shape."""
        arrays = {tensor: np.broadcast_to(0.0, view.shape) for tensor, view in running.views.items()} | dict(read)
        return {name: self._evaluated(value, arrays) for name, value in running.arguments.items()}

    def _computed(
        self, running: _Running, model: Model, contents: dict[Tensor, Contents]
    ) -> dict[int, Contents] | None:
        """Runs a model. Poison travels through floats as NaN; in an integer operand it poisons every result."""
        poisoned = []
        for values, poison in contents.values():
            if poison is not None:
                values[poison] = np.nan if values.dtype.kind == "f" else 0
                poisoned.append(values)
        try:
            computed = model(self._arrays(running, {tensor: values for tensor, (values, _) in contents.items()}))
        except ValueError:
            return None
        except IndexError:
            call = running.call
            raise Crash(f"an index of {call.operator} is out of bounds", call.site, running.sources) from None
        results: dict[int, Contents] = {}
        for position, result in enumerate(computed):
            if result is not None:
                results[position] = result, _poison_of(result, poisoned)
        return results

    def _laid_out(self, running: _Running, result: Tensor, presumed: DType) -> Strided:
        is_transposed = calls.is_call_of(running.call, "aten.nonzero")
        return self._bindings.laid_out(result, presumed, list(running.views.values()), is_transposed)

    def _put(self, running: _Running, tensor: Tensor, values: Array, poison: Array | None) -> Strided:
        """Writes a computed result, giving it a storage first if it has none."""
        bindings, heap = self._bindings, self._heap
        if bindings.placed.get(tensor.storage, tensor).storage not in heap.holdings:
            presumed = {"f": running.float_type, "b": BOOL}.get(values.dtype.kind, I64)
            bindings.learn_shape(tensor, values.shape)
            if tensor.shape is None:
                dtype = bindings.type_of(tensor) or presumed
                view = Strided(tensor.storage, dtype, values.shape, row_major(values.shape))
            else:
                view = self._laid_out(running, tensor, presumed)
            bindings.placed[tensor.storage] = view
            heap.place(view.storage, Holding(view.reach * view.dtype.size, {}))
        view = bindings.view(tensor)
        if values.size == view.size:
            values, poison = values.reshape(view.shape), None if poison is None else poison.reshape(view.shape)
        elif not _broadcasts(values.shape, view.shape):
            raise Unevaluated("an operator's result does not have the shape that the wrapper expects")
        heap.taint(view.storage, running.sources)
        if view.size <= limits.HELD_CELLS:
            heap.assign(view, values, poison)
        elif values.size == 1 and view.size == heap.extent(view.storage, view.dtype):  # a fill needs no memory
            value = numbers.converted(values, view.dtype).reshape(())
            self._replace(view, Cells(lambda cells: (np.full(cells.shape, value), None)), running.sources)
        else:
            raise OverBudget("the result of an extern call is too large")
        return view

    def _replace(self, view: Strided, cells: Cells, sources: int) -> None:
        self._heap.place(view.storage, Holding(view.reach * view.dtype.size, {view.dtype: cells}, sources))
        self._heap.changed.add(view.storage)

    def _make_up(self, running: _Running, contents: dict[Tensor, Contents]) -> list[Strided]:
        """Gives an unknown call's results, and the operands that it writes, values that depend on its operands."""
        call, placed = running.call, self._bindings.placed
        results = self._results(call)
        self.shapeless |= {tensor: position for position, tensor in results if tensor.shape is None}
        targets = {tensor: at for at, tensor in results if tensor.shape is not None or tensor.storage in placed}
        # An operator with no row is taken to write its operands only if it is called for nothing else.
        if call.row_name or not targets:
            for tensor, role in calls.roles(call):
                if role.writes:
                    targets.setdefault(tensor, max(targets.values(), default=-1) + 1)
        signature = self._signature(running)
        number = self._oracle.number(signature, [contents[tensor] for tensor in running.read])
        self.unknown.append(UnknownCall(number, signature, call.site))
        return [
            self._invent(running, tensor, position, number + position % unknowns.RESULTS_PER_CALL)
            for tensor, position in targets.items()
        ]

    def _signature(self, running: _Running) -> unknowns.Signature:
        """Describes all of a call but its tensors' contents. Each call of a random operator is a new one."""
        call, name = running.call, running.name
        if calls.is_random(call):
            self._draws[name] += 1
        draw = self._draws[name] if calls.is_random(call) else 0
        if _draws_seeds(call):  # releases do that with different bounds and spellings
            return name, draw
        shapes = {tensor: view.shape for tensor, view in running.views.items()}
        described = {
            parameter: self._evaluated(value, shapes)
            for parameter, value in running.arguments.items()
            if not isinstance(value, Device)
        }
        return name, draw, call.row_name or call.operator.removesuffix(".default"), repr(described)

    def _invent(self, running: _Running, tensor: Tensor, position: int, number: int) -> Strided:
        heap, view = self._heap, self._laid_out(running, tensor, running.float_type)
        if view.storage not in heap.holdings:
            self._bindings.placed[view.storage] = view
            # A wrapper need not say which float type a result has, so its values must not depend on that.
            coarse = view._replace(dtype=FP16) if view.dtype.kind == "float" else view
            self._replace(view, self._drawn(running, coarse, position, number), bit_of(number))
            self.made_up[view.storage] = number
        elif view.size <= limits.HELD_CELLS:
            plain = view._replace(strides=row_major(view.shape), offset=0)
            values, _ = self._drawn(running, plain, position, number).read(np.arange(view.size))
            heap.taint(view.storage, bit_of(number))
            heap.assign(view, values.reshape(view.shape), None)
        else:
            raise OverBudget(f"the result of {running.call.operator} is too large")
        return view

    def _drawn(self, running: _Running, view: Strided, position: int, number: int) -> Cells:
        """Draws a made-up result. Integers stay within the range that the operator's row gives them."""
        call = running.call
        if _draws_seeds(call):
            return self._sample.cells(number, view, is_wide=True)
        span = calls.integers_of(calls.row_of(call), call.arguments, position)
        if span is None or view.dtype.kind not in ("int", "uint"):
            return self._sample.cells(number, view)
        low, high = self._bindings.integers(span)
        count = min(max(high - low + 1, 1), 2**62)
        wide, holder = self._sample.cells(number, view._replace(dtype=I64), is_wide=True), numbers.holder(view.dtype)
        return Cells(lambda cells: ((wide.read(cells)[0] % count + low).astype(holder), None))

    def _defer_product(self, running: _Running, model: Model) -> Strided:
        """Makes a large matrix product lazy: each element that is asked for costs one row and one column."""
        call, work = running.call, self._options.work
        out = self._bindings.view(call.result)
        earlier = self._heap.fork(running.views[tensor].storage for tensor in running.read)
        left, right = calls.row_of(call).factors
        read = {name: value for name, value in running.arguments.items() if isinstance(value, Tensor)}
        views = {name: running.views[tensor] for name, tensor in read.items() if tensor in running.read}

        def produce(cells: Array) -> None:
            cells = numbers.distinct(cells)
            coordinates, holds = out.coordinates(cells)
            *batch, row, column = (np.broadcast_to(along, cells.shape)[holds][:, None, None] for along in coordinates)
            inner = np.arange(views[left].shape[-1])
            work.spend(100 * len(row) * len(inner))
            if len(row) * len(inner) * 4 > limits.OPERAND_CELLS:
                raise OverBudget(f"an element needs too much of the result of {call.operator}")
            # Each element becomes a product of its own, of a 1 by k and a k by 1 matrix. Any addend is 1 by 1.
            indices = {left: [*batch, row, inner], right: [*batch, inner[:, None], column]}
            given, poison = self._arrays(running, {}), np.zeros(len(row), bool)
            for name, view in views.items():
                index = indices.get(str(name), [*batch, row, column])
                steps = zip(index[::-1], view.shape[::-1], row_major(view.shape)[::-1], strict=False)
                elements = sum((at % length * step for at, length, step in steps), 0 * row)
                given[name], lost = earlier.elements(view, elements)
                if lost is not None:
                    poison |= lost.any((1, 2))
            layer.write(cells[holds], np.asarray(model(given)[0]).reshape(-1), poison)

        layer = self._heap.on_demand(out.storage, out.dtype, produce)
        self._heap.taint(out.storage, running.sources)
        self._heap.fork([out.storage])  # so that a later write gets a layer of its own
        return out


def _poison_of(result: Array, poisoned_operands: list[Array]) -> Array | None:
    if not poisoned_operands:
        return None
    is_traceable = all(array.dtype.kind == "f" for array in (result, *poisoned_operands))
    return np.isnan(result) if is_traceable else np.ones(result.shape, bool)


def _broadcasts(shape: tuple[int, ...], onto: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], onto[::-1], strict=False)
    return len(shape) <= len(onto) and all(size in (1, wanted) for size, wanted in pairs)


def _draws_seeds(call: ExternCall) -> bool:
    bounds = call.arguments.get("low", 0), call.arguments.get("high")
    return calls.is_call_of(call, "aten.randint") and "out" in call.arguments and bounds in _SEED_BOUNDS
