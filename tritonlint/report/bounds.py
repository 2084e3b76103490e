"""Writes the output of `tritonlint bounds`, as text or as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import groupby

from tritonlint.report import size_limits
from tritonlint.report.escaping import json_text, terminal_text
from tritonlint.report.presentation import Presentation
from tritonlint.results import AccessBounds, GraphBounds, Report, SizeBounds, counted

_MOST_GUARDS = 8
_NEXT = "next: `tritonlint --size NAME=N` checks given sizes together; --accesses lists where each access lands"


def as_json(report: Report) -> str:
    graphs = _graphs(report)
    document = {
        "version": 1,
        "graphs": [
            {
                "path": path,
                "model": graph.model,
                "guards": graph.guards,
                "undecided": graph.undecided,
                "sizes": [_size_as_json(size) for size in graph.sizes],
            }
            for path, graph in graphs
        ],
        "accesses": [
            {**asdict(access), "path": access.path or path} for path, graph in graphs for access in graph.accesses
        ],
        "skipped": list(map(asdict, report.skipped)),
    }
    return json_text(document, indent=2) + "\n"


def _size_as_json(size: SizeBounds) -> dict[str, object]:
    fault, below = size.fault, size.fault_below
    return {
        "name": size.name,
        "meaning": size.meaning,
        "spelling": size.spelling,
        "example": size.example,
        "follows": size.follows,
        "held": size.held,
        "admitted": size.admitted,
        "safe_from": size.safe_from,
        "largest_safe": size.no_fault_up_to,
        "proved_up_to": size.proved_up_to,
        "unproved": size.unproved,
        "ends_with": size.ends_with,
        "breaks_at": fault.value if fault else None,
        "rule": fault.finding.rule if fault else None,
        "line": fault.finding.line if fault else None,
        "bound": fault.bound if fault else None,
        "user_source": fault.finding.user_source if fault else None,
        "breaks_below_at": below.value if below else None,
    }


def _graphs(report: Report) -> list[tuple[str, GraphBounds]]:
    return [(file.path, graph) for file in report.files for graph in file.bounds]


def as_text(report: Report, presentation: Presentation, *, with_accesses: bool) -> str:
    """Write the answers first, then their details, and last what was left out."""
    graphs = _graphs(report)
    models = size_limits.models_among(graphs)
    answers = [size_limits.headline(model) for model in models]
    if static := [graph for _, graph in graphs if not size_limits.dynamic_sizes(graph)]:
        answers += size_limits.static_lines(static, is_all=not models)
    sections = [[presentation.paint(terminal_text(answer), "bold") for answer in answers]]
    sections += [list(map(terminal_text, size_limits.details(model))) for model in models]
    if with_accesses:
        sections += [list(map(terminal_text, (path, *_graph_lines(graph)))) for path, graph in graphs if graph.accesses]
    last = [terminal_text(f"{skip.path}: skipped: {skip.reason}") for skip in report.skipped]
    if report.kernels_without_launch:
        last.append(f"not covered: {counted(report.kernels_without_launch, 'kernel')} without a launch")
    if with_accesses:
        last.append(_count_of([access for _, graph in graphs for access in graph.accesses]))
    elif models:
        last.append(_NEXT)
    return "\n".join("".join(f"{line}\n" for line in section) for section in (*sections, last) if section)


def _count_of(accesses: list[AccessBounds]) -> str:
    bounded = [access for access in accesses if access.low and access.high]
    summary = f"{counted(len(accesses), 'access', 'accesses')}: {len(bounded):,} bounded"
    if loose := sum(not access.exact for access in bounded):
        summary += f", {loose:,} of them only `within` bounds that no element was seen to reach"
    return summary


def _graph_lines(graph: GraphBounds) -> Iterator[str]:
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


def _access_row(access: AccessBounds, width: int) -> str:
    place = f"{access.path}:{access.line}" if access.path else f"line {access.line}"
    span = f"{access.low or '?'} .. {access.high or '?'} of {access.extent or '?'}"
    if access.low and access.high:
        if not access.exact:
            span = f"within {span}"
        with suppress(ValueError):  # a bound may be an expression
            if int(access.low) > int(access.high):
                span = "its mask is never true"
    return f"    {place}  {access.kind:<6} {access.pointer or '?':<{width}}  {span}"
