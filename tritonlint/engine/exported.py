"""One warning for an exported model that breaks at some of the sizes which it admits: all have one fix."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.sizes.scenarios import Planner, names_of
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.findings import Findings
from tritonlint.engine.safe_sizes import SafeSize, largest_safe
from tritonlint.engine.whole_program import is_from_sampled_sizes
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding

_MOST_OTHER_PLACES = 5
_LARGER_EXAMPLES = (1, 16, 1024)
_UNCHECKED = "A package checks its inputs only if AOTI_RUNTIME_CHECK_INPUTS=1 is set."
_DECLARE = (
    "The package admits these sizes. Declare each range with `torch.export.Dim`, give sizes that must be equal one "
    f"`Dim`, and state any other relation with `torch._check`. {_UNCHECKED}"
)
_Values = Mapping[str, int]


def with_one_size_warning(found: list[Finding], program: Program, analyser: Analyser) -> list[Finding]:
    model = _ExportedModel(program, analyser)
    mended = model.wrong_at_the_example_alone() if any(each.severity == "error" for each in found) else set()
    at_example = [each for each in found if each.severity == "error" and each.kernel in mended]
    beyond = [each for each in found if each.severity == "warning" and _needs_other_sizes(each, model.examples)]
    if at_example:
        first = at_example[0]
        witness = {**(first.witness or {}), "sizes": model.examples}
        message = f"{first.message}; breaks at {_spelled(model.examples)}"
        warning = replace(first, severity="warning", message=message, witness=witness, help=_DECLARE)
    elif beyond:
        warning = model.at_the_smallest_size(_sizes_of(beyond[0])) or replace(beyond[0], help=_DECLARE)
    else:
        return found
    shown = {(place.path, place.line) for place in (warning.place, *warning.related)}
    others = {
        each.line: replace(each.place, label=f"{each.rule} here too, at {_spelled(_sizes_of(each) or model.examples)}")
        for each in (*at_example, *beyond)
        if (None, each.line) not in shown and each.path == warning.path
    }
    related = (*warning.related, *list(others.values())[:_MOST_OTHER_PLACES])
    merged = set(map(id, (*at_example, *beyond)))
    return [*(each for each in found if id(each) not in merged), replace(warning, related=related)]


def _needs_other_sizes(finding: Finding, examples: _Values) -> bool:
    """And is one that the largest safe size accounts for, which is worked out launch by launch."""
    differs = any(examples.get(name, size) != size for name, size in _sizes_of(finding).items())
    return differs and not is_from_sampled_sizes(finding)


class _ExportedModel:
    def __init__(self, program: Program, analyser: Analyser) -> None:
        assert program.graph is not None
        self._program, self._graph, self._analyser = program, program.graph, analyser
        self.examples = {name: each.example for name, each in self._graph.symbols.items() if each.example is not None}
        self._highest = _declared_maxima(self._graph)

    def _graph_at(self, values: _Values) -> Graph:
        symbols = self._graph.symbols
        return replace(
            self._graph, symbols={k: v._replace(example=values.get(k, v.example)) for k, v in symbols.items()}
        )

    def wrong_at_the_example_alone(self) -> set[str]:
        """Such kernels. The example is made up, and may break a guard that export dropped, as `s0 <= s1`.

        One power of two for all sizes meets nearly every such guard.
        """
        wrong = always = self._wrong_kernels(self._graph)
        least = 1 << (max(self.examples.values(), default=1) - 1).bit_length()
        for alike in (least * factor for factor in _LARGER_EXAMPLES):
            values = {name: min(alike, self._highest.get(name, alike)) for name in self.examples}
            always = always and always & self._wrong_kernels(self._graph_at(values))
        return wrong - always

    def _wrong_kernels(self, graph: Graph) -> set[str]:
        planner, definitions = Planner(graph, ()), self._program.definitions
        return {
            launch.kernel.name
            for launch in graph.all(Launch)
            for facts in filter(names_of, launch.variants)
            for issue in self._analyser.judge(definitions[launch.kernel], *planner.plan(launch, facts).example).issues
            if issue.severity == "error"
        }

    def at_the_smallest_size(self, witness: _Values) -> Finding | None:
        """The other sizes are held at their declared maximum if that leaves room, or at their examples, or below."""
        lower = {name: value for name, value in witness.items() if value < self.examples.get(name, 0)}
        tries = [self._highest, self.examples, lower] if len(self.examples) > 1 else [self.examples]
        for held in filter(None, tries):
            results = largest_safe(replace(self._program, graph=self._graph_at(held)), self._analyser)
            if limited := [each for each in results if each.issue and each.largest is not None]:
                first = min(limited, key=lambda each: each.name in self._highest)
                others = {name: value for name, value in {**self.examples, **held}.items() if name != first.name}
                return self._finding(first, others)
        return None

    def _finding(self, safe: SafeSize, others: _Values) -> Finding | None:
        assert safe.issue and safe.launch
        dimension = SizeNames(self._graph).explanation(safe.name) or "that dimension"
        claim = f"{'is proved safe' if safe.proved else 'shows no fault'} up to {safe.name} = {safe.largest}"
        claim += f" at {_spelled(others)}" if others else ""
        claim += f", and needs {safe.bound}" if others and safe.bound else ""
        fix = (
            f"Nothing recompiles an exported model. This one {claim}. Export it with "
            f'`torch.export.Dim("{safe.name}", max={safe.largest})` for {dimension}. {_UNCHECKED}'
        )
        witness = {**(safe.issue.witness or {}), "largest_safe": {safe.name: safe.largest}}
        issue, findings = replace(safe.issue, severity="warning", help=fix, witness=witness), Findings(self._program)
        findings.add(issue, safe.launch.kernel, safe.launch)
        return next(iter(findings.found), None)


def _declared_maxima(graph: Graph) -> dict[str, int]:
    highest = {}
    for condition in (condition for guards in graph.guards if guards for condition in guards.conditions):
        operation, operands = sizes.taken_apart(condition)
        if operation == "lt" and (name := sizes.name_of(operands[0])):
            limit = sizes.Terms({})(operands[1])
            highest.update({name: limit - 1} if isinstance(limit, int) else {})
    return highest


def _sizes_of(finding: Finding) -> dict[str, int]:
    return dict((finding.witness or {}).get("sizes") or {})


def _spelled(values: _Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
