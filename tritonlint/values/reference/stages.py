"""Finds the node at which Inductor's post-grad passes have changed what a graph computes, and which pass it was.

The passes keep a node's name unless they replace it, so the two graphs are compared name by name. Only
`reinplace_inplaceable_ops` makes a node write to memory that another has, and no setting turns it off. All that removes
or replaces nodes by default, `remove_noop_ops` and the patterns, runs only under `config.pattern_matcher`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from tritonlint.core.graph.fx import FxNode, Reference, leaves
from tritonlint.values.compare.sides import Output
from tritonlint.values.reference.recording import Recording, agree

_IN_PLACE_FOREACH = re.compile(r"\b_foreach_\w+_\(")


class PassFault(NamedTuple):
    node: FxNode | None  # of the post-grad graph or, if the pass has removed it, of the given one
    graph_pass: str
    switch: str | None
    nodes: tuple[str, ...]  # those of the given graph that matter


def pass_at_fault(given: Recording, post_grad: Recording, output: Output) -> PassFault:
    last = post_grad.node_of(output)
    reader = next((node for node in post_grad.behind(last) if _differs(node, given, post_grad)), None) if last else None
    if writer := _clobbering(reader, output, given, post_grad):
        names = [node.name for node in (writer, reader, given.node_of(output)) if node]
        return PassFault(
            _as_given(writer, given, post_grad), "reinplace_inplaceable_ops", None, tuple(dict.fromkeys(names))
        )
    # The first node that differs may only use what a pattern has put in the place of some others.
    first = given.nodes[reader.name] if reader else given.node_of(output)
    kept = frozenset(name for name in post_grad.nodes if _is_kept(name, given, post_grad))
    replaced = given.behind(first, kept) if first else []
    blamed = next((node for node in reversed(replaced) if node.name not in post_grad.nodes), first)
    return PassFault(blamed, "pattern_matcher", "pattern_matcher = False", tuple(node.name for node in replaced))


def is_as_in_eager_mode(fault: PassFault, post_grad: Recording) -> bool:
    """Whether the pass has put back the model's in-place `_foreach_` call, in which an item reads an earlier one.

    Eager mode updates the items in turn. The given graph computes them all from the old values, so it is no reference.
    """
    node = fault.node and post_grad.nodes.get(fault.node.name)
    if not node or not node.source or not all(map(_IN_PLACE_FOREACH.search, (f"{node.operator}(", node.source.code))):
        return False
    updated: set[object] = set()
    for item in zip(*(argument for argument in node.args if isinstance(argument, list | tuple)), strict=False):
        own, *read = (post_grad.memories(value.name) for value in leaves(item) if isinstance(value, Reference))
        if any(not updated.isdisjoint(memories) for memories in read):
            return True
        updated.update(own)
    return False


def _as_given(writer: FxNode, given: Recording, post_grad: Recording) -> FxNode:
    """A scatter that is done in place has become a view and a `copy_`, which has the scatter's source."""
    if writer.name in given.nodes:
        return writer
    replaced = (node for node in given.graph.nodes if node.name not in post_grad.nodes and "_scatter" in node.operator)
    return next((node for node in replaced if node.operands[1:] == writer.operands[1:]), writer)


def _differs(node: FxNode, given: Recording, post_grad: Recording) -> bool:
    old, new = given.array(node.name), post_grad.array(node.name)
    return old is not None and new is not None and old.shape == new.shape and not agree(old, new).all()


def _is_kept(name: str, given: Recording, post_grad: Recording) -> bool:
    if name not in given.nodes:
        return False
    old, new = (graph.nodes[name].target.replace(".view.", ".reshape.") for graph in (given, post_grad))
    return old == new


def _clobbering(reader: FxNode | None, output: Output, given: Recording, post_grad: Recording) -> FxNode | None:
    """Finds a node that writes to a tensor while that is still needed: by the reader, or else as the output."""
    if reader:
        needed, until = reader.operands, post_grad.positions[reader.name]
    else:
        last, until = post_grad.node_of(output), len(post_grad.nodes)
        needed = [last.name] if last else []
    for name in needed:
        memories, position = post_grad.memories(name), post_grad.positions[name]
        writers = post_grad.writers(memories, until)
        made_in_place = [node for node in writers if not _is_kept(node.name, given, post_grad)]
        # Where a result was put into an input, the write that spoils it may be one that the graph always had.
        if made_in_place and (post_grad.positions[writers[-1].name] > position or (output.is_input and not reader)):
            return made_in_place[-1]
    return None
