"""Makes one warning for an exported model that breaks at some of the sizes which it admits.

Nothing recompiles an exported model, so all such faults have one fix: to export it with a narrower `Dim`. The warning
is placed at the fault that comes at the smallest size, and names the largest size that is safe.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.sizes.scenarios import Planner, names_of
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.findings import Findings
from tritonlint.engine.other_sizes import is_from_sampled_sizes, with_examples
from tritonlint.engine.safe_sizes import SafeSize, largest_safe
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding, Place

_MOST_OTHER_PLACES = 5
_LARGER_EXAMPLES = (1, 16, 1024)
_UNCHECKED = "A package checks its inputs only if AOTI_RUNTIME_CHECK_INPUTS=1 is set."
_DECLARE = (
    "The package admits these sizes. Declare each range with `torch.export.Dim`, give sizes that must be equal one "
    f"`Dim`, and state any other relation with `torch._check`. {_UNCHECKED}"
)
_Values = Mapping[str, int]


def with_one_size_warning(found: list[Finding], program: Program, analyser: Analyser) -> list[Finding]:
    """Replace the findings that depend on the sizes by a single warning."""
    model = _ExportedModel(program, analyser)
    errors = [finding for finding in found if finding.severity == "error"]
    right_elsewhere = model.kernels_wrong_at_the_example_alone() if errors else set()
    at_example = [finding for finding in errors if finding.kernel in right_elsewhere]
    beyond = [finding for finding in found if _is_warning_for_other_sizes(finding, model.examples)]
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
    others: dict[int, Place] = {}
    for finding in (*at_example, *beyond):
        if (None, finding.line) not in shown and finding.path == warning.path:
            label = f"{finding.rule} here too, at {_spelled(_sizes_of(finding) or model.examples)}"
            others[finding.line] = replace(finding.place, label=label)
    warning = replace(warning, related=(*warning.related, *list(others.values())[:_MOST_OTHER_PLACES]))
    replaced = set(map(id, (*at_example, *beyond)))
    return [*(finding for finding in found if id(finding) not in replaced), warning]


def _is_warning_for_other_sizes(finding: Finding, examples: _Values) -> bool:
    """One from sampled sizes does not count, since the largest safe size is worked out from the launches alone."""
    differs = any(examples.get(name, size) != size for name, size in _sizes_of(finding).items())
    return finding.severity == "warning" and differs and not is_from_sampled_sizes(finding)


class _ExportedModel:
    def __init__(self, program: Program, analyser: Analyser) -> None:
        assert program.graph is not None
        self._program = program
        self._graph = program.graph
        self._analyser = analyser
        self._highest = _declared_maxima(self._graph)
        self.examples = examples_of(self._graph)

    def kernels_wrong_at_the_example_alone(self) -> set[str]:
        """Name the kernels that have an error at the example, and none at some other sizes.

        The example is made up, and may break a guard that export dropped, such as `s0 <= s1`. One power of two for all
        sizes meets nearly every such guard.
        """
        wrong_at_example = always_wrong = self._wrong_kernels(self._graph)
        power_of_two = 1 << (max(self.examples.values(), default=1) - 1).bit_length()
        for factor in _LARGER_EXAMPLES:
            if always_wrong:
                size = power_of_two * factor
                values = {name: min(size, self._highest.get(name, size)) for name in self.examples}
                always_wrong = always_wrong & self._wrong_kernels(with_examples(self._graph, values))
        return wrong_at_example - always_wrong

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
        """Make the finding for the first size that breaks.

        The other sizes are held at their declared maximum if that leaves room, or at their examples, or below.
        """
        lower = {name: value for name, value in witness.items() if value < self.examples.get(name, 0)}
        settings = [self._highest, self.examples, lower] if len(self.examples) > 1 else [self.examples]
        for held in filter(None, settings):
            results = largest_safe(replace(self._program, graph=with_examples(self._graph, held)), self._analyser)
            if limited := [safe for safe in results if safe.issue and safe.largest is not None]:
                first = min(limited, key=lambda safe: safe.name in self._highest)
                others = {name: value for name, value in {**self.examples, **held}.items() if name != first.name}
                return self._finding(first, others)
        return None

    def _finding(self, safe: SafeSize, others: _Values) -> Finding | None:
        assert safe.issue and safe.launch
        dimension = SizeNames(self._graph).explanation(safe.name) or "that dimension"
        claim = f"{'is proved safe' if safe.proved else 'shows no fault'} up to {safe.name} = {safe.largest}"
        if others:
            claim += f" at {_spelled(others)}"
        if others and safe.bound:
            claim += f", and needs {safe.bound}"
        fix = (
            f"Nothing recompiles an exported model. This one {claim}. Export it with "
            f'`torch.export.Dim("{safe.name}", max={safe.largest})` for {dimension}. {_UNCHECKED}'
        )
        witness = {**(safe.issue.witness or {}), "largest_safe": {safe.name: safe.largest}}
        findings = Findings(self._program)
        findings.add(
            replace(safe.issue, severity="warning", help=fix, witness=witness), safe.launch.kernel, safe.launch
        )
        return next(iter(findings.found), None)


def _declared_maxima(graph: Graph) -> dict[str, int]:
    highest = {}
    for condition in (condition for guards in graph.guards if guards for condition in guards.conditions):
        operation, operands = sizes.taken_apart(condition)
        if operation == "lt" and (name := sizes.name_of(operands[0])):
            limit = sizes.Terms({})(operands[1])
            if isinstance(limit, int):
                highest[name] = limit - 1
    return highest


def _sizes_of(finding: Finding) -> dict[str, int]:
    return dict((finding.witness or {}).get("sizes") or {})


def _spelled(values: _Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
