"""Watches the calls of one compiled graph, and compares each with the graph's run in eager mode."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from tritonlint.capture import events, settings
from tritonlint.capture.compiled.against_eager import functions, gradients
from tritonlint.capture.compiled.against_eager.differences import Difference, compare, new_aliases
from tritonlint.capture.compiled.against_eager.global_state import GlobalState, unseen
from tritonlint.capture.compiled.against_eager.reference import Reference, Results, as_reference, results_of
from tritonlint.capture.compiled.against_eager.snapshot import NotComparable, Snapshot, require_plain
from tritonlint.capture.compiled.against_eager.stages import stages_at_fault
from tritonlint.capture.compiled.against_eager.verdicts import Verdicts
from tritonlint.capture.compiled.graphs import Graph


class ComparedGraph:
    """Is made before the backend gets the graph, since a backend may rewrite it."""

    def __init__(self, graph: Graph, module: torch.fx.GraphModule, output: Any) -> None:
        """`output` is Dynamo's `OutputGraph`, which knows how the function was traced."""
        self._graph = graph
        self._verdicts = Verdicts(graph, module)
        self._tracing = functions.Tracing(output, module)
        self._obstacle: str | None = None
        try:
            with unseen():
                self._module, self._held = as_reference(module)
        except NotComparable as error:
            self._obstacle = str(error)

    def watching(self, compiled: Callable[..., Any]) -> Callable[..., Any]:
        if obstacle := self._tracing.obstacle:
            events.note("compared", function=self._graph.function, part="function", verdict="unknown", reason=obstacle)

        @functools.wraps(compiled)
        def call(*inputs: Any) -> Any:
            # One finding is enough for a graph, and each would cost further compilations.
            if not settings.current().values or self._verdicts.has_differed:
                return compiled(*inputs)
            return self._call(compiled, inputs)

        return call

    def _call(self, compiled: Callable[..., Any], inputs: tuple[Any, ...]) -> Any:
        reference = None
        with self._verdicts.comparing("results"):
            self._require_comparable()
            operands = (*inputs, *self._held)
            start = gradients.Start(operands)
            reference = Reference(self._module, Snapshot(operands), GlobalState())
        outputs = compiled(*inputs)
        if reference is None:
            return outputs

        actual = results_of(outputs, operands)
        expected = None
        with self._verdicts.comparing("results") as outcome:
            expected = self._compare(reference, actual, outcome)
        if not self._verdicts.has_differed:
            if expected is not None:
                functions.offer(functions.GraphCall(self._tracing, self._verdicts, reference, expected, actual))
            with self._verdicts.comparing("gradients"):
                gradients.watch(self._verdicts, self._compare, reference, start, actual)
        return outputs

    def _require_comparable(self) -> None:
        if self._obstacle:
            raise NotComparable(self._obstacle)
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            raise NotComparable("the program is recording a CUDA graph")
        if torch._C._functorch.peek_interpreter_stack() is not None or torch.autograd.forward_ad._current_level >= 0:
            raise NotComparable("it is called under a transform of torch.func, or under forward-mode autograd")

    def _compare(self, reference: Reference, actual: Results, outcome: dict[str, Any]) -> Results:
        """Put the verdict on one pass into `outcome`, and return the results of eager mode."""
        for value in actual.values():
            if isinstance(value, torch.Tensor):
                require_plain(value, "a result")  # before the time for eager mode is spent
        expected = reference.run()
        comparison = compare(reference, expected, actual)
        wrong = {found.key for found in comparison.differences}
        for key, owner in new_aliases(expected, actual):
            if key not in wrong:
                wrong.add(key)
                shared = f"in the memory of {self._verdicts.name_of(owner)}"
                is_view = torch._C._is_alias_of(expected[key], expected[owner])
                in_eager = "it another offset there" if is_view else "it memory of its own"
                comparison.differences.append(Difference(key, in_eager, shared))
        outcome.update(self._verdicts.outcome_of(comparison, stages_at_fault(self._graph, reference, expected, wrong)))
        return expected
