"""Crosses each operator with sizes, layouts, dynamic shapes and training.

`flip-under31-wide` is the operator `x.flip(0, 1)` on the shape [1, 2**31 - 1001]: just under 2**31 elements, all along
the last axis. Its `even` sibling has about as many elements, on two axes of nearly equal length.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.programs.operators import ONLY_IN_FULL_SWEEP, OPERANDS, OPERATORS, Operator
from tritonlint.sweep.programs.script import Snippet, tensor

# Less than most blocks, so that the padding lanes of the last block cross the limit; and odd, so that there are some.
_MARGIN = 1001
_ELEMENTS = {
    "under31": 2**31 - _MARGIN,
    "over31": 2**31 + _MARGIN,
    "under32": 2**32 - _MARGIN,
    "over32": 2**32 + _MARGIN,
}
_SMALL_FACTORS = (3, 5, 7, 11, 13)  # distinct, or dynamic shapes would share a symbol


class Variant(NamedTuple):
    """One way to compile an operator."""

    size: str  # "small", or a key of _ELEMENTS
    layout: Literal["wide", "tall", "even"] = "even"  # the last dimension is long, or the first, or all are
    dynamic: bool = False
    train: bool = False


_DEFAULT_VARIANTS = (Variant("small"), Variant("small", dynamic=True))
_ALL_VARIANTS = (
    *_DEFAULT_VARIANTS,
    *(Variant(size, layout) for size in _ELEMENTS for layout in ("wide", "even")),
    Variant("under31", "tall"),
    Variant("over31", "tall"),
    Variant("under31", dynamic=True),
    Variant("over31", "wide", dynamic=True),
    Variant("small", dynamic=True, train=True),
    Variant("under31", "wide", train=True),
    Variant("under31", "tall", train=True),
    Variant("over31", train=True),
    Variant("over32", "wide", train=True),
)


def crossed(*, full: bool) -> Iterator[SweepProgram]:
    for name, operator in OPERATORS.items():
        if name in ONLY_IN_FULL_SWEEP and not full:
            continue
        sources = set()
        for variant in _ALL_VARIANTS if full else _DEFAULT_VARIANTS:
            source = _script(operator, variant).text()
            if (operator.trains or not variant.train) and source not in sources:  # a vector has only one layout
                sources.add(source)
                yield SweepProgram(_name(name, variant), source)


def _name(operator: str, variant: Variant) -> str:
    words = [operator, variant.size]
    if variant.size != "small":
        words.append(variant.layout)
    if variant.dynamic:
        words.append("dynamic")
    if variant.train:
        words.append("train")
    return "-".join(words)


def _script(operator: Operator, variant: Variant) -> Snippet:
    used = {name: OPERANDS[name] for name in re.findall(r"(?<![.\w])\w+", operator.result) if name in OPERANDS}
    inputs = {"x": tensor(*_shape(operator, variant), dtype=operator.dtype), **used}
    return Snippet(operator.result, inputs, variant.dynamic, variant.train, operator.options)


def _shape(operator: Operator, variant: Variant) -> list[int]:
    """Return the shape of `x` at which the operator's largest tensor has about the variant's number of elements."""
    unit, rank = operator.unit, len(operator.unit)
    if variant.size == "small":
        factors = [37, 53][-rank:] if rank <= 2 else list(_SMALL_FACTORS[:rank])
        return [size * factor for size, factor in zip(unit, factors, strict=True)]
    elements = _ELEMENTS[variant.size] / operator.grows
    shape = list(unit)
    if variant.layout == "even":
        # Odd and distinct factors, so that no axis is a multiple of a block, and no two share a symbol.
        side = int((elements / math.prod(unit)) ** (1 / rank)) | 1
        shape = [size * (side - 2 * (axis + 1)) for axis, size in enumerate(unit)]
    elif variant.layout == "tall":
        shape[-1] *= 3
    # One axis takes up what is left, rounded so that the total stays on its side of the limit.
    long_axis = 0 if variant.layout == "tall" else -1
    shape[long_axis] = unit[long_axis]
    rounded = math.floor if variant.size.startswith("under") else math.ceil
    shape[long_axis] *= rounded(elements / math.prod(shape))
    return shape
