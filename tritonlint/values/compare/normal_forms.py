"""Forms that are equal only for graphs which do the same operations on the same operands.

They leave out names, comments, cache hints, unused values, the order of independent pure statements, and the order of
commuting operands.
"""

from __future__ import annotations

from collections.abc import Hashable

from tritonlint.core.aten.calls import is_cpu_kernel
from tritonlint.core.graph import events, sizes
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.kernel_forms import KernelForms

_CHANGE_NOTHING = (events.Free, events.Reuse, events.View, events.AssertLayout)


class _NoForm(Exception):
    """Something is not known, and two unknowns are not equal."""


def have_one_form(before: Program, after: Program) -> bool:
    kernels = KernelForms()
    try:
        forms = [_GraphForm(each, each.graph, kernels).form() for each in (before, after) if each.graph]
    except (_NoForm, RecursionError):
        return False
    return forms[0] == forms[1]


class _GraphForm:
    def __init__(self, program: Program, graph: Graph, kernels: KernelForms) -> None:
        self._program, self._graph = program, graph
        self._symbols = {name: at for at, name in enumerate(graph.symbols)}
        self._storages: dict[Storage, int] = {}
        self._kernels = kernels

    def form(self) -> Hashable:
        kept = (each for each in self._graph.events if not isinstance(each, _CHANGE_NOTHING))
        steps = [(type(each), self._of(each.scope.conditions), self._event(each)) for each in kept]
        return [each[1:] for each in self._graph.symbols.values()], steps  # type: ignore[return-value]

    def _made(self, tensor: object) -> Hashable:
        if isinstance(tensor, Tensor):
            self._storages.setdefault(tensor.storage, len(self._storages))
        return self._of(tensor)

    def _event(self, event: events.Event) -> Hashable:
        if event.scope.branches or event.scope.loops or event.scope.queue:
            raise _NoForm
        match event:
            case events.Input():
                return event.is_constant and event.name, self._made(event.value)
            case events.Allocate():
                return self._made(event.tensor)
            case events.ExternCall() if not is_cpu_kernel(event):
                return event.operator, self._of(list(event.arguments.items())), self._made(event.result)
            case events.Item():
                return self._of(event.source), event.key, self._made(event.result)
            case events.Bind():
                return self._symbols[event.symbol], self._of(event.source)
            case events.Return():
                return self._of(event.values)
            case events.Launch() if event.variants:
                if any(each.value is None for each in event.arguments.values()):
                    raise _NoForm
                params = event.kernel.meta.params
                given = [(params.index(n) if n in params else n, each.value) for n, each in event.arguments.items()]
                definition = self._program.definitions[event.kernel]
                variants = [
                    (self._kernels.of(definition, facts), self._variant(params, facts)) for facts in event.variants
                ]
                return self._of(given), variants, event.is_alternative, event.packing  # type: ignore[return-value]
        raise _NoForm

    def _variant(self, params: tuple[str, ...], facts: LaunchFacts) -> Hashable:
        if facts.grid is None:
            raise _NoForm
        windows = [each.descriptor for _, each in facts.arguments if isinstance(each, Buffer)]
        constants = [(params.index(name), value) for name, value in facts.constants]
        return facts.grid.formula, self._of([constants, windows, facts.grid.sizes, facts.grid.options])

    def _of(self, value: object) -> Hashable:
        if isinstance(value, list | tuple):
            return tuple(map(self._of, value))
        if isinstance(value, Tensor):
            layout = (*(value.shape or ()), *(value.strides or ()), value.offset)
            is_vague = value.shape is not None and value.strides is None
            if value.storage not in self._storages or None in layout or is_vague:
                raise _NoForm
            return self._storages[value.storage], value.dtype, self._of([value.shape, value.strides, value.offset])
        if not sizes.is_symbolic(value):
            return repr(value)
        name, (operation, operands) = sizes.name_of(value), sizes.taken_apart(value)
        if name or not operands:
            return ("symbol", self._symbols[name]) if name else str(value)
        parts = list(map(self._of, operands))
        return operation, *(sorted(parts, key=repr) if operation in ("Add", "Mul") else parts)
