"""The output of `tritonlint bounds`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import groupby

from tritonlint.report.escaping import json_text, terminal_text
from tritonlint.report.view import Presentation
from tritonlint.results import AccessBounds, GraphBounds, Report, SizeBounds, counted

_MOST_GUARDS = 8


def as_json(report: Report) -> str:
    graphs = [(file.path, graph) for file in report.files for graph in file.bounds]
    document = {
        "version": 1,
        "graphs": [
            {"path": path, "guards": each.guards, "sizes": list(map(asdict, each.sizes))} for path, each in graphs
        ],
        "accesses": [{**asdict(each), "path": each.path or path} for path, graph in graphs for each in graph.accesses],
        "skipped": list(map(asdict, report.skipped)),
    }
    return json_text(document, indent=2) + "\n"


def as_text(report: Report, view: Presentation) -> str:
    lines, accesses = list[str](), list[AccessBounds]()
    for file in report.files:
        for graph in (each for each in file.bounds if each.sizes or each.accesses):
            lines += [view.paint(terminal_text(file.path), "bold"), *map(terminal_text, _graph(graph)), ""]
            accesses += graph.accesses
    lines += [terminal_text(f"{skip.path}: skipped: {skip.reason}") for skip in report.skipped]
    bounded = [each for each in accesses if each.low and each.high]
    summary = f"{counted(len(accesses), 'access', 'accesses')}: {len(bounded):,} bounded"
    if loose := sum(not each.exact for each in bounded):
        summary += f", {loose:,} of them only `within` bounds that no lane was seen to reach"
    if report.kernels_without_launch:
        summary += f"; no bounds for {counted(report.kernels_without_launch, 'kernel')} without a launch"
    return "\n".join([*lines, view.paint(summary, "bold"), ""])


def _graph(graph: GraphBounds) -> Iterator[str]:
    for size in graph.sizes:
        yield from _size(size, among_others=sum(each.example is not None for each in graph.sizes) > 1)
    for conditions in graph.guards:
        more = f", and {len(conditions) - _MOST_GUARDS:,} more" if len(conditions) > _MOST_GUARDS else ""
        yield f"  guards: {', '.join(conditions[:_MOST_GUARDS])}{more}"
    shown = set[tuple[str, ...]]()
    for (kernel, line), group in groupby(graph.accesses, lambda each: (each.kernel, each.launch_line)):
        accesses = list(group)
        width = max(len(each.pointer or "?") for each in accesses)
        rows = tuple(_access(each, width) for each in accesses)
        if (kernel, *rows) not in shown:  # a layer's launches repeat
            shown.add((kernel, *rows))
            yield from (f"  {kernel}, launched on line {line}", *rows)


def _size(size: SizeBounds, among_others: bool) -> Iterator[str]:
    yield f"  {size.name}" + (f" is {size.meaning}" if size.meaning else "")
    if size.example is None:
        return
    least, most = size.admitted or (None, None)
    admitted = (
        f"the guards admit {least} {f'.. {most}' if most else 'and up'}" if size.admitted else "no guards were read"
    )
    yield f"    example {size.example}; {'with the other sizes at theirs, ' * among_others}{admitted}"
    if size.largest_safe is not None:
        verdict = f"safe up to {size.proved_up_to}" if size.proved_up_to is not None else "not proved"
        if size.proved_up_to != size.largest_safe:
            verdict += f", and no fault found up to {size.largest_safe}"
    else:
        verdict = "no value is safe" if size.rule else "its largest safe value is not known"
    if size.rule:
        verdict += f"{': ' if size.largest_safe is None else '; then '}{size.rule} on line {size.line}"
        verdict += f", which needs {size.bound}" if size.bound else ""
    elif size.largest_safe is not None:
        verdict += ", which is all that " + ("they admit" if size.largest_safe == most else "fits in memory")
    yield f"    {verdict}"


def _access(access: AccessBounds, width: int) -> str:
    place = f"{access.path}:{access.line}" if access.path else f"line {access.line}"
    loose = "within " * bool(access.low and access.high and not access.exact)
    span = f"{loose}{access.low or '?'} .. {access.high or '?'} of {access.extent or '?'}"
    with suppress(ValueError):
        span = "no lane is live" if int(access.low or "") > int(access.high or "") else span
    return f"    {place}  {access.kind:<6} {access.pointer or '?':<{width}}  {span}"
