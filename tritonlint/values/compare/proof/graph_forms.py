"""Compares the graphs of two wrappers event by event, and with that their kernels and their text."""

from __future__ import annotations

from collections.abc import Hashable
from difflib import SequenceMatcher

from tritonlint.core.graph import events, sizes
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.readers.frontends.cpp.interpreter import entry_point
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.proof.host_text import cpp_lines, host_text
from tritonlint.values.compare.proof.kernel_forms import KernelForms

_CHANGE_NOTHING = (events.Free, events.Reuse, events.View)
_MOST_MATCHED_LINES = 5000


def have_one_form(before: Program, after: Program) -> bool:
    """Whether two wrappers are proved to do the same."""
    old, new = before.graph, after.graph
    if old is None or new is None or old.all(events.UnboundName) or new.all(events.UnboundName):
        return False
    kernels = KernelForms()
    try:
        if host_text(before, old) != host_text(after, new):
            return False
        return _GraphForm(before, old, kernels).form() == _GraphForm(after, new, kernels).form()
    except RecursionError:
        return False


def unmodelled_edit(before: Program, after: Program) -> str | None:
    """Return a line that two C++ wrappers spell differently, if their graphs do not show what that changes.

    Samples would say nothing of it, since they are taken of the graphs.
    """
    if not before.graph or not after.graph or {before.document.language, after.document.language} != {"cpp"}:
        return None
    if _GraphForm(before, before.graph, None).form() != _GraphForm(after, after.graph, None).form():
        return None
    old, new = map(_entry_lines, (before, after))
    old_forms, new_forms = (list(cpp_lines("\n".join(lines))) for lines in (old, new))
    if old_forms == new_forms:
        return None
    if len(old) + len(new) < _MOST_MATCHED_LINES:
        blocks = SequenceMatcher(None, old_forms, new_forms, autojunk=False).get_opcodes()
        _, start, _, other_start, other_end = next(block for block in blocks if block[0] != "equal")
        return new[other_start] if other_start < other_end else old[start]
    return next(
        (line for line, ours, theirs in zip(new, new_forms, old_forms, strict=False) if ours != theirs), new[-1]
    )


def _entry_lines(program: Program) -> list[str]:
    source = CppText(program.document.text)
    region = source.functions[entry_point(source) or ""]
    lines = (line.strip() for line in source.code[region.start : region.end].split("\n"))
    return [line for line in lines if line and not line.startswith(("assert_size_stride(", "assert_alignment("))]


class _GraphForm:
    """Without `kernels`, it leaves out what the launches run."""

    def __init__(self, program: Program, graph: Graph, kernels: KernelForms | None) -> None:
        self._program, self._graph = program, graph
        self._symbols = {name: at for at, name in enumerate(graph.symbols)}
        self._storages: dict[Storage, int] = {}
        self._kernels = kernels

    def form(self) -> object:
        kept = (event for event in self._graph.events if not _changes_nothing(event))
        steps = [(type(event), self._of(event.scope.conditions), self._event(event)) for event in kept]
        return [(symbol.low, symbol.high) for symbol in self._graph.symbols.values()], steps

    def _event(self, event: events.Event) -> object:
        """An event that is not listed here is all in the host's text."""
        match event:
            case events.Input():
                return event.is_constant and event.name, event.slot, self._of(event.value)
            case events.Allocate():
                return self._of(event.tensor)
            case events.AssertLayout():
                return self._of([event.known, event.shape, event.strides]), event.dtype
            case events.ExternCall():
                return event.operator, self._of([list(event.arguments.items()), event.result])
            case events.Item():
                return event.key, self._of([event.source, event.result])
            case events.Return():
                return self._of(event.values)
            case events.Launch():
                params = event.kernel.meta.params
                given = [
                    (params.index(name) if name in params else name, value)
                    for name, (value, _, _) in event.arguments.items()
                ]
                return self._of(given), [self._variant(event, facts) for facts in event.variants] or object()
        return None

    def _variant(self, launch: events.Launch, facts: LaunchFacts) -> object:
        if self._kernels is None:
            return None
        grid, params = facts.grid, launch.kernel.meta.params
        descriptors = [given.descriptor for _, given in facts.arguments if isinstance(given, Buffer)]
        constants = [(params.index(name), value) for name, value in facts.constants]
        kernel = self._kernels.of(self._program.definitions[launch.kernel], facts)
        return kernel, self._of([constants, descriptors]), grid and (grid.formula, self._of([grid.sizes, grid.options]))

    def _of(self, value: object) -> Hashable:
        if isinstance(value, list | tuple):
            return tuple(map(self._of, value))
        if isinstance(value, Tensor):
            number = self._storages.setdefault(value.storage, len(self._storages))
            return number, value.storage.device, value.dtype, self._of([value.shape, value.strides, value.offset])
        if not sizes.is_symbolic(value):
            return repr(value)
        name, (operation, operands) = sizes.name_of(value), sizes.taken_apart(value)
        if name or not operands:
            return ("symbol", self._symbols[name]) if name else str(value)
        parts = list(map(self._of, operands))
        return operation, *(sorted(parts, key=repr) if operation in ("Add", "Mul") else parts)


def _changes_nothing(event: events.Event) -> bool:
    """The first assert on a tensor gives it its layout, which its form has. A later one may only say that again."""
    if not isinstance(event, events.AssertLayout):
        return isinstance(event, _CHANGE_NOTHING)
    tensor, known = event.tensor, event.known
    if None in (*event.shape, *event.strides) or event.dtype not in (None, tensor.dtype):
        return False
    is_as_declared = (tensor.shape, tensor.strides) == (event.shape, event.strides)
    is_first = known.shape is None or known.storage.site is event.site
    return is_as_declared and (is_first or (known.shape, known.strides) == (event.shape, event.strides))
