"""Gives the results of an operator that is not modelled, and the operands that it may write, made-up values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tritonlint import limits
from tritonlint.core.aten import calls
from tritonlint.core.graph.dtypes import FP16, I64
from tritonlint.core.graph.events import Event, ExternCall, Reuse
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Device, Storage, Tensor
from tritonlint.values.evaluate import numbers, unknowns
from tritonlint.values.evaluate.element_stores import Cells, Contents
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.inputs import Sample
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.operands import Operands
from tritonlint.values.evaluate.strided import Strided, row_major
from tritonlint.values.evaluate.tensors import tensors_of
from tritonlint.values.evaluate.unknowns import Oracle, UnknownCall
from tritonlint.values.evaluate.valid_values import bit_of

# The bounds with which Inductor draws the seeds for its kernels, from torch 2.1 on and in 2.0.
_SEED_BOUNDS = ((-(2**63), 2**63 - 1), (0, 2**31))
_LEAST_RESULTS = 9  # a call gets numbers for so many, since its partner may take other results than it does


class MadeUpCalls:
    """The unknown calls of one run. If its graph `leads`, the other graph's calls take their numbers from these."""

    def __init__(self, graph: Graph, heap: Heap, sample: Sample, oracle: Oracle, leads: bool) -> None:
        self._graph, self._heap, self._sample, self._oracle, self._leads = graph, heap, sample, oracle, leads
        self._draws = 0  # how many calls have drawn from torch's generator
        self.calls: list[UnknownCall] = []
        self.results: dict[Storage, int] = {}  # the number that each was drawn from
        self.shapeless: dict[Tensor, int] = {}  # results whose layout is never stated, by position

    def first_behind(self, sources: int) -> UnknownCall | None:
        """Finds a call whose made-up values are among these sources."""
        made_up = (call for call in self.calls if not call.is_arbitrary)
        return next((call for call in made_up if any(sources & bit_of(number) for number in call.numbers)), None)

    def note_wait(self, call: ExternCall) -> None:
        """A wait changes no value here, but the other side must wait as often."""
        given = self._oracle.numbers(call, ("wait_tensor",), [], 1, self._leads)
        self.calls.append(UnknownCall("wait_tensor", call.site, given, []))

    def run(
        self, operands: Operands, contents: Mapping[Tensor, Contents], results: list[tuple[int, Tensor]]
    ) -> list[Strided]:
        """Makes up these results and all that the call may write, and returns their views."""
        call, placed = operands.call, operands.bindings.placed
        self.shapeless |= {tensor: position for position, tensor in results if tensor.shape is None}
        targets = {tensor: at for at, tensor in results if tensor.shape is not None or tensor.storage in placed}
        written = [tensor for tensor, role in calls.roles(call) if role.writes]
        digests = [unknowns.digest(contents[tensor]) for tensor in operands.read]
        count = len(written) + max([_LEAST_RESULTS, *(position + 1 for position in targets.values())])
        given = self._oracle.numbers(call, self._signature(operands), digests, count, self._leads)
        if len(given) < count:
            raise Unevaluated(f"{operands.name} is not modelled, and the other side takes fewer of its results")
        reused = self._reused(call, [tensor for _, tensor in results])
        self.calls.append(UnknownCall(operands.name, call.site, given, digests, reused, draws_seeds(call)))
        # An operand that is written in place is also result 0, as far as its row's range of integers goes.
        places = {tensor: (targets.get(tensor, -1), given[at]) for at, tensor in enumerate(written)}
        places = {tensor: (at, given[len(written) + at]) for tensor, at in targets.items()} | places
        return [self._invent(operands, tensor, *place) for tensor, place in places.items()]

    def _signature(self, operands: Operands) -> unknowns.Signature:
        """Describes all of a call but its tensors' contents. A random one also goes by its turn at the generator."""
        call = operands.call
        self._draws += calls.is_random(call)
        draw = self._draws if calls.is_random(call) else 0
        if draws_seeds(call):  # releases do that with different bounds and spellings
            return operands.name, draw
        shapes = {tensor: view.shape for tensor, view in operands.views.items()}
        described = {
            parameter: operands.evaluated(value, shapes)
            for parameter, value in operands.arguments.items()
            if not isinstance(value, Device)
        }
        return operands.name, draw, call.row_name or call.operator.removesuffix(".default"), repr(described)

    def _reused(self, call: ExternCall, results: list[Tensor]) -> tuple[bool, ...]:
        if not (viewed := calls.viewed_by_results(call)):
            return ()
        position, last_use, reuses = self._timeline
        start, end = position[call], max(last_use.get(result.storage, 0) for result in results)
        return tuple(any(start < at < end for at in reuses[tensor.storage]) for tensor in viewed)

    @cached_property
    def _timeline(self) -> tuple[dict[Event, int], dict[Storage, int], dict[Storage, list[int]]]:
        """Holds the position of each event, of each storage's last use, and of each time that it is handed on."""
        position = {event: at for at, event in enumerate(self._graph.events)}
        last_use = {tensor.storage: at for event, at in position.items() for tensor in tensors_of(event)}
        reuses = defaultdict[Storage, list[int]](list)
        for reuse in self._graph.all(Reuse):
            reuses[reuse.old.storage].append(position[reuse])
        return position, last_use, reuses

    def _invent(self, operands: Operands, tensor: Tensor, position: int, number: int) -> Strided:
        heap, view = self._heap, operands.laid_out(tensor, operands.float_type)
        # A wrapper need not say which float type a result has, so its values must not depend on that.
        coarse = view._replace(dtype=FP16) if view.dtype.kind == "float" else view
        is_new = view.storage not in heap.holdings
        if is_new:
            operands.bindings.placed[view.storage], self.results[view.storage] = view, number
        if is_new or (not view.offset and view.size == view.reach == heap.extent(view.storage, view.dtype)):
            heap.replace(view, self._drawn(operands, coarse, position, number), bit_of(number))
        elif view.size <= limits.HELD_CELLS:
            plain = coarse._replace(strides=row_major(view.shape), offset=0)
            values, _ = self._drawn(operands, plain, position, number).read(np.arange(view.size))
            heap.taint(view.storage, bit_of(number))
            heap.assign(view, values.reshape(view.shape), None)
        else:
            raise OverBudget(f"the result of {operands.call.operator} is too large")
        return view

    def _drawn(self, operands: Operands, view: Strided, position: int, number: int) -> Cells:
        """Draws a made-up result. Integers stay within the range that the operator's row gives them."""
        call = operands.call
        if draws_seeds(call):
            return self._sample.cells(number, view, is_wide=True)
        span = calls.integers_of(calls.row_of(call), call.arguments, position)
        if span is None or view.dtype.kind not in ("int", "uint"):
            return self._sample.cells(number, view)
        low, high = operands.bindings.integers(span)
        count = min(max(high - low + 1, 1), 2**62)
        wide, holder = self._sample.cells(number, view._replace(dtype=I64), is_wide=True), numbers.holder(view.dtype)
        return Cells(lambda cells: ((wide.read(cells)[0] % count + low).astype(holder), None))


def draws_seeds(call: ExternCall) -> bool:
    bounds = call.arguments.get("low", 0), call.arguments.get("high")
    return calls.is_call_of(call, "aten.randint") and "out" in call.arguments and bounds in _SEED_BOUNDS
