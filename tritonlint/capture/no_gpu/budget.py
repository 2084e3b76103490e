"""Limits how much the mock computes, so that a large model costs little more than its compilation.

Work is counted in array elements and not in seconds, so that a run's result does not depend on the machine. A billion
take about two seconds. The budget is full at the start of a process and of each pytest test, and each compilation adds
to it. So a test suite is computed throughout, while a training loop's values become unknown after some steps.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from tritonlint.capture.no_gpu.requirements import MockUnavailable

VARIABLE = "TRITONLINT_MOCK_BUDGET"  # a whole number that multiplies all limits
FREE_WORK = 2**16  # an eager operator that takes no more is always computed, since calling it costs as much
SPENT = "the mock GPU's budget for computing is spent"
_MOST_ELEMENTS = 2**22  # of one tensor
_MOST_BYTES = 2**30  # of all tensors whose values are known
_FULL = 2_000_000_000
_PER_COMPILATION = 500_000_000

_spent = 0
_test: str | None = None


@functools.cache
def scale() -> int:
    """Raises MockUnavailable if the variable holds anything else than a positive whole number."""
    text = os.environ.get(VARIABLE) or "1"
    if not re.fullmatch(r"[1-9]\d{0,5}", text):
        raise MockUnavailable(f"{VARIABLE} must be a whole number from 1 on, and is {text!r}")
    return int(text)


def most_elements() -> int:
    return _MOST_ELEMENTS * scale()


def most_bytes() -> int:
    return _MOST_BYTES * scale()


def left() -> int:
    global _spent, _test
    if (test := os.environ.get("PYTEST_CURRENT_TEST")) != _test:
        _spent, _test = 0, test
    return max(_FULL * scale() - _spent, 0)


def spend(work: int) -> None:
    global _spent
    work = min(work, left())
    _spent += work


def take(work: int) -> bool:
    """Spend so much work if it is there, and return whether it was."""
    is_there = work <= left()
    if is_there:
        spend(work)
    return is_there


def add_for_compilation() -> None:
    global _spent
    _spent = max(_spent - _PER_COMPILATION * scale(), 0)


@contextmanager
def separate() -> Iterator[None]:
    """Give the block a full budget of its own, and leave the program's as it is."""
    global _spent
    saved, _spent = _spent, 0
    try:
        yield
    finally:
        _spent = saved
