"""What `tritonlint bounds` says of one program."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from tritonlint.analysis.bounds.accesses import OffsetSpan, at, is_reached, reach_of
from tritonlint.analysis.bounds.derive import Deriver
from tritonlint.analysis.bounds.forms import End
from tritonlint.analysis.bounds.size_algebra import applied
from tritonlint.analysis.bounds.solving import admitted_span
from tritonlint.analysis.bounds.spelling import spelled, spelled_condition
from tritonlint.analysis.sizes.scenarios import Planner
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.memory import Tensor
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.safe_sizes import SafeSize, largest_safe
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.results import AccessBounds, GraphBounds, SizeBounds
from tritonlint.skips import Skips


class _Row(NamedTuple):
    kind: str = "call"
    pointer: str | None = None
    ends: tuple[str | None, str | None, str | None] = (None, None, None)
    exact: bool = False


def bounds_of(program: Program, planner: Planner, analyser: Analyser, skips: Skips) -> GraphBounds:
    assert program.graph
    accesses, safe, known = list[AccessBounds](), dict[str, SafeSize](), dict[object, dict[Site, _Row]]()
    for launch in program.graph.all(Launch):
        variants = [
            _with_stated_extents(facts, launch) for facts in launch.variants or launch.kernel.meta.without_launch
        ]
        key = launch.kernel, tuple(variants), launch.scope.conditions
        if key not in known:
            known[key] = dict.fromkeys(map(Site, program.definitions[launch.kernel].text.accesses()), _Row())
            with skips.guard(f"the bounds of {launch.kernel.name}", launch.site.statement.line):
                known[key] = dict(_rows(program, planner, launch, variants))
        document, launch_line = program.document, _line(program, launch.site)
        for site, (kind, pointer, ends, exact) in known[key].items():
            path = document.file_of(site.statement.line)
            where = None if path == document.path else path, _line(program, site), launch.kernel.name, launch_line
            accesses.append(AccessBounds(*where, kind, pointer, *ends, exact))
    with skips.guard("the largest safe sizes", 1):
        safe = {each.name: each for each in largest_safe(program, analyser, planner.ignores_guards)}
    entries = [] if planner.ignores_guards else planner.guards
    guards = [list(dict.fromkeys(map(spelled_condition, each.conditions))) for each in entries]
    return GraphBounds(
        guards, [_size(program, planner, name, safe.get(name), bool(entries)) for name in planner.symbols], accesses
    )


def _line(program: Program, site: Site) -> int:
    return program.document.locate(site.statement.line, 1)[0]


def _with_stated_extents(facts: LaunchFacts, launch: Launch) -> LaunchFacts:
    """The extent of a benchmark's input says nothing of other sizes."""

    def stated(name: str, buffer: Buffer) -> Buffer:
        value = launch.arguments[name].value
        return buffer._replace(extent=None) if isinstance(value, Tensor) and value.storage.from_example else buffer

    if not launch.at_example_only:
        return facts
    arguments = tuple(
        (name, stated(name, each) if isinstance(each, Buffer) else each) for name, each in facts.arguments
    )
    return facts._replace(arguments=arguments)


def _rows(
    program: Program, planner: Planner, launch: Launch, variants: list[LaunchFacts]
) -> Iterator[tuple[Site, _Row]]:
    """An access that is unrolled, or has several configurations, gets the bounds of them all."""
    definition, examples = program.definitions[launch.kernel], planner.examples
    reaches, rows = dict[Site, list[OffsetSpan]](), dict[Site, _Row]()
    for facts in variants:
        deriver = Deriver(run_kernel(definition, facts, planner.everywhere(launch, facts)))
        for access in deriver.run.record.accesses:
            row = _Row(access.kind, access.pointer.param if access.pointer else None)
            is_one_buffer = rows.setdefault(access.site, row) == row
            reaches.setdefault(access.site, []).append(
                reach_of(deriver, access, examples) if is_one_buffer else OffsetSpan()
            )
    at_example = [run_kernel(definition, *planner.plan(launch, facts).example) for facts in variants]
    for site, row in rows.items():
        lows, highs, extents = zip(*reaches[site], strict=True)
        low, high = _outermost("min", lows), _outermost("max", highs)
        first, last = at(low, examples), at(high, examples)
        exact = first is not None and last is not None and any(is_reached(run, site, first, last) for run in at_example)
        yield site, row._replace(ends=(spelled(low), spelled(high), spelled(_outermost("min", extents))), exact=exact)


def _outermost(operation: str, ends: tuple[End, ...]) -> End:
    def pick(a: End, b: End) -> End:
        if a is None or b is None:
            return None
        return (a if (a - b < 0) == (operation == "min") else b) if (a - b).is_Integer else applied(operation, a, b)

    return reduce(pick, dict.fromkeys(ends))


def _admitted(planner: Planner, name: str) -> tuple[int, int | None]:
    """By the guards alone, which set no upper limit for 64-bit kernels."""
    symbol = planner.symbols[name]
    scenarios = (planner.over({name: (symbol.low, symbol.high)}, each) for each in planner.guards)
    lows, highs = zip(*(admitted_span(each, name, planner.examples[name]) for each in scenarios), strict=True)
    return min(lows), max(highs) if max(highs) < symbol.high // 2 else None


def _size(program: Program, planner: Planner, name: str, safe: SafeSize | None, is_guarded: bool) -> SizeBounds:
    meaning = planner.names.meanings.get(name)
    known = name, planner.names.explanation(name), meaning.spelling if meaning else name, planner.symbols[name].example
    if safe is None:
        return SizeBounds(*known, None, None, None)
    admitted, issue = _admitted(planner, name) if is_guarded else None, safe.issue
    if issue is None or safe.launch is None:
        return SizeBounds(*known, admitted, safe.largest, safe.proved_up_to)
    line = _line(program, issue.site or safe.launch.site)
    return SizeBounds(*known, admitted, safe.largest, safe.proved_up_to, issue.rule, line, safe.bound or None)
