"""Writes a comparison as one JSON document."""

from __future__ import annotations

from dataclasses import asdict

from tritonlint.gate.comparison import Comparison
from tritonlint.gate.lost_proofs import WrittenAccess
from tritonlint.report.diff.wording import sides
from tritonlint.report.escaping import json_text
from tritonlint.report.json import finding_object
from tritonlint.report.presentation import Presentation
from tritonlint.results import Report
from tritonlint.version import __version__

_SCHEMA_VERSION = 1


def render(comparison: Comparison, presentation: Presentation) -> str:
    document = {
        "version": _SCHEMA_VERSION,
        "tritonlint": __version__,
        "worse": comparison.is_worse,
        "regressed": comparison.has_regressed,
        "undecided": comparison.is_undecided,
        "reasons": comparison.reasons,
        "new": [finding_object(finding) for finding in comparison.new],
        "fixed": [finding_object(finding) for finding in comparison.fixed],
        "unchanged": comparison.unchanged,
        "accepted": comparison.accepted,
        "lost_proofs": [{"before": _site(was), "after": _site(now)} for was, now in comparison.lost_proofs],
        "weakened_proofs": [{"before": _site(was), "after": _site(now)} for was, now in comparison.weakened_proofs],
        **{name: _totals(report) for name, report in sides(comparison)},
    }
    if comparison.values is not None:
        document["values"] = [
            {**asdict(pair, dict_factory=_without_internals), "outcome": comparison.outcomes.get(at)}
            for at, pair in enumerate(comparison.values)
        ]
    if comparison.reach:
        document["inductor"] = asdict(comparison.reach, dict_factory=_without_internals)
    return json_text(document, indent=2) + "\n"


def _without_internals(fields: list[tuple[str, object]]) -> dict[str, object]:
    internals = ("staging", "is_our_fault", "is_lost", "is_only_thin", "function_line")
    return {key: value for key, value in fields if key not in internals}


def _site(site: WrittenAccess) -> dict[str, object]:
    return {"path": site.path, **asdict(site.access)}


def _totals(report: Report) -> dict[str, object]:
    return {
        "files": len(report.files),
        "kernels": report.kernels,
        "launches": report.launches,
        "accesses": report.accesses,
        "claims": report.claims,
        "findings": len(report.findings),
        "skipped": [asdict(skip) for skip in report.skipped],
    }
