"""One warning for an exported model that breaks at sizes which it admits. They all have one mend: a bound."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..frontends.program import Program
from ..graph import sizes
from ..graph.graph import Graph
from ..results import Finding
from .analysis import Analyser
from .findings import Findings
from .safe_sizes import SafeSize, largest_safe
from .size_names import SizeNames

_MOST_OTHER_PLACES = 5
_UNCHECKED = "A package checks its inputs only if AOTI_RUNTIME_CHECK_INPUTS=1 is set."


def with_one_size_warning(found: list[Finding], program: Program, analyser: Analyser) -> list[Finding]:
    graph = program.graph
    assert graph is not None
    given = {name for name, symbol in graph.symbols.items() if symbol.example is not None}
    by_size = [each for each in found if each.severity == "warning" and given & set(_sizes_of(each))]
    if not by_size:
        return found
    warning = _at_the_smallest_size(program, graph, analyser, _sizes_of(by_size[0])) or replace(
        by_size[0], help=f"Declare each size's range with `torch.export.Dim(min=..., max=...)`. {_UNCHECKED}"
    )
    shown = {(place.path, place.line) for place in (warning.place, *warning.related)}
    others = {
        each.line: replace(each.place, label=f"{each.rule} here too, at {_spelled(_sizes_of(each))}")
        for each in by_size
        if (None, each.line) not in shown and each.path == warning.path
    }
    related = (*warning.related, *list(others.values())[:_MOST_OTHER_PLACES])
    return [*(each for each in found if each not in by_size), replace(warning, related=related)]


def _at_the_smallest_size(
    program: Program, graph: Graph, analyser: Analyser, witness: Mapping[str, int | None]
) -> Finding | None:
    """The other sizes are held at their declared maximum if that leaves room, or at their examples, or below."""
    highest = _declared_maxima(graph)
    lower = {
        name: value
        for name, value in witness.items()
        if value is not None and value < (graph.symbols[name].example or 0)
    }
    for held in [*[highest] * bool(highest), {}, *[lower] * bool(lower)] if len(graph.symbols) > 1 else [{}]:
        symbols = {name: each._replace(example=held.get(name, each.example)) for name, each in graph.symbols.items()}
        results = largest_safe(replace(program, graph=replace(graph, symbols=symbols)), analyser)
        if limited := [each for each in results if each.issue and each.largest is not None]:
            first = min(limited, key=lambda each: each.name in highest)
            others = {each.name: symbols[each.name].example for each in results if each is not first}
            return _finding(program, graph, first, others)
    return None


def _finding(program: Program, graph: Graph, safe: SafeSize, others: dict[str, int | None]) -> Finding | None:
    assert safe.issue and safe.launch
    dimension = SizeNames(graph).explanation(safe.name) or safe.name
    claim = f"{'is proved safe' if safe.proved else 'shows no fault'} up to {safe.name} = {safe.largest}"
    claim += f" at {_spelled(others)}" if others else ""
    claim += f", and needs {safe.bound}" if others and safe.bound else ""
    mend = (
        f"Nothing recompiles an exported model. This one {claim}. Export it with "
        f'`torch.export.Dim("{safe.name}", max={safe.largest})` for {dimension}. {_UNCHECKED}'
    )
    witness = {**(safe.issue.witness or {}), "largest_safe": {safe.name: safe.largest}}
    findings = Findings(program)
    findings.add(replace(safe.issue, severity="warning", help=mend, witness=witness), safe.launch.kernel, safe.launch)
    return next(iter(findings.found), None)


def _declared_maxima(graph: Graph) -> dict[str, int]:
    highest = {}
    for condition in (condition for guards in graph.guards if guards for condition in guards.conditions):
        operation, operands = sizes.taken_apart(condition)
        if operation == "lt" and (name := sizes.name_of(operands[0])):
            limit = sizes.Terms({})(operands[1])
            highest.update({name: limit - 1} if isinstance(limit, int) else {})
    return highest


def _sizes_of(finding: Finding) -> dict[str, int | None]:
    return dict((finding.witness or {}).get("sizes") or {})


def _spelled(values: dict[str, int | None]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
