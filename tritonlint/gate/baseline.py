"""Reads and writes baseline files. docs/reference/gate.md describes the format, which every later release must read."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Annotated

import msgspec

from tritonlint.gate.fingerprint import kernel_family, readable_shape
from tritonlint.gate.occurrences import Counts, count, not_covered, occurrences
from tritonlint.gate.old_baselines import not_folded, with_worse_launches
from tritonlint.readers.sources.files import replace_file
from tritonlint.results import Finding, InputError, Severity

_FORMAT = "tritonlint-baseline"
_VERSION = 1


class BaselineError(InputError):
    """The baseline cannot be read or written. The message names the file."""


class _KnownFault(msgspec.Struct):
    fingerprint: str
    severity: Severity
    count: Annotated[int, msgspec.Meta(ge=1)]


class _Baseline(msgspec.Struct):
    findings: list[_KnownFault]


def write_baseline(path: str | os.PathLike[str], findings: Sequence[Finding]) -> None:
    head = {"format": _FORMAT, "version": _VERSION, "per_kernel": True, "per_launch": True}
    document = {**head, "findings": _entries(findings)}
    try:
        replace_file(os.path.realpath(path), json.dumps(document, indent=2) + "\n", durable=True)
    except OSError as error:
        raise BaselineError(f"cannot write the baseline {path}: {error.strerror or error}") from error


def new_findings(known: Counts, findings: Sequence[Finding]) -> list[Finding]:
    """Return the findings that a baseline with these counts does not hide, in their order."""
    listable = [finding for finding in findings if known.per_launch or not finding.follows]
    ids = {id(copy) for occurrence in not_covered(occurrences(listable), known) for copy in occurrence.copies}
    new = [finding for finding in listable if id(finding) in ids]
    if not known.per_kernel:
        new = not_folded(new, [finding for finding in listable if id(finding) not in ids])
    return new if known.per_launch else with_worse_launches(new, findings)


def read_baseline(path: str | os.PathLike[str]) -> Counts:
    try:
        with open(path, "rb") as file:
            document = json.load(file)
    except FileNotFoundError as error:
        raise BaselineError(f"the baseline {path} does not exist; make it with --write-baseline") from error
    except OSError as error:
        raise BaselineError(f"cannot read the baseline {path}: {error.strerror or error}") from error
    except (ValueError, RecursionError) as error:
        raise BaselineError(f"the baseline {path} is not valid JSON: {error}") from error
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise BaselineError(f"{path} is not a tritonlint baseline; make one with --write-baseline")
    if document.get("version") != _VERSION:
        raise BaselineError(
            f"the baseline {path} has version {document.get('version')!r}, and this release reads version {_VERSION};"
            " upgrade tritonlint"
        )
    try:
        entries = msgspec.convert(document, _Baseline).findings
    except msgspec.ValidationError as error:
        raise BaselineError(f"the baseline {path} is damaged: {error}") from error
    known = Counts()
    known.per_kernel = bool(document.get("per_kernel"))
    known.per_launch = bool(document.get("per_launch"))
    for entry in entries:
        known[entry.fingerprint, entry.severity] += entry.count
    return known


def _entries(findings: Sequence[Finding]) -> list[dict[str, object]]:
    """Make one entry for each fingerprint and severity, sorted so that a regenerated file changes little."""
    found = occurrences(findings)
    counts = count(found)
    rows = []
    for occurrence in found:
        finding = occurrence.finding
        kernel, code = kernel_family(finding.kernel), readable_shape(finding.place.source)
        rows.append((finding.rule, kernel, code, occurrence.fingerprint, finding.severity))
    entries: dict[tuple[str, str], dict[str, object]] = {}
    for rule, kernel, code, name, severity in sorted(rows):
        entry = {"rule": rule, "severity": severity, "kernel": kernel or None, "code": code, "fingerprint": name}
        entries.setdefault((name, severity), {**entry, "count": counts[name, severity]})
    return list(entries.values())
