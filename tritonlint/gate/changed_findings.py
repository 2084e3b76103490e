"""Works out which findings are new in a later run, and which are gone.

A finding that has a partner in the earlier run is unchanged. Partners are sought by ever looser likenesses, so an
overrun of `out_ptr0` in `triton_poi_fused_add_0` is still the same after it is fused into `triton_red_fused_add_sum_3`.
A fault that shows at more launches or accesses than before is new, and one that shows at fewer is not yet fixed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tritonlint.gate.fingerprint import code_shape, fingerprint, kernel_family
from tritonlint.gate.matching import Likeness, Matcher, Ops, ops_of
from tritonlint.gate.occurrences import Occurrence, occurrences
from tritonlint.results import Finding

_ACCESS = re.compile(r"\.(load|store|atomic_\w+)\((?:tl\.make_\w+\()?\(*(\w*)")
_CALL = re.compile(r"\.(run|sum|max|min|prod|dot)2?\(")
_TARGET = re.compile(r"\s*(\w+)")


class ChangedFindings(NamedTuple):
    new: list[Finding]
    fixed: list[Finding]
    unchanged: int


def changed_findings(before: Sequence[Finding], after: Sequence[Finding]) -> ChangedFindings:
    earlier, later = occurrences(before), occurrences(after)
    matcher = Matcher(_each_time(earlier), _each_time(later))
    escalated: list[Finding] = []
    kept: set[int] = set()
    for likeness in _FROM_STRICT_TO_LOOSE:
        for was, now in (("error", "error"), ("warning", "warning"), ("error", "warning")):
            kept.update(id(finding) for finding, _ in matcher.pair(likeness, _has(was), _has(now)))
    # A warning that became an error is new, and must not be listed as fixed too.
    for likeness in _FROM_STRICT_TO_LOOSE:
        for warning, error in matcher.pair(likeness, _has("warning"), _has("error")):
            kept.add(id(warning))
            escalated.append(error)
    new = {id(finding): finding for finding in matcher.after + escalated}.values()
    fixed = [occurrence.finding for occurrence in earlier if id(occurrence.finding) not in kept]
    in_order = sorted(new, key=lambda finding: (finding.path, finding.line, finding.column))
    return ChangedFindings(in_order, fixed, len(later) - len(new))


def _each_time(found: Sequence[Occurrence]) -> list[Finding]:
    """List each finding as often as its fault shows, since each time needs a partner."""
    return [occurrence.finding for occurrence in found for _ in range(occurrence.count)]


def _has(severity: str) -> Callable[[Finding], bool]:
    return lambda finding: finding.severity == severity


def _ops(finding: Finding) -> Ops:
    return ops_of(finding.kernel, finding.aten_ops)


def _role(finding: Finding) -> tuple[str, ...]:
    """Return what the line does, however it is spelled: an access through a pointer, a call, or an assignment."""
    source = finding.place.source
    if found := _ACCESS.search(source) or _CALL.search(source):
        return found.groups()
    target = _TARGET.match(source)
    return (code_shape(target[1]) if target else "",)


_FROM_STRICT_TO_LOOSE: tuple[Likeness[Finding], ...] = (
    Likeness(lambda finding: (fingerprint(finding), finding.kernel, finding.message)),
    Likeness(lambda finding: (fingerprint(finding), finding.place.source.strip())),
    Likeness(fingerprint),
    Likeness(lambda finding: (finding.rule, kernel_family(finding.kernel), _role(finding))),
    Likeness(lambda finding: (finding.rule, code_shape(finding.place.source)), _ops),
    Likeness(lambda finding: (finding.rule, _role(finding)), _ops),
)
