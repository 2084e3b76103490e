"""Compares the backward pass of a compiled call, when the program runs it, on the gradients that really arrive.

AOTAutograd makes one autograd node of a call. A hook on it sees the gradients that go in and come out. Those that go
in belong to the results whose `grad_fn` it is, and those that come out to the inputs that its `next_functions` lead to.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch._dynamo import compiled_autograd

from tritonlint.capture import settings
from tritonlint.capture.compiled.against_eager.reference import Key, Reference, Results, Source
from tritonlint.capture.compiled.against_eager.snapshot import NotComparable, require_plain
from tritonlint.capture.compiled.against_eager.verdicts import Verdicts
from tritonlint.capture.patching import wrap

Edge = tuple[Any, int]  # a node of autograd's, and which of its gradients
Compare = Callable[[Reference, Results, dict[str, Any]], object]
_ENTANGLED = "its backward pass cannot be told apart from the program's other operators"
_COMPILED_NODE = "CompiledFunctionBackward"
_watched: weakref.WeakSet[_Backward] = weakref.WeakSet()


class Start:
    """Autograd's graph as it is before a call, which may change its inputs."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self.positions: dict[Edge, int] = {}  # of each input, by the edge that its gradient will take
        for position, value in enumerate(inputs):
            if isinstance(value, torch.Tensor) and value.requires_grad and not torch.is_inference_mode_enabled():
                edge = torch.autograd.graph.get_gradient_edge(value)
                self.positions.setdefault((edge.node, edge.output_nr), position)
        self._next_number = torch.autograd._get_sequence_nr()

    def is_new(self, node: Any) -> bool:
        """Tell whether the call has made this node. Nodes are numbered as they are made, but for those of leaves."""
        return node is not None and bool(node.next_functions) and node._sequence_nr() >= self._next_number

    def new_nodes(self, ends: Iterable[Any]) -> set[Any]:
        found, pending = set(), list(ends)
        while pending:
            if (node := pending.pop()) not in found and self.is_new(node):
                found.add(node)
                pending += [earlier for earlier, _ in node.next_functions]
        return found


def watch(verdicts: Verdicts, compare: Compare, forward: Reference, start: Start, results: Results) -> None:
    """Arrange for the backward pass of a call to be compared. `results` are those of its forward pass."""
    if torch._dynamo.config.compiled_autograd or compiled_autograd.compiled_autograd_enabled:
        return  # it would trace the hooks, and the graph that it makes gets a verdict of its own
    sources: dict[Any, dict[int, Source]] = {}  # by node, and then by which of its gradients
    for key, value in results.items():
        for (node, number), is_of_base in _origins(value):
            if start.is_new(node):
                sources.setdefault(node, {}).setdefault(number, Source(key, is_of_base))
    node = next((node for node in sources if node.name() == _COMPILED_NODE), None)
    if node is None:
        # Without a compiled node, the backward pass is eager mode's own, as for outputs that are views of inputs.
        if hidden := [node for node in start.new_nodes(sources) if node.name() == _COMPILED_NODE]:
            hidden[0].register_prehook(torch._dynamo.disable(functools.partial(_count_unwatched, verdicts)))
        return
    edges = start.positions
    backward = _Backward(verdicts, compare, forward, sources[node], [edges.get(edge) for edge in node.next_functions])
    backward.has_other_nodes = any(edge[0] is not None and edge not in edges for edge in node.next_functions)
    backward.has_changed_aliases = any(
        source.key.kind == "input" and forward.inputs.shares_memory(source.key.position)
        for source in sources[node].values()
    )
    backward.hooks = [
        node.register_prehook(torch._dynamo.disable(backward.before)),
        node.register_hook(torch._dynamo.disable(backward.after)),
    ]
    _watched.add(backward)


def _remove_hooks(enable: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Leave the backward passes that are still to come to compiled autograd, which is being turned on."""
    while _watched:
        for hook in _watched.pop().hooks:
            hook.remove()
    return enable(*args, **kwargs)


wrap(compiled_autograd, "_enable", _remove_hooks)


def _origins(value: Any) -> list[tuple[Edge, bool]]:
    """List the edges by which a result's gradient may enter the call, each with whether it is that of its base."""
    if type(value) is not torch.Tensor or not value.requires_grad:
        return []
    origins = []
    for tensor in (value, value._base):
        if tensor is not None and (node := tensor.grad_fn) is not None:
            # A changed input gets its new value by a copy, after the compiled node.
            edge = node.next_functions[1] if node.name().endswith("CopyBackwards") else (node, tensor.output_nr)
            origins += [(edge, tensor is not value)] if edge[0] is not None else []
    return origins


def _count_unwatched(verdicts: Verdicts, _gradients: object) -> None:
    with verdicts.comparing("gradients"):
        raise NotComparable(_ENTANGLED)


class _Backward:
    """The hooks on one call's node. They hold no reference to it, so the snapshot is freed with it."""

    def __init__(
        self,
        verdicts: Verdicts,
        compare: Compare,
        forward: Reference,
        sources: dict[int, Source],
        positions: list[int | None],
    ) -> None:
        self._verdicts, self._compare, self._sources, self._positions = verdicts, compare, sources, positions
        self._forward: Reference | None = forward
        self._reference: Reference | None = None
        self.hooks: list[Any] = []
        self.has_other_nodes = self.has_changed_aliases = False

    def before(self, gradients: Sequence[torch.Tensor | None]) -> None:
        # A program may keep the node for ever, through a list of its losses.
        forward, self._forward = self._forward, None
        if not settings.current().values or self._verdicts.has_differed:
            return
        with self._verdicts.comparing("gradients"):
            if forward is None:
                raise NotComparable("only the first backward pass through a call is compared")
            arriving = {number: gradient for number, gradient in enumerate(gradients) if gradient is not None}
            if self.has_other_nodes or not arriving.keys() <= self._sources.keys():
                raise NotComparable(_ENTANGLED)
            if self.has_changed_aliases:
                raise NotComparable("it changes an input that requires a gradient and shares memory with another")
            for gradient in arriving.values():
                require_plain(gradient, "a gradient")
            copies = {self._sources[number]: gradient.detach().clone() for number, gradient in arriving.items()}
            self._reference = Reference(forward.module, forward.inputs, forward.state, copies)

    def after(self, computed: Sequence[torch.Tensor | None], _arrived: object) -> None:
        reference, self._reference = self._reference, None
        if reference is None or not reference.gradients:
            return
        with self._verdicts.comparing("gradients") as outcome:
            actual: Results = {}
            for position, gradient in zip(self._positions, computed, strict=False):
                # Autograd passes on no gradient that nobody has asked for.
                if position is not None and gradient is not None:
                    key = Key("gradient", position)
                    actual[key] = actual[key] + gradient if key in actual else gradient
            self._compare(reference, actual, outcome)
