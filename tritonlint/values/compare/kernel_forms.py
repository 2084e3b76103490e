"""Forms that are equal only for kernels which do the same operations on the same operands."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable

from tritonlint.analysis.symbolic.definition import Definition
from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.core.language.text import KernelText
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable

_HINTS = frozenset({"eviction_policy", "cache_modifier"})
_COMMUTING = frozenset(["+", "*", "&", "|", "^", "==", "!="])
_EFFECTS = re.compile(r"store|atomic|assert|barrier|lookback|asm|print|gdc_")


class _NoForm(Exception):
    """Something is not known, and two unknowns are not equal."""


class KernelForms:
    """Gives forms to the kernels of both sides of one comparison."""

    def __init__(self) -> None:
        self._table: dict[Hashable, int] = {}
        self._forms: dict[Hashable, Hashable] = {}

    def of(self, definition: Definition, facts: LaunchFacts) -> Hashable:
        """Returns the form of a kernel as it is compiled for a launch. One that is not understood equals no other."""
        if definition.text not in self._forms:
            try:
                self._forms[definition.text] = _kernel_form(definition, self._table)
            except (_NoForm, Unparsable):
                self._forms[definition.text] = object()
        return self._forms[definition.text]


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


def _kernel_form(definition: Definition, table: dict[Hashable, int]) -> Hashable:
    meta, text = definition.meta, definition.text
    if text.recursive_helpers or text.cut_off:
        raise _NoForm
    # A block size keeps its name, since the grid goes by it.
    declared = tuple(
        (meta.signature.get(name), meta.choices.get(name) and (name, meta.choices[name])) for name in meta.params
    )
    return _FunctionForm(text, text.main, table).form(), declared, meta.checks_asserts
