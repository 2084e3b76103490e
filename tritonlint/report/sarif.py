"""The `sarif` format: SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
import re
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from tritonlint.gate.fingerprint import fingerprint
from tritonlint.report.escaping import json_text, terminal_text
from tritonlint.report.model_place import place_in_repository
from tritonlint.report.pages import rule_page, rule_summary
from tritonlint.report.presentation import Presentation
from tritonlint.report.triage import worst_first
from tritonlint.report.wording import Remark, detail_lines, full_message, remarks, summary
from tritonlint.results import RULES, Finding, Place, Report
from tritonlint.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 25_000  # GitHub refuses a run that has more


def render(report: Report, presentation: Presentation) -> str:
    findings, to_say = report.findings, remarks(report, presentation)
    if len(findings) > _MOST_RESULTS:
        note = f"only the worst {_MOST_RESULTS:,} of {len(findings):,} findings are listed; --format json has them all"
        findings, to_say = worst_first(findings)[:_MOST_RESULTS], [*to_say, Remark("note", "", note)]
    notifications = [_notification(remark, presentation) for remark in to_say]
    is_successful = bool(report.files) and all(notification["level"] != "error" for notification in notifications)
    run = {
        "tool": {"driver": {"name": "tritonlint", "version": __version__, "rules": [_rule(rule) for rule in RULES]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in findings],
        "invocations": [{"executionSuccessful": is_successful, "toolExecutionNotifications": notifications}],
        "properties": {"summary": summary(report, presentation.baselined)},
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: str) -> dict[str, object]:
    page = _without_placeholders(rule_page(rule))
    description = {"text": _without_placeholders(rule_summary(rule))}
    return {
        "id": rule,
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": "error"},
    }


def _result(finding: Finding) -> dict[str, object]:
    places = [_place(place.path or finding.path, place) for place in (finding.place, *finding.related)]
    if model := place_in_repository(finding):
        places.insert(0, _location(model.path, startLine=model.line))
    return {
        "ruleId": finding.rule,
        "ruleIndex": RULES.index(finding.rule),
        "level": finding.severity,
        "message": _message(full_message(finding), *detail_lines(finding)),
        "locations": places[:1],
        "relatedLocations": [{"id": number, **place} for number, place in enumerate(places[1:], 1)],
        "properties": {
            "consequence": finding.consequence,
            "kernel": finding.kernel,
            "witness": finding.witness,
            "verification": asdict(finding.verification) if finding.verification else None,
        },
        "partialFingerprints": {"tritonlint/v1": fingerprint(finding)},
    }


def _notification(remark: Remark, presentation: Presentation) -> dict[str, object]:
    region = {"startLine": remark.line} if remark.line else {}
    return {
        "level": remark.level(presentation),
        "message": _message(remark.text if remark.kind == "note" else f"{remark.kind}: {remark.text}"),
        "locations": [_location(remark.path, **region)] if remark.path else [],
    }


def _place(path: str, place: Place) -> dict[str, object]:
    location = _location(
        path, startLine=place.line, startColumn=place.column, endLine=place.end_line, endColumn=place.end_column
    )
    return {**location, "message": _message(place.label)} if place.label else location


def _location(path: str, **region: int) -> dict[str, object]:
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(path)}, **({"region": region} if region else {})}}


def _uri(path: str) -> str:
    """Return a relative URI wherever possible, since code scanning matches results to files by relative paths."""
    file = Path(path)
    if file.is_absolute():
        if not file.is_relative_to(Path.cwd()):
            return file.as_uri()
        file = file.relative_to(Path.cwd())
    return quote(os.fsencode(file.as_posix()))


def _message(*lines: str) -> dict[str, str]:
    """Return an escaped message. Even SARIF's plain text gives a meaning to `[text](target)` and to `{0}`."""
    text = "\n".join(map(terminal_text, lines))
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": _without_placeholders(text)}


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
