"""Recovers the constants that Inductor writes into its kernels, and stores nowhere else.

A constant with one axis of up to eight elements becomes a search by position, here for `[2, 0, 1]`:

    tmp6 = tl.where(index < 2, 0, 1)
    tmp7 = tl.where(index < 1, 2, tmp6)

What is read off may be another such tree. So it can show that a wrapper agrees with its graph, but never a difference.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.fx import FxGraph
from tritonlint.core.language.definition import Definition
from tritonlint.readers.frontends.program import Program
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.numbers import Array

_LITERAL = r"(True|False|-?\d{1,19}(?:\.\d{0,30})?(?:e[-+]?\d{1,3})?|float\(.-?(?:inf|nan).\))"
_CONSTANT = re.compile(rf"(\w+) = (?:tl\.full\(\[[1, ]*\], )?{_LITERAL}(?:, tl\.\w+\))?")
_CHOICE = re.compile(r"(\w+) = tl\.where\((\w+), (\w+), (\w+)\)")
_BELOW = re.compile(r"(\w+) = (\w+) < \w+")
_MOST_ELEMENTS = 8


def inlined_constants(program: Program, post_grad: FxGraph, known: set[str]) -> dict[str, tuple[DType, Array]]:
    """Gives each constant that is not known the first unused list of its length and kind."""
    found, lists = {}, None
    for node in post_grad.nodes:
        if node.kind != "get_attr" or node.target in known or not node.annotation or not node.annotation.dtype:
            continue
        if lists is None:
            lists = list(dict.fromkeys(tree for kernel in program.definitions.values() for tree in _trees(kernel)))
        dtype = node.annotation.dtype
        fitting = (tree for tree in lists if (len(tree),) == node.annotation.shape and _is_of(tree, dtype))
        if tree := next(fitting, None):
            lists.append(lists.pop(lists.index(tree)))  # two constants may be equal
            found[node.target] = dtype, np.array([_number(text) for text in tree]).astype(numbers.holder(dtype))
    return found


def _trees(kernel: Definition) -> Iterator[tuple[str, ...]]:
    """Yields the leaves, from left to right, of each tree of choices among literals that is part of no larger one."""
    leaves: dict[str, tuple[str, ...]] = {}
    inner: set[str] = set()
    tests: set[str] = set()
    for statement in kernel.text.statements():
        if constant := _CONSTANT.fullmatch(statement.text.strip()):
            leaves[constant[1]] = (constant[2],)
        elif (below := _BELOW.fullmatch(statement.text.strip())) and below[2] not in leaves:
            tests.add(below[1])
        elif choice := _CHOICE.fullmatch(statement.text.strip()):
            name, test, left, right = choice.groups()
            if test in tests and left in leaves and right in leaves:
                leaves[name] = (leaves[left] + leaves[right])[: _MOST_ELEMENTS + 1]
                inner |= {left, right}
    return (tree for name, tree in leaves.items() if name not in inner and len(tree) > 1)


def _is_of(tree: tuple[str, ...], dtype: DType) -> bool:
    kinds = {type(_number(text)) for text in tree}
    return kinds == {{"float": float, "bool": bool}.get(dtype.kind, int)}


def _number(text: str) -> bool | int | float:
    if text in ("True", "False"):
        return text == "True"
    return int(text) if text.lstrip("-").isdecimal() else float(text.removeprefix("float").strip("(\"')"))
