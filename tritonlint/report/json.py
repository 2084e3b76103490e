"""The `json` format: the whole report as one document, which docs/reference/json.md describes."""

from __future__ import annotations

from dataclasses import asdict

from tritonlint.gate.fingerprint import fingerprint
from tritonlint.report.escaping import json_text
from tritonlint.report.presentation import Presentation
from tritonlint.results import FileReport, Finding, Place, Report
from tritonlint.value_verdicts import GraphVerdict
from tritonlint.version import __version__

_SCHEMA_VERSION = 1


def render(report: Report, presentation: Presentation) -> str:
    severities = [finding.severity for finding in report.findings]
    document = {
        "version": _SCHEMA_VERSION,
        "tritonlint": __version__,
        "findings": [finding_object(finding) for finding in report.findings],
        "crashes": [asdict(crash) for crash in report.crashes],
        "files": [_file_object(file, presentation) for file in report.files],
        "skipped": [asdict(skip) for skip in report.skipped],
        "notes": report.notes,
        **({} if report.values is None else {"values": list(map(_graph_object, report.values))}),
        **({"coverage": asdict(report.coverage)} if report.coverage else {}),
        "summary": {
            "files": len(report.files),
            "kernels": report.kernels,
            "kernels_without_launch": report.kernels_without_launch,
            "launches": report.launches,
            "accesses": report.accesses,
            "claims": report.claims,
            **({} if report.values is None else {"values": report.value_counts}),
            "extern_calls": sum(file.extern_calls for file in report.files),
            "custom_calls": sum(file.custom_calls for file in report.files),
            "cpu_kernels": sum(file.cpu_kernels for file in report.files),
            "errors": severities.count("error"),
            "warnings": severities.count("warning"),
            "baselined": presentation.baselined,
            "skipped": len(report.skipped),
            "crashes": len(report.crashes),
        },
    }
    return json_text(document, indent=2) + "\n"


def finding_object(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "consequence": finding.consequence,
        **_place_object(finding.place, finding.path),
        "kernel": finding.kernel,
        "message": finding.message,
        "help": finding.help,
        "witness": finding.witness,
        "count": finding.count,
        "related": [_place_object(place, finding.path) for place in finding.related],
        "aten_ops": finding.aten_ops,
        "user_source": finding.user_source,
        "fused_with": finding.fused_with,
        "program": finding.program,
        "reproducer": finding.reproducer,
        "verification": asdict(finding.verification) if finding.verification else None,
        "fingerprint": fingerprint(finding),
    }


def _graph_object(graph: GraphVerdict) -> dict[str, object]:
    samples = asdict(graph.samples) if graph.samples else None
    keys = ("path", "verdict", "reason", "against", "program", "on_gpu")
    return {**{key: getattr(graph, key) for key in keys}, "samples": samples}


def _place_object(place: Place, path: str) -> dict[str, object]:
    rest = {key: value for key, value in asdict(place).items() if key not in ("source_column", "path")}
    return {"path": place.path or path, **rest}


def _file_object(file: FileReport, presentation: Presentation) -> dict[str, object]:
    entry: dict[str, object] = {key: value for key, value in vars(file).items() if key not in ("listed", "bounds")}
    entry["notes"] = [*file.unanswered, *file.notes]
    if presentation.show_unknown:
        entry["unknown"] = [
            {**asdict(access), "path": access.path or file.path}
            for access in file.listed
            if access.verdict == "unknown"
        ]
    return entry
