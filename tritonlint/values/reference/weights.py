"""Reads from a graph which of its inputs are weights and variances, so that they are drawn as a model has them.

With weights of size 1, values grow with each layer, until a softmax saturates and float16 overflows. And a negative
variance makes all that follows NaN. Either would hide a fault.
"""

from __future__ import annotations

import math
from dataclasses import replace

from tritonlint.core.graph.fx import FxNode, Reference
from tritonlint.values.compare.sides import SizeValues
from tritonlint.values.evaluate.valid_values import InputRanges, bit_of
from tritonlint.values.reference.compilation import Compilation
from tritonlint.values.reference.operators import allowed

_WEIGHT_POSITIONS = {"aten.mm": 1, "aten.addmm": 2, "aten.convolution": 1}
_NEED_POSITIVE = ("aten.sqrt", "aten.rsqrt", "aten.log")
_KEEP_THE_VALUES = allowed.VIEWS | allowed.CASTS | {"aten.clone"}
_TRANSPOSES = ("aten.permute", "aten.t")


def with_weights(ranges: InputRanges, compilation: Compilation, sizes: SizeValues) -> InputRanges:
    nodes = {node.name: node for node in compilation.reference.nodes}
    views, fan_ins, positive = compilation.views(sizes), [1] * len(compilation.inputs), 0
    numbers = {given.name: number for given, number in compilation.numbers.items() if given.is_constant}
    arguments = zip(compilation.names, compilation.arguments, strict=True)
    numbers |= {name: compilation.numbers[given] for name, given in arguments if given in compilation.numbers}
    for node in nodes.values():
        position = _WEIGHT_POSITIONS.get(node.operator, 0)
        if not (position or node.operator in _NEED_POSITIVE) or position >= len(node.args):
            continue
        way = _way_back(node.args[position], nodes)
        if not way or (number := numbers.get(way[-1].name)) is None:
            continue
        shape = views[number].shape
        if not position:
            positive |= bit_of(number)
        elif node.operator == "aten.convolution" or any(step.operator in _TRANSPOSES for step in way):
            fan_ins[number] = math.prod(shape[1:])
        else:
            fan_ins[number] = math.prod(shape[:-1])
    return replace(ranges, fan_ins=tuple(fan_ins), positive=positive)


def _way_back(argument: object, nodes: dict[str, FxNode]) -> list[FxNode]:
    """Lists the nodes behind an argument, for as long as they only view, cast or add an epsilon to their operand."""
    way: list[FxNode] = []
    while isinstance(argument, Reference):
        way.append(node := nodes[argument.name])
        is_plain = node.operator in _KEEP_THE_VALUES or node.operator == "aten.add"
        argument = node.args[0] if is_plain and node.args and len(way) < len(nodes) else None
    return way
