"""Finds the first operator that goes wrong among those that are fused into one kernel.

Say the graph is `flip(x) + y`, and element 3 of the sum is wrong. The graph makes it of `flip[3]` and `y[3]`, and
`flip[3]` is `x[6]`. The kernel's trail has all the values that it used for the element. If it has those of both
operands, the addition is at fault. If it lacks `x[6]`, it has read another element, and the flip is.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch

from tritonlint.core.graph.dtypes import FP64
from tritonlint.core.graph.fx import FxNode
from tritonlint.values.evaluate.backward_slice import Link
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.reference import nodes
from tritonlint.values.reference.operators import allowed
from tritonlint.values.reference.operators.binding import bind
from tritonlint.values.reference.operators.computing import Computer, Refused
from tritonlint.values.reference.operators.tensors import Memory, Value
from tritonlint.values.reference.recording import Recording, agree

_Place = tuple[str, int]  # a node's name, and one of its elements
# These pick an element by its value or by its place in memory, which a tensor of element numbers does not have.
_NOT_BY_POSITION = allowed.ORDERINGS | {"aten.as_strided", "aten.as_strided_scatter"}
_BY_VALUE = ("max", "min", "any", "all")


def first_wrong_node(
    recording: Recording, last: FxNode, element: int, fused: Sequence[FxNode], links: Sequence[Link]
) -> FxNode:
    """`fused` are the nodes that the kernel computes, and `links` its operations on the way to this element."""
    inside, node, path = {node.name for node in fused}, last, [last]
    while sources := _sources(recording, node, element):
        lacking = [
            place for place in sources if not _is_among(recording, place, _may_give(recording, place, inside, links))
        ]
        if node.operator in allowed.CASTS and sources[0][0] in inside:
            lacking = sources  # it is seldom at fault, and a wrong index may well be among the values that were tried
        if not lacking:
            return _mover_among(path) if _is_exact(node) else node
        name, element = lacking[0]
        if name not in inside:
            return _mover_among(path)
        node = recording.nodes[name]
        path.append(node)
    node = recording.maker(node)
    is_plain = node.kind != "call" or allowed.plain_form(node.operator) in allowed.FACTORIES
    return _mover_among(path) if is_plain else _behind_reduction(recording, node, inside, links)


def _behind_reduction(recording: Recording, node: FxNode, inside: set[str], links: Sequence[Link]) -> FxNode:
    """Which elements such a node takes is not followed. It is at fault unless the kernel has none of an operand's."""
    if node.operator not in allowed.VIEWS and all(link.values is not None for link in links):
        for name in node.operands:
            value = recording.values[name]
            is_float_data = isinstance(value, Value) and value.memory.sources and value.dtype.kind == "float"
            is_computed = name in inside and is_float_data
            if is_computed and not any(_are_among(link.values, value.array) for link in links if not link.is_position):
                return _behind_reduction(recording, recording.maker(recording.nodes[name]), inside, links)
    return node


def _are_among(values: Array | None, known: Array) -> bool:
    if values is None or not known.size:
        return True
    ordered = np.sort(known.astype(np.float64), axis=None)
    above = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    is_known = agree(values, ordered[above]) | agree(values, ordered[above - 1])
    is_filling = (values == 0) | (np.abs(values) > 1e38)  # as a masked lane has
    return bool(is_known.any() and (is_known | is_filling).all())


def _is_exact(node: FxNode) -> bool:
    return node.target == "operator.getitem" or allowed.plain_form(node.operator) in allowed.EXACT | allowed.SCATTERS


def _mover_among(path: list[FxNode]) -> FxNode:
    """The kernel has read a wrong element. An operator with indexing of its own is likelier at fault than a view."""

    def likelihood(node: FxNode) -> int:
        name = allowed.plain_form(node.operator)
        if name in allowed.MOVES | allowed.SCATTERS:
            return 3
        if not name or name in allowed.FACTORIES:
            return 0
        return 2 if name in allowed.VIEWS else 1

    return max(reversed(path), key=likelihood)


def _may_give(recording: Recording, place: _Place, inside: set[str], links: Sequence[Link]) -> list[Link]:
    """Picks the operations that may stand for an element. A wrong result may well equal something that was loaded."""
    on_data = [link for link in links if not link.is_position]
    while place[0] in inside:
        node = recording.nodes[place[0]]
        sources, operator = _sources(recording, node, place[1]), recording.maker(node).operator
        if len(sources) == 1 and (_is_exact(node) or operator in allowed.CASTS):
            place = sources[0]
        elif operator in allowed.VIEWS:
            break
        else:
            computed = [link for link in on_data if not all(operand.is_position for operand in link.operands)]
            is_single = (link.values is not None and len(np.unique(link.values)) == 1 for link in computed)
            return computed if sources else list(compress(computed, is_single))  # a reduction gives one value
    return on_data


def _is_among(recording: Recording, place: _Place, links: Sequence[Link]) -> bool:
    array = recording.array(place[0])
    if array is None:
        return True
    value = np.asarray(array.flat[place[1]])
    return any(link.values is not None and agree(link.values, value).any() for link in links)


def _sources(recording: Recording, node: FxNode, element: int) -> list[_Place]:
    """Lists the elements of data that one element is made of. It is empty where they are many, as in a reduction."""
    result, item = recording.values[node.name], None
    if node.target == "operator.getitem":
        node, item = recording.nodes[node.operands[0]], node.args[1]
    name = allowed.plain_form(node.operator)
    operands = {name: value for name in node.operands if isinstance(value := recording.values[name], Value)}
    if not isinstance(result, Value) or any(value.tensor.is_complex() for value in (result, *operands.values())):
        return []
    if element >= result.tensor.numel():  # it is an input's, and the node updates only a view of that
        return []
    if name in allowed.POINTWISE and item is None:
        read = node.operands[1:] if name == "aten.copy" else node.operands
        data = {name: operands[name] for name in read if name in operands and operands[name].memory.sources}
        return [(name, _broadcast_from(value, result, element)) for name, value in data.items()]
    moves = name in allowed.VIEWS | allowed.MOVES | allowed.SCATTERS and name not in _NOT_BY_POSITION
    if moves and not any(word in name for word in _BY_VALUE):
        moved = {name: value for name, value in operands.items() if value.dtype is result.dtype}
        with suppress(Unevaluated, Refused, RuntimeError, LookupError, TypeError):
            return _moved_from(recording, node, item, moved, element)
    return []


def _broadcast_from(operand: Value, result: Value, element: int) -> int:
    numbers = np.arange(operand.tensor.numel()).reshape(operand.tensor.shape)
    return int(np.broadcast_to(numbers, result.tensor.shape).flat[element])


def _moved_from(recording: Recording, node: FxNode, item: Any, moved: dict[str, Value], element: int) -> list[_Place]:
    """Calls the operator on tensors that hold the numbers of their own elements, and reads off which one arrives."""
    values, starts, start = {name: recording.values[name] for name in node.operands}, {}, 2**40
    for name, value in moved.items():
        numbers = torch.arange(value.tensor.numel(), dtype=torch.float64).reshape(value.tensor.shape) + start
        values[name], starts[name] = replace(value, tensor=numbers, dtype=FP64, memory=Memory()), start
        start += value.tensor.numel()
    call = bind(node.target.removeprefix("torch.ops."), *nodes.arguments_of(node, values))
    if not call.is_exact:
        return []
    results = Computer().results(call)
    arrived = float((results if item is None else results[item]).reshape(-1)[element])
    return [
        (name, int(arrived - start))
        for name, start in starts.items()
        if 0 <= arrived - start < moved[name].tensor.numel()
    ]
