"""Reads the numbers in the kernels' text of two wrappers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tritonlint.readers.frontends.program import Program

_INTEGER = re.compile(r"(?<![\w.])\d{1,15}(?![\w.])")
_FRACTION = re.compile(r"(?<![\w.])\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)")
_NEARLY_THE_SAME = 2.0**-7  # a rounding in bfloat16


def _literals_in(program: Program, pattern: re.Pattern[str]) -> Iterator[str]:
    for kernel in program.definitions.values():
        for statement in kernel.text.statements():
            yield from pattern.findall(statement.text)


def landmarks(before: Program, after: Program) -> list[int]:
    """List the integers, beginning with those that only one side has."""
    old, new = ({int(word) for word in _literals_in(program, _INTEGER)} for program in (before, after))
    return [*sorted(old ^ new), *sorted(old & new)]


def shared_fractions(before: Program, after: Program) -> set[float]:
    """Return the literals that neither side can have rounded: both have them, and neither has one nearly the same."""
    old, new = ({float(word) for word in _literals_in(program, _FRACTION)} for program in (before, after))
    one_sided = old ^ new
    return {
        literal
        for literal in old & new
        if all(abs(literal - other) > literal * _NEARLY_THE_SAME for other in one_sided)
    }
