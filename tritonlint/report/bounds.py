"""Writes the output of `tritonlint bounds`, as text or as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import groupby

from tritonlint.report.escaping import json_text, terminal_text
from tritonlint.report.presentation import Presentation
from tritonlint.results import AccessBounds, GraphBounds, Report, SizeBounds, counted

_MOST_GUARDS = 8


def as_json(report: Report) -> str:
    graphs = [(file.path, graph) for file in report.files for graph in file.bounds]
    document = {
        "version": 1,
        "graphs": [
            {"path": path, "guards": graph.guards, "sizes": list(map(asdict, graph.sizes))} for path, graph in graphs
        ],
        "accesses": [
            {**asdict(access), "path": access.path or path} for path, graph in graphs for access in graph.accesses
        ],
        "skipped": list(map(asdict, report.skipped)),
    }
    return json_text(document, indent=2) + "\n"


def as_text(report: Report, presentation: Presentation) -> str:
    lines: list[str] = []
    accesses: list[AccessBounds] = []
    for file in report.files:
        for graph in file.bounds:
            if graph.sizes or graph.accesses:
                lines += [
                    presentation.paint(terminal_text(file.path), "bold"),
                    *map(terminal_text, _graph_lines(graph)),
                    "",
                ]
                accesses += graph.accesses
    lines += [terminal_text(f"{skip.path}: skipped: {skip.reason}") for skip in report.skipped]
    bounded = [access for access in accesses if access.low and access.high]
    summary = f"{counted(len(accesses), 'access', 'accesses')}: {len(bounded):,} bounded"
    if loose := sum(not access.exact for access in bounded):
        summary += f", {loose:,} of them only `within` bounds that no lane was seen to reach"
    if report.kernels_without_launch:
        summary += f"; no bounds for {counted(report.kernels_without_launch, 'kernel')} without a launch"
    return "\n".join([*lines, presentation.paint(summary, "bold"), ""])


def _graph_lines(graph: GraphBounds) -> Iterator[str]:
    has_several_examples = sum(size.example is not None for size in graph.sizes) > 1
    for size in graph.sizes:
        yield from _size_lines(size, among_others=has_several_examples)
    for conditions in graph.guards:
        more = f", and {len(conditions) - _MOST_GUARDS:,} more" if len(conditions) > _MOST_GUARDS else ""
        yield f"  guards: {', '.join(conditions[:_MOST_GUARDS])}{more}"
    shown = set[tuple[str, ...]]()
    for (kernel, line), group in groupby(graph.accesses, lambda access: (access.kernel, access.launch_line)):
        accesses = list(group)
        width = max(len(access.pointer or "?") for access in accesses)
        rows = tuple(_access_row(access, width) for access in accesses)
        if (kernel, *rows) not in shown:  # a layer's launches repeat
            shown.add((kernel, *rows))
            yield from (f"  {kernel}, launched on line {line}", *rows)


def _size_lines(size: SizeBounds, among_others: bool) -> Iterator[str]:
    yield f"  {size.name}" + (f" is {size.meaning}" if size.meaning else "")
    if size.example is not None:
        others = "with the other sizes at theirs, " if among_others else ""
        yield f"    example {size.example}; {others}{_guarded_range(size)}"
        yield f"    {_safe_range(size)}{_what_ends_it(size)}"


def _guarded_range(size: SizeBounds) -> str:
    if not size.admitted:
        return "no guards were read"
    least, most = size.admitted
    return f"the guards admit {least} .. {most}" if most else f"the guards admit {least} and up"


def _safe_range(size: SizeBounds) -> str:
    if size.largest_safe is None:
        return "no value is safe" if size.rule else "its largest safe value is not known"
    text = "not proved" if size.proved_up_to is None else f"safe up to {size.proved_up_to}"
    if size.proved_up_to != size.largest_safe:
        text += f", and no fault found up to {size.largest_safe}"
    return text


def _what_ends_it(size: SizeBounds) -> str:
    """Return the clause that follows `_safe_range`: the rule that the next size breaks, or why there is no next."""
    if size.rule:
        link = ": " if size.largest_safe is None else "; then "
        needs = f", which needs {size.bound}" if size.bound else ""
        return f"{link}{size.rule} on line {size.line}{needs}"
    if size.largest_safe is None:
        return ""
    _, most = size.admitted or (None, None)
    return ", which is all that they admit" if size.largest_safe == most else ", which is all that fits in memory"


def _access_row(access: AccessBounds, width: int) -> str:
    place = f"{access.path}:{access.line}" if access.path else f"line {access.line}"
    span = f"{access.low or '?'} .. {access.high or '?'} of {access.extent or '?'}"
    if access.low and access.high:
        if not access.exact:
            span = f"within {span}"
        with suppress(ValueError):  # a bound may be an expression
            if int(access.low) > int(access.high):
                span = "no lane is live"
    return f"    {place}  {access.kind:<6} {access.pointer or '?':<{width}}  {span}"
