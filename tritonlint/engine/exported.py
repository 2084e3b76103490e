"""Makes one warning for an exported model that breaks at some of the sizes which it admits.

Nothing recompiles an exported model, so all such faults have one fix: to export it with a narrower `Dim`. The warning
is placed at the fault that comes at the smallest size, and names the largest size that is safe.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from tritonlint.analysis.sizes.growth import divisors_in, independent_growths
from tritonlint.analysis.sizes.scenarios import names_of
from tritonlint.core.graph.events import Allocate
from tritonlint.engine.checked import AtOtherSizes, CheckedGraph
from tritonlint.engine.findings import Findings
from tritonlint.engine.other_sizes import Sampler, open_claims
from tritonlint.engine.safe_sizes import SafeSize, SizeLimits
from tritonlint.engine.whole_program import launch_of
from tritonlint.results import Finding, Place
from tritonlint.rules.base.witness import UNGUARDED

_MOST_OTHER_PLACES = 5
_LARGER_EXAMPLES = (1, 16, 1024)
_SIZES_IN_A_ROW = 3
_UNCHECKED = "A package checks its inputs only if AOTI_RUNTIME_CHECK_INPUTS=1 is set."
_DECLARE = (
    "The package allows these sizes. Declare each range with `torch.export.Dim`, give sizes that must be equal one "
    f"`Dim`, and state any other relation with `torch._check`. {_UNCHECKED}"
)
_Values = Mapping[str, int]
_Error = tuple[str | None, str]  # the kernel's name, and the rule


def with_one_size_warning(found: list[Finding], limits: SizeLimits) -> list[Finding]:
    """Replace the findings that depend on the sizes by a single warning. Those at sizes that were asked for stay."""
    planner = limits.checked.planner
    errors = [finding for finding in found if finding.severity == "error"]
    excused = _errors_of_the_example_alone(limits.checked) if errors else set()
    at_example = [finding for finding in errors if (finding.kernel, finding.rule) in excused]
    beyond = [] if planner.question.spans else [item for item in found if _is_for_other_sizes(item, planner.examples)]
    if at_example:
        first = at_example[0]
        witness = {**(first.witness or {}), "sizes": planner.examples}
        message = f"{first.message}; breaks at {_spelled(planner.examples)}"
        warning = replace(first, severity="warning", message=message, witness=witness, help=_DECLARE)
    elif beyond:  # after an error, the smallest size that breaks would only show that error again
        smallest = None if errors else _at_the_smallest_size(limits, _sizes_of(beyond[0]))
        warning = smallest or replace(beyond[0], help=_DECLARE)
    else:
        return found
    shown = {(place.path, place.line) for place in (warning.place, *warning.related)}
    others: dict[int, Place] = {}
    for finding in (*at_example, *beyond):
        if (None, finding.line) not in shown and finding.path == warning.path:
            label = f"{finding.rule} here too, at {_spelled(_sizes_of(finding) or planner.examples)}"
            others[finding.line] = replace(finding.place, label=label)
    warning = replace(warning, related=(*warning.related, *list(others.values())[:_MOST_OTHER_PLACES]))
    replaced = set(map(id, (*at_example, *beyond)))
    return [*(finding for finding in found if id(finding) not in replaced), warning]


def _is_for_other_sizes(finding: Finding, examples: _Values) -> bool:
    """One about the flow of data does not count: that is a fault of the compiler's, and no matter of range."""
    differs = any(examples.get(name, size) != size for name, size in _sizes_of(finding).items())
    is_about_data = (finding.evidence or {}).get("kind") == AtOtherSizes.__struct_config__.tag
    return finding.severity == "warning" and differs and not is_about_data


def _errors_of_the_example_alone(checked: CheckedGraph) -> set[_Error]:
    """Find the errors at the example that a guard which export dropped, such as `s0 <= s1`, may explain.

    The example is made up, and may break such a guard. Equal sizes meet nearly every one, so an error is put down to
    the example if it is absent at several equal sizes in a row. One alone says little: a store without its mask is
    right whenever the count happens to be a multiple of the block.
    """
    at_example = _errors_at(checked, checked.planner.examples)
    excused: set[_Error] = set()
    for row in _rows_of_equal_sizes(checked):
        absent = at_example - excused
        for values in row:
            absent = absent and absent - _errors_at(checked, values)
        excused |= absent
    return excused


def _rows_of_equal_sizes(checked: CheckedGraph) -> Iterator[list[_Values]]:
    """Yield neighbouring sizes at a few magnitudes. They are multiples of all that the wrapper divides a size by."""
    planner = checked.planner
    highest, step = planner.declared_maxima, _common_divisor(checked)
    power_of_two = 1 << (max(planner.examples.values(), default=1) - 1).bit_length()
    for factor in _LARGER_EXAMPLES:
        size = max(power_of_two * factor, step) + _SIZES_IN_A_ROW * step
        tops = {name: min(size, highest.get(name, size)) // step * step for name in planner.examples}
        wanted = ({name: top - back * step for name, top in tops.items()} for back in range(_SIZES_IN_A_ROW))
        row = [
            planner.moved_to({name: max(value, planner.examples[name]) for name, value in values.items()})
            for values in wanted
        ]
        if admitted := [values for values in row if values]:
            yield list(admitted)


def _common_divisor(checked: CheckedGraph) -> int:
    """Return a multiple of each `d` in a shape such as `s0 // d`, which a view may need to divide evenly."""
    graph = checked.planner.graph
    shapes = {size for event in graph.all(Allocate) for size in event.tensor.shape or ()}
    return math.lcm(
        *(divisor for size in (*shapes, *checked.planner.own_checks) for divisor in divisors_in(size, of_sums=False))
    )


def _errors_at(checked: CheckedGraph, values: _Values) -> set[_Error]:
    errors: set[_Error] = set()
    for launch in checked.judgements:
        definition = checked.program.definitions[launch.kernel]
        for facts in filter(names_of, launch.variants):
            issues = checked.analyser.judge(definition, *checked.planner.at(values, launch, facts)).issues
            errors.update((launch.kernel.name, issue.rule) for issue in issues if issue.severity == "error")
    if any(issue.severity == "error" for issue in checked.flow.issues):
        for issue in Sampler(checked, open_claims(checked.flow)).broken_at(values).issues:
            reader = launch_of(issue)
            errors.add((reader.kernel.name if reader else None, issue.rule))
    return errors


def _at_the_smallest_size(limits: SizeLimits, witness: _Values) -> Finding | None:
    """Make the finding for the first size that breaks. If none does alone, the others shrink toward the witness."""
    planner = limits.checked.planner
    growths = independent_growths(planner, planner.examples.keys())
    # A size with no declared maximum is the one to give one.
    names = sorted((growth.name for growth in growths), key=lambda name: name in planner.declared_maxima)
    lower = {name: value for name, value in witness.items() if value < planner.examples.get(name, 0)}
    start = planner.moved_to(lower) if lower and len(names) > 1 else None
    results = chain(map(limits.of, names), (limits.starting_from(start, name) for name in names) if start else ())
    limited = next((safe for safe in results if safe.span.fault and safe.span.has_room), None)
    is_in_a_kernel = limited and limited.span.fault and limited.span.fault.issue.event is None
    return _finding(limits.checked, limited) if limited and is_in_a_kernel else None


def _finding(checked: CheckedGraph, safe: SafeSize) -> Finding | None:
    from tritonlint.analysis.bounds.spelling import spelled_condition

    span, name, names = safe.span, safe.growth.name, checked.planner.names
    assert span.fault is not None
    largest = span.quiet_up_to
    others = {other: value for other, value in span.fault.sizes.items() if other not in safe.growth.moving}
    dim = names.dim_name(name) or name
    claim = f"{'is proved safe' if span.is_proved else 'shows no fault'} up to {dim} = {largest}"
    if others:
        claim += f" at {_spelled({names.dim_name(other) or other: value for other, value in others.items()})}"
    if others and span.bound is not None:
        claim += f", and needs {spelled_condition(span.bound)}"
    dimension = names.explanation(name).removeprefix(f"{dim}, ") or "that dimension"
    fix = (
        f"Nothing recompiles an exported model. This one {claim}. Export it with "
        f'`torch.export.Dim("{dim}", max={largest})` for {dimension}. {_UNCHECKED}'
    )
    issue = span.fault.as_warning(checked.planner.examples, UNGUARDED)
    issue = replace(issue, help=fix, witness={**(issue.witness or {}), "largest_safe": {name: largest}})
    findings, launch = Findings(checked.program), span.fault.launch
    findings.add(issue, launch.kernel if launch else None, launch)
    return next(iter(findings.found), None)


def _sizes_of(finding: Finding) -> dict[str, int]:
    return dict((finding.witness or {}).get("sizes") or {})


def _spelled(values: _Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
