"""Derived bounds against running every lane of random kernels, and against the prover."""

import os
import random
from collections import Counter

import pytest
import sympy
from soundness.differential import Trial

from tritonlint.analysis.bounds.solving import last_holding
from tritonlint.core.graph import sizes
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


@pytest.mark.parametrize("seed", range(20))
def test_solving_a_polynomial_finds_the_first_size_that_breaks_it(seed):
    rng, s = random.Random(seed), sizes.symbol("s0")
    polynomial = sum(rng.randint(-40, 40) * s**power for power in range(rng.randint(2, 4))) + s**4 * (seed % 2)
    start = rng.randint(0, 20)
    limit = polynomial.subs(s, start) + rng.choice([0, 5, 10**4, 10**6])
    condition = sizes.compute("not", sizes.compute("lt", int(limit), polynomial))
    holds = sympy.lambdify(s, polynomial <= limit, "math")
    for end, step in ((300, 1), (-30, -1)):
        expected = next((size - step for size in range(start, end + step, step) if not holds(size)), end)
        assert last_holding(condition, "s0", start, end) == expected
