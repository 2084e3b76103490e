"""Adds to a report what a sweep has found by comparing its programs with eager mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tritonlint.engine.options import Options
from tritonlint.engine.run import Progress
from tritonlint.engine.run_events import eager_verdicts
from tritonlint.results import Report
from tritonlint.value_verdicts import GraphVerdict
from tritonlint.values.lint.eager import with_eager_verdicts
from tritonlint.values.lint.run import with_values
from tritonlint.values.lint.subjects import Compiled


def with_values_eager_first(
    report: Report,
    folders: Sequence[str],
    options: Options,
    progress: Progress | None,
    second_opinion: Callable[[Compiled, GraphVerdict], GraphVerdict] | None,
) -> Report:
    """Like `with_values` for programs' folders, but one that agrees with eager mode is not compared with its graphs.

    For the others, that comparison finds the kernel at fault, or answers where eager mode could not.
    """
    agreeing = [folder for folder in folders if {found.verdict.verdict for found in eager_verdicts(folder)} == {"same"}]
    others = [folder for folder in folders if folder not in agreeing]
    places = set(map(Path, others))
    files = [file for file in report.files if places.intersection(Path(file.path).parents)]
    compared = with_values(replace(report, files=files), others, options, progress, second_opinion)
    return with_eager_verdicts(replace(compared, files=report.files), agreeing)
