"""Forms that are equal only for graphs which do the same operations on the same operands.

They leave out names, comments, cache hints, unused values, the order of independent pure statements, and the order of
commuting operands.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from functools import cache

from tritonlint.analysis.symbolic.definition import Definition
from tritonlint.core.graph import events, sizes
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.core.language.text import KernelText
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.readers.frontends.program import Program

_HINTS = frozenset({"eviction_policy", "cache_modifier"})
_COMMUTING = frozenset(["+", "*", "&", "|", "^", "==", "!="])
_EFFECTS = re.compile(r"store|atomic|assert|barrier|lookback|asm|print|gdc_")
_CHANGE_NOTHING = (events.Free, events.Reuse, events.View, events.AssertLayout)


class _NoForm(Exception):
    """Something is not known, and two unknowns are not equal."""


def have_one_form(before: Program, after: Program) -> bool:
    table: dict[Hashable, int] = {}
    try:
        forms = [_GraphForm(each, each.graph, table).form() for each in (before, after) if each.graph]
    except (_NoForm, Unparsable, RecursionError):
        return False
    return forms[0] == forms[1]


class _FunctionForm:
    """A name that is bound once, with no effect, stands for its value's number. All else is kept in order."""

    def __init__(self, text: KernelText, function: Statement, table: dict[Hashable, int]) -> None:
        self._text, self._function, self._table, self._steps = text, function, table, list[Hashable]()
        params = function.nodes[0].args
        self._bindings = Counter(param.name for param in params)
        for node in (node for each in function.walk() for node in each.nodes):
            targets = (
                node.args[:-1]
                if node.kind == "assign"
                else node.args[:1] * (node.kind in ("annotated", "augmented", "for"))
            )
            self._bindings.update(each.name for target in targets for each in target.walk() if each.kind == "name")
        self._variables = {param.name: at for at, param in enumerate(params)}
        self._values: dict[str, int] = {}

    def form(self) -> Hashable:
        params = self._function.nodes[0].args
        # A helper may be called with keywords, so its parameters' names count.
        named = [each.name for each in params] if self._function is not self._text.main else []
        self._steps += [*named, *(self._number(arg) for param in params for arg in param.args)]
        self._block(self._function.body)
        return tuple(self._steps)

    def _block(self, block: list[Statement]) -> None:
        for statement in block:
            for node in statement.nodes:
                target, words = node.args[0] if node.args else node, set(re.findall(r"\w+", statement.text))
                binds = (node.kind, len(node.args)) in (("assign", 2), ("annotated", 3)) and target.kind == "name"
                is_pure = not _EFFECTS.search(statement.text) and not words & self._text.scope.functions.keys()
                if binds and is_pure and self._bindings[target.name] == 1 and target.name not in self._variables:
                    self._values[target.name] = self._interned((node.kind, *map(self._number, node.args[1:])))
                else:
                    self._steps.append((statement.word if statement.body else "", self._number(node)))
            if statement.body:
                self._steps.append("begin")
                self._block(statement.body)
                self._steps.append("end")

    def _interned(self, key: Hashable) -> int:
        return self._table.setdefault(key, len(self._table))

    def _number(self, node: Node) -> int:
        if node.kind == "opaque":
            raise _NoForm
        if node.kind == "name":
            return self._name(node.name)
        is_assert = node.kind == "call" and node.args[0].dotted().endswith("device_assert")
        kept = [arg for arg in node.args if not (arg.kind == "keyword" and arg.value in _HINTS)]
        operands = [
            self._number(arg) for arg in kept if not (is_assert and isinstance(arg.value, str) and arg.kind == "const")
        ]
        if node.kind == "binary" and node.value in _COMMUTING and all(arg.kind != "tuple" for arg in kept):
            operands.sort()
        # Any call may read memory, so it is tied to the effects before it.
        return self._interned((node.kind, repr(node.value), *operands, len(self._steps) * (node.kind == "call")))

    def _name(self, name: str) -> int:
        scope = self._text.scope
        if name in self._values:
            return self._values[name]
        if name in self._bindings:
            version = len(self._steps) * (self._bindings[name] > 1)
            return self._interned(("variable", self._variables.setdefault(name, len(self._variables)), version))
        if name in scope.functions:
            return self._interned(_FunctionForm(self._text, scope.functions[name], self._table).form())
        if name in scope.constants:
            return self._number(scope.constants[name].nodes[0].args[-1])
        return self._interned(("global", name))


class _GraphForm:
    def __init__(self, program: Program, graph: Graph, table: dict[Hashable, int]) -> None:
        self._program, self._graph = program, graph
        self._symbols = {name: at for at, name in enumerate(graph.symbols)}
        self._storages: dict[Storage, int] = {}
        self._kernel = cache(lambda kernel: _kernel_form(program.definitions[kernel], table))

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
            case events.ExternCall() if not event.operator.startswith("cpu_kernel."):
                return event.operator, self._of([event.args, sorted(event.keywords.items())]), self._made(event.result)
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
                variants = [self._variant(params, each) for each in event.variants]
                return self._kernel(event.kernel), self._of(given), variants, event.is_alternative, event.packing  # type: ignore[return-value]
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


def _kernel_form(definition: Definition, table: dict[Hashable, int]) -> Hashable:
    meta, text = definition.meta, definition.text
    if text.recursive_helpers or text.cut_off:
        raise _NoForm
    # A block size keeps its name, since the grid goes by it.
    declared = tuple(
        (meta.signature.get(name), meta.choices.get(name) and (name, meta.choices[name])) for name in meta.params
    )
    return _FunctionForm(text, text.main, table).form(), declared, meta.checks_asserts
