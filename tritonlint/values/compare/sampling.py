"""Picks the elements of a large output to compare.

A fault seldom strikes at random. With `x0 < 1000` in one kernel and `x0 < 999` in the other, it shows where some
coordinate is 999. So the picks are the edges of each axis, the places where an offset wraps, and the kernels' literals.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from tritonlint.values.compare.sides import Output, Run
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.strided import row_major

_WRAPS = (2**31, 2**32, 2**24, 2**30, 65535 * 32, 65535 * 1024)
_GROUP = 16  # elements that are computed together
_GROUPS = 8


def aimed(runs: Sequence[Run], output: Output, numbers: list[int], seed: int) -> Iterator[Array]:
    """Yield groups of elements, the most telling first. `numbers` are where a mask or an index may turn."""
    view = runs[0].view(output)
    dice, steps = random.Random(seed), row_major(view.shape)

    def anywhere() -> int:
        return dice.randrange(view.size)

    def with_coordinate(axis: int, value: int) -> int:
        element = anywhere()
        return element + (value - element // steps[axis] % view.shape[axis]) * steps[axis]

    axes = range(len(view.shape))
    edges = (with_coordinate(axis, value) for axis in axes for value in (view.shape[axis] - 1, 0))
    wraps = (limit + step for limit in _WRAPS for step in (0, -1))
    turns = (
        element
        for number in numbers
        for value in (number, number - 1)
        for element in (value, *(with_coordinate(axis, value) for axis in axes if 0 <= value < view.shape[axis]))
    )
    # One of each kind in turn. Once a kind runs out, it gives -1, which is dropped below.
    mixed = chain.from_iterable(zip_longest(edges, wraps, turns, iter(anywhere, None), fillvalue=-1))
    chosen = islice(chain((view.size - 1, 0), mixed), 8 * _GROUP * _GROUPS)
    elements = list(dict.fromkeys(element for element in chosen if 0 <= element < view.size))[: _GROUP * _GROUPS]
    yield np.array(elements[:2])
    # A scatter into a large tensor is found only among the elements that have been written by now.
    picks, known = np.random.default_rng(seed), [run.written(output) for run in runs]
    if len(written := distinct(*(picks.choice(own, min(len(own), _GROUP // 2)) for own in known))):
        yield written
    for start in range(2, len(elements), _GROUP):
        yield np.array(elements[start : start + _GROUP])
