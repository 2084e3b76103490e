"""The steps that chains are made of. `fields` explains the blanks, and `catalogue` lists all families.

A step is an expression, which gets a new name, or statements that are separated by semicolons. Those name their
results `{t}`, `{u}` and `{v}`, and the chain goes on from `{t}`. A step need not fit every tensor: one that raises in
eager mode is drawn again. But it must never be undefined, as an `index_put` with repeated indices is.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

FLOATS = ("float32", "float32", "float32", "float32", "float16", "bfloat16", "float64")
INTEGERS = ("int64", "int32", "int16", "int8", "uint8")
MOSTLY_FLOATS = (*FLOATS, *FLOATS, *INTEGERS, "int64", "int32", "bool")
EVERY_DTYPE = ("float32", "int32", "float16", "int64", "bfloat16", "uint8", "float64", "int8", "bool", "int16")


@dataclass(frozen=True)
class Family:
    """Steps that want the same kind of input and the same way of compiling."""

    name: str
    steps: Sequence[str]
    dtypes: Sequence[str] = MOSTLY_FLOATS
    shapes: Sequence[tuple[int, ...]] = ()  # what the step must be given; any small shape if there are none
    edge_values: float = 0.15  # the share of chains whose inputs hold NaN, -0.0, the least integer and the like
    side_by_side: int = 1  # how many of its steps one chain applies to the same tensor
    repeats: int = 1  # how often each step comes up in a round
    per_program: int = 8  # chains
    is_bare: bool = False  # whether its chains have no steps before and after, which could hide what they are about
    dynamic: bool = False
    train: bool = False
    fullgraph: bool = False
    options: Sequence[Mapping[str, object]] = field(default_factory=tuple)  # Inductor's; a program gets one of these


def lines(text: str) -> list[str]:
    """Split a block of text into steps, one for each line. A line that is indented further goes on from the last."""
    return [line.strip() for line in text.replace("\n        ", " ").strip().splitlines()]
