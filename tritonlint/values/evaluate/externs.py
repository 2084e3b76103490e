"""Evaluates a graph's extern calls, and puts their results where the graph expects them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np

from tritonlint import limits
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import BOOL, FP16, FP32, I64, DType
from tritonlint.core.graph.events import ExternCall, Item
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Device, Storage, Tensor
from tritonlint.values.evaluate import numbers, unknowns
from tritonlint.values.evaluate.attention import ATTENTION
from tritonlint.values.evaluate.element_stores import Cells, Contents
from tritonlint.values.evaluate.failures import Crash, OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Sample, bit_of
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.operators import OPERATORS, OVERWRITING, Operator
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided, row_major
from tritonlint.values.evaluate.tensors import Bindings, tensors_in, tensors_of
from tritonlint.values.evaluate.unknowns import Oracle, UnknownCall

_MODELLED_LIBRARIES = ("aten", "extern_kernels")
_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm", "bias_addmm")


def _coarse(view: Strided) -> Strided:
    """A wrapper need not say which float type a result has, so its values must not depend on that."""
    return view._replace(dtype=FP16) if view.dtype.kind == "float" else view


class ExternCalls:
    def __init__(
        self, graph: Graph, bindings: Bindings, heap: Heap, sample: Sample, oracle: Oracle, circumstances: RunOptions
    ) -> None:
        self._bindings, self._heap, self._sample, self._oracle = bindings, heap, sample, oracle
        self._circumstances = circumstances
        self._items: dict[Tensor, list[Item]] = {}
        for item in graph.all(Item):
            self._items.setdefault(item.source, []).append(item)
        self._used = {each.storage for event in graph.events if type(event) is not Item for each in tensors_of(event)}
        self._current: tuple[str, list[Strided]] = "", []
        self._draws = Counter[str]()
        self.unknown: list[UnknownCall] = []
        self.shapeless: dict[Tensor, int] = {}  # results of unknown calls whose layout is never stated, by place
        self.made_up: dict[Storage, int] = {}  # the results of unknown calls, by their numbers

    def run(self, call: ExternCall) -> tuple[list[Strided], list[Strided]]:
        """What it read, and what it wrote."""
        library, name = (*call.operator.split("."), "")[:2]
        if name == "wait_tensor":  # it changes no value here, but the other side must wait as often
            self.unknown.append(UnknownCall(0, (name,), call.site))
        if name == "wait_tensor" or "assert" in name:
            return [], []
        if library == "cpu_kernel":
            raise Unevaluated(f"the CPU kernel {name} is not evaluated")
        rule = self._rule(call, name) if library in _MODELLED_LIBRARIES else None
        args = list(call.args[1:] if rule and name in OVERWRITING else call.args)
        keywords = {key: value for key, value in call.keywords.items() if key != "out"}
        views = {each: self._bindings.view(each) for each in tensors_in([*args, *keywords.values()])}
        reads, sources = list(views.values()), 0
        self._current = name, reads
        for view in reads:
            sources |= self._heap.sources(view.storage)
        if rule and name in _PRODUCTS and self._heap.is_sparse and call.result.storage in self._heap.holdings:
            return reads, [
                self._defer_product(call, rule, [views[each] for each in tensors_in(args)], keywords, sources)
            ]
        if sum(view.size for view in reads) > limits.OPERAND_CELLS:
            raise OverBudget(f"the operands of {call.operator} have more than {limits.OPERAND_CELLS:,} elements")
        self._circumstances.work.spend(10 * sum(view.size for view in reads))
        contents = {tensor: self._heap.tensor(view) for tensor, view in views.items()}
        like = next((view.dtype for view in reads if view.dtype.kind == "float"), FP32)
        try:
            results = self._modelled(call, rule, args, keywords, contents, sources) if rule else None
        except (TypeError, ValueError):
            results = None
        if results is None:
            return reads, self._made_up(call, name, keywords, contents, like)
        return reads, [
            self._put(tensor, *results[at], like, sources) for at, tensor in self._results(call) if at in results
        ]

    def _rule(self, call: ExternCall, name: str) -> Operator | None:
        used = [(at, each) for at, each in self._results(call) if each.storage in self._used]
        if name in ATTENTION and all(at == 1 and each.shape is not None for at, each in used):
            return ATTENTION[name]  # its other results, and a layout that is not stated, depend on the back end
        return OPERATORS.get(name) or OVERWRITING.get(name)

    def _laid_out(self, result: Tensor, presumed: DType) -> Strided:
        name, operands = self._current
        return self._bindings.laid_out(result, presumed, operands, is_transposed=name == "nonzero")

    def _results(self, call: ExternCall) -> list[tuple[int, Tensor]]:
        """Numbered from 1 if they are items, and 0 if not."""
        items = self._items.get(call.result, ())
        return [(each.key + 1, each.result) for each in items if isinstance(each.key, int)] or [(0, call.result)]

    def _operand(self, value: object, tensors: Mapping[Tensor, object]) -> object:
        if isinstance(value, list | tuple):
            return [self._operand(each, tensors) for each in value]
        if isinstance(value, Tensor):
            return tensors[value]
        return (
            self._bindings.number(value) if sizes.is_symbolic(value) else int(value) if type(value) is bool else value
        )

    def _modelled(
        self,
        call: ExternCall,
        rule: Operator,
        args: list[object],
        keywords: Mapping[str, object],
        contents: dict[Tensor, Contents],
        sources: int,
    ) -> dict[int, Contents]:
        """Poison travels as NaN through floats. In an integer operand, it spoils the whole result."""
        spoilt = [values for values, poison in contents.values() if poison is not None]
        for values, poison in contents.values():
            if poison is not None:
                values[poison] = np.nan if values.dtype.kind == "f" else 0
        arrays = {tensor: values for tensor, (values, _) in contents.items()}
        try:
            options = {key: self._operand(value, arrays) for key, value in keywords.items()}
            given = rule(*(self._operand(each, arrays) for each in args), **options)
        except IndexError:
            raise Crash(f"an index of {call.operator} is out of bounds", call.site, sources) from None
        results = {}
        for at, each in enumerate(given, 1) if isinstance(given, tuple) else [(0, given)]:
            if each is not None:
                values = np.asarray(each)
                traceable = all(each.dtype.kind == "f" for each in (values, *spoilt))
                lost = None if not spoilt else np.isnan(values) if traceable else np.ones(values.shape, bool)
                results[at] = values, lost
        return results

    def _put(self, tensor: Tensor, values: Array, poison: Array | None, like: DType, sources: int) -> Strided:
        bindings, heap = self._bindings, self._heap
        presumed = {"f": like, "b": BOOL}.get(values.dtype.kind, I64)
        if bindings.placed.get(tensor.storage, tensor).storage not in heap.holdings:
            bindings.learn_shape(tensor, values.shape)
            plain = Strided(tensor.storage, bindings.type_of(tensor) or presumed, values.shape, row_major(values.shape))
            view = bindings.placed[tensor.storage] = plain if tensor.shape is None else self._laid_out(tensor, presumed)
            heap.place(view.storage, Holding(view.reach * view.dtype.size, {}))
        view = bindings.view(tensor)
        if values.size == view.size:
            values, poison = values.reshape(view.shape), None if poison is None else poison.reshape(view.shape)
        elif np.broadcast_shapes(values.shape, view.shape) != view.shape:
            raise Unevaluated("an operator's result does not have the shape that the wrapper expects")
        heap.taint(view.storage, sources)
        if view.size > limits.HELD_CELLS and values.size == 1 and view.size == heap.extent(view.storage, view.dtype):
            value = numbers.converted(values, view.dtype).reshape(())
            self._replace(view, Cells(lambda cells: (np.full(cells.shape, value), None)), sources)
        elif view.size > limits.HELD_CELLS:
            raise OverBudget("the result of an extern call is too large")
        else:
            heap.assign(view, values, poison)
        return view

    def _replace(self, view: Strided, cells: Cells, sources: int) -> None:
        self._heap.place(view.storage, Holding(view.reach * view.dtype.size, {view.dtype: cells}, sources))
        self._heap.changed.add(view.storage)

    def _made_up(
        self, call: ExternCall, name: str, keywords: Mapping[str, object], contents: dict[Tensor, Contents], like: DType
    ) -> list[Strided]:
        bindings, heap = self._bindings, self._heap
        results = [
            (at, each) for at, each in self._results(call) if each.shape is not None or each.storage in bindings.placed
        ]
        self.shapeless |= {each: at for at, each in self._results(call) if each.shape is None}
        if not results:  # it is called for what it does to its operands
            results = list(enumerate(contents))
        is_draw = unknowns.is_random(name)
        self._draws[name] += is_draw
        shapes = {tensor: values.shape for tensor, (values, _) in contents.items()}
        described = [
            self._operand(each, shapes) for each in (*call.args, *keywords.values()) if not isinstance(each, Device)
        ]
        # Releases draw their seeds with different bounds and spellings.
        signature: unknowns.Signature = (
            name,
            self._draws[name],
            *([] if name == "randint" else [call.operator.split(".")[0], repr(described)]),
        )
        number = self._oracle.number(signature, list(contents.values()))
        self.unknown.append(UnknownCall(number, signature, call.site))
        written = []
        for at, tensor in results:
            view, own = self._laid_out(tensor, like), number + at % unknowns.RESULTS_PER_CALL
            plain = view._replace(strides=row_major(view.shape), offset=0)
            if view.storage in heap.holdings and view.size <= limits.HELD_CELLS:
                values = self._sample.cells(own, plain, name == "randint").read(np.arange(view.size))[0]
                heap.taint(view.storage, bit_of(own))
                heap.assign(view, values.reshape(view.shape), None)
            elif view.storage in heap.holdings:
                raise OverBudget(f"the result of {call.operator} is too large")
            else:
                bindings.placed[view.storage] = view
                self._replace(view, self._sample.cells(own, _coarse(view)), bit_of(own))
                self.made_up[view.storage] = own
            written.append(view)
        return written

    def _defer_product(
        self, call: ExternCall, rule: Operator, operands: list[Strided], keywords: Mapping[str, object], sources: int
    ) -> Strided:
        """Each element that is asked for costs one row and one column."""
        out, work = self._bindings.view(call.result), self._circumstances.work
        earlier = self._heap.fork(each.storage for each in operands)
        options = {key: self._operand(value, {}) for key, value in keywords.items()}
        *bias, a, b = operands

        def produce(cells: Array) -> None:
            cells = numbers.distinct(cells)
            coordinates, holds = out.coordinates(cells)
            *batch, row, column = (np.broadcast_to(each, cells.shape)[holds][:, None, None] for each in coordinates)
            inner = np.arange(a.shape[-1])
            work.spend(100 * len(row) * len(inner))
            if len(row) * len(inner) * 4 > limits.OPERAND_CELLS:
                raise OverBudget(f"an element needs too much of the result of {call.operator}")
            places = [(each, [*batch, row, column]) for each in bias]
            arrays, poison = [], np.zeros(len(row), bool)
            for view, at in (*places, (a, [*batch, row, inner]), (b, [*batch, inner[:, None], column])):
                steps = zip(at[::-1], view.shape[::-1], row_major(view.shape)[::-1], strict=False)
                values, lost = earlier.elements(view, sum((index % n * step for index, n, step in steps), 0 * row))
                arrays.append(values)
                poison |= False if lost is None else lost.any((1, 2))
            layer.write(cells[holds], np.asarray(rule(*arrays, **options)).reshape(-1), poison)

        layer = self._heap.on_demand(out.storage, out.dtype, produce)
        self._heap.taint(out.storage, sources)
        self._heap.fork([out.storage])  # so that a later write gets a layer of its own
        return out
