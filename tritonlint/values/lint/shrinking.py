"""Picks the few nodes of a graph that a reproducer needs.

A fault often takes more than its first wrong operator, such as what is fused with it. So all that the wrong output
comes from is kept. Where Inductor may work in place, any other user of the same memory can matter, so a small graph is
kept whole. A large part is cut near the fault, at tensors of floats: random floats can stand in for those, and random
indices cannot.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tritonlint.core.graph.fx import FxNode, Reference
from tritonlint.values.reference.operators.allowed import SCATTERS

_FEW_CALLS = 40  # up to so many are all kept
_CALLS_NEAR_THE_FAULT = 12
_MADE_IN_PLACE = SCATTERS | {f"aten.{view}_scatter" for view in ("slice", "select", "diagonal", "as_strided")}


class Shrunk(NamedTuple):
    inputs: list[FxNode]  # placeholders, and the nodes at which the graph was cut
    calls: list[FxNode]
    returned: list[Reference]


def shrunk(
    nodes: Sequence[FxNode], wrong: Iterable[str], near: Iterable[str], can_stand_in: Callable[[FxNode], bool]
) -> Shrunk:
    """Keep all that the `wrong` and the `near` nodes come from or, if that is too much, what lies around the latter."""
    by_name = {node.name: node for node in nodes if node.kind != "output"}
    near = [name for name in near if name in by_name]
    wrong = [name for name in wrong if name in by_name]
    kept = _with_writes(_sources([*near, *wrong], by_name, lambda node, count: False), by_name)
    cuts: set[str] = set()
    if _count_calls(by_name, by_name) <= _FEW_CALLS and any(_may_work_in_place(by_name[name]) for name in kept):
        kept = _with_writes(_sources(nodes[-1].operands, by_name, lambda node, count: False) | kept, by_name)
    elif _count_calls(kept, by_name) > _FEW_CALLS:
        seeds = near or wrong

        def stops_at(node: FxNode, count: int) -> bool:
            if count > _CALLS_NEAR_THE_FAULT and node.name not in seeds and can_stand_in(node):
                cuts.add(node.name)
            return node.name in cuts

        kept = _sources(seeds, by_name, stops_at)
    listed = [node for node in by_name.values() if node.name in kept]
    calls = [node for node in listed if node.kind == "call" and node.name not in cuts]
    used = {operand for node in calls for operand in node.operands}
    outputs = set(nodes[-1].operands)
    returned = [
        Reference(node.name)
        for node in listed
        if node.name not in cuts and (node.name in outputs or (node.name not in used and not _is_write(node)))
    ]
    return Shrunk([node for node in listed if node not in calls], calls, returned)


def _sources(names: list[str], by_name: dict[str, FxNode], stops_at: Callable[[FxNode, int], bool]) -> set[str]:
    """Collect these nodes and what they are computed from, the nearest first. `stops_at` is told how many so far."""
    reached, pending, calls = set(names), deque(dict.fromkeys(names)), 0
    while pending:
        node = by_name[pending.popleft()]
        calls += node.kind == "call"
        if node.kind == "call" and not stops_at(node, calls):
            pending += [operand for operand in dict.fromkeys(node.operands) if operand not in reached]
            reached.update(node.operands)
    return reached


def _count_calls(names: Iterable[str], by_name: dict[str, FxNode]) -> int:
    return sum(bool(by_name[name].operator) for name in names)


def _may_work_in_place(node: FxNode) -> bool:
    return _is_write(node) or node.operator in _MADE_IN_PLACE


def _is_write(node: FxNode) -> bool:
    return node.operator.endswith("_") and not node.operator.endswith("__")


def _with_writes(kept: set[str], by_name: dict[str, FxNode]) -> set[str]:
    """Add the in-place operators that write to one of these nodes, with what they need."""
    for node in by_name.values():
        if _is_write(node) and node.operands and node.operands[0] in kept and node.name not in kept:
            kept = kept | _sources([node.name], by_name, lambda node, count: False)
    return kept
