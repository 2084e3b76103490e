"""Regions against the sets of addresses that they stand for."""

import itertools
import random

import pytest

from tritonlint.analysis.dataflow.boxes import first_outside, first_shared, strided, union


def random_set(rng):
    regions, addresses = [], set()
    for _ in range(rng.randint(1, 3)):
        start, run = rng.randint(0, 30), rng.randint(1, 4)
        steps = [(rng.randint(1, 5), rng.choice([-6, 0, 2, 4, 5, 6, 8, 12, 24])) for _ in range(rng.randint(0, 3))]
        regions.append(strided(start, run, steps))
        offsets = itertools.product(range(run), *([at * stride for at in range(count)] for count, stride in steps))
        addresses |= {start + sum(steps) for steps in offsets}
    return union(regions), addresses


@pytest.mark.parametrize("seed", range(4))
def test_the_first_address_is_that_of_the_sets(seed):
    rng = random.Random(seed)
    for _ in range(400):
        (a, in_a), (b, in_b) = random_set(rng), random_set(rng)
        for run, expected in ((first_outside(a, b), in_a - in_b), (first_shared(a, b), in_a & in_b)):
            assert (run and run[0]) == min(expected, default=None)
            assert set(range(*run or (0, 0))) <= expected


def test_size_costs_nothing():
    rows = 10**12
    padded = strided(0, 4000, [(rows, 4096)])
    even, odd = (strided(start, 4, [(500, 8), (rows, 4096)]) for start in (0, 4))
    assert first_outside(padded, (*even, *odd)) is None
    assert first_outside(padded, (*even, *strided(4, 4, [(500, 8), (rows - 1, 4096)])))[0] == (rows - 1) * 4096 + 4
