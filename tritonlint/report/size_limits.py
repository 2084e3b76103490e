"""Words how large each model's sizes may grow: first one line a model, and then a few lines on each of its sizes.

A model is compiled to several graphs, such as a forward and a backward one. Those of one cache that have a size of the
same name and example are taken to be one model, and the lowest of their limits is the model's.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from tritonlint.report.model_place import recorded_place
from tritonlint.results import GraphBounds, SizeBounds, SizeFault, counted

_MOST_NAMES = 3
_EFFECTS = {
    "corrupted-memory": "corrupts memory",
    "wrong-numbers": "gives wrong numbers",
    "crash": "crashes",
    "will-not-compile": "does not compile",
}
_ENDINGS = {
    "guards": ", past which torch compiles again",
    "export": ", the most that the export declares",
    "check": ", past which the model rejects its inputs",
    "32-bit": ", past which a tensor outgrows 32-bit indexing",
    "memory": ", past which a tensor outgrows 1 TiB",
}
_UNLESS_GUARDED = ", unless torch compiles again first; no guards were read"
_MAKE_DYNAMIC = (
    "To ask about batch, compile with it dynamic: call `torch._dynamo.mark_dynamic(x, 0)` before the first call, "
    "or export with a `torch.export.Dim`."
)
_RECORD_AGAIN = "To ask about another size, record the launch at that size; `--no-gpu` needs no memory for its tensors."


@dataclass
class Model:
    graphs: list[tuple[str, GraphBounds]]  # each with its path

    @property
    def name(self) -> str:
        files = (PureWindowsPath(graph.model).name for _, graph in self.graphs if graph.model)  # takes either slash
        package, is_in_package, _ = self.graphs[0][0].partition(".pt2/")
        return package + ".pt2" if is_in_package else next(files, package)

    @property
    def lacks_guards(self) -> bool:
        return any(graph.lacks_guards for _, graph in self.graphs)

    def sizes(self) -> list[SizeBounds]:
        """List the sizes that grow on their own, each with the lowest limit that any graph sets."""
        by_name: dict[str, list[SizeBounds]] = {}
        # A graph with the user's names is a forward one, whose inputs are in the user's order.
        for _, graph in sorted(self.graphs, key=lambda pair: not any(size.is_users_name for size in pair[1].sizes)):
            for size in dynamic_sizes(graph):
                by_name.setdefault(size.name, []).append(size)
        leading = (sizes for sizes in by_name.values() if any(size.is_used and not size.follows for size in sizes))
        return [self._lowest(sizes) for sizes in leading]

    def _lowest(self, sizes: list[SizeBounds]) -> SizeBounds:
        named = next((size for size in sizes if size.is_users_name or size.meaning.startswith("probably")), sizes[0])
        quiet = min(sizes, key=lambda size: (size.no_fault_up_to or -1, size.fault is None))
        proved = min(sizes, key=lambda size: size.proved_up_to or -1)
        faults = [size.fault for size in sizes if size.fault]
        lowest = replace(
            named,
            safe_from=max((size.safe_from for size in sizes if size.safe_from is not None), default=None),
            no_fault_up_to=quiet.no_fault_up_to,
            proved_up_to=proved.proved_up_to,
            unproved=proved.unproved or next((size.unproved for size in sizes if size.unproved), None),
            ends_with=quiet.ends_with,
            fault=min(faults, key=lambda fault: fault.value, default=None),
            fault_below=next((size.fault_below for size in sizes if size.fault_below), None),
        )
        for path, graph in self.graphs:  # one that lacks this size still runs, at its examples
            others = dynamic_sizes(graph)
            if all(size.name != named.name for size in others) and not any(map(_is_proved_at_example, others)):
                return replace(lowest, proved_up_to=None, unproved=f"{path} is not proved at its example sizes")
        return lowest

    def followers_of(self, leader: SizeBounds) -> list[str]:
        sizes = (size for _, graph in self.graphs for size in graph.sizes if size.follows == leader.name)
        return list(dict.fromkeys(size.spelling for size in sizes if size.meaning))


def dynamic_sizes(graph: GraphBounds) -> list[SizeBounds]:
    return [size for size in graph.sizes if size.example is not None]


def _is_proved_at_example(size: SizeBounds) -> bool:
    return size.proved_up_to is not None and size.proved_up_to >= (size.example or 0)


def models_among(graphs: list[tuple[str, GraphBounds]]) -> list[Model]:
    """Group the graphs that have dynamic sizes into models, those with a fault first."""
    by_size: dict[object, Model] = {}
    models: list[Model] = []
    for path, graph in graphs:
        folder = os.path.dirname(path)
        cache = os.path.dirname(folder) if len(os.path.basename(folder)) == 2 else path
        keys = [(cache, size.name, size.example) for size in dynamic_sizes(graph)]
        examples = {size.name: size.example for size in graph.sizes}
        model = next((by_size[key] for key in keys if key in by_size and _agrees(by_size[key], examples)), None)
        if keys and model is None:
            models.append(model := Model([]))
        if model:
            model.graphs.append((path, graph))
            by_size.update(dict.fromkeys(keys, model))
    return sorted(models, key=lambda model: not any(size.fault for size in model.sizes()))


def _agrees(model: Model, examples: dict[str, int | None]) -> bool:
    """A graph that torch compiled again for other sizes is a model of its own."""
    sizes = (size for _, graph in model.graphs for size in graph.sizes)
    return all(examples.get(size.name, size.example) == size.example for size in sizes)


def headline(model: Model) -> str:
    """Give a model's answer in one line: that of its first size with a fault or, if none has one, of its first."""
    sizes = model.sizes()
    if not sizes:
        return f"{model.name}: nothing in it depends on a dynamic size"
    size = next((size for size in sizes if size.fault), sizes[0])
    answer = _answer(size, _full_name(size), _held(size, sizes))
    return f"{model.name}: {answer}" + (_UNLESS_GUARDED if size.fault and model.lacks_guards else "")


def _held(size: SizeBounds, sizes: list[SizeBounds]) -> str:
    """Return a phrase such as " at seq = 2,048" for the other sizes that grow on their own."""
    others = (other for other in sizes if other is not size)
    held = [f"{_short_name(other)} = {size.held.get(other.name, other.example):,}" for other in others]
    return f" at {_listed(held)}" if held else ""


def static_lines(graphs: list[GraphBounds], *, is_all: bool) -> list[str]:
    """Say that these graphs have no size to ask about, and how the lint went."""
    lines = []
    if recorded := [graph for graph in graphs if graph.is_recorded]:
        launches = counted(len(recorded), "launch", "launches")
        lines.append(f"recorded sizes: {launches} can be checked only as recorded, and {_lint_outcome(recorded)}")
    if compiled := [graph for graph in graphs if not graph.is_recorded]:
        runs = "runs only at the sizes that it was" if len(compiled) == 1 else "run only at the sizes that they were"
        subject = counted(len(compiled), "graph")
        lines.append(f"static shapes: {subject} {runs} compiled with, and {_lint_outcome(compiled)}")
    return [*lines, _MAKE_DYNAMIC if compiled else _RECORD_AGAIN] if is_all else lines


def _lint_outcome(graphs: list[GraphBounds]) -> str:
    findings = sum(graph.findings for graph in graphs)
    outcome = f"`tritonlint` has {counted(findings, 'finding')} there" if findings else "no fault was found there"
    return f"{outcome}, but not all could be checked" if any(graph.undecided for graph in graphs) else outcome


def details(model: Model) -> Iterator[str]:
    """Yield a model's files, and the limit of each size with its reason."""
    yield from (path for path, _ in model.graphs)
    is_exported = any(graph.is_exported for _, graph in model.graphs)
    sizes = model.sizes()
    for size in sizes:
        about = [f"{size.name} is {size.meaning}" if size.meaning else size.name]
        if not is_exported:  # a package records no example
            about.append(f"compiled with {size.example:,}")
        if followers := model.followers_of(size):
            about.append(f"{_listed(followers)} {'moves' if len(followers) == 1 else 'move'} with it")
        yield f"  {'; '.join(about)}"
        yield f"    {_answer(size, held=_held(size, sizes) if is_exported else '')}"
        if size.unproved and size.no_fault_up_to is not None:
            yield f"    not proved: {size.unproved}"
        if size.fault:
            needs = f" needs {size.fault.bound}" if size.fault.bound else f": {size.fault.finding.place.label}"
            yield f"    {size.fault.finding.path}:{size.fault.finding.line}{needs}"


def _answer(size: SizeBounds, subject: str = "", held: str = "") -> str:
    """Say how far a size is safe, and what happens next. `subject` names it, and `held` gives the other sizes."""

    def value(number: int) -> str:
        return f"{subject} = {number:,}{held}" if subject else f"{number:,}{held}"

    if size.no_fault_up_to is None:
        if size.fault and not size.unproved:
            return f"no size is safe: at {value(size.fault.value)}{',' if held else ''} {_what_happens(size.fault)}"
        text = f"no size is known to be safe: {size.unproved}"
        return f"{text}; at {value(size.fault.value)} {_what_happens(size.fault)}" if size.fault else text
    since = f"from {size.safe_from:,} " if size.safe_from is not None else ""
    if size.proved_up_to is None:
        text = f"not proved, but no fault found {since}up to {value(size.no_fault_up_to)}"
    else:
        text = f"safe {since}up to {value(size.proved_up_to)}"
        if size.proved_up_to < size.no_fault_up_to:
            text += f", and no fault found up to {size.no_fault_up_to:,}"
    text += _ENDINGS.get(size.ends_with or "", "")
    for fault in filter(None, (size.fault, size.fault_below)):
        text += f"; at {fault.value:,} {_what_happens(fault)}"
    return text


def _what_happens(fault: SizeFault) -> str:
    """Return a clause such as "model.py:12 crashes (int32-overflow)"."""
    finding = fault.finding
    if model := recorded_place(finding):
        place = f"{PureWindowsPath(model.path).name}:{model.line}"
    else:
        place = finding.kernel or "the wrapper"
    return f"{place} {_EFFECTS.get(finding.consequence or '', 'goes wrong')} ({finding.rule})"


def _full_name(size: SizeBounds) -> str:
    return size.spelling if size.is_users_name or not size.meaning else f"{size.name} ({size.meaning})"


def _short_name(size: SizeBounds) -> str:
    return size.spelling if size.is_users_name else size.name


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
