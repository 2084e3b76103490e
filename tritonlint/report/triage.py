"""Orders and groups findings for a person to read. The formats for tools keep every finding apart."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

from tritonlint.gate.fingerprint import fingerprint, kernel_family
from tritonlint.results import Consequence, Finding

_WORST_FIRST = (*get_args(Consequence), None)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.severity != "error", _WORST_FIRST.index(finding.consequence)))


def repeats(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings that show the same fault, and put the worst group first."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in worst_first(findings):
        # One line of a model, compiled for many shapes, gives kernels whose literals differ.
        fault = (finding.user_source, kernel_family(finding.kernel)) if finding.user_source else fingerprint(finding)
        status = finding.verification and finding.verification.status
        # Another launch's fault stands at the same line, so "also at" would not tell it from the first.
        launch = finding.message if finding.follows else None
        key = finding.rule, finding.severity, finding.consequence, finding.program, status, fault, launch
        groups.setdefault(key, []).append(finding)
    return list(groups.values())
