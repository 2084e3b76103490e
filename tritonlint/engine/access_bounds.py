"""Works out the table of `tritonlint bounds --accesses`: the lowest and highest offset of each access."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import reduce
from typing import NamedTuple

from tritonlint.analysis.bounds.accesses import OffsetSpan, at, is_reached, reach_of
from tritonlint.analysis.bounds.derive import Deriver
from tritonlint.analysis.bounds.forms import End
from tritonlint.analysis.bounds.size_algebra import applied
from tritonlint.analysis.bounds.spelling import spelled
from tritonlint.analysis.sizes.scenarios import Planner
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.memory import Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.results import AccessBounds
from tritonlint.skips import Skips


class _Row(NamedTuple):
    """The bounds of one access in a kernel's text. The defaults say that nothing is known."""

    kind: str = "call"
    pointer: str | None = None
    low: str | None = None
    high: str | None = None
    extent: str | None = None
    exact: bool = False


def access_bounds(program: Program, planner: Planner, skips: Skips) -> Iterator[AccessBounds]:
    assert program.graph
    document = program.document
    known: dict[Hashable, dict[Site, _Row]] = {}
    for launch in program.graph.all(Launch):
        kernel = launch.kernel
        variants = [_with_stated_extents(facts, launch) for facts in launch.variants or kernel.meta.without_launch]
        key = kernel, tuple(variants), launch.scope.conditions
        if key not in known:
            known[key] = dict.fromkeys(map(Site, program.definitions[kernel].text.accesses()), _Row())
            with skips.guard(f"the bounds of {kernel.name}", launch.site.statement.line):
                known[key] = dict(_rows(program, planner, launch, variants))
        for site, row in known[key].items():
            path = document.file_of(site.statement.line)
            yield AccessBounds(
                path=None if path == document.path else path,
                line=_line(program, site),
                kernel=kernel.name,
                launch_line=_line(program, launch.site),
                **row._asdict(),
            )


def _line(program: Program, site: Site) -> int:
    return program.document.locate(site.statement.line, 1)[0]


def _with_stated_extents(facts: LaunchFacts, launch: Launch) -> LaunchFacts:
    """Forget the extents that come from a benchmark's inputs, since they say nothing of other sizes."""
    if not launch.at_example_only:
        return facts
    arguments = []
    for name, given in facts.arguments:
        if isinstance(given, Buffer):
            tensor = launch.arguments[name].value
            if isinstance(tensor, Tensor) and tensor.storage.from_example:
                given = given._replace(extent=None)
        arguments.append((name, given))
    return facts._replace(arguments=tuple(arguments))


def _rows(
    program: Program, planner: Planner, launch: Launch, variants: list[LaunchFacts]
) -> Iterator[tuple[Site, _Row]]:
    """An access that is unrolled, or has several configurations, gets the bounds of them all."""
    definition, examples = program.definitions[launch.kernel], planner.examples
    rows: dict[Site, _Row] = {}
    spans: dict[Site, list[OffsetSpan]] = defaultdict(list)
    for facts in variants:
        deriver = Deriver(run_kernel(definition, facts, planner.everywhere(launch, facts)))
        for access in deriver.run.record.accesses:
            row = _Row(access.kind, access.pointer.param if access.pointer else None)
            is_one_buffer = rows.setdefault(access.site, row) == row
            spans[access.site].append(reach_of(deriver, access, examples) if is_one_buffer else OffsetSpan())
    at_example = [run_kernel(definition, *planner.plan(launch, facts).example) for facts in variants]
    for site, row in rows.items():
        lows, highs, extents = zip(*spans[site], strict=True)
        low, high, extent = _outermost("min", lows), _outermost("max", highs), _outermost("min", extents)
        first, last = at(low, examples), at(high, examples)
        exact = first is not None and last is not None and any(is_reached(run, site, first, last) for run in at_example)
        yield site, row._replace(low=spelled(low), high=spelled(high), extent=spelled(extent), exact=exact)


def _outermost(operation: str, ends: tuple[End, ...]) -> End:
    """Return the "min" or the "max" of some ends, or None if any is not known."""

    def pick(a: End, b: End) -> End:
        if a is None or b is None:
            return None
        if not (a - b).is_Integer:
            return applied(operation, a, b)
        smaller, larger = (a, b) if a - b < 0 else (b, a)
        return smaller if operation == "min" else larger

    return reduce(pick, dict.fromkeys(ends))
