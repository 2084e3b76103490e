"""Runs one of Dynamo's graphs in eager mode, forward and backward, on a snapshot of its inputs."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from operator import pow as power
from typing import Any, NamedTuple

import torch

from tritonlint.capture.compiled.against_eager.global_state import GlobalState
from tritonlint.capture.compiled.against_eager.snapshot import NotComparable, Snapshot, widest


class Key(NamedTuple):
    """Names one result of a call."""

    kind: str  # "output", "input" for its value afterwards, or "gradient" for that of an input
    position: int


class Source(NamedTuple):
    """A result of the forward pass that a gradient arrives at."""

    key: Key
    is_of_base: bool = False  # the result is a view, and the gradient is that of the tensor which it views


Results = dict[Key, Any]
_COLLECTIVES = ("c10d", "_c10d_functional", "_c10d_functional_autograd", "c10d_functional", "symm_mem", "_dtensor")


class Reference:
    """One call of a graph. With `gradients`, which arrive at its results, it is that call's backward pass."""

    def __init__(
        self,
        module: torch.fx.GraphModule,
        inputs: Snapshot,
        state: GlobalState,
        gradients: Mapping[Source, torch.Tensor] | None = None,
    ) -> None:
        self.module, self.inputs, self.state, self.gradients = module, inputs, state, gradients

    def run(
        self,
        dispatch_mode: contextlib.AbstractContextManager[Any] | None = None,
        *,
        in_float64: bool = False,
        graph: Callable[..., Any] | None = None,
    ) -> Results:
        """Return the results. `graph` is a compilation of the module, to run in its place."""
        with self.state.entered():
            inputs, leaves = self.inputs.copies(in_float64=in_float64)
            with dispatch_mode or contextlib.nullcontext():
                results = results_of((self.module.forward if graph is None else graph)(*inputs), inputs)
                if self.gradients is None:
                    return results
                ends = [_end(results, source) for source in self.gradients]
                arriving = [
                    gradient.to(widest(gradient.dtype) if in_float64 else gradient.dtype, copy=True)
                    for gradient in self.gradients.values()
                ]
                with torch.autocast("cuda", enabled=False), torch.autocast("cpu", enabled=False):
                    # Reentrant checkpointing does not support `autograd.grad`.
                    torch.autograd.backward(ends, arriving)
        return {
            Key("gradient", position): torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
            for position, leaf in leaves.items()
        }


def results_of(outputs: Any, inputs: Any) -> Results:
    results = {Key("output", position): value for position, value in enumerate(outputs)}
    tensors = ((position, value) for position, value in enumerate(inputs) if isinstance(value, torch.Tensor))
    return results | {Key("input", position): value for position, value in tensors}


def _end(results: Results, source: Source) -> torch.Tensor:
    end = results[source.key]._base if source.is_of_base else results[source.key]
    if end is None or not end.requires_grad:
        raise NotComparable("a gradient arrives at a result that has none in eager mode")
    return end


def as_reference(module: torch.fx.GraphModule) -> tuple[torch.fx.GraphModule, list[torch.Tensor]]:
    """Copy a graph before the backend rewrites it. Also return the tensors that it held, now its last inputs."""
    for node in _all_nodes(module):
        if node.op == "call_module":
            raise NotComparable("its graph calls a module, whose hooks would run again")
        if effect := _effect_of(node.target):
            raise NotComparable(f"its graph {effect}, which must not happen twice")
    reference = copy_of(module)
    graph = reference.graph
    held: list[torch.Tensor] = []
    first_operation = next(node for node in graph.nodes if node.op != "placeholder")
    for node in graph.find_nodes(op="get_attr"):
        if isinstance(value := torch.fx.graph_module._get_attr(reference, node.target), torch.Tensor):
            with graph.inserting_before(first_operation):
                node.replace_all_uses_with(graph.placeholder(f"held_{len(held)}"))
            held.append(value)
    reference.recompile()
    return reference, held


def copy_of(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """Copy a graph and its subgraphs, without the tensors that they hold."""
    graph = copy.deepcopy(module.graph)
    for node in graph.find_nodes(op="call_function", target=power):
        if isinstance(base := node.args[0], (int, float)) and base < 0:
            node.target = pow  # FX writes `(-2) ** x` without its parentheses, and then runs that text
    result = torch.fx.GraphModule(module, graph)
    for name, child in list(result.named_children()):
        if isinstance(child, torch.fx.GraphModule):
            setattr(result, name, copy_of(child))
    return result


def _all_nodes(module: torch.fx.GraphModule) -> Iterator[torch.fx.Node]:
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from part.graph.nodes


def _effect_of(target: Any) -> str | None:
    """Say what a node does besides computing tensors, if anything."""
    if isinstance(target, torch._ops.OpOverloadPacket):
        return next(filter(None, (_effect_of(getattr(target, name)) for name in target.overloads())), None)
    is_operator = isinstance(target, (torch._ops.OpOverload, torch._ops.HigherOrderOperator))
    home = getattr(target, "__module__", None) or ""
    if (is_operator and target.namespace in _COLLECTIVES) or home.startswith("torch.distributed"):
        return "communicates with other processes"
    if is_operator and target.namespace == "streams":
        return "uses streams or events"
    if is_operator and _is_effectful(target):
        return f"calls {target}"
    return None


def _is_effectful(operator: Any) -> bool:
    from torch._higher_order_ops import effects

    if operator.name() == "aten::_linalg_check_errors":  # it only raises
        return False
    if hasattr(effects, "_get_effect"):
        return effects._get_effect(operator) is not None
    return operator in effects.SIDE_EFFECTS  # up to torch 2.9
