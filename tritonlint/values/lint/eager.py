"""Adds to a report what runs have found by comparing their compiled calls with eager mode."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tritonlint.capture.events import FILE
from tritonlint.engine.run_events import eager_verdicts
from tritonlint.results import Report
from tritonlint.sweep.folder import PROGRAM_FILE, parts_of
from tritonlint.value_verdicts import RULE
from tritonlint.values.lint.findings import with_verdicts


def with_eager_verdicts(report: Report, paths: Sequence[str]) -> Report:
    """Read the runs among `paths`, and in their subfolders, where a sweep has its programs."""
    # The finding in a wrapper says more of the same fault: its kernel and its first wrong operator.
    wrong_wrappers = {Path(finding.path).stem for finding in report.findings if finding.rule == RULE}
    findings, values = list(report.findings), list(report.values or ())
    for path in (part for given in paths for part in parts_of(given) or [Path(given)]):
        for file in (*path.glob(FILE), *sorted(path.glob(f"*/{FILE}"))):
            program = file.parent.name if (file.parent / PROGRAM_FILE).is_file() else None
            for verdict, wrappers in eager_verdicts(str(file.parent)):
                added = with_verdicts(Report(), [replace(verdict, program=program)])
                is_inductors = verdict.wrong is not None and verdict.wrong.stage == "inductor"
                is_reported = is_inductors and wrong_wrappers.intersection(wrappers)
                findings += [] if is_reported else [replace(found, program=program) for found in added.findings]
                values += added.values or ()
    return replace(report, findings=findings, values=values)
