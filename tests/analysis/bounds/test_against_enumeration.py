"""Derived bounds against running every lane of random kernels, and against the prover."""

import os
from collections import Counter

import sympy
from soundness.kernel_differential import Trial

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.readers.sources.read import read_text

CASES = int(os.environ.get("TRITONLINT_CASES", "40"))


def compare(seed):
    trial, counts = Trial(seed), Counter()
    case = trial.case
    task = Task("case.py", (case.guard_expression,) if case.example else ())
    part, *lost = FileLinter(Options(bounds=True, list_accesses=True)).lint(read_text(case.wrapper(), task.path), task)
    assert not [reason for linted in (part, *lost) for reason in linted.skipped]
    verdicts = {access.pointer: access.verdict for access in part.report.listed if not access.rule}
    others = list(trial.other_sizes())[:2] if case.example else []
    runs = [(case.example, trial.at_example), *((sizes, trial.sweep(sizes, case.block_settings())) for sizes in others)]
    for access in part.report.bounds[0].accesses:
        for values, reaches in runs:
            reach, buffer = reaches[access.pointer], case.buffers[access.pointer]
            if reach.wraps or reach.low > reach.high:
                continue  # the bounds are those of exact arithmetic
            low, high, extent = (
                text and int(sympy.sympify(text).subs(values)) for text in (access.low, access.high, access.extent)
            )
            seen = reach.low + buffer.start, reach.high + buffer.start
            where = f"seed {seed}, {access}, at {values}: lanes reach {seen}\n{case.source()}"
            assert extent == case.number(buffer.extent, values), where
            assert (low is None or low <= seen[0]) and (high is None or seen[1] <= high), where
            counts.update(compared=1, bounded=None not in (low, high), equal=(low, high) == seen)
            if values is case.example and None not in (low, high):
                # A lane at an end that is outside the buffer is a fault, which the prover must not have missed.
                is_inside = low >= 0 and high < extent
                assert is_inside or not (access.exact and verdicts[access.pointer].startswith("proved")), where
    return counts


def test_bounds_hold_for_every_lane_and_are_mostly_reached():
    counts = sum(map(compare, range(CASES)), Counter())
    assert counts["compared"] > 2 * CASES, counts
    assert counts["bounded"] > 0.9 * counts["compared"] and counts["equal"] > 0.7 * counts["compared"], counts
